"""Changes to the data that must not change the model."""

import numpy as np
import pytest
from helpers import assert_certified, assert_close, assert_same_model
from scipy import sparse
from sklearn.base import clone

from nfda import FisherLDA, NeuralFDA


@pytest.fixture(params=range(3))
def problem(request):
    rng = np.random.default_rng(request.param)
    n_classes, d = 2 + request.param, [4, 9, 120][request.param]
    y = np.repeat(np.arange(n_classes), 25 if n_classes == 2 else rng.integers(12, 30, n_classes))
    return rng.normal(size=(len(y), d)) + rng.normal(size=(n_classes, d))[y] * 2 / d**0.5, y, rng


def test_row_order_and_class_names(estimator, problem):
    X, y, rng = problem
    order, names = rng.permutation(len(y)), np.array(list("zyxw"))
    plain, renamed = clone(estimator).fit(X, y), estimator.fit(X[order], names[y[order]])
    assert_close(renamed.transform(X + 0.1), plain.transform(X + 0.1))
    assert_close(renamed.predict_proba(X + 0.1)[:, ::-1], plain.predict_proba(X + 0.1))


def test_units_and_offsets(estimator, problem):
    X, y, rng = problem
    converted = (X + rng.normal(size=X.shape[1]) * 100) * 10.0 ** rng.integers(-9, 10, X.shape[1])
    assert_same_model(estimator.fit(converted, y), converted, clone(estimator).fit(X, y), X)
    assert_certified(estimator)


def test_weights_against_repeats(estimator, problem):
    X, y, rng = problem
    weights = rng.integers(5, size=len(y))
    repeated = clone(estimator).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_same_model(estimator.fit(X, y, weights), X, repeated, X)
    assert_certified(estimator)


@pytest.mark.parametrize("factor", [2, 1e-3, 1e4, 1e-200, 1e200])
def test_scale_of_the_weights(estimator, blobs, factor):
    X, y, X_new, _ = blobs
    scaled = clone(estimator).fit(X, y, np.full(len(y), factor))
    assert_same_model(scaled, X_new, estimator.fit(X, y), X_new)


@pytest.mark.parametrize("factor", [1e-200, 1e30, 1e200])
@pytest.mark.parametrize("setting", [{"gates": "greedy"}, {"solver": "cg", "tol": 1e-6}], ids=str)
def test_scale_of_the_weights_when_iterating(setting, blobs, factor):
    X, y, X_new, _ = blobs
    model = NeuralFDA(n_gates=4, random_state=0, **setting)
    scaled = clone(model).fit(X, y, np.full(len(y), factor))
    assert_same_model(scaled, X_new, model.fit(X, y), X_new, 1e-3)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_input(estimator, problem, container):
    X, y, rng = problem
    X = X * (rng.random(X.shape) < 0.6)
    assert_same_model(estimator.fit(container(X), y), container(X), clone(estimator).fit(X, y), X)
    assert_certified(estimator)


@pytest.mark.parametrize("model", [FisherLDA(), NeuralFDA(n_gates=8, random_state=0)], ids=repr)
def test_data_larger_than_the_tuning_sample(model, rng):
    y = rng.integers(3, size=9000)
    X, weights = rng.normal(size=(9000, 4)) + np.eye(3, 4)[y], rng.integers(3, size=9000)
    copies = rng.permutation(np.repeat(np.arange(9000), weights))
    moved = X * [1e-3, 1, 1e3, 5] + 7
    assert_same_model(
        clone(model).fit(moved[copies], 2 - y[copies]),
        moved[:50],
        model.fit(X, 2 - y, weights),
        X[:50],
    )
