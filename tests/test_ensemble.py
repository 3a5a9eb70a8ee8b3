"""A table's default model: the certified network, averaged with fold networks."""

import tracemalloc

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from helpers import assert_close
from sklearn.base import clone
from sklearn.metrics import log_loss
from test_relevance import FORMS, NEW, NEW_LABELS, noisy
from test_saving import share_stored

import nfda
from nfda import NeuralFDA, TabularFDA, TabularFDARegressor, fisher_ratio
from nfda._core.samples import all_distinct
from nfda._model.fold_networks import FoldNetworks
from nfda._network.ensemble import partner_scales
from nfda.inspection import attributions, input_importance

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLASSIFIER = TabularFDA(random_state=0)
REGRESSOR = TabularFDARegressor(random_state=0)
X, LABELS = noisy(800)
NUMBERS, NEW_NUMBERS = (
    each[:, 0] * each[:, 1] + np.random.default_rng(2).normal(0, 0.3, len(each))
    for each in (X, NEW)
)


@pytest.fixture(scope="module")
def classifier():
    return clone(CLASSIFIER).fit(X, LABELS)


@pytest.fixture(scope="module")
def regressor():
    return clone(REGRESSOR).fit(X, NUMBERS)


@pytest.fixture(params=["classifier", "regressor"])
def model(request):
    return request.getfixturevalue(request.param)


def answers(model, rows=NEW):
    if isinstance(model, TabularFDA):
        return model.predict_proba(rows)
    return np.c_[model.predict(rows), model.predict_interval(rows)]


def target(model):
    return LABELS if isinstance(model, TabularFDA) else NUMBERS


def test_the_members_are_named_and_weighed(model):
    members = pd.DataFrame(model.summary().members)
    assert members.certified.tolist() == [True, False] and 0.2 < members.weight[0] < 0.8
    assert_close(members.weight.sum(), 1)
    scope = model.certificate_.scope
    assert f"(weight {members.weight[1]:.2f}, not certified)" in scope
    assert "activation patterns" in scope and "average itself is not certified" in scope
    assert members.member[1] in repr(model.summary()) and "<td>" in model.summary()._repr_html_()


def test_the_embedding_is_the_certified_networks(classifier):
    Z = classifier.transform(X)
    assert_close(fisher_ratio(Z, LABELS, log=True), classifier.certificate_.log_lifted_ratio, 1e-8)
    assert_close(classifier.estimator_.network_(classifier.encoder_.transform(X)), Z, 1e-5)


def test_the_regressors_certificate_is_of_its_first_member(regressor):
    network = regressor._model.network
    own = regressor._model.scale.restored(network(regressor.encoder_.transform(X))[:, -1])
    penalty = regressor.beta_ * np.sum(network.weights[:, -1] ** 2) / len(X)
    cost = np.mean((own - NUMBERS) ** 2) / NUMBERS.var() + penalty
    assert_close(regressor.certificate_.objective, cost)
    assert np.abs(own - regressor.predict(X)).mean() > 0.01


def test_probabilities_are_the_weighted_mean_of_the_members(classifier):
    inner = classifier._model
    features = classifier.encoder_.transform(NEW)
    embeddings = inner.embedding, *inner.average.others
    pairs = zip(inner.average.rule.rules, embeddings, strict=True)
    members = np.exp([rule(embedding(features)) for rule, embedding in pairs])
    assert_close(classifier.predict_proba(NEW), np.tensordot(inner.average.weights, members, 1))
    assert_close(members[0], np.exp(inner.rule(inner.embedding(features))))


def test_left_out_losses_foretell_those_of_new_rows(classifier):
    losses = classifier.summary().members["left-out log loss"]
    assert np.abs(losses - log_loss(NEW_LABELS, classifier.predict_proba(NEW))).max() < 0.08


