"""Gross outliers and covariates of text, in the linear estimators."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close, assert_same_model
from scipy import sparse
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import nfda
from nfda import FisherLDA, SparseLDA, SparseLDACV
from nfda.evaluation import selection_frequencies
from nfda.inspection import attributions, drift, input_importance

pytestmark = pytest.mark.filterwarnings("ignore:.*has outliers")


def spoilt(rng, n_rows=600, n_features=4):
    y = np.arange(n_rows) % 2
    X = rng.normal(size=(n_rows, n_features))
    X[:, 0] += 2 * y
    X[:3, 0] = 99999
    return X, y


def assert_same_axis(model, reference, X):
    assert_close(model.transform(X), reference.transform(X))


def test_wild_cells_do_not_steer_the_fit(linear_estimator, rng):
    X, y = spoilt(rng)
    model = clone(linear_estimator).fit(X, y)
    assert_same_axis(model, linear_estimator.fit(X[3:], y[3:]), X[3:])
    assert "set aside 0.5% of the rows" in model.summary().note


@pytest.mark.parametrize("holder", [sparse.csr_array, lambda X: da.from_array(X, (2500, -1))])
def test_nor_do_those_that_the_sample_misses(holder, rng):
    X, y = spoilt(rng, 10_000)
    reference = FisherLDA().fit(X[3:], y[3:])
    assert_same_axis(FisherLDA().fit(holder(X), y), reference, X[3:])
    assert_same_axis(FisherLDA().partial_fit(holder(X), y), reference, X[3:])


def test_a_stream_that_set_rows_aside_is_saved(rng, tmp_path):
    X, y = spoilt(rng)
    FisherLDA().partial_fit(X, y).save(tmp_path / "model.npz")
    assert_same_axis(nfda.load(tmp_path / "model.npz"), FisherLDA().fit(X[3:], y[3:]), X[3:])


@pytest.mark.parametrize("n_features", [40, 400])
def test_nor_do_trials_with_artefacts(n_features, rng):
    y = np.arange(300) % 2
    X = rng.normal(size=(300, n_features)) + 0.3 * y[:, None]
    X[:12] += 20 * rng.normal(size=(12, n_features))
    assert_same_axis(FisherLDA().fit(X, y), FisherLDA().fit(X[12:], y[12:]), X[12:])


def test_a_long_tail_and_a_far_rare_class_are_kept(rng):
    y = (np.arange(600) < 20).astype(int)
    X = rng.lognormal(0, 1.2, size=(600, 12)) + 500 * y[:, None] * rng.normal(size=(600, 12))
    assert FisherLDA().fit(X, y).summary().classes["size"].tolist() == [580, 20]


def test_beta_0_stays_classical(rng):
    X, y = spoilt(rng)
    classical = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y)
    assert_close(FisherLDA(beta=0).fit(X, y).predict_proba(X), classical.predict_proba(X))


def studies(rng):
    study = rng.integers(3, size=150)
    y = rng.random(150) < 0.2 + 0.3 * study
    X = pd.DataFrame(rng.normal(size=(150, 8))).add_prefix("g")
    X = X.assign(g0=X.g0 + 2 * y, g1=X.g1 + 3 * study, study=np.array(["a", "b", "c"])[study])
    by_hand = X.assign(study=1.0 * (study == 1), last=1.0 * (study == 2))
    return X, by_hand, y


@pytest.mark.parametrize(
    "holder", [pd.DataFrame, pl.from_pandas, lambda X: X.astype({"study": "category"})]
)
@pytest.mark.parametrize(
    "model", [SparseLDA(max_features=1), SparseLDACV(alphas=3, cv=2)], ids=repr
)
def test_a_covariate_of_text_is_its_indicators(model, holder, rng, tmp_path):
    X, by_hand, y = studies(rng)
    reference = clone(model).set_params(covariates=["study", "last"]).fit(by_hand, y)
    clone(model).set_params(covariates=["study"]).fit(holder(X), y).save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert_same_model(loaded, holder(X), reference, by_hand)
    average = by_hand.assign(**by_hand[["study", "last"]].mean())
    assert_same_model(loaded, X.assign(study="new"), reference, average)


def test_the_tools_count_it_as_one_column(rng):
    X, _, y = studies(rng)
    model = SparseLDA(max_features=1, covariates=["study"]).fit(X, y)
    assert X.columns[model.get_support()].tolist() == ["g0", "study"]
    frequencies = selection_frequencies(model, X, y, n_resamples=2, random_state=0)
    table = pd.DataFrame(model.feature_table(frequencies)).set_index("feature")
    assert table.column.to_dict() == {"g0": 0, "study=b": 8, "study=c": 8}
    assert np.flatnonzero(input_importance(model, X)).tolist() == [0, 8]
    assert attributions(model, X).shape == X.shape and model.path(X, y).norms.shape[1] == 9
    assert drift(model, X.assign(study="c"))["column"][0].startswith("study=")
    assert "study=c" in str(model.summary())
