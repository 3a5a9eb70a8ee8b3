"""Requests that cannot fit are refused, and those that can stay small."""

import io
import sys
import threading
from contextlib import nullcontext

import numpy as np
import psutil
import pytest
from helpers import assert_certified, assert_close, peak_bytes
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from nfda import FisherLDA, NeuralFDA
from nfda._core import progress
from nfda._core.rows import ArrayRows
from nfda._network.relu import plain_problem
from nfda._numerics import budgets, chunks
from nfda._numerics.chunks import map_chunks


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
    assert model.fit(X, y).plan_.solver == "dual"
    monkeypatch.setattr(budgets, "memory_limit", lambda: 1e8)
    assert model.fit(X, y).plan_.solver == "cg"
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


@pytest.mark.parametrize(
    "groups, files",
    [
        ("4:memory:/job/step", {"memory/job/memory.limit_in_bytes": 2000}),
        ("4:memory:/on/the/host", {"memory/memory.limit_in_bytes": 2000}),
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": 2000}),
    ],
)
def test_the_limits_of_control_groups_are_seen(groups, files, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(budgets.group_limits(tmp_path)) == [2000]
    assert list(budgets.group_limits(tmp_path / "not linux")) == []


def test_the_memory_limit_can_be_set(blobs, monkeypatch):
    for setting, cause in [("0.0001", "limit here"), ("lots", "must be a positive number")]:
        monkeypatch.setenv("NFDA_MEMORY_GB", setting)
        with pytest.raises(ValueError, match=cause):
            NeuralFDA().fit(*blobs[:2])


def test_each_worker_limits_its_own_threads(monkeypatch):
    callers = set()

    class Blas:
        def info(self):
            return [{"num_threads": 2}]

        def limit(self, limits):
            callers.add(threading.get_ident())
            return nullcontext()

    monkeypatch.setattr(chunks, "_blas", Blas)
    X = np.zeros((40_000, 1))
    assert map_chunks(lambda chunk: chunk + (threading.get_ident() in callers), X, 1).all()
    assert len(callers) > 1


def test_a_sparse_pass_takes_whole_blocks_as_they_are(rng):
    """A dense block of this width would have sixteen rows."""
    X = sparse.random_array((3000, 200_000), density=5e-5, format="csr", rng=rng)
    rows = ArrayRows(X, np.zeros(3000, int), np.ones(3000), np.arange(1))
    problem = plain_problem(rows, rng.normal(size=(200_001, 2)))
    assert problem.total(lambda batch: [batch.lifted.U.nnz]) == [X.nnz + 3000]


@pytest.mark.parametrize("stream", [None, io.StringIO()])
def test_no_bar_without_a_terminal(stream, blobs, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys, "stderr", stream)
    assert NeuralFDA(n_gates=5).fit(*blobs[:2]).n_iter_ == 1
    assert stream is None or not stream.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the limit enforced")
def test_ulimit_is_seen(monkeypatch):
    import resource

    monkeypatch.delenv("NFDA_MEMORY_GB", raising=False)
    limit = psutil.Process().memory_info().vms + 10**9
    limits = {resource.RLIMIT_AS: limit, resource.RLIMIT_DATA: resource.RLIM_INFINITY}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (limits[kind],) * 2)
    assert 0.4e9 < budgets.memory_limit() < 0.6e9
