"""Twenty tasks of TabArena-Lite, beside the errors that are published for its peers."""

import time
import warnings

import numpy as np
import pandas as pd
from common import data_file, publish, table
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from threadpoolctl import threadpool_limits

from nfda import TabularFDA, TabularFDARegressor

PEERS = {
    "tabicl_2": "TabICLv2",
    "realmlp_tuned": "RealMLP, tuned",
    "forest": "Random forest",
    "linear": "Linear",
}


def measure(name: str, metric: str) -> tuple[float, float]:
    """The error on the published split, and the CPU seconds of the fit."""
    X = pd.read_csv(data_file(f"tabarena/{name}.csv.gz"))
    y, test = X.pop("target"), X.pop("is_test").astype(bool)
    kind = TabularFDARegressor if metric == "rmse" else TabularFDA
    start = time.process_time()
    model = kind(random_state=0, verbose=False).fit(X[~test], y[~test])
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
        errors, seconds = np.transpose([measure(*task) for task in tasks.metric.items()])
    ratios = tasks.assign(nfda=errors)[["nfda", *PEERS]].div(tasks.catboost, axis=0)
    rows = [
        [name, f"{tasks.rows[name]:,}", tasks.metric[name], *map("{:.2f}".format, own), f"{s:.1f}"]
        for (name, own), s in zip(ratios.iterrows(), seconds, strict=True)
    ]
    means = map("{:.3f}".format, gmean(ratios))
    rows.append(["**geometric mean**", "", "", *means, f"{gmean(seconds):.1f}"])
    header = ["error over CatBoost's", "rows", "error", "nfda", *PEERS.values(), "our CPU seconds"]
    publish("tabarena", table(header, rows))
