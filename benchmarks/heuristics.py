"""What each heuristic buys: the same fits with it, and with it switched off."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import data_file, publish, table
from frames import measure, split, usual
from joblib import Parallel, delayed
from wild import raw_split

from nfda import CompactFDA, NeuralFDA, TabularFDA

COMMON: dict[str, Any] = {"random_state": 0, "verbose": False}
LONG_TABLES = ["adult", "electricity", "coil2000", "lending-club", "theorem-proving", "texture"]


def curated() -> Iterator[list[Any]]:
    for path in sorted(data_file("tables").glob("*.csv.gz")):
        yield split(path.name.split(".")[0], 1000)


def raw() -> Iterator[list[Any]]:
    names = pd.read_csv(data_file("wild-tables.csv"))[["package", "item", "target"]]
    return (raw_split(*name) for name in names.to_numpy()[::4])


def long() -> Iterator[list[Any]]:
    return (split(name, 10_000) for name in LONG_TABLES)


SUITES = {
    "`NeuralFDA`": (usual(NeuralFDA(**COMMON)), curated),
    "`TabularFDA`, raw tables": (TabularFDA(**COMMON), raw),
    "cg": (usual(NeuralFDA(n_gates=100, solver="cg", **COMMON)), long),
    "greedy gates": (usual(NeuralFDA(n_gates=8, gates="greedy", **COMMON)), curated),
    "`CompactFDA`": (usual(CompactFDA(**COMMON)), curated),
}
SWITCHES: dict[str, dict[str, dict[str, object]]] = {}


def run(suite: str, switch: dict[str, object]) -> pd.DataFrame:
    warnings.simplefilter("ignore")
    model, splits = SUITES[suite]
    with ExitStack() as stack:
        for name, value in switch.items():
            stack.enter_context(patch(f"nfda._{name}", value))
        return pd.DataFrame(measure(model, *each) for each in splits())


def compared(suite: str) -> list[list[str]]:
    switches = SWITCHES[suite]
    jobs = (delayed(run)(suite, switch) for switch in [{}, *switches.values()])
    base, *others = Parallel(2)(jobs)
    rows = []
    for name, without in zip(switches, others, strict=True):
        loss = without["log loss"] - base["log loss"]
        accuracy = np.mean(without.accuracy - base.accuracy)
        changes = f"{accuracy:+.2f}", f"{loss.mean():+.4f}", f"{loss.max():+.3f}"
        rows.append([suite, name, *changes, f"{without.seconds.sum() / base.seconds.sum():.2f}"])
        print(*rows[-1], flush=True)
    return rows


if __name__ == "__main__":
    header = ["model", "without", "accuracy", "log loss", "on its worst table", "time ratio"]
    publish("heuristics", table(header, [row for suite in SWITCHES for row in compared(suite)]))
