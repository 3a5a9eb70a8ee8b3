"""New subjects, later dates and far rows, with default settings."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from helpers import assert_close
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.metrics import log_loss, recall_score
from test_saving import share_stored

import nfda
from nfda import (
    CompactFDA,
    FisherLDA,
    ImageFDA,
    NeuralFDA,
    SeriesFDA,
    SparseLDA,
    SparseLDACV,
    TabularFDA,
    TabularFDARegressor,
    inspection,
)

REGRESSOR = TabularFDARegressor(random_state=0)
CLASSIFIER = TabularFDA(random_state=0)
NETWORK = NeuralFDA(n_gates=300, random_state=0)
VOTE = NeuralFDA(n_gates=20, n_neighbors=5, random_state=0)


def covered(model, X, y):
    low, high = model.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


def widths(model, X):
    return np.ptp(model.predict_interval(X), axis=1)


def run_onnx(model, X, output):
    session = onnxruntime.InferenceSession(model.to_onnx(np.float64).SerializeToString())
    if isinstance(X, np.ndarray):
        return session.run([output], {"X": X})[0]
    feed = {}
    for name, column in X.items():
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0)).dt.total_seconds()
        feed[name] = column.to_numpy(float if column.dtype.kind in "if" else object)[:, None]
    return session.run([output], feed)[0]


def reopened(model, path):
    model.save(path / "model.npz")
    return nfda.load(path / "model.npz")


def patients(rng, noise=0.2, width=30):
    """A function from patients' numbers to a fresh visit of each."""
    y = np.arange(400) % 2
    centres = rng.normal(size=(400, width))
    centres[:, :2] += 0.8 * y[:, None]
    return lambda who: (centres[who] + noise * rng.normal(size=(len(who), width)), y[who])


KNOWN = np.arange(60).repeat(8)
NEW = np.arange(60, 400)


@pytest.mark.parametrize(
    ("model", "noise", "width"),
    [(NETWORK, 0.2, 30), (NETWORK, 0.4, 40), (CLASSIFIER, 0.2, 30), (FisherLDA(), 0.2, 100)],
    ids=["network", "noisier", "table", "linear"],
)
def test_new_patients_get_doubt_and_known_ones_none(model, noise, width, rng, tmp_path):
    visits = patients(rng, noise, width)
    X, y = visits(KNOWN)
    model = reopened(clone(model).fit(X, y), tmp_path)
    (again, y_again), (new, y_new) = visits(KNOWN), visits(NEW)
    assert log_loss(y_again, model.predict_proba(again)) < 0.1
    assert log_loss(y_new, model.predict_proba(new)) < 0.78
    assert model.predict_sets(new)[np.arange(len(new)), y_new].mean() > 0.85
    assert model.predict_sets(again).sum(axis=1).mean() < 1.15
    assert np.median(model.score_samples(new)) < np.quantile(model.score_samples(again), 0.05)
    both = np.r_[again[:50], new[:50]]
    assert_close(run_onnx(model, both, "probabilities"), model.predict_proba(both), 1e-6)
    if not isinstance(model, TabularFDA):  # whose knots are values of single columns
        assert share_stored(X, tmp_path / "model.npz") < 2 / len(X)


def test_patients_with_few_columns_are_held_out_whole():
    losses = []
    for seed in range(3):
        visits = patients(np.random.default_rng(seed), 0.05, 4)
        model = clone(CLASSIFIER).fit(*visits(KNOWN))
        new, y_new = visits(NEW)
        losses.append(log_loss(y_new, model.predict_proba(new)))
    assert np.mean(losses) < 0.78, losses


def test_the_doubt_ignores_order_units_and_weights_for_repeats(rng):
    visits = patients(rng, width=100)
    (X, y), new = visits(KNOWN), visits(np.arange(30, 90))[0]
    counts = rng.integers(1, 3, len(y))
    units = 10.0 ** rng.integers(-3, 3, 100)
    rows = rng.permutation(np.arange(len(y)).repeat(counts))
    weighted = FisherLDA().fit(X, y, counts)
    repeated = FisherLDA().fit(X[rows] * units, y[rows])
    assert weighted._novelty.cells
    assert_close(repeated.predict_proba(new * units), weighted.predict_proba(new), 1e-6)


