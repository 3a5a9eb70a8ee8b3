"""The lifts of a series, its patterns, and `SeriesFDARegressor`."""

import tracemalloc

import matplotlib.pyplot as plt
import mne
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from helpers import assert_certified, assert_close
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from test_saving import share_stored

import nfda
from nfda import SeriesFDA, SeriesFDARegressor, fisher_ratio
from nfda._signals.recipes import LIFTS
from nfda.inspection import attributions
from nfda.plots import plot_evidence, plot_filters, plot_patterns

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MIXING = np.random.default_rng(0).normal(size=(5, 5))
NAMES = ["C3", "Cz", "C4", "$Pz$", "<Oz>"]
MODEL = SeriesFDA(random_state=0)
REGRESSOR = SeriesFDARegressor(random_state=0)
each_lift = pytest.mark.parametrize("lifts", [*LIFTS, list(LIFTS)], ids=str)


def trials(kind, n_rows=120, seed=0, n_classes=2):
    """The first of five mixed sources differs in its power, or in a response at a fixed time."""
    sources = np.random.default_rng(seed).normal(size=(n_rows, 5, 45))
    y = np.arange(n_rows) % n_classes
    if kind == "power":
        sources[:, 0] *= 1 + 0.6 * y[:, None]
    else:
        sources[:, 0, 20:30] += y[:, None] * 0.8
    return MIXING @ sources, y


def run_onnx(model, X):
    session = onnxruntime.InferenceSession(model.to_onnx(np.float64).SerializeToString())
    return session.run(None, {"X": X})


@each_lift
def test_a_lift_is_certified_saved_exported_and_explained(lifts, tmp_path):
    X, y = trials("power", 60, n_classes=3)
    new = trials("power", 20, seed=1)[0]
    model = SeriesFDA(lifts=lifts, n_gates=48, random_state=0).fit(X, y)
    assert_certified(model)
    assert_close(fisher_ratio(model.network_(X), y, log=True), model.certificate_.log_lifted_ratio)
    has_fixed_layer = lifts not in ("shapes", "timing")
    assert ("fixed layer" in model.certificate_.scope) == has_fixed_layer

    model.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert np.array_equal(loaded.patterns_, model.patterns_) and loaded.lifts_ == model.lifts_
    assert share_stored(X, tmp_path / "model.npz") < 0.1
    assert np.median(np.abs(run_onnx(model, new)[0] - model.transform(new))) < 1e-4
    assert run_onnx(model, new[:0])[1].shape == (0, 3)

    logs = model.predict_log_proba(new)
    first, second = np.argsort(-logs, axis=1).T[:2]
    changes = logs - logs[0]
    expected = changes[np.arange(20), first] - changes[np.arange(20), second]
    assert_close(attributions(model, new, baseline=new[:1]).sum(axis=(1, 2)), expected, 1e-5)
    assert_close(model._model.shares.sum(), 1)
    assert len(plot_filters(model, X[:10], n_filters=2).get_xticks()) == 2
    plt.close("all")


@pytest.mark.parametrize(("kind", "lift"), [("power", "squares"), ("evoked", "samples")])
def test_the_lift_and_the_pattern_suit_the_effect_at_any_seed(kind, lift):
    X, y = trials(kind, 200)
    models = [SeriesFDA(random_state=seed).fit(X, y) for seed in range(2)]
    for model in models:
        assert lift in model.lifts_ and model.pattern_kind_ == kind
        assert model.score(*trials(kind, 300, seed=1)) > 0.75
        assert LIFTS[lift] in repr(model.summary())
    assert np.array_equal(models[0].patterns_, models[1].patterns_)
    assert abs(models[0].patterns_[0] @ MIXING[:, 0]) > 0.9 * np.linalg.norm(MIXING[:, 0])


