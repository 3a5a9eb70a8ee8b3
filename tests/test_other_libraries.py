"""The tools under the settings and the types of scikit-learn, joblib, pandas and Arrow."""

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import assert_close
from matplotlib.figure import Figure
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nfda import FisherLDA, SparseLDA, SparseLDACV, TabularFDA, evaluation, plots


def test_an_arrow_table_is_evaluated(blobs):
    X, y = pd.DataFrame(blobs[0]).add_prefix("x"), blobs[1]
    found = [
        evaluation.out_of_fold_embedding(FisherLDA(), table, y) for table in (X, pa.table(dict(X)))
    ]
    assert_close(*found)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), SparseLDACV(alphas=2, cv=2)),
        make_pipeline(StandardScaler(), FisherLDA()),
        TabularFDA(FisherLDA()),
    ],
)
def test_metadata_routing_changes_nothing(model, blobs):
    X, y = blobs[:2]
    options = {
        "cv": 2,
        "groups": np.arange(len(y)) // 6,
        "sample_weight": 1 + np.arange(len(y)) % 4,
    }
    plain = evaluation.held_out_fisher_ratio(model, X, y, **options)
    with config_context(enable_metadata_routing=True):
        assert_close(evaluation.held_out_fisher_ratio(model, X, y, **options), plain)


def test_a_search_routes_groups_to_its_estimator(blobs):
    search = GridSearchCV(FisherLDA(), {"beta": [1, 2]}, cv=GroupKFold(2))
    with config_context(enable_metadata_routing=True):
        search.fit(*blobs[:2], groups=np.arange(150) // 6)
    assert "25 groups" in search.best_estimator_.summary().note


@pytest.mark.parametrize("tool", [evaluation.permutation_test, evaluation.selection_frequencies])
def test_a_gap_in_groups_is_named(tool, blobs):
    groups = pd.Series(np.arange(150) // 6).astype(str).mask(np.arange(150) == 7)
    with pytest.raises(ValueError, match="groups has missing values"):
        tool(SparseLDA(), *blobs[:2], groups=groups)


def test_the_multiprocessing_backend(blobs):
    plain = evaluation.held_out_fisher_ratio(FisherLDA(), *blobs[:2])
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert_close(evaluation.held_out_fisher_ratio(FisherLDA(), *blobs[:2]), plain)


def drawn(ax):
    return np.vstack([points.get_offsets() for points in ax.collections])


def test_a_second_axis_under_pandas_output(blobs):
    X, y = blobs[:2]
    plain = plots.plot_embedding(X[:, 0], y, second_axis=X, ax=Figure().subplots())
    with config_context(transform_output="pandas"):
        framed = plots.plot_embedding(X[:, 0], y, second_axis=X, ax=Figure().subplots())
    assert_close(drawn(framed), drawn(plain))


def test_regions_take_nullable_columns_in_any_order(blobs):
    X, y = pd.DataFrame(blobs[0][:, :2], columns=["a", "b"]), blobs[1]
    X.loc[::10, "a"] = np.nan
    model = TabularFDA(FisherLDA()).fit(X, y)
    tables = X, X.astype("Float64")[["b", "a"]]
    assert_close(
        *(drawn(plots.plot_decision_regions(model, t, y, ax=Figure().subplots())) for t in tables)
    )
