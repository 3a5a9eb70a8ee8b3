"""The fast paths against the paper's dense algorithms."""

import warnings

import cvxpy
import numpy as np
import pytest
from helpers import assert_certified, assert_close, assert_same_model
from scipy.linalg import eigh
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from nfda import NeuralFDA, fisher_ratio
from nfda._network.relu import ReluLift
from nfda.datasets import make_spirals
from nfda.theory import lift_poly, lift_relu, with_ones

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
SOLVERS = ["primal", "dual", "cg"]


def random_problem(seed):
    rng = np.random.default_rng(seed)
    n_classes, d = rng.integers(2, 6), rng.integers(3, 7)
    y = np.repeat(np.arange(n_classes), rng.integers(15, 60, n_classes))
    X = rng.normal(size=(len(y), d)) + 0.7 * rng.normal(size=(n_classes, d))[y]
    gates = rng.normal(size=(d + 1, rng.integers(2, 7)))
    return X, y, gates, tuple(rng.normal(size=3)), 10 ** rng.uniform(-3, 2)


def dense_optimum(lifted, y, beta, within, n_components):
    classes = [lifted[y == k] - lifted.mean(axis=0) for k in np.unique(y)]
    scatter = sum(np.cov(c.T) * (len(c) - 1 if within == "pooled" else 1) for c in classes)
    between = sum(len(c) * np.outer(c.mean(axis=0), c.mean(axis=0)) for c in classes)
    if within == "summed" and len(classes) == 2:
        between = between * len(y) / len(classes[0]) / len(classes[1])
    values, vectors = eigh(between, scatter + beta * np.eye(len(scatter)))
    return np.log(values[-n_components:]).sum(), lifted @ vectors[:, -n_components:]


def forward_pass(net, X):
    t, (a, b, c) = (X - net.center) @ net.w1 + net.b1, net.poly_coef
    return (
        np.maximum(t, 0) if net.activation == "relu" else a * t**2 + b * t + c
    ) @ net.w2 + net.b2


@pytest.mark.parametrize("within", ["pooled", "summed"])
@pytest.mark.parametrize("activation", ["relu", "poly"])
@pytest.mark.parametrize("seed", range(12))
def test_every_solver_matches_the_dense_optimum(seed, activation, within):
    X, y, gates, coef, beta = random_problem(seed)
    width = y.max() if seed % 3 else 1
    lifted = lift_relu(with_ones(X), gates) if activation == "relu" else lift_poly(X, coef)
    optimum, outputs = dense_optimum(lifted, y, beta, within, width)
    shared = dict(gates=gates, poly_coef=coef, beta=beta, within=within, n_components=width)
    models = [NeuralFDA(activation, solver=s, standardize=False, **shared) for s in SOLVERS]
    for model in models:
        proof = model.fit(X, y).certificate_
        ratio = fisher_ratio(forward_pass(model.network_, X), y, within=within, log=True)
        assert ratio == pytest.approx(fisher_ratio(outputs, y, within=within, log=True), abs=1e-6)
        assert [proof.log_network_ratio, proof.log_lifted_ratio] == pytest.approx(
            [ratio] * 2, abs=1e-6
        )
        assert [proof.log_objective, proof.log_upper_bound] == pytest.approx(
            [optimum] * 2, abs=1e-6
        )
        assert_same_model(model, X, models[0], X)
        assert_close(model.transform(X[::-1] * 1.3), forward_pass(model.network_, X[::-1] * 1.3))


@pytest.mark.parametrize("recovery", ["lp", "min_norm"])
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", range(4))
def test_recoveries_agree_on_the_training_rows(seed, solver, recovery):
    X, y, gates, _, beta = random_problem(seed)
    model = NeuralFDA(gates=gates, beta=beta, solver=solver, recovery=recovery).fit(X, y)
    assert_certified(model)
    assert_close(model.transform(X), NeuralFDA(gates=gates, beta=beta).fit_transform(X, y))


