"""`SeriesFDA` and `ImageFDA`: what they compute, and what leaves that unchanged."""

import pickle
import tracemalloc

import numpy as np
import onnxruntime
import pytest
from helpers import assert_certified, assert_close
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.signal import correlate
from sklearn.base import clone
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

import nfda
from nfda import ImageFDA, NeuralFDA, SeriesFDA, fisher_ratio
from nfda._numerics import budgets
from nfda._signals.lift import Bank
from nfda.datasets import make_pulses
from nfda.inspection import attributions

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def example(name, n_rows=60, seed=0):
    """A model, and rows whose class sets the period of a wave that lies anywhere in them."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3

    def wave(k, *shape):
        phase = rng.uniform(0, 6)
        return np.sin(np.arange(shape[-1]) * (0.4 + 0.5 * k) + phase) + rng.normal(0, 0.5, shape)

    series = SeriesFDA(n_gates=48, random_state=0)
    images = ImageFDA(n_gates=24, random_state=0)
    model, row = {
        "series": (series, lambda k: wave(k, 60)),
        "channels": (series, lambda k: wave(k, 3, 40)),
        "ragged": (series, lambda k: wave(k, 2, rng.integers(30, 38))),
        "grey": (images, lambda k: wave(k, 12, 15)),
        "colour": (images, lambda k: np.moveaxis(wave(k, 3, 16, 30), 0, 2)),
        "gated": (clone(images).set_params(max_rank=2), lambda k: wave(k, 12, 15)),
    }[name]
    X = [row(k) for k in y]
    return model, X if name == "ragged" else np.array(X), y


every = pytest.mark.parametrize("name", ["series", "channels", "ragged", "grey", "colour", "gated"])


def taken(X, rows):
    return [X[i] for i in rows] if isinstance(X, list) else X[rows]


@every
def test_the_plain_network_is_certified_and_is_what_predicts(name):
    model, X, y = example(name)
    _, new, y_new = example(name, 150, seed=1)
    assert model.fit(X, y).score(new, y_new) > 0.9
    assert_certified(model)
    ratio = fisher_ratio(model.network_(X), y, log=True)
    assert_close(ratio, model.certificate_.log_lifted_ratio)
    assert_close(model.network_(new), model.transform(new))
    assert model.plan_.n_gates == model.n_gates and "patch" not in model.summary().title


def test_the_network_is_an_ordinary_convolution():
    model, X, y = example("channels")
    network = model.fit(X, y).network_
    basis = network.front.basis
    row = (X[0] - basis.center[:, None]) * basis.scale[:, None]
    out = 0
    for bank in network.banks:
        window = bank.window
        for kernel, bias, weights in zip(
            window.kernels(bank.filters), bank.filters[-1], bank.weights, strict=True
        ):
            spread = np.zeros((len(kernel), window.span[1]))
            spread[:, :: window.dilation] = kernel[:, 0]
            padded = np.pad(row[window.channels], [(0, 0), window.pads[1]])
            inputs = correlate(padded, spread, "valid", "direct")[0, :: window.stride] + bias
            out = out + np.maximum(inputs, 0).mean() * weights[0]
        out = out + bank.offsets[0]
    assert_close(out, model.transform(X[:1])[0])


def test_a_vast_range_of_sizes_is_still_certified(rng):
    """Mostly faint wobbles, which crowd the gates' boundaries, and a few huge surges."""
    _, X, y = example("series", 120)
    X = np.tile(X, 5) * 10 ** rng.uniform(-5, 0, (120, 1))
    X[::7, 100:103] += 30
    proof = SeriesFDA(random_state=0).fit(X, y).certificate_
    assert_close(proof.log_network_ratio, proof.log_lifted_ratio)


def test_a_steep_gate_gets_less_say_and_the_certificate_holds(monkeypatch):
    model, X, y = example("series")

    def rounding():
        banks = model.fit(X, y).network_.banks
        return sum(np.abs(b.filters).sum(0) @ np.abs(b.weights).sum((1, 2)) for b in banks)

    before = rounding()
    monkeypatch.setattr("nfda._signals.chooser.LARGEST_NEURON", 1.0)
    assert rounding() < before / 1.5
    assert_certified(model)


