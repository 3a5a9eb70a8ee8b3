"""Which rows are left out together: repeats, copies, weights and groups."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, assert_same_model
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from nfda import (
    ColumnEncoder,
    CompactFDA,
    FisherLDA,
    NeuralFDA,
    PenalizedLDA,
    SparseLDA,
    SparseLDACV,
    TabularFDA,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
MODELS = [
    FisherLDA(),
    NeuralFDA(n_gates=200, random_state=0),
    NeuralFDA(n_gates=20, solver="primal", random_state=0),
    NeuralFDA(n_gates=20, solver="cg", random_state=0),
    CompactFDA(random_state=0),
    SparseLDA(),
    SparseLDACV(alphas=6),
    PenalizedLDA(),
    TabularFDA(random_state=0),
]
TABULAR = TabularFDA(random_state=0)


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X))


def patients(n_features=40, visits=10):
    """Eighty patients' near-copies, and one row for each of 2,080."""
    rng = np.random.default_rng(0)
    y = np.arange(2080) % 2
    X = rng.normal(size=(2080, n_features))
    X[:, :3] += y[:, None]
    groups = np.arange(80).repeat(visits)
    return X[groups] + 0.1 * rng.normal(size=(len(groups), n_features)), y[groups], groups, X, y


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_visits_with_groups_are_as_good_as_one_row_a_patient(model):
    visits, labels, groups, X, y = patients()
    grouped = clone(model).fit(visits, labels, groups=groups)
    assert (
        loss(grouped, X[80:], y[80:])
        < loss(clone(model).fit(X[:80], y[:80]), X[80:], y[80:]) + 0.07
    )
    assert "80 groups" in grouped.summary().note


def test_wide_rows_take_groups():
    visits, labels, groups, X, y = patients(400, 3)
    models = FisherLDA().fit(visits, labels, groups=groups), FisherLDA().fit(X[:80], y[:80])
    assert loss(models[0], X[80:], y[80:]) < loss(models[1], X[80:], y[80:]) + 0.07


@pytest.mark.parametrize("model", [MODELS[0], MODELS[2], MODELS[-1]], ids=repr)
def test_row_order_and_the_type_of_groups_change_nothing(model, rng):
    X, y, groups, new, _ = patients(5, 3)
    order = rng.permutation(len(y))
    named = pd.Series([f"patient {g:02}" for g in groups[order]], index=order)
    shuffled = clone(model).fit(X[order], y[order], groups=named)
    first = clone(model).fit(X, y, groups=groups)
    assert np.abs(shuffled.predict_proba(new) - first.predict_proba(new)).mean() < 0.02


def test_groups_may_span_the_chunks_of_dask():
    X, y, groups, new, _ = patients(5)
    lazy = FisherLDA().fit(da.from_array(X, (135, 5)), y, groups=groups)
    assert_same_model(lazy, new, FisherLDA().fit(X, y, groups=groups), new)


def test_a_few_large_groups_keep_the_shapes(rng):
    site, shop = rng.integers(5, size=4000), rng.integers(300, size=4000)
    y = rng.random(4000) < expit(2 * np.sin(shop) + site / 2 - 1)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": rng.normal(size=4000)})
    model = clone(TABULAR).fit(X[:2400], y[:2400], groups=site[:2400])
    assert model.score(X[2400:], y[2400:]) > 0.68


def test_the_column_of_the_groups_is_an_id():
    X, y, groups, _, _ = patients(3)
    table = pd.DataFrame(X).add_prefix("x").assign(patient=pd.Categorical(groups), number=groups)
    with pytest.warns(UserWarning, match="'patient' looks like an id"):
        names = ColumnEncoder().fit(table, y, groups=groups).get_feature_names_out()
    assert not [name for name in names if name.startswith(("patient", "number code"))]


def test_routing_brings_groups():
    X, y, groups, _, _ = patients(3, 2)
    options = {"cv": GroupKFold(5), "params": {"groups": groups}, "return_estimator": True}
    pipeline = make_pipeline(ColumnEncoder(), FisherLDA())
    with config_context(enable_metadata_routing=True):
        routed = cross_validate(pipeline, X, y, **options)["estimator"][0][-1]
    assert "64 groups" in routed.summary().note


@pytest.mark.parametrize("model", [FisherLDA(), ColumnEncoder(), TABULAR], ids=repr)
@pytest.mark.parametrize("groups", [[0, 1], ["a", None] * 80, [0.0, np.nan] * 80, ["a", 1] * 80])
def test_bad_groups_are_named(model, groups):
    with pytest.raises(ValueError, match="groups has"):
        clone(model).fit(*patients(3, 2)[:2], groups=groups)


