"""`ImageFDA` beside an MLP and a small convolutional network, on digits and on faces."""

from typing import Any

import numpy as np
import pandas as pd
from common import evaluate, isolated, publish, table, timed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from nfda import FisherLDA, ImageFDA, NeuralFDA
from nfda.datasets import load_dataset

COMMON: dict[str, Any] = {"random_state": 0, "verbose": False}


class SmallCNN(ClassifierMixin, BaseEstimator):
    """For MNIST: 16 and 32 filters of 5 by 5, each max-pooled, then a line. Five epochs of Adam."""

    def fit(self, X: Any, y: Any) -> "SmallCNN":
        import torch  # here, so that it does not count in the other models' memory
        from torch import nn

        torch.manual_seed(0)
        self.net_ = nn.Sequential(
            nn.Unflatten(1, (1, 28, 28)),
            *(nn.Conv2d(1, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(16, 32, 5), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Flatten(), nn.Linear(512, 10)),
        )
        optimiser = torch.optim.Adam(self.net_.parameters())
        images, labels = torch.tensor(X, dtype=torch.float32), torch.tensor(y, dtype=torch.long)
        for _ in range(5):
            for batch in torch.randperm(len(y)).split(64):
                optimiser.zero_grad()
                nn.functional.cross_entropy(self.net_(images[batch]), labels[batch]).backward()
                optimiser.step()
        return self

    def predict_proba(self, X: Any) -> Any:
        import torch

        with torch.no_grad():
            return self.net_(torch.tensor(X, dtype=torch.float32)).double().softmax(1).numpy()

    def predict(self, X: Any) -> Any:
        return self.predict_proba(X).argmax(axis=1)


def on_mnist(name: str, n_rows: int = 60_000) -> dict[str, float]:
    model = {
        "ImageFDA": ImageFDA(image_shape=(28, 28), **COMMON),
        "MLP": MLPClassifier(random_state=0),
        "small CNN": SmallCNN(),
    }[name]
    data = load_dataset("mnist")
    return evaluate(model, data.X[:n_rows] / 255, data.X_test / 255, data.y[:n_rows], data.y_test)


def digits() -> tuple[str, float]:
    results = {name: isolated(on_mnist, name) for name in ("ImageFDA", "MLP", "small CNN")}
    formats = {
        "accuracy, %": ("accuracy", ".2f"),
        "log loss": ("log loss", ".3f"),
        "fit, s": ("fit", ".0f"),
        "predict, s": ("predict", ".2f"),
        "peak memory, GB": ("peak", ".2f"),
        "network against lifted log ratio": ("mismatch", ".0e"),
    }
    rows = [[n, *(format(r[key], f) for r in results.values())] for n, (key, f) in formats.items()]
    shares = (f"{r['fit'] / results['MLP']['fit']:.2f}" for r in results.values())
    rows.append(["fit time / MLP's", *shares])
    return table(["MNIST", *results], rows), results["ImageFDA"]["fit"]


def faces() -> str:
    lines = []
    for name in ("yale", "olivetti"):
        data = load_dataset(name)
        X, first = np.unique(data.X / 255, axis=0, return_index=True)  # Yale has exact copies
        y = data.y[first]
        models = {
            "ImageFDA": ImageFDA(image_shape=tuple(data.image_shape), **COMMON),
            "NeuralFDA": NeuralFDA(**COMMON),
            "FisherLDA": FisherLDA(),
            "MLP": MLPClassifier(random_state=0),
        }
        for share in (0.3, 0.7):
            splits = [
                train_test_split(X, y, train_size=share, stratify=y, random_state=seed)
                for seed in range(5)
            ]
            runs = [pd.DataFrame(evaluate(m, *each) for each in splits) for m in models.values()]
            cells = [f"{run.accuracy.mean():.1f} / {run['log loss'].mean():.2f}" for run in runs]
            lines.append([f"{name}, {share:.0%} to train", *cells])
    return table(["accuracy % / log loss", *models], lines)


def seconds_for(side: int) -> float:
    X = np.random.default_rng(0).integers(256, size=(500, side, side), dtype=np.uint8)
    return timed(ImageFDA(**COMMON).fit, X, np.arange(500) % 2)[1]


if __name__ == "__main__":
    mnist, whole = digits()
    quarter = isolated(on_mnist, "ImageFDA", 15_000)["fit"]
    sides = ", ".join(f"{seconds_for(side):.1f} s at {side}" for side in (32, 64, 128, 256))
    publish(
        "images",
        mnist,
        faces(),
        f"All of MNIST takes {whole / quarter:.1f} times as long as a quarter of it. Five hundred "
        f"square images take {sides} pixels a side.",
    )
