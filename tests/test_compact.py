"""What is particular to CompactFDA. The tests of every estimator cover the rest."""

import re
from pathlib import Path

import dask.array as da
import numpy as np
import onnx
import pandas as pd
import pytest
from helpers import assert_close
from scipy.special import softmax
from sklearn.datasets import load_digits, make_moons
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import nfda
from nfda import CompactFDA, TabularFDA, theory
from nfda._core.rows import ArrayRows
from nfda._core.summary import summarise
from nfda._network.rank import _rounded
from nfda._ridge.basis import identity_basis
from nfda.datasets import make_spirals

MOONS = make_moons(150, noise=0.2, random_state=0)


def fitted(X, y, *arguments, **settings):
    return CompactFDA(*arguments, random_state=0, **settings).fit(X, y)


def test_the_gap_covers_all_networks_only_when_it_says_so():
    proved, searched = (
        fitted(*MOONS, weight_decay=0.003, certify=certify).certificate_
        for certify in (True, False)
    )
    assert proved.covers_all_networks and proved.gap < 0.01 and "any width" in proved.scope
    assert not searched.covers_all_networks and "local search" in searched.scope
    assert proved.lower_bound <= proved.objective <= searched.objective + 1e-9
    assert max(proved.own_gap, searched.gap) < 1e-8


@pytest.mark.parametrize("activation", ["relu", "square"])
def test_a_budget_of_neurons_is_hard_and_shows_in_the_gap(activation, rng):
    X = rng.normal(size=(200, 2))
    y = np.abs(X[:, 0]) > np.abs(X[:, 1]) ** 2
    free, tight = (
        fitted(X, y, activation, weight_decay=0.003, max_neurons=most).certificate_
        for most in ("auto", 1)
    )
    assert tight.n_neurons == 1 < free.n_neurons and tight.covers_all_networks
    assert tight.lower_bound <= free.objective and tight.gap > 0.05 > free.gap


def test_a_search_that_is_cut_short_still_bounds(monkeypatch):
    full = fitted(*MOONS, weight_decay=0.003).certificate_
    monkeypatch.setattr("nfda._compact.exchange.SPHERE_WORK", 2e4)
    short = fitted(*MOONS, weight_decay=0.003).certificate_
    assert short.lower_bound < full.lower_bound and short.gap > 0.05


def test_squares_reach_the_nuclear_norm_optimum(rng):
    import cvxpy as cp

    X = rng.normal(size=(80, 6))
    y = (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int)
    S, U = theory.class_scores(np.bincount(y) / 80)[y, 0], theory.with_ones(X)
    Z = cp.Variable((7, 7), symmetric=True)
    error = cp.sum_squares(S - cp.sum(cp.multiply(U @ Z, U), axis=1) - cp.Variable()) / 160
    optimum = cp.Problem(cp.Minimize(error + 0.05 * cp.normNuc(Z))).solve(cp.CLARABEL)
    proof = fitted(X, y, "square", weight_decay=0.05, standardize=False).certificate_
    assert proof.lower_bound - 1e-7 <= optimum <= proof.objective + 1e-7 and proof.gap < 1e-3


def test_the_path_goes_on_past_the_linear_networks():
    X, y = make_spirals(120)
    assert fitted(X, y, certify=False).score(X, y) > 0.95


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"activation": "tanh"}, "activation"),
        ({"weight_decay": 0}, "weight_decay"),
        ({"max_neurons": 0}, "max_neurons"),
        ({"certify": True}, "rank up to 6"),
        ({"certify": True, "activation": "square"}, "two classes"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        fitted(*load_digits(return_X_y=True), **settings)


def test_dask_and_a_request_beyond_memory_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="in memory"):
        fitted(da.from_array(MOONS[0]), MOONS[1])
    monkeypatch.setenv("NFDA_MEMORY_GB", "0.001")
    with pytest.raises(ValueError, match="fewer rows"):
        fitted(*load_digits(return_X_y=True))


