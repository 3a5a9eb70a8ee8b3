"""Files of format 5. Never regenerate them: they stand for users' models."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from test_format_1 import assert_holds, contents
from test_format_3 import FORMAT_3

import nfda

FORMAT_5 = Path(__file__).parent / "format_5"
EXPECTED = {k: v for path in FORMAT_5.glob("expected*.npz") for k, v in np.load(path).items()}
ROWS = pd.read_csv(FORMAT_5 / "rows.csv")
RECORDINGS = [pd.DataFrame(x[:, ::-1], columns=["right", "left"]) for x in EXPECTED["recordings"]]
OUTPUTS = {
    "table": lambda model: model.predict_proba(ROWS),
    "covariates": lambda model: model.predict_proba(ROWS[["gene", "u"]]),
    "series": lambda model: model.transform(RECORDINGS),
    "near_copies": lambda model: model.predict_proba(EXPECTED["rows"]),
    "logarithm": lambda model: np.c_[
        model.predict(EXPECTED["counts"]), model.predict_interval(EXPECTED["counts"])
    ],
    "average": lambda model: model.predict_proba(EXPECTED["plain rows"]),
    "average_numbers": lambda model: model.predict_interval(EXPECTED["plain rows"]),
    "lifts": lambda model: model.predict_proba(EXPECTED["trials"]),
    "series_numbers": lambda model: model.predict_interval(EXPECTED["trials"]),
    "report": lambda model: np.r_[
        model.predict_proba(pd.read_csv(FORMAT_5 / "notes.csv"))[:, 1],
        model.summary().scores["model"],
    ],
    "forecast": lambda model: model.predict_interval(pd.read_csv(FORMAT_5 / "later.csv")),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_file_opens_whole(name, tmp_path):
    path = FORMAT_5 / f"model_{name}.npz"
    model = nfda.load(path)
    assert_close(OUTPUTS[name](model), EXPECTED[name], 1e-8)
    model.save(tmp_path / "again.npz")
    assert_holds(contents(tmp_path / "again.npz"), contents(path))


def test_a_file_keeps_its_scores():
    model = nfda.load(FORMAT_5 / "model_near_copies.npz")
    assert_close(model.score_samples(EXPECTED["rows"]), EXPECTED["scores"], 1e-8)


def test_an_older_table_keeps_its_tokeniser():
    [words] = nfda.load(FORMAT_3 / "model_tabular.npz").encoder_._encoding.texts
    assert words.tokeniser == 1
