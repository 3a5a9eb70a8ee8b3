"""Saving, loading and ONNX export."""

import importlib
import inspect
import io
import json
import os
import pickle

import joblib
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from helpers import assert_close, assert_same_model
from sklearn.model_selection import RepeatedStratifiedKFold

import nfda
from nfda import CompactFDA, FisherLDA, NeuralFDA, SparseLDA, SparseLDACV
from nfda._io.format import FORMAT

VARIANTS = [
    NeuralFDA(n_gates=4, recovery="min_norm", random_state=np.random.RandomState(0)),
    NeuralFDA(gates=np.eye(7), n_neighbors=5, priors={"a": 0.0, "b": 0.5, "c": 0.5}),
    NeuralFDA("poly", poly_coef=(0.1, 0.5, 0.4), standardize=False),
    SparseLDACV(
        alphas=[0.5, 0.2], cv=RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0)
    ),
]


def share_stored(X, path):
    """The share of X's values that are in the file, in any layout and either precision."""
    stored = np.concatenate([a.ravel() for a in np.load(path).values() if a.dtype.kind == "f"])
    return np.isin(X.astype(np.float32), stored.astype(np.float32)).mean()


def check_round_trip(model, X, y, path):
    frame = pd.DataFrame(X, columns=["é", "<b>", "$", "d", "e", "f"])
    model.fit(frame, pd.Series(list("abc")).iloc[y]).save(path)
    joblib.dump(model, buffer := io.BytesIO())
    copies = (
        nfda.load(path),
        pickle.loads(pickle.dumps(model)),
        joblib.load(io.BytesIO(buffer.getvalue())),
    )
    for copy in copies:
        for method in ("transform", "predict_proba", "predict"):
            assert np.array_equal(getattr(copy, method)(frame), getattr(model, method)(frame))
        assert copy.feature_names_in_.tolist() == list(frame) and type(copy) is type(model)
        assert getattr(copy, "certificate_", None) == getattr(model, "certificate_", None)
        assert "RandomState" in repr(model) or repr(copy) == repr(model)
    assert share_stored(X, path) < 1 / len(X)  # less than one row's worth, by chance


def check_onnx(model, X, y, X_new, dtype):
    exported = model.fit(X, y).to_onnx(dtype)
    onnx.checker.check_model(exported, full_check=True)
    runtime, X_new = onnxruntime.InferenceSession(exported.SerializeToString()), X_new.astype(dtype)
    Z, probabilities, labels = runtime.run(["embedding", "probabilities", "label"], {"X": X_new})
    single = isinstance(model, CompactFDA) and dtype == np.float32  # it computes in float32
    assert Z.dtype == probabilities.dtype == (np.float32 if single else np.float64)
    assert_close(Z, model.transform(X_new), 1e-5 if single else 1e-8)
    assert_close(probabilities, model.predict_proba(X_new), 1e-4 if single else 1e-7)
    assert labels.tolist() == model.predict(X_new).tolist()


@pytest.mark.parametrize("form", [np.asfortranarray, np.transpose, np.float32, np.flipud])
def test_stored_rows_would_be_noticed(form, blobs, tmp_path):
    np.savez(tmp_path / "rows.npz", form(blobs[0]))
    assert share_stored(blobs[0], tmp_path / "rows.npz") == 1


def test_round_trip(estimator, blobs, tmp_path):
    check_round_trip(estimator, *blobs[:2], tmp_path / "model")


@pytest.mark.parametrize("model", VARIANTS)
def test_other_settings_save_and_export(model, blobs, tmp_path):
    X, y, X_new, _ = blobs
    check_round_trip(model, X, y, tmp_path / "model.npz")
    check_onnx(model, X, np.array(list("abc"))[y], X_new, np.float32)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("labels", [[4, 8, 15], [False, True, True], ["no", "yes", "no"]])
def test_onnx(estimator, blobs, labels, dtype):
    X, y, X_new, _ = blobs
    check_onnx(estimator, X, np.array(labels)[y], X_new, dtype)


@pytest.mark.parametrize("model", [FisherLDA(), NeuralFDA(gates=np.eye(7), standardize=False)])
@pytest.mark.parametrize("first", [30, 80])
def test_a_saved_stream_carries_on(model, first, blobs, tmp_path):
    X, y, _, _ = blobs
    model = type(model)(**model.get_params()).partial_fit(X[:first], y[:first])
    model.save(tmp_path / "stream.npz")
    resumed = nfda.load(tmp_path / "stream.npz").partial_fit(X[first:], y[first:])
    assert_same_model(resumed, X, model.partial_fit(X[first:], y[first:]), X, 1e-12)


