"""Requests that cannot fit are refused, and those that can stay small."""

import numpy as np
import pytest
from helpers import assert_certified, assert_close, peak_bytes
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from nfda import FisherLDA, NeuralFDA, _budgets
from nfda._chunks import map_chunks
from nfda._data.rows import ArrayRows


@pytest.mark.parametrize(
    "settings, advice",
    [
        ({"solver": "dual"}, "GB.*solver='cg'"),
        ({"solver": "primal", "n_gates": 100_000}, "GB.*solver='cg'"),
        ({"n_gates": 10**9}, "GB.*n_gates"),
        ({"gates": "all"}, "patterns.*gates='gaussian'"),
        ({"recovery": "lp"}, "2,000,000 rows.*recovery='ray'"),
    ],
)
def test_refusal_comes_before_any_pass(settings, advice, rng, monkeypatch):
    monkeypatch.delattr(ArrayRows, "blocks")
    X = rng.random((2_000_000, 8), dtype=np.float32)
    with pytest.raises(ValueError, match=advice):
        NeuralFDA(**settings).fit(X, X[:, 0] > 0.5)


def test_auto_falls_back_to_cg_on_a_small_machine(rng, monkeypatch):
    X = rng.normal(size=(2500, 30))
    y, model = X[:, 0] > X[:, 1] ** 2, NeuralFDA(n_gates=200, random_state=0)
    assert model.fit(X, y).solver_ == "dual"
    monkeypatch.setattr(_budgets, "memory_limit", lambda: 1e8)
    assert model.fit(X, y).solver_ == "cg"
    assert_certified(model)


def test_threads_change_nothing_and_are_given_back(rng, small_tuning_sample):
    X = rng.normal(size=(20_000, 4))
    y, model = X[:, 0] > X[:, 1] ** 2, NeuralFDA(n_gates=5, beta=1.0, solver="cg", random_state=0)
    with threadpool_limits(1):
        expected = model.fit(X, y).transform(X)
    with threadpool_limits(2):
        before = threadpool_info()
        assert_close(model.fit(X, y).transform(X), expected)
        with pytest.raises(ZeroDivisionError):
            map_chunks(lambda chunk: 1 / 0, X, 1)
        assert threadpool_info() == before


def test_wide_data_never_make_a_square_matrix(estimator, rng, tmp_path):
    X, y = rng.normal(size=(60, 20_000)), np.arange(60) % 3
    X[:, :30] += 1.5 * np.eye(3).repeat(10, axis=1)[y]
    assert peak_bytes(lambda: estimator.fit(X, y)) < 16 * X.nbytes  # p by p is 333 times X
    estimator.save(tmp_path / "model.npz")
    assert (tmp_path / "model.npz").stat().st_size < 4 * X.nbytes


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sparse_input_is_never_densified_whole(estimator, rng):
    X, y = (
        sparse.random_array((200, 50_000), density=0.001, format="csr", rng=rng),
        np.arange(200) % 2,
    )
    assert peak_bytes(lambda: estimator.fit(X, y).predict(X)) < 8 * 200 * 50_000
    assert_certified(estimator)


MODELS = [FisherLDA()] + [
    NeuralFDA(n_gates=4, beta=10.0, solver=solver, tol=1e-3, random_state=0)
    for solver in ("primal", "cg")
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_memory_is_flat_on_a_memory_map(model, rng, tmp_path, small_tuning_sample):
    y = rng.integers(2, size=100_000)
    np.save(
        tmp_path / "X.npy", (rng.normal(size=(len(y), 130)) + y[:, None] / 4).astype(np.float32)
    )
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    small, large = (
        peak_bytes(lambda n=n: model.fit(X[:n], y[:n]).transform(X[:n])) for n in (10_000, 100_000)
    )
    assert large - small < X.nbytes / 8
