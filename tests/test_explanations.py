"""Attributions, figures, and the tools on pipelines."""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from nfda import (
    CompactFDA,
    FisherLDA,
    NeuralFDA,
    SparseLDA,
    SparseLDACV,
    TabularFDA,
    evaluation,
    plots,
)
from nfda.inspection import attributions, input_importance

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def change_in_log_odds(model, X, baseline):
    logs = model.predict_log_proba(X)
    top_two = np.argsort(-logs, axis=1)[:, :2]
    return np.take_along_axis(logs - model.predict_log_proba(baseline), top_two, axis=1) @ [1, -1]


def texts(ax):
    ax.figure.canvas.draw()
    return {text.get_text() for text in ax.figure.findobj(plt.Text)}


def test_attributions_sum_to_the_change_in_log_odds(estimator, blobs):
    X, y, X_new, _ = blobs
    found = attributions(estimator.fit(X, y), X_new)
    assert_close(found.sum(axis=1), change_in_log_odds(estimator, X_new, X.mean(axis=0)[None]))
    assert set(np.argsort(-np.abs(found).mean(axis=0))[:3]) == {0, 1, 2}
    found = attributions(estimator, X_new, baseline=X[:1])
    assert_close(found.sum(axis=1), change_in_log_odds(estimator, X_new, X[:1]))


@pytest.mark.parametrize("activation", ["relu", "square"])
def test_attributions_are_integrated_gradients(activation, blobs):
    X, y, X_new, _ = blobs
    model = CompactFDA(activation, weight_decay=0.01, random_state=0).fit(X, y == 0)
    step = X_new[0] - X[-1]
    way = X[-1] + np.linspace(0, 1, 20_000)[:, None] * step
    odds = model.decision_function
    slopes = [np.mean(odds(way + h) - odds(way - h)) / 2e-6 for h in 1e-6 * np.eye(6)]
    assert_close(attributions(model, X_new[:1], baseline=X[-1:])[0], step * slopes, 1e-3)


def test_a_table_is_explained_by_column(rng):
    X = pd.DataFrame({"dose": rng.lognormal(size=300), "drug": rng.choice(["a", "b"], 300)})
    model = TabularFDA(CompactFDA(), random_state=0).fit(X, (X.dose > 1) == (X.drug == "a"))
    found = attributions(model, X, baseline=X[:1])
    assert_close(found.sum(axis=1), change_in_log_odds(model, X, X[:1]))
    assert not found[X.drug == X.drug[0], 1].any() and attributions(model, X).shape == (300, 2)
    assert any(name.startswith("dose") for name in texts(plots.plot_neurons(model)))
    assert plots.plot_shapes(make_pipeline(model), ["drug"])[0].get_title().startswith("drug")


def test_a_vote_has_no_attributions(blobs):
    with pytest.raises(ValueError, match="n_neighbors=None"):
        attributions(NeuralFDA(n_gates=3, n_neighbors=3).fit(*blobs[:2]), blobs[2])


def test_every_tool_takes_a_pipeline(blobs):
    X, y, _, _ = blobs
    frame = pd.DataFrame(np.c_[np.ones(150), X], columns=["constant", *"abcdef"])
    steps = SimpleImputer(), VarianceThreshold(), StandardScaler()
    search = GridSearchCV(make_pipeline(*steps, SparseLDACV(alphas=4)), {}, cv=2).fit(frame, y)
    plain = SparseLDACV(alphas=4).fit(X, y)
    for tool in (input_importance, attributions):
        assert_close(tool(search, frame), np.insert(tool(plain, X), 0, 0, axis=-1))
    for plot in (plots.plot_loadings, plots.plot_correlation_circle, plots.plot_neurons):
        assert {"a", "b"} <= texts(plot(search))
    assert {"A", "B"} <= texts(plots.plot_loadings(search, feature_names=list("?ABCDEF")))
    assert_close(plots.plot_tuning_curve(search).lines[0].get_ydata(), plain.cv_losses_)
    two = make_pipeline(StandardScaler(), FisherLDA()).fit(frame[["a", "c"]], y)
    assert "c, transformed" in texts(plots.plot_decision_regions(two, frame[["a", "c"]], y))
    assert plots.plot_beta_curve(two).lines[1].get_xdata()[0] == two[-1].beta_


def test_a_step_that_loses_the_names_gets_none_that_are_wrong(blobs):
    X, y, _, _ = blobs
    model = make_pipeline(
        FunctionTransformer(lambda X: X.values[:, ::-1]), SparseLDA(max_features=3)
    )
    found = texts(plots.plot_loadings(model.fit(pd.DataFrame(X, columns=list("abcdef")), y)))
    assert "unnamed 5" in found and not found & {*"abcdef", "x5"}
    with pytest.raises(ValueError, match="one-to-one"):
        evaluation.selection_frequencies(model, pd.DataFrame(X), y, n_resamples=2)
    inside = make_column_transformer(
        (FunctionTransformer(np.arcsinh), [0]), remainder="passthrough"
    )
    assert input_importance(make_pipeline(inside, SparseLDA()).fit(X, y), X)[:3].min() > 0.1