def test_sets_and_intervals_cover(classifier, regressor):
    sets = classifier.predict_sets(NEW, by_class=False)
    low, high = regressor.predict_interval(NEW).T
    assert 0.86 < sets[np.arange(len(NEW)), NEW_LABELS].mean() < 0.94
    assert 0.86 < np.mean((low <= NEW_NUMBERS) & (NEW_NUMBERS <= high)) < 0.94


def test_it_is_saved_without_its_rows(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert np.array_equal(answers(loaded), answers(model))
    assert repr(loaded.summary()) == repr(model.summary())
    assert share_stored(X, tmp_path / "model.npz") < 0.1  # the columns' knots


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_it_is_exported(model, dtype):
    session = onnxruntime.InferenceSession(model.to_onnx(dtype).SerializeToString())
    rows = NEW[:200].astype(dtype)
    outputs = session.run(None, {"X": rows})
    found = outputs[1] if isinstance(model, TabularFDA) else np.c_[outputs[1], outputs[2]]
    assert_close(found, answers(model, rows))
    assert_close(outputs[0], model.transform(rows))


def test_attributions_add_up(classifier, regressor):
    logs = classifier.predict_log_proba(NEW[:50])
    first, second = np.argsort(-logs, axis=1).T[:2]
    changes = logs - logs[0]
    expected = changes[np.arange(50), first] - changes[np.arange(50), second]
    assert_close(attributions(classifier, NEW[:50], baseline=NEW[:1]).sum(axis=1), expected)
    parts = attributions(regressor, NEW[:50], baseline=NEW[:1])
    assert_close(parts.sum(axis=1), regressor.predict(NEW[:50]) - regressor.predict(NEW[:1]))
    assert np.abs(parts[:, :2]).mean() > 5 * np.abs(parts[:, 2:]).mean()


def test_importance_finds_the_columns(model):
    for shares in model.relevance_, input_importance(model, NEW):
        assert_close(shares.sum(), 1)
        assert shares[:2].min() > 2 * shares[3:].max()


def test_order_units_and_repeats_do_not_matter(model, rng):
    y = target(model)
    order = rng.permutation(len(y))
    shuffled = clone(model).fit(X[order] * 1024, y[order])
    assert_close(answers(shuffled, NEW * 1024), answers(model), 1e-4)
    counts = rng.integers(3, size=len(y))
    repeated = clone(model).fit(X.repeat(counts, 0), y.repeat(counts))
    assert_close(answers(clone(model).fit(X, y, counts)), answers(repeated), 1e-4)


def test_priors_only_shift_the_odds(classifier):
    equal = clone(CLASSIFIER).set_params(priors=[1 / 3] * 3).fit(X, LABELS)
    odds = equal.predict_proba(NEW) * classifier.priors_
    assert_close(odds / odds.sum(axis=1, keepdims=True), classifier.predict_proba(NEW))


@pytest.mark.parametrize(
    "settings", [{"class_weight": {0: 1, 1: 1, 2: 0}}, {"priors": [0.5, 0.5, 0]}], ids=str
)
def test_a_class_that_cannot_occur(settings):
    model = clone(CLASSIFIER).set_params(**settings).fit(X, LABELS)
    chances = model.predict_proba(NEW[:50])
    assert model.summary().members and not chances[:, 2].any()
    assert np.isfinite(attributions(model, NEW[:50])).all()
    session = onnxruntime.InferenceSession(model.to_onnx(np.float64).SerializeToString())
    assert_close(session.run(["probabilities"], {"X": NEW[:50]})[0], chances)


def test_the_partner_takes_nothing_from_a_class_of_one_row():
    recalls = []
    for rng in map(np.random.default_rng, range(4)):
        centres = 4 * rng.normal(size=(6, 12))
        y = np.r_[np.arange(200) % 5, 5]
        model = clone(CLASSIFIER).fit(centres[y] + rng.normal(size=(201, 12)), y)
        new = centres[5] + rng.normal(size=(100, 12))
        own = model._model.rule(model.transform(new)).argmax(axis=1)
        recalls.append([np.mean(model.predict(new) == 5), np.mean(own == 5)])
    averaged, alone = np.mean(recalls, axis=0)
    assert model.summary().members and averaged >= alone > 0.3


def test_groups_are_left_out_whole_by_both_members(rng):
    subjects, labels = rng.normal(size=(1200, 10)), rng.integers(2, size=1200)
    groups = np.arange(200).repeat(4)
    rows = subjects[groups] + rng.normal(size=(800, 10)) / 50
    model = clone(CLASSIFIER).fit(rows, labels[groups], groups=groups)
    assert model.summary().members["left-out log loss"].min() > 0.65
    assert log_loss(labels[200:], model.predict_proba(subjects[200:])) < np.log(2) + 0.02


@pytest.mark.parametrize(
    ("settings", "n_rows", "n_groups"),
    [
        ({"ensemble": False}, 200, 200),
        ({"estimator": NeuralFDA()}, 200, 200),
        ({"n_components": 1}, 200, 200),
        ({}, 40, 40),
        ({}, 200, 4),
    ],
    ids=str,
)
def test_when_the_network_stands_alone(settings, n_rows, n_groups):
    groups = np.arange(n_rows) % n_groups
    model = (
        clone(CLASSIFIER)
        .set_params(**settings)
        .fit(X[:n_rows], np.arange(n_rows) % 3, None, groups)
    )
    assert model.summary().members is None and "average" not in model.certificate_.scope


@pytest.mark.parametrize("kind", [TabularFDA, TabularFDARegressor])
def test_ensemble_is_true_or_false(kind):
    with pytest.raises(ValueError, match="ensemble"):
        kind(ensemble="no").fit(X, LABELS)


def test_a_large_table_keeps_random_gates_and_its_certificate():
    rows, y = noisy(6000)
    model = clone(CLASSIFIER).fit(rows, y)
    proof = model.certificate_
    assert "activation patterns" in proof.scope and proof.gap < 1e-3
    assert_close(fisher_ratio(model.transform(rows), y, log=True), proof.log_lifted_ratio)
    assert log_loss(NEW_LABELS, model.predict_proba(NEW)) < 0.6


@pytest.mark.parametrize("form", FORMS)
def test_interactions_are_found_among_useless_columns(form, rng):
    rows = rng.normal(size=(3000, 22))
    y = FORMS[form](rows.T)
    assert clone(CLASSIFIER).fit(rows[:1000], y[:1000]).score(rows[1000:], y[1000:]) > 0.96


@pytest.mark.parametrize(("n", "width"), [(150, 8), (200, 60), (1000, 22)])
def test_shuffled_labels_get_the_base_rate(n, width):
    excess = []
    for rng in map(np.random.default_rng, range(3)):
        rows, y = rng.normal(size=(n + 1000, width)), rng.permutation(n) < 0.3 * n
        chances = clone(CLASSIFIER).fit(rows[:n], y).predict_proba(rows[n:])
        excess.append(chances.max(axis=1).mean() - 0.7)
    assert abs(np.mean(excess)) < 0.02


def test_a_wide_table_makes_no_square_matrix(rng):
    rows = rng.integers(2, size=(60, 3000)).astype(float)
    data = TabularFDA()._checked(rows, np.arange(60) % 2, None, None)
    sample = all_distinct(data.rows, data.summary)
    zeros = (np.zeros(shape) for shape in [(8, 1, 4), (8, 4, 4), (8, 1, 4), (8, 4, 2), (8, 1, 2)])
    width = data.rows.shape[1]
    partner = FoldNetworks(np.zeros(width), np.zeros((8, width, 4)), *zeros)
    tracemalloc.start()
    sample.run(partner_scales, partner, np.unique(data.source_columns, return_inverse=True)[1], 60)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * width**2 / 4
