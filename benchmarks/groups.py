"""Eighty patients with ten near-copies each, judged on new patients."""

import numpy as np
from common import publish, table
from sklearn.base import clone
from sklearn.metrics import log_loss

from nfda import CompactFDA, FisherLDA, NeuralFDA, SparseLDA, TabularFDA

PATIENTS, VISITS, NEW, FEATURES, SEEDS = 80, 10, 2000, 30, 10
NETWORKS = [kind(random_state=0, verbose=False) for kind in (TabularFDA, NeuralFDA, CompactFDA)]


def losses(model: object, seed: int) -> list[float]:
    rng = np.random.default_rng(seed)
    y = np.arange(PATIENTS + NEW) % 2
    X = rng.normal(size=(len(y), FEATURES))
    X[:, :3] += 0.7 * y[:, None]
    groups = np.arange(PATIENTS).repeat(VISITS)
    visits = X[groups] + 0.1 * rng.normal(size=(len(groups), FEATURES))
    fits = [
        clone(model).fit(X[:PATIENTS], y[:PATIENTS]),
        clone(model).fit(visits, y[groups], groups=groups),
        clone(model).fit(visits, y[groups]),
    ]
    return [log_loss(y[PATIENTS:], fit.predict_proba(X[PATIENTS:])) for fit in fits]


if __name__ == "__main__":
    rows = []
    for model in [*NETWORKS, FisherLDA(), SparseLDA()]:
        means = np.mean([losses(model, seed) for seed in range(SEEDS)], axis=0)
        rows.append([f"`{type(model).__name__}`", *(f"{mean:.3f}" for mean in means)])
    header = ["log loss", "one row a patient", "all visits, with `groups`", "all visits, without"]
    publish("groups", table(header, rows))
