"""Series and images in the containers that people keep them in."""

import io

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_close
from PIL import Image
from sklearn.base import clone
from test_signals import every, example

import nfda
from nfda._signals import chooser

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SENSORS = ["left", "middle", "right"]
CLOCK = pd.timedelta_range(0, periods=40, freq="10ms")
CHANNELS = {
    "time down": lambda X: [pd.DataFrame(x.T, columns=SENSORS) for x in X],
    "time index": lambda X: [pd.DataFrame(x.T, CLOCK, SENSORS) for x in X],
    "time column": lambda X: [pl.DataFrame(x.T, SENSORS).with_columns(t=CLOCK.values) for x in X],
    "time across": lambda X: [pd.DataFrame(x, SENSORS) for x in X],
    "nested": lambda X: pd.DataFrame([list(map(pd.Series, x)) for x in X], columns=SENSORS),
    "lists": lambda X: pl.DataFrame(dict(zip(SENSORS, X.swapaxes(0, 1).tolist(), strict=True))),
    "arrow": lambda X: pa.table(dict(zip(SENSORS, X.swapaxes(0, 1).tolist(), strict=True))),
}


@pytest.mark.parametrize("name", CHANNELS)
def test_named_channels_are_read_and_matched(name, tmp_path):
    model, X, y = example("channels", 30)
    expected = clone(model).fit(X, y).transform(X)
    model.fit(CHANNELS[name](X), y).save(tmp_path / "model.npz")
    model = nfda.load(tmp_path / "model.npz")
    frames = CHANNELS["time down"](X)
    for rows in (
        X,
        CHANNELS[name](X),
        [f[SENSORS[::-1]] for f in frames],
        [f.T[::-1] for f in frames],
    ):
        assert_close(model.transform(rows), expected)
    with pytest.raises(ValueError, match=r"lacks the channels named \['left'\]"):
        model.predict([frames[0].rename(columns={"left": "Left"})])


def test_a_frame_that_could_run_either_way_is_refused():
    model, X, y = example("channels", 30)
    with pytest.raises(ValueError, match="time could run either way"):
        model.fit([pd.DataFrame(x).add_prefix("t") for x in X], y)


@pytest.mark.parametrize(
    "holder",
    [
        pl.Series,
        pa.array,
        lambda rows: pa.chunked_array([rows]),
        lambda rows: pl.DataFrame({"x": rows}),
    ],
)
def test_a_column_of_lists(holder):
    model, X, y = example("series", 30)
    rows = [x[: 50 + i % 3].tolist() for i, x in enumerate(X)]
    assert_close(*(clone(model).fit_transform(each, y) for each in (holder(rows), rows)))


def as_gif(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).convert("RGB").save(file, "GIF")
    return Image.open(file)


def test_a_palette_gives_its_colours():
    model, X, y = example("grey", 30)
    X = np.clip(128 + 50 * X, 0, 255).astype(np.uint8)
    gifs = list(map(as_gif, X))
    assert gifs[0].mode == "P"
    assert_close(model.fit(X, y).transform(gifs), model.transform(X))
    coloured = X[..., None].repeat(3, axis=3)
    mixed = [*gifs[:15], *map(Image.fromarray, X[15:])]
    assert_close(*(clone(model).fit_transform(each, y) for each in (mixed, coloured)))
    with pytest.raises(ValueError, match="differ in shape"):
        model.fit([*gifs[1:], gifs[0].resize((9, 9))], y)


def test_many_channels_get_their_leading_filters(rng, monkeypatch):
    patches = rng.normal(size=(600, 4)) * [8, 4, 2, 1] @ rng.normal(size=(4, 900))
    patches += 0.1 * rng.normal(size=patches.shape)
    sketched = chooser.leading_pairs(patches, 4)
    monkeypatch.setattr(chooser, "DIAGONALISED_INPUTS", 600)
    assert_close(sketched, chooser.leading_pairs(patches, 4))


@every
def test_onnx_takes_no_rows(name):
    model, X, y = example(name, 18)
    runtime = onnxruntime.InferenceSession(model.fit(X, y).to_onnx(float).SerializeToString())
    outputs = runtime.run(None, {"X": X[0][None][:0]})
    assert [each.shape for each in outputs] == [(0, 2), (0, 3), (0,)]