@pytest.mark.parametrize("kind", ["power", "evoked"])
def test_order_units_and_repeats_do_not_matter(kind, rng):
    X, y = trials(kind, 60)
    new = trials(kind, 20, seed=1)[0]
    units = np.array([1e-6, 1, 1e3, 2, 5])[:, None]
    order = rng.permutation(60)
    model = clone(MODEL).fit(X, y)
    other = clone(MODEL).fit((X[order] + 7) * units, y[order])
    assert_close(other.predict_proba((new + 7) * units), model.predict_proba(new), 1e-4)
    counts = rng.integers(1, 3, size=60)
    weighted = clone(MODEL).fit(X, y, counts)
    repeated = clone(MODEL).fit(X.repeat(counts, 0), y.repeat(counts))
    assert_close(weighted.predict_proba(new), repeated.predict_proba(new), 1e-4)
    assert_close(weighted.patterns_, repeated.patterns_, 1e-4)


@pytest.mark.parametrize("kind", ["power", "evoked"])
def test_artefacts_a_dead_channel_and_an_average_reference(kind, rng):
    def spoilt(X, y):
        X = np.concatenate([X, -X.sum(axis=1, keepdims=True), 0 * X[:, :1]], axis=1)
        X[::37, :6, 5:8] += 60 * np.array([1, 1, 1, -1, -1, -1])[:, None]
        return X, y

    model = clone(MODEL).fit(*spoilt(*trials(kind, 200)))
    new, y_new = spoilt(*trials(kind, 200, seed=1))
    assert model.score(new, y_new) > 0.7 and not model.patterns_[:, -1].any()
    assert np.median(np.abs(run_onnx(model, new)[1] - model.predict_proba(new))) < 1e-4


@pytest.mark.parametrize("seed", range(2))
def test_one_telling_channel_among_forty(seed, rng):
    X, y = rng.normal(size=(200, 40, 60)), np.arange(200) % 2
    X[:, 7] += 1.4 * np.sin(np.outer(0.5 + 0.2 * y, np.arange(60)) + rng.uniform(0, 7, (200, 1)))
    assert SeriesFDA(random_state=seed).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9


