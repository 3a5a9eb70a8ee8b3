"""Generated tables that mix column kinds, gaps, repeats and rare levels."""

import io
import tempfile
import unicodedata
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_close
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nfda
from nfda import NeuralFDA, TabularFDA

pytestmark = pytest.mark.filterwarnings("ignore::nfda._core.summary.ColumnWarning")
quick = settings(max_examples=25, derandomize=True, deadline=None, phases=[Phase.generate])
NEW_ROWS = 600
# Each turns level numbers into cells.
CATEGORIES = {
    "text": lambda level, rng: [f"L{each}" for each in level],
    "category": lambda level, rng: pd.Categorical([f"L{each}" for each in level]),
}
KINDS = CATEGORIES | {
    "number": lambda level, rng: level + rng.normal(size=len(level)),
    "count": lambda level, rng: level,
    "flag": lambda level, rng: level % 2 == 0,
    "date": lambda level, rng: pd.to_datetime(18_000 + 3 * level, unit="D"),
    "zoned": lambda level, rng: pd.to_datetime(
        10**9 + 20_000 * level, unit="s", utc=True
    ).tz_convert("Europe/Paris"),
    "sentence": lambda level, rng: [f"on t{each % 5} w{rng.integers(200)}" for each in level],
    "id": lambda level, rng: [f"row{i}" for i in range(len(level))],
}


