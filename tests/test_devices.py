"""The same solvers on other devices: array-api-strict's pretend one, and PyTorch's."""

import sys
from dataclasses import replace
from importlib import import_module

import array_api_strict
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import assert_certified, assert_close, assert_same_model
from scipy import sparse
from sklearn.base import clone
from test_signals import every, example

import nfda
from nfda import (
    FisherLDA,
    NeuralFDA,
    SeriesFDA,
    SeriesFDARegressor,
    SparseLDA,
    TabularFDA,
    TabularFDARegressor,
)
from nfda._network import descent
from nfda._numerics import budgets
from nfda._numerics import compute as _compute
from nfda._ridge.products import Factors
from nfda._signals.recipes import LIFTS

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
PRETEND = array_api_strict.Device("device1")


@pytest.fixture(params=["array_api_strict", "cpu", "cuda"])
def device(request):
    if request.param == "array_api_strict":
        return PRETEND
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.empty(0, device=request.param).device


def data(n_rows=240, n_features=5):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 3
    return rng.normal(size=(n_rows, n_features)) + 1.5 * np.eye(3, n_features)[y] + 2, y


def network(activation="relu", **settings):
    return NeuralFDA(activation, **{"n_gates": 8, "random_state": 0} | settings)


CASES = {
    "fisher": (FisherLDA(), {}),
    "fisher textbook": (FisherLDA(beta=0, within="summed"), {}),
    "fisher wide": (FisherLDA(), {"n_rows": 30, "n_features": 80}),
    "fisher wide, fixed": (FisherLDA(beta=3.0), {"n_rows": 30, "n_features": 80}),
    "primal": (network(solver="primal"), {}),
    "dual": (network(solver="dual", within="summed"), {}),
    "dual, walking": (network(solver="dual"), {"n_rows": 600}),
    "cg": (network(solver="cg"), {}),
    "unpenalised": (network(beta=0), {}),
    "poly": (network("poly", max_rank=3), {}),
    "neighbours": (network(n_neighbors=3), {}),
    "table": (TabularFDA(network(), random_state=0), {}),
    "learned gates": (
        TabularFDA(ensemble=False, random_state=0),
        {"n_rows": 12_000, "n_features": 2},
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("grouped", [False, True])
def test_a_device_agrees_with_numpy(name, grouped, device):
    model, shape = CASES[name]
    X, y = data(**shape)
    options = {
        "sample_weight": 1 + np.arange(len(y)) % 2,
        "groups": np.arange(len(y)) // 2 if grouped else None,
    }
    there = clone(model).set_params(device=device).fit(X, y, **options)
    assert there.plan_.device == str(device)
    assert_same_model(there, X + 0.1, clone(model).fit(X, y, **options), X + 0.1)
    assert_certified(getattr(there, "estimator_", there))


@pytest.mark.parametrize("kind", [TabularFDA, TabularFDARegressor])
def test_a_device_trains_the_folds(kind, device, monkeypatch):
    """A descent amplifies float32's rounding, so the two models are close and not equal."""
    seen, real = set(), descent.gradients
    monkeypatch.setattr(
        descent, "gradients", lambda net, *batch: seen.add(net.first.device) or real(net, *batch)
    )
    X, y = data(600)
    there = kind(device=device, random_state=0).fit(X, y)
    assert seen == {device} and abs(there.certificate_.gap) < 1e-3
    here = kind(random_state=0).fit(X, y)
    output = "predict_proba" if kind is TabularFDA else "predict"
    assert np.abs(getattr(there, output)(X + 0.1) - getattr(here, output)(X + 0.1)).mean() < 0.01


@pytest.mark.parametrize("kind", [SeriesFDA, SeriesFDARegressor])
def test_a_device_has_every_lift(kind, device):
    _, X, y = example("channels")
    model = kind(lifts=list(LIFTS), n_gates=48, random_state=0)
    there = clone(model).set_params(device=device).fit(X, y)
    assert there.plan_.device == str(device)
    assert_close(there.transform(X), model.fit(X, y).transform(X), 1e-5)


@every
def test_a_device_convolves_as_numpy_does(name, device):
    model, X, y = example(name)
    groups = np.arange(len(y)) // 2
    there = clone(model).set_params(device=device).fit(X, y, groups=groups)
    assert there.plan_.device == str(device)
    assert_same_model(there, X, model.fit(X, y, groups=groups), X)
    assert_certified(there)


@pytest.mark.parametrize("room", [np.inf, 2e5])
@pytest.mark.parametrize("widest", [3000, 4])
def test_cg_in_float32_by_blocks_with_or_without_room(room, widest, device, monkeypatch):
    monkeypatch.setattr("nfda._ridge.plan.DIRECT_TUNING_SIDE", 12)
    monkeypatch.setattr("nfda._ridge.solve.LEAST_EXACT_BLOCK", 12)
    for name, value in {"CHUNK_ROWS": 1500, "WIDEST_COVARIANCE": widest}.items():
        monkeypatch.setattr(budgets, name, value)
    monkeypatch.setattr(budgets, "TUNING_ROWS", 300)
    X, y = data(4000)
    model = network(solver="cg", tol=1e-5)
    expected = clone(model).fit(X, y)
    compute = replace(_compute.compute_for(device, None), memory=room, chunks=1)
    monkeypatch.setattr(NeuralFDA, "_compute", lambda self, X: compute)
    blocks, real = [], Factors.astype
    monkeypatch.setattr(
        Factors, "astype", lambda self, *to: blocks.append(self.U) or real(self, *to)
    )
    model.fit(X, y)
    assert model.plan_.precision == "float32"
    assert not any(isinstance(U, np.ndarray) for U in blocks)
    n_rough_passes = sum(U.shape[0] for U in blocks) / 4000
    assert (n_rough_passes > model.n_iter_ + 8) == (room < np.inf)
    assert max(U.shape[0] for U in blocks) == 1500
    assert_close(model.predict_proba(X), expected.predict_proba(X), 1e-2)
    assert_certified(model)


def test_the_dual_in_float32_tiles(device, monkeypatch):
    X, y = data(300)
    model = network(solver="dual", beta=1.0)
    monkeypatch.setattr(budgets, "DUAL_ROWS", 100)
    monkeypatch.setattr(budgets, "TUNING_ROWS", 100)
    monkeypatch.setattr("nfda._ridge.plan.FLOAT32_DUAL_ROWS", 64)
    monkeypatch.setattr("nfda._ridge.dual.TILED_LEFT_OUT_ROWS", 64)
    exact = clone(model).set_params(solver="primal").fit(X, y)
    monkeypatch.delattr("nfda._ridge.dual.DualRidge")  # so it cannot fall back to float64
    assert_same_model(model.set_params(device=device).fit(X, y), X, exact, X, 1e-4)


@pytest.mark.parametrize("model", [FisherLDA(), network(), TabularFDA(network())], ids=repr)
def test_a_tensor_is_followed_and_the_model_is_numpys(model, device, tmp_path):
    X, y = data()
    X = X.astype(np.float32)
    xp = import_module(type(device).__module__.partition(".")[0])
    tensor, labels = xp.asarray(X, device=device), xp.asarray(y, device=device)
    there = clone(model).fit(tensor, labels)
    assert there.plan_.device == str(device) and there.score(tensor, labels) > 0.7
    there.save(tmp_path / "model.npz")
    assert_same_model(nfda.load(tmp_path / "model.npz"), X, clone(model).fit(X, y), tensor)


@pytest.mark.parametrize("model", [FisherLDA(), network()], ids=repr)
def test_streams_sparse_rows_and_wild_cells(model, device):
    X, y = data()
    streams = [clone(model).set_params(device=each) for each in (device, None)]
    for each in streams:
        each.partial_fit(X[:90], y[:90]).partial_fit(X[90:], y[90:])
    assert_same_model(streams[0], X, streams[1], X)
    thin = sparse.random_array((240, 100), density=0.03, format="csr", rng=0)
    assert_same_model(streams[0].fit(thin, y), thin, streams[1].fit(thin, y), thin)
    X[0, 0] = 1e4
    with pytest.warns(UserWarning, match="outliers"):
        assert_same_model(streams[0].fit(X, y), X, streams[1].fit(X, y), X)


def test_a_device_is_saved_by_name(device, tmp_path):
    TabularFDA(network(), device=device).fit(*data()).save(tmp_path / "model.npz")
    assert nfda.load(tmp_path / "model.npz").device == str(device)


@pytest.mark.parametrize("model", [FisherLDA(), NeuralFDA(), TabularFDA()], ids=repr)
def test_a_missing_package_is_an_error(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"needs PyTorch.*\[gpu\]"):
        clone(model).set_params(device="cuda").fit(*data())


@pytest.mark.parametrize("name", ["cuda:99", "gpu", "meta", 3])
def test_a_missing_device_is_an_error(name):
    pytest.importorskip("torch")
    with pytest.raises(ValueError, match=f"device={name!r} is not available"):
        FisherLDA(device=name).fit(*data())


def test_what_cannot_run_there_is_refused():
    X, y = data()
    with pytest.raises(ValueError, match="not in Dask"):
        FisherLDA(device=PRETEND).fit(da.from_array(X), y)
    with pytest.raises(ValueError, match="SparseLDA runs only on the CPU"):
        TabularFDA(SparseLDA(), device=PRETEND).fit(pd.DataFrame(X), y)


def test_bfloat16_is_read_as_float32():
    torch = pytest.importorskip("torch")
    X, y = data()
    tensor = torch.tensor(X).bfloat16()
    rounded = tensor.float().numpy()
    assert_same_model(FisherLDA().fit(tensor, y), tensor, FisherLDA().fit(rounded, y), rounded)


def test_autocast_changes_nothing():
    torch = pytest.importorskip("torch")
    X, y = data()
    model = network(n_gates=600, beta=1.0, solver="dual")
    with torch.autocast("cpu"):
        inside = clone(model).fit(torch.tensor(X), y)
        assert torch.is_autocast_enabled("cpu")
    assert_same_model(inside, X, model.fit(X, y), X)


@pytest.mark.parametrize("model", [FisherLDA(), TabularFDA(network(), random_state=0)], ids=repr)
def test_an_inferred_device_that_cannot_serve_means_the_host(model, monkeypatch):
    X, y = data()
    placed = array_api_strict.asarray(X, device=PRETEND)
    monkeypatch.delattr(array_api_strict, "float64")
    assert_same_model(clone(model).fit(placed, y), placed, clone(model).fit(X, y), X)
    with pytest.raises(ValueError, match="has no float64"):
        clone(model).set_params(device=PRETEND).fit(X, y)