def test_hundreds_of_channels_take_little_memory(rng):
    X = rng.normal(size=(20, 300, 320)).astype(np.float32)
    tracemalloc.start()
    SeriesFDA(lifts=["squares", "samples"]).fit(X, np.arange(20) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes


def test_other_lengths():
    X, y = trials("power", 60)
    ragged = [each[:, : 30 + i % 15] for i, each in enumerate(X)]
    model = clone(MODEL).fit(ragged, y)
    assert "squares" in model.lifts_ and model.score(list(X), y) > 0.9
    model = SeriesFDA(lifts="squares").fit(ragged, y)
    assert_close(run_onnx(model, X)[1], model.predict_proba(X), 1e-6)
    with pytest.raises(ValueError, match="'timing' needs series of one length"):
        SeriesFDA(lifts="timing").fit(ragged, y)
    with pytest.raises(ValueError, match="each moment of series of length 45"):
        SeriesFDA(lifts="samples").fit(X, y).predict(ragged)


@pytest.mark.parametrize("lifts", ["square", [], ["auto", "shapes"], None, 3], ids=str)
@pytest.mark.parametrize("kind", [SeriesFDA, SeriesFDARegressor])
def test_wrong_lifts_are_refused(kind, lifts):
    with pytest.raises(ValueError, match="lifts"):
        kind(lifts=lifts).fit(*trials("power", 20))


def test_epochs_keep_their_names_and_not_their_stimulus_channel():
    X, y = trials("power", 60)
    X = np.concatenate([X, np.broadcast_to(y[:, None, None], (60, 1, 45))], axis=1)
    info = mne.create_info([*NAMES, "STI"], 100, ["eeg"] * 5 + ["stim"])
    info["bads"] = ["Cz"]
    epochs = mne.EpochsArray(X, info, verbose=False)
    model = SeriesFDA(lifts="squares").fit(epochs, y)
    kept = [0, 2, 3, 4]
    assert model.channel_names_.tolist() == [NAMES[i] for i in kept]
    expected = clone(model).fit(X[:, kept], y).predict_proba(X[:, kept])
    assert_close(model.predict_proba(epochs.copy().reorder_channels(NAMES[::-1])), expected)
    assert cross_val_score(model, epochs, y, cv=2).mean() > 0.7


def test_the_plots_name_the_channels():
    X, y = trials("evoked", 100)
    model = SeriesFDA(lifts="samples").fit([pd.DataFrame(each, index=NAMES) for each in X], y)
    assert [each.get_text() for each in plot_patterns(model).get_xticklabels()] == NAMES
    ax = plot_evidence(model, X, None)
    assert [each.get_text() for each in ax.get_yticklabels()] == NAMES
    assert_close(ax.images[0].get_array(), attributions(model, X).mean(axis=0))
    assert 20 <= ax.images[0].get_array().sum(axis=0).argmax() < 30
    plt.close("all")


def spectra(n_rows, seed):
    rng = np.random.default_rng(seed)
    t = np.linspace(0, 1, 50)
    y = rng.uniform(1, 3, n_rows)
    X = np.outer(y, np.exp(-(((t - 0.6) / 0.08) ** 2))) + np.outer(rng.normal(size=n_rows), 1 + t)
    return X + rng.normal(0, 0.1, X.shape), y


@pytest.fixture(scope="module")
def regressor():
    return clone(REGRESSOR).fit(*spectra(150, 0))


def test_the_regressor_predicts_covers_and_embeds(regressor):
    X, y = spectra(500, 1)
    low, high = regressor.predict_interval(X).T
    assert regressor.score(X, y) > 0.95 and 0.83 < np.mean((low <= y) & (y <= high)) < 0.97
    assert np.corrcoef(regressor.transform(X)[:, 0], y)[0, 1] > 0.9
    assert abs(regressor.certificate_.gap) < 1e-6
    assert regressor.summary().title.startswith("SeriesFDARegressor") and regressor.summary().lifts


def test_the_regressor_is_saved_exported_and_explained(regressor, tmp_path):
    X = spectra(20, 1)[0]
    regressor.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert np.array_equal(loaded.predict_interval(X), regressor.predict_interval(X))
    assert share_stored(spectra(150, 0)[0], tmp_path / "model.npz") < 0.1
    wanted = regressor.transform(X), regressor.predict(X), regressor.predict_interval(X)
    for found, expected in zip(run_onnx(regressor, X), wanted, strict=True):
        assert_close(found, expected, 1e-3)
    inner = regressor._model
    unclipped = inner.scale.restored(inner.explained(X)[:, 0])
    assert_close(attributions(regressor, X, baseline=X[:1]).sum(axis=1), unclipped - unclipped[0])


def test_other_units_widen_the_regressors_intervals(regressor):
    X = spectra(20, 1)[0]
    widths = [np.ptp(regressor.predict_interval(each), axis=1).mean() for each in (X, 1000 * X)]
    assert widths[1] > 10 * widths[0]


@pytest.mark.parametrize("grouped", [False, True])
def test_repeated_scans_do_not_flatter_the_intervals(grouped, rng):
    X, y = rng.normal(size=(580, 30)).cumsum(axis=1), rng.normal(size=580)
    groups = np.arange(80).repeat(4)
    scans = X[groups] + rng.normal(0, 0.01, (320, 30))
    model = SeriesFDARegressor(n_gates=64, random_state=0)
    low, high = (
        model.fit(scans, y[groups], groups=groups if grouped else None).predict_interval(X[80:]).T
    )
    assert np.mean((low <= y[80:]) & (y[80:] <= high)) > 0.8


@pytest.mark.parametrize("seed", range(16))
def test_any_shape_and_kind_of_values_is_certified(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(6, 30), rng.choice([1, 2, 9]), rng.integers(10, 20)
    noise = rng.normal(size=shape)
    flat = np.broadcast_to(noise[..., :1], shape)
    X = [noise, flat, noise > 1, noise.cumsum(axis=2).round() + 1e6][seed % 4].astype(float)
    model = clone(MODEL).fit(X, np.arange(len(X)) % 2)
    assert_certified(model)
    assert np.isfinite(model.patterns_).all() and np.isfinite(attributions(model, X)).all()


@pytest.mark.parametrize("kind", [SeriesFDARegressor, nfda.TabularFDARegressor])
def test_triplicate_scans_of_a_strong_signal_are_noticed(kind, rng):
    (X, y), (new, y_new) = spectra(40, 0), spectra(400, 1)
    scans = X.repeat(3, 0) + rng.normal(0, 0.003, (120, 50))
    low, high = kind(random_state=0).fit(scans, y.repeat(3)).predict_interval(new).T
    assert np.mean((low <= y_new) & (y_new <= high)) > 0.85


@pytest.mark.parametrize("n_products", [12, 60])
def test_a_tariff_is_not_taken_for_repeated_scans(n_products, rng):
    product = np.arange(360) % n_products
    X = pd.DataFrame({"product": [f"p{each}" for each in product], "noise": rng.normal(size=360)})
    y = rng.normal(size=n_products)[product]
    model = nfda.TabularFDARegressor(random_state=0).fit(X[:240], y[:240])
    assert model.score(X[240:], y[240:]) > 0.95


def test_a_column_of_names_beside_spectra_is_named():
    X, y = spectra(30, 0)
    with pytest.raises(ValueError, match="Column 'sample' holds text"):
        SeriesFDARegressor().fit(pd.DataFrame(X).add_prefix("nm").assign(sample="a"), y)


@pytest.mark.parametrize("n_groups", [2, 3, 8])
@pytest.mark.parametrize("kind", [SeriesFDARegressor, nfda.TabularFDARegressor])
def test_groups_that_differ_in_y_are_really_left_out(kind, n_groups):
    (X, y), (new, y_new) = spectra(96, 0), spectra(400, 1)
    groups = y.argsort().argsort() * n_groups // 96
    low, high = kind(random_state=0).fit(X, y, groups=groups).predict_interval(new).T
    assert np.mean((low <= y_new) & (y_new <= high)) > 0.85


def test_wavelengths_in_another_order_and_a_mistyped_y(tmp_path):
    X, y = spectra(120, 0)
    frame = pd.DataFrame(X, columns=np.linspace(900, 1300, 50))
    with pytest.warns(UserWarning, match="mistyped in row"):
        model = SeriesFDARegressor(n_gates=64, random_state=0).fit(frame, np.r_[9999, y[1:]])
    model.save(tmp_path / "model.npz")
    assert model.score(*spectra(200, 1)) > 0.8
    assert_close(nfda.load(tmp_path / "model.npz").predict(frame.iloc[:, ::-1]), model.predict(X))
    drawn = plot_evidence(model, X, 3).images[0].get_array()
    assert_close(drawn[0], attributions(model, X[3:4])[0])
    with pytest.raises(ValueError, match="One channel"):
        plot_patterns(model)
    plt.close("all")


def test_epochs_at_another_rate_or_with_a_new_bad_channel_are_refused():
    X, y = trials("power", 40)
    slow, quick = (
        mne.EpochsArray(X, mne.create_info(NAMES, rate, "eeg"), verbose=False)
        for rate in (100, 200)
    )
    model = SeriesFDA(lifts="squares").fit(slow, y)
    with pytest.raises(ValueError, match="200 Hz, and the model at 100"):
        model.predict(quick)
    slow.info["bads"] = ["Cz"]
    with pytest.raises(ValueError, match=r"Cz.*bads"):
        model.predict(slow)