@st.composite
def tables(draw, kinds=tuple(KINDS)):
    """Rows whose last NEW_ROWS are for testing, and labels that follow the first column."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n = draw(st.sampled_from([150, 400, 900])) + NEW_ROWS
    n_classes = draw(st.integers(2, 4))
    chosen = [
        draw(st.sampled_from(list(CATEGORIES))),
        *draw(st.lists(st.sampled_from(kinds), max_size=3)),
    ]
    columns = {}
    logits = np.zeros((n, n_classes))
    for j, kind in enumerate(chosen):
        n_levels = draw(st.sampled_from([3, 12, 60, 150]))
        rates = 1 / np.arange(1, n_levels + 1) ** draw(st.sampled_from([0, 1]))
        level = rng.choice(n_levels, n, p=rates / rates.sum())
        cells = pd.Series(KINDS[kind](level, rng))
        gaps = rng.random(n) < draw(st.sampled_from([0, 0, 0.01, 0.2]))
        columns[f"{kind}{j}"] = (
            cells.astype("boolean").mask(gaps) if kind == "flag" else cells.mask(gaps)
        )
        logits += 2 / (1 + j) * rng.normal(size=(n_levels, n_classes))[level] * ~gaps[:, None]
    y = np.sum(softmax(logits, axis=1).cumsum(axis=1) < rng.random((n, 1)), axis=1)
    X = pd.DataFrame(columns)
    return X[:-NEW_ROWS], y[:-NEW_ROWS], X[-NEW_ROWS:], y[-NEW_ROWS:]


def fitted(X, y, weights=None):
    return TabularFDA(NeuralFDA(n_gates=30, standardize=False), random_state=0).fit(X, y, weights)


@quick
@given(tables(), st.data())
def test_a_row_does_not_depend_on_its_batch_its_holder_or_a_file(table, data):
    X, y, new, _ = table
    model = fitted(X, y)
    expected = model.predict_proba(new)
    rows = data.draw(st.lists(st.integers(0, NEW_ROWS - 1), min_size=1, max_size=4))
    for holder in (pd.DataFrame, pl.from_pandas, pa.Table.from_pandas):
        batch = new.iloc[rows].reset_index(drop=True)
        assert_close(model.predict_proba(holder(batch)), expected[rows])
        assert_close(fitted(holder(X), y).predict_proba(new), expected)
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.npz")
        loaded = nfda.load(Path(folder) / "model.npz")
    assert np.array_equal(loaded.predict_proba(new), expected)
    assert str(loaded.summary()) == str(model.summary())


@quick
@given(tables(), st.randoms(use_true_random=True))
def test_class_names_row_order_and_units_change_nothing(table, random):
    X, y, new, _ = table
    expected = fitted(X, y).predict_proba(new)
    order = random.sample(range(len(y)), len(y))

    def rescaled(frame):
        return frame.assign(
            **{name: 1000 * frame[name] + 7 for name in frame.filter(regex="number|count")}
        )

    other = fitted(rescaled(X).iloc[order], np.array(list("dcba"))[y[order]])
    assert_close(other.predict_proba(rescaled(new))[:, ::-1], expected, 1e-4)


@quick
@given(tables(), st.integers(0, 1))
def test_a_weight_is_a_repeat(table, least):
    X, y, new, _ = table
    counts = np.random.default_rng(0).integers(least, 4, size=len(y))
    repeated = fitted(X.loc[X.index.repeat(counts)], y.repeat(counts))
    assert_close(fitted(X, y, counts).predict_proba(new), repeated.predict_proba(new), 1e-4)


@quick
@given(tables())
def test_every_unused_column_is_named_once(table):
    with warnings.catch_warnings(record=True, action="always") as caught:
        account = fitted(*table[:2]).summary().columns
    for name, width, note in zip(
        account["column"], account["features"], account["note"], strict=True
    ):
        assert sum(repr(name) in str(each.message) for each in caught) == bool(note)
        assert width or note


@quick
@given(tables(("text", "category", "number", "id")))
def test_a_planted_signal_is_found_as_by_logistic_regression(table):
    X, y, new, labels = table
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
    )
    peer = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(X, y)
    seen = np.isin(labels, y)
    ours, theirs = (
        log_loss(labels[seen], model.predict_proba(new[seen]), labels=np.unique(y))
        for model in (TabularFDA(random_state=0).fit(X, y), peer)
    )
    assert ours < 0.03 + 1.15 * theirs


def european(number):
    return f"{number:,.2f} €".translate(str.maketrans(",.", ".,"))


# Ways to write a cell, each as a file might have it. None loses a digit.
SPELLINGS = {
    "amount": [
        str,
        "{:,.2f}".format,
        lambda x: f"{'-' * (x < 0)}${abs(x):,.2f}",
        lambda x: f"(£{-x:,.2f})" if x < 0 else f"£{x:,.2f}",
        european,
        lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","),
        "{} kg".format,
        "{}%".format,
        "CHF {:.2f}".format,
        " {:+.6e} ".format,
    ],
    "day": [
        lambda day, layout=layout: day.strftime(layout)
        for layout in (
            *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y"),
            *("%d %B %Y", "%d %m %Y", "%b %d, %Y", "%A, %B %d, %Y"),
        )
    ],
    "time": [
        lambda time, layout=layout: time.strftime(layout)
        for layout in ("%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%c")
    ],
    "town": [str, " {}".format, "{}\t".format, lambda town: unicodedata.normalize("NFD", town)],
}
READERS = {
    "pandas": lambda text: pd.read_csv(io.StringIO(text)),
    "polars": lambda text: pl.read_csv(text.encode(), infer_schema_length=None),
}


@quick
@given(st.integers(0, 10**6), st.data())
def test_a_table_in_any_spelling_predicts_as_the_clean_one(seed, data):
    rng = np.random.default_rng(seed)
    clean = pd.DataFrame(
        {
            "amount": rng.normal(500, 2000, 260).round(2),
            "day": pd.to_datetime(18_000 + rng.integers(900, size=260), unit="D"),
            "time": pd.to_datetime(26_000_000 + rng.integers(10**6, size=260), unit="m"),
            "town": rng.choice(["Besançon", "San José", "Zürich"], 260),
        }
    )
    y = (clean.amount / 1000 + clean.day.dt.day_of_week / 2 + rng.normal(size=260) > 2)[:200]
    clean = clean.mask(rng.random(clean.shape) < 0.03)
    written = {}
    for name, spellings in SPELLINGS.items():
        gap = data.draw(
            st.sampled_from(["", " "] + ["?", "#DIV/0!", "n/a", "-"] * (name != "town"))
        )
        spell = data.draw(st.sampled_from(spellings))
        written[name] = [gap if pd.isna(cell) else spell(cell) for cell in clean[name]]
    written = pd.DataFrame(written)
    with_index = data.draw(st.booleans())
    readers = [READERS[data.draw(st.sampled_from(list(READERS)))] for _ in range(2)]
    model = fitted(readers[0](written[:200].to_csv(index=with_index)), y)
    expected = fitted(clean[:200], y).predict_proba(clean[200:])

    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.npz")
        model = nfda.load(Path(folder) / "model.npz")
    later = written[200:].assign(town=written.town.str.upper())
    assert_close(model.predict_proba(readers[1](later.to_csv(index=False))), expected)
    assert_close(model.predict_proba(readers[1](later[:1].to_csv(index=False))), expected[:1])
    assert_close(model.predict_proba(clean[200:]), expected)


@pytest.mark.parametrize("actual, expected", [(np.nan, np.nan), (1, np.inf), (np.inf, np.inf)])
def test_assert_close_rejects_what_is_not_finite(actual, expected):
    with pytest.raises(AssertionError, match="not finite"):
        assert_close(actual, expected)
