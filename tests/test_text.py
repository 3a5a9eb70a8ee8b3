"""Columns of words, in any script and of any shape, and what a saved model says of them."""

import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from test_columns import fitted

from nfda import FisherLDA, TabularFDA, TabularFDARegressor
from nfda.inspection import explain

ENGLISH = "we will see the new plan today with all our people".split()
# The two telling tokens, the others, and what joins them.
SCRIPTS = {
    "Hindi": (["दिन", "दान"], "यह वह घर पानी आज कल बहुत लोग".split(), " "),
    "Tamil": (["பல்", "பால்"], "இது அது வீடு நீர் இன்று நாளை மிக".split(), " "),
    "Thai": (["อร่อย", "แย่"], "อาหาร ร้าน วันนี้ มาก บริการ ราคา เวลา".split(), ""),
    "Korean": (["좋다", "싫다"], "음식 가게 오늘 매우 가격 시간 커피".split(), ""),
    "Arabic": (["جيد", "سيء"], "هذا طعام اليوم جدا سعر وقت قهوة".split(), " "),
    "Vietnamese": (["tốt", "tệ"], "món ăn này rất hôm nay quán".split(), " "),
    "emoji": (["👍", "👎"], list("🍕🍔🌮🍣🍜🥗🍩"), ""),
    "marks": (["!!", "?"], ENGLISH, " "),
    "handles": (["#we", "@we"], ENGLISH, " "),
    "bars": (["action", "comedy"], ENGLISH, "|"),
    "commas": (["a", "b"], list("cdefghij"), ","),
    "numbered": (["red", "green"], list(map(str, range(30))), " "),
}


def documents(keys, filler, joiner, rng, n_rows=400):
    y = np.arange(n_rows) % 2
    cells = [joiner.join(rng.permutation([keys[k], *rng.choice(filler, 5)])) for k in y]
    return pd.DataFrame({"text": cells, "x": rng.normal(size=n_rows)}), y


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_telling_token_is_found(name, rng):
    X, y = documents(*SCRIPTS[name], rng)
    model = fitted(X[:250], y[:250])
    assert model.score(X[250:], y[250:]) > 0.97
    decomposed = X.assign(text=[unicodedata.normalize("NFD", cell) for cell in X.text])
    assert np.array_equal(model.transform(decomposed), model.transform(X))


