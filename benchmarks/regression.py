"""Ten tables with a number for a label, beside CatBoost and scikit-learn's boosting."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from common import data_file, publish, ratio_table, table, timed
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from nfda import TabularFDARegressor

NAMES = (
    "ames california concrete cpu_act doctor_visits insurance kin8nm meats wage wine_quality"
).split()


def measured(name: str) -> dict[str, Any]:
    X = pd.read_csv(data_file(f"regression/{name}.csv.gz"))
    y = X.pop("target").to_numpy(float)
    text = list(X.select_dtypes(exclude="number"))
    size = min(2000, int(0.7 * len(y)))
    train, test = train_test_split(np.arange(len(y)), train_size=size, random_state=0)
    test = test[:4000]
    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    ours = TabularFDARegressor(random_state=0, verbose=False)
    models = {
        "ours": (ours, X),
        "CatBoost": (
            CatBoostRegressor(cat_features=text, **quiet),
            X.fillna(dict.fromkeys(text, "")),
        ),
        "boosting": (
            HistGradientBoostingRegressor(random_state=0),
            X.astype(dict.fromkeys(text, "category")),
        ),
    }
    found = {}
    for key, (model, frame) in models.items():
        found[f"{key}, s"] = timed(model.fit, frame.iloc[train], y[train])[1]
        misses = model.predict(frame.iloc[test]) - y[test]
        found[key] = np.sqrt(np.mean(misses**2)) / y[test].std()
    low, high = ours.predict_interval(X.iloc[test]).T
    found["coverage"] = 100 * np.mean((low <= y[test]) & (y[test] <= high))
    return found | {"width": np.mean(high - low) / y[test].std(), "gap": abs(ours.certificate_.gap)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        found = pd.DataFrame(map(measured, NAMES), NAMES)
    keys = ["ours", "CatBoost", "boosting"]
    lines = [
        [
            name,
            *(f"{row[key]:.3f} / {row[f'{key}, s']:.1f}" for key in keys),
            f"{row.ours / row.CatBoost:.3f}",
            f"{row.coverage:.1f} / {row.width:.2f}",
        ]
        for name, row in found.iterrows()
    ]
    header = ["error / fit, s", "TabularFDARegressor", "CatBoost", "Boosting", "over CatBoost's"]
    ratios = found.ours / found.CatBoost
    for name, middle in ("geometric mean", gmean), ("median", np.median):
        lines.append([f"**{name}**", "", "", "", f"{middle(ratios):.3f}", ""])
    publish(
        "regression",
        table([*header, "90% interval: coverage / width"], lines),
        ratio_table({"time over CatBoost's": (found["ours, s"], found["CatBoost, s"])}),
        f"The largest gap of a certificate is {found.gap.max():.0e}.",
    )