def test_groups_that_are_the_classes_get_a_warning():
    X, y, _, _, _ = patients(3, 2)
    with pytest.warns(UserWarning, match="each class in a single group"):
        FisherLDA().fit(X, y, groups=y)


def zip_and_sex(n, rng, intercept=0.0):
    zone, sex = rng.integers(300, size=n), rng.integers(2, size=n)
    y = rng.random(n) < expit(1.5 * np.sin(zone) + 0.4 * sex + intercept)
    return pd.DataFrame({"zip": zone, "sex": sex}).astype("category"), y


def test_equal_rows_of_categories_are_separate_people(rng):
    X, y = zip_and_sex(12_000, rng)
    peer = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(X[:6000], y[:6000])
    model = clone(TABULAR).fit(X[:6000], y[:6000])
    assert loss(model, X[6000:], y[6000:]) < loss(peer, X[6000:], y[6000:]) + 0.01
    assert "stands alone" in model.summary().note


@pytest.mark.parametrize("columns", [["product"], ["product", "aisle"], ["product", "price"]])
@pytest.mark.parametrize("even", [False, True])
@pytest.mark.usefixtures("doubtful_columns")
def test_a_code_that_gives_the_label_is_used(columns, even, rng):
    code = np.arange(1200) % 100 if even else rng.integers(100, size=1200)
    X = pd.DataFrame({"product": code, "aisle": code % 7}).astype("category")
    X = X.assign(price=rng.random(100)[code])[columns]
    y = rng.integers(2, size=100)[code]
    assert clone(TABULAR).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.98


def test_groups_can_say_that_every_row_stands_alone(rng):
    code = np.arange(300) % 100
    X, y = pd.DataFrame({"product": pd.Categorical(code)}), rng.integers(2, size=100)[code]
    with pytest.raises(ValueError, match=r"'product' looks like an id.*groups=np.arange"):
        clone(TABULAR).fit(X, y)
    assert clone(TABULAR).fit(X, y, groups=np.arange(300)).score(X, y) == 1


def test_a_weight_is_a_repeat_in_a_crowded_category(rng):
    X, y = zip_and_sex(3000, rng)
    counts = rng.integers(4, size=3000)
    weighted = clone(TABULAR).fit(X, y, counts)
    assert "out-of-fold" in weighted.certificate_.scope
    assert_same_model(
        weighted, X, clone(TABULAR).fit(X.loc[X.index.repeat(counts)], y.repeat(counts)), X
    )


@pytest.mark.parametrize("measured", [False, True])
def test_oversampling_and_survey_weights_add_no_confidence(measured, rng):
    X, y = zip_and_sex(6000, rng, -3)
    X = X.assign(x=rng.normal(size=6000)) if measured else X
    X, y, new, labels = X[:2000], y[:2000], X[2000:], y[2000:]
    plain = loss(clone(TABULAR).fit(X, y), new, labels)
    surveyed = clone(TABULAR).fit(X, y, rng.integers(500, 5000, 2000))
    rows = np.r_[:2000, rng.choice(np.flatnonzero(y), np.sum(~y) - np.sum(y))]
    filled = TabularFDA(priors=[1 - y.mean(), y.mean()], random_state=0).fit(X.iloc[rows], y[rows])
    assert max(loss(surveyed, new, labels), loss(filled, new, labels)) < plain + 0.03
    assert "1 of the 2 classes look like copies" in filled.summary().note


def test_rows_given_twice_are_one_observation(rng):
    X, y = zip_and_sex(1500, rng)
    twice = clone(TABULAR).fit(pd.concat([X, X]), np.r_[y, y])
    assert_close(twice.predict_proba(X), clone(TABULAR).fit(X, y).predict_proba(X), 1e-5)


@pytest.mark.parametrize(("n_repeats", "verdict"), [(40, "stands alone"), (100, "like copies")])
def test_a_few_repeated_measurements_are_not_taken_for_copies(n_repeats, verdict, rng):
    X, y = rng.normal(size=(300, 4)), np.arange(300) % 2
    rows = np.r_[:300, :n_repeats]
    assert verdict in FisherLDA().fit(X[rows], y[rows]).summary().note


def test_fewer_groups_than_folds(rng):
    X, y, groups = rng.normal(size=(90, 5)), np.arange(90) % 2, np.arange(90) // 30
    X[:, 0] += 3 * y
    found, wanted = (SparseLDACV(alphas=4, cv=cv).fit(X, y, groups=groups) for cv in (5, 3))
    assert np.array_equal(found.cv_losses_, wanted.cv_losses_) and found.get_support()[0]
