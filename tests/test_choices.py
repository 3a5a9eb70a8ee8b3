"""What "auto" chooses must follow the labels, and no single cell may rule it."""

import warnings

import numpy as np
import pytest
from helpers import assert_certified, assert_same_model
from scipy import sparse
from sklearn.base import clone
from sklearn.svm import SVC

from nfda import NeuralFDA, PenalizedLDA, SparseLDA


@pytest.mark.parametrize("activation", ["relu", "poly"])
def test_the_rank_cut_keeps_a_small_direction_that_separates(activation, rng):
    y = np.arange(8000) % 2
    X = np.tile(rng.normal(size=(8000, 70)), 2)
    X[:, 70:] += 0.1 * rng.normal(size=(8000, 70))
    X[:, 70] += 0.5 * y
    model = NeuralFDA(activation, n_gates=20, random_state=0).fit(X[:6001], y[:6001])
    assert model.score(X[6001:], y[6001:]) > 0.97
    assert_certified(model)


def test_coin_flips_do_not_drown_two_columns_that_matter_together(rng):
    X = np.c_[rng.normal(size=(3000, 2)), rng.integers(2, size=(3000, 20))]
    y = X[:, 0] * X[:, 1] > 0
    ours, peer = (
        m.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for m in (NeuralFDA(random_state=0), SVC())
    )
    assert ours > max(peer, 0.8)


def holds_or_warns(estimator, X, y, X_new, y_new, columns):
    with warnings.catch_warnings(record=True, action="always") as caught:
        accuracy = estimator.fit(X, y).score(X_new, y_new)
    named = any(f"{columns} has outliers" in str(warning.message) for warning in caught)
    # A ReLU network can bend around a wild row, so it has no excuse.
    return accuracy > 0.9 or (named and getattr(estimator, "activation", "") != "relu")


def test_a_sentinel_in_each_useful_column(estimator, rng):
    y = np.arange(1200) % 3
    X = 50 + 5 * (rng.normal(size=(1200, 36)) + 3 * np.eye(3, 36)[y])
    X[[0, 1, 2], [0, 1, 2]] = -999
    assert holds_or_warns(estimator, X[:600], y[:600], X[600:], y[600:], "columns 0, 1, 2")


def test_a_sentinel_in_a_column_that_is_mostly_zero(estimator, rng):
    y = np.arange(1200) % 5 == 0
    X = rng.normal(size=(1200, 6))
    X[:, 0] = y * rng.uniform(1, 3, size=1200)
    X[1, 0] = 99999
    assert holds_or_warns(estimator, X[:600], y[:600], X[600:], y[600:], "Column 0")


def test_a_column_that_varies_by_rounding_is_constant(estimator, blobs, rng):
    X, y, X_new, _ = blobs
    part = rng.random(150)
    rounded = (0.3 + part) - part
    assert len(np.unique(rounded)) > 1
    exact = clone(estimator).fit(np.c_[X, np.full(150, 0.3)], y)
    new = np.c_[X_new, np.full(len(X_new), 0.31)]
    assert_same_model(estimator.fit(np.c_[X, rounded], y), new, exact, new)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("most", [1, 2, 3])
@pytest.mark.parametrize(
    "model", [*map(SparseLDA, ["group", "log", "logdet", "elasticnet"]), PenalizedLDA()], ids=repr
)
def test_a_short_list_from_copied_columns(model, most, blobs):
    X, y, _, _ = blobs
    model = clone(model).set_params(max_features=most).fit(np.c_[X, X, -3 * X], y)
    chosen = model.get_support(indices=True)
    assert 1 <= len(chosen) <= most and np.all(chosen % 6 < 3)


def test_rare_words_are_not_blown_up(rng):
    y = np.arange(2000) % 2
    rates = np.r_[0.3, 0.3, np.full(300, 0.002)]
    X = sparse.csr_array((rng.random((2000, 302)) < rates) * rng.uniform(0.2, 0.6, (2000, 302)))
    model = NeuralFDA(n_gates=200, random_state=0).fit(X, y)
    sizes = np.linalg.norm(model.gates_[:-1], axis=1)
    assert np.median(sizes[2:]) < 2 * sizes[:2].mean()  # by their deviations it would be ten times


@pytest.mark.parametrize("solver", ["primal", "dual", "cg"])
def test_beta_is_chosen_again_on_all_the_rows(solver, rng, monkeypatch):
    """The pilot is too small to see a fine chequerboard, and asks for a large penalty."""
    monkeypatch.setattr("nfda._ridge.fit.PILOT_ROWS", 150)
    X = rng.uniform(size=(4500, 2))
    y = np.floor(6 * X).sum(axis=1) % 2
    model = NeuralFDA(n_gates=400, solver=solver, tol=1e-3, random_state=0).fit(X[:2500], y[:2500])
    betas, errors = model.beta_curve_
    assert model.score(X[2500:], y[2500:]) > 0.85
    assert errors[betas == model.beta_] < 1.03 * errors.min()
