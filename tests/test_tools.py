"""Evaluation, inspection, plots and data sets."""

import zlib
from dataclasses import replace
from functools import partial
from http.client import IncompleteRead

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import Bunch

from nfda import FisherLDA, NeuralFDA, SparseLDA, datasets, evaluation, fisher_ratio, plots, theory
from nfda.inspection import input_importance

plt.switch_backend("agg")


class Tumbling(FisherLDA):
    """Returns its axes in a different frame for every training set."""

    def transform(self, X):
        rng = np.random.default_rng(int(1e6 * abs(self.mean_[0])))
        return super().transform(X) @ np.linalg.qr(rng.normal(size=(2, 2)))[0] * rng.uniform(1, 9)


def test_folds_are_aligned(blobs):
    X, y, _, _ = blobs
    steady = evaluation.held_out_fisher_ratio(make_pipeline(StandardScaler(), FisherLDA()), X, y)
    assert evaluation.held_out_fisher_ratio(Tumbling(), X, y) == pytest.approx(steady)
    assert steady > fisher_ratio(FisherLDA().fit_transform(X, y), y) / 2


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    "options, cause",
    [
        ({"cv": ShuffleSplit(3)}, "exactly once"),
        ({"cv": KFold(3)}, "whole of a class"),
        ({"cv": KFold(5), "groups": np.arange(150) % 10}, "both sides"),
    ],
)
def test_unsound_splits_are_refused(blobs, options, cause):
    with pytest.raises(ValueError, match=cause):
        evaluation.out_of_fold_embedding(FisherLDA(), *blobs[:2], **options)


def test_shuffles_respect_groups():
    rng, groups = np.random.RandomState(0), np.tile(np.arange(10), 6)
    by_group = evaluation._shuffled(groups % 2, groups, rng).reshape(6, 10)
    assert np.all(by_group == by_group[0]) and by_group[0].tolist() != [0, 1] * 5
    inside = evaluation._shuffled(np.arange(60), groups, rng)
    assert np.array_equal(inside % 10, groups) and not np.array_equal(inside, np.arange(60))


@pytest.mark.parametrize(
    "model", [FisherLDA(), NeuralFDA("poly"), NeuralFDA(n_gates=5, recovery="lp")]
)
def test_importance_matches_finite_differences(model, blobs):
    X, y, _, _ = blobs
    model.fit(X, y)
    slopes = np.array([model.transform(X + h) - model.transform(X - h) for h in 1e-7 * np.eye(6)])
    expected = np.sqrt(np.sum(slopes**2, axis=(1, 2))) * X.std(axis=0)
    assert_close(input_importance(model, X), expected / expected.sum(), 1e-4)


def test_patterns_regress_the_inputs_on_the_embedding(linear_estimator, blobs):
    X, y, _, _ = blobs
    Z = linear_estimator.fit_transform(X, y)
    assert_close(linear_estimator.patterns_, np.linalg.lstsq(Z, X - X.mean(axis=0))[0])
    assert_close(Z, (X - linear_estimator.mean_) @ linear_estimator.components_.T)


def test_names_stay_text(blobs):
    names = [r"$\nonsense$", "_<b>"]
    X, y = pd.DataFrame(blobs[0][:100, :2], columns=names), np.repeat(names, 50)
    model = SparseLDA().fit(X, y)
    for ax in (
        plots.plot_embedding(model.transform(X), y),
        plots.plot_decision_regions(model, X, y),
        plots.plot_path(model.path(X, y)),
        plots.plot_loadings(model),
    ):
        ax.figure.canvas.draw()  # would raise if the names were read as mathematics
        assert set(names) <= {text.get_text() for text in ax.figure.findobj(plt.Text)}
        assert ax.get_xlabel() and ax.get_ylabel()
    plt.close("all")
    proof = replace(NeuralFDA(n_gates=3).fit(X, y).certificate_, scope="<b>")
    assert "&lt;b&gt;" in proof._repr_html_() and "<b>" not in proof._repr_html_()


def test_regions_in_the_plane_of_the_embedding(blobs):
    X, y, _, _ = blobs
    ax = plots.plot_decision_regions(FisherLDA().fit(X, y), X, y)
    assert len(np.unique(ax.images[0].get_array().reshape(-1, 4), axis=0)) == 3
    with pytest.raises(ValueError, match="got PCA"):
        plots.plot_decision_regions(make_pipeline(PCA()).fit(X, y), X, y)
    with pytest.raises(ValueError, match="n_components=2"):
        plots.plot_decision_regions(FisherLDA(1).fit(X, y), X, y)
    plt.close("all")