def test_words(rng):
    y = np.arange(80) % 2
    rows = [f"{['lost', 'paid'][k]} card w{rng.integers(60)} w{rng.integers(60)}" for k in y]
    model = make_pipeline(TfidfVectorizer(), SparseLDA(max_features=2)).fit(rows, y)
    words = model[0].get_feature_names_out()
    frequencies = evaluation.selection_frequencies(model, rows, y, n_resamples=4)
    assert set(words[frequencies > 0.5]) <= {"lost", "paid"} and frequencies.max() > 0.5
    assert words[attributions(model, rows)[0].argmax()] in ("lost", "paid")
    assert texts(plots.plot_loadings(model)) & {"lost", "paid"}


def test_jobs_change_nothing_and_a_bar_shows(blobs, capsys):
    X, y, _, _ = blobs
    X[0, 5] = 99999
    runs = []
    for n_jobs in (1, 2):
        options = {"random_state": 0, "n_jobs": n_jobs, "verbose": True}
        with pytest.warns(UserWarning, match="Column 5 has outliers"):
            test = evaluation.permutation_test(FisherLDA(), X, y, n_permutations=3, **options)
            found = evaluation.selection_frequencies(SparseLDA(), X, y, n_resamples=3, **options)
        runs.append(np.r_[test.null_log_ratios, found])
    assert_close(*runs)
    assert "Permutations" in capsys.readouterr().err


@pytest.mark.filterwarnings("error")  # matplotlib warns when a layout collapses
@pytest.mark.parametrize("n_classes", [10, 100])
def test_labels_never_overlap(n_classes, rng):
    y = np.arange(5000) % n_classes
    Z = rng.normal(size=(n_classes, 2))[y] + rng.normal(size=(5000, 2))
    names = [f"a rather long name of a cell type, {k}" for k in range(n_classes)]
    ax = plots.plot_embedding(Z, y, class_names=names)
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
    assert len(boxes) == n_classes and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    bare = plots.plot_embedding(Z, y, class_names=names, labels=False)
    bare.figure.canvas.draw()
    assert not bare.texts and bare.get_position().width > 0.4


def test_a_rare_class_can_be_seen(rng):
    y = np.arange(2000) >= 100
    Z = rng.normal(size=(2000, 3))
    rare, common = plots.plot_embedding(Z, y).collections
    assert rare.zorder > common.zorder and rare.get_sizes() > common.get_sizes()
    for bars in plots.plot_embedding(Z, y, components=[2]).containers:
        assert_close(sum(bar.get_width() * bar.get_height() for bar in bars), 1)


def test_axes_shares_and_ellipses(blobs):
    X, y, _, _ = blobs
    model = FisherLDA().fit(X, y)
    Z = model.transform(X)
    ax = plots.plot_embedding(Z, y, components=(1, 0), ellipses=True)
    assert f"axis 2 ({model.explained_variance_ratio_[1]:.1%}" in ax.get_xlabel()
    inside = ax.patches[0].contains_points(ax.transData.transform(Z[y == 0, ::-1]))
    assert 0.88 <= inside.mean() and not ax.patches[0].contains_point(
        ax.transData.transform([0, 0])
    )
    spread = plots.plot_embedding(Z[:, 0], y, second_axis=X)
    assert "not discriminant" in spread.get_ylabel()
    with pytest.raises(ValueError, match="counts from 0"):
        plots.plot_embedding(Z, y, components=(1, 2))


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("prefixes", [True, False])
def test_reordered_columns_keep_their_names(prefixes, output, blobs):
    X, y = pd.DataFrame(blobs[0], columns=list("abcdef")), blobs[1]
    first = make_column_transformer(
        (StandardScaler(), ["e", "f"]), remainder="passthrough", verbose_feature_names_out=prefixes
    )
    model = make_pipeline(first, StandardScaler(), SparseLDA(max_features=3))
    model.set_output(transform=output).fit(X, y)
    frequencies = evaluation.selection_frequencies(model, X, y, n_resamples=2)
    for found in (input_importance(model, X), attributions(model, X)[0], frequencies):
        assert X.columns[found != 0].tolist() == ["a", "b", "c"]
    for names in (None, X.columns, model[:-1].get_feature_names_out()):
        ticks = plots.plot_loadings(model, feature_names=names).get_yticklabels()
        assert {tick.get_text()[-1] for tick in ticks} == {"a", "b", "c"}


def test_one_mixed_group_leaves_the_test_its_power(blobs):
    X, y, _, _ = blobs
    groups = pd.Series(np.arange(150) // 4, index=np.arange(150)[::-1])
    test = evaluation.permutation_test(FisherLDA(), X, y, groups=groups, n_permutations=9)
    assert test.p_value == 0.1 and len(set(test.null_log_ratios)) == 9


def test_mistaken_arguments_are_named(blobs):
    X, y, _, _ = blobs
    model = SparseLDA().fit(X, y)
    for call, message in [
        (lambda: attributions(model, X, baseline=X[0]), "baseline"),
        (lambda: plots.plot_path(model.path(X, y), feature_names=range(7)), "6 feature names"),
        (lambda: model.feature_table(pd.Series(1.0, list("abcdef"))), "lacks 'x0'"),
        (lambda: input_importance(TabularFDA(FisherLDA()).fit(X, y), X[:1]), "two rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
