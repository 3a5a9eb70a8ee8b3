"""Series and images as people keep them, what is refused, and their pictures."""

import dask.array as da
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_certified, assert_close
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from test_signals import every, example

from nfda import FisherLDA, ImageFDA, SeriesFDA, evaluation, inspection, plots

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "kept",
    [
        lambda X: X[:, None],
        np.ndarray.tolist,
        lambda X: [pd.Series(row) for row in X],
        lambda X: pd.Series(list(X)),
        lambda X: pd.DataFrame(X).add_prefix("t"),
        pl.DataFrame,
        lambda X: np.asfortranarray(X.astype(np.int16)),
        lambda X: X.astype(np.float32),
        np.ma.array,
        lambda X: da.from_array(X[:, None], (25, 1, 20)),
    ],
)
def test_every_container_of_series_gives_one_model(kept):
    model, X, y = example("series")
    X = np.round(50 * X)
    expected = clone(model).fit(X, y).transform(X)
    assert_close(model.fit(kept(X), y).transform(kept(X)), expected)


def test_every_container_of_images_gives_one_model(tmp_path):
    model, X, y = example("grey")
    X = np.clip(50 * X + 128, 0, 255).astype(np.uint8)
    np.save(tmp_path / "X.npy", X)
    expected = clone(model).fit(X, y).transform(X)
    for kept in X / 255, X[..., None], list(X), np.load(tmp_path / "X.npy", "r"):
        assert_close(model.fit(kept, y).transform(kept), expected)
    flat = X.reshape(len(X), -1)
    model.set_params(image_shape=(12, 15)).fit(flat, y)
    assert_close([model.transform(flat), model.transform(X)], [expected] * 2)


def test_a_series_is_not_touched_by_the_lengths_of_others():
    model, X, y = example("ragged")
    longer = np.hstack([X[0]] * 5)
    together = model.fit(X, y).transform([X[0], longer, X[1]])
    alone = [model.transform(row[None])[0] for row in (X[0], longer, X[1])]
    assert_close(together, alone)
    assert model.means_.shape == (3, model.n_features_in_) and "Wilks" in str(model.summary())


@pytest.mark.parametrize("name", ["channels", "colour"])
def test_constant_rows_and_channels_work(name):
    model, X, y = example(name)
    X[:4] = 0
    X[4] = 3
    X[(..., 1, slice(None)) if name == "channels" else (..., 1)] = 0.1
    assert_certified(model.fit(X, y))
    assert model.score(X[5:], y[5:]) > 0.95 and np.isfinite(model.predict_proba(0 * X)).all()


@pytest.mark.parametrize("kind, shape", [(SeriesFDA, (30,)), (ImageFDA, (9, 9))])
def test_flat_rows_are_told_apart_by_their_level(kind, shape, rng):
    y = np.arange(40) % 2
    X = np.multiply.outer(y + rng.uniform(0, 0.5, 40), np.ones(shape))
    assert kind(random_state=0).fit(X[:20], y[:20]).score(X[20:], y[20:]) == 1


def test_a_spike_does_not_spoil_the_other_series():
    model, X, y = example("series")
    X[3, 20] = 99_999
    _, new, y_new = example("series", seed=1)
    assert model.fit(X, y).score(new, y_new) > 0.9
    assert_certified(model)


def spoilt(X, value):
    X = X.copy()
    X[5].flat[2] = value
    return X


@pytest.mark.parametrize(
    "name, spoil, cause",
    [
        ("series", lambda X: spoilt(X, np.nan), "NaN or infinity, first in row 5.*as a list"),
        ("grey", lambda X: spoilt(X, np.inf), "NaN or infinity, first in row 5"),
        ("series", lambda X: np.ma.masked_greater(X, 1), "masked"),
        ("series", lambda X: [*X[:-1], X[-1, :6]], "Series 59 .* shorter than a patch of 7"),
        ("series", lambda X: [*X[:-1], []], "series 59 has \\(0,\\)"),
        ("series", lambda X: X[0], "shape \\(60,\\)"),
        ("series", lambda X: X.astype(str), "strings"),
        ("channels", lambda X: X[..., None], "shape \\(60, 3, 40, 1\\)"),
        ("channels", lambda X: X.mT, "Time is the last axis"),
        ("ragged", lambda X: [row.T for row in X], "same channels.*Time is the last axis"),
        ("grey", lambda X: [*X[:-1], X[-1, 1:]], "differ in shape"),
        ("grey", lambda X: X[0, 0], "shape \\(15,\\)"),
    ],
)
def test_bad_input_is_named_at_fit_and_at_predict(name, spoil, cause):
    model, X, y = example(name)
    expected = model.fit(X, y).transform(X)
    for method in lambda X: model.fit(X, y), model.predict:
        with pytest.raises(ValueError, match=cause):
            method(spoil(X))
    assert np.array_equal(model.transform(X), expected)


