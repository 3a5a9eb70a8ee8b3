"""Costs, prediction sets, drift, strange rows, and serving one row."""

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close
from hypothesis import given
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from test_format_3 import FORMAT_3
from test_properties import quick, tables
from test_regressor import houses
from test_signals import example

import nfda
from nfda import FisherLDA, NeuralFDA, SparseLDA, TabularFDA, TabularFDARegressor
from nfda._io.format import LAYOUTS
from nfda.inspection import attributions, drift

NAMES = np.array(["ash", "elm", "oak"])
COSTS = {"oak": {"ash": 20, "elm": 8}, "ash": {"ash": -1}}
MATRIX = np.array([[-1, 1, 1], [1, 0, 1], [20, 8, 0]])


def overlapping(n_rows, seed):
    rng = np.random.default_rng(seed)
    y = rng.choice(3, n_rows, p=[0.75, 0.2, 0.05])
    return rng.normal(size=(n_rows, 4)) + 1.3 * np.eye(3, 4)[y], y


def test_costs_move_predict_alone_and_need_no_refit(estimator, tmp_path):
    X, y = overlapping(200, 0)
    chances, likeliest = estimator.fit(X, NAMES[y]).predict_proba(X), estimator.predict(X)
    wanted = NAMES[(chances @ MATRIX).argmin(axis=1)]
    assert np.any(wanted != likeliest)
    for costs in MATRIX, COSTS:
        assert np.array_equal(estimator.set_params(costs=costs).predict(X), wanted)
    estimator.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict_proba(X), chances) and loaded.costs == COSTS
    runtime = onnxruntime.InferenceSession(loaded.to_onnx(np.float64).SerializeToString())
    assert np.array_equal(runtime.run(["label"], {"X": X})[0], wanted)


def test_tables_and_series_take_costs_and_give_sets():
    table = TabularFDA(FisherLDA(costs=MATRIX)), *overlapping(200, 0)
    series, X, y = example("series")
    noise = np.random.default_rng(0).normal(size=(60, 12))
    noisy = series.set_params(costs=MATRIX, beta=30), X[:, :12] + noise, y
    for model, rows, labels in table, noisy:
        wanted = (model.fit(rows, labels).predict_proba(rows) @ MATRIX).argmin(axis=1)
        runtime = onnxruntime.InferenceSession(model.to_onnx(np.float64).SerializeToString())
        assert np.array_equal(runtime.run(["label"], {"X": rows})[0], wanted)
        assert np.array_equal(model.predict(rows), wanted)
        assert model.predict_sets(rows)[np.arange(len(labels)), labels].mean() > 0.85
        assert np.any(model.set_params(costs=1 - np.eye(3)).predict(rows) != wanted)


@pytest.mark.parametrize(
    "costs, cause",
    [
        ({"Oak": {"ash": 3}}, "but y has"),
        ({"oak": 3}, "must map each answer"),
        ({"oak": {"ash": np.nan}}, "must be a finite number"),
        (np.ones((2, 2)), "3 by 3"),
        (np.full((3, 3), np.inf), "infinity"),
        (pd.DataFrame(MATRIX, NAMES, NAMES), "either way round"),
    ],
)
def test_bad_costs_are_refused_at_fit(costs, cause):
    X, y = overlapping(100, 0)
    with pytest.raises(ValueError, match=cause):
        TabularFDA(costs=costs).fit(X, NAMES[y])


def test_sets_cover_the_rare_class_too(estimator):
    (X, y), (new, y_new) = overlapping(1500, 0), overlapping(8000, 1)
    estimator.fit(X, y)
    own = np.arange(len(y_new)), y_new
    by_class, overall = (estimator.predict_sets(new, 0.9, each) for each in (True, False))
    assert_close(np.bincount(y_new, by_class[own]) / np.bincount(y_new), [0.9] * 3, 0.09)
    assert_close(overall[own].mean(), 0.9, 0.03)
    assert overall[own][y_new == 2].mean() < 0.7 and by_class.any(axis=1).all()
    assert np.all(estimator.predict_sets(new, 0.99) >= by_class)


def test_sets_with_a_tiny_class_an_absent_one_and_class_weights():
    (X, y), (new, y_new) = overlapping(1500, 0), overlapping(8000, 1)
    covered = FisherLDA(class_weight="balanced").fit(X, y).predict_sets(new, by_class=False)
    assert_close(covered[np.arange(8000), y_new].mean(), 0.9, 0.03)
    y[:4] = 3
    sets = FisherLDA(class_weight={0: 0}).fit(X, y).predict_sets(new)
    assert sets[:, 3].all() and not sets[:, 0].any() and not sets[:, 1].all()


def test_sets_where_the_rows_repeat(rng):
    cell = rng.integers(4, size=(9000, 1))
    y = rng.random(9000) < np.array([0.02, 0.3, 0.7, 0.98])[cell[:, 0]]
    model = TabularFDA(random_state=0).fit(cell[:1000], y[:1000])
    assert model.predict_sets(np.arange(4)[:, None]).tolist() == [[1, 0], [1, 1], [1, 1], [0, 1]]


