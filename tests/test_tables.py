"""ColumnEncoder and TabularFDA, on tables as users keep them."""

import datetime
from decimal import Decimal

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close, assert_same_model
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

import nfda
from nfda import ColumnEncoder, FisherLDA, NeuralFDA, SparseLDA, SparseLDACV, TabularFDA
from nfda.evaluation import out_of_fold_embedding
from nfda.inspection import input_importance
from nfda.plots import plot_decision_regions, plot_shapes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def messy(n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(8, 1.5, n),
            "count": rng.poisson(2, n).astype(float),
            "job": rng.choice(["clerk", "cook", "$x^2$", None], n),
            "owner": rng.uniform(size=n) < 0.4,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "wait": pd.to_timedelta(rng.integers(3600, size=n), "s"),
        }
    )
    evidence = np.log(X.income) - 8 + 2 * (X.job == "cook") + rng.logistic(size=n) / 2
    X.loc[::7, ["count", "day"]] = None
    return X, np.array(["low", "mid", "top"])[np.digitize(evidence, [-0.3, 1.3])]


def fitted(X, y, sample_weight=None, **settings):
    return TabularFDA(random_state=0, **settings).fit(X, y, sample_weight)


@pytest.fixture(scope="module")
def model():
    return fitted(*messy())


NEW, NEW_LABELS = messy(1000, 1)
SAME_TABLE = {
    "nullable": lambda X: X.convert_dtypes(),
    # pandas 3.0 overwrites the missing dates of the frame that it converts.
    "arrow": lambda X: X.copy().convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype(object),
    "array": lambda X: X.to_numpy(),
    "nullable array": lambda X: X.convert_dtypes().to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
    "polars": pl.from_pandas,
    "polars enum": lambda X: pl.from_pandas(X).cast(
        {"job": pl.Enum(["unused", "cook", "clerk", "$x^2$"]), "day": pl.Date}
    ),
    "level order": lambda X: X.astype(
        {"job": pd.CategoricalDtype(["cook", "z", "$x^2$", "clerk"])}
    ),
    "blank text": lambda X: X.fillna({"job": ""}),
    "bytes": lambda X: X.assign(job=X.job.str.encode("utf-8")),
    "decimals": lambda X: X.assign(income=X.income.map(Decimal)),
    "python dates": lambda X: X.assign(day=X.day.dt.date),
    "nanoseconds": lambda X: X.astype({"day": "datetime64[ns]"}),
    "time zone": lambda X: X.assign(day=X.day.dt.tz_localize("Asia/Tokyo")),
    "clock times": lambda X: X.assign(wait=(pd.Timestamp(0) + X.wait).dt.time),
    "other units": lambda X: X.assign(income=X.income / 1000 - 7),
    "saved index": lambda X: X.assign(**{"Unnamed: 0": np.arange(len(X))}),
    "all as text": lambda X: X.astype(str).where(X.notna()),
    "stray spaces": lambda X: X.assign(job=X.job.where(X.owner, X.job + " ")),
    "odd index": lambda X: X.set_axis(np.arange(len(X))[::-1] // 2),
    "id": lambda X: X.assign(id=[f"row {i}" for i in range(len(X))]),
    "empty and constant": lambda X: X.assign(a=np.nan, b=None, c=1, d="x"),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_the_way_a_table_is_kept_changes_nothing(model, name, request):
    if name in ("id", "empty and constant"):
        request.getfixturevalue("doubtful_columns")
    X, y = messy()
    kept = SAME_TABLE[name]
    assert_same_model(fitted(kept(X), y), kept(NEW), model, NEW)


@pytest.mark.parametrize(
    "name", ["nullable", "polars enum", "level order", "objects", "all as text"]
)
def test_new_rows_may_be_kept_in_another_way(model, name):
    assert_same_model(model, SAME_TABLE[name](NEW), model, NEW)


def test_it_learns_and_its_certificate_is_of_the_raw_rows(model):
    X, y = messy()
    proof = model.certificate_
    assert model.score(NEW, NEW_LABELS) > 0.65 and proof.gap < 1e-8
    assert np.isclose(nfda.fisher_ratio(model.transform(X), y, log=True), proof.log_lifted_ratio)
    assert_close(model.estimator_.network_(model.encoder_.transform(X)), model.transform(X))


def test_row_order_and_weights(model, rng):
    X, y = messy()
    order = rng.permutation(len(y))
    assert_same_model(fitted(X.iloc[order], y[order]), NEW, model, NEW)
    counts = rng.integers(3, size=len(y))
    repeated = fitted(X.loc[X.index.repeat(counts)], y.repeat(counts))
    assert_same_model(fitted(X, y, counts), NEW, repeated, NEW)
    by_class = fitted(X, y, class_weight={"top": 3})
    assert_same_model(by_class, NEW, fitted(X, y, 1 + 2 * (y == "top")), NEW)
    without = fitted(X, y, class_weight={"mid": 0})
    assert without.classes_.tolist() == ["low", "mid", "top"]
    assert not without.predict_proba(NEW)[:, 1].any()


def test_settings_reach_the_estimator():
    X, y = messy()
    given = SparseLDA(max_features=3, priors=[0.2, 0.3, 0.5])
    model = TabularFDA(given, n_components=1, random_state=0, verbose=False).fit(X, y)
    assert model.transform(X).shape == (300, 1) and given.n_components is None
    assert_close(model.priors_, [0.2, 0.3, 0.5])
    assert not hasattr(model, "certificate_")


def test_the_inner_estimators_parameters_describe_its_fit(rng):
    X = pd.DataFrame(rng.normal(size=(400, 12))).add_prefix("x")
    y = (X.x0 > 0) ^ (X.x1 > 0)
    for inner in (None, SparseLDA(max_features=2, covariates=["x3"])):
        model = fitted(X, y, estimator=inner, ensemble=False)
        assert_same_model(TabularFDA(model.estimator_).fit(X, y), X, model, X)


def test_progress_bar(capsys):
    fitted(*messy(), verbose=True)
    assert "TabularFDA" in capsys.readouterr().err


@pytest.mark.parametrize("chosen", [["code"], [0], np.array([True, False])])
def test_integer_codes(chosen, rng):
    X = pd.DataFrame({"code": rng.integers(40, size=900) * 7, "x": rng.normal(size=900)})
    model = fitted(X[:600], X.code[:600] % 2, categorical_features=chosen)
    assert "code=14" in model.encoder_.get_feature_names_out()
    assert model.score(X[600:].astype(float), X.code[600:] % 2) > 0.99


def test_a_level_may_decide_among_many_classes(rng):
    code = rng.integers(300, size=4000)
    X = pd.DataFrame({"code": code, "x": rng.normal(size=4000)})
    model = TabularFDA(FisherLDA(), categorical_features=["code"]).fit(X[:3000], code[:3000] % 12)
    assert model.score(X[3000:], code[3000:] % 12) > 0.98


def test_the_day_of_the_week_is_seen(rng):
    X = pd.DataFrame({"at": pd.to_datetime(rng.integers(10**8, size=1000), unit="s")})
    y = X["at"].dt.day_of_week == 2
    assert fitted(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97


def test_unseen_levels_and_first_gaps_are_typical(model):
    for column, value in [("job", "pilot"), ("income", np.nan), ("owner", None)]:
        found = model.predict_proba(NEW.assign(**{column: value})).mean(axis=0)
        assert np.abs(found - model.priors_).max() < 0.2
    far, further = (model.transform(NEW.assign(income=value)) for value in (1e12, 1e300))
    assert np.array_equal(far, further)
    assert_close(model.transform(NEW[:1]), model.transform(NEW)[:1])


@pytest.mark.parametrize("join", [TabularFDA, lambda last: make_pipeline(ColumnEncoder(), last)])
@pytest.mark.parametrize("last", [NeuralFDA(standardize=False, n_gates=200), FisherLDA()])
@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.usefixtures("doubtful_columns")
def test_shuffled_labels_give_the_base_rate(join, last, copies, rng):
    X = pd.DataFrame(rng.normal(size=(1600, 30))).add_prefix("x")
    X["serial"] = np.arange(1600)
    for n_levels in (10, 100, 300, 10**6):
        X[f"c{n_levels}"] = pd.Categorical(rng.integers(n_levels, size=1600))
    y = rng.uniform(size=1600) < 0.3
    train = np.arange(600).repeat(copies)
    chances = join(last).fit(X.iloc[train], y[train]).predict_proba(X[600:])[:, 1]
    assert np.abs(chances - y[:600].mean()).mean() < 0.04


def test_a_useful_category_with_many_levels_is_calibrated(rng):
    code = rng.integers(400, size=8000)
    X = pd.DataFrame({"shop": pd.Categorical(code), "x": rng.normal(size=8000)})
    y = rng.uniform(size=8000) < expit(2 * rng.normal(size=400)[code] + X.x)
    model = fitted(X[:2000], y[:2000])
    confidence = model.predict_proba(X[2000:]).max(axis=1).mean()
    accuracy = model.score(X[2000:], y[2000:])
    assert accuracy > 0.72 and abs(confidence - accuracy) < 0.03
    assert "out-of-fold" in model.certificate_.scope
    features = ColumnEncoder().fit_transform(X[:2000], y[:2000])
    ratio = nfda.fisher_ratio(model.estimator_.network_(features), y[:2000], log=True)
    assert np.isclose(ratio, model.certificate_.log_lifted_ratio)


def test_thousands_of_levels_do_no_harm(rng):
    X, y = messy(6000)
    wide = X.assign(shop=[f"s{i}" for i in rng.zipf(1.1, 6000) % 5000])
    plain, harmed = (fitted(table[:2000], y[:2000]) for table in (X, wide))
    losses = [
        log_loss(y[2000:], m.predict_proba(t[2000:])) for m, t in [(plain, X), (harmed, wide)]
    ]
    assert losses[1] < 1.02 * losses[0]
    assert harmed.estimator_.n_features_in_ <= plain.estimator_.n_features_in_ + 64


@pytest.mark.parametrize(
    "column, values, message",
    [
        ("income", np.inf, "'income' contains infinity"),
        ("income", "high", "'income' holds text, but held numbers"),
        ("job", 3, "'job' holds numbers, but held text"),
        ("day", "2020-13-01", "'day' holds text, but held dates"),
        ("day", "03/04/2020", "'day' has '03/04/2020', which may have its day or its month first"),
        ("day", pd.Timestamp(0, tz="UTC"), "'day' holds dates with a time zone"),
        ("count", [1, datetime.date.min], "'count' mixes numbers, such as 1, with dates"),
        ("count", [[1], [2]], "'count' holds a list"),
        ("count", [1j, 2j], "'count' holds a complex"),
    ],
)
def test_a_bad_column_is_named(model, column, values, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.predict(NEW[:2].assign(**{column: values}))


@pytest.mark.parametrize(
    "change, settings, message",
    [
        (lambda X: X.assign(income=-np.inf), {}, "'income' contains infinity"),
        (lambda X: X[[]].assign(id=[f"r{i}" for i in X.index]), {}, "constant, empty or an id"),
        (lambda X: pl.from_pandas(X).lazy(), {}, "collect"),
        (lambda X: dd.from_pandas(X, 2), {}, "compute"),
        (lambda X: X[:5], {}, "inconsistent numbers"),
        (lambda X: X, {"categorical_features": ["jobs"]}, "'jobs', which is no column"),
        (lambda X: X, {"categorical_features": "job"}, "must be a list of columns"),
        (lambda X: X, {"estimator": ColumnEncoder()}, "must be an nfda estimator"),
        (lambda X: X, {"n_components": 3}, "too many"),
    ],
)
def test_a_failed_fit_names_its_cause_and_loses_nothing(change, settings, message):
    X, y = messy(60)
    model = fitted(X, y)
    before = model.transform(X)
    with pytest.raises((ValueError, TypeError), match=message):
        model.set_params(**settings).fit(change(X), y)
    assert np.array_equal(model.transform(X), before)


def test_a_copy_of_the_label_gets_one_warning():
    X, y = messy()
    with pytest.warns(UserWarning, match="'grade' never varies within a class") as caught:
        fitted(X.assign(grade=y), y)
    assert len(caught) == 1


@pytest.mark.parametrize("column", ["count", "job", "day"])
def test_the_other_estimators_point_here(column):
    X, y = messy()
    with pytest.raises((ValueError, TypeError), match=f"'{column}'.*TabularFDA"):
        NeuralFDA().fit(X[["income", column]], y)


def test_a_mask_is_a_gap(rng):
    X, y = rng.normal(size=(100, 2)), np.arange(100) % 2
    masked = np.ma.masked_greater(X, 1)
    assert_close(*(ColumnEncoder().fit_transform(t, y) for t in (masked, masked.filled(np.nan))))


@pytest.mark.parametrize("last", [None, FisherLDA(), SparseLDACV(alphas=3, cv=2)])
def test_save_and_load(last, tmp_path):
    X, y = messy()
    model = fitted(X, y, estimator=last, categorical_features=["count"])
    model.set_output(transform="pandas").save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert loaded.transform(NEW).equals(model.transform(NEW)) and repr(loaded) == repr(model)
    assert np.array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert np.array_equal(input_importance(loaded, NEW), input_importance(model, NEW))
    assert getattr(loaded, "certificate_", None) == getattr(model, "certificate_", None)


def test_a_file_holds_no_ids(tmp_path):
    X, y = messy()
    fitted(X.assign(email=[f"secret{i // 2}" for i in range(300)]), y).save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").read_bytes().count(b"secret") <= 128  # 64 indicators


def feed(table, runtime):
    def cells(column):
        if column.dtype.kind == "M":
            return (column - datetime.datetime(1970, 1, 1)).dt.total_seconds()
        return column.dt.total_seconds() if column.dtype.kind == "m" else column

    types = {"tensor(double)": float, "tensor(float)": np.float32, "tensor(string)": object}
    table = table.fillna({"job": ""})
    return {
        port.name: cells(table[name]).to_numpy(types[port.type])[:, None]
        for port, name in zip(runtime.get_inputs(), table, strict=True)
    }


@pytest.mark.parametrize("dtype, tol", [(np.float64, 1e-8), (np.float32, 1e-4)])
@pytest.mark.usefixtures("doubtful_columns")
def test_onnx_from_raw_columns(dtype, tol):
    X, y = messy()
    X, new = (t.rename(columns={"owner": "label"}).assign(empty=np.nan) for t in (X, NEW))
    new.loc[:5, ["job", "count", "income"]] = "pilot", 77, np.nan
    model = fitted(X, y, categorical_features=["count"])
    graph = model.to_onnx(dtype)
    onnx.checker.check_model(graph, full_check=True)
    runtime = onnxruntime.InferenceSession(graph.SerializeToString())
    embedding, probabilities, label = runtime.run(None, feed(new, runtime))
    assert_close(embedding, model.transform(new), tol)
    assert_close(probabilities, model.predict_proba(new), tol)
    assert np.array_equal(label, model.predict(new))
    assert np.isnan(runtime.run(None, feed(new[:2].assign(income=np.inf), runtime))[1]).all()


def test_onnx_from_an_array(rng):
    X = np.c_[rng.normal(size=200), rng.integers(4, size=200) + 10**9, np.ones(200)]
    X[::5] = np.nan
    model = fitted(X, X[:, 0] > 0, categorical_features=[1])
    runtime = onnxruntime.InferenceSession(model.to_onnx(np.float64).SerializeToString())
    assert_close(runtime.run(None, {"X": X})[1], model.predict_proba(X))
    with pytest.raises(ValueError, match="too long for float32"):
        model.to_onnx()


def test_the_tools_take_it(model):
    X, y = messy()
    importance = input_importance(model, NEW)
    assert NEW.columns[np.argsort(-importance)[:2]].tolist() == ["income", "job"]
    assert out_of_fold_embedding(model, pl.from_pandas(X), y, cv=2).shape == (300, 2)
    panels = plot_shapes(model, list(X))
    panels[0].figure.canvas.draw()
    assert "$x^2$" in [label.get_text().split()[0] for label in panels[2].get_yticklabels()]
    rising = panels[0].lines[2].get_ydata()
    assert panels[0].get_title() == "income" and rising[-1] > 0.3 > -0.2 > rising[0]
    assert plot_decision_regions(model, X, y).get_xlabel() == "axis 1"
    two = X[["income", "count"]]
    assert plot_decision_regions(fitted(two, y), two, y).get_xlabel() == "income"
    plt.close("all")
