"""Evaluation, inspection, plots and data sets."""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch

from nfda import FisherLDA, NeuralFDA, SparseLDA, datasets, evaluation, fisher_ratio, plots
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
    with pytest.raises(ValueError, match="got Pipeline"):
        plots.plot_decision_regions(make_pipeline(FisherLDA()).fit(X, y), X, y)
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
    assert len(letter.X_test) == 4000 and letter.class_names[letter.y[0]] == "B"

    faces = Bunch(data=np.full((2, 4096), 121 / 242), target=np.arange(2))
    monkeypatch.setattr(datasets, "fetch_olivetti_faces", lambda **kwargs: faces)
    assert datasets.load_dataset("olivetti").X[0, 0] == 121

    np.savez(tmp_path / "letter.npz", X=np.eye(2), y=[0, 1])
    assert datasets.load_dataset("letter").X.shape == (2, 2)
