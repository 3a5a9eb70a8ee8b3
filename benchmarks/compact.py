"""CompactFDA beside MLPs: accuracy, size, speed, and the gap to all networks."""

import sys
import timeit
import warnings
from typing import Any

import numpy as np
import pandas as pd
from common import DOCS, evaluate, isolated, publish, splits, table, timed
from matplotlib.figure import Figure
from sklearn.datasets import load_iris, make_classification, make_moons
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tabular import SETS

from nfda import CompactFDA, NeuralFDA
from nfda.datasets import load_dataset, make_spirals

COMMON: dict[str, Any] = {"random_state": 0, "verbose": False}
WIDTHS = {"digits": [20, 50, 100, 200], "letter": [52, 104, 208, 416]}


def mlp(width: int = 100) -> Any:
    return make_pipeline(StandardScaler(), MLPClassifier((width,), random_state=0))


def eight_tables() -> str:
    models = {"CompactFDA": CompactFDA(**COMMON), "MLP": mlp()}
    runs = pd.DataFrame(
        {"set": name, "model": label, **evaluate(model, *split)}
        for name in SETS
        for split in splits(name)
        for label, model in models.items()
    )
    means = runs.groupby(["model", "set"]).mean()
    ours, peer = (means.loc[label].loc[SETS] for label in models)
    for each in (ours, peer):
        each.loc["mean; seconds in all"] = {**each.mean(), "fit": each.fit.sum()}

    def cell(row: pd.Series) -> str:
        return f"{row.accuracy:.2f} / {row['log loss']:.3f} / {row.fit:.1f}"

    rows = [
        [name, cell(row), f"{row.neurons:.0f}", cell(peer.loc[name])]
        for name, row in ours.iterrows()
    ]
    return table(["accuracy % / log loss / seconds", "CompactFDA", "its neurons", "MLP"], rows)


def fine_tuned(model: CompactFDA, X: Any, y: Any) -> MLPClassifier:
    net = model.classifier_network()
    peer = MLPClassifier((net.n_neurons,), learning_rate_init=1e-4, random_state=0)
    peer.partial_fit(X, y, classes=model.classes_)
    peer.coefs_, peer.intercepts_ = [net.w1, net.w2], [net.b1, net.b2]
    for _ in range(20):
        peer.partial_fit(X, y)
    return peer


def microseconds(model: Any, row: Any) -> float:
    return 1e6 * min(timeit.repeat(lambda: model.predict(row), number=200, repeat=7)) / 200


def on_mnist(model: Any) -> dict[str, float]:
    data = load_dataset("mnist")
    return evaluate(model, data.X / 255, data.X_test / 255, data.y, data.y_test)


def deployed() -> str:
    runs = []
    for X, X_test, y, y_test in splits("digits"):
        X, X_test = X / 16, X_test / 16
        ours = CompactFDA(max_neurons=100, **COMMON).fit(X, y)
        peer = MLPClassifier(random_state=0).fit(X, y)
        scores = [100 * m.score(X_test, y_test) for m in (ours, peer, fine_tuned(ours, X, y))]
        delays = [microseconds(model, X_test[:1]) for model in (ours, peer)]
        runs.append([*scores, *delays, len(ours.to_onnx().SerializeToString()) / 1000])
    mean = np.mean(runs, axis=0)
    both = [isolated(on_mnist, m) for m in (CompactFDA(**COMMON), MLPClassifier(random_state=0))]
    rows = [
        ["digits: accuracy, %", *mean[:2].round(2)],
        ["digits: after fine-tuning, %", mean[2].round(2), ""],
        ["digits: one row, microseconds", *(f"{value:.0f}" for value in mean[3:5])],
        ["digits: ONNX file, KB", f"{mean[5]:.0f}", ""],
        ["MNIST: accuracy, %", *(f"{run['accuracy']:.2f}" for run in both)],
        ["MNIST: log loss", *(f"{run['log loss']:.3f}" for run in both)],
        ["MNIST: neurons", both[0]["neurons"], 100],
        ["MNIST: fit, s", *(f"{run['fit']:.1f}" for run in both)],
    ]
    return table(["", "CompactFDA", "MLP"], rows)


def gaps() -> str:
    spam = load_dataset("spambase")
    space = {"n_informative": 3, "n_redundant": 0, "n_classes": 3, "random_state": 0}
    cases = {
        "two spirals": (*make_spirals(120), "relu"),
        "moons": (*make_moons(1000, noise=0.2, random_state=0), "relu"),
        "three classes": (*make_classification(300, 3, **space), "relu"),
        "iris": (*load_iris(return_X_y=True), "relu"),
        "spambase, logged; squares": (np.log1p(spam.X), spam.y, "square"),
    }
    rows = []
    for name, (X, y, activation) in cases.items():
        model, seconds = timed(CompactFDA(activation, certify=True, **COMMON).fit, X, y)
        proof = model.certificate_
        shape = "{:,} by {}".format(*X.shape)
        rows.append([name, shape, proof.n_neurons, f"{proof.gap:.1e}", f"{seconds:.0f}"])
    return table(["", "X", "neurons", "gap", "seconds"], rows)


def against_width() -> str:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    rows = []
    for ax, (name, widths) in zip(figure.subplots(1, 2), WIDTHS.items(), strict=True):
        split = splits(name)[0]
        gates = [width // len(np.unique(split[2])) for width in widths]
        families = {
            "CompactFDA": [CompactFDA(max_neurons=width, **COMMON) for width in widths],
            "MLP": [mlp(width) for width in widths],
            "NeuralFDA, greedy": [NeuralFDA(gates="greedy", n_gates=n, **COMMON) for n in gates],
            "NeuralFDA, Gaussian": [NeuralFDA(n_gates=n, **COMMON) for n in gates],
        }
        colors = ["#D55E00", "#555555", "#0072B2", "#56B4E9"]
        for (label, models), color, marker in zip(families.items(), colors, "os^v", strict=True):
            runs = [evaluate(model, *split) for model in models]
            sizes = [run.get("neurons", width) for run, width in zip(runs, widths, strict=True)]
            ax.plot(sizes, [run["accuracy"] for run in runs], marker=marker, c=color, label=label)
            cells = (f"{r['accuracy']:.1f} with {n}" for r, n in zip(runs, sizes, strict=True))
            rows.append([name, label, *cells])
        ax.set(title=name, xscale="log", xlabel="neurons", ylabel="test accuracy, %")
        ax.set_xticks(widths, widths)
        ax.minorticks_off()
    figure.axes[0].legend()
    if "--write" in sys.argv:
        figure.savefig(DOCS / "accuracy_against_neurons.png", dpi=100)
    return table(["accuracy % with neurons", "", "narrowest", "", "", "widest"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    publish("compact", eight_tables())
    publish("deployed", deployed())
    publish("gaps", gaps())
    publish("widths", against_width())
