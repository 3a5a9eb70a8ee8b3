"""Selection, paths and cross-validation of the sparse estimators."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from sklearn.linear_model import MultiTaskLasso
from sklearn.model_selection import GroupKFold, LeaveOneOut, ShuffleSplit
from sklearn.preprocessing import scale

from nfda import PenalizedLDA, SparseLDA, SparseLDACV
from nfda.datasets import load_srbct

MODELS = [*(SparseLDA(p) for p in ("group", "logdet", "log", "elasticnet")), PenalizedLDA()]


@pytest.fixture(scope="module")
def genes():
    data = load_srbct()
    return data.X[:, :600].astype(float), data.y


@pytest.mark.parametrize("most", [1, 3, 12])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_max_features(model, genes, most):
    count = (
        type(model)(**model.get_params() | {"max_features": most}).fit(*genes).get_support().sum()
    )
    assert max(1, most - 2) <= count <= most


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_selecting_nothing(model, genes):
    X, y = genes
    with pytest.warns(UserWarning, match="selects no feature"):
        empty = type(model)(**model.get_params() | {"alpha": 100.0}).fit(X, y)
    assert np.all(empty.predict(X) == 1) and not empty.get_support().any()
    assert_close(empty.predict_proba(X[:1])[0], np.bincount(y) / len(y))


def test_group_lasso_without_refit_is_the_multi_task_lasso(genes):
    X, y = genes
    members = np.eye(4)[y]
    X_unit, S = scale(X) / np.sqrt(63), np.linalg.svd(members - members.mean(axis=0))[0][:, :3]
    top = np.linalg.norm(X_unit.T @ S, axis=1).max()
    B = MultiTaskLasso(0.3 * top / 63, tol=1e-12, max_iter=10**5).fit(X_unit, S).coef_.T
    model = SparseLDA(alpha=0.3, refit=False).fit(X, y)
    norms = np.linalg.norm(B, axis=1)
    assert_close(model.feature_importances_, norms / norms.sum(), 1e-4)
    Z = model.transform(X)
    assert_close(Z @ np.linalg.lstsq(Z, X_unit @ B)[0], X_unit @ B, 1e-4)


def test_path_matches_separate_fits(genes):
    model = SparseLDA()
    path = model.path(*genes, alphas=[0.3, 1.0, 0.6])
    assert path.alphas.tolist() == [1.0, 0.6, 0.3] and path.n_selected[0] == 0
    separate = SparseLDA(alpha=0.3).fit(*genes).feature_importances_
    assert_close(path.norms[2] / path.norms[2].sum(), separate, 1e-4)
    assert not hasattr(model, "classes_")


def test_features_are_ranked_by_name(rng):
    y = np.arange(80) % 2
    X = pd.DataFrame(rng.normal(size=(80, 200))).add_prefix("gene")
    X["gene7"] += 4 * y
    X["gene150"] += 2.5 * y
    model = SparseLDA(max_features=2).fit(X, y)
    assert model.feature_table()["feature"].tolist() == ["gene7", "gene150"]
    assert model.get_support(indices=True).tolist() == [7, 150]


@pytest.mark.parametrize("cv", [4, GroupKFold(3)])
def test_cv_keeps_groups_together(rng, cv):
    patients = np.tile(np.arange(24), 4)
    X, y = rng.normal(size=(24, 300))[patients] + 0.1 * rng.normal(size=(96, 300)), patients % 2
    assert SparseLDACV(alphas=4).fit(X, y).cv_errors_.min() < 0.05
    assert SparseLDACV(alphas=4, cv=cv).fit(X, y, groups=patients).cv_errors_.min() > 0.2


@pytest.mark.parametrize("cv", [LeaveOneOut(), ShuffleSplit(4, random_state=0), None])
def test_cv_takes_any_splitter(genes, cv):
    X, y = genes[0][::2, :100], genes[1][::2]
    model = SparseLDACV(alphas=[0.9, 0.3, 0.01], cv=cv, max_features=25).fit(X, y)
    assert model.get_support().sum() <= 25 and model.score(X, y) > 0.7
