"""What a single network learns from a table's labels first: scales, gates, and a bent rule."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from helpers import assert_close
from scipy.special import expit
from sklearn.metrics import log_loss

import nfda
from nfda import CompactFDA, FisherLDA, NeuralFDA, SparseLDA, TabularFDA, fisher_ratio
from nfda._core.groups import Grouping
from nfda._core.rows import ArrayRows
from nfda._model.rule import BentRule
from nfda._network.learned import set_aside
from nfda.inspection import attributions

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SMALL, LARGE = 1000, 6000  # rows, for random gates and for learned ones
FORMS = {
    "xor": lambda x: (x[0] > 0) ^ (x[1] > 0),
    "thresholds": lambda x: (x[0] > 0.5) ^ (x[1] > -0.3),
    "product": lambda x: x[0] * x[1] > 0.3,
    "switch": lambda x: np.where(x[2] > 0, x[0] > 0, x[1] > 0),
}


def fitted(X, y, sample_weight=None, groups=None, **settings):
    settings = {"ensemble": False} | settings
    return TabularFDA(random_state=0, **settings).fit(X, y, sample_weight, groups)


def is_learned(model):
    return "gradient descent" in model.certificate_.scope


def noisy(n, seed=0):
    """Three classes, of which the last is rare."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    y = (3 * X[:, 0] * X[:, 1] > rng.logistic(size=n)).astype(int)
    y[rng.random(n) < 0.3 * (X[:, 2] > 1)] = 2
    return X, y


NEW, NEW_LABELS = noisy(3000, 1)


@pytest.fixture(scope="module", params=[SMALL, LARGE])
def case(request):
    X, y = noisy(request.param)
    model = fitted(X, y)
    assert is_learned(model) == (request.param == LARGE)
    assert isinstance(model._model.rule, BentRule)
    return X, y, model


@pytest.mark.parametrize("n", [SMALL, LARGE])
@pytest.mark.parametrize("form", FORMS)
def test_interactions_are_found_among_useless_columns(form, n, rng):
    X = rng.normal(size=(n + 2000, 22))
    y = FORMS[form](X.T)
    model = fitted(X[:n], y[:n])
    assert model.score(X[n:], y[n:]) > 0.96
    useful = 3 if form == "switch" else 2
    assert model.relevance_[:useful].min() > 3 * model.relevance_[useful:].max()


def test_categories_interact_too(rng):
    X = pd.DataFrame(rng.choice(list("abcd"), (3000, 22))).add_prefix("c")
    y = X.c3.isin(["a", "b"]) ^ X.c7.isin(["a", "c"])
    model = fitted(X[:SMALL], y[:SMALL])
    assert model.score(X[SMALL:], y[SMALL:]) > 0.98
    columns = pd.DataFrame(model.summary().columns)
    assert set(columns.nlargest(2, "relevance").column) == {"c3", "c7"}


@pytest.mark.parametrize("n, width", [(150, 8), (200, 60), (SMALL, 22), (LARGE, 22), (LARGE, 200)])
def test_shuffled_labels_get_the_base_rate(n, width):
    excess = []
    for rng in map(np.random.default_rng, range(3)):
        X, y = rng.normal(size=(n + 1000, width)), rng.permutation(n) < 0.3 * n
        excess.append(fitted(X[:n], y).predict_proba(X[n:]).max(axis=1).mean() - 0.7)
    assert abs(np.mean(excess)) < 0.02


def test_the_certificate_is_the_networks_own(case):
    X, y, model = case
    proof = model.certificate_
    assert_close(fisher_ratio(model.transform(X), y, log=True), proof.log_lifted_ratio, 1e-8)
    assert proof.gap < 1e-8 and model.plan_.n_gates == model.estimator_.gates_.shape[1]


def test_learned_neurons_get_fishers_best_output_layer():
    X, y = noisy(LARGE)
    model = fitted(X, y)
    features, gates = model.encoder_.transform(X), model.estimator_.gates_
    lifted = np.c_[features, np.maximum(features @ gates[:-1] + gates[-1], 0)]
    line = FisherLDA(beta=model.estimator_.beta_, standardize=False).fit(lifted, y)
    best = fisher_ratio(line.transform(lifted), y, log=True)
    assert_close(model.certificate_.log_network_ratio, best)


def test_order_units_and_repeats_do_not_matter(case, rng):
    X, y, model = case
    order = rng.permutation(len(y))
    shuffled = fitted(X[order] * 1024, y[order])
    assert_close(shuffled.predict_proba(NEW * 1024), model.predict_proba(NEW), 1e-4)
    assert_close(shuffled.relevance_, model.relevance_, 1e-4)
    counts = rng.integers(3, size=len(y)) + (np.arange(len(y)) % 2)
    weighted, repeated = fitted(X, y, counts), fitted(X.repeat(counts, 0), y.repeat(counts))
    assert_close(weighted.predict_proba(NEW), repeated.predict_proba(NEW), 1e-4)
    assert_close(weighted.relevance_, repeated.relevance_, 1e-4)


def test_class_names_matter_little(case):
    X, y, model = case
    renamed = fitted(X, 2 - y).predict_proba(NEW)[:, ::-1]
    assert np.abs(renamed - model.predict_proba(NEW)).mean() < 0.01