@pytest.mark.parametrize("groups", [KNOWN, np.arange(len(KNOWN))], ids=["patients", "rows"])
def test_groups_replace_the_search_for_near_copies(groups, rng):
    assert not clone(NETWORK).fit(*patients(rng)(KNOWN), groups=groups)._novelty.cells


def test_ordinary_rows_keep_the_coefficients_answers(rng):
    y = np.arange(2000) % 2
    X = rng.standard_t(4, size=(2000, 5)) + y[:, None]
    model = FisherLDA().fit(X[:500], y[:500])
    assert_close(model.decision_function(X), X @ model.coef_[0] + model.intercept_, 1e-9)


@pytest.mark.parametrize(
    "model",
    [FisherLDA(), SparseLDA(), NETWORK, CLASSIFIER, CompactFDA(random_state=0), VOTE],
    ids=["fisher", "sparse", "network", "table", "compact", "vote"],
)
def test_other_units_give_the_priors_and_a_warning(model, rng):
    y = (np.arange(300) % 3 == 0) * 1
    X = 5 + rng.normal(size=(300, 4)) + 2 * y[:, None]
    model = clone(model).fit(X, y)
    with pytest.warns(UserWarning, match="same units"):
        chances = model.predict_proba(1000 * X)
        assert getattr(model, "n_neighbors", None) or model.predict_sets(1000 * X).all()
    assert np.abs(chances - model.priors_).max() < 0.02
    assert_close(run_onnx(model, 1000 * X, "probabilities"), chances, 1e-6)


@pytest.mark.filterwarnings("ignore:X lies far")
def test_sparse_rows_are_as_far_as_dense_ones(rng):
    X = sparse.random_array((200, 300), density=0.01, rng=rng).toarray()
    X[:, 0] += 1 + rng.random(200)
    model = FisherLDA().fit(X, X[:, 1:50].any(axis=1))
    new = X * np.geomspace(1, 1000, 200)[:, None] * (np.arange(300) > 0)
    assert_close(model.predict_proba(sparse.csr_array(new)), model.predict_proba(new), 1e-9)


def test_a_column_that_was_not_selected_may_hold_anything(rng):
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 5)) + 4 * np.outer(y, np.eye(5)[0])
    model = SparseLDA(max_features=1).fit(X, y)
    assert_close(model.predict_proba(X * [1, 1e9, 1, 1, 1]), model.predict_proba(X), 1e-12)


@pytest.mark.parametrize("factor", [1e-6, 1 / 255, 255])
@pytest.mark.parametrize(("kind", "shape"), [(ImageFDA, (12, 12)), (SeriesFDA, (2, 60))])
def test_a_signal_in_other_units_is_not_answered(kind, shape, factor, rng, tmp_path):
    y = np.arange(120) % 2
    X = rng.normal(100, 20, (120, *shape))
    X[:, 1, 3:9] += 90 * y[:, None]
    model = reopened(kind(n_gates=32, random_state=0).fit(X[:80], y[:80]), tmp_path)
    assert log_loss(y[80:], model.predict_proba(X[80:])) < 0.4
    with pytest.warns(UserWarning, match="same units"):
        chances = model.predict_proba(factor * X[80:])
    assert chances.max() < 0.65
    assert_close(run_onnx(model, factor * X[80:], "probabilities"), chances, 1e-2)


@pytest.mark.parametrize(("kind", "shape"), [(ImageFDA, (12, 12)), (SeriesFDA, (2, 60))])
def test_near_copies_of_signals(kind, shape, rng):
    originals, y = rng.normal(size=(160, *shape)), np.arange(160) % 2
    who = np.arange(40).repeat(5)
    X, again = originals[who] + rng.normal(0, 0.05, (2, 200, *shape))
    model = kind(n_gates=64, random_state=0).fit(X, y[who])
    assert log_loss(y[who], model.predict_proba(again)) < 0.15
    trusting = np.exp(model._model.rule(model.transform(originals[40:])))
    assert log_loss(y[40:], model.predict_proba(originals[40:])) < 1 < log_loss(y[40:], trusting)
    assert_close(run_onnx(model, originals, "probabilities"), model.predict_proba(originals), 1e-2)


def panel(rng, who, name=lambda i: f"S{i}"):
    """Visits, and what they add to y's log odds or mean. Subjects keep their traits and levels."""
    traits = np.random.default_rng(5).normal(size=(500, 3))
    X = pd.DataFrame({"age": traits[who, 0].round(2), "dose": rng.normal(size=len(who))})
    return X.assign(person=[name(i) for i in who]), X.age + X.dose + 2 * traits[who, 1]


