"""Fits on a real cluster of two worker processes, on loopback."""

import os
import pickle
import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_worker
from helpers import assert_certified, assert_close, assert_same_model
from sklearn.base import clone

from nfda import FisherLDA, NeuralFDA, SparseLDA

CHUNKS = (5, 1700, 0, 300, 995)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def data(rng, small_tuning_sample):
    y = np.repeat(["a", "b", "c"], [1500, 1000, 500])  # sorted, so chunks lack classes
    X = rng.normal(size=(3000, 5)) + 2 * (y[:, None] == list("abcde")) + 50
    return X, y, da.from_array(X, chunks=(CHUNKS, (2, 3))), da.from_array(y, chunks=700)


@pytest.mark.parametrize(
    "model",
    [
        FisherLDA(),
        NeuralFDA(n_gates=10, random_state=0),
        NeuralFDA(n_gates=10, solver="cg", within="summed", random_state=0),
        NeuralFDA(n_gates=10, solver="dual", random_state=0),
        NeuralFDA("poly"),
    ],
    ids=repr,
)
def test_equals_the_model_in_memory(client, data, model, rng):
    X, y, lazy_X, lazy_y = data
    weights = rng.integers(3, size=3000) * (np.arange(3000) >= 5)
    remote = clone(model).fit(lazy_X, lazy_y, sample_weight=weights)
    assert_same_model(remote, X, model.fit(X, y, weights), X)
    assert_certified(remote)
    for method in ("transform", "predict_proba", "decision_function", "predict"):
        lazy, expected = getattr(remote, method)(lazy_X), getattr(remote, method)(X)
        assert isinstance(lazy, da.Array) and lazy.shape == expected.shape
        same = np.testing.assert_array_equal if method == "predict" else assert_close
        same(lazy.compute(), expected)


def test_cg_holds_rows_out_on_the_cluster(client, blobs, monkeypatch):
    monkeypatch.setattr("nfda._ridge.plan.DIRECT_TUNING_SIDE", 16)
    monkeypatch.setattr("nfda._ridge.solve.LEAST_EXACT_BLOCK", 16)
    X, y, X_new, _ = blobs
    model = NeuralFDA(n_gates=2, solver="cg", random_state=0)
    remote = clone(model).fit(da.from_array(X, chunks=(80, 6)), y)
    assert_same_model(remote, X_new, model.fit(X, y), X_new)


def test_wide_data(client, rng):
    X, y = rng.normal(size=(30, 200)), np.arange(30) % 3
    remote = FisherLDA().fit(da.from_array(X, chunks=(8, 200)), y)
    assert_same_model(remote, X, FisherLDA().fit(X, y), X)


def test_a_script_without_a_cluster_runs_once(tmp_path):
    """Dask's process scheduler would import an unguarded script again in every child."""
    script = tmp_path / "script.py"
    script.write_text(
        "import dask.array as da, numpy as np, nfda\n"
        "print('ran')\n"
        "nfda.FisherLDA().fit(da.random.random((90, 3), chunks=30), np.arange(90) % 3, 2.0)"
    )
    assert subprocess.check_output([sys.executable, script], text=True, timeout=120) == "ran\n"


def test_rows_never_reach_the_client(client, data, monkeypatch):
    X, _, lazy_X, lazy_y = data
    fetched, gather = [], client.gather

    def spy(*args, **kwargs):
        fetched.append(result := gather(*args, **kwargs))
        return result

    monkeypatch.setattr(client, "gather", spy)
    NeuralFDA(n_gates=10).fit(lazy_X, lazy_y)
    received = pickle.dumps(fetched)
    assert len(fetched) > 5 and not any(row.tobytes() in received for row in X[::10])


@pytest.mark.parametrize("model", [FisherLDA(), NeuralFDA(n_gates=10, random_state=0)], ids=repr)
def test_a_worker_ends_during_the_fit(client, data, model, tmp_path):
    X, y, _, _ = data
    reads, ended = tmp_path / "reads", tmp_path / "ended"
    client.wait_for_workers(2)

    def read(chunk):
        with open(reads, "ab") as log:
            log.write(b".")
        if reads.stat().st_size >= 9 and get_worker() and not ended.exists():  # in the second pass
            ended.touch()
            os._exit(1)
        return chunk

    lazy = da.from_array(X, chunks=(500, 5)).map_blocks(read, meta=X[:0])
    remote = clone(model).fit(lazy, y)
    assert ended.exists()
    assert_same_model(remote, X, model.fit(X, y), X)


