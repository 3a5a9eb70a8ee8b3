"""Each kind of column is used, or is named with its cure."""

import datetime

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_close, assert_same_model
from scipy.special import expit

import nfda
from nfda import ColumnEncoder, FisherLDA, SparseLDA, TabularFDA
from nfda.evaluation import selection_frequencies
from nfda.inspection import attributions, input_importance
from nfda.plots import plot_shapes

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
N = 600
LEVEL = np.random.default_rng(1).integers(4, size=N)
NOISE = np.random.default_rng(2).normal(size=N)
Y = (LEVEL % 2 == 1) ^ (np.arange(N) % 10 == 0)


def fitted(X, y=Y, **settings):
    return TabularFDA(FisherLDA(), **settings).fit(X, y)


def beside_noise(column):
    return pd.DataFrame({"c": column, "noise": NOISE})


def onnx_probabilities(model, dtype, **columns):
    runtime = onnxruntime.InferenceSession(model.to_onnx(dtype).SerializeToString())
    return runtime.run(None, {name: np.asarray(cells)[:, None] for name, cells in columns.items()})[
        1
    ]


DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(N) * 7 % 500, "D")
AMOUNTS = np.abs(100 * NOISE).round(2)
DOUBTFUL = {
    "row number": (np.arange(N), "row number"),
    "sampled index": (np.random.default_rng(0).permutation(5 * N)[:N] + 0.0, "row number"),
    "id": ([f"P{i}" for i in range(N)], "like an id"),
    "id with a few repeats": ([f"P{i % 570}" for i in range(N)], "like an id"),
    "id as a category": (pd.Categorical(np.arange(N)), "like an id"),
    "rare levels": ([f"P{i // 2}" for i in range(N)], "only rare levels"),
    "names": ([f"n{a} m{a * a % 97}" for a in range(N)], "words that tell nothing"),
    "constant": (1.5, "empty or constant"),
    "empty": (None, "empty or constant"),
    "mixed units": ([f"{a}{'kg' if a > 60 else 'lb'}" for a in AMOUNTS], "like an id"),
    "zones": ([d.tz_localize(["UTC", "Asia/Tokyo"][d.day % 2]) for d in DAYS], "mixes time zones"),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubtful_column_gets_one_warning_and_a_note(name, tmp_path):
    cells, finding = DOUBTFUL[name]
    with pytest.warns(UserWarning, match=f"Column 'odd' .*{finding}") as caught:
        model = fitted(beside_noise(LEVEL).assign(odd=cells))
    model.save(tmp_path / "model.npz")
    report = nfda.load(tmp_path / "model.npz").summary()
    assert len(caught) == 1 and report.columns["column"].tolist() == ["c", "noise", "odd"]
    assert finding in report.columns["note"][2] and finding in " ".join(str(report).split())
    assert report.columns["features"].sum() == model.estimator_.n_features_in_


def test_years_and_subject_numbers_are_no_ids():
    X = beside_noise(LEVEL)[:120].assign(year=np.arange(1900, 2020), subject=np.arange(120) // 3)
    assert not any(fitted(X, Y[:120]).summary().columns["note"])
    assert (
        not fitted(pd.DataFrame({"code": np.arange(N) // 6}), np.arange(N) // 6 % 2)
        .summary()
        .columns["note"][0]
    )


def test_the_account_keeps_names_as_text():
    report = fitted(beside_noise(LEVEL).rename(columns={"c": "<b>"})).summary()
    assert "<td>&lt;b&gt;</td><td>numbers</td>" in report._repr_html_()


def test_a_repeated_number_is_looked_up_too(rng):
    subject = rng.integers(150, size=2000)
    y = rng.integers(2, size=150)[subject]
    X = pd.DataFrame({"subject": subject, "x": rng.normal(size=2000)})
    model = fitted(X[:1200], y[:1200])
    assert model.score(X[1200:], y[1200:]) > 0.98
    assert model.summary().columns["read_as"][0].startswith("numbers, codes")
    assert plot_shapes(model, ["subject"])[1].get_title() == "subject: as a code"
    found = onnx_probabilities(model, np.float32, **X.astype(np.float32))
    assert_close(found, model.predict_proba(X), 1e-4)
    smooth = fitted(X, rng.random(2000) < expit(subject / 20 - 4))
    assert smooth.summary().columns["read_as"][0] == "numbers"


# Categories

SAME_LEVELS = {
    "intervals": pd.cut(LEVEL + 0.5, [0, 1, 2, 3, 4]),
    "mixed": np.array([1, 2.5, True + 2, "4+"], object)[LEVEL],
    "mixed with flags": np.array([False, True, "maybe", "no answer"], object)[LEVEL],
    "huge": 2**60 + LEVEL,
    "huge unsigned": 2**63 + LEVEL.astype(np.uint64),
    "huge nullable": pd.array(2**60 + LEVEL),
    "huge category": pd.Categorical(2**60 + LEVEL),
    "decimals": 250.01 + LEVEL / 100,
    "periods": pd.period_range("2020-01", periods=4, freq="M")[LEVEL],
}


@pytest.mark.parametrize("name", SAME_LEVELS)
def test_a_level_does_not_depend_on_its_type_or_its_batch(name):
    X = beside_noise(SAME_LEVELS[name])
    model = fitted(X, categorical_features=["c"])
    expected = fitted(beside_noise(LEVEL), categorical_features=["c"]).predict_proba(
        beside_noise(LEVEL)
    )
    assert_close(model.predict_proba(X), expected)
    for level in range(4):
        assert_close(
            model.predict_proba(X[LEVEL == level].infer_objects()), expected[LEVEL == level]
        )
    with_gap = X.convert_dtypes()
    with_gap.loc[0, "c"] = None
    assert_close(model.predict_proba(with_gap)[1:], expected[1:])


def test_numerals_in_a_file_may_be_read_as_numbers():
    X = beside_noise(np.array(["01", "2", "2.50", "4+"])[LEVEL])
    model, rows = fitted(X), X[LEVEL < 3]
    assert_same_model(model, rows.astype(float), model, rows)


@pytest.mark.parametrize("types", [(np.float64, np.float32), (np.float32, np.float64)])
def test_decimal_codes_in_another_width(types):
    X, new = (beside_noise((250.01 + LEVEL / 100).astype(each)) for each in types)
    model = fitted(X, categorical_features=["c"])
    assert_same_model(model, new, model, X)
    assert_close(onnx_probabilities(model, np.float64, **new.astype(float)), model.predict_proba(X))


@pytest.mark.parametrize("first, narrow", [(2**60, np.float64), (10**8, np.float32)])
def test_codes_that_a_float_has_merged_are_named(first, narrow):
    X = beside_noise(first + LEVEL)
    with pytest.warns(UserWarning, match="'c' has codes too long"):
        fitted(X, categorical_features=["c"]).predict(X.astype({"c": narrow}))


@pytest.mark.parametrize("nulls", ["mask", "encode"])
def test_nulls_in_a_dictionary_are_gaps(nulls):
    X = beside_noise(np.array(["a", "b", "c", None])[LEVEL])
    table = pa.table({"c": pa.array(X.c).dictionary_encode(nulls), "noise": NOISE})
    model = fitted(X)
    assert_same_model(fitted(table), table, model, X)
    assert_same_model(model, table.to_pandas(types_mapper=pd.ArrowDtype), model, X)


def test_huge_codes_beside_a_gap_stay_apart():
    X = beside_noise(pd.array([2**60 + each if each else None for each in LEVEL]))
    assert fitted(X, categorical_features=["c"]).score(X, Y) > 0.89


def test_int128():
    X = pl.DataFrame({"c": LEVEL, "noise": NOISE})
    wide = X.cast({"c": pl.Int128})
    assert_same_model(fitted(wide), wide, fitted(X), X)


@pytest.mark.parametrize("strays", [["x"], ["x", "y", "z"], ["x", "x", "y", "y"]])
def test_an_unseen_level_does_not_inherit_a_stray_label(strays):
    X = beside_noise([*strays, *np.array(list("abcd"))[LEVEL[len(strays) :]]])
    chances = []
    for label in (False, True):
        y = np.where(np.arange(N) < len(strays), label, LEVEL % 2 == 1) ^ (np.arange(N) % 20 == 19)
        model = TabularFDA(random_state=0).fit(X, y)
        chances.append(model.predict_proba(X[:1].assign(c="unseen"))[0, 1])
    assert abs(chances[1] - chances[0]) < 0.25


# Names


@pytest.mark.parametrize("holder", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_columns_are_matched_by_name(holder):
    X = beside_noise(LEVEL)
    model = fitted(holder(X))
    assert_same_model(model, holder(X.assign(note="new")[["note", "noise", "c"]]), model, X)
    with pytest.raises(ValueError, match="yet now missing:\n- noise"):
        model.predict(holder(X.rename(columns={"noise": "Noise"})))
    with pytest.raises(ValueError, match="same order"):
        FisherLDA().fit(holder(X), Y).predict(holder(X[["noise", "c"]]))


def test_numbers_as_labels():
    X = pd.DataFrame({1: LEVEL, 2020: NOISE.round()})
    with pytest.warns(UserWarning, match="categorical_features is read as positions"):
        fitted(X, categorical_features=[1])
    model = fitted(X, categorical_features=[2020])
    assert model.encoder_._encoding.declared.tolist() == [False, True]
    with pytest.warns(UserWarning, match="matched by their labels"):
        assert_same_model(model, X[[2020, 1]], model, X)


# Dates


@pytest.mark.parametrize("holder", [pd.DataFrame, pl.from_pandas, lambda X: X.astype(object)])
def test_the_hour_is_local(holder, rng):
    times = pd.to_datetime(1.6e9 + rng.integers(6e7, size=N), unit="s", utc=True)
    X = beside_noise(times.tz_convert("America/New_York"))
    wall = X.assign(c=X.c.dt.tz_localize(None))
    model = fitted(holder(X), X.c.dt.hour // 3 % 2)
    assert_same_model(model, beside_noise(times), fitted(wall, X.c.dt.hour // 3 % 2), wall)
    seconds = (times - datetime.datetime.fromtimestamp(0, datetime.UTC)).total_seconds()
    assert_close(onnx_probabilities(model, float, c=seconds, noise=NOISE), model.predict_proba(X))


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("trend, low, high", [(0, 0.1, 0.3), (0.08, 0.7, 1)])
def test_a_date_beyond_the_last_follows_the_trend_and_not_the_luck(
    direction, trend, low, high, rng
):
    rates = expit(rng.normal(-2, 1, 60) + trend * np.arange(60))
    rates[-1] = max(0.7, rates[-8:].mean())
    day = np.arange(90).repeat(30)
    X = pd.DataFrame({"day": pd.to_datetime(direction * day, unit="D"), "x": rng.normal(size=2700)})
    model = TabularFDA(random_state=0).fit(X[:1800], rng.random(1800) < rates[day[:1800]])
    assert low < model.predict_proba(X[1800:])[:, 1].mean() < high


def test_knots_that_differ_by_rounding_are_one():
    dose = np.where(NOISE > 0, 0.1 * (LEVEL + 1) + 0.2, (LEVEL + 3) / 10)
    model = fitted(beside_noise(dose))
    found = onnx_probabilities(model, np.float32, **beside_noise(dose).astype(np.float32))
    assert_close(found, model.predict_proba(beside_noise(dose)), 1e-4)


# Text


def tickets(n, seed=0, space=" ", alphabet="w{}".format):
    """Two words of a topic among five of none, and a column of noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    words = np.c_[40 + 4 * y[:, None] + rng.integers(4, size=(n, 2)), rng.integers(40, size=(n, 5))]
    body = [space.join(map(alphabet, row)) for row in rng.permuted(words, axis=1)]
    return pd.DataFrame({"body": body, "x": rng.normal(size=n)}), y


@pytest.mark.parametrize("script", [{}, {"space": "", "alphabet": lambda i: chr(0x4E00 + i)}])
@pytest.mark.parametrize("dtype", [str, "category"])
def test_sentences_are_used(script, dtype):
    X, y = tickets(600, **script)
    X = X.astype({"body": dtype})
    model = TabularFDA(random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.97 and input_importance(model, X)[0] > 0.8
    assert model.summary().columns["read_as"][0].startswith("words")
    assert attributions(model, X).shape == (600, 2)


def test_text_saves(tmp_path):
    X, y = tickets(200)
    X.loc[::9, "body"] = None
    model = fitted(X, y)
    model.save(tmp_path / "model.npz")
    assert np.array_equal(nfda.load(tmp_path / "model.npz").transform(X), model.transform(X))
    assert_close(model.transform(X[:1]), model.transform(X)[:1])


@pytest.mark.parametrize("copies", [1, 3])
def test_text_with_shuffled_labels_gives_the_base_rate(copies, rng):
    X, y = tickets(600)
    rows = np.r_[:300].repeat(1 + (copies - 1) * rng.integers(2, size=300))
    model = TabularFDA(random_state=0).fit(X[["body"]].iloc[rows], rng.permutation(y)[rows])
    assert model.predict_proba(X[300:]).max(axis=1).mean() < 0.45


def test_text_features_overrides_the_detection():
    X, y = tickets(200)
    for settings in ({"text_features": None}, {"categorical_features": ["body"]}):
        with pytest.warns(UserWarning, match="'body' looks like an id"):
            assert not fitted(X, y, **settings).summary().columns["features"][0]
    joined = X.assign(body=X.body.str.replace(" ", "/"))
    assert fitted(joined[:150], y[:150], text_features=["body"]).score(joined[150:], y[150:]) > 0.95
    with pytest.raises(ValueError, match="'x' is to be read as 'text', but holds no text"):
        fitted(X, y, text_features=["x"])
    with pytest.raises(ValueError, match="also in categorical_features"):
        fitted(X, y, text_features=["body"], categorical_features=["body"])


# Sparse models


@pytest.mark.parametrize("last", [SparseLDA(max_features=3), nfda.PenalizedLDA(max_features=3)])
def test_a_sparse_model_counts_and_lists_columns(last, rng):
    y = rng.integers(4, size=600)
    X = pd.DataFrame(
        rng.normal(size=(600, 8)) + 1.5 * np.eye(4, 8)[y] * (y < 3)[:, None]
    ).add_prefix("c")
    model = TabularFDA(last).fit(X, y)
    table = model.feature_table(selection_frequencies(model, X, y, n_resamples=2, random_state=0))
    assert sorted(table["feature"]) == ["c0", "c1", "c2"] and table["frequency"].min() == 1
    assert np.flatnonzero(input_importance(model, X)).tolist() == [0, 1, 2]
    assert_close(table["importance"].sum(), 1)
    assert not hasattr(TabularFDA(), "feature_table")


@pytest.mark.parametrize("chosen", [pd.Series(["c"]), range(1), {"c"}, pd.Series([True, False])])
@pytest.mark.parametrize("kind", [ColumnEncoder, TabularFDA])
def test_a_list_in_any_form_is_saved(kind, chosen, tmp_path):
    X = beside_noise(LEVEL)[:60]
    model = kind(categorical_features=chosen).fit(X, Y[:60])
    model.save(tmp_path / "model.npz")
    loaded = nfda.load(tmp_path / "model.npz")
    assert loaded.categorical_features == list(chosen)
    assert np.array_equal(loaded.transform(X), model.transform(X))


@pytest.mark.parametrize("name", ["time", "t", "day", "week"])
def test_a_running_clock_does_not_give_away_sorted_labels(name, rng):
    X = pd.DataFrame({name: np.arange(200), "x": rng.normal(size=200)})
    with pytest.warns(UserWarning, match="looks like a row number"):
        model = TabularFDA(random_state=0).fit(X, np.arange(200) // 100)
    assert model.relevance_[0] == 0
    assert fitted(X, np.arange(200) // 25 % 2).relevance_[0] > 0.5


def test_dates_that_follow_the_classes_are_named(rng):
    X = pd.DataFrame({"seen": pd.date_range("2024-01-01", periods=90), "x": rng.normal(size=90)})
    with pytest.warns(UserWarning, match="'seen'.* one class before those of the next"):
        TabularFDA(random_state=0).fit(X, np.arange(90) // 30)
    trend = nfda.TabularFDARegressor(ensemble=False).fit(X, np.arange(90.0))
    assert not any(trend.summary().columns["note"])
