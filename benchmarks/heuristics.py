"""What each heuristic buys: the same fits with it, and with it switched off."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import UCR, data_file, publish, series_split, splits, table
from compact import small_and_wide
from frames import measure, split, table_names, usual
from interactions import FORMS, generated
from joblib import Parallel, delayed
from large import GUIDING, large_split
from sklearn.model_selection import train_test_split
from wild import raw_split

from nfda import CompactFDA, ImageFDA, NeuralFDA, SeriesFDA, TabularFDA
from nfda._network.gates import gaussian_gates
from nfda.datasets import load_dataset, make_spirals

COMMON: dict[str, Any] = {"random_state": 0, "verbose": False}
GREEDY = NeuralFDA(n_gates=8, gates="greedy", **COMMON)
LONG_TABLES = ["adult", "electricity", "coil2000", "lending-club", "theorem-proving", "texture"]


def curated() -> Iterator[list[Any]]:
    return (split(name, 1000) for name in table_names())


def raw() -> Iterator[list[Any]]:
    names = pd.read_csv(data_file("wild-tables.csv"))[["package", "item", "target"]]
    return (raw_split(*name) for name in names.to_numpy()[::4])


def long() -> Iterator[list[Any]]:
    return (split(name, 10_000) for name in LONG_TABLES)


def spirals() -> Iterator[list[Any]]:
    for seed in range(5):
        X, y = make_spirals(3000, noise=0.03, random_state=seed)
        yield train_test_split(X, y, train_size=600, random_state=seed)


def interactions() -> Iterator[list[Any]]:
    return (generated(form, 1000, 20, seed) for form in list(FORMS)[:4] for seed in range(3))


def series() -> Iterator[list[Any]]:
    return map(series_split, UCR)


def images() -> Iterator[list[Any]]:
    for name in ("yale", "olivetti", "mnist"):
        data = load_dataset(name)
        X, y = data.X[:6000].reshape(-1, *data.image_shape), data.y[:6000]
        yield train_test_split(X, y, train_size=0.3, stratify=y, random_state=0)


def dense_gates(
    sample: Any, basis: Any, source_columns: Any, n_gates: int, seed: int
) -> np.ndarray:
    return gaussian_gates(sample, basis, n_gates, seed)


SUITES = {
    "`NeuralFDA`": (usual(NeuralFDA(**COMMON)), curated),
    "`NeuralFDA`, vehicle": (NeuralFDA(**COMMON), lambda: splits("vehicle")),
    "`TabularFDA`": (TabularFDA(ensemble=False, **COMMON), raw),
    "`TabularFDA`, 24 tables": (TabularFDA(ensemble=False, **COMMON), curated),
    "`TabularFDA`, interactions": (TabularFDA(ensemble=False, **COMMON), interactions),
    "`TabularFDA`, large": (
        TabularFDA(ensemble=False, **COMMON),
        lambda: map(large_split, GUIDING),
    ),
    "`SeriesFDA`": (SeriesFDA(lifts="shapes", **COMMON), series),
    "`ImageFDA`": (ImageFDA(**COMMON), images),
    "cg": (usual(NeuralFDA(n_gates=100, solver="cg", **COMMON)), long),
    "8 greedy gates": (usual(GREEDY), curated),
    "8 greedy gates, spirals": (GREEDY, spirals),
    "`CompactFDA`": (usual(CompactFDA(**COMMON)), curated),
    "`CompactFDA`, small and wide": (
        CompactFDA(**COMMON),
        lambda: chain(*small_and_wide().values()),
    ),
}
SWITCHES: dict[str, dict[str, dict[str, object]]] = {
    "`NeuralFDA`": {
        "scaling up the useful columns": {"network.metric.USEFUL_ERROR": 0},
        "clipping extreme cells when scaling": {"core.outliers.OUTLIER_REACHES": 1e9},
        "clipping extreme outputs in calibration": {"ridge.scores.FURTHEST_OUTPUT": 1e9},
        "calibrating every weight of the rule": {"model.calibration.WEIGHT_SPREAD": 1e-9},
    },
    "`NeuralFDA`, vehicle": {"partly whitening the columns": {"network.metric.CLEAR_GAIN": 1}},
    "`SeriesFDA`": {
        "whitening the patches": {"signals.chooser.WHITENING": 0},
        "dilations": {"signals.chooser.DILATIONS": 1},
        "gated neurons, in place of as many plain ones": {"signals.chooser.SERIES_RANK": 0},
        "scaling the lifted features equally": {
            "signals.chooser._with_equal_variances": lambda lift, *_: lift
        },
    },
    "`ImageFDA`": {"whitening the patches": {"signals.chooser.WHITENING": 0}},
    "cg": {
        "preferring a larger β, which converges sooner": {"ridge.solve.CG_TOLL": 0},
        "solving the strongest directions exactly, as a preconditioner": {
            "ridge.solve.ROWS_PER_DIRECTION": 1e18,
            "ridge.solve.LEAST_EXACT_BLOCK": 1,
        },
    },
    "8 greedy gates": {
        "refining each gate by small moves": {"network.gates.MOVES": []},
        "picking each gate from many candidates": {"network.gates.CANDIDATES_PER_PICK": 1},
    },
    "8 greedy gates, spirals": {"refining each gate by small moves": {"network.gates.MOVES": []}},
    "`CompactFDA`": {
        "preferring a larger weight decay when it is nearly as good": {
            "compact.path.PATH_SLACK": 0
        },
        "merging neurons that are nearly equal": {"compact.sliding.TWINS": 1 - 1e-5},
        "further folds of a small table": {"compact.path.LEAST_HELD_ROWS": 1},
    },
    "`CompactFDA`, small and wide": {
        "trying one more, smaller weight decay": {"compact.path.FAIR_SAMPLE": 0}
    },
    "`TabularFDA`": {
        "learning a scale for each column": {"network.chooser.relevant_scaling": lambda *_: None},
        "a nonlinear rule": {"model.tasks.bent_rule": lambda line, *_: line},
        "a learned curve for each column": {"tables.lookups.SHAPE_WEIGHT": 1e-3},
        "reading repeated numbers as categories too": {"tables.fitting.code_slots": lambda *_: []},
        "fitting the curves jointly (backfitting)": {"tables.shapes.SWEEPS": 1},
        "several features for each number": {"numerics.budgets.MOST_RAMPS": 1},
    },
    "`TabularFDA`, 24 tables": {
        "several features for each number": {"numerics.budgets.MOST_RAMPS": 1}
    },
    "`TabularFDA`, interactions": {
        "learning a scale for each column": {"network.chooser.relevant_scaling": lambda *_: None},
        "gates that read only a few columns": {"network.chooser.mixed_gates": dense_gates},
    },
    "`TabularFDA`, large": {
        "learned gates": {"network.learned.LEARNING_ROWS": np.inf},
        "partly whitening the learned gates' inputs": {"network.metric.WHITENING_FLOOR": 1e9},
        "weight decay in the learned gates' training": {
            "network.learned.REMEMBERED_PASSES": np.inf
        },
    },
}


def run(suite: str, switch: dict[str, object]) -> pd.DataFrame:
    warnings.simplefilter("ignore")
    model, tables = SUITES[suite]
    measure(model, *next(iter(tables())))  # a process's first fit pays for its imports
    with ExitStack() as stack:
        for name, value in switch.items():
            stack.enter_context(patch(f"nfda._{name}", value))
        return pd.DataFrame(measure(model, *each) for each in tables())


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
