"""The public dense functions, on inputs that the book does not show."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from scipy.linalg import eigh

from nfda import fisher_ratio, theory

COEF = (1.0, 0.5, 0.2)


@pytest.fixture
def data(rng):
    y = np.arange(45) % 3
    X = theory.with_ones(rng.normal(size=(45, 2)) + np.eye(3, 2)[y])
    return X, y, rng.normal(size=(3, 3))


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_algorithms_take_any_labels_and_tables(data, number):
    X, y, gates = data
    y = y if number > 2 else np.minimum(y, 1)
    algorithm = getattr(theory, f"algorithm_{number}")
    form = gates if number % 2 else COEF
    expected = algorithm(X, y, form, 0.1)(X)
    for rows, labels in [(pd.DataFrame(X), np.array(list("abc"))[y]), (X.tolist(), 2 * y - 1)]:
        assert_close(algorithm(rows, labels, np.array(form).tolist(), 0.1)(X), expected)


@pytest.mark.parametrize("relu", [True, False])
def test_the_network_reaches_an_optimum_found_without_it(data, relu):
    """With no penalty, the optimum is the product of the lifted rows' top eigenvalues."""
    X, y, gates = data
    lifted = theory.lift_relu(X, gates) if relu else theory.lift_poly(X, COEF)
    left, sizes, _ = np.linalg.svd(lifted - lifted.mean(axis=0), full_matrices=False)
    between, within = theory.scatter_matrices(left[:, sizes > 1e-9], y)
    optimum = eigh(between, within, eigvals_only=True)[-2:].prod()
    algorithm, form = (theory.algorithm_3, gates) if relu else (theory.algorithm_4, COEF)
    assert fisher_ratio(algorithm(X, y, form, 1e-9)(X), y) == pytest.approx(optimum, rel=1e-6)
    assert fisher_ratio(algorithm(X, y, form, 100.0)(X), y) < 0.99 * optimum


@pytest.mark.parametrize("coef", [(1, 1, 0), (0, 2, 1), (1, 0, 3)])
def test_polynomials_on_symmetric_data(rng, coef):
    """Here the paper's division by an eigenvector's last entry is a division by zero."""
    half = rng.normal(size=(20, 3))
    X, y = np.vstack([half, -half]), np.tile(half[:, 0] * half[:, 1] > 0, 2)
    lifted = theory.lift_poly(X, coef)
    wanted = lifted @ theory.binary_lda(lifted, y, 0.1)
    assert np.ptp(theory.algorithm_2(X, y, coef, 0.1)(X) - wanted) < 1e-9


@pytest.mark.parametrize("split", [theory.split_along_gate, theory.split_by_program])
def test_a_zero_row_constrains_nothing(data, split):
    X, _, gates = data
    X[0] = 0
    u, v = split(X, gates[:, 0], gates[:, 1:])
    gated = (X @ gates[:, :1] >= 0) * (X @ gates[:, 1:])
    assert_close(np.maximum(X @ u, 0) - np.maximum(X @ v, 0), gated)


def test_the_constant_is_not_rounded_to_the_rows_type():
    assert theory.with_ones(np.array([[1], [2]]), 0.5)[:, 1].tolist() == [0.5, 0.5]
    assert theory.with_ones(np.ones((2, 1), np.float32)).dtype == np.float32


def test_a_constant_column_is_never_selected(data):
    X, S = theory.sparse_problem(0.1 * data[0], data[1])
    B = theory.group_lasso(X, S, 0.1 * theory.lambda_max(X, S))
    gamma = theory.logdet_descent(X, S, np.ones(3), 0.01)
    assert B.any(axis=1).tolist() == (gamma > 0).tolist() == [True, True, False]


def test_logdet_descent_ends_at_a_local_minimum(rng):
    X, S = theory.sparse_problem(rng.normal(size=(15, 30)), np.arange(15) % 3)
    gamma = theory.logdet_descent(X, S, np.zeros(30), 0.02)
    nearby = np.maximum(gamma + 0.01 * np.vstack([np.eye(30), -np.eye(30)]), 0)
    cost = theory.logdet_cost(X, S, gamma, 0.02)
    assert gamma.any() and all(theory.logdet_cost(X, S, g, 0.02) > cost - 1e-6 for g in nearby)


def test_the_kernel_of_equal_opposite_and_zero_rows():
    rows = pd.DataFrame([[3, 4], [-3, -4], [0, 0]])
    expected = [[12.5, 0, 0], [0, 12.5, 0], [0, 0, 0]]
    assert_close(theory.gate_kernel(rows, rows.to_numpy().tolist()), np.array(expected), 1e-7)


@pytest.mark.parametrize("n_slices", [1, 3, 7, 100])
def test_slices_keep_ties_together_and_none_is_empty(rng, n_slices):
    y = rng.poisson(1.0, 60)
    slices = theory.slice_labels(pd.Series(y), n_slices)
    assert np.all(np.diff(slices[np.argsort(y)]) >= 0) and np.all(np.bincount(slices))
    assert len(set(zip(y, slices, strict=True))) == len(set(y)) and slices.max() < n_slices


def test_targets_may_be_redundant_and_in_any_units(data):
    X, y, _ = data
    targets = np.eye(3)[y] * [1e-6, 1, 1e9]
    expected = theory.multiclass_lda(X, y, 0.5)
    assert_close(
        np.abs(theory.target_lda(X.tolist(), pd.DataFrame(targets), 0.5)), np.abs(expected)
    )


MISTAKES = {
    "target is constant": lambda X, y, H: theory.target_lda(X, np.full(len(X), 0.1), 0.1),
    "inconsistent numbers": lambda X, y, H: theory.target_lda(X, y[1:], 0.1),
    "at least one slice": lambda X, y, H: theory.slice_labels(X[:, 0], 0),
    "one number for each": lambda X, y, H: theory.slice_labels(X, 3),
    "must be a square": lambda X, y, H: theory.left_out_outputs(X, X, 0.1),
    "two classes": lambda X, y, H: theory.algorithm_1(X, y, H, 0.1),
    "only one class": lambda X, y, H: theory.algorithm_3(X, 0 * y, H, 0.1),
    "continuous": lambda X, y, H: theory.scatter_matrices(X, X[:, 0]),
    "singular": lambda X, y, H: theory.algorithm_4(X, y, COEF, 0),
    "must be positive": lambda X, y, H: theory.multiclass_lda(X, y, -1),
    "constant activation": lambda X, y, H: theory.algorithm_4(X, y, (0, 0, 1), 0.1),
    "NaN": lambda X, y, H: theory.lift_relu(X, H * np.nan),
    "boundary": lambda X, y, H: theory.split_along_gate(np.round(X), np.eye(3)[0], H),
    "Every row": lambda X, y, H: theory.all_gates(0 * X),
    "positive size": lambda X, y, H: theory.class_scores([3, 0]),
    "independent columns": lambda X, y, H: theory.log_objective_bounds(X, y, H, 0.1),
    "one for each column": lambda X, y, H: theory.weighted_ridge(X, X, -np.ones(3), 0.1),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_mistakes_are_named(data, cause):
    with pytest.raises(ValueError, match=cause):
        MISTAKES[cause](*data)