@pytest.mark.parametrize(
    "name", [lambda i: f"S{i}", lambda i: 1000 + 7 * i], ids=["text", "number"]
)
@pytest.mark.parametrize("title", ["person", "nr"])
def test_an_unseen_id_is_a_new_subject(name, title, rng, tmp_path):
    def visits(who):
        X, mean = panel(rng, who, name)
        return X.rename(columns={"person": title}), mean + 0.5 * rng.normal(size=len(who))

    model = reopened(clone(REGRESSOR).fit(*visits(KNOWN)), tmp_path)
    again, new = visits(KNOWN), visits(NEW)
    assert covered(model, *again) > 0.82 and covered(model, *new) > 0.8
    assert widths(model, new[0]).mean() > 2.5 * widths(model, again[0]).mean()
    rows = pd.concat([again[0][:20], new[0][:20]])
    assert_close(run_onnx(model, rows, "interval"), model.predict_interval(rows), 1e-6)
    nameless = again[0].assign(**{title: np.nan})
    assert widths(model, nameless).mean() > 2.5 * widths(model, again[0]).mean()


@pytest.mark.parametrize("n_seen_once", [20, 150])
def test_a_subject_that_was_learned_from_one_row_is_not_a_stranger(n_seen_once, rng):
    who = np.repeat(np.arange(400), np.where(np.arange(400) < n_seen_once, 1, 3))
    arms = rng.integers(2, size=400)
    X = pd.DataFrame({"id": [f"S{i}" for i in who], "x": rng.normal(size=len(who))})
    model = TabularFDA(random_state=0).fit(X, arms[who])
    again = X[:n_seen_once].assign(x=rng.normal(size=n_seen_once))
    assert log_loss(arms[:n_seen_once], model.predict_proba(again)) < 0.4
    assert np.abs(model.predict_proba(again.assign(id="new")) - 0.5).max() < 0.15


def test_a_classifier_doubts_an_unseen_id(rng):
    def visits(who):
        X, odds = panel(rng, who)
        return X, rng.random(len(who)) < expit(2 * odds - 2 * X.dose)

    model = clone(CLASSIFIER).fit(*visits(KNOWN))
    (again, y_again), (new, y_new) = visits(KNOWN), visits(NEW)
    assert log_loss(y_again, model.predict_proba(again)) < 0.45
    assert log_loss(y_new, model.predict_proba(new)) < 0.72


@pytest.mark.parametrize(("title", "n_firms"), [("firm", 8), ("id", 8)])
def test_a_few_subjects_that_are_numbered(title, n_firms, rng):
    """Their size gives each firm away, so that the id itself seems to add nothing."""
    firm = np.arange(60).repeat(20)
    levels = 3 * rng.normal(size=60)
    X = pd.DataFrame({title: rng.permutation(60)[firm], "dose": rng.normal(size=1200)})
    if title == "id":
        X["size"] = np.where(np.arange(60) < n_firms, levels, rng.permutation(levels))[firm]
    y = X.dose + levels[firm] + 0.3 * rng.normal(size=1200)
    known = firm < n_firms
    model = clone(REGRESSOR).fit(X[known], y[known])
    assert model._gauges.subjects.column == 0
    assert widths(model, X[~known]).mean() > 2 * widths(model, X[known]).mean()


def test_a_widened_logarithm_stays_in_proportion(rng):
    X = pd.DataFrame({"x": rng.normal(size=400)})
    y = np.exp(X.x + 0.3 * rng.normal(size=400))
    model = clone(REGRESSOR).set_params(loss="log").fit(X, y)
    far = pd.DataFrame({"x": [0.0, 5.0, 30.0]})
    assert np.all(np.diff(widths(model, far)) > 0) and widths(model, far)[-1] < 100 * y.max()
    assert_close(run_onnx(model, far, "interval"), model.predict_interval(far), 1e-6)


