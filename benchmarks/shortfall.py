"""What a single network on small tables owes to the rule, to finite gates and to beta."""

import warnings
from typing import Any
from unittest.mock import patch

import pandas as pd
from common import publish, table
from frames import MODELS, SMALL, measure, split, table_names
from joblib import Parallel, delayed
from sklearn.base import clone

from nfda import NeuralFDA

NAMED = ["wine-quality-white", "page-blocks", "phoneme"]


def variants(name: str) -> list[dict[str, Any]]:
    warnings.simplefilter("ignore")
    data = split(name, SMALL)
    default = clone(MODELS["TabularFDA"]).set_params(ensemble=False)
    chosen = clone(default).fit(data[0], data[2]).estimator_

    def scores(**settings: Any) -> dict[str, float]:
        return measure(clone(default).set_params(estimator=NeuralFDA(**settings)), *data)

    found = {"`ensemble=False`": scores()}
    with patch("nfda._model.tasks.bent_rule", lambda line, *_: line):
        found["a straight rule"] = scores()
    found["a quarter of the gates"] = scores(n_gates=chosen.plan_.n_gates // 4)
    found["four times the gates"] = scores(n_gates=4 * chosen.plan_.n_gates)
    others = [scores(beta=factor * chosen.beta_) for factor in (0.1, 0.3, 1, 3, 10)]
    found["the best of five βs, by the test rows"] = min(others, key=lambda run: run["log loss"])
    return [{"table": name, "variant": label, **run} for label, run in found.items()]


def cell(runs: pd.DataFrame) -> str:
    return f"{runs.accuracy.mean():.2f} / {runs['log loss'].mean():.4f}"


if __name__ == "__main__":
    found = Parallel(2)(delayed(variants)(name) for name in table_names())
    runs = pd.concat(map(pd.DataFrame, found))
    rows = [
        [label, *(cell(own[own.table == name]) for name in NAMED), cell(own)]
        for label, own in runs.groupby("variant", sort=False)
    ]
    publish("shortfall", table(["accuracy % / log loss", *NAMED, "all 24"], rows))
