"""Twenty tasks of TabArena-Lite, beside the errors that are published for its peers."""

import time
import warnings

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from common import data_file, publish, table
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from nfda import TabularFDA, TabularFDARegressor

PEERS = {
    "tabicl_2": "TabICLv2",
    "realmlp_tuned": "RealMLP, tuned",
    "forest": "Random forest",
    "linear": "Linear",
}
TIMED = [
    "diabetes",
    "credit-g",
    "concrete_compressive_strength",
    "churn",
    "jm1",
    "houses",
    "diamonds",
]


def load(name: str) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    X = pd.read_csv(data_file(f"tabarena/{name}.csv.gz"))
    return X, X.pop("target"), X.pop("is_test").astype(bool)


def bagged_catboost_seconds(name: str, metric: str) -> float:
    """Eight models, each of which stops early on the fold that it leaves out."""
    X, y, test = load(name)
    texts = list(X.select_dtypes(exclude="number"))
    X = X.astype(dict.fromkeys(texts, str))[~test]
    y = y[~test]
    kind = CatBoostRegressor if metric == "rmse" else CatBoostClassifier
    start = time.process_time()
    for train, held in KFold(8, shuffle=True, random_state=0).split(X):
        model = kind(10_000, 0.05, thread_count=1, verbose=False, allow_writing_files=False)
        stopping = {"eval_set": (X.iloc[held], y.iloc[held]), "early_stopping_rounds": 100}
        model.fit(X.iloc[train], y.iloc[train], cat_features=texts, **stopping)
    return time.process_time() - start


def time_table(tasks: pd.DataFrame) -> str:
    ours = tasks.seconds[TIMED]
    theirs = pd.Series({name: bagged_catboost_seconds(name, tasks.metric[name]) for name in TIMED})
    ratios = ours / theirs
    rows = [
        [name, f"{ours[name]:.1f}", f"{theirs[name]:.1f}", f"{ratios[name]:.2f}"] for name in TIMED
    ]
    rows.append(
        ["**sum**", f"{ours.sum():.1f}", f"{theirs.sum():.1f}", f"{ours.sum() / theirs.sum():.2f}"]
    )
    rows.append(["**median**", "", "", f"{ratios.median():.2f}"])
    return table(["CPU seconds", "nfda", "bagged CatBoost", "ratio"], rows)


def measure(name: str, metric: str, ensemble: bool) -> tuple[float, float]:
    """The error on the published split, and the CPU seconds of the fit."""
    X, y, test = load(name)
    kind = TabularFDARegressor if metric == "rmse" else TabularFDA
    start = time.process_time()
    model = kind(ensemble=ensemble, random_state=0, verbose=False).fit(X[~test], y[~test])
    seconds = time.process_time() - start
    if metric == "rmse":
        return root_mean_squared_error(y[test], model.predict(X[test])), seconds
    chances = model.predict_proba(X[test])
    if metric == "log_loss":
        return log_loss(y[test], chances, labels=model.classes_), seconds
    return 1 - roc_auc_score(y[test], chances[:, 1]), seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    tasks = pd.read_csv(data_file("tabarena/index.csv"), index_col="name").sort_values("rows")
    with threadpool_limits(1):
        for columns, ensemble in (["nfda", "seconds"], True), (["single", "its seconds"], False):
            tasks[columns] = [measure(*task, ensemble) for task in tasks.metric.items()]
        times = time_table(tasks)
    ratios = tasks[["nfda", "single", *PEERS]].div(tasks.catboost, axis=0)
    seconds = tasks[["seconds", "its seconds"]]
    both = "{:.1f} / {:.1f}".format
    rows = [
        [
            name,
            f"{tasks.rows[name]:,}",
            tasks.metric[name],
            *map("{:.2f}".format, own),
            both(*seconds.loc[name]),
        ]
        for name, own in ratios.iterrows()
    ]
    means = map("{:.3f}".format, gmean(ratios))
    rows.append(["**geometric mean**", "", "", *means, both(*gmean(seconds))])
    medians = map("{:.3f}".format, ratios.median())
    rows.append(["**median**", "", "", *medians, both(*seconds.median())])
    header = ["error over CatBoost's", "rows", "error", "nfda", "`ensemble=False`", *PEERS.values()]
    publish("tabarena", table([*header, "CPU seconds of our two"], rows), times)
