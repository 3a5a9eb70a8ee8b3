"""Classical outputs, biomarker tables, covariates, and "none of the above"."""

import pickle
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import assert_close
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import roc_auc_score

import nfda
from nfda import CompactFDA, FisherLDA, NeuralFDA, SparseLDA, SparseLDACV, TabularFDA
from nfda.datasets import load_srbct

IRIS = load_iris(return_X_y=True)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_textbook_lda_has_scikit_learns_attributes(n_classes):
    X, y = load_wine(return_X_y=True)
    y = y % n_classes
    ours, peer = FisherLDA(beta=0).fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    for name in ("means_", "explained_variance_ratio_", "coef_", "intercept_"):
        assert getattr(ours, name).shape == getattr(peer, name).shape
        assert_close(getattr(ours, name), getattr(peer, name), 0.02)  # some divide by n - K
    assert_close(np.abs(ours.scalings_), np.abs(peer.scalings_), 0.02)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_components", [None, 1])
def test_coefficients_give_the_probabilities(linear_estimator, blobs, n_classes, n_components):
    X, y, X_new, _ = blobs
    priors = [0.1, 0.9] if n_classes == 2 else [0.2, 0, 0.8]
    model = linear_estimator.set_params(priors=priors, n_components=n_components)
    logits = X_new @ model.fit(X, y % n_classes).coef_.T + model.intercept_
    found = expit(logits * [-1, 1]) if n_classes == 2 else softmax(logits, axis=1)
    assert_close(found, model.predict_proba(X_new), 1e-9)


@pytest.mark.parametrize("selector", [RFE, SelectFromModel])
def test_scikit_learns_selectors(selector, blobs):
    assert selector(FisherLDA()).fit(*blobs[:2]).get_support().tolist() == [1, 1, 1, 0, 0, 0]


def test_the_statistics_are_those_of_the_embedding(estimator, blobs, rng, tmp_path):
    X, y, _, _ = blobs
    weights = rng.integers(1, 4, len(y))
    estimator.fit(X + 1e4, y, weights).save(tmp_path / "model.npz")
    model = nfda.load(tmp_path / "model.npz")
    X, y = X.repeat(weights, axis=0) + 1e4, y.repeat(weights)
    Z, report = model.transform(X), model.summary()
    assert_close(model.means_ - 1e4, pd.DataFrame(X - 1e4).groupby(y).mean().values)
    assert_close(report.classes["axis 2"], pd.Series(Z[:, 1]).groupby(y).mean().values)
    assert_close(report.axes["eigenvalue"], [nfda.fisher_ratio(axis, y) for axis in Z.T])
    assert_close(model.explained_variance_ratio_.sum(), 1)
    structure = pd.DataFrame(report.structure).set_index("feature").sort_index()
    assert_close(structure.values, np.corrcoef(X.T, Z.T)[:6, 6:])
    assert "p_value" not in report.axes and "permutation_test" in report.note


def test_iris_with_one_axis_and_as_a_stream():
    X, y = IRIS
    whole = FisherLDA(beta=0).fit(X, y)
    assert whole.explained_variance_ratio_.round(4).tolist() == [0.9912, 0.0088]
    streamed = FisherLDA(beta=0).partial_fit(X[::2], y[::2]).partial_fit(X[1::2], y[1::2])
    copied = FisherLDA(beta=0).fit(np.c_[X, X[:, 0]], y)
    lazy = FisherLDA(beta=0).fit(da.from_array(X, 40), y)
    for model in (whole, streamed, copied, lazy, FisherLDA(1, beta=0).fit(X, y)):
        first = pd.DataFrame(model.summary().axes).iloc[0].round(4)
        assert (first.share, first.wilks_lambda, first.df) == (0.9912, 0.0234, 8)