def test_it_is_saved_and_exported(case, tmp_path):
    model = case[2]
    model.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    assert np.array_equal(loaded.relevance_, model.relevance_)
    session = onnxruntime.InferenceSession(model.to_onnx(np.float64).SerializeToString())
    assert_close(session.run(["probabilities"], {"X": NEW})[0], model.predict_proba(NEW))


def test_attributions_add_up_under_a_bent_rule(case):
    model = case[2]
    logs = model.predict_log_proba(NEW[:50])
    first, second = np.argsort(-logs, axis=1).T[:2]
    changes = logs - logs[0]
    expected = changes[np.arange(50), first] - changes[np.arange(50), second]
    assert_close(attributions(model, NEW[:50], baseline=NEW[:1]).sum(axis=1), expected)


def test_priors_only_shift_a_bent_rule(case):
    X, y, model = case
    odds = fitted(X, y, priors=[1 / 3] * 3).predict_proba(NEW) * model.priors_
    assert_close(odds / odds.sum(axis=1, keepdims=True), model.predict_proba(NEW))


def test_a_rare_class_keeps_its_rate(case):
    chances = case[2].predict_proba(NEW)[:, 2]
    assert abs(chances.mean() - np.mean(case[1] == 2)) < 0.012
    assert chances[NEW[:, 2] < 0.5].mean() < 0.01


@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced"},
        {"class_weight": {0: 1, 1: 1, 2: 0}},
        {"n_components": 1},
        {"estimator": NeuralFDA(within="summed")},
        {"estimator": NeuralFDA(n_neighbors=20)},
    ],
    ids=str,
)
def test_learned_gates_take_the_other_settings(settings):
    model = fitted(*noisy(LARGE), **settings)
    common = NEW_LABELS < 2
    chances = model.predict_proba(NEW[common])
    assert is_learned(model) and model.certificate_.gap < 1e-8
    assert np.mean(chances[:, :2].argmax(axis=1) == NEW_LABELS[common]) > 0.7


@pytest.mark.parametrize(
    "fixed", [{"n_gates": 20}, {"beta": 50.0}, {"standardize": False}], ids=str
)
def test_a_users_own_settings_keep_the_gates_random(fixed, monkeypatch):
    monkeypatch.setattr("nfda._network.learned.LEARNING_ROWS", 400)
    X, y = noisy(500)
    assert is_learned(fitted(X, y))
    assert "activation patterns" in fitted(X, y, estimator=NeuralFDA(**fixed)).certificate_.scope


@pytest.mark.parametrize("n_rare", [1, 2, 4, 12])
def test_a_tiny_class_in_a_large_table(n_rare):
    X, y = noisy(LARGE)
    y[:n_rare] = 3
    model = fitted(X, y)
    chances = model.predict_proba(NEW)
    assert is_learned(model) and chances[:, 3].mean() < 5 * n_rare / LARGE
    assert log_loss(NEW_LABELS, chances, labels=range(4)) < 0.62


def test_one_column_is_enough(rng):
    x = rng.normal(size=(LARGE + 1000, 1))
    y = np.sin(4 * x[:, 0]) > 0
    model = fitted(x[:LARGE], y[:LARGE])
    assert is_learned(model) and model.score(x[LARGE:], y[LARGE:]) > 0.97


def test_whole_groups_are_set_aside_or_none(rng):
    X, y = noisy(LARGE)

    def aside_of(groups):
        rows = ArrayRows(X, y, np.ones(LARGE), np.arange(3), Grouping(np.ones(LARGE), "", groups))
        sample = rows.positions(np.full(3, np.inf), lambda X: X[:, 0])
        return sample.groups, set_aside(sample, grouped=True)

    groups, aside = aside_of(rng.integers(200, size=LARGE))
    assert not set(groups[aside]) & set(groups[~aside]) and 0.15 < aside.mean() < 0.25
    assert aside_of(rng.integers(4, size=LARGE))[1] is None


def test_near_copies_in_groups_do_not_flatter_learned_gates(rng):
    subjects, labels = rng.normal(size=(8000, 30)), rng.integers(2, size=8000)
    groups = np.arange(6000).repeat(3)
    model = fitted(
        subjects[groups] + rng.normal(size=(18_000, 30)) / 50, labels[groups], None, groups
    )
    assert is_learned(model)
    assert log_loss(labels[6000:], model.predict_proba(subjects[6000:])) < np.log(2) + 0.005


@pytest.mark.parametrize("estimator", [FisherLDA(), SparseLDA(), CompactFDA()], ids=str)
def test_every_estimator_reports_relevance(estimator, rng):
    X = pd.DataFrame(rng.normal(size=(300, 4))).add_prefix("x").assign(blank=np.nan)
    with pytest.warns(UserWarning, match="blank"):
        model = fitted(X, rng.random(300) < expit(4 * X.x2), estimator=estimator)
    assert model.relevance_.argmax() == 2 and model.relevance_[-1] == 0
    assert_close(model.relevance_.sum(), 1)


def test_the_inner_estimator_can_be_refitted_on_other_columns():
    X, y = noisy(200)
    inner = fitted(X, y).estimator_
    assert inner.fit(X.repeat(18, axis=1), y).n_features_in_ == 90
