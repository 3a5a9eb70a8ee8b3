"""Cells as files hold them: numbers and dates as text, strays, respelt levels, a saved index."""

import datetime
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_close, assert_same_model
from sklearn.base import clone
from test_columns import LEVEL, NOISE, N, Y, beside_noise, fitted, onnx_probabilities

import nfda
from nfda import ColumnEncoder, TabularFDA, TabularFDARegressor
from nfda.inspection import drift

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
AMOUNTS = np.random.default_rng(3).uniform(1, 3000, N).round(1)
TIMES = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(N) * 1777, "min")


def account(model, field, column=0):
    return model.summary().columns[field][column]


def read(cells, **settings):
    """The column as the model sees it, after a fit on enough repeats of these cells."""
    X = beside_noise(np.resize(np.array(cells, object), N))
    return fitted(X, **settings)._reader.columns(X[: len(cells)])[0]


@pytest.mark.parametrize(
    "cells, numbers",
    [
        (["$1,234.50", "-$3.50", "$-2", "($7.25)", "0"], [1234.5, -3.5, -2, -7.25, 0]),
        (["1.234,50 €", "\u22123,5 €", "12 €"], [1234.5, -3.5, 12]),
        (["850 €", "1.200 €"], [850, 1200]),
        (["500", "1,000", "2,500"], [500, 1000, 2500]),
        (["0.125", "1.250", "?"], [0.125, 1.25, np.nan]),
        (["1,23,456", "7"], [123456, 7]),
        (["1'234.5", "2"], [1234.5, 2]),
        (["R$ 1,5", "R$ 20"], [1.5, 20]),
        (["18.9 kg", "20kg", "21 KG", "22"], [18.9, 20, 21, 22]),
        (["85 m²", "90 m2"], [85, 90]),
        (["12%", "7.5 %", "0"], [12, 7.5, 0]),
        (["1e-3", "2E4", "#N/A"], [0.001, 20000, np.nan]),
        (["True", "FALSE", "?"], [1, 0, np.nan]),
        ([1.234, "2,5", "n/a"], [1.234, 2.5, np.nan]),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_array_equal(read(cells).values, numbers)


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "10001", "94110"],
        ["5 kg", "11 lb"],
        ["800", "1.2k"],
        ["12%", "0.3"],
        ["0", "1", "2", "3+"],
        ["P1", "P2"],
        ["0_no", "1_yes"],
        ["0 none", "1 some"],
        ["1977:1", "1977:2"],
        ["1/-9/1876", "2/-9/1877"],
        ["store 1", "store 2"],
        ["1st", "2nd"],
        ["10-19", "20-29"],
        ["1.2.10", "1.3.11"],
        ["March", "May"],
        ["12345678901234567", "12345678901234568"],
    ],
)
def test_what_stays_a_category(cells):
    assert read(cells).levels.tolist() == sorted(cells)


@pytest.mark.parametrize(
    "cells, dates",
    [
        (["2021-03-04", "25/03/2021", "5/3/2021"], ["2021-03-04", "2021-03-25", "2021-03-05"]),
        (["3/25/21 12:05 AM", "3/4/21 12:05 pm"], ["2021-03-25 00:05", "2021-03-04 12:05"]),
        (["4. März 2021", "1er août 2021"], ["2021-03-04", "2021-08-01"]),
        (["March 3rd, 2021", "Sept. 5, 2021"], ["2021-03-03", "2021-09-05"]),
        (["Dec-2011", "2012-01", "2012 Q2"], ["2011-12-01", "2012-01-01", "2012-04-01"]),
        (["2021年3月4日", "2021/3/5"], ["2021-03-04", "2021-03-05"]),
        (["25/4/48", "1/2/75", "1/2/03"], ["1948-04-25", "1975-02-01", "2003-02-01"]),
        (["Fri 25/12/2020", "2021 W06"], ["2020-12-25", "2021-02-08"]),
        (["1:23.0", "2:00"], ["1970-01-01 00:01:23", "1970-01-01 00:02:00"]),
        (["Mar-21", "20210304T090000"], ["2021-03-01", "2021-03-04 09:00"]),
        (["25 03 2021", "Mar 4 2021 9 PM"], ["2021-03-25", "2021-03-04 21:00"]),
        (["25.3.2021", "4.3.2021"], ["2021-03-25", "2021-03-04"]),
        (["99-12-31", "98-01-02"], ["1999-12-31", "1998-01-02"]),
        (
            ["Wed Oct 10 20:19:24 +0000 2018", "2018-10-11T00:00Z"],
            ["2018-10-10 20:19:24", "2018-10-11"],
        ),
        (
            ["9:30", "2:15 PM", "1 days 00:00:01"],
            ["1970-01-01 09:30", "1970-01-01 14:15", "1970-01-02 00:00:01"],
        ),
    ],
)
def test_dates(cells, dates):
    assert read(cells).values.tolist() == np.array(dates, "M8[s]").astype(float).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2021", "01/03/2021"],
        ["25/04/2021", "04/25/2021"],
        ["21-03-01", "21-03-28"],
        ["2", "1,125"],
        ["59:10", "1:02:03"],
    ],
)
def test_ambiguous_text_is_refused_by_name_until_its_kind_is_given(cells):
    with pytest.raises(ValueError, match=r"Column 'c' has .*Parse it"):
        read(cells)
    assert read(cells, column_kinds={"c": "category"}).levels.tolist() == sorted(cells)