def test_an_age_does_not_stand_in_for_the_subject(rng):
    def people(count):
        X = pd.DataFrame(rng.normal(size=(count, 4))).add_prefix("x")
        return X.assign(age=rng.integers(18, 70, count)), rng.random(count) < 0.5

    (X, y), (new, y_new) = people(150), people(1000)
    who = np.arange(150).repeat(8)
    visits = X.iloc[who] + rng.normal(0, 0.01, (1200, 5)) * [1, 1, 1, 1, 0]
    assert log_loss(y_new, clone(CLASSIFIER).fit(visits, y[who]).predict_proba(new)) < 0.8


def test_a_count_is_no_id(rng):
    X = pd.DataFrame({"age": rng.integers(18, 70, 600), "z": rng.normal(size=600)})
    model = clone(REGRESSOR).fit(X, np.sin(X.age / 8) + rng.normal(0, 0.3, 600))
    assert not model._gauges.subjects


def daily(rng, signal, n_days):
    t = np.arange(n_days)
    X = pd.DataFrame({"date": pd.date_range("2020", periods=n_days), "z": rng.normal(size=n_days)})
    return X, 100 + signal(t) + X.z.to_numpy() + rng.normal(size=n_days)


def season(t):
    return 8 * np.cos(2 * np.pi * t / 365.25)


@pytest.mark.parametrize(
    ("signal", "n_days"),
    [
        (np.zeros_like, 500),
        (lambda t: 0.03 * t, 500),
        (season, 480),
        (lambda t: season(t) - 0.03 * t, 800),
    ],
    ids=["flat", "trend", "season", "both"],
)
def test_trends_and_seasons_carry_on(signal, n_days, rng, tmp_path):
    X, y = daily(rng, signal, n_days + 200)
    model = reopened(clone(REGRESSOR).fit(X[:n_days], y[:n_days]), tmp_path)
    later, truth = X[n_days:], y[n_days:]
    predicted = model.predict(later)
    assert np.sqrt(np.mean((predicted - truth) ** 2)) < 1.35
    assert covered(model, later, truth) > 0.78 and widths(model, later).mean() < 12
    assert_close(run_onnx(model, X, "prediction"), model.predict(X), 1e-6)
    assert_close(run_onnx(model, X, "interval"), model.predict_interval(X), 1e-6)


def test_a_trend_is_attributed_to_the_date(rng):
    X, y = daily(rng, lambda t: 0.03 * t, 700)
    model = clone(REGRESSOR).fit(X[:400], y[:400])
    later, first = X[400:].assign(z=0.0), X[400:401].assign(z=0.0)
    parts = inspection.attributions(model, later, baseline=first)
    assert_close(parts[:, 0], model.predict(later) - model.predict(first), 1e-6)


@pytest.mark.parametrize("form", ["text", "years", "time", "with its year"])
def test_other_clocks(form, rng):
    X, y = daily(rng, lambda t: season(t) + 0.03 * t, 1300)
    if form == "text":
        X["date"] = X.date.dt.strftime("%d %b %Y")
    elif form == "years":
        X["date"] = 2020 + np.arange(1300) / 365.25
    elif form == "time":
        X = X.drop(columns="date").assign(time=2020 + np.arange(1300) / 365.25)
    else:
        X["year"] = X.date.dt.year
    model = clone(REGRESSOR).fit(X[:1000], y[:1000])
    assert np.sqrt(np.mean((model.predict(X[1000:]) - y[1000:]) ** 2)) < 1.6


@pytest.mark.parametrize("name", ["date", "time", "t", "week"])
def test_a_numbered_clock_is_no_row_index(name, rng):
    X, y = daily(rng, lambda t: 0.03 * t, 500)
    X = X.drop(columns="date").assign(**{name: np.arange(500)})
    model = clone(REGRESSOR).fit(X[:400], y[:400])
    assert np.sqrt(np.mean((model.predict(X[400:]) - y[400:]) ** 2)) < 1.4


def test_a_count_that_trends_to_zero_keeps_an_interval(rng):
    X, _ = daily(rng, np.zeros_like, 400)
    y = rng.poisson(np.maximum(30 - 0.1 * np.arange(400), 2))
    model = clone(REGRESSOR).fit(X[:300], y[:300])
    assert model.predict(X[300:]).min() >= 0 and covered(model, X[300:], y[300:]) > 0.8
    assert_close(run_onnx(model, X, "interval"), model.predict_interval(X), 1e-6)