@pytest.mark.parametrize("solver", ["primal", "dual"])
@pytest.mark.parametrize("seed", range(6))
def test_no_penalty_matches_least_squares(seed, solver):
    X, y, gates, _, _ = random_problem(seed)
    lifted = lift_relu(with_ones(X), gates)
    lifted -= lifted.mean(axis=0)
    outputs = lifted @ np.linalg.lstsq(lifted, np.eye(y.max() + 1)[y, 1:], rcond=1e-10)[0]
    model = NeuralFDA(gates=gates, beta=0, solver=solver).fit(X, y)
    assert_certified(model)
    assert model.certificate_.log_objective == pytest.approx(
        fisher_ratio(outputs, y, log=True), abs=1e-6
    )


@pytest.mark.parametrize("max_iter", [1, 2, 4])
def test_stopping_early_warns_and_still_bounds_the_optimum(max_iter, rng):
    X, y = load_digits(return_X_y=True)
    X, gates = X / 16 - 0.3, rng.normal(size=(65, 16))
    optimum, _ = dense_optimum(lift_relu(with_ones(X), gates), y, 0.5, "pooled", 9)
    model = NeuralFDA(gates=gates, beta=0.5, standardize=False, solver="cg", max_iter=max_iter)
    with pytest.warns(ConvergenceWarning, match="gap"):
        proof = model.fit(X, y).certificate_
    assert proof.log_objective < optimum < proof.log_upper_bound and model.n_iter_ == max_iter
    assert proof.log_network_ratio == pytest.approx(proof.log_lifted_ratio, abs=1e-6)


@pytest.mark.parametrize("tol", [0.3, 1e-3, 1e-10])
def test_cg_with_held_out_rows_reaches_its_tolerance(tol):
    X, y = load_digits(return_X_y=True)
    shared = dict(n_gates=20, random_state=0)
    model = NeuralFDA(solver="cg", tol=tol, **shared).fit(X[:1500], y[:1500])
    exact = NeuralFDA(solver="primal", beta=model.beta_, **shared).fit(X[:1500], y[:1500])
    assert model.certificate_.gap <= tol
    proof, best = model.certificate_, exact.certificate_.log_objective
    assert proof.log_objective - 1e-8 <= best <= proof.log_upper_bound + 1e-8
    # Their rules are fitted on different rows: a third held out, and each one left out.
    assert model.score(X[1500:], y[1500:]) > exact.score(X[1500:], y[1500:]) - 0.01


def test_a_broken_network_is_caught(monkeypatch, blobs):
    def lazy_recovery(*arguments):
        ray = real(*arguments)
        return type(ray)(ray.basis, ray.gates, ray.weights, 1e-9 * ray.steps, ray.offset)

    real = ReluLift.network
    monkeypatch.setattr(ReluLift, "network", lazy_recovery)
    with pytest.warns(ConvergenceWarning, match="network's log Fisher ratio"):
        NeuralFDA(n_gates=10, random_state=0).fit(*blobs[:2])


@pytest.mark.parametrize("solver", ["primal", "dual"])
def test_interpolation_is_reported_as_infinite_and_stays_tame(solver):
    X, y = make_spirals(60)
    model = NeuralFDA(n_gates=200, beta=0, solver=solver, random_state=0).fit(X, y)
    proof = model.certificate_
    assert proof.log_network_ratio == proof.log_lifted_ratio == proof.log_upper_bound == np.inf
    assert proof.gap == 0 and model.score(X, y) == 1
    assert np.abs(model.transform(X + 0.01)).max() < 1e4


def test_all_patterns_reach_the_best_function_on_a_degenerate_grid(rng):
    sites = np.array([(i, j) for i in range(3) for j in range(3)])
    visits, y = rng.integers(9, size=300), rng.integers(3, size=300)
    model = NeuralFDA(gates="all", beta=0).fit(sites[visits], y)
    assert model.gates_.shape == (3, 58) and "all two-layer" in model.certificate_.scope
    best = fisher_ratio(np.eye(9)[visits], y, log=True)
    assert model.certificate_.log_network_ratio == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("standardize", ["auto", False])