def test_the_order_of_a_date_is_that_of_training():
    X = beside_noise(TIMES.normalize())
    text = X.assign(c=TIMES.strftime("%d/%m/%Y"))
    model = fitted(text)
    early = (TIMES.day <= 12) & (TIMES.day != TIMES.month)
    assert_same_model(model, text[early], fitted(X), X[early])
    assert account(model, "read_as").endswith("(from text, day first)")
    with pytest.raises(ValueError, match=r"'c' holds text, but held dates.*day first"):
        model.predict(X.assign(c=TIMES.strftime("%m/%d/%Y")))


def test_offsets_in_a_file_give_the_local_hour():
    X = beside_noise(TIMES.tz_localize("UTC").tz_convert("Europe/Paris"))
    y = X.c.dt.hour // 3 % 2
    text = X.astype({"c": str})
    assert_same_model(fitted(text[:400], y[:400]), text[400:], fitted(X[:400], y[:400]), X[400:])


@pytest.mark.parametrize("strays", [["?"], ["#DIV/0!", "see note", "1..2"], ["not measured"] * 150])
def test_strays_are_gaps_and_are_counted(strays):
    X = beside_noise([*strays, *map(str, AMOUNTS[len(strays) :])])
    clean = X.assign(c=pd.to_numeric(X.c, errors="coerce"))
    model = fitted(X)
    assert_same_model(model, X, fitted(clean), clean)
    assert f"has {len(strays)} stray" in account(model, "note")
    for row in range(4):
        assert_close(model.transform(X[row : row + 1]), model.transform(clean[row : row + 1]))


def test_a_bare_time_among_dates_is_a_stray():
    X = beside_noise(TIMES.where(np.arange(N) > 0))
    text = X.assign(c=["00:00:00", *TIMES[1:].astype(str)])
    assert_same_model(fitted(text), text, fitted(X), X)


def test_a_first_stray_is_a_gap_and_another_unit_is_refused():
    model = fitted(beside_noise([f"{each} kg" for each in AMOUNTS]))
    rows = [[{"c": cell, "noise": 0}] for cell in ("?", "oops", None, "41 lb")]
    assert len({model.predict_proba(row)[0, 0] for row in rows[:3]}) == 1
    with pytest.raises(ValueError, match=r"in kg\), and '41 lb' cannot be read"):
        model.predict(rows[3])
    assert "holds text" in drift(model, rows[3])["note"][0]


def test_rows_without_weight_do_not_decide_the_reading():
    X = beside_noise(AMOUNTS.astype(str))
    spoilt = X.assign(c=X.c.where(LEVEL > 0, X.c + " lb"))
    models = [TabularFDA(nfda.FisherLDA()).fit(table, Y, LEVEL > 0) for table in (X, spoilt)]
    assert_same_model(models[0], X, models[1], X)


def test_a_price_may_be_the_target():
    X = beside_noise(LEVEL)[:80]
    targets = AMOUNTS[:80], [f"${each:,.2f}" for each in AMOUNTS[:80]]
    assert_close(*(TabularFDARegressor(random_state=0).fit(X, y).predict(X) for y in targets))


# Levels

TOWNS = np.array(["São Paulo", "a.b (c)", "Straße", "yes"], object)
RESPELLINGS = [
    str.upper,
    str.title,
    lambda level: level.replace("yes", "\uff59\uff45\uff53"),
    " {}\t".format,
    "\ufeff{}\u00a0".format,
    lambda level: level.replace(" ", "  "),
    lambda level: unicodedata.normalize("NFD", level),
]


@pytest.mark.parametrize("respell", RESPELLINGS)
def test_a_respelt_level_is_the_known_one(respell):
    X = beside_noise(TOWNS[LEVEL])
    model = fitted(X)
    new = X.assign(c=X.c.map(respell))
    assert_same_model(model, new, model, X)
    assert_close(onnx_probabilities(model, float, **new), model.predict_proba(X))
    assert_same_model(fitted(X.where(X.noise < 1, new)), X, model, X)


def test_onnx_finds_any_of_many_respelt_levels(rng):
    level = rng.integers(700, size=3000)
    X = pd.DataFrame({"c": [f"shop{each}" for each in level]})
    model = fitted(X, level % 2)
    new = X.assign(c=[*(X.c[2:].str.upper() + " "), "unseen", "  "])
    assert model.score(new[:-2], level[2:] % 2) > 0.95
    assert_close(onnx_probabilities(model, float, **new), model.predict_proba(new))


