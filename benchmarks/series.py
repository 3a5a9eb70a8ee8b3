"""`SeriesFDA` beside MiniRocket and an MLP, on one thread and on all, and how its time grows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from aeon import datasets
from aeon.classification.convolution_based import MiniRocketClassifier
from common import MULTIVARIATE, UCR, publish, series_split, table, timed
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from nfda import SeriesFDA
from nfda.datasets import make_pulses

SEEDS = range(10)
SHIPPED = {
    "ACSF1": datasets.load_acsf1,
    "ArrowHead": datasets.load_arrow_head,
    "Chinatown, 42 series": datasets.load_unit_test,
    "JapaneseVowels": datasets.load_japanese_vowels,
    "PickupGestureWiimoteZ": datasets.load_pickup_gesture_wiimoteZ,
}


def split(name: str) -> list[Any]:
    if name not in SHIPPED:
        return series_split(name)
    (X, y), (X_test, y_test) = (SHIPPED[name](split=part) for part in ("train", "test"))
    return [X, X_test, y, y_test]


def for_peer(name: str, X: Any, X_test: Any) -> list[Any]:
    """The peers need one length, so they get zeros at the end. The MLP's rows are flat."""
    longest = max(row.shape[-1] for row in [*X, *X_test])

    def padded(row: Any) -> Any:
        return np.pad(np.atleast_2d(row), [(0, 0), (0, longest - row.shape[-1])])

    filled = [np.array(list(map(padded, part))) for part in (X, X_test)]
    return [part.reshape(len(part), -1) if name == "MLP" else part for part in filled]


def measure(name: str, seed: int, X: Any, X_test: Any, y: Any, y_test: Any) -> dict[str, float]:
    kind = {"SeriesFDA": SeriesFDA, "MiniRocket": MiniRocketClassifier, "MLP": MLPClassifier}[name]
    if kind is not SeriesFDA:
        X, X_test = for_peer(name, X, X_test)
    model, fit = timed(kind(random_state=seed).fit, X, y)
    predicted, predict = timed(model.predict, X_test)
    found = {"accuracy": 100 * np.mean(predicted == y_test), "seconds": fit + predict}
    if name != "MiniRocket":  # whose probabilities are 0 or 1
        found["log loss"] = log_loss(y_test, model.predict_proba(X_test))
    if kind is SeriesFDA:
        proof = model.certificate_
        found["mismatch"] = abs(proof.log_network_ratio - proof.log_lifted_ratio)
    return found


def results(sets: list[str], models: list[str]) -> pd.DataFrame:
    """The models take turns, so that a slow minute falls on all of them."""
    return pd.DataFrame(
        {"set": each, "model": name, "seed": seed} | measure(name, seed, *split(each))
        for each in sets
        for seed in SEEDS
        for name in models
    )


def accuracy_table(found: pd.DataFrame, groups: dict[str, list[str]]) -> str:
    means = found.groupby(["set", "model"]).mean()
    models = list(found.model.unique())
    lines = []
    for title, sets in groups.items():
        for label, chosen in [*((each, [each]) for each in sets), (f"**{title}**", sets)]:
            cells = []
            for name in models:
                own = means.loc[chosen].xs(name, level="model")
                parts = f"{own.accuracy.mean():.1f}", f"{own['log loss'].mean():.2f}"
                cells.append(" / ".join([*parts, f"{own.seconds.sum():.2f}"]).replace("nan", "-"))
            lines.append([label, *cells])
    return table(["accuracy % / log loss / seconds", *models], lines)


def growth() -> str:
    lines = []
    for n_rows, length in [(200, 1000), (200, 4000), (200, 16_000), (10_000, 128), (40_000, 128)]:
        X, y = make_pulses(n_rows, length=length, random_state=0)
        model, seconds = timed(SeriesFDA(random_state=0, verbose=False).fit, X, y)
        each = f"{seconds:.1f}", f"{1e6 * seconds / X.size:.1f}"
        lines.append([f"{n_rows:,}", f"{length:,}", model.plan_.solver, *each])
    return table(["rows", "length", "solver", "fit, s", "µs a point"], lines)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    warnings.simplefilter("ignore", FutureWarning)
    rivals = ["SeriesFDA", "MiniRocket"]
    results(["Coffee", "BasicMotions", "ArrowHead", "JapaneseVowels"], rivals)  # compiles Numba's
    groups = {"ten UCR sets": UCR, "two multivariate": MULTIVARIATE, "five more": list(SHIPPED)}
    with threadpool_limits(1):
        found = results([*UCR, *MULTIVARIATE, *SHIPPED], [*rivals, "MLP"])
    ten = found[found.set.isin(UCR)]
    by_seed = ten[ten.model == "SeriesFDA"].groupby("seed").accuracy.mean()
    one, every = (each.groupby("model").seconds.sum() for each in (ten, results(UCR, rivals)))
    publish(
        "series",
        accuracy_table(found, groups),
        f"On the ten sets, single seeds give {by_seed.min():.1f} to {by_seed.max():.1f}%. The time "
        f"is {one.SeriesFDA / one.MiniRocket:.2f} of MiniRocket's on one thread, and "
        f"{every.SeriesFDA / every.MiniRocket:.2f} with both at their default threads. In all "
        f"these fits the network's log ratio is within {found.mismatch.max():.0e} of the lifted.",
        growth(),
    )
