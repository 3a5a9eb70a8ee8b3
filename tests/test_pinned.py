"""Outputs and public signatures that a change to the code's structure must not move.

After a change that is meant to move an output, run this file as a script to store the new ones.
Lines may be added to signatures.txt. A line there may gain optional arguments, and an argument
may become optional; nothing else.
"""

import inspect
import re
from dataclasses import astuple
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from sklearn.base import clone, is_regressor

from nfda import (
    CompactFDA,
    FisherLDA,
    ImageFDA,
    NeuralFDA,
    PenalizedLDA,
    SeriesFDA,
    SparseLDA,
    SparseLDACV,
    TabularFDA,
    TabularFDARegressor,
)
from nfda.inspection import input_importance

PINNED = Path(__file__).parent / "pinned"
SHAPES = {
    "small": (120, 5),
    "tall": (2400, 4),
    "wide": (36, 150),
    "long": (7000, 12),
    "table": (600, 5),
    "long table": (9000, 5),
    "signal": (90, 42),
}
FEW = {"n_gates": 6, "random_state": 0}
CASES = {  # the estimator, the shape of its data, and the number of batches (0 for one `fit`)
    "fisher": (FisherLDA(), "small", 0),
    "fisher_classical": (FisherLDA(1, beta=0, priors=[0.2, 0.3, 0.5]), "small", 0),
    "fisher_wide": (FisherLDA(within="summed"), "wide", 0),
    "fisher_stream": (FisherLDA(standardize=True), "small", 3),
    "relu": (NeuralFDA(random_state=0), "small", 0),
    "relu_wide": (NeuralFDA(max_rank=10, **FEW), "wide", 0),
    "relu_sampled": (NeuralFDA(standardize=True, **FEW), "tall", 0),
    "relu_cg": (NeuralFDA(solver="cg", within="summed", **FEW), "small", 0),
    "relu_cg_long": (NeuralFDA(solver="cg", n_gates=150, random_state=0), "long", 0),
    "relu_unpenalised": (NeuralFDA(beta=0, solver="dual", **FEW), "small", 0),
    "relu_min_norm": (NeuralFDA(recovery="min_norm", standardize=False, **FEW), "small", 0),
    "relu_neighbors": (NeuralFDA(n_neighbors=4, n_components=1, **FEW), "small", 0),
    "relu_greedy": (NeuralFDA(gates="greedy", **FEW), "small", 0),
    "relu_stream": (NeuralFDA(max_rank=3, **FEW), "small", 3),
    "poly": (NeuralFDA("poly", poly_coef=(0.5, 1.0, 2.0)), "small", 0),
    "poly_stream": (NeuralFDA("poly"), "small", 3),
    "group": (SparseLDA(), "wide", 0),
    "group_short": (SparseLDA(max_features=4, n_components=1, refit=False), "wide", 0),
    "logdet": (SparseLDA("logdet"), "wide", 0),
    "log": (SparseLDA("log"), "wide", 0),
    "elasticnet": (SparseLDA("elasticnet"), "wide", 0),
    "cv": (SparseLDACV(alphas=4, cv=3), "wide", 0),
    "penalized": (PenalizedLDA(max_features=8), "wide", 0),
    # With less decay, the processor's rounding decides which local optimum the search finds.
    "compact": (CompactFDA(weight_decay=0.1, random_state=0), "small", 0),
    "compact_square": (CompactFDA("square", random_state=0), "small", 0),
    "series": (SeriesFDA(lifts="shapes", random_state=0), "signal", 0),
    "image": (ImageFDA(image_shape=(6, 7), random_state=0), "signal", 0),
    "tabular": (TabularFDA(ensemble=False, random_state=0), "table", 0),
    "tabular_sparse": (TabularFDA(SparseLDA(max_features=3)), "table", 0),
    "tabular_learned": (TabularFDA(ensemble=False, random_state=0), "long table", 0),
    "regressor": (TabularFDARegressor(ensemble=False, random_state=0), "table", 0),
    "regressor_sampled": (TabularFDARegressor(ensemble=False, random_state=0), "tall", 0),
    "regressor_learned": (TabularFDARegressor(ensemble=False, random_state=0), "long table", 0),
    "fisher_groups": (FisherLDA(), "small", 0),
    "relu_groups": (NeuralFDA(random_state=0), "small", 0),
    "tabular_groups": (TabularFDA(ensemble=False, random_state=0), "table", 0),
    "regressor_groups": (TabularFDARegressor(ensemble=False, random_state=0), "table", 0),
}
# These end an iteration at a tolerance, or search in float32, so their last digits vary by machine.
ITERATIVE = {"relu_cg_long": 1e-2, "compact": 2e-2, "compact_square": 2e-2}
ITERATIVE |= {"tabular_learned": 2e-2, "regressor_learned": 2e-2, "regressor_sampled": 1e-4}
ATTRIBUTES = (
    "priors_ beta_ beta_curve_ gates_ components_ mean_ patterns_ alpha_ alphas_ cv_losses_ "
    "cv_errors_ feature_importances_"
).split()


