"""Files of format 2. Never regenerate them: they stand for users' models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from test_format_1 import assert_holds, contents

import nfda

FORMAT_2 = Path(__file__).parent / "format_2"
NAMES = "cv fisher fisher_stream neighbors neural_stream poly ray sparse".split()


@pytest.mark.parametrize("name", NAMES)
def test_a_file_opens_whole(name, tmp_path):
    path = FORMAT_2 / f"model_{name}.npz"
    model, expected = nfda.load(path), np.load(FORMAT_2 / "expected.npz")
    X = expected["X"]
    assert_close(model.transform(X), expected[f"{name}_embedding"], 1e-8)
    assert_close(model.predict_proba(X), expected[f"{name}_probabilities"], 1e-8)
    assert model.classes_.tolist() == ["ash", "elm", "oak"] and model.class_weight == {"elm": 2}
    model.save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))
    if "stream" in name:
        assert len(model.partial_fit(X[:2], ["fir", "fir"]).predict_proba(X).T) == 4


def test_a_table_file_opens_whole(tmp_path):
    path = FORMAT_2 / "model_tabular.npz"
    model, expected = nfda.load(path), np.load(FORMAT_2 / "expected_tabular.npz")
    X = pd.DataFrame({name: expected[name] for name in model.feature_names_in_})
    assert_close(model.transform(X), expected["embedding"], 1e-8)
    assert_close(model.predict_proba(X), expected["probabilities"], 1e-8)
    assert model.encoder_.get_feature_names_out().tolist() == expected["names"].tolist()
    assert model.estimator.n_gates == 5 and model.certificate_.n_neurons == 15
    model.save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))


@pytest.mark.parametrize("name", ["compact", "covariates"])
def test_a_file_keeps_its_statistics(name, tmp_path):
    path = FORMAT_2 / f"model_{name}.npz"
    model, expected = nfda.load(path), np.load(FORMAT_2 / f"expected_{name}.npz")
    for method in ("transform", "predict_proba", "score_samples"):
        assert_close(getattr(model, method)(expected["X"]), expected[method], 1e-8)
    assert_close(model.means_, expected["means"])
    assert_close(model.summary().wilks_lambda, expected["wilks_lambda"])
    model.save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))