def test_the_certificate_notices_a_wrong_network(monkeypatch):
    real = Bank.steep_gates
    monkeypatch.setattr(Bank, "steep_gates", lambda *given: real(*given) / 1e4)
    model, X, y = example("series")
    with pytest.warns(UserWarning, match="separates the network"):
        model.fit(X, y)


@pytest.mark.parametrize(
    "name, settings, said, unsaid",
    [
        ("series", {}, ["48 activation patterns", "all positions", "3 leading"], "fixed layer"),
        ("series", {"max_rank": None}, ["48 activation patterns"], "leading"),
        ("series", {"max_rank": 0}, ["to a bias alone"], "leading"),
        ("grey", {}, ["24 random filters", "2 by 2 regions", "fixed layer"], "patterns"),
        ("gated", {}, ["24 activation patterns", "2 leading", "fixed layer"], "random"),
    ],
)
def test_the_scope_names_the_family(name, settings, said, unsaid):
    model, X, y = example(name)
    scope = model.set_params(**settings).fit(X, y).certificate_.scope
    assert all(words in scope for words in said) and unsaid not in scope


def test_a_pulse_is_found_anywhere_with_believable_probabilities():
    X, y = make_pulses(90, noise=0.4, random_state=0)
    new, y_new = make_pulses(600, noise=0.4, random_state=1)
    model = SeriesFDA(random_state=0).fit(X, y)
    accuracy = model.score(new, y_new)
    assert accuracy > 0.8 > 0.6 > NeuralFDA(random_state=0).fit(X, y).score(new, y_new)
    assert abs(model.predict_proba(new).max(axis=1).mean() - accuracy) < 0.06


@every
def test_order_units_and_repeats_do_not_matter(name, rng):
    model, X, y = example(name)
    new = example(name, 12, seed=1)[1]
    weights = rng.integers(3, size=len(y))
    expected = clone(model).fit(X, y, weights).predict_proba(new)
    factors = {"channels": [[1e-4], [1], [1e5]], "ragged": [[30], [0.01]], "colour": [255, 1, 0.1]}

    def converted(X):
        return [(row + 40) * factors.get(name, 7) for row in X]

    rows = rng.permutation(np.repeat(np.arange(len(y)), weights))
    model.fit(converted(taken(X, rows)), y[rows])
    assert_close(model.predict_proba(converted(new)), expected, 1e-5)


@every
def test_batches_threads_and_memory_of_rows_do_not_matter(name, monkeypatch):
    model, X, y = example(name)
    expected = clone(model).fit(X, y).transform(X)
    monkeypatch.setattr(budgets, "CHUNK_ENTRIES", 2000)
    monkeypatch.setattr(
        budgets, "rows_that_fit", lambda width: 9 if width in (96, 192, 288) else 200
    )
    with threadpool_limits(2):
        assert_close(model.fit(X, y).transform(X), expected)
    assert_close(model.transform(taken(X, [7])), expected[7:8])


@pytest.mark.parametrize("name", ["series", "grey"])
def test_many_rows_take_the_primal(name):
    model, X, y = example(name, 2300)
    assert model.fit(X, y).plan_.solver == "primal" and model.score(X, y) > 0.95
    assert_certified(model)


def test_the_lifted_patches_are_never_whole():
    X, y = make_pulses(100, length=4000, random_state=0)
    tracemalloc.start()
    SeriesFDA(n_gates=128, random_state=0).fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.size * 128 / 10  # a tenth of the gates' inputs alone


@pytest.mark.parametrize("name", ["series", "grey"])
def test_groups_keep_near_copies_from_flattering_the_rule(name, rng):
    model, X, _ = example(name, 40)
    groups = np.arange(160) // 4
    y = rng.integers(2, size=40)[groups]
    X = X[groups] + rng.normal(0, 0.02, X[groups].shape)
    new, y_new = example(name, 200, seed=1)[1], np.arange(200) % 2
    alone, together = (
        log_loss(y_new, model.fit(X, y, groups=g).predict_proba(new)) for g in (None, groups)
    )
    assert together < 0.8 and alone < 1


