"""Files of format 3. Never regenerate them: they stand for users' models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from test_format_1 import assert_holds, contents

import nfda

FORMAT_3 = Path(__file__).parent / "format_3"


def new_rows():
    table = pd.read_csv(FORMAT_3 / "rows.csv")
    return table.assign(at=pd.to_datetime(table["at"], utc=True))


@pytest.mark.parametrize("name", ["tabular", "encoder", "grouped", "stream"])
def test_a_file_opens_whole(name, tmp_path):
    path = FORMAT_3 / f"model_{name}.npz"
    model, expected = nfda.load(path), np.load(FORMAT_3 / "expected.npz")
    X = new_rows()[model.feature_names_in_]
    assert_close(model.transform(X), expected[f"{name}_embedding"], 1e-8)
    if name != "encoder":
        assert_close(model.predict_proba(X), expected[f"{name}_probabilities"], 1e-8)
    model.save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))


def test_a_file_keeps_its_account():
    report = nfda.load(FORMAT_3 / "model_tabular.npz").summary()
    readings = dict(zip(report.columns["column"], report.columns["read_as"], strict=True))
    assert readings["id"] == "not used" and "like an id" in report.columns["note"][-1]
    assert readings["note"].startswith("words") and readings["at"].startswith("local dates")
    assert "groups is left out whole" in nfda.load(FORMAT_3 / "model_grouped.npz").summary().note


def test_levels_of_format_2_are_still_recognised():
    """That format named a level by its type, so an interval or a number had several names."""
    model = nfda.load(FORMAT_3 / "from_format_2.npz")
    X = pd.DataFrame({"band": pd.cut([5, 15, 25], [0, 10, 20, 30]), "rooms": [1, 2, 1]})
    assert_close(model.predict_proba(X), np.load(FORMAT_3 / "from_format_2_expected.npy"), 1e-8)
    assert model.categorical_features == ["rooms"]


def test_a_file_keeps_its_plan(tmp_path):
    path = FORMAT_3 / "model_planned.npz"
    model = nfda.load(path)
    assert (model.plan_.n_gates, model.plan_.solver, model.device) == (5, "primal", "cpu")
    found = model.predict_proba(np.eye(3))
    assert_close(found, np.load(FORMAT_3 / "planned_expected.npy"), 1e-8)
    model.save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))
