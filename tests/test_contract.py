"""scikit-learn's estimator contract, with nothing waived."""

import subprocess
import sys

import numpy as np
import pytest
from conftest import ESTIMATORS
from helpers import assert_close
from sklearn.base import clone
from sklearn.utils import estimator_checks

from nfda import (
    ColumnEncoder,
    CompactFDA,
    NeuralFDA,
    SeriesFDA,
    SeriesFDARegressor,
    TabularFDA,
    TabularFDARegressor,
    fisher_ratio,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
VARIANTS = [
    NeuralFDA(n_gates=8, n_neighbors=3, random_state=0),
    CompactFDA("square", weight_decay=0.01, random_state=0),
]
FOR_TABLES = [ColumnEncoder(), TabularFDA(random_state=0), TabularFDARegressor(random_state=0)]
SERIES = [  # the checks have very few columns
    kind(patch_size=2, n_gates=30, random_state=0) for kind in (SeriesFDA, SeriesFDARegressor)
]


@estimator_checks.parametrize_with_checks([*ESTIMATORS.values(), *VARIANTS, *FOR_TABLES, *SERIES])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
@pytest.mark.parametrize("model", [*ESTIMATORS.values(), *FOR_TABLES, *SERIES], ids=repr)
def test_checks_that_are_not_run_by_default(model, name):
    if model in FOR_TABLES and name == "check_dataframe_column_names_consistency":
        pytest.skip("They match reordered columns by name; test_columns.py has the refusals.")
    getattr(estimator_checks, name)(type(model).__name__, clone(model))


@pytest.mark.parametrize("n_components", [1, 2])
def test_embedding_is_centred_white_and_ordered(estimator, blobs, n_components):
    X, y, _, _ = blobs
    Z = estimator.set_params(n_components=n_components).fit_transform(X, y)
    spread = Z - np.array([Z[y == k].mean(axis=0) for k in range(3)])[y]
    assert np.abs(Z.mean(axis=0)).max() < 1e-8
    assert_close(spread.T @ spread / len(y), np.eye(n_components))
    assert np.all(np.diff([fisher_ratio(axis, y) for axis in Z.T]) <= 0)


def test_import_is_light():
    heavy = {"cvxpy", "matplotlib", "dask", "onnx", "nbdev", "fastcore"}
    code = f"import sys, nfda; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_subclass_may_fix_some_arguments(blobs):
    class Quadratic(NeuralFDA):
        def __init__(self, beta=1.0):
            super().__init__("poly", beta=beta)

    X, y, _, _ = blobs
    assert_close(Quadratic().fit_transform(X, y), NeuralFDA("poly", beta=1.0).fit_transform(X, y))