def test_data_come_from_the_folder_then_the_fetcher(tmp_path, monkeypatch):
    def offline(*args, **kwargs):
        raise OSError("no network")

    monkeypatch.setenv("NFDA_DATA", str(tmp_path))
    monkeypatch.setattr(datasets, "fetch_openml", offline)
    for name in ("mnist", "yale"):
        with pytest.raises(FileNotFoundError, match=f"Put {name}.npz.*NFDA_DATA"):
            datasets.load_dataset(name)

    table = np.zeros((20_000, 16)), np.tile(["B", "A"], 10_000)
    monkeypatch.setattr(datasets, "fetch_openml", lambda *args, **kwargs: table)
    letter = datasets.load_dataset("letter")
    assert len(letter.X) == 20_000 and letter.class_names[letter.y[0]] == "B"
    assert "X_test" not in letter  # that copy is shuffled, so it has no customary split

    faces = Bunch(data=np.full((2, 4096), 121 / 242), target=np.arange(2))
    monkeypatch.setattr(datasets, "fetch_olivetti_faces", lambda **kwargs: faces)
    assert datasets.load_dataset("olivetti").X[0, 0] == 121

    np.savez(tmp_path / "letter.npz", X=np.eye(2), y=[0, 1])
    assert datasets.load_dataset("letter").X.shape == (2, 2)


@pytest.mark.parametrize("failure", [EOFError, IncompleteRead(b""), zlib.error, KeyError])
def test_a_broken_download_says_what_to_do(failure, monkeypatch):
    def broken(*args, parser, **kwargs):
        assert parser == "liac-arff"  # the default needs pandas
        raise failure

    monkeypatch.delenv("NFDA_DATA", raising=False)
    monkeypatch.setattr(datasets, "fetch_openml", broken)
    with pytest.raises(FileNotFoundError, match=r"Put vehicle\.npz") as refusal:
        datasets.load_dataset("vehicle")
    assert not isinstance(refusal.value.__cause__, AssertionError | TypeError)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_weights_reach_the_steps_of_a_pipeline(blobs, routing):
    X, y, _, _ = blobs
    seen = []

    class Spy(FisherLDA):
        def fit(self, X, y, sample_weight=None, groups=None):
            seen.append(np.array_equal(sample_weight, groups + 1))
            return super().fit(X, y, sample_weight)

    groups = np.arange(150) % 10
    with config_context(enable_metadata_routing=routing):
        spy = Spy().set_fit_request(sample_weight=True, groups=True) if routing else Spy()
        model = make_pipeline(Normalizer(), "passthrough", make_pipeline(spy))
        evaluation.out_of_fold_embedding(model, X, y, groups=groups, sample_weight=groups + 1)
    assert seen == [True] * 5
    with pytest.raises(ValueError, match="takes sample_weight"):
        evaluation.out_of_fold_embedding(make_pipeline(Normalizer()), X, y, sample_weight=2)


def test_frequencies_through_a_pipeline_are_by_input_column(blobs):
    X, y, _, _ = blobs
    model = make_pipeline(VarianceThreshold(), StandardScaler(), SparseLDA(max_features=3))
    found = evaluation.selection_frequencies(model, np.c_[np.ones(150), X], y, n_resamples=3)
    assert found.tolist() == [0, 1, 1, 1, 0, 0, 0]
    with pytest.raises(ValueError, match="selects no features"):
        evaluation.selection_frequencies(make_pipeline(PCA(), FisherLDA()), X, y)


@pytest.mark.parametrize("tool", [evaluation.selection_frequencies, evaluation.permutation_test])
def test_many_fits_warn_once(tool, blobs):
    X, y, _, _ = blobs
    X[[0, 60, 120], [3, 4, 5]] = 99999
    count = "n_resamples" if tool is evaluation.selection_frequencies else "n_permutations"
    with pytest.warns(UserWarning) as caught:
        tool(SparseLDA(), X, y, random_state=0, **{count: 4})
    assert sum("outliers" in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
@pytest.mark.parametrize("form", [list, pd.Series])
def test_missing_labels_are_refused_everywhere(gap, form, blobs):
    X, codes, _, _ = blobs
    y = form([gap, *np.array(["ash", "elm", "oak"])[codes[1:]].tolist()])
    model = SparseLDA().fit(X, codes)
    for call in [
        model.fit,
        model.score,
        model.path,
        FisherLDA().partial_fit,
        fisher_ratio,
        theory.scatter_matrices,
        plots.plot_embedding,
        partial(plots.plot_decision_regions, model),
        partial(evaluation.held_out_fisher_ratio, model),
        partial(evaluation.permutation_test, model),
        partial(evaluation.selection_frequencies, model),
    ]:
        with pytest.raises(ValueError, match="missing"):
            call(X, y)
