"""Which estimator suits spectra."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from common import data_file, evaluate, publish, series_split, table
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, train_test_split

from nfda import FisherLDA, NeuralFDA, SeriesFDA, SparseLDA


class PLSDA(ClassifierMixin, BaseEstimator):
    """Partial least squares on the classes' indicators; the largest output wins."""

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any) -> "PLSDA":
        self.classes_ = np.unique(y)
        self.pls_ = PLSRegression(self.n_components).fit(X, y[:, None] == self.classes_)
        return self

    def predict(self, X: Any) -> Any:
        return self.classes_[self.pls_.predict(X).argmax(axis=1)]


MODELS = {
    "FisherLDA": FisherLDA(),
    "SeriesFDA": SeriesFDA(random_state=0),
    "NeuralFDA": NeuralFDA(random_state=0),
    "SparseLDA": SparseLDA(),
    "PLS-DA": GridSearchCV(PLSDA(), {"n_components": [2, 3, 5, 8, 12, 16, 20]}),
}


def spectra() -> dict[str, tuple[Any, Any]]:
    found = {}
    for name in ("Coffee", "Meat", "OliveOil", "Strawberry"):
        X, X_test, y, y_test = series_split(name)
        found[name] = np.vstack([X, X_test]).astype(float), np.r_[y, y_test]
    meats = pd.read_csv(data_file("regression/meats.csv.gz")).to_numpy()
    for parts, name in [(2, "halves"), (3, "thirds")]:
        found[f"Tecator, fat in {name}"] = meats[:, :-1], pd.qcut(meats[:, -1], parts, labels=False)
    return found


def cells(scores: Any) -> list[str]:
    return [f"{accuracy:.1f} / {loss:.3f}".replace(" / nan", "") for accuracy, loss in scores]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    means = {}
    for name, (X, y) in spectra().items():
        splits = [
            train_test_split(X, y, test_size=0.5, stratify=y, random_state=s) for s in range(10)
        ]
        runs = [
            pd.DataFrame(evaluate(model, *each) for each in splits) for model in MODELS.values()
        ]
        means[name] = [run[["accuracy", "log loss"]].mean().to_numpy() for run in runs]
    means["**mean**"] = list(np.mean(list(means.values()), axis=0))
    lines = [[name, *cells(scores)] for name, scores in means.items()]
    publish("spectra", table(["accuracy % / log loss", *MODELS], lines))
