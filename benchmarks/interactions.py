"""A few columns that act together, among many useless ones."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from common import publish, table
from frames import MODELS, TEST_ROWS, measure
from sklearn.base import clone
from threadpoolctl import threadpool_limits

SEEDS = range(3)
# Each form's useful columns, which come first, and its label.
FORMS: dict[str, tuple[int, Callable[..., Any]]] = {
    "XOR": (2, lambda a, b: (a > 0) ^ (b > 0)),
    "XOR of two thresholds": (2, lambda a, b: (a > 0.5) ^ (b > -0.3)),
    "a product over 0.3": (2, lambda a, b: a * b > 0.3),
    "a switch between two": (3, lambda a, b, c: np.where(c > 0, a > 0, b > 0)),
    "a sum of two products": (4, lambda a, b, c, d: a * b + c * d > 0),
    "XOR of three": (3, lambda a, b, c: (a > 0) ^ (b > 0) ^ (c > 0)),
}
CASES = [(form, 2000, 20) for form in FORMS] + [
    ("XOR", 500, 20),
    ("XOR", 2000, 100),
    ("XOR", 10_000, 20),
    ("XOR", 10_000, 100),
    ("XOR of three", 10_000, 20),
]


def generated(form: str, n_rows: int, n_useless: int, seed: int) -> list[Any]:
    n_useful, label = FORMS[form]
    X = np.random.default_rng(seed).normal(size=(n_rows + TEST_ROWS, n_useful + n_useless))
    y = label(*X.T[:n_useful]).astype(int)
    return [X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:]]


def figures(case: tuple[str, int, int], seed: int) -> list[float]:
    X, X_test, y, y_test = generated(*case, seed)
    model = clone(MODELS["TabularFDA"]).fit(X, y)
    shuffled = clone(model).fit(X, np.random.default_rng(seed).permutation(y))
    base_rate = max(y.mean(), 1 - y.mean())
    return [
        100 * model.score(X_test, y_test),
        measure(MODELS["Boosting"], X, X_test, y, y_test)["accuracy"],
        100 * model.relevance_[: FORMS[case[0]][0]].sum(),
        100 * (shuffled.predict_proba(X_test).max(axis=1).mean() - base_rate),
    ]


def row(case: tuple[str, int, int]) -> list[Any]:
    means = np.mean([figures(case, seed) for seed in SEEDS], axis=0)
    return [case[0], f"{case[1]:,}", case[2], *(f"{value:.1f}" for value in means)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header = ["%", "rows", "useless columns", "TabularFDA", "Boosting", "useful share", "shuffled"]
    with threadpool_limits(1):
        publish("interactions", table(header, [row(case) for case in CASES]))