def test_bartletts_p_values_are_uniform_on_noise(rng):
    y = np.arange(60) % 3
    fits = (FisherLDA(beta=0).fit(rng.normal(size=(60, 4)), y) for _ in range(200))
    p_values = np.array([model.summary().axes["p_value"][0] for model in fits])
    assert 0.43 < p_values.mean() < 0.57 and np.mean(p_values < 0.05) < 0.1


@pytest.mark.parametrize(
    "model, weights",
    [
        (FisherLDA(beta=0), np.linspace(0.5, 1.5, 150)),
        (FisherLDA(beta=0), np.full(150, 1000)),
        (FisherLDA(beta=0, class_weight={0: 2}), None),
        (FisherLDA(beta=0, within="summed"), None),
        (TabularFDA(FisherLDA(beta=0)), None),
        (NeuralFDA("poly", beta=0), None),
    ],
)
def test_no_test_where_it_would_be_wrong(model, weights):
    assert "p_value" not in model.fit(*IRIS, weights).summary().axes


def test_a_class_without_weight_has_no_mean(estimator, blobs):
    X, y, X_new, _ = blobs
    model = estimator.fit(X, y, y != 1)
    assert np.isnan(model.means_).any(axis=1).tolist() == [False, True, False]
    assert "2 classes" in repr(model.summary()) and np.isfinite(model.score_samples(X_new)).all()


def test_names_stay_text_in_html(blobs):
    X = pd.DataFrame(blobs[0]).add_prefix("<i>")
    model = SparseLDA().fit(X, np.array(["<b>", "a&b", "$x$"])[blobs[1]])
    for html in (model.summary()._repr_html_(), model.feature_table()._repr_html_()):
        assert "&lt;i&gt;0" in html and "a&amp;b" in html and "<i>" not in html


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("format_1/model_*.npz")))
def test_an_old_file_answers_or_asks_for_a_refit(path):
    model, X = nfda.load(path), np.ones((2, 3))
    for ask in (lambda: model.means_, model.summary, lambda: model.score_samples(X)):
        with pytest.raises(ValueError, match="refit"):
            ask()
    if hasattr(model, "coef_"):
        assert_close(softmax(X @ model.coef_.T + model.intercept_, 1), model.predict_proba(X))
    elif hasattr(model, "scalings_"):
        with pytest.raises(AttributeError, match="refit"):
            _ = model.coef_


@pytest.mark.parametrize("kind", [NeuralFDA, CompactFDA])
def test_unseen_digits_score_low(kind):
    X, y = load_digits(return_X_y=True)
    known = (y < 7) & (np.arange(len(y)) % 3 == 0)
    model = kind(random_state=0).fit(X[known], y[known])
    assert roc_auc_score(y[~known] < 7, model.score_samples(X[~known], space="embedding")) >= 0.95
    assert roc_auc_score(y[~known] < 7, model.score_samples(X[~known])) >= 0.93


def test_the_feature_table(rng):
    y = np.arange(150) % 3
    X = pd.DataFrame(rng.normal(size=(150, 30))).add_prefix("g")
    X["g4"] += 4 * (y == 1)
    X["g9"] = 1000 * (X.g9 - 3 * (y == 2))
    model = SparseLDA(max_features=2).fit(X, np.array(["a", "b", "c"])[y])
    frequencies = np.arange(30) / 100
    by_name = pd.Series(frequencies, X.columns)[::-1]
    for stability in (frequencies, by_name, by_name.to_dict()):
        table = pd.DataFrame(model.feature_table(stability))
        found = table[["feature", "sign", "marks", "level", "frequency"]].values.tolist()
        assert found == [["g4", 1, "b", "high", 0.04], ["g9", -1, "c", "low", 0.09]]
    moved = X.assign(g4=X.g4 + X.g4.std(ddof=0))
    gain = model.predict_log_proba(moved)[0] - model.predict_log_proba(X)[0]
    assert_close(table.weight[0], gain @ [-0.5, 1, -0.5])
    assert pl.DataFrame(model.feature_table())["feature"].to_list() == ["g4", "g9"]
    with pytest.raises(ValueError, match="30 features"):
        model.feature_table(frequencies[1:])


