"""Every estimator, however it was fitted, can be the last line of a Jupyter cell."""

from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from conftest import ESTIMATORS
from helpers import peak_bytes
from sklearn.base import clone

import nfda
from nfda import FisherLDA, NeuralFDA

X = np.random.default_rng(0).normal(size=(40, 36))
Y = np.arange(40) % 2
FILES = sorted(Path(__file__).parent.glob("format_*/model_*.npz"))
MODELS = [
    *ESTIMATORS.values(),
    nfda.ColumnEncoder(),
    nfda.TabularFDA(),
    nfda.TabularFDARegressor(),
    nfda.SeriesFDARegressor(patch_size=2, n_gates=20),
    nfda.SeriesFDA(n_gates=20),
    nfda.ImageFDA(image_shape=(6, 6), n_gates=20),
]


def assert_displays(model):
    shown = model._repr_mimebundle_()
    assert type(model).__name__ in shown["text/html"] and "fit" in dir(model)


def test_every_estimator_is_listed():
    classes = (getattr(nfda, name) for name in nfda.__all__)
    assert {each for each in classes if hasattr(each, "fit")} == set(map(type, MODELS))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_before_and_after_a_fit(model):
    assert_displays(model)
    assert_displays(clone(model).fit(X, Y))


@pytest.mark.parametrize("model", [FisherLDA(), NeuralFDA(n_gates=3)], ids=repr)
def test_a_stream_a_dask_fit_and_a_spoilt_setting(model):
    assert_displays(clone(model).partial_fit(X, Y))
    assert_displays(clone(model).partial_fit(X[:1], Y[:1]))
    assert_displays(clone(model).fit(da.from_array(X, (20, -1)), Y))
    assert_displays(clone(model).fit(X, Y).set_params(costs="high"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_loaded_model(path):
    assert_displays(nfda.load(path))


def test_a_wide_model_does_not_compute_its_covariance(rng):
    model = FisherLDA().fit(rng.normal(size=(40, 3000)), Y)
    assert peak_bytes(model._repr_mimebundle_) < 3000**2
