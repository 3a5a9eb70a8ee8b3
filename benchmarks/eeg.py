"""EEG and EMG, with whole runs held out, beside pyRiemann and common spatial patterns."""

import time
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from common import data_file, publish, table
from pyriemann.estimation import Covariances, ERPCovariances
from pyriemann.spatialfilters import CSP
from pyriemann.tangentspace import TangentSpace
from scipy.signal import butter, sosfiltfilt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits

from nfda import SeriesFDA

SEEDS = range(3)


class Task(NamedTuple):
    X: Any
    y: Any
    folds: list[Any]
    metric: str
    covariances: Any  # the recipe that the field uses for it


def band(X: Any, low: float, high: float, rate: float) -> Any:
    return sosfiltfilt(butter(4, [low, high], "band", fs=rate, output="sos"), X)


def two_bands(X: Any) -> Any:
    return np.concatenate([band(X, rate - 2, rate + 2, 128) for rate in (20, 30)], axis=1)


def tasks() -> Iterator[tuple[str, Task]]:
    plain = Covariances("oas")
    data = np.load(data_file("eeg/physionet_s001.npz"))
    X = band(data["X"].astype(float), 8, 30, 160)[:, :, 80:560:2]
    feet = np.isin(data["groups"], [5, 6, 9, 10, 13, 14])
    for name, own in ("fists or feet, %", feet), ("left or right hand, %", ~feet):
        folds = list(GroupKFold(6).split(X[own], groups=data["groups"][own]))
        yield name, Task(X[own], data["y"][own], folds, "accuracy", plain)
    for name, file, metric, recipe in [
        ("P300, AUC in %", "p300", "roc_auc", ERPCovariances(estimator="oas")),
        ("N170, AUC in %", "n170", "roc_auc", ERPCovariances(estimator="oas")),
        ("SSVEP, %", "ssvep", "accuracy", make_pipeline(FunctionTransformer(two_bands), plain)),
    ]:
        data = np.load(data_file(f"eeg/muse_{file}.npz"))
        folds = list(GroupKFold(3).split(data["X"], groups=data["groups"]))
        yield name, Task(data["X"].astype(float), data["y"], folds, metric, recipe)
    data = np.load(data_file("eeg/myo_emg.npz"))
    X, y, who = (np.r_[data[part], data[f"{part}_test"]] for part in ("X", "y", "groups"))
    later = np.arange(len(y)) >= len(data["y"])
    folds = [
        [np.flatnonzero((who == k) & part) for part in (~later, later)] for k in np.unique(who)
    ]
    yield "EMG gestures, %", Task(X.astype(float), y, folds, "accuracy", plain)


def measure(models: list[Any], task: Task) -> tuple[str, str]:
    """The mean score and the CPU seconds for one model; and the lifts that were chosen most."""
    start = time.process_time()
    scores, lifts = [], Counter()
    for model in models:
        for train, test in task.folds:
            model.fit(task.X[train], task.y[train])
            scores.append(get_scorer(task.metric)(model, task.X[test], task.y[test]))
            lifts[" and ".join(getattr(model, "lifts_", ""))] += 1
    seconds = (time.process_time() - start) / len(models)
    return f"{100 * np.mean(scores):.1f} / {seconds:.1f}", lifts.most_common(1)[0][0]


def row(name: str, task: Task) -> list[str]:
    ours, chosen = measure([SeriesFDA(random_state=seed, verbose=False) for seed in SEEDS], task)
    shapes = [SeriesFDA(lifts="shapes", random_state=seed, verbose=False) for seed in SEEDS]
    riemann = make_pipeline(task.covariances, TangentSpace(), LogisticRegression(max_iter=1000))
    csp = make_pipeline(Covariances("oas"), CSP(6), LinearDiscriminantAnalysis())
    return [name, ours, *(measure(each, task)[0] for each in (shapes, [riemann], [csp])), chosen]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        rows = [row(*each) for each in tasks()]
    header = ["score / seconds", "SeriesFDA", '`lifts="shapes"`', "pyRiemann", "CSP with LDA"]
    publish("eeg", table([*header, "our usual lifts"], rows))