def test_damaged_foreign_and_newer_files(blobs, tmp_path):
    path = tmp_path / "model.npz"
    FisherLDA().fit(*blobs[:2]).save(path)
    whole, arrays = path.read_bytes(), dict(np.load(path))
    flipped = bytes(byte ^ (i == whole.index(b'"format"') + 10) for i, byte in enumerate(whole))
    np.savez(foreign := io.BytesIO(), X=blobs[0])
    for content in (b"", b"text", whole[:-30], flipped, foreign.getvalue(), pickle.dumps({})):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="not an nfda model"):
            nfda.load(path)
    header = json.loads(arrays["header"].tobytes()) | {"format": FORMAT + 1}
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(ValueError, match="newer"):
        nfda.load(path)


def test_a_failed_save_keeps_the_old_file(blobs, tmp_path, monkeypatch):
    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError("No space left on device")

    model, path = FisherLDA().fit(*blobs[:2]), tmp_path / "model.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_what_a_file_cannot_hold_is_said(blobs, tmp_path):
    class Mine(FisherLDA):
        pass

    class Halves(RepeatedStratifiedKFold):
        pass

    path = tmp_path / "model.npz"
    with pytest.raises(ValueError, match="subclass of FisherLDA"):
        Mine().fit(*blobs[:2]).save(path)
    with pytest.warns(UserWarning, match="cv cannot be saved"):
        SparseLDACV(alphas=2, cv=Halves(n_splits=2, n_repeats=1)).fit(*blobs[:2]).save(path)
    assert nfda.load(path).cv == 5


@pytest.mark.parametrize("labels", [[4, 8, 15], ["", "a", "b"], [0.0, 1.0, 2.0]])
@pytest.mark.parametrize("model", [FisherLDA(), SparseLDA(max_features=2), NeuralFDA(n_gates=5)])
def test_onnx_gives_a_row_with_a_gap_no_class(model, labels, blobs):
    X, y, _, _ = blobs
    graph = model.fit(X, np.array(labels)[y]).to_onnx(np.float64).SerializeToString()
    rows = X[:3].copy()
    rows[0, 5], rows[1, 0] = np.nan, np.inf
    Z, probabilities, label = onnxruntime.InferenceSession(graph).run(None, {"X": rows})
    assert np.isnan(Z[:2]).all() and np.isnan(probabilities[:2]).all()
    assert [value in labels for value in label.tolist()] == [False, False, True]


def test_onnx_breaks_ties_between_neighbours_as_predict_does(rng):
    X = rng.integers(2, size=(400, 3)).astype(float)
    y = (X.sum(axis=1) + rng.normal(size=400) > 1.5).astype(int)
    check_onnx(NeuralFDA(n_neighbors=1, random_state=0), X, y, X, np.float32)


def test_saving_over_a_private_file_keeps_it_private(blobs, tmp_path):
    path = tmp_path / "model.npz"
    path.touch(0o600)
    FisherLDA().fit(*blobs[:2]).save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.Philox, np.random.SFC64])
def test_any_random_state_is_saved(bits, blobs, tmp_path):
    model = NeuralFDA(n_gates=3, random_state=np.random.RandomState(bits(0))).fit(*blobs[:2])
    model.save(tmp_path / "model.npz")
    assert nfda.load(tmp_path / "model.npz").random_state.rand() == model.random_state.rand()


def test_a_series_of_priors_stays_a_mapping(blobs, tmp_path):
    X, y = blobs[:2]
    FisherLDA(priors=pd.Series([0.2, 0.3, 0.5], [2, 1, 0])).fit(X, y).save(tmp_path / "model.npz")
    assert_close(nfda.load(tmp_path / "model.npz").fit(X, y).priors_, [0.5, 0.3, 0.2])


def test_a_graph_too_large_for_a_file_is_refused(blobs, monkeypatch):
    monkeypatch.setattr("onnx.checker.MAXIMUM_PROTOBUF", 100)
    with pytest.raises(ValueError, match="more than an ONNX file holds"):
        FisherLDA().fit(*blobs[:2]).to_onnx()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs POSIX")
def test_a_pipe_is_refused_and_left_alone(blobs, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a file"):
        FisherLDA().fit(*blobs[:2]).save(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


@pytest.mark.skipif(not hasattr(os, "chown"), reason="needs POSIX")
def test_saving_over_a_file_keeps_its_group(blobs, tmp_path):
    groups = {1234} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not groups:
        pytest.skip("needs a second group")
    path = tmp_path / "model.npz"
    path.touch(0o640)
    os.chown(path, -1, min(groups))
    FisherLDA().fit(*blobs[:2]).save(path)
    assert path.stat().st_gid == min(groups) and path.stat().st_mode & 0o777 == 0o640


def test_running_an_engine_notebook_does_not_spoil_saving(rng, tmp_path):
    """A notebook defines its classes again, beside the package's own."""
    for module in ("nfda._tables.encoding", "nfda._tables.tabular_fda"):
        source = inspect.getsource(importlib.import_module(module))
        exec(source, {"__name__": "__main__", "__package__": "nfda._tables"})
    X = rng.normal(size=(60, 2))
    nfda.TabularFDA().fit(X, X[:, 0] > 0).save(tmp_path / "model.npz")
    assert type(nfda.load(tmp_path / "model.npz")) is nfda.TabularFDA
