"""The paper's MNIST setting, the default and a fast setting, beside their peers."""

from typing import Any

import numpy as np
from common import evaluate, isolated, publish, table, timed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from nfda import NeuralFDA
from nfda._core.rows import ArrayRows
from nfda._network.relu import plain_problem
from nfda.datasets import load_dataset

COMMON: dict[str, Any] = {"random_state": 0, "verbose": False}
MODELS = {
    "LDA": LinearDiscriminantAnalysis(),
    "paper": NeuralFDA(n_gates=20, standardize=False, max_rank=None, **COMMON),
    "fast": NeuralFDA("poly", max_rank=80, beta=10, n_neighbors=6, **COMMON),
    "MLP": MLPClassifier(random_state=0),
    "default": NeuralFDA(**COMMON),
    "SVC": SVC(cache_size=1000),
}


def run(name: str) -> dict[str, float]:
    data = load_dataset("mnist")
    return evaluate(MODELS[name], data.X / 255, data.X_test / 255, data.y, data.y_test)


def operator_speed() -> tuple[float, float]:
    """GFLOP/s of cg's product S_W W in the paper's setting, and of a plain float32 product."""
    data, rng = load_dataset("mnist"), np.random.default_rng(0)
    rows = ArrayRows(data.X / 255, data.y, np.ones(60_000), np.arange(10))
    problem = plain_problem(rows, rng.normal(size=(785, 20)))
    W, A = rng.normal(size=(785 * 20, 9)), rng.random((3000, 3000), np.float32)
    times = [(timed(problem.scatter, W, "float32")[1], timed(np.dot, A, A)[1]) for _ in range(8)]
    ours, plain = np.median(times, axis=0)
    return 4 * 60_000 * W.size / ours / 1e9, 2 * 3000**3 / plain / 1e9


if __name__ == "__main__":
    results = {}
    for name in MODELS:
        results[name] = isolated(run, name)
        print(name, {key: f"{value:.4g}" for key, value in results[name].items()}, flush=True)
    formats = {
        "accuracy, %": ("accuracy", ".2f"),
        "log loss": ("log loss", ".3f"),
        "held-out log ratio": ("log ratio", ".1f"),
        "fit, s": ("fit", ".1f"),
        "predict, s": ("predict", ".2f"),
        "peak memory, GB": ("peak", ".2f"),
        "certificate gap": ("gap", ".1e"),
        "network against lifted log ratio": ("mismatch", ".0e"),
    }
    rows = [[n, *(format(r[key], f) for r in results.values())] for n, (key, f) in formats.items()]
    for label, key, peer in [
        ("fit", "fit", "LDA"),
        ("fit", "fit", "MLP"),
        ("predict", "predict", "SVC"),
    ]:
        shares = (f"{r[key] / results[peer][key]:.3g}" for r in results.values())
        rows.append([f"{label} time / {peer}'s", *shares])
    ours, plain = isolated(operator_speed)
    publish(
        "mnist",
        table(["", *results], rows),
        f"In the paper's setting, cg's product runs at {ours:.0f} GFLOP/s: {ours / plain:.0%} of a "
        f"plain float32 matrix product ({plain:.0f} GFLOP/s).",
    )