def test_the_few_real_comments_are_read_and_so_are_the_canned_ones(rng):
    X, y = documents(["good", "bad"], ENGLISH, " ", rng, 1200)
    canned = (rng.random(1200) < 0.85) & (np.arange(1200) < 1100)
    X.loc[canned, "text"] = np.array(["no comment", "see above"])[y[canned]]
    assert fitted(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.97


def stock_sentences(rng, n_rows=400):
    topics = rng.choice(["server is down", "about my bill", "send the invoice", "a refund"], n_rows)
    endings = rng.choice(["", "thanks", "call me", "since Monday", "soon", "again"], n_rows)
    notes = [f"{topic} {ending}" for topic, ending in zip(topics, endings, strict=True)]
    return pd.DataFrame({"note": notes, "x": rng.normal(size=n_rows)}), topics == "server is down"


def test_a_new_wording_of_stock_sentences_is_understood(rng):
    X, urgent = stock_sentences(rng)
    model = fitted(X, urgent ^ (rng.random(400) < 0.15))
    new = pd.DataFrame({"note": ["Server is down!", "About my bill!"], "x": 0.0})
    chances = model.predict_proba(new)[:, 1]
    assert chances[0] > 0.7 and chances[1] < 0.3


def test_each_stock_sentence_can_still_have_an_effect_of_its_own(rng):
    X, _ = stock_sentences(rng, 600)
    levels = X.note.unique()
    y = X.note.isin(rng.choice(levels, len(levels) // 2, replace=False))
    assert fitted(X[:400], y[:400]).score(X[400:], y[400:]) == 1


def test_long_documents_keep_their_rare_words(rng):
    y = np.arange(600) % 2
    chances = 1 / np.arange(1, 20_001)
    words = rng.choice(20_000, (600, 200), p=chances / chances.sum())
    keys = 20_000 + 150 * y[:, None] + rng.integers(150, size=(600, 4))
    X = pd.DataFrame({"text": [" ".join(f"w{i}" for i in row) for row in np.c_[words, keys]]})
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10))
    reference = peer.fit(X.text[:400], y[:400]).score(X.text[400:], y[400:])
    assert fitted(X[:400], y[:400]).score(X[400:], y[400:]) > reference - 0.03 > 0.7


def test_tags_add_up(rng):
    has = rng.random((900, len(ENGLISH))) < 0.3
    X = pd.DataFrame({"tags": [";".join(np.compress(row, ENGLISH)) for row in has]})
    y = has @ rng.normal(size=len(ENGLISH))
    assert TabularFDARegressor(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.97


def test_an_id_in_parts_is_still_an_id(rng):
    X = pd.DataFrame({"id": [f"{i % 7}-AB-{i}" for i in range(300)], "x": rng.normal(size=300)})
    with pytest.warns(UserWarning, match="'id' looks like an id"):
        assert not fitted(X, X.x > 0).summary().columns["features"][0]


def saved_text(model, folder):
    model.save(folder / "model.npz")
    return str(json.loads(np.load(folder / "model.npz")["header"].tobytes())).lower()


def visits(rng):
    """Three for each of 100 patients. Only the first patient comes from Atlantis."""
    patient = np.arange(100).repeat(3)
    y = rng.integers(2, size=100)[patient]
    signs = np.where(rng.random(300) < 0.1 + 0.8 * y, "fever", "rest")
    notes = [
        f"surname{i} has {sign} {rng.choice(ENGLISH)}"
        for i, sign in zip(patient, signs, strict=True)
    ]
    towns = np.where(patient == 0, "Atlantis", np.array(["north", "south"])[patient % 2])
    return pd.DataFrame({"note": notes, "town": towns, "x": rng.normal(size=300)}), y, patient


@pytest.mark.parametrize("weight", [1, 5])
def test_what_one_group_has_is_never_saved(weight, rng, tmp_path):
    X, y, patient = visits(rng)
    model = TabularFDA(FisherLDA()).fit(X, y, np.full(300, weight), groups=patient)
    text = saved_text(model, tmp_path)
    assert "fever" in text and "north" in text and "surname" not in text and "atlantis" not in text


@pytest.mark.parametrize("model", [TabularFDA(FisherLDA()), TabularFDARegressor(ensemble=False)])
@pytest.mark.parametrize("n_strays", [1, 5, 20])
def test_a_stray_entry_of_a_category_is_not_saved(model, n_strays, rng, tmp_path):
    towns = [f"hamlet{i}" for i in range(n_strays)] + ["north", "south"] * 150
    X = pd.DataFrame({"town": towns, "x": rng.normal(size=len(towns))})
    y = 1 * (X.x + (X.town == "north") + rng.normal(size=len(X)) > 0)
    text = saved_text(clone(model).fit(X, y), tmp_path)
    assert "north" in text and "hamlet" not in text


def test_a_level_that_has_no_effect_is_not_a_reason(rng):
    X, y, _ = visits(rng)
    X = X.drop(columns="note")
    model = TabularFDA(random_state=0).fit(X, X.x + y > 0)
    assert list(explain(model, X[:1].assign(town="new"))["column"]) == ["x"]


@pytest.mark.parametrize("grouped", [True, False])
def test_a_new_level_does_not_inherit_one_patients_label(grouped, rng):
    X, y, patient = visits(rng)
    step = 1 if grouped else 3
    model = TabularFDA(FisherLDA()).fit(X[::step], y[::step], groups=patient if grouped else None)
    encoder = model.encoder_
    own = [name.startswith("town") for name in encoder.get_feature_names_out()]
    assert any(own) and not encoder.transform(X[:1].assign(town="new"))[:, own].any()


@pytest.mark.parametrize("groups", [None, np.arange(100)])
def test_a_weight_does_not_make_a_row_several(groups, rng, tmp_path):
    X, y, _ = visits(rng)
    X = X[::3].assign(town=[f"house{i}" for i in range(100)])
    with pytest.warns(UserWarning, match="'town' looks like an id"):
        model = TabularFDA(FisherLDA()).fit(X, y[::3], [20, 2, 3] + [1] * 97, groups)
    text = saved_text(model, tmp_path)
    assert "fever" in text and "surname" not in text and "house" not in text
