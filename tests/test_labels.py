"""Labels with stray spaces, in another case, missing, too many, or misnamed in a setting."""

import dask.array as da
import numpy as np
import pytest
from helpers import assert_close, assert_same_model, peak_bytes
from sklearn.base import clone
from sklearn.model_selection import KFold

from nfda import ColumnEncoder, FisherLDA, NeuralFDA, SparseLDA, TabularFDA, fisher_ratio
from nfda.evaluation import out_of_fold_embedding

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NAMES = np.array(["ash", "café", "red oak"], object)


def respelt(y):
    labels = NAMES[y]
    labels[[0, 60, 120]] = "ash\t", "cafe\u0301", " red  oak"
    return labels


@pytest.mark.parametrize("model", [FisherLDA(), SparseLDA(), TabularFDA(FisherLDA())], ids=repr)
def test_spaces_and_unicode_forms_make_no_class(model, blobs):
    X, y = blobs[:2]
    merged, clean = (clone(model).fit(X, labels) for labels in (respelt(y), NAMES[y]))
    assert merged.classes_.tolist() == NAMES.tolist()
    assert_same_model(merged, X, clean, X)
    assert merged.score(X, respelt(y)) == clean.score(X, NAMES[y])


def test_nor_do_they_in_a_stream_on_dask_or_in_the_tools(blobs):
    X, y = blobs[:2]
    clean = FisherLDA().fit(X, NAMES[y])
    stream = FisherLDA().partial_fit(X, NAMES[y]).partial_fit(X[:1], ["ash "])
    assert stream.classes_.tolist() == NAMES.tolist()
    lazy = FisherLDA().fit(da.from_array(X, 40), da.from_array(respelt(y), 40))
    assert_same_model(lazy, X, clean, X)
    assert fisher_ratio(X, respelt(y)) == fisher_ratio(X, NAMES[y])
    assert_close(*(out_of_fold_embedding(clean, X, labels) for labels in (respelt(y), NAMES[y])))


def test_a_label_with_one_spelling_keeps_it(blobs):
    X, y = blobs[:2]
    assert FisherLDA().fit(X, " " + NAMES[y]).classes_.tolist() == (" " + NAMES).tolist()


@pytest.mark.parametrize("model", [FisherLDA(), ColumnEncoder(), TabularFDA(FisherLDA())], ids=repr)
def test_another_case_is_named_once(model, blobs):
    with pytest.warns(UserWarning, match="'Ash' and 'ash' differ only in case") as caught:
        clone(model).fit(blobs[0], np.array(["ash", "Ash", "elm"])[blobs[1]])
    assert len(caught) == 1


@pytest.mark.parametrize("gap", [None, np.nan])
def test_blank_rows_are_named(gap, blobs):
    with pytest.raises(ValueError, match=r"2 of 150 rows \(148, 149,"):
        TabularFDA().fit(blobs[0], [*NAMES[blobs[1][:-2]], gap, gap])


@pytest.mark.parametrize("name", ["Fraud", "fruad"])
def test_a_misnamed_cost_is_refused(name, blobs):
    y = np.where(blobs[1], "ok", "fraud")
    for costs in {name: {"ok": 50}, "ok": {"fraud": 1}}, {"fraud": {"ok": 50}, "ok": {name: 2}}:
        with pytest.raises(ValueError, match=f"costs names '{name}'"):
            FisherLDA(costs=costs).fit(blobs[0], y)


def test_a_fold_may_lack_a_class_of_a_full_table_of_costs(blobs):
    costs = {true: {answer: 3 for answer in NAMES if answer != true} for true in NAMES}
    X, y = blobs[0][:100], NAMES[blobs[1][:100]]
    assert np.array_equal(
        FisherLDA(costs=costs).fit(X, y).predict(X), FisherLDA().fit(X, y).predict(X)
    )


def test_a_class_that_no_fold_can_spare_is_named(blobs):
    X, y = blobs[:2]
    with pytest.raises(ValueError, match="Class 2 has only one row"):
        out_of_fold_embedding(
            FisherLDA(), X[:101], y[:101], cv=KFold(3, shuffle=True, random_state=0)
        )
    with pytest.raises(ValueError, match="Class 2 has only one group"):
        out_of_fold_embedding(FisherLDA(), X, y, groups=np.minimum(np.arange(150) // 5, 20))


@pytest.mark.parametrize(
    "model", [FisherLDA(), NeuralFDA(), ColumnEncoder(), TabularFDA()], ids=repr
)
def test_thousands_of_labels_are_refused_within_the_limit(model, monkeypatch, rng):
    monkeypatch.setenv("NFDA_MEMORY_GB", "0.1")

    def refused():
        with pytest.raises(ValueError, match="3,000 classes"):
            clone(model).fit(rng.normal(size=(6000, 5)), np.arange(6000) // 2)

    assert peak_bytes(refused) < 1e8