def test_what_a_model_lacks_is_named():
    X, y = overlapping(100, 0)
    old = nfda.load(FORMAT_3 / "model_tabular.npz").estimator_
    blank = np.zeros((2, old.n_features_in_))
    stream = FisherLDA().fit(X, y).partial_fit(X, y)
    for call in (
        lambda: FisherLDA(beta=0).fit(X, y).predict_sets(X),
        lambda: NeuralFDA(n_gates=5, n_neighbors=3).fit(X, y).predict_sets(X),
        lambda: stream.predict_sets(X),
        lambda: stream.score_samples(X, space="inputs"),
        lambda: old.predict_sets(blank),
        lambda: old.score_samples(blank, space="inputs"),
        lambda: drift(old, blank),
    ):
        with pytest.raises(ValueError, match="refit"):
            call()
    with pytest.raises(ValueError, match="between 0 and 1"):
        stream.predict_sets(X, 90)


def test_attributions_of_a_chosen_class():
    X, y = overlapping(200, 0)
    model = NeuralFDA(n_gates=20, random_state=0).fit(X, NAMES[y])
    logs = model.predict_log_proba(X)
    change = logs - logs[:1]
    wanted = change[:, 2] - change[np.arange(200), logs[:, :2].argmax(axis=1)]
    assert_close(attributions(model, X, baseline=X[:1], target="oak").sum(axis=1), wanted)


@pytest.mark.parametrize("model", [FisherLDA(), SparseLDA(), TabularFDA(random_state=0)], ids=repr)
def test_rows_that_are_strange_off_the_axes(model, rng, tmp_path):
    y = np.arange(900) % 2
    X = rng.normal(size=(900, 3)) @ rng.normal(size=(3, 20)) + rng.normal(0, 0.4, (900, 20))
    X[:, 0] = 3 * y + rng.normal(size=900)
    strange = np.c_[X[600:, 0], rng.permuted(X[600:, 1:], axis=0)]
    model.fit(X[:600] * 10.0 ** np.arange(20), y[:600]).save(tmp_path / "model.npz")
    rows = np.r_[X[600:], strange] * 10.0 ** np.arange(20)
    scores = nfda.load(tmp_path / "model.npz").score_samples(rows, space="inputs")
    usual = np.arange(600) < 300
    assert roc_auc_score(usual, scores) > 0.97
    assert roc_auc_score(usual, model.score_samples(rows)) > 0.95
    assert roc_auc_score(usual, model.score_samples(rows, space="embedding")) < 0.7


@pytest.mark.parametrize("kind", [TabularFDA, TabularFDARegressor])
def test_drift_names_each_cause_and_nothing_else(kind):
    X, signal = houses(800)
    model = kind(random_state=0).fit(X, signal > 0 if kind is TabularFDA else signal)
    new = houses(400, seed=1)[0]
    assert drift(model, X)["score"].max() < 0.01 and drift(model, new)["score"].max() < 0.05
    assert not any(drift(model, new[:3])["note"])
    for column, values, cause in [
        ("area", new.area * 10.76, "change of units"),
        ("area", new.area / 2.2, "change of units"),
        ("area", new.area.where(new.index % 3 > 0), "more gaps"),
        ("area", new.area.map("{:.1f} m2".format), "holds text"),
        ("noise", new.noise + 1.5, "shifted"),
        ("noise", np.nan, "more gaps"),
        ("town", new.town.replace("oak", "yew"), "not seen"),
        ("town", "elm", "shifted"),
        ("sold", new.sold + pd.Timedelta(days=200), "beyond the training range"),
    ]:
        found = drift(model, new.assign(**{column: values}))
        assert found["column"][0] == column and cause in found["note"][0]
        assert not any(found["note"][1:]) and len(found["column"]) == 4


def test_a_long_tail_of_levels_is_no_drift(rng):
    level = rng.zipf(1.3, 2000)
    X = pd.DataFrame({"name": [f"n{k}" for k in level]})
    model = TabularFDA(FisherLDA()).fit(X[:1000], level[:1000] % 2)
    assert drift(model, X[1000:])["score"][0] < 0.05 < 0.5 < drift(model, X + "!")["unseen"][0]


def mixed_rows(rng, n):
    y = rng.random(n) < 0.08
    X = pd.DataFrame(rng.normal(size=(n, 4)) * (1 + 3 * y[:, None]), columns=list("abcd"))
    X["a"] += 6 * y
    X["tail"] = rng.lognormal(0, 1.5, n)
    X["kind"] = np.where(y, 0, rng.integers(3, size=n))
    return X, y


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    "model", [FisherLDA(), TabularFDA(FisherLDA(), column_kinds={"kind": "category"})]
)
def test_drift_is_quiet_on_unchanged_batches_of_any_size(model, class_weight, rng):
    model = clone(model).set_params(class_weight=class_weight).fit(*mixed_rows(rng, 600))
    for n in (1, 10, 20, 100, 2000):
        alarms = [any(drift(model, mixed_rows(rng, n)[0])["note"]) for _ in range(30)]
        assert np.mean(alarms) <= 0.1, n
    new = mixed_rows(rng, 20)[0]
    found = drift(model, new.assign(b=new.b + 8))
    assert found["column"][0] == "b" and found["note"][0]


