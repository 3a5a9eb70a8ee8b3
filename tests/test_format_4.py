"""Files of format 4. Never regenerate them: they stand for users' models."""

from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close
from test_format_1 import assert_holds, contents
from test_format_3 import FORMAT_3

import nfda
from nfda.inspection import drift

FORMAT_4 = Path(__file__).parent / "format_4"


@pytest.mark.parametrize("name", ["relevant", "learned"])
def test_a_file_opens_whole(name, tmp_path):
    path = FORMAT_4 / f"model_{name}.npz"
    model, expected = nfda.load(path), np.load(FORMAT_4 / "expected.npz")
    assert_close(model.transform(expected["X"]), expected[f"{name}_embedding"], 1e-8)
    assert_close(model.predict_proba(expected["X"]), expected[f"{name}_probabilities"], 1e-8)
    assert_close(model.relevance_, expected[f"{name}_relevance"], 1e-12)
    model.save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))


@pytest.mark.parametrize("name", ["series", "image"])
def test_a_convolution_opens_whole(name, tmp_path):
    path = FORMAT_4 / f"model_{name}.npz"
    model, expected = nfda.load(path), np.load(FORMAT_4 / f"expected_{name}.npz")
    assert_close(model.transform(expected["X"]), expected["embedding"], 1e-8)
    assert_close(model.predict_proba(expected["X"]), expected["probabilities"], 1e-8)
    model.save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))


def test_a_regressor_and_a_decision_open_whole(tmp_path):
    expected = np.load(FORMAT_4 / "expected_decisions.npz")
    X = expected["X"]
    paths = [FORMAT_4 / f"model_{name}.npz" for name in ("regressor", "costs")]
    regressor, classifier = models = list(map(nfda.load, paths))
    assert_close(regressor.predict_interval(X), expected["interval"], 1e-8)
    assert_close(regressor.transform(X), expected["embedding"], 1e-8)
    assert np.array_equal(classifier.predict(X), expected["labels"])
    assert np.array_equal(classifier.predict_sets(X), expected["sets"])
    assert_close(classifier.score_samples(X, space="inputs"), expected["scores"], 1e-8)
    assert_close(drift(classifier, 3 * X)["score"], expected["drift"], 1e-8)
    for model, path in zip(models, paths, strict=True):
        model.save(tmp_path / "again.npz")
        assert_holds(contents(tmp_path / "again.npz"), contents(path))


def test_an_older_table_says_that_it_has_no_relevance():
    model = nfda.load(FORMAT_3 / "model_tabular.npz")
    assert "relevance" not in model.summary().columns
    with pytest.raises(ValueError, match="refit"):
        print(model.relevance_)
