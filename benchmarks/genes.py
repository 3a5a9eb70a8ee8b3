"""The sparse estimators beside their peers, on five gene-expression sets."""

import warnings
from typing import Any

import numpy as np
from common import publish, table, timed
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from nfda import FisherLDA, PenalizedLDA, SparseLDA, SparseLDACV
from nfda.datasets import load_dataset

SETS = ["srbct", "lymphoma", "prostate", "brain", "golub"]


class WoodburyLDA(ClassifierMixin, BaseEstimator):
    """scikit-learn's LDA with shrinkage="auto", without its p by p matrices."""

    def fit(self, X: Any, y: Any) -> "WoodburyLDA":
        diagonal, roots = np.zeros(X.shape[1]), []
        means = np.array([X[y == k].mean(axis=0) for k in np.unique(y)])
        for k in np.unique(y):
            scaler = StandardScaler().fit(X[y == k])
            Z = scaler.transform(X[y == k])
            (n, p), gram = Z.shape, Z @ Z.T
            mean_variance, squares = gram.trace() / n / p, np.sum(gram**2) / n**2
            noise = (np.sum(gram.diagonal() ** 2) / n - squares) / n
            shrinkage = min(1, noise / (squares - p * mean_variance**2))  # Ledoit and Wolf
            diagonal += n / len(y) * shrinkage * mean_variance * scaler.scale_**2
            roots.append(np.sqrt((1 - shrinkage) / len(y)) * Z * scaler.scale_)
        R, scaled = np.vstack(roots), means / diagonal
        inner = np.eye(len(R)) + R / diagonal @ R.T
        self.coef_ = scaled - np.linalg.solve(inner, R @ scaled.T).T @ R / diagonal
        self.intercept_ = np.log(np.bincount(y) / len(y)) - np.sum(self.coef_ * means, axis=1) / 2
        return self

    def predict(self, X: Any) -> Any:
        return np.argmax(X @ self.coef_.T + self.intercept_, axis=1)


def search(model: Any, parameter: str, values: Any) -> GridSearchCV:
    """Three folds; the values run from sparsest to densest, so ties go to the sparsest."""
    pipeline = make_pipeline(StandardScaler(), model)
    return GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__{parameter}": values}, cv=3)


LOGISTIC = OneVsRestClassifier(LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0))
MODELS = {
    "group (default)": SparseLDA(),
    "group, no refit": SparseLDA(refit=False),
    "group, CV": SparseLDACV(cv=3, alphas=8),
    "logdet": SparseLDA("logdet"),
    "log": SparseLDA("log"),
    "elasticnet": SparseLDA("elasticnet"),
    "PenalizedLDA": PenalizedLDA(),
    "FisherLDA": FisherLDA(),
    "l1 logistic, CV": search(LOGISTIC, "estimator__C", np.geomspace(0.03, 1000, 10)),
    "shrunken centroids, CV": search(NearestCentroid(), "shrink_threshold", [4, 3, 2, 1, 0.5]),
    "shrinkage LDA": WoodburyLDA(),
}


def load(name: str) -> tuple[Any, Any]:
    data = load_dataset(name)
    X, y = data.X.astype(float), data.y
    if name == "golub":
        if "X_test" in data:
            X, y = np.vstack([X, data.X_test]), np.r_[y, data.y_test]
        X = np.log(np.clip(X, 100, 16_000))
        X = X[:, X.std(axis=0) > 1e-9]
    return X, y


def n_genes(model: Any) -> int:
    if hasattr(model, "get_support"):
        return model.get_support().sum()
    if not hasattr(model, "best_estimator_"):
        return getattr(model, "n_features_in_", None) or model.coef_.shape[1]
    last = model.best_estimator_[-1]
    if isinstance(last, NearestCentroid):
        return np.any(last.deviations_ != 0, axis=0).sum()
    return np.any([part.coef_[0] != 0 for part in last.estimators_], axis=0).sum()


def measure(model: Any, X: Any, y: Any, seed: int) -> tuple[float, int, float]:
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=seed)
    model, seconds = timed(clone(model).fit, X, y)
    return 100 * np.mean(model.predict(X_test) != y_test), n_genes(model), seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    # Methods take turns on each split, so that a change in the machine's load touches all alike.
    runs = [
        [[measure(model, X, y, seed) for model in MODELS.values()] for seed in range(10)]
        for X, y in map(load, SETS)
    ]
    rows = []
    for name, by_set in zip(MODELS, np.mean(runs, axis=1).transpose(1, 0, 2), strict=True):
        error, genes, seconds = by_set.mean(axis=0)
        cells = [f"{e:.1f} / {g:.0f}" for e, g, _ in by_set]
        rows.append([name, *cells, f"**{error:.1f} / {genes:.0f}**", f"{seconds:.3f}"])

    X, y = load("srbct")
    slow, theirs = timed(LinearDiscriminantAnalysis("lsqr", "auto").fit, X, y)
    fast = WoodburyLDA().fit(X, y)
    np.testing.assert_allclose(fast.coef_, slow.coef_, atol=1e-6 * np.abs(slow.coef_).max())
    ours = np.median([timed(FisherLDA().fit, X, y)[1] for _ in range(9)])
    publish(
        "genes",
        table(["error % / genes", *SETS, "mean", "seconds"], rows),
        f"On srbct, `FisherLDA()` fits in {1000 * ours:.0f} ms and scikit-learn's shrinkage LDA in "
        f"{theirs:.1f} s, {theirs / ours:.0f} times as long.",
    )
