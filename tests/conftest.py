import warnings

import numpy as np
import pytest
from sklearn.base import clone

from nfda import CompactFDA, FisherLDA, NeuralFDA, PenalizedLDA, SparseLDA, SparseLDACV
from nfda._core.summary import ColumnWarning
from nfda._numerics import budgets

ESTIMATORS = {
    "fisher": FisherLDA(),
    "relu": NeuralFDA(random_state=0),
    "poly": NeuralFDA("poly"),
    "compact": CompactFDA(certify=False, random_state=0),
    "group": SparseLDA(),
    "logdet": SparseLDA("logdet"),
    "log": SparseLDA("log"),
    "elasticnet": SparseLDA("elasticnet"),
    "cv": SparseLDACV(alphas=4, cv=3),
    "penalized": PenalizedLDA(),
}


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return clone(ESTIMATORS[request.param])


@pytest.fixture(params=[name for name in ESTIMATORS if name not in ("relu", "poly", "compact")])
def linear_estimator(request):
    return clone(ESTIMATORS[request.param])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def small_tuning_sample(monkeypatch):
    """For tests of the passes over many rows, whose time and memory tuning would dominate."""
    monkeypatch.setattr(budgets, "TUNING_ROWS", 600)


@pytest.fixture
def blobs(rng):
    """Training and test rows of three classes, each shifted by 3 on its own feature."""

    def draw(per_class):
        y = np.repeat(np.arange(3), per_class)
        return rng.normal(size=(len(y), 6)) + 3 * np.eye(3, 6)[y], y

    return *draw(50), *draw(200)


@pytest.fixture
def doubtful_columns():
    """For a test whose table has such columns, in a file that makes warnings errors."""
    warnings.simplefilter("ignore", ColumnWarning)