def test_rows_on_a_boundary_count_as_on(rng, standardize):
    X, y = rng.integers(-2, 3, size=(300, 3)), rng.integers(3, size=300)
    gates = np.array([[1, 0, 0, 0], [1, -1, 0, 0], [0, 1, 1, -1], [0, 0, 0, -1], [0, 0, 0, 1]]).T
    model = NeuralFDA(gates=gates, beta=0, standardize=standardize).fit(X, y)
    best = fisher_ratio(lift_relu(with_ones(X), gates), y, log=True)
    assert model.certificate_.log_network_ratio == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("coef", [(1, 1, 0), (0, 2, 1), (1, 0, 3)])
def test_polynomial_on_symmetric_data(rng, coef):
    half = rng.normal(size=(50, 3))
    X, y = np.vstack([half, -half]), np.tile(half[:, 0] * half[:, 1] > 0, 2)
    model = NeuralFDA("poly", poly_coef=coef, beta=0.1, standardize=False).fit(X, y)
    assert_certified(model)
    assert model.score(X, y) > 0.8 if coef[0] else not model.transform(X).any()


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_polishing_never_loses(load):
    X, y = load(return_X_y=True)
    with pytest.warns(ConvergenceWarning):
        mlp = MLPClassifier((5,), max_iter=30, random_state=0).fit(X, y)
    gates = np.vstack([mlp.coefs_[0], mlp.intercepts_[0]])
    theirs = fisher_ratio(np.maximum(with_ones(X) @ gates, 0) @ mlp.coefs_[1], y, log=True)
    assert NeuralFDA(gates=gates, beta=0).fit(X, y).certificate_.log_network_ratio >= theirs


def test_a_models_gates_and_beta_reproduce_it(blobs):
    X, y, _, _ = blobs
    model = NeuralFDA(n_gates=30, random_state=1).fit(X, y)
    assert_same_model(NeuralFDA(gates=model.gates_, beta=model.beta_).fit(X, y), X, model, X)


def test_greedy_gates_beat_twice_as_many_gaussian_ones():
    (X, y), new = (make_spirals(2000, noise=0.04, random_state=seed) for seed in (0, 1))
    greedy = NeuralFDA(n_gates=12, gates="greedy", random_state=0).fit(X, y)
    assert_certified(greedy)
    assert greedy.score(*new) > NeuralFDA(n_gates=24, random_state=0).fit(X, y).score(*new)


def test_dropped_directions_are_declared(blobs):
    scope = NeuralFDA(max_rank=2, n_gates=5).fit(*blobs[:2]).certificate_.scope
    assert "2 input directions" in scope and "penalised" in scope


def test_progress_bar(blobs, capsys):
    NeuralFDA(n_gates=5, verbose=False).fit(*blobs[:2])
    assert capsys.readouterr().err == ""
    NeuralFDA(n_gates=5, verbose=True).fit(*blobs[:2])
    assert "NeuralFDA" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["fails", "inaccurate"])
def test_trouble_in_the_cone_program_names_a_setting(fault, blobs, monkeypatch):
    def solve(program, *arguments):
        if fault == "fails":
            raise cvxpy.SolverError("Solver 'CLARABEL' failed.")
        real(program, *arguments)
        program._status = cvxpy.OPTIMAL_INACCURATE
        warnings.warn("Solution may be inaccurate.", stacklevel=1)

    real = cvxpy.Problem.solve
    monkeypatch.setattr(cvxpy.Problem, "solve", solve)
    with warnings.catch_warnings(action="error"):
        with pytest.raises(ValueError if fault == "fails" else UserWarning, match="recovery='ray'"):
            NeuralFDA(n_gates=2, recovery="lp").fit(*blobs[:2])


def test_nearly_blank_columns_are_solved_like_any_others(rng):
    X, y = rng.normal(size=(3000, 130)), np.arange(3000) % 3
    X[:, :60] += 0.2 * y[:, None]
    X[:, 50:] *= rng.random((3000, 80)) < 0.02
    model = NeuralFDA(n_gates=10, beta=50.0, standardize=False, tol=1e-5, random_state=0)
    exact = clone(model).set_params(solver="primal").fit(X, y)
    model.set_params(solver="cg").fit(X, y)
    assert model.plan_.precision == "float32"
    assert_close(model.transform(X), exact.transform(X), 1e-2)
    assert_certified(model)
