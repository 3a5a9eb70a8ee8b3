"""The plan, without data, and the seams that the solvers stand on."""

import ast
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import nfda
from nfda import FisherLDA, NeuralFDA, SparseLDA, TabularFDA
from nfda._core.rows import ArrayRows
from nfda._core.samples import tuning_sample
from nfda._core.summary import summarise
from nfda._numerics.compute import HOST
from nfda._ridge.basis import Basis, identity_basis, with_bias
from nfda._ridge.lift import picked
from nfda._ridge.plan import TABULAR_EFFORT, Effort, Request, Sizes, make_plan
from nfda._ridge.problem import Penalty, Problem
from nfda._ridge.products import Factors
from nfda._ridge.solve import solve

EFFORTS = st.sampled_from([Effort(), TABULAR_EFFORT])
POWERS = st.floats(0, 1)


@settings(max_examples=1500, derandomize=True, deadline=None)
@given(POWERS, POWERS, POWERS, EFFORTS, st.sampled_from(Sizes._fields[1:]))
def test_effort_changes_gradually(rows, columns, classes, effort, grown):
    n, d, n_targets = int(10 * 1e7**rows), int(5 * 1e4**columns), int(5 * 100**classes) - 4
    small = Sizes(n, n, d, d, n_targets)
    large = small._replace(**{grown: int(1.2 * getattr(small, grown))})
    gates = [make_plan(sizes, Request(effort=effort)).n_gates for sizes in (small, large)]
    assert max(gates) <= 1.5 * min(gates)


def test_a_plan_is_shown_and_saved(blobs, tmp_path):
    for model in (NeuralFDA(), FisherLDA(), TabularFDA()):
        model.fit(*blobs[:2]).save(tmp_path / "model.npz")
        assert nfda.load(tmp_path / "model.npz").plan_ == model.plan_
        assert " ".join(repr(model.plan_).split()) in " ".join(str(model.summary()).split())
    network = model.estimator_
    assert (model.plan_.n_gates, model.plan_.solver) == (
        network.gates_.shape[1],
        network.plan_.solver,
    )
    assert not hasattr(TabularFDA(SparseLDA()).fit(*blobs[:2]), "plan_")


def test_a_plain_network_is_the_tables_single_one(blobs):
    X, y = blobs[:2]
    found = [
        TabularFDA(random_state=0, **settings).fit(X, y).predict_proba(X)
        for settings in ({"ensemble": False}, {"estimator": NeuralFDA()})
    ]
    assert np.array_equal(*found)


@dataclass(frozen=True)
class Waves:
    """A lift that no solver has heard of."""

    basis: Basis
    shape = 3, 4

    def lifted(self, X, compute=HOST, memo=None, rows=...):
        features = self.basis(picked(X, rows))
        return Factors(np.cos(features), with_bias(features))


@dataclass(frozen=True)
class Errors:
    error: float
    loss: float


@dataclass(frozen=True)
class Amount:
    """Targets that are no classes: a number, which here is a function of the row."""

    cv_units: object
    center: float = 0.0
    size: float = 1.0

    def values(self, rows):
        return (np.abs(rows.X[:, :1] * rows.X[:, 1:2]) - self.center) / self.size

    def factors(self, rows):
        return np.ones(len(rows.weights))

    def among(self, sample):
        raw = Amount(self.cv_units).values(sample)[:, 0]
        center = np.average(raw, weights=sample.weights)
        return replace(self, center=center, size=np.sqrt(sample.weights @ (raw - center) ** 2))

    def score_held_out(self, outputs, sample):
        return Errors(*[np.sum((outputs - self.values(sample)) ** 2)] * 2)

    def verified(self, problem, regression):
        return type("Verified", (), {"gap": 0.0, "regression": regression})


@pytest.mark.parametrize("solver", ["primal", "dual", "cg"])
def test_a_new_lift_and_new_targets_need_no_change_to_a_solver(solver, rng, monkeypatch):
    monkeypatch.setattr("nfda._ridge.plan.DIRECT_TUNING_SIDE", 4)
    monkeypatch.setattr("nfda._ridge.solve.LEAST_EXACT_BLOCK", 4)
    X = rng.normal(size=(200, 3))
    rows = ArrayRows(X, np.zeros(200, int), np.ones(200), np.arange(1))
    summary = summarise(rows)
    tuning = tuning_sample(rows, summary)
    lift, targets = Waves(identity_basis(3)), tuning.run(Amount(summary.cv_units).among)
    plan = make_plan(Sizes(200, 200, 3, 3, 1), Request(solver), lift.shape)
    found = solve(Problem(rows, summary, lift, targets), plan, Penalty(2.0), tuning).regression
    peer = Ridge(2.0).fit(lift.lifted(X).written(), targets.values(rows)[:, 0])
    assert_close(found.weights[:, 0], peer.coef_)
    assert 0 < found.held_out.error < 1


def test_no_ridge_solver_names_a_lift_or_class_scores():
    folder = Path(nfda.__file__).parent / "_ridge"
    for name in "cg dual fit inverses penalty primal problem solve".split():
        tree = ast.parse((folder / f"{name}.py").read_text("utf-8"))
        names = {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        assert not names & {"ReluLift", "PolyLift", "LinearLift", "class_scores", "ClassScores"}