def test_srbct_has_clone_ids():
    names = load_srbct().feature_names
    assert len(set(names)) == 2308 and names[1954] == "784224"  # FGFR4, the marker of RMS


@pytest.fixture
def batched(rng):
    """Gene 0 marks the class. Gene 1 marks only the batch, which the class is mixed up with."""
    y = np.arange(240) % 2
    batch = np.where(rng.random(240) < 0.85, y, 1 - y)
    X = pd.DataFrame(rng.normal(size=(240, 50))).add_prefix("g")
    X = X.assign(g0=X.g0 + 1.2 * y, g1=X.g1 + 6 * batch, age=rng.normal(50, 9, 240))
    return X.assign(first=batch, second=1 - batch), y


SELECTORS = [SparseLDA(p, max_features=1) for p in ("group", "log", "logdet", "elasticnet")]


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("model", [*SELECTORS, SparseLDACV(max_features=1)], ids=repr)
def test_covariates_stay_and_explain_their_genes_away(model, refit, batched):
    X, y = batched
    model = clone(model).set_params(covariates=["age", "first", "second"], refit=refit).fit(X, y)
    table = pd.DataFrame(model.feature_table()).set_index("feature")
    assert table.covariate.to_dict() == {"g0": False, "age": True, "first": True, "second": True}
    assert model.score(X, y) >= np.mean(X["first"] == y) + 0.02 * refit


def test_covariates_alone_are_textbook_lda(blobs):
    X, y, _, _ = blobs
    model = SparseLDA(alpha=1.0, covariates=[0, 1, -1]).fit(sparse.csr_array(X), y)
    expected = FisherLDA(beta=0).fit_transform(X[:, [0, 1, -1]], y)
    assert_close(np.abs(model.transform(X)), np.abs(expected))


def test_an_unknown_covariate_is_named(batched):
    with pytest.raises(ValueError, match="covariates names 'sex'"):
        SparseLDA(covariates=["sex"]).fit(*batched)


@pytest.mark.parametrize("covariates", [["age"], [-3]])
def test_a_tables_covariates_are_its_own_columns(covariates, batched):
    model = TabularFDA(SparseLDA(alpha=0.9, covariates=covariates)).fit(*batched)
    names = model.encoder_.get_feature_names_out()
    table = pd.DataFrame(model.estimator_.feature_table(feature_names=names))
    assert set(table.feature[table.covariate]) == {name for name in names if "age" in name} != set()


@pytest.mark.parametrize("n_features", [5, 200])
@pytest.mark.parametrize("within", ["pooled", "summed"])
def test_covariance_and_xbar_are_scikit_learns(n_features, within, rng):
    y = np.arange(60) % 4 % 3
    X = rng.normal(size=(60, n_features)) + y[:, None] + 5
    peer = LinearDiscriminantAnalysis(store_covariance=True).fit(X, y)
    model = FisherLDA(within=within).fit(X, y)
    assert_close(model.covariance_, peer.covariance_)
    assert_close(model.xbar_, peer.xbar_)
    assert_close(
        FisherLDA().partial_fit(X[:9], y[:9]).partial_fit(X[9:], y[9:]).covariance_,
        peer.covariance_,
    )
    priors = [0.2, 0.3, 0.5]
    assert_close(model.set_params(priors=priors).fit(X, y).xbar_, priors @ peer.means_)


def test_covariance_says_when_the_rows_are_gone(rng):
    X, y = rng.normal(size=(20, 500)), np.arange(20) % 2
    model = FisherLDA().fit(X, y)
    assert X[3].tobytes() not in pickle.dumps(model)
    with pytest.raises(AttributeError, match="does not hold covariance_"):
        _ = pickle.loads(pickle.dumps(model)).covariance_
    X *= 2
    with pytest.raises(AttributeError, match="X has changed"):
        _ = model.covariance_
