"""Measuring one model in a process of its own, and writing results into the docs."""

import multiprocessing
import os
import re
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.svm import SVC

from nfda import Certificate, fisher_ratio
from nfda.datasets import load_dataset

DOCS = Path(__file__).parent.parent / "docs"
UCR = (
    "Adiac Coffee ECG200 GunPoint ItalyPowerDemand Lightning7 Meat OSULeaf OliveOil Strawberry"
).split()
MULTIVARIATE = ["BasicMotions", "Epilepsy"]


def isolated(function: Any, *arguments: Any) -> Any:
    """Run in a fresh process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gb() -> float:
    if (status := Path("/proc/self/status")).exists():  # Linux's ru_maxrss includes the parent's
        return int(re.findall(r"VmHWM:\s+(\d+)", status.read_text())[0]) * 1024 / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9


def timed(function: Any, *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def evaluate(model: Any, X: Any, X_test: Any, y: Any, y_test: Any) -> dict[str, float]:
    """Fit a copy of the model, and measure it on the test rows."""
    warnings.simplefilter("ignore")
    model, fit = timed(clone(model).fit, X, y)
    peak = peak_gb()
    predicted, predict = timed(model.predict, X_test)
    result = {"accuracy": 100 * np.mean(predicted == y_test), "fit": fit, "predict": predict}
    result |= dict.fromkeys(["log loss", "log ratio", "gap", "mismatch", "steps"], np.nan)
    if hasattr(model, "predict_proba"):
        result["log loss"] = log_loss(y_test, model.predict_proba(X_test))
    if hasattr(model, "transform"):
        result["log ratio"] = fisher_ratio(model.transform(X_test), y_test, log=True)
    if proof := getattr(model, "certificate_", None):
        result |= {"gap": proof.gap, "neurons": proof.n_neurons}
    if isinstance(proof, Certificate):
        result["steps"] = getattr(getattr(model, "estimator_", model), "n_iter_", 1)
        result["mismatch"] = abs(proof.log_network_ratio - proof.log_lifted_ratio)
    return result | {"peak": peak}


def splits(name: str) -> list[Any]:
    """The set's customary split if this copy has one, and else several random ones."""
    if hasattr(datasets, f"load_{name}"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    else:
        data = load_dataset(name)
        X, y = data.X.astype(float), data.y
        if "X_test" in data:
            return [(X, data.X_test.astype(float), y, data.y_test)]
        print(f"This copy of {name} has no customary split, so random ones are used.")
    seeds = range(3 if len(y) > 1000 else 10)
    return [train_test_split(X, y, stratify=y, random_state=seed) for seed in seeds]


def data_file(name: str) -> Path:
    path = Path(os.environ.get("NFDA_DATA", ".")).expanduser() / name
    if not path.exists():
        sys.exit(f"Put {name} in the folder named by NFDA_DATA; docs/data.md describes it.")
    return path


def series_split(name: str) -> list[Any]:
    data = np.load(data_file(f"series/{name}.npz"))
    return [data[part] for part in ("X", "X_test", "y", "y_test")]


def svc_search(n_features: int) -> GridSearchCV:
    grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.1, 0.3, 1, 3]) / n_features}
    return GridSearchCV(SVC(), grid, cv=3, n_jobs=-1)


def table(header: list[str], rows: list[list[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = [["" if str(cell) == "nan" else str(cell) for cell in line] for line in lines]
    return "\n".join("| " + " | ".join(line) + " |" for line in cells)


def ratio_table(pairs: dict[str, tuple[Any, Any]]) -> str:
    """Ours over a peer's, by set. One set can make a total, so the median stands beside it."""
    rows = [
        [name, f"{np.sum(ours) / np.sum(peer):.2f}", f"{np.median(np.divide(ours, peer)):.2f}"]
        for name, (ours, peer) in pairs.items()
    ]
    return table(["nfda's", "in total", "median"], rows)


def publish(section: str, *parts: str) -> None:
    """Print the results; with --write, also put them between their marks in the docs."""
    text = "\n\n".join(parts)
    print(text, flush=True)
    if "--write" in sys.argv:
        page, mark = DOCS / "benchmarks.md", f"<!-- {section} -->"
        before, _, after = page.read_text().split(mark)
        page.write_text(f"{before}{mark}\n\n{text}\n\n{mark}{after}")
