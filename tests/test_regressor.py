"""`TabularFDARegressor`."""

from functools import partial

import array_api_strict
import matplotlib.pyplot as plt
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close
from sklearn.base import clone

import nfda
from nfda import TabularFDA, TabularFDARegressor, inspection, plots
from nfda._model.decisions import fit_intervals
from nfda._network.relu import ReluLift
from nfda._network.settings import Settings
from nfda._ridge.number_targets import Residuals
from nfda._ridge.plan import Effort

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
MODEL = TabularFDARegressor(random_state=0)
SQUARED = clone(MODEL).set_params(loss="squared_error")


def houses(n_rows=400, seed=0):
    """A table, and the log of a price."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"area": rng.lognormal(size=n_rows), "noise": rng.normal(size=n_rows)})
    X["town"] = rng.choice(["ash", "elm", "oak"], n_rows)
    X["sold"] = pd.to_datetime(18_000 + rng.integers(300, size=n_rows), unit="D")
    signal = np.log(X.area) * np.where(X.town == "oak", 0.2, 0.7) + (X.town == "elm")
    X.loc[::10, "noise"] = np.nan
    return X, signal.to_numpy()


KINDS = {
    "plain": lambda signal, rng: signal + 0.3 * rng.normal(size=len(signal)),
    "price": lambda signal, rng: 1e5 * np.exp(signal + 0.3 * rng.normal(size=len(signal))),
    "count": lambda signal, rng: rng.poisson(np.exp(1.5 * signal - 1.5)),
    "grade": lambda signal, rng: np.digitize(signal + rng.normal(0, 0.3, len(signal)), [0, 0.6, 1]),
}


def assert_certified(model):
    assert -1e-8 < model.certificate_.gap < 1e-3


@pytest.fixture(scope="module")
def fitted():
    X, signal = houses()
    y = KINDS["price"](signal, np.random.default_rng(1))
    return clone(MODEL).fit(X, y), X, y


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_number_is_predicted_and_covered(kind):
    rng = np.random.default_rng(2)
    (X, signal), (new, new_signal) = houses(900), houses(3000, seed=1)
    y, y_new = KINDS[kind](signal, rng), KINDS[kind](new_signal, rng)
    model = clone(MODEL).fit(X, y)
    predicted = model.predict(new)
    low, high = model.predict_interval(new).T
    assert model.score(new, y_new) > 0.55 and y.min() <= predicted.min()
    assert np.all((low <= predicted) & (predicted <= high)) and (kind == "plain" or low.min() >= 0)
    assert 0.86 < np.mean((low <= y_new) & (y_new <= high)) < 0.94
    assert np.all(np.ptp(model.predict_interval(new, 0.5), axis=1) <= high - low)
    if kind in ("price", "count"):
        assert np.corrcoef(np.log(high - low + 0.1), new_signal)[0, 1] > 0.7
    assert_certified(model)


def test_few_distinct_rows_keep_their_own_noise(rng):
    X = pd.DataFrame({"shop": rng.choice(["calm", "wild"], 6000)})
    y = rng.normal(size=6000) * np.where(X.shop == "calm", 1, 5)
    found = (
        clone(MODEL).fit(X[:1500], y[:1500]).predict_interval([{"shop": "calm"}, {"shop": "wild"}])
    )
    assert_close(np.log(np.ptp(found, axis=1)), np.log([3.29, 16.45]), 0.08)


def test_counts_in_a_few_cells_get_finite_intervals(rng):
    cell = rng.integers(3, size=9000)
    y = rng.poisson(np.array([0.3, 3, 12])[cell])
    low, high = clone(MODEL).fit(cell[:1000, None], y[:1000]).predict_interval(cell[:, None]).T
    assert 0.86 < np.mean((low <= y) & (y <= high)) < 0.97 and high[cell == 0].max() < 4


def test_the_iterative_solver_and_a_wild_y(rng, monkeypatch):
    X = rng.normal(size=(2000, 3))
    y = np.abs(X[:, 0]) + rng.normal(0, 0.2, 2000)
    with pytest.warns(UserWarning, match="y has outliers"):
        clone(MODEL).set_params(loss="squared_error").fit(X[:99], np.r_[99_999, y[1:99]])
    monkeypatch.setattr("nfda._network.settings.TABULAR_EFFORT", Effort(40, dual_worth=0))
    monkeypatch.setattr("nfda._ridge.plan.DIRECT_TUNING_SIDE", 8)
    monkeypatch.setattr("nfda._ridge.solve.LEAST_EXACT_BLOCK", 8)
    monkeypatch.setattr("nfda._tables.numbers.Settings", partial(Settings, solver="cg"))
    model = clone(MODEL).fit(X[:1000], y[:1000])
    low, high = model.predict_interval(X[1000:]).T
    assert model.plan_.tuner == "cg" and model.score(X[1000:], y[1000:]) > 0.85
    assert 0.86 < np.mean((low <= y[1000:]) & (y[1000:] <= high)) < 0.95
    assert_certified(model)


def test_the_certificate_is_the_cost_of_the_predictions(fitted):
    _, X, y = fitted
    model = clone(SQUARED).set_params(ensemble=False).fit(X, y)
    inner = model._model
    unclipped = inner.scale.restored(inner.explained(model.encoder_.transform(X))[:, 0])
    weights = inner.network.weights[:, -1]
    cost = np.mean((unclipped - y) ** 2) / y.var() + model.beta_ * np.sum(weights**2) / len(y)
    assert_close([model.certificate_.objective, model.certificate_.lower_bound], [cost] * 2)


def test_the_certificate_notices_a_wrong_network(fitted, monkeypatch):
    real = ReluLift.network
    monkeypatch.setattr(ReluLift, "network", lambda self, W, *rest: real(self, 0.8 * W, *rest))
    with pytest.warns(UserWarning, match="too far from its bound"):
        clone(MODEL).fit(*fitted[1:])


def test_units_order_repeats_and_libraries_do_not_matter(fitted, rng):
    _, X, y = fitted
    weights = rng.integers(3, size=len(y))
    model = clone(SQUARED).fit(X, np.where(weights, y, 1e30), weights)
    rows = rng.permutation(np.repeat(np.arange(len(y)), weights))
    other = clone(SQUARED).fit(pl.from_pandas(X.iloc[rows]), pl.Series(y[rows] * 1e-9 + 3))
    assert_close((other.predict(X) - 3) * 1e9, model.predict(X), 1e-4)
    assert_close(
        np.maximum(other.predict_interval(X) - 3, 0) * 1e9, model.predict_interval(X), 1e-4
    )
    assert_close(other.transform(X), model.transform(X), 1e-4)


def test_groups_keep_the_intervals_honest():
    """Without them, one draw of 120 subjects may cover anything from 75% to 97%."""
    groups = np.arange(600) // 5
    found = []
    for rng in map(np.random.default_rng, range(3)):
        X = rng.normal(size=(120, 6))[groups] + rng.normal(0, 0.01, (600, 6))
        y = rng.normal(size=120)[groups] + rng.normal(0, 0.05, 600)
        new, y_new = rng.normal(size=(1000, 6)), rng.normal(size=1000)
        bounds = (clone(MODEL).fit(X, y, groups=g).predict_interval(new).T for g in (None, groups))
        found.append([np.mean((low <= y_new) & (y_new <= high)) for low, high in bounds])
    alone, together = np.transpose(found)
    assert alone.mean() > 0.82 and 0.8 < together.min() and together.max() < 0.97


def test_a_large_table_learns_its_gates(rng, tmp_path):
    X = rng.normal(size=(9000, 8))
    y = X[:, 0] * X[:, 1] + rng.normal(0, 0.3, 9000)
    model = clone(MODEL).fit(X[:7000], y[:7000])
    low, high = model.predict_interval(X[7000:]).T
    assert model.score(X[7000:], y[7000:]) > 0.85 and "descent" in model.certificate_.scope
    assert 0.86 < np.mean((low <= y[7000:]) & (y[7000:] <= high)) < 0.94
    assert_certified(model)
    model.save(tmp_path / "model.npz")
    assert np.array_equal(nfda.load(tmp_path / "model.npz").predict(X), model.predict(X))


def test_text_and_many_levels(rng):
    shop, word = rng.integers(150, size=1500), rng.integers(2, size=1500)
    notes = [f"w{rng.integers(99)} w{rng.integers(99)} is {'new' if k else 'old'}" for k in word]
    X = pd.DataFrame({"shop": [f"s{k}" for k in shop], "note": notes})
    y = rng.normal(size=150)[shop] + 2 * word + rng.normal(0, 0.3, 1500)
    model = clone(MODEL).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.85 and "out-of-fold" in model.certificate_.scope


def test_a_device_agrees(fitted):
    model, X, y = fitted
    there = clone(MODEL).set_params(device=array_api_strict.Device("device1")).fit(X, y)
    assert_close(there.predict_interval(X), model.predict_interval(X))


def test_it_saves_and_exports(fitted, tmp_path):
    model, X, _ = fitted
    model.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict_interval(X), model.predict_interval(X))
    assert str(loaded.summary()) == str(model.summary())
    feed = {name: X[[name]].to_numpy() for name in ("area", "noise")}
    feed["town"] = X[["town"]].to_numpy(object)
    feed["sold"] = X[["sold"]].to_numpy("datetime64[s]").astype(float)
    exported = loaded.to_onnx(np.float64, coverage=0.8).SerializeToString()
    found = onnxruntime.InferenceSession(exported).run(None, feed)
    wanted = model.transform(X), model.predict(X), model.predict_interval(X, 0.8)
    for each, expected in zip(found, wanted, strict=True):
        assert_close(each, expected)


def test_it_explains_itself(fitted):
    model, X, y = fitted
    found = inspection.attributions(model, X[:20], baseline=X[20:21])
    assert_close(found.sum(axis=1), model.predict(X[:20]) - model.predict(X[20:21]))
    for shares in model.relevance_, inspection.input_importance(model, X):
        assert set(np.argsort(shares)[-2:]) == {0, 2}
    [ax] = plots.plot_shapes(clone(SQUARED).fit(X, y), ["town"])
    assert 0.5 < np.ptp(ax.lines[0].get_xdata()) / np.ptp(pd.Series(y).groupby(X.town).mean()) < 1.5
    assert np.array_equal(plots.plot_embedding(model.transform(X), y).collections[0].get_array(), y)
    assert plots.plot_beta_curve(model).lines
    assert model.summary().classes["size"].sum() == len(y) and "R²" in model.summary()._repr_html_()
    with pytest.raises(ValueError, match="needs a classifier"):
        plots.plot_loadings(model)
    plt.close("all")


@pytest.mark.parametrize("dtype", [int, float])
def test_many_small_classes_are_not_drawn_as_a_number(dtype, rng):
    ax = plots.plot_embedding(rng.normal(size=(80, 2)), np.arange(80, dtype=dtype) // 2)
    assert len(ax.get_legend().get_texts()) == 40
    plt.close("all")


@pytest.mark.parametrize(
    "y, cause",
    [
        ([1.5, 2, np.nan, 4], r"1 of 4 rows \(2,"),
        ([1.5, None, 3, 4], r"1 of 4 rows \(1,"),
        (pd.array([1, 2, 3, None]), r"1 of 4 rows \(3,"),
        (np.ma.masked_equal([1, 2, 3, 4], 3), "masked"),
        ([1, 2, np.inf, 4], "infinity"),
        ([0.3, 0.3, 0.1 + 0.2, 0.3], "y is constant"),
        (["$1", "$2", "?", "$4"], r"1 of 4 rows \(2,"),
        (pd.to_timedelta([1, 2, 3, 4], "h"), "durations.*dividing"),
        (pd.date_range("2020", periods=4), "dates.*since a start"),
        (list("abab"), "use nfda.TabularFDA"),
        (np.ones((4, 2)), "1d array"),
    ],
)
def test_a_bad_y_is_named(y, cause):
    with pytest.raises(ValueError, match=cause):
        clone(MODEL).fit([[1], [5], [2], [7]], y)


def test_too_few_rows_give_infinite_bounds_and_a_classifier_points_here(rng):
    X, y = rng.normal(size=(15, 2)), rng.normal(size=15)
    assert np.isinf(clone(MODEL).fit(X, y).predict_interval(X)).all()
    for classifier in TabularFDA(), nfda.FisherLDA():
        with pytest.raises(ValueError, match="TabularFDARegressor"):
            classifier.fit(X, y)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_intervals_from_twenty_rows_cover(rng):
    covered = []
    for X in rng.normal(size=(60, 220, 4)):
        y = 2 * X[:, 0] + 0.3 * rng.normal(size=220)
        model = TabularFDARegressor(random_state=0).fit(X[:20], y[:20])
        low, high = model.predict_interval(X[20:]).T
        covered.append(np.mean((low <= y[20:]) & (y[20:] <= high)))
    assert np.mean(covered) > 0.86


@pytest.mark.parametrize("size", [1, 8])
def test_a_spread_does_not_learn_the_miss_of_one_row_or_subject(size, rng):
    """The features name the subjects, whose misses are all drawn alike."""
    subject = np.arange(40).repeat(size)
    n = len(subject)
    held = Residuals(
        features=rng.normal(size=(40, 60))[subject],
        predicted=np.zeros(n),
        truth=rng.normal(size=40)[subject],
        shares=np.full(n, 1 / n),
        n_effective=np.ones(n),
        groups=subject if size > 1 else None,
    )
    sizes = np.abs(fit_intervals(held).ratios)
    assert np.log(sizes).std() > 0.9 * np.log(np.abs(held.truth)).std()
