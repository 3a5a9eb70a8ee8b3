"""The regressor's loss: mistyped values, and effects that multiply."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from sklearn.base import clone
from test_new_rows import covered, daily, reopened, run_onnx

from nfda import TabularFDARegressor, inspection, plots

MODEL = TabularFDARegressor(random_state=0)


def sales(rng, n_rows, level=3):
    X = pd.DataFrame({"size": rng.normal(size=n_rows), "promo": rng.choice(["no", "yes"], n_rows)})
    mean = np.exp(level + X["size"].clip(-2, 2) + 0.5 * (X.promo == "yes")).to_numpy()
    return X, rng.poisson(mean), mean


@pytest.mark.parametrize("factors", [[100], [-100], [100, 1000, 100]])
def test_a_mistyped_y_is_set_aside(factors, rng):
    X = rng.normal(size=(300, 3))
    y = 200 + 40 * X[:, 0] + rng.normal(0, 10, 300)
    count = len(factors)
    with pytest.warns(UserWarning, match=r"mistyped in row\(s\) \[0"):
        model = clone(MODEL).fit(X, np.r_[y[:count] * factors, y[count:]])
    assert_close(model.predict(X), clone(MODEL).fit(X[count:], y[count:]).predict(X), 1e-6)


@pytest.mark.parametrize("loss", ["auto", "log"])
@pytest.mark.parametrize("kind", ["long tail", "rare claims", "small counts", "a dear kind"])
def test_a_truly_skewed_y_keeps_its_mean(kind, loss, rng, recwarn):
    X = np.c_[rng.normal(size=1000), np.arange(1000) < 12]
    y = {
        "long tail": np.exp(X[:, 0] / 2 + rng.normal(0, 1.2, 1000)),
        "rare claims": (rng.random(1000) < 0.1) * np.exp(rng.normal(8, 1, 1000)),
        "small counts": rng.poisson(np.exp(X[:, 0] - 1)),
        "a dear kind": rng.normal(10, 1, 1000) * (1 + 99 * X[:, 1]),
    }[kind]
    model = clone(MODEL).set_params(loss=loss).fit(X, y)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.1)
    assert not any("mistyped" in str(each.message) for each in recwarn)


def test_effects_that_multiply_get_the_logarithm(rng):
    store, month = rng.integers(40, size=1000), rng.integers(12, size=1000)
    mean = np.exp(rng.normal(4, 1.3, 40)[store] + rng.normal(0, 0.3, 12)[month])
    X = pd.DataFrame({"store": [f"s{i}" for i in store], "month": [f"m{i}" for i in month]})
    model = clone(MODEL).fit(X, rng.poisson(mean))
    assert model.loss_ == "log" and np.abs(model.predict(X) / mean - 1).mean() < 0.06


@pytest.mark.parametrize("level", [1, 3])
def test_the_logarithm_serves_every_output(level, rng, tmp_path):
    X, y, mean = sales(rng, 1500, level)
    model = clone(MODEL).set_params(loss="log").fit(X[:700], y[:700])
    model = reopened(model, tmp_path)
    new = X[700:]
    predicted = model.predict(new)
    assert np.median(np.abs(predicted / mean[700:] - 1)) < 0.08
    assert 0.85 < covered(model, new, y[700:]) < 0.96
    assert_close(run_onnx(model, new, "prediction"), predicted, 1e-6)
    assert_close(run_onnx(model, new, "interval"), model.predict_interval(new), 1e-6)
    inside = new[(predicted > y[:700].min()) & (predicted < y[:700].max())]
    parts = inspection.attributions(model, inside, baseline=inside[:1])
    assert_close(parts.sum(axis=1), model.predict(inside) - model.predict(inside[:1]), 1e-6)
    assert model.loss_ == "log" and "log y" in model.summary().title
    assert "log(y" in model.certificate_.scope and model.certificate_.gap < 1e-6
    assert np.ravel(plots.plot_shapes(model))[0].get_ylabel() == "change in log y"


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_unit_of_y_does_not_matter(unit, rng):
    X, y, _ = sales(rng, 300, 1)
    plain, scaled = (clone(MODEL).set_params(loss="log").fit(X, y * each) for each in (1, unit))
    assert_close(scaled.predict(X) / unit, plain.predict(X), 1e-6)


def test_growth_by_a_percentage_carries_on(rng):
    X, _ = daily(rng, np.zeros_like, 800)
    mean = np.exp(0.006 * np.arange(800))
    y = mean * rng.lognormal(0, 0.1, 800)
    model = clone(MODEL).set_params(loss="log").fit(X[:700], y[:700])
    assert np.abs(model.predict(X[700:]) / mean[700:] - 1).mean() < 0.08
    assert_close(run_onnx(model, X, "interval"), model.predict_interval(X), 1e-6)
    assert np.isfinite(model.predict(X[:1].assign(date=pd.Timestamp("2250")))).all()


@pytest.mark.parametrize(("loss", "message"), [("log", "never negative"), ("huber", "loss")])
def test_a_wrong_loss_is_refused(loss, message, rng):
    with pytest.raises(ValueError, match=message):
        clone(MODEL).set_params(loss=loss).fit(rng.normal(size=(30, 2)), rng.normal(size=30))
