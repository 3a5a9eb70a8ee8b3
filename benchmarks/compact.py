"""CompactFDA beside MLPs: accuracy, size, speed, and the gap to all networks."""

import sys
import timeit
import warnings
from typing import Any

import numpy as np
import pandas as pd
from common import DOCS, data_file, evaluate, isolated, publish, ratio_table, splits, table, timed
from matplotlib.figure import Figure
from sklearn.datasets import load_iris, make_classification, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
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
    ratios = ratio_table({"time over the MLP's": (ours.fit, peer.fit)})
    for each in (ours, peer):
        each.loc["mean; seconds in all"] = {**each.mean(), "fit": each.fit.sum()}

    def cell(row: pd.Series) -> str:
        return f"{row.accuracy:.2f} / {row['log loss']:.3f} / {row.fit:.1f}"

    rows = [
        [name, cell(row), f"{row.neurons:.0f}", cell(peer.loc[name])]
        for name, row in ours.iterrows()
    ]
    header = ["accuracy % / log loss / seconds", "CompactFDA", "its neurons", "MLP"]
    return f"{table(header, rows)}\n\n{ratios}"


def small_and_wide() -> dict[str, list[Any]]:
    """Five splits of each table, with 145 rows to train."""
    sources = {}
    for name in ["mfeat-factors", "texture", "cells"]:
        frame = pd.read_csv(data_file(f"tables/{name}.csv.gz"))
        y = np.unique(frame.pop("target"), return_inverse=True)[1]
        sources[name] = frame.to_numpy(float)[:, :60], y
        if y.max() > 1:
            sources[f"{name}, odd or even"] = sources[name][0], y % 2
    meats = pd.read_csv(data_file("regression/meats.csv.gz")).to_numpy()
    for parts, name in [(2, "meats, in halves"), (3, "meats, in thirds")]:
        sources[name] = meats[:, :-1], pd.qcut(meats[:, -1], parts, labels=False)
    return {
        name: [train_test_split(X, y, train_size=145, stratify=y, random_state=i) for i in range(5)]
        for name, (X, y) in sources.items()
    }


def few_rows() -> str:
    rows = []
    for name, five in small_and_wide().items():
        models = CompactFDA(**COMMON), mlp().set_params(mlpclassifier__max_iter=500)
        runs = [pd.DataFrame(evaluate(model, *split) for split in five) for model in models]
        cells = (f"{each.accuracy.mean():.1f} / {each['log loss'].mean():.2f}" for each in runs)
        rows.append([name, five[0][0].shape[1], *cells, runs[0].neurons.min()])
    return table(["accuracy % / log loss", "columns", "CompactFDA", "MLP", "fewest neurons"], rows)


def narrow_letter() -> str:
    """Is it the search that falls short, or the squared error?"""
    X, X_test, y, y_test = splits("letter")[0]
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    width = WIDTHS["letter"][0]
    ours = CompactFDA(max_neurons=width, **COMMON).fit(X, y)
    indicators = y[:, None] == ours.classes_
    squares = MLPRegressor(hidden_layer_sizes=(width,), max_iter=1000, random_state=0)
    squares.fit(X, indicators * np.sqrt(len(ours.classes_)))  # so that it does not stop early

    def with_free_rule(embed: Any) -> float:
        rule = make_pipeline(StandardScaler(), LogisticRegression(C=100, max_iter=1000))
        return rule.fit(embed(X), y).score(embed(X_test), y_test)

    scores = {
        "`CompactFDA`": ours.score(X_test, y_test),
        "its embedding, with a free logistic rule": with_free_rule(ours.transform),
        "an MLP on squared error, with that rule": with_free_rule(squares.predict),
        "an MLP on log loss": mlp(width).fit(X, y).score(X_test, y_test),
        "the same, starting from `CompactFDA`": fine_tuned(ours, X, y, 1e-3, 200).score(
            X_test, y_test
        ),
    }
    rows = [[name, f"{100 * score:.1f}"] for name, score in scores.items()]
    return table([f"letter, {width} neurons", "accuracy, %"], rows)


def fine_tuned(
    model: CompactFDA, X: Any, y: Any, rate: float = 1e-4, passes: int = 20
) -> MLPClassifier:
    net = model.classifier_network()
    peer = MLPClassifier((net.n_neurons,), learning_rate_init=rate, random_state=0)
    peer.partial_fit(X, y, classes=model.classes_)
    peer.coefs_, peer.intercepts_ = [net.w1, net.w2], [net.b1, net.b2]
    for _ in range(passes):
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
    publish("few rows", few_rows())
    publish("narrow", narrow_letter())
    publish("deployed", deployed())
    publish("gaps", gaps())
    publish("widths", against_width())