@pytest.mark.parametrize("model", [FisherLDA(), TabularFDA(FisherLDA())])
def test_drift_ignores_the_scale_of_the_weights(model, rng):
    X = rng.normal(size=(400, 2))
    model.fit(X, X[:, 0] > 0, sample_weight=np.full(400, 1 / 400))
    assert "shifted" in drift(model, rng.normal([0, 1], 1, (200, 2)))["note"][0]


@pytest.mark.parametrize("model", [FisherLDA(), TabularFDA(FisherLDA())])
def test_an_older_file_with_small_weights_still_sees_drift(model, rng, tmp_path, monkeypatch):
    X = rng.normal(size=(400, 2))
    model.fit(X, X[:, 0] > 0, sample_weight=np.full(400, 1 / 400))
    with monkeypatch.context() as format_4:
        for name in ("plain_deviations", "n_observations"):
            format_4.delitem(LAYOUTS["Statistics"].attributes, name)
        model.save(tmp_path / "model.npz")
    found = drift(nfda.load(tmp_path / "model.npz"), rng.normal([0, 1], 1, (200, 2)))
    assert "shifted" in found["note"][0] and not found["note"][1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_deviations_before_class_weights_are_exact(form, rng):
    X, y = mixed_rows(rng, 300)
    X = X.drop(columns="tail").to_numpy()
    model = FisherLDA(beta=1, class_weight={True: 9})
    model.partial_fit(form(X[:100]), y[:100]).partial_fit(form(X[100:]), y[100:])
    assert np.allclose(model._statistics.plain_deviations, X.std(axis=0))


def test_levels_that_share_a_slot_are_not_called_unseen(rng):
    X = pd.DataFrame({"shop": [f"s{k}" for k in rng.integers(150, size=4000)]})
    X["x"] = rng.normal(size=4000)
    model = TabularFDA(FisherLDA()).fit(X[:1000], X.x[:1000] + rng.normal(size=1000) > 0)
    found = drift(model, X[1000:])
    assert found["unseen"].max() < 0.03 and not any(found["note"])
    assert "not seen" in drift(model, X.assign(shop=X.shop + "!"))["note"][0]


def test_drift_of_numbers_and_rare_words(rng):
    X = np.c_[rng.normal(5, 1, (900, 3)), rng.random((900, 30)) < 0.01]
    model = FisherLDA().fit(X[:600], X[:600, 0] > 5)
    assert not any(drift(model, sparse.csr_array(X[600:]))["note"])
    X[600::2, 1] = np.nan
    X[600:, 2] *= 1000
    found = drift(model, X[600:])
    assert found["column"][:2].tolist() == ["x2", "x1"] and found["gaps"][1] == 0.5
    assert "units" in found["note"][0] and not any(found["note"][2:])
    assert 850 < float(found["note"][0].split()[2]) < 1150


@pytest.mark.filterwarnings("ignore::UserWarning")
@quick
@given(tables())
def test_one_row_in_any_form_has_the_features_that_it_has_among_many(example):
    table, y = example[:2]
    encoder = nfda.ColumnEncoder()
    table = table.assign(sure=np.asarray(y) == np.asarray(y)[0])
    expected = encoder.fit(table[:-20], y[:-20]).transform(table[-20:])
    for i in range(0, 20, 4):
        row = table[-20:].iloc[i : i + 1]
        for form in row, row.to_dict("records"), pl.from_pandas(row), row[row.columns[::-1]]:
            assert np.array_equal(encoder.transform(form), expected[i : i + 1])


def test_a_list_of_dicts_is_a_table():
    X, signal = houses(200)
    rows = [{k: v for k, v in row.items() if v == v} for row in X.to_dict("records")]
    rows[0]["noise"] = None
    model = TabularFDA(random_state=0).fit(
        [{name: rows[0][name] for name in X}, *rows[1:]], signal > 0
    )
    expected = clone(model).fit(X, signal > 0).predict_proba(X)
    assert_close([model.predict_proba(rows), model.predict_proba(X)], [expected] * 2)
    with pytest.raises(ValueError, match=r"lacks the columns \['noise'\]"):
        model.predict(rows[10:11])
    with pytest.raises(TypeError, match=r"Pass \[X\]"):
        model.predict(rows[1])


def test_the_feature_table_says_whose_odds_a_weight_moves(rng):
    y = np.arange(600) % 2
    shared = 3 * rng.normal(size=600)
    X = np.c_[rng.normal(size=600) - 2 * y, 3 * y + shared, y + shared + rng.normal(0, 0.5, 600)]
    table = SparseLDA(alpha=0.001).fit(X, NAMES[y]).feature_table()
    order = np.argsort(table["column"])
    assert table["marks"][order].tolist() == ["ash", "elm", "elm"] and set(table["odds_of"]) == {
        "elm"
    }
    assert table["sign"][order].tolist() == [-1, 1, -1]
    assert table["agrees"][order].tolist() == [True, True, False]