@pytest.mark.parametrize("levels", [["Aa", "aa", "AA", "bb"], ["Mill", "mill", "farm", "shop"]])
def test_levels_that_training_tells_apart_stay_apart(levels):
    X = beside_noise(np.array(levels)[LEVEL])
    model = fitted(X)
    new = X.assign(c=X.c + " ")
    assert model.score(new, Y) > 0.89 and account(model, "read_as") == "category (4 levels)"
    assert_close(onnx_probabilities(model, float, **new), model.predict_proba(X))


def test_a_genotype_that_matters_only_in_a_pair_is_kept():
    X = beside_noise(np.array(["Aa", "aa"])[LEVEL % 2])
    y = (X.c == "Aa") ^ (NOISE > 0)
    assert TabularFDA(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


@pytest.mark.parametrize("name", ["s{}".format, int])
def test_a_level_with_one_row_is_used(name, rng):
    level = rng.integers(500, size=3000)
    y = 1.5 * rng.normal(size=500)[level] + rng.normal(0, 0.3, 3000)
    X = pd.DataFrame({"c": list(map(name, level)), "x": rng.normal(size=3000)})
    model = TabularFDARegressor(random_state=0).fit(X[:1000], y[:1000])
    lone = 1000 + np.flatnonzero(np.bincount(level[:1000], minlength=500)[level[1000:]] == 1)
    assert model.score(X.iloc[lone], y[lone]) > 0.7


# A row index, and column_kinds


@pytest.mark.parametrize(
    "name, index",
    [
        ("Unnamed: 0", np.arange(N)),
        ("Unnamed: 0", np.arange(N) % 250),
        ("", np.arange(N)),
        ("customer_id", 1000 * np.arange(N)),
        ("PassengerId", np.where(np.arange(N) % 50, 97 * np.arange(N), np.nan)),
    ],
)
@pytest.mark.parametrize("holder", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_an_index_is_not_used_and_not_needed(name, index, holder):
    order = np.argsort(Y, kind="stable")
    X = beside_noise(LEVEL).iloc[order].reset_index(drop=True)
    model = fitted(holder(X.assign(**{name: index})), Y[order])
    assert account(model, "note", 2) == "is a row index, and is not used"
    for rows in (X, X[:2]):
        assert_same_model(model, holder(rows), fitted(X, Y[order]), rows)


def test_an_index_does_not_hide_copies():
    X = beside_noise(LEVEL).loc[np.arange(300).repeat(2)].reset_index(drop=True)
    assert_same_model(
        fitted(X.reset_index(), Y[:300].repeat(2)), X, fitted(X, Y[:300].repeat(2)), X
    )


def test_a_lone_column_of_steps_is_a_measurement():
    steps = np.arange(100)[:, None]
    assert fitted(steps, steps[:, 0] > 50).score(steps, steps[:, 0] > 50) > 0.95


@pytest.mark.parametrize("kind", [ColumnEncoder(), TabularFDA(), TabularFDARegressor()], ids=repr)
def test_column_kinds_overrides_every_reading(kind, tmp_path):
    X = pd.DataFrame(
        {
            "t": np.arange(N),
            "zip": LEVEL,
            "code": pd.Categorical([f"0{each}" for each in LEVEL]),
            "day": TIMES.strftime("%Y%m%d").astype(int),
            "tags": np.array(["a b", "b c", "c d", "d e"])[LEVEL],
            "ref": [[each] for each in range(N)],
        }
    )[:200]
    kinds = {"t": "number", 1: "category", "code": "number", "day": "date", "tags": "text"}
    model = clone(kind).set_params(column_kinds=kinds | {"ref": "ignore"}).fit(X, Y[:200])
    model.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    readings = getattr(loaded, "encoder_", loaded).summary()["read_as"]
    starts = [reading.split()[0].strip(",") for reading in readings]
    assert starts == ["numbers", "category", "numbers", "dates", "words", "not"]
    assert loaded.column_kinds == model.column_kinds
    assert np.array_equal(loaded.transform(X.drop(columns="ref")), model.transform(X))
    parsed = X.assign(day=TIMES[:200].normalize())
    assert_close(model.transform(parsed), model.transform(X))


@pytest.mark.parametrize(
    "kinds, message",
    [
        ({"c": "integer"}, r"column_kinds\['c'\] must be one of"),
        ({"d": "number"}, "'d', which is no column"),
        (["c"], "must map columns"),
        ({"c": "number"}, "'c' is to be read as 'number', but holds no"),
        ({"c": "date"}, "'c' is to be read as 'date', but holds no"),
        ({"noise": "date"}, "'noise' is to be read as 'date', but holds no"),
    ],
)
def test_a_wrong_kind_is_named(kinds, message):
    with pytest.raises(ValueError, match=message):
        fitted(beside_noise(TOWNS[LEVEL]), column_kinds=kinds)


def test_onnx_takes_the_parsed_columns():
    X = pd.DataFrame(
        {"price": [f"${each:,}" for each in AMOUNTS], "day": TIMES.astype(str), "ref": "x"}
    )
    model = fitted(X, column_kinds={"ref": "ignore"})
    seconds = (TIMES - datetime.datetime(1970, 1, 1)).total_seconds()
    assert_close(
        onnx_probabilities(model, float, price=AMOUNTS, day=seconds), model.predict_proba(X)
    )