def test_bad_input(client, data):
    _, y, lazy_X, _ = data
    with pytest.raises(ValueError, match="NaN"):
        FisherLDA().fit(da.where(lazy_X > 54, np.nan, lazy_X), y)
    with pytest.raises(ValueError, match="3000 rows"):
        FisherLDA().fit(lazy_X, y[1:])
    for odd in (None, 3):  # in a part of a chunk, and as the whole of one
        for count in (1, 995):
            labels = np.array([*y[:-count].tolist(), *[odd] * count], dtype=object)
            for form in (labels.tolist(), da.from_array(labels, chunks=700)):
                with pytest.raises(ValueError, match=r"Unknown label type|is missing in"):
                    FisherLDA().fit(lazy_X, form)
    with pytest.raises(ValueError, match="continuous"):
        FisherLDA().fit(lazy_X, lazy_X[:, 0])
    with pytest.raises(ValueError, match="zero"):
        FisherLDA().fit(lazy_X, y, sample_weight=np.zeros(3000))
    with pytest.raises(ValueError, match="in memory"):
        SparseLDA().fit(lazy_X, y)


def test_labels_stay_with_their_rows_when_the_loader_shuffles(client, blobs):
    X, y, _, _ = blobs

    def load(rows):
        return np.random.default_rng().permutation(rows)

    def load_frame(rows):
        return pd.DataFrame(load(rows), columns=list("abcdefy"))

    table = np.c_[X, y][np.arange(150).reshape(3, 50).T.ravel()]
    lazy = da.from_array(table, chunks=(50, 7)).map_blocks(load, meta=table[:0])
    frame = dd.from_map(load_frame, np.split(table, 3), meta=load_frame(table[:0]))
    for rows, labels in [(lazy[:, :6], lazy[:, 6]), (frame[list("abcdef")], frame["y"])]:
        model = FisherLDA().fit(rows, labels)
        assert model.score(rows, labels) > 0.9


def test_a_frame_is_lazy_and_its_columns_are_checked(client, blobs):
    X, y, _, _ = blobs
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcdef")), npartitions=3)
    model = FisherLDA().fit(frame, y)
    assert model.feature_names_in_.tolist() == list("abcdef")
    assert isinstance(model.predict(frame), da.Array)
    assert_close(model.transform(frame).compute(), FisherLDA().fit_transform(X, y))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("fedcba")])


def test_chunks_of_unknown_size(client, blobs):
    X, y, _, _ = blobs
    model = FisherLDA().fit(X, y)
    lazy, labels = da.from_array(X, chunks=(40, 6)), da.from_array(y, chunks=40)
    kept = lazy[:, 5] > 0
    model.predict(lazy.map_blocks(lambda chunk: 1 / 0, meta=X[:0])[kept])  # reads nothing
    assert model.score(lazy[kept], labels[kept]) == model.score(X[X[:, 5] > 0], y[X[:, 5] > 0])


@pytest.mark.parametrize("class_weight", ["balanced", {"a": 0, "c": 5}])
def test_class_weight(client, data, class_weight):
    X, y, lazy_X, lazy_y = data
    model = FisherLDA(class_weight=class_weight)
    assert_same_model(clone(model).fit(lazy_X, lazy_y), X, model.fit(X, y), X)


def test_a_linear_fit_reads_its_rows_twice(rng):
    X, y = rng.normal(size=(6000, 4)), np.arange(6000) % 3
    reads = []
    lazy = da.from_array(X, chunks=(6000, 4))
    lazy = lazy.map_blocks(lambda chunk: reads.append(1) or chunk, meta=X[:0])
    with dask.config.set(scheduler="synchronous"):
        model = FisherLDA().fit(lazy, y)
    assert len(reads) == 2
    assert_same_model(model, X, FisherLDA().fit(X, y), X)
