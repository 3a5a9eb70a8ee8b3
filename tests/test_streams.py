"""partial_fit against fit."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close, assert_same_model
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris

from nfda import FisherLDA, NeuralFDA
from nfda._network import neural_fda

X, y = load_iris(return_X_y=True)
GATES = np.random.default_rng(0).normal(size=(5, 6))
GATES[-1] -= X.mean(axis=0) @ GATES[:-1]


def streamed(model, X, y, size, weights=None):
    model, weights = clone(model), np.ones(len(y)) if weights is None else weights
    for i in range(0, len(y), size):
        model.partial_fit(X[i : i + size], y[i : i + size], sample_weight=weights[i : i + size])
    return model


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize(
    "model", [FisherLDA(), FisherLDA(beta=0), FisherLDA(within="summed")], ids=repr
)
def test_linear_stream_equals_fit(model, size, offset):
    far = X + offset
    stream, whole = streamed(model, far, y, size), clone(model).fit(far, y)
    assert_close(stream.transform(far), whole.transform(far))
    assert np.mean(stream.predict(far) == whole.predict(far)) > 0.98
    # A penalised fit calibrates on rows, which a stream does not have.
    assert_same_model(stream, far, streamed(model, far, y, 150) if model.beta else whole, far)


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("within", ["pooled", "summed"])
@pytest.mark.parametrize("activation, beta", [("relu", 0.1), ("relu", 0), ("poly", 0.1)])
def test_network_stream_equals_fit(activation, beta, within, size):
    model = NeuralFDA(activation, gates=GATES, beta=beta, standardize=False, within=within)
    weights, labels = 1 + np.arange(150) % 3, np.array(list("cab"))[y]
    stream, whole = streamed(model, X, labels, size, weights), model.fit(X, labels, weights)
    assert_close(stream.network_(X), whole.transform(X))
    assert np.mean(stream.predict(X) == whole.predict(X)) > 0.98
    proof = stream.certificate_
    assert proof.log_network_ratio is None and proof.gap < 1e-6
    assert proof.log_lifted_ratio == pytest.approx(whole.certificate_.log_network_ratio, abs=1e-6)


@pytest.mark.parametrize("size", [1, 7])
def test_network_stream_far_from_the_origin(size):
    gates = GATES - np.outer([0, 0, 0, 0, 1], 1e9 * GATES[:-1].sum(axis=0))
    model, far = NeuralFDA(gates=gates, beta=0), X + 1e9
    with pytest.warns(UserWarning, match="first batch"):
        stream = streamed(model, far, y, size)
    assert_close(stream.transform(far), model.fit(far, y).transform(far), 1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("offset", [1e4, 1e9])
@pytest.mark.parametrize("activation", ["relu", "poly"])
def test_raw_columns_far_from_the_origin(activation, offset):
    """Without a penalty the offset must not matter. With one it does, and is named."""
    model = NeuralFDA(activation, n_gates=3, beta=0, standardize=False, random_state=0)
    near, far = (clone(model).partial_fit(X + shift, y) for shift in (0, offset))
    assert_close(far.transform(X + offset), near.transform(X), 1e-4)
    for method in ("fit", "partial_fit"):
        with pytest.raises(UserWarning, match="Column 2 lies far from zero"):
            shifted = X + np.eye(4)[2] * offset
            getattr(clone(model).set_params(beta=1.0), method)(shifted, y).predict(shifted)


@pytest.mark.parametrize("n_rows", range(140, 151))
def test_the_constant_feature_separates_nothing(n_rows):
    """Rounding in its class means, which depends on the class sizes, is no perfect axis."""
    model, part = NeuralFDA("poly", beta=0), (X[:n_rows], y[:n_rows])
    assert_close(clone(model).partial_fit(*part).transform(X), model.fit(*part).transform(X))


def test_defaults_learn_from_a_stream():
    X, y = load_digits(return_X_y=True)
    model = streamed(NeuralFDA(random_state=0), X[:1400], y[:1400], 200)
    assert model.score(X[1400:], y[1400:]) > 0.93


def test_one_solve_serves_many_batches(monkeypatch):
    solves, real = [], neural_fda.solve_moments
    monkeypatch.setattr(
        neural_fda, "solve_moments", lambda *a, **k: solves.append(1) or real(*a, **k)
    )
    model = streamed(NeuralFDA(gates=GATES, standardize=False), X, y, 5)
    assert not solves
    model.predict(X), model.transform(X), model.certificate_
    assert len(solves) == 1


def test_declared_classes():
    model = FisherLDA().partial_fit(X[:40], y[:40], classes=[0, 1, 2])
    with pytest.raises(ValueError, match="one class"):
        model.predict(X)
    probabilities = model.partial_fit(X[100:], y[100:]).predict_proba(X)
    assert probabilities.shape == (150, 3) and not probabilities[:, 1].any()
    with pytest.raises(ValueError, match="not among"):
        model.partial_fit(X[:2], [0, 9])


def test_a_bad_batch_loses_nothing():
    model = FisherLDA().partial_fit(X[::2], y[::2])
    for batch, cause in [
        ((X[:, :3], y), "features"),
        ((X * np.nan, y), "NaN"),
        ((X, y.astype(str)), "type"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(*batch)
    with pytest.raises(ValueError, match="within cannot change"):
        model.set_params(within="summed").partial_fit(X, y)
    model.set_params(within="pooled").partial_fit(X[1::2], y[1::2])
    assert_same_model(model, X, FisherLDA().partial_fit(X, y), X)


@pytest.mark.parametrize("setting", [{"gates": "all"}, {"recovery": "lp"}, {"n_neighbors": 3}])
def test_settings_that_need_the_rows(setting):
    assert not hasattr(NeuralFDA(**setting), "partial_fit")
    with pytest.raises(ValueError, match="needs the rows"):
        NeuralFDA(**setting).partial_fit(X, y)


def test_partial_fit_after_fit():
    continued = FisherLDA().fit(X[:80], y[:80]).partial_fit(X[80:], y[80:])
    assert_same_model(continued, X, FisherLDA().partial_fit(X, y), X)
    with pytest.warns(UserWarning, match="forgets the earlier rows"):
        NeuralFDA(n_gates=5).fit(X, y).partial_fit(X, y)


def test_a_column_that_wakes_up_is_named(blobs, rng):
    X, y, _, _ = blobs
    model = NeuralFDA(random_state=0).partial_fit(np.c_[X, np.zeros(150)], y)
    later = np.c_[X + 0.1, 1e6 * rng.normal(size=150)]
    with pytest.warns(UserWarning, match="Column 6 varies far more"):
        model.partial_fit(later, y).predict(later)


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_weights_in_a_series(series):
    weights = 1.0 + np.arange(150) % 3
    model = FisherLDA().partial_fit(X, y, sample_weight=series(weights))
    assert_same_model(model, X, FisherLDA().partial_fit(X, y, sample_weight=weights), X)


def test_class_weight_in_a_stream():
    model = streamed(FisherLDA(class_weight={1: 3}), X, y, 40)
    assert_close(model.transform(X), FisherLDA().fit(X, y, np.where(y == 1, 3, 1)).transform(X))
    with pytest.raises(ValueError, match="Pass a mapping"):
        FisherLDA(class_weight="balanced").partial_fit(X, y)
    with pytest.warns(UserWarning, match="class_weight names"):
        FisherLDA(class_weight={"1": 3}).partial_fit(X, y).predict(X)
