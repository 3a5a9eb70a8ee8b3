"""NeuralFDA's defaults beside standard classifiers, on eight tables."""

import sys
from typing import Any

import numpy as np
from common import DOCS, evaluate, isolated, publish, ratio_table, splits, svc_search, table
from joblib import parallel_config
from matplotlib.figure import Figure
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from nfda import NeuralFDA
from nfda._plots.labels import add_labels

SETS = ["digits", "wine", "breast_cancer", "letter", "satimage", "spambase", "vowel", "vehicle"]


def models(n_rows: int, n_features: int) -> dict[str, Any]:
    nystroem = Nystroem(n_components=min(1000, n_rows // 4), random_state=0)
    peers = {
        "LDA": [LinearDiscriminantAnalysis()],
        "SVC": [SVC()],
        "SVC grid": [svc_search(n_features)],
        "MLP": [MLPClassifier(random_state=0)],
        "Boosting": [HistGradientBoostingClassifier(random_state=0)],
        "Nyström LDA": [nystroem, LinearDiscriminantAnalysis()],
    }
    scaled = {name: make_pipeline(StandardScaler(), *steps) for name, steps in peers.items()}
    return {"NeuralFDA": NeuralFDA(random_state=0, verbose=False)} | scaled


def run(method: str) -> list[dict[str, float]]:
    """One method's mean results on each set."""
    means = []
    for name in SETS:
        with parallel_config(backend="threading"):
            runs = [evaluate(models(*split[0].shape)[method], *split) for split in splits(name)]
        means.append({key: np.mean([result[key] for result in runs]) for key in runs[0]})
        print(method, name, {key: f"{value:.4g}" for key, value in means[-1].items()}, flush=True)
    return means


if __name__ == "__main__":
    results = {method: isolated(run, method) for method in models(4, 1)}

    def column(method: str, key: str) -> Any:
        return np.array([result[key] for result in results[method]])

    def by_set(key: str, digits: int, summary: Any = np.mean) -> str:
        methods = [m for m in results if not np.isnan(column(m, key)).all()]
        values = np.array([np.r_[column(m, key), summary(column(m, key))] for m in methods]).T
        names = [*SETS, f"**{summary.__name__}**"]
        rows = [[n, *(f"{v:.{digits}f}" for v in r)] for n, r in zip(names, values, strict=True)]
        return table(["", *methods], rows)

    costs = [
        ["predict, seconds in all", *(f"{column(m, 'predict').sum():.2f}" for m in results)],
        ["peak memory, GB", *(f"{column(m, 'peak').max():.2f}" for m in results)],
    ]
    gap, mismatch = (column("NeuralFDA", key).max() for key in ("gap", "mismatch"))
    times = {
        f"time over the {peer}'s": (column("NeuralFDA", "fit"), column(peer, "fit"))
        for peer in ("SVC grid", "MLP")
    }
    publish(
        "tabular",
        *("Accuracy, %:", by_set("accuracy", 2), "Log loss:", by_set("log loss", 3)),
        *("Held-out log Fisher ratio:", by_set("log ratio", 1)),
        *("Seconds to fit:", by_set("fit", 2, np.sum), table(["", *results], costs)),
        ratio_table(times),
        f"Largest certificate gap of a set: {gap:.0e}. Largest difference between the network's "
        f"log ratio and the lifted one: {mismatch:.0e}.",
    )

    ax = Figure(figsize=(6.5, 4), layout="constrained").subplots()
    points = np.array([[column(m, "fit").sum(), column(m, "accuracy").mean()] for m in results])
    colors = ["#D55E00" if method == "NeuralFDA" else "#0072B2" for method in results]
    ax.scatter(*points.T, color=colors)
    add_labels(ax, list(results), points, colors, points)
    ax.set(xscale="log", xlabel="seconds to fit all eight sets", ylabel="mean accuracy, %")
    ax.margins(0.12)
    if "--write" in sys.argv:
        ax.figure.savefig(DOCS / "accuracy_against_time.png", dpi=100)