def test_too_much_decay_says_so():
    with pytest.warns(UserWarning, match="leaves no neuron"):
        model = fitted(*MOONS, weight_decay=100.0)
    assert_close(model.predict_proba(MOONS[0]), np.full((150, 2), 0.5))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_it_is_an_ordinary_network(n_classes):
    X, y = load_digits(n_class=n_classes, return_X_y=True)
    X, X_new, y, y_new = train_test_split(X / 16, y, random_state=0)
    model = fitted(X, y)
    net = model.classifier_network()
    w1, b1, w2, b2, rows = map(np.float32, (net.w1, net.b1, net.w2, net.b2, X_new))
    logits = np.maximum(rows @ w1 + b1, 0) @ w2 + b2
    assert_close(softmax(logits, axis=1), model.predict_proba(X_new), 1e-4)
    graph = onnx.shape_inference.infer_shapes(model.to_onnx()).graph
    kinds = [each.data_type for each in graph.initializer]
    kinds += [each.type.tensor_type.elem_type for each in graph.value_info]
    assert onnx.TensorProto.DOUBLE not in kinds

    page = (Path(__file__).parent.parent / "docs" / "saving.md").read_text("utf-8")
    names = {"np": np, "MLPClassifier": MLPClassifier, "net": net, "X": X, "y": y}
    exec(re.search(r"```python\n(mlp = .*?)```", page, re.S)[1], names)
    mlp = names["mlp"]
    assert_close(mlp.predict_proba(X_new), model.predict_proba(X_new))
    for _ in range(20):
        mlp.partial_fit(X, y)
    assert mlp.score(X_new, y_new) >= model.score(X_new, y_new) - 0.01


def test_inside_a_table(rng, tmp_path):
    frame = pd.DataFrame({"dose": rng.lognormal(size=400), "drug": rng.choice(["a", "b"], 400)})
    y = (frame.dose > 1) == (frame.drug == "a")
    model = TabularFDA(CompactFDA(max_neurons=12), random_state=0).fit(frame[:300], y[:300])
    assert model.score(frame[300:], y[300:]) > 0.9 and model.certificate_.n_neurons <= 12
    model.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict_proba(frame), model.predict_proba(frame))


def test_units_beyond_float32_are_refused():
    with pytest.raises(ValueError, match="standardize=False"):
        fitted(1e20 * MOONS[0], MOONS[1], standardize=False)
    with pytest.raises(ValueError, match="float64"):
        fitted(1e-45 * MOONS[0], MOONS[1], certify=False).to_onnx()


def test_the_limit_on_threads_is_restored():
    with threadpool_limits(2):
        before = threadpool_info()
        fitted(*MOONS, certify=False)
        assert threadpool_info() == before


def test_rounding_the_basis_keeps_directions_of_every_size(rng):
    X = rng.normal(size=(200, 4)) * [1, 1, 1, 1e-6]
    summary = summarise(ArrayRows(X, np.arange(200) % 2, np.ones(200), np.arange(2)))
    mixing = rng.normal(size=(4, 3)) * [1, 1e-6, 1] / summary.deviation[:, None]
    basis = identity_basis(4).then(mixing)
    for rounded, exact in zip(_rounded(basis, summary)(X).T, basis(X).T, strict=True):
        assert_close(rounded, exact, 0.05)


def test_a_small_wide_table_goes_one_step_past_the_paths_choice(monkeypatch, rng):
    y = np.arange(120) % 2
    X = (rng.normal(size=(120, 30)) + y[:, None] / 2).cumsum(axis=1)
    further = CompactFDA(random_state=0).fit(X, y)
    monkeypatch.setattr("nfda._compact.path.FAIR_SAMPLE", 0)
    plain = CompactFDA(random_state=0).fit(X, y)
    assert_close(further.weight_decay_ * np.sqrt(10), plain.weight_decay_)
