"""Ordinary inputs on which discriminant tools are known to fail."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_certified, assert_close, assert_same_model
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError

from nfda import CompactFDA, FisherLDA, NeuralFDA, PenalizedLDA, SparseLDA, fisher_ratio
from nfda.evaluation import held_out_fisher_ratio


def wide(rng, p, per_class):
    y = np.repeat(np.arange(3), per_class)
    X = rng.normal(size=(len(y), p))
    X[:, :30] += 1.5 * np.eye(3).repeat(10, axis=1)[y]
    return X, y


def test_huge_offset(estimator, blobs):
    X, y, X_new, _ = blobs
    clean = clone(estimator).fit(X, y).predict(X_new)
    agreement = np.mean(estimator.fit(X + 1e9, y).predict(X_new + 1e9) == clean)
    # The offset rounds X to seven digits, which sends a local search along another way.
    assert agreement >= (0.98 if isinstance(estimator, CompactFDA) else 1)
    assert_certified(estimator)


@pytest.mark.parametrize("value", [0, 7, 0.1])
def test_constant_column(estimator, blobs, value):
    X, y, X_new, _ = blobs
    padded = clone(estimator).fit(np.insert(X, 2, value, axis=1), y)
    assert_same_model(padded, np.insert(X_new, 2, -5, axis=1), estimator.fit(X, y), X_new)
    assert_certified(padded)


def test_copied_column(estimator, blobs):
    X, y, X_new, y_new = blobs
    copied = clone(estimator).fit(np.c_[X, X[:, 0]], y)
    assert (
        copied.score(np.c_[X_new, X_new[:, 0]], y_new)
        > estimator.fit(X, y).score(X_new, y_new) - 0.015
    )
    assert_certified(copied)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_leaked_label(estimator, rng, n_classes):
    y = np.arange(300) % n_classes
    X = pd.DataFrame(rng.normal(size=(300, 20))).add_prefix("noise").assign(outcome=y)
    with pytest.warns(UserWarning, match="'outcome'.*leak"):
        estimator.fit(X[:150], y[:150])
    assert estimator.score(X[150:], y[150:]) == 1
    assert_certified(estimator)


def test_outlier_is_named(estimator, blobs):
    X, y, _, _ = blobs
    X[3, 1] = 99999
    with pytest.warns(UserWarning, match="Column 1 has outliers"):
        assert_certified(estimator.fit(X, y))


@pytest.mark.filterwarnings("ignore:Column 1 has outliers")
def test_a_wild_row_does_not_inflate_the_neurons(blobs):
    X, y, _, _ = blobs
    X[3, 1] = 99999
    proof = NeuralFDA(random_state=0).fit(X, y).certificate_
    assert abs(proof.log_network_ratio - proof.log_lifted_ratio) < 1e-7


def test_three_rows(estimator):
    X, y = [[0], [1], [1]], [0, 1, 1]
    assert estimator.fit(X, y).predict(X).tolist() == y
    assert_certified(estimator)


def test_class_of_one_row_and_conflicting_labels(estimator, blobs):
    X, y, X_new, y_new = blobs
    X, y = np.vstack([X, X[:3], [-5, -5, -5, 0, 0, 0]]), np.r_[y, 1, 1, 2, 3]
    assert estimator.fit(X, y).score(X_new, y_new) > 0.9
    assert estimator.predict(X[-1:]) == 3
    assert_certified(estimator)


def test_noise_gives_no_confidence(estimator, rng):
    X, y = rng.normal(size=(60, 50)), np.arange(60) % 2
    assert estimator.fit(X, y).predict_proba(rng.normal(size=(500, 50))).max(axis=1).mean() < 0.68
    assert held_out_fisher_ratio(estimator, X, y) < 0.15


@pytest.mark.parametrize("p", [57, 1000])
def test_wide_data(linear_estimator, rng, p):
    assert linear_estimator.fit(*wide(rng, p, 20)).score(*wide(rng, p, 200)) > 0.85


@pytest.mark.parametrize("balanced", [False, True])
def test_a_table_of_repeated_cells(rng, balanced):
    X = (
        np.tile(np.indices((2, 2, 2)).reshape(3, 8).T, (50, 1))
        if balanced
        else rng.integers(2, size=(400, 3))
    )
    parity = X.sum(axis=1) % 2
    assert NeuralFDA(random_state=0).fit(X, parity).score(X, parity) == 1


def test_priors_move_probabilities_only(estimator, blobs):
    X, y, X_new, _ = blobs
    labels, plain = np.array(list("abc"))[y], clone(estimator).fit(X, y)
    listed = clone(estimator).set_params(priors=[0.1, 0.1, 0.8]).fit(X, labels)
    estimator.set_params(priors={"c": 0.8, "a": 0.1, "b": 0.1}).fit(X, labels)
    assert_same_model(estimator, X_new, listed, X_new)
    assert_close(listed.transform(X_new), plain.transform(X_new))
    expected = plain.predict_proba(X_new) * [0.1, 0.1, 0.8]
    assert_close(listed.predict_proba(X_new), expected / expected.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("solver", ["dual", "cg"])
def test_priors_with_every_solver(solver, blobs):
    X, y, X_new, _ = blobs
    model = NeuralFDA(n_gates=10, priors=[0.1, 0.1, 0.8], solver="primal", random_state=0)
    other = clone(model).set_params(solver=solver)
    assert_same_model(other.fit(X, y), X_new, model.fit(X, y), X_new)


def test_every_row_given_twice(estimator, blobs):
    X, y, X_new, _ = blobs
    doubled = clone(estimator).fit(np.vstack([X, X]), np.r_[y, y])
    assert_same_model(doubled, X_new, estimator.fit(X, y), X_new)


def test_pattern_ignores_a_channel_that_only_cancels_noise(linear_estimator, rng):
    y, hum = np.arange(2000) % 2, rng.normal(size=2000)
    X = np.column_stack([2 * y + hum, hum]) + 0.05 * rng.normal(size=(2000, 2))
    model = linear_estimator.fit(X, y)
    weights, pattern = model.components_[0], model.patterns_[0]
    if isinstance(model, PenalizedLDA):  # its diagonal covariance cannot see the shared noise
        assert abs(weights[1]) < 0.1 * abs(weights[0])
    else:
        assert abs(weights[1]) > 0.8 * abs(weights[0])
        assert abs(pattern[1]) < 0.15 * abs(pattern[0])


def test_rows_one_by_one(estimator, blobs):
    X, y, X_new, _ = blobs
    together = estimator.fit(X, y).transform(X_new[:20])
    assert_close(np.vstack([estimator.transform(row[None]) for row in X_new[:20]]), together, 1e-9)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, bool])
def test_dtypes_and_layouts(estimator, blobs, dtype):
    X, y, _, _ = blobs
    X = np.asfortranarray(X > 1 if dtype is bool else 20 * X + 100, dtype=dtype)
    X.setflags(write=False)
    assert_same_model(clone(estimator).fit(X, y), X, estimator.fit(X.astype(float), y), X)


@pytest.mark.parametrize("labels", [[False, True], ["no", "yes"], pd.Categorical(["no", "yes"])])
def test_kinds_of_label(estimator, blobs, labels):
    X, y, _, _ = blobs
    frame, y = pd.DataFrame(X, columns=list("abcdef")), pd.Series(labels).iloc[1 * (y == 0)]
    assert estimator.fit(frame, y).score(frame, y) > 0.9
    assert estimator.classes_.tolist() == list(labels) and estimator.feature_names_in_[5] == "f"


BAD_DATA = {
    "one class": lambda X, y: (X, 0 * y),
    "NaN": lambda X, y: (np.where(X > 5, np.nan, X), y),
    "infinity": lambda X, y: (np.where(X > 5, np.inf, X), y),
    "0 sample": lambda X, y: (X[:0], y[:0]),
    "continuous": lambda X, y: (X, X[:, 0]),
    "inconsistent": lambda X, y: (X, y[1:]),
    "missing in 1 of 150 rows": lambda X, y: (X, [None, *map(str, y[1:])]),
    "mixed values": lambda X, y: (X, [0, *map(str, y[1:])]),
    "mixed": lambda X, y: (X, [1, *map(str, y[1:])]),
    "constant": lambda X, y: (0 * X + 3, y),
    "too large": lambda X, y: (X * 1e200, y),
    "not negative": lambda X, y: (X, y, y - 1),
}


@pytest.mark.parametrize("cause", BAD_DATA)
def test_bad_data_leaves_nothing_behind(estimator, blobs, cause):
    X, y, _, _ = blobs
    with pytest.raises(ValueError, match=cause):
        estimator.fit(*BAD_DATA[cause](X, y))
    with pytest.raises(NotFittedError):
        estimator.predict(X)


@pytest.mark.parametrize("method", ["transform", "predict", "predict_proba", "decision_function"])
def test_overflow_is_an_error_and_not_the_first_class(estimator, blobs, method):
    X, y, _, _ = blobs
    estimator.fit(X / 1000, y)
    with pytest.raises(ValueError, match="overflows"):
        getattr(estimator, method)(np.eye(1, 6) * np.finfo(float).max)


def test_overflow_in_the_rule_alone(blobs):
    """The vote squares the embedding."""
    model, row = NeuralFDA(n_neighbors=3).fit(*blobs[:2]), np.eye(1, 6) * 1e200
    assert np.isfinite(model.transform(row)).all()
    with pytest.raises(ValueError, match="overflows"):
        model.predict(row)


def test_a_failed_refit_keeps_the_old_model(estimator, blobs):
    X, y, _, _ = blobs
    before = estimator.fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match="K-1"):
        estimator.set_params(n_components=2).fit(X[:, :4], y > 0)
    assert np.array_equal(estimator.predict_proba(X), before)


@pytest.mark.parametrize(
    "model, cause",
    [
        (NeuralFDA("tanh"), "activation"),
        (NeuralFDA(beta=-1), "beta"),
        (NeuralFDA(beta=np.nan), "beta"),
        (NeuralFDA(beta=0, solver="cg"), "beta > 0"),
        (NeuralFDA(n_gates=2.5), "n_gates"),
        (NeuralFDA(gates=np.ones((6, 3))), r"shape \(7"),
        (NeuralFDA(gates=np.full((7, 3), np.nan)), "NaN"),
        (NeuralFDA("poly", poly_coef=(0, 0, 1)), "constant"),
        (FisherLDA(within="both"), "within"),
        (FisherLDA(priors=[0.5, 0.5]), "3 numbers"),
        (FisherLDA(priors={0: 0.5, 1: 0.4, 7: 0.1}), "priors names"),
        (SparseLDA("l0"), "penalty"),
        (SparseLDA(alpha=0), "alpha"),
        (SparseLDA(max_features=0), "max_features"),
    ],
)
def test_bad_settings(model, cause, blobs):
    with pytest.raises(ValueError, match=cause):
        model.fit(*blobs[:2])


@pytest.mark.parametrize("kind", [FisherLDA, NeuralFDA])
def test_summed_needs_two_rows_in_each_class(kind, blobs):
    with pytest.raises(ValueError, match="more than one row"):
        kind(within="summed").fit(blobs[0][:101], blobs[1][:101])


def test_raw_columns_of_wildly_different_size():
    X, y = load_iris(return_X_y=True)
    reference, X = FisherLDA(beta=0).fit_transform(X, y), X * [1e9, 1, 1, 1]
    for beta in (0, 1e-9):
        assert_close(FisherLDA(beta=beta, standardize=False).fit_transform(X, y), reference)


def test_fisher_ratio_by_hand():
    Z, y = np.array([0, 1, 2, 5, 9.0]), [0, 0, 0, 1, 1]
    assert fisher_ratio(Z, y) == pytest.approx(3 * 2 / 5 * 36 / (2 + 8))
    assert fisher_ratio(np.c_[Z, 2 * Z, 0 * Z + 0.1], y, within="summed") == pytest.approx(
        36 / (1 + 8)
    )
    assert fisher_ratio([0, 2, 1, 1], [0, 0, 1, 1]) == 0