def test_priors_class_weights_and_components():
    model, X, y = example("series")
    model.set_params(n_components=1, class_weight={0: 0}, priors=[0, 0.9, 0.1]).fit(X, y)
    assert model.transform(X).shape == (60, 1) and not model.predict_proba(X)[:, 0].any()
    assert_close(model.priors_, [0, 0.9, 0.1])


@every
def test_it_saves_and_pickles(name, tmp_path):
    model, X, y = example(name)
    model.fit(X, np.array(["ash", "elm", "oak"])[y]).save(tmp_path / "model.npz")
    for again in nfda.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(again.predict_proba(X), model.predict_proba(X))
        assert again.certificate_ == model.certificate_ and again.plan_ == model.plan_
        assert again.get_params() == model.get_params()


@every
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_onnx_convolves_and_agrees(name, dtype):
    model, X, y = example(name)
    offset = 1e7 if dtype == np.float64 else 0
    exported = model.fit([row + offset for row in X], y).to_onnx(dtype)
    assert "Conv" in {node.op_type for node in exported.graph.node}
    runtime = onnxruntime.InferenceSession(exported.SerializeToString())
    for row in example(name, 6, seed=1)[1]:
        batch = np.array([row + offset] * 2, dtype)
        batch[1].flat[3] = np.nan
        embedding, probabilities, label = runtime.run(None, {"X": batch})
        assert_close(embedding[:1], model.transform(batch[:1]), 1e-3)
        assert_close(probabilities[:1], model.predict_proba(batch[:1]), 1e-3)
        assert label.tolist() == [*model.predict(batch[:1]), -1]


@every
def test_the_evidence_sums_to_the_log_odds(name):
    model, X, y = example(name)
    model.fit(X, y > 0)
    odds = model.decision_function(X)
    found = attributions(model, X, target=True)
    assert [row.shape for row in found] == [row.shape for row in X]
    rest = odds - [row.sum() for row in found]
    assert np.ptp(rest) < 1e-5 * np.ptp(odds)
    if name != "ragged":
        found = attributions(model, X, target=False, baseline=X[:1])
        assert_close(found.reshape(len(X), -1).sum(axis=1), odds[0] - odds)


def test_the_evidence_in_an_image_lies_on_its_mark(rng):
    X, y = rng.normal(0, 0.2, (81, 40, 48)), np.arange(81) % 2
    corners = [*rng.integers(32, size=(80, 2)), (28, 6)]
    for image, k, (i, j) in zip(X, y, corners, strict=True):
        image[i : i + 8, j : j + 8] += np.eye(8)[:: 1 if k else -1] * 2
    found = attributions(ImageFDA(n_gates=64, random_state=0).fit(X[:80], y[:80]), X[80:])[0]
    assert_close(np.unravel_index(found.argmax(), found.shape), (32, 10), 0.15)


@settings(max_examples=20, derandomize=True, deadline=None, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["auto", 0, 2, None]))
def test_any_shape_and_kind_of_values_is_certified(seed, of_series, max_rank):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 8))
    sides = rng.integers(size, 40, size=2)
    channels = int(rng.integers(1, 5))
    shape = (channels, sides[0] + 4) if of_series else (*sides, channels)
    X = rng.standard_t(rng.choice([2, 30]), size=(int(rng.integers(6, 40)), *shape))
    X = [X, X.round(), X > 1, X.cumsum(axis=2)][rng.integers(4)]
    X[:2] = 0
    y = np.arange(len(X)) % 3
    kind = SeriesFDA if of_series else ImageFDA
    model = kind(patch_size=size, n_gates=int(rng.integers(1, 12)), max_rank=max_rank)
    assert_certified(model.set_params(random_state=seed).fit(X, y))
    assert_close(model.network_(X), model.transform(X))