def as_table(X, y, rng):
    """With gaps, a crowded category, a code, dates and sentences."""
    table = pd.DataFrame(X).add_prefix("x")
    told = np.where(rng.rand(len(y)) < 0.7, y, rng.randint(3, size=len(y)))
    table["x4"] = table.x4.where(table.x3 < 3)
    table["shop"] = [f"s{3 * rng.randint(40) + k}" for k in told]
    table["code"] = 3 * rng.randint(10, size=len(y)) + np.where(table.x2 > 2, y, told)
    table["day"] = pd.to_datetime(np.round(100 * table.x0 + 50 * told), unit="D")
    table["note"] = [f"w{rng.randint(30)} w{rng.randint(30)} topic{k}" for k in told]
    return table


def outputs(name):
    model, shape, n_batches = CASES[name]
    model = clone(model)
    rng = np.random.RandomState(0)  # unlike a Generator's, its stream never changes
    n, d = SHAPES[shape]
    y = np.arange(n + 8) % 4 % 3
    X = rng.normal(size=(n + 8, d)) + 1.5 * np.eye(3, d)[y] + 2
    weights = rng.randint(1, 4, size=n)
    number = X[:, 0] * X[:, 1] + y
    X = as_table(X, y, rng) if shape.endswith("table") else X
    y = number if is_regressor(model) else y
    groups = np.arange(n) // 5 if name.endswith("groups") else None
    for i in range(n_batches):
        batch = slice(i * n // n_batches, (i + 1) * n // n_batches)
        model.partial_fit(X[batch], y[batch], sample_weight=weights[batch])
    if not n_batches:
        model.fit(X[:n], y[:n], weights, groups)
    found = {key: getattr(model, key, None) for key in ATTRIBUTES}
    if isinstance(model, SeriesFDA):
        del found["patterns_"]  # test_lifts.py checks them against known sources
    found["embedding"] = model.transform(X[n:])
    if is_regressor(model):
        found["prediction"] = model.predict(X[n:])
        found["interval"] = model.predict_interval(X[n:])
        found["objective"] = model.certificate_.objective
    else:
        found["probabilities"] = model.predict_proba(X[n:])
    if shape != "signal":
        found["importance"] = input_importance(model, X[n:])  # training rows can lie on a kink
    if isinstance(model, CompactFDA):
        found["objective"] = model.certificate_.objective
    if name in ITERATIVE:  # a neuron's kink may move past a row
        del found["importance"]
    if isinstance(model, NeuralFDA):
        found["certificate"] = astuple(model.certificate_)[1:4]
    return {f"{name}.{key}": value for key, value in found.items() if value is not None}


@pytest.mark.parametrize("name", CASES)
def test_outputs(name):
    stored = np.load(PINNED / "outputs.npz")
    found = outputs(name)
    assert set(found) == {key for key in stored if key.startswith(f"{name}.")}
    for key, value in found.items():
        assert_close(value, stored[key], ITERATIVE.get(name, 1e-6))


def signature_of(dotted):
    """The arguments and defaults of a public name, or None for an attribute."""
    module, _, path = dotted.partition(":")
    found = import_module(module)
    for name in path.split("."):
        found = getattr(found, name)
    if not callable(found):
        return None
    parameters = inspect.signature(found).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def test_signatures():
    for line in (PINNED / "signatures.txt").read_text().splitlines():
        name, arguments = re.fullmatch(r"([^(]+)(\(.*\))?", line).groups()
        assert signature_of(name) == arguments, name


if __name__ == "__main__":
    everything = {key: value for name in CASES for key, value in outputs(name).items()}
    np.savez_compressed(PINNED / "outputs.npz", **everything)
