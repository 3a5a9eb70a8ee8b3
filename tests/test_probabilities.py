"""Rare classes, many classes, weights and priors: the probabilities must mean what they say."""

import numpy as np
import pytest
from helpers import assert_close, assert_same_model
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, log_loss, recall_score
from sklearn.model_selection import KFold, cross_val_score

from nfda import FisherLDA, NeuralFDA, SparseLDA


def rare(rng, n, d, rate, shift):
    y = (np.arange(n) < rate * n).astype(int)
    X = rng.normal(size=(n, d))
    X[:, 0] += shift * y
    return X, y


def test_probability_rises_with_the_evidence(estimator, rng):
    X, y = rare(rng, 1000, 5, 0.05, 2)
    X_new, y_new = rare(rng, 10_000, 5, 0.05, 2)
    along = estimator.fit(X, y).predict_proba(np.outer([0, 1, 2, 3, 4, 6, 10], np.eye(5)[0]))[:, 1]
    assert np.all(np.diff(along) >= 0) and along[-2] > 0.9
    flagged = estimator.predict(X_new).sum()
    assert 0.6 < flagged / LogisticRegression().fit(X, y).predict(X_new).sum() < 1.6
    axis = estimator.transform(X_new)[:, 0]
    by_axis = max(average_precision_score(y_new, sign * axis) for sign in (-1, 1))
    assert average_precision_score(y_new, estimator.predict_proba(X_new)[:, 1]) > by_axis - 1e-3


@pytest.mark.parametrize("rate", [0.01, 0.002])
@pytest.mark.parametrize(
    "model, method",
    [
        (FisherLDA(), "fit"),
        (SparseLDA(), "fit"),
        (NeuralFDA(n_gates=40, random_state=0), "fit"),
        (NeuralFDA(n_gates=100, solver="cg", tol=1e-3, random_state=0), "fit"),
        (FisherLDA(), "partial_fit"),
    ],
    ids=repr,
)
def test_very_rare_positives(model, method, rate, rng):
    X, y = rare(rng, 20_000, 10, rate, 3.5)
    X_new, y_new = rare(rng, 100_000, 10, rate, 3.5)
    model = getattr(clone(model), method)(X, y)
    peer = LogisticRegression(C=100).fit(X, y)
    recall, wanted = (recall_score(y_new, m.predict(X_new)) for m in (model, peer))
    assert recall > wanted - 0.12
    assert 0.7 < model.predict_proba(X_new)[:, 1].mean() / rate < 1.4


def test_strong_evidence_beats_a_prior(estimator, rng):
    X, y = rare(rng, 400, 5, 0.5, 2)
    estimator.set_params(priors=[0.99, 0.01]).fit(X, y)
    weak, strong = estimator.predict_proba(np.outer([1, 8], np.eye(5)[0]))[:, 1]
    assert weak < 0.05 and strong > 0.5


def test_a_class_of_one_row(estimator, rng):
    y = np.repeat(np.arange(4), [1, 30, 30, 30])
    centres = 8 * np.eye(4, 6)
    estimator.fit(centres[y] + rng.normal(size=(91, 6)), y)
    new = np.repeat(np.arange(4), 100)
    predicted = estimator.predict(centres[new] + rng.normal(size=(400, 6)))
    assert recall_score(new, predicted, average=None).min() > 0.8


def test_many_small_classes(rng):
    centres, y = rng.normal(size=(300, 32)), np.repeat(np.arange(300), 10)
    X, X_new = centres[y] + rng.normal(size=(2, 3000, 32))
    linear, network = (m.fit(X, y) for m in (FisherLDA(), NeuralFDA(random_state=0)))
    assert network.score(X_new, y) > linear.score(X_new, y) - 0.03
    for model in (linear, network):
        confidence = model.predict_proba(X_new).max(axis=1).mean()
        assert abs(confidence - model.score(X_new, y)) < 0.06


def test_text_is_calibrated(rng):
    """Each class has ten words of its own, which a row uses for a quarter of its eight."""
    y = np.arange(3000) % 30
    own = 10 * y[:, None] + rng.integers(10, size=(3000, 8))
    words = np.where(rng.random((3000, 8)) < 0.25, own, rng.zipf(1.3, (3000, 8)) % 900)
    X = sparse.csr_array((np.ones(24_000), (np.arange(3000).repeat(8), words.ravel())))
    peer = LogisticRegression().fit(X[:1500], y[:1500])
    wanted = log_loss(y[1500:], peer.predict_proba(X[1500:]))
    for model in (FisherLDA(), NeuralFDA(random_state=0)):
        model.fit(X[:1500], y[:1500])
        assert log_loss(y[1500:], model.predict_proba(X[1500:])) < 1.2 * wanted


def test_oversampled_copies_count_once(estimator, rng):
    X, y = rare(rng, 600, 10, 0.05, 1.5)
    filled = np.r_[rng.integers(30, size=540), np.arange(600)]
    X_new, y_new = rare(rng, 4000, 10, 0.5, 1.5)
    assert log_loss(y_new, estimator.fit(X[filled], y[filled]).predict_proba(X_new)) < 0.65


def test_survey_weights_are_not_observations(estimator, rng):
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 103)) + 0.8 * np.outer(y, np.arange(103) < 3)
    weights = rng.integers(500, 3000, size=600)
    estimator.set_params(**{"max_rank": 10} if "poly" in repr(estimator) else {})
    scaled = clone(estimator).fit(X, y, weights / weights.mean())
    assert_close(estimator.fit(X, y, weights).predict_proba(X), scaled.predict_proba(X), 1e-3)


def test_a_class_without_weight_stays_with_probability_zero(estimator, blobs):
    X, y, X_new, y_new = blobs
    voters = [("ours", estimator), ("peer", LogisticRegression())]
    vote = VotingClassifier(voters, voting="soft").fit(X, y, sample_weight=1.0 * (y > 0))
    assert vote.score(X_new[y_new > 0], y_new[y_new > 0]) > 0.95
    model = vote.estimators_[0]
    assert model.classes_.tolist() == [0, 1, 2] and not model.predict_proba(X_new)[:, 0].any()


def test_priors_by_label_in_a_fold_that_lacks_a_class(estimator, blobs):
    X, y, _, _ = blobs
    estimator.set_params(priors={0: 0.2, 1: 0.3, 2: 0.5})
    scores = cross_val_score(estimator, X[:110], y[:110], cv=KFold(11), error_score="raise")
    assert scores[:10].mean() > 0.9 and scores[10] == 0


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.5, 2: 4}])
def test_class_weight_is_a_weight_on_each_row(estimator, blobs, class_weight):
    X, y, X_new, _ = (part[35:] for part in blobs)
    factors = len(y) / 3 / np.bincount(y) if class_weight == "balanced" else np.array([0.5, 1, 4])
    weighted = clone(estimator).fit(X, y, factors[y])
    estimator.set_params(class_weight=class_weight).fit(X, y)
    assert_same_model(estimator, X_new, weighted, X_new, 1e-5)


@pytest.mark.parametrize("class_weight", ["even", [1, 2, 3], {0: -1}, {0: 1, 1: 1, "two": 2}])
def test_bad_class_weight(class_weight, blobs):
    with pytest.raises(ValueError, match="class_weight"):
        FisherLDA(class_weight=class_weight).fit(*blobs[:2])
