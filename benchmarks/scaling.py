"""Time and memory as the rows or the features grow tenfold, and how soon refusals come."""

import time
from typing import Any

import numpy as np
from common import isolated, peak_gb, publish, table, timed
from threadpoolctl import threadpool_limits

from nfda import FisherLDA, NeuralFDA, SparseLDA

TALL, WIDE = [(500_000, 20), (5_000_000, 20)], [(200, 50_000), (200, 500_000)]
NETWORK: dict[str, Any] = {"n_gates": 10, "random_state": 0, "verbose": False}
CASES = {
    "NeuralFDA, primal": (NeuralFDA(solver="primal", **NETWORK), TALL),
    "NeuralFDA, cg": (NeuralFDA(solver="cg", tol=1e-3, **NETWORK), TALL),
    "SparseLDA": (SparseLDA(), WIDE),
    "FisherLDA": (FisherLDA(), WIDE),
}


def generate(shape: tuple[int, int]) -> tuple[Any, Any]:
    X, y = np.random.default_rng(0).standard_normal(shape), np.arange(shape[0]) % 3
    for k in range(3):
        X[k::3, 5 * k : 5 * k + 5] += 1.5
    return X, y


def run(model: Any, shape: tuple[int, int]) -> tuple[float, float, float]:
    threadpool_limits(1)
    X, y = generate(shape)
    before = peak_gb()
    return timed(model.fit, X, y)[1], X.nbytes / 1e9, peak_gb() - before


def seconds_to_refuse(X: Any, y: Any, setting: dict[str, Any]) -> float:
    start = time.perf_counter()
    try:
        NeuralFDA(**setting).fit(X, y)
    except ValueError:
        return time.perf_counter() - start
    raise AssertionError(f"{setting} was not refused")


if __name__ == "__main__":
    rows = []
    for name, (model, shapes) in CASES.items():
        (small, _, little), (large, size, extra) = (isolated(run, model, shape) for shape in shapes)
        times = [f"{small:.1f}, {large:.1f}", f"{large / small:.1f}"]
        rows.append(
            [
                name,
                "{:,} by {:,}".format(*shapes[1]),
                *times,
                f"{size:.2f}",
                f"{little:.2f}, {extra:.2f}",
            ]
        )
    header = ["", "large X", "seconds: a tenth, all", "ratio", "X, GB", "GB beyond X: a tenth, all"]
    X, y = generate((2_000_000, 20))
    settings = [{"solver": "dual"}, {"gates": "all"}, {"recovery": "lp"}]
    slowest = max(seconds_to_refuse(X, y, setting) for setting in settings)
    publish(
        "scaling",
        table(header, rows),
        f'On 2,000,000 rows, the dual solver, `gates="all"` and the linear program are each '
        f"refused within {slowest:.2f} s.",
    )
