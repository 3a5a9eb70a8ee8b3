"""What a user shows to someone else: `explain`, `summary`, shapes and pairs of columns."""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from test_format_3 import FORMAT_3

import nfda
from nfda import ColumnEncoder, FisherLDA, NeuralFDA, SeriesFDA, TabularFDA, TabularFDARegressor
from nfda.inspection import attributions, explain, interactions
from nfda.plots import plot_interactions, plot_shapes

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def customers(n, seed=0):
    """A table as `read_csv` gives it, and the log odds of leaving. Plan and age interact."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 80, n).round()
    plan = rng.choice(["basic", "<b>$gold$"], n)
    fee = rng.lognormal(3, 0.5, n).round(2)
    mood = rng.choice(["awful", "lovely", "okay"], n)
    filler = [" ".join(f"w{i}" for i in rng.integers(60, size=4)) for _ in age]
    X = pd.DataFrame({"age": age, "plan": plan, "fee": [f"${each:.2f}" for each in fee]})
    X["note"] = [f"{a} {b}" for a, b in zip(mood, filler, strict=True)]
    X["joined"] = (pd.Timestamp("2020") + pd.to_timedelta(rng.integers(600, size=n), "D")).astype(
        str
    )
    X["noise"] = rng.normal(size=n)
    X.loc[::17, ["noise", "note"]] = None
    odds = np.where(plan == "basic", 1, -1) * (age - 50) / 10 + 2 * (np.log(fee) - 3)
    return X, odds + 1.5 * (mood == "awful") - 1.5 * (mood == "lovely") + rng.logistic(size=n)


X, ODDS = customers(900)
Y = np.where(ODDS > 0, "left", "kept")


@pytest.fixture(scope="module")
def model():
    return TabularFDA(random_state=0).fit(X, Y)


@pytest.fixture(scope="module")
def regressor():
    return TabularFDARegressor(random_state=0).fit(X, ODDS)


def test_reasons_name_the_cell_and_explain_one_class(model):
    rows = X[5:45].set_axis(range(100, 140))
    table = pd.DataFrame(explain(model, rows, top=3))
    assert list(table) == ["row", "column", "value", "effect"] and len(table) == 120
    for row, column, value, _ in table.itertuples(index=False):
        assert value == rows[column].iloc[row] or pd.isna(rows[column].iloc[row])
    sizes = np.sort(np.abs(attributions(model, rows)), axis=1)[:, ::-1][:, :3]
    assert_close(table.effect.abs(), sizes.ravel())
    totals = pd.DataFrame(explain(model, rows, top=99)).groupby("row").effect.sum()
    assert np.ptp(totals - model.decision_function(rows)) < 1e-6
    assert_close(explain(model, rows, "kept", 3)["effect"], -table.effect)


@pytest.mark.parametrize(
    "form", [pl.from_pandas, lambda X: X.to_dict("records"), lambda X: X.iloc[:, ::-1]]
)
@pytest.mark.parametrize("n_rows", [1, 30])
def test_reasons_do_not_depend_on_the_form_of_the_table(model, form, n_rows):
    rows = X[1 : 1 + n_rows].dropna()
    assert repr(explain(model, form(rows))) == repr(explain(model, rows))


def test_reasons_keep_text_as_text(model):
    html = explain(model, X[:10])._repr_html_()
    assert "&lt;b&gt;$gold$" in html and "<b>" not in html and "for class &#x27;left" in html


def test_reasons_among_several_classes(estimator, blobs):
    X, y, X_new, _ = blobs
    table = explain(estimator.fit(X, y), X_new, top=1)
    ranks = np.argsort(-estimator.predict_log_proba(X_new), axis=1)
    assert np.array_equal([table["class"], table["against"]], ranks.T[:2])
    assert set(explain(estimator, X_new, target=2)["class"]) == {2}


def test_reasons_of_a_pipeline_have_the_unscaled_values(blobs):
    frame = pd.DataFrame(100 + blobs[0]).add_prefix("c")
    pipeline = make_pipeline(StandardScaler(), FisherLDA()).fit(frame, blobs[1])
    table = explain(pipeline, frame[:3], top=1)
    assert list(table["value"]) == [frame[name][i] for i, name in enumerate(table["column"])]


def test_reasons_of_sparse_rows_and_of_a_number(blobs, regressor):
    line = FisherLDA().fit(*blobs[:2])
    assert repr(explain(line, sparse.csr_array(blobs[2]))) == repr(explain(line, blobs[2]))
    totals = pd.DataFrame(explain(regressor, X[:20], top=9)).groupby("row").effect.sum()
    assert np.ptp(totals - regressor.predict(X[:20])) < 1e-6


@pytest.mark.parametrize("tool", [explain, interactions, plot_interactions])
def test_bad_requests_are_named(tool, model, rng):
    series = rng.normal(size=(30, 20))
    with pytest.raises(ValueError, match="plot_evidence"):
        tool(SeriesFDA(n_gates=10).fit(series, np.arange(30) % 2), series)
    with pytest.raises(ValueError, match=r"top|pairs"):
        tool(model, X, **{"pairs" if tool is plot_interactions else "top": 0})


def test_a_summary_opens_with_scores_that_new_rows_bear_out(model):
    new, odds = customers(4000, 1)
    y = odds > 0
    p = model.predict_proba(new)[:, 1]
    scores = model.summary().scores
    assert list(scores["score"]) == ["accuracy", "AUC", "log loss"]
    tested = [accuracy_score(y, p > 0.5), roc_auc_score(y, p), log_loss(y, p)]
    assert np.abs(scores["model"] - tested).max() < 0.04
    rate = np.mean(Y == "left")
    assert_close(
        scores["base_rate"], [max(rate, 1 - rate), 0.5, log_loss(Y == "left", [rate] * 900)]
    )
    text = str(model.summary())
    assert text.index("accuracy") < text.index("matter most") < text.index("Wilks")
    assert set(model.summary().important["column"][:4]) == {"age", "plan", "fee", "note"}


def test_a_regressors_summary(regressor):
    new, y = customers(4000, 1)
    errors = regressor.predict(new) - y
    low, high = regressor.predict_interval(new).T
    tested = [np.sqrt(np.mean(errors**2)), np.abs(errors).mean(), regressor.score(new, y)]
    tested += [np.mean((low <= y) & (y <= high)), np.mean(high - low)]
    scores = regressor.summary().scores
    assert np.abs(scores["model"] / tested - 1).max() < 0.1
    assert_close(scores["base_rate"][0], ODDS.std(), 1e-6)


def test_a_summary_has_no_internal_names(model, regressor, rng):
    series = SeriesFDA(n_gates=10).fit(rng.normal(size=(30, 2, 20)), np.arange(30) % 2)
    for report in (each.summary() for each in (model, regressor, series)):
        assert not re.search(r"ramp|shape \d|words \d|\bx\d", str(report) + report._repr_html_())
    assert len(series.summary().channels["channel"]) == 2


def test_scores_on_noise_are_the_base_rates(estimator, rng):
    """Training scores would be perfect, with more columns than rows."""
    scores = estimator.fit(rng.normal(size=(120, 150)), np.arange(120) % 2).summary().scores
    assert scores is None or (scores["model"][0] < 0.68 and scores["model"][2] > 0.62)


def test_scores_ignore_class_weights_and_are_absent_without_left_out_rows(blobs):
    rare = blobs[1] == 0
    scores = FisherLDA(class_weight="balanced").fit(blobs[0], rare).summary().scores
    assert_close(scores["base_rate"][0], 1 - rare.mean())
    classical = FisherLDA(beta=0).fit(*blobs[:2]).summary()
    assert classical.scores is None and "Cross-validate" in str(classical)


def test_a_summary_says_that_new_subjects_fare_worse(rng):
    who = np.arange(60).repeat(8)
    visits = pd.DataFrame({"patient": who.astype(str), "x": rng.normal(size=480)})
    model = TabularFDA(random_state=0).fit(visits, rng.integers(2, size=60)[who])
    assert "new subjects fare worse" in model.summary().scores.caption


def test_a_networks_summary_finds_columns_that_no_correlation_shows(rng, tmp_path):
    X = rng.normal(size=(500, 6))
    model = NeuralFDA(random_state=0).fit(X, X[:, 2] * X[:, 4] > 0)
    model.save(tmp_path / "model.npz")
    assert set(nfda.load(tmp_path / "model.npz").summary().important["column"][:2]) == {"x2", "x4"}
    with pytest.warns(UserWarning, match="starts a new model"):
        assert model.partial_fit(X, X[:, 0] > 0).summary().important is None


def test_a_summary_of_ten_features_and_eleven_classes_is_complete(rng):
    report = FisherLDA().fit(rng.normal(size=(220, 10)), np.arange(220) % 11).summary()
    assert "showing" not in str(report) + report._repr_html_()


def test_bands_hold_the_true_shape_and_are_no_wider_than_need_be():
    inside = []
    for rng in map(np.random.default_rng, range(20)):
        X = pd.DataFrame(
            {"x": rng.normal(size=1500), "c": rng.choice(5, 1500, p=[0.8] + [0.05] * 4)}
        )
        truths = 0.2 * np.sin(2 * X.x), 0.06 * X.c
        y = rng.random(1500) < 0.4 + sum(truths)
        encoder = ColumnEncoder(categorical_features=["c"]).fit(X, y)
        curve, levels = plot_shapes(encoder, ["x", "c"])
        x, y = curve.collections[0].get_paths()[0].vertices.T
        band = pd.Series(y).groupby(x).agg(["min", "max"])
        low, high = (np.interp(X.x, band.index, band[end]) for end in band)
        truth = truths[0] - truths[0].mean()
        ends = np.array(levels.collections[0].get_segments())[:, :, 0]
        own = 0.06 * np.array([int(each.get_text()[0]) for each in levels.get_yticklabels()])
        own -= truths[1].mean()
        covered = (ends[:, 0] <= own) & (own <= ends[:, 1])
        inside.append([np.mean((low <= truth) & (truth <= high)), covered.mean()])
        plt.close("all")
    assert np.all(np.abs(np.mean(inside, axis=0) - 0.94) < 0.055), np.mean(inside, axis=0)


def test_shapes_show_where_the_rows_lie(rng):
    X = pd.DataFrame({"x": np.r_[rng.uniform(0, 1, 900), rng.uniform(3, 4, 100)]})
    [ax] = plot_shapes(ColumnEncoder().fit(X, rng.random(1000) < expit(X.x - 1)), ["x"])
    heights, edges, _ = ax.patches[0].get_data()
    assert_close(heights[edges[1:] < 1.2].sum() / heights.sum(), 0.9, 0.03)


def test_a_repeated_value_keeps_its_place_in_the_histogram(rng):
    X = pd.DataFrame({"gain": np.r_[np.zeros(900), rng.uniform(5, 9, 100)]})
    [ax] = plot_shapes(ColumnEncoder().fit(X, rng.random(1000) < expit(X.gain - 1)), ["gain"])
    heights = ax.patches[0].get_data().values
    assert_close(heights[0] / heights.sum(), 0.9, 0.01)


def test_shapes_show_the_words_that_matter(model, tmp_path):
    model.save(tmp_path / "model.npz")
    ax = plot_shapes(nfda.load(tmp_path / "model.npz"))[0]
    labels = [each.get_text() for each in ax.get_yticklabels()]
    assert ax.get_title() == "note: words"
    assert re.fullmatch(r"lovely \(3\d%\)", labels[0]) and labels[-1].startswith("awful")


def test_either_class_can_be_drawn_and_is_named(model):
    [left], [kept] = (plot_shapes(model, ["fee"], target=each) for each in (None, "kept"))
    assert (left.get_ylabel(), kept.get_ylabel()) == ("change in P(left)", "change in P(kept)")
    assert_close(kept.lines[0].get_ydata(), -left.lines[0].get_ydata())
    pair = [("age", "plan")]
    [left], [kept] = (plot_interactions(model, X[:40], pair, target=k) for k in (None, "kept"))
    assert_close(kept.collections[0].get_array(), -left.collections[0].get_array())
    with pytest.raises(ValueError, match="target must be one of"):
        plot_shapes(model, target="gone")


def test_class_names_cannot_swap_the_labels(model):
    with pytest.raises(ValueError, match="would swap"):
        plot_shapes(model, class_names=["left", "kept"])


def test_a_table_says_how_to_become_a_frame(model):
    with pytest.raises(AttributeError, match=r"pandas\.DataFrame"):
        model.summary().scores.head()


def test_an_older_file_still_draws_its_shapes():
    assert plot_shapes(nfda.load(FORMAT_3 / "model_tabular.npz"))[0].lines


@pytest.mark.parametrize("name", ["model", "regressor"])
def test_the_pair_that_interacts_comes_first(name, request):
    model = request.getfixturevalue(name)
    table = interactions(model, X)
    assert {table["first"][0], table["second"][0]} == {"age", "plan"}
    assert table["strength"][0] > 2 * table["strength"][1] and 0.3 < table["relative"][0] < 1
    ax, other = plot_interactions(model, X, [("age", "plan"), ("joined", "fee")])
    age, place = ax.collections[0].get_offsets().T
    assert [each.get_text() for each in ax.get_yticklabels()] == ["<b>$gold$", "basic"]
    truth = (age - 50) * np.where(place > 0.5, 1, -1)
    assert np.corrcoef(truth, ax.collections[0].get_array())[0, 1] > 0.9
    other.figure.canvas.draw()
    with pytest.raises(ValueError, match="two of the model's columns"):
        plot_interactions(model, X, [("age", "height")])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_table_with_words_runs_in_onnx(model, regressor, dtype):
    new = customers(50, 2)[0]
    new.loc[1:2, "note"] = ["never seen", "AWFUL!! awful"]
    for each, output, expected in [
        (model, "probabilities", model.predict_proba(new)),
        (regressor, "interval", regressor.predict_interval(new)),
    ]:
        runtime = onnxruntime.InferenceSession(each.to_onnx(dtype).SerializeToString())
        inputs = each.onnx_inputs(new, dtype)
        assert_close(runtime.run([output], inputs)[0], expected, 1e-5)
        terms = json.loads(runtime.get_modelmeta().custom_metadata_map["note terms"])
        assert inputs["note terms"][2, terms.index("awful")] == 2


def test_onnx_inputs_of_other_tables():
    zoned = pd.date_range("2024-01-01", periods=900, freq="7h", tz="Europe/Paris")
    for table in [
        X[["note"]],
        X.assign(joined=zoned, **{"note terms": 1.0 * (ODDS > 2)}),
        X[["age", "noise"]].to_numpy(),
    ]:
        model = TabularFDA(ensemble=False, random_state=0).fit(table, Y)
        runtime = onnxruntime.InferenceSession(model.to_onnx(np.float64).SerializeToString())
        for rows in table[:1], table[:40]:
            found = runtime.run(["probabilities"], model.onnx_inputs(rows, np.float64))[0]
            assert_close(found, model.predict_proba(rows), 1e-6)


def test_an_older_files_words_export():
    model = nfda.load(FORMAT_3 / "model_tabular.npz")
    rows = pd.DataFrame([dict.fromkeys(model.feature_names_in_)])
    [words] = model.encoder_._encoding.texts
    rows[rows.columns[words.column]] = " ".join(words.terms[:5])
    runtime = onnxruntime.InferenceSession(model.to_onnx(np.float64).SerializeToString())
    found = runtime.run(["probabilities"], model.onnx_inputs(rows, np.float64))[0]
    assert_close(found, model.predict_proba(rows), 1e-6)