@pytest.mark.parametrize("flaw", ["wild last day", "2099-12-31", "1900-01-01"])
def test_one_bad_row_does_not_spoil_a_trend(flaw, rng):
    X, y = daily(rng, lambda t: 0.05 * t, 400)
    if flaw == "wild last day":
        y[299] += 50
    else:
        X.loc[5, "date"] = pd.Timestamp(flaw)
    model = clone(REGRESSOR).fit(X[:300], y[:300])
    assert np.sqrt(np.mean((model.predict(X[300:]) - y[300:]) ** 2)) < 2


def test_a_trend_is_not_trusted_for_ever(rng):
    X, y = daily(rng, lambda t: 0.05 * t, 400)
    model = clone(REGRESSOR).fit(X, y)
    low, high = model.predict_interval(X[:1].assign(date=pd.Timestamp("2050")))[0]
    assert high - low > 0.05 * 29 * 365


@pytest.mark.parametrize("seed", range(3))
def test_ids_that_are_sorted_by_the_outcome(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"id": np.arange(480) // 4, "z": rng.normal(size=480)})
    model = clone(CLASSIFIER).fit(X, rng.random(480) < expit(4 * np.sin(X.id / 2)))
    assert model.predict_proba(X.assign(id=X.id + 500)).max() < 0.9


@pytest.mark.filterwarnings("ignore:X lies far")
@pytest.mark.parametrize("model", [FisherLDA(), NETWORK], ids=["fisher", "network"])
def test_a_fill_value_is_not_evidence(model, rng):
    X = rng.normal(size=(200, 2))
    model = clone(model).fit(X, X[:, 0] > 0)
    rows = np.outer([1e5, 1e12, 9.97e36], [1, 0])
    assert np.abs(model.predict_proba(rows) - model.priors_).max() < 0.01


def test_intervals_widen_with_the_horizon(rng):
    shares = []
    for _ in range(8):
        X, y = daily(rng, lambda t: np.cumsum(rng.normal(0, 0.5, len(t))), 520)
        model = clone(REGRESSOR).fit(X[:400], y[:400])
        ahead = widths(model, X[400:].assign(z=0.0))
        assert ahead[-1] > ahead[30] > ahead[0] > 0
        shares.append(covered(model, X[400:], y[400:]))
    assert np.mean(shares) > 0.75


def test_a_classifier_doubts_later_dates(rng):
    X, _ = daily(rng, np.zeros_like, 1400)
    y = rng.random(1400) < expit(4 * rng.normal(size=28).repeat(50))
    model = clone(CLASSIFIER).fit(X[:900], y[:900])
    assert log_loss(y[:900], model.predict_proba(X[:900])) < 0.5
    assert log_loss(y[900:], model.predict_proba(X[900:])) < 0.8


def test_a_number_beyond_its_range_widens_the_interval(rng):
    X, far = rng.random((400, 3)), rng.random((400, 3)) + 1.5 * np.eye(3)[0]
    y, y_far = (5 * each[:, 0] + 0.2 * rng.normal(size=400) for each in (X, far))
    model = clone(REGRESSOR).fit(X, y)
    assert covered(model, far, y_far) > 0.9
    assert widths(model, X + 1.5 * np.eye(3)[1]).mean() < widths(model, far).mean() / 5
    assert_close(run_onnx(model, far, "interval"), model.predict_interval(far), 1e-6)


@pytest.mark.parametrize("model", [FisherLDA(), SparseLDA(), SparseLDACV(), NETWORK], ids=repr)
def test_three_groups_leave_every_class_predictable(model, rng):
    groups = np.arange(150) // 50
    y = rng.choice(3, 150, p=[0.55, 0.3, 0.15])
    X = rng.normal(size=(150, 20))
    X[np.arange(150), (y + (groups == 0)) % 3] += 3  # one study disagrees with the others
    predicted = clone(model).fit(X, y, groups=groups).predict(X[50:])
    assert recall_score(y[50:], predicted, average=None).min() > 0.3


def test_classes_of_one_example_in_many_dimensions(rng):
    centres = rng.normal(size=(30, 400))
    y = np.r_[np.arange(8), np.arange(8, 30).repeat(5)]
    new = np.arange(30).repeat(20)
    X, X_new = (centres[each] + 1.5 * rng.normal(size=(len(each), 400)) for each in (y, new))
    recalls = recall_score(new, FisherLDA().fit(X, y).predict(X_new), average=None)
    assert recalls[:8].mean() > 0.7 and recalls[8:].mean() > 0.95
