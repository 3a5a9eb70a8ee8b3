"""Files saved by the first release. Never regenerate them: they stand for users' models."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close

import nfda
from nfda._estimator.base import Estimator
from nfda._io import format as file_format

FORMAT_1 = Path(__file__).parent / "format_1"
FILES = sorted(FORMAT_1.glob("model_*.npz"))
RENAMED = {"losses": "cv_losses_", "errors": "cv_errors_", "importances": "feature_importances_"}
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


def contents(path):
    """The file's state as plain values, read as the format's notebook says and without nfda."""
    arrays = np.load(path)

    def read(node):
        match node:
            case {"array": name}:
                return arrays[name]
            case {"dict": pairs}:
                return {key: read(value) for key, value in pairs}
            case {"tuple": items}:
                return tuple(map(read, items))
            case {"list": items}:
                return [read(item) for item in items]
            case {"record": [name, fields]}:
                return read(fields) | {"record": name}
        return node

    return read(json.loads(arrays["header"].tobytes())["state"])


def assert_holds(new, old):
    """All that was in format 1 is in the later file, under the same names."""
    if isinstance(old, list | tuple):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
        return
    if not isinstance(old, dict):
        return np.testing.assert_equal(new, old)
    old = {key: value for key, value in old.items() if key != "bulk"}  # it fed a warning only
    if "votes" in old:
        old["ballots"] = np.eye(3)[old.pop("codes")] * old.pop("votes")[:, None]
    for key, value in old.items():
        assert_holds(new[key], value)


def test_the_files_are_all_there():
    assert len(FILES) == 10


@each_file
def test_outputs(path):
    model = nfda.load(path)
    expected = np.load(FORMAT_1 / "expected.npz")
    X = expected["X"]
    assert_close(model.transform(X), expected[f"{path.stem}_embedding"], 1e-8)
    assert_close(model.predict_proba(X), expected[f"{path.stem}_probabilities"], 1e-8)
    assert model.classes_.tolist() == ["ash", "elm", "oak"]
    if isinstance(model, nfda.NeuralFDA):
        assert model.certificate_.n_neurons == model.network_.n_neurons
        assert_close(model.network_(X), expected[f"{path.stem}_embedding"])
    if "stream" in path.stem:
        assert len(model.partial_fit(X[:2], ["fir", "fir"]).classes_) == 4


@each_file
def test_every_stored_fact_is_an_attribute(path):
    model = nfda.load(path)
    state = contents(path)
    facts = state["attributes"]["_fitted"]["facts"]
    assert type(model) is getattr(nfda, state["class"])
    assert state["params"].items() <= model.get_params().items()
    assert model.n_features_in_ == 3
    assert len(model.get_feature_names_out()) == facts.pop("n_components")
    if "certificate" in facts:
        assert asdict(model.certificate_) | {"record": "Certificate"} == facts.pop("certificate")
    if "loadings" in facts:
        assert np.array_equal(model.get_support(), facts.pop("loadings").any(axis=1))
    if "solver" in facts:
        assert model._model.solver == facts.pop("solver")
    assert {"beta", "alpha"} & set(facts)
    for name, value in facts.items():
        np.testing.assert_array_equal(getattr(model, RENAMED.get(name, f"{name}_")), value, name)


@each_file
def test_saving_again_loses_nothing(path, tmp_path):
    nfda.load(path).save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))


@pytest.mark.parametrize("name", ["fisher", "neural"])
def test_a_stream_solves_to_the_model_that_it_holds(name):
    """A row of negligible weight makes it solve again, from the stored statistics."""
    model = nfda.load(FORMAT_1 / f"model_{name}_stream.npz")
    expected = np.load(FORMAT_1 / "expected.npz")
    X = expected["X"]
    model.set_params(beta=model.beta_)
    centre = contents(FORMAT_1 / f"model_{name}_stream.npz")["attributes"]["_stream"]["summary"]
    model.partial_fit(centre["means"][:1], ["ash"], sample_weight=[1e-12])
    assert_close(model.transform(X), expected[f"model_{name}_stream_embedding"])


@each_file
def test_class_names_play_no_part(path, tmp_path):
    kinds = [
        *Estimator._by_saved_name.values(),
        *(layout.kind for layout in file_format.LAYOUTS.values()),
    ]
    try:
        for kind in kinds:
            kind.__name__ = "Renamed"
        nfda.load(path).save(tmp_path / "again.npz")
    finally:
        for kind in kinds:
            kind.__name__ = kind.__qualname__
    assert_holds(contents(tmp_path / "again.npz"), contents(path))


def test_migrations_run_in_order_on_older_files_only(tmp_path, monkeypatch):
    def changing_beta(change):
        def migrate(state):
            facts = state["attributes"]["_fitted"].fields["facts"]
            facts["beta"] = change(facts["beta"])
            return state

        return migrate

    beta = nfda.load(FORMAT_1 / "model_ray.npz").beta_
    first = file_format.FORMAT
    added = {first: changing_beta(lambda b: b + 1), first + 1: changing_beta(lambda b: 10 * b)}
    monkeypatch.setattr(file_format, "FORMAT", first + 2)
    monkeypatch.setattr(file_format, "MIGRATIONS", file_format.MIGRATIONS | added)
    nfda.load(FORMAT_1 / "model_ray.npz").save(tmp_path / "later.npz")
    assert nfda.load(tmp_path / "later.npz").beta_ == 10 * (beta + 1)
