"""How true a summary's scores and the prediction sets are, and how long one row takes."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from common import publish, table, timed
from frames import SMALL, CatBoost, split, table_names
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from nfda import TabularFDA

SETTINGS = [(0.8, True), (0.9, True), (0.95, True), (0.9, False)]
SERVED = ["phoneme", "adult", "credit-g", "sick", "splice"]


def optimism(model: TabularFDA, X_test: Any, y_test: Any) -> Any:
    """The summary's accuracy, AUC and log loss, less those of the test rows."""
    chances = model.predict_proba(X_test)
    areas = [roc_auc_score(y_test == k, chances[:, k]) for k in np.unique(y_test)]
    loss = log_loss(y_test, chances, labels=model.classes_)
    return model.summary().scores["model"] - [model.score(X_test, y_test), np.mean(areas), loss]


def optimism_table(fits: list[Any]) -> str:
    found = np.array([optimism(*each) for each in fits]).T
    rows = [
        [name, *(f"{middle(each):+.3f}" for middle in (np.mean, np.median, np.min, np.max))]
        for name, each in zip(["accuracy", "AUC", "log loss"], found, strict=True)
    ]
    return table(["the summary's, less the test rows'", "mean", "median", "least", "most"], rows)


def fitted(name: str) -> tuple[TabularFDA, Any, Any]:
    X, X_test, y, y_test = split(name, SMALL)
    return TabularFDA(random_state=0, verbose=False).fit(X, y), X_test, y_test


def coverages(model: TabularFDA, X_test: Any, y_test: Any) -> list[dict[str, float]]:
    sizes = np.bincount(y_test)
    found = []
    for coverage, by_class in SETTINGS:
        sets = model.predict_sets(X_test, coverage, by_class)
        held = sets[np.arange(len(y_test)), y_test]
        by_label = (np.bincount(y_test, held) / sizes)[sizes >= 30]
        shares = {"rows": 100 * held.mean(), "class": 100 * by_label.min()}
        found.append(shares | {"size": sets.sum(axis=1).mean()})
    return found


def sets_table(fits: list[Any]) -> str:
    results = [coverages(*each) for each in fits]
    lines = []
    for (coverage, by_class), each in zip(SETTINGS, zip(*results, strict=True), strict=True):
        found = pd.DataFrame(each)
        cells = [f"{found[key].mean():.1f} / {found[key].min():.1f}" for key in ("rows", "class")]
        lines.append([f"{coverage:.0%}", by_class, *cells, f"{found['size'].mean():.2f}"])
    covered = [f"{what} covered, %: mean / worst table" for what in ("rows", "worst class")]
    return table(["asked", "by_class", *covered, "classes in a set"], lines)


def serving(name: str, X: pd.DataFrame, y: Any) -> list[Any]:
    ours = TabularFDA(random_state=0, verbose=False).fit(X, y)
    peer = CatBoost().fit(X, y)
    row = X[:1]
    calls = [(ours, row), (ours, row.to_dict("records")), (peer.model_, peer.as_text(row))]
    times = [[timed(model.predict_proba, one)[1] for model, one in calls] for _ in range(200)]
    frame, dicts, catboost = 1000 * np.median(times, axis=0)
    return [name, X.shape[1], *(f"{ms:.2f}" for ms in (frame, dicts, catboost, frame / catboost))]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        fits = list(map(fitted, table_names()))
        publish("scores", optimism_table(fits))
        publish("sets", sets_table(fits))
        lines = [serving(name, *split(name, 500)[::2]) for name in SERVED]
        wide = pd.DataFrame(np.random.default_rng(0).integers(4, size=(200, 2000))).add_prefix("x")
        lines.append(serving("generated", wide, wide.x0 + wide.x1 > 3))
    header = ["", "columns", "TabularFDA, ms", "from a dict", "CatBoost, ms", "ratio"]
    publish("serving", table(header, lines))