@pytest.mark.parametrize(
    "model, shape, cause",
    [
        (ImageFDA(), (64,), "ambiguous. Pass image_shape"),
        (ImageFDA(), (3, 32, 32), "ambiguous. If the channels come first"),
        (ImageFDA(), (20, 3), "20 by 3, which are smaller than a patch"),
        (ImageFDA(image_shape=(8, 9)), (64,), "height 8, width 9"),
        (ImageFDA(image_shape=(8, 9)), (9, 8), "height 8, width 9"),
        (ImageFDA(image_shape=64), (64,), "image_shape must be"),
        (ImageFDA(image_shape=(-8, -8)), (64,), "image_shape must be"),
        (ImageFDA(patch_size=0), (8, 8), "patch_size must be"),
        (SeriesFDA(max_rank=-1), (20,), "max_rank must be"),
        (SeriesFDA(beta="best"), (20,), "beta must be"),
        (SeriesFDA(n_gates=10**10), (20,), "needs about"),
    ],
)
def test_an_ambiguous_shape_or_a_bad_setting_is_refused(model, shape, cause, rng):
    with pytest.raises(ValueError, match=cause):
        model.fit(rng.normal(size=(10, *shape)), np.arange(10) % 2)


@pytest.mark.parametrize(
    "name, change, cause",
    [
        ("channels", lambda X: X[:, :2], "2 channel.*takes 3"),
        ("channels", lambda X: X[0], "1 channel.*takes 3"),
        ("series", lambda X: X[:, :50], "had length 60.*pass list"),
        ("colour", lambda X: X[..., 0], "3 channel"),
        ("colour", lambda X: X.swapaxes(1, 2), "height 16, width 30"),
    ],
)
def test_new_rows_must_match(name, change, cause):
    model, X, y = example(name)
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y).predict(change(X))


def test_more_channels_than_points_get_a_warning(rng):
    X, y = rng.normal(size=(10, 50, 8)), np.arange(10) % 2
    with pytest.warns(UserWarning, match="50 channels of length 8"):
        model = SeriesFDA(n_gates=5).fit(X, y)
    read = np.concatenate([bank.window.channels for bank in model.network_.banks])
    assert set(read) == set(range(50))


@pytest.mark.parametrize("name", ["channels", "ragged", "grey"])
def test_the_tools_take_them(name):
    model, X, y = example(name)
    assert cross_val_score(model, X, y, cv=2).mean() > 0.85
    assert evaluation.held_out_fisher_ratio(model, X, y, cv=2) > 1
    assert evaluation.out_of_fold_embedding(model, X, y, cv=2).shape == (60, 2)
    search = GridSearchCV(make_pipeline(FunctionTransformer(), model), {}, cv=2).fit(X, y)
    assert plots.plot_beta_curve(search).lines and plots.plot_evidence(search, X).images
    with pytest.raises(ValueError, match="attributions"):
        inspection.input_importance(search, X)
    with pytest.raises(ValueError, match="plot_filters"):
        plots.plot_neurons(search)


@every
def test_the_pictures_show_the_attributions_and_the_shares(name):
    model, X, y = example(name)
    model.fit(X, np.array(["a", "$b", "c$ $_"])[y])
    ax = plots.plot_evidence(model, X, 4, target="c$ $_")
    ax.figure.canvas.draw()
    total = inspection.attributions(model, X, target="c$ $_")[4].sum()
    assert_close(ax.images[-1].get_array().sum(), total)
    assert total < 0 and ax.get_title() == "c$ $_ (orange) against $b (purple)"
    labels = plots.plot_filters(model, X, n_filters=1000).get_xticklabels()
    shares = [float(label.get_text().partition("%")[0]) for label in labels]
    assert shares == sorted(shares, reverse=True) and abs(sum(shares) - 100) < 1
    with pytest.raises(ValueError, match="target must be one of"):
        plots.plot_evidence(model, X, target="d")


def test_loadings_along_a_wavelength(rng):
    y = np.arange(200) % 2
    wavelengths = pd.Index([str(nm) for nm in range(1200, 1000, -10)], name="nm, $")
    X = pd.DataFrame(rng.normal(size=(200, 20)), columns=wavelengths)
    X["1050"] += 3 * y
    model = make_pipeline(StandardScaler(), FisherLDA()).fit(X, y)
    ax = plots.plot_loadings(model, along=X.columns)
    places, weights = ax.lines[0].get_data()
    assert places[np.abs(weights).argmax()] == 1050 and np.all(np.diff(places) > 0)
    assert ax.get_xlabel() == "nm, $"
    for along, cause in [(range(19), "each of 20"), (["a"] * 20, "numbers or dates")]:
        with pytest.raises(ValueError, match=cause):
            plots.plot_loadings(model, along=along)
    with pytest.raises(ValueError, match="needs a SeriesFDA"):
        plots.plot_evidence(model, X)
