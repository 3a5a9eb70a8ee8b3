"""Two dozen tables with categories, gaps and rare classes."""

import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from common import data_file, evaluate, publish, ratio_table, svc_search, table
from joblib import parallel_config
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from nfda import Certificate, FisherLDA, NeuralFDA, SparseLDA, TabularFDA

SMALL, TEST_ROWS = 2000, 4000
AGAINST_SEARCH = ["abalone", "page-blocks", "phoneme", "texture", "theorem-proving"]


def usual(*steps: Any) -> Any:
    """One-hot categories, and a median and a flag for each gap."""
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    filled = SimpleImputer(strategy="median", add_indicator=True)
    columns = make_column_transformer(
        (one_hot, make_column_selector(dtype_exclude="number")),
        (filled, make_column_selector(dtype_include="number")),
    )
    return make_pipeline(columns, *steps)


class CatBoost(BaseEstimator):
    """CatBoost's defaults on one thread. It needs its categories as text, with no gaps."""

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "CatBoost":
        self.names_ = list(X.select_dtypes("category"))
        model = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
        self.model_ = model.fit(self.as_text(X), y, cat_features=self.names_)
        return self

    def as_text(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.assign(**{name: X[name].astype(object).map(str) for name in self.names_})

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self.as_text(X))


MODELS = {
    "TabularFDA": TabularFDA(random_state=0, verbose=False),
    "NeuralFDA": usual(NeuralFDA(random_state=0, verbose=False)),
    "CatBoost": CatBoost(),
    "Boosting": HistGradientBoostingClassifier(random_state=0),
    "Forest": usual(RandomForestClassifier(random_state=0)),
    "Logistic": usual(StandardScaler(), LogisticRegression(max_iter=1000)),
}


def table_names() -> list[str]:
    return sorted(path.name.split(".")[0] for path in data_file("tables").glob("*.csv.gz"))


def split(name: str, cap: int) -> list[Any]:
    frame = pd.read_csv(data_file(f"tables/{name}.csv.gz"))
    return split_frame(frame, frame.pop("target"), cap)


def split_frame(frame: pd.DataFrame, labels: Any, cap: int) -> list[Any]:
    y = np.unique(labels, return_inverse=True)[1]
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    size = min(cap, int(0.7 * len(y)))
    X, X_test, y, y_test = train_test_split(frame, y, train_size=size, stratify=y, random_state=0)
    return [X, X_test[:TEST_ROWS], y, y_test[:TEST_ROWS]]


def measure(model: Any, X: Any, X_test: Any, y: Any, y_test: Any) -> dict[str, float]:
    start = time.process_time()
    model = clone(model).fit(X, y)
    result = {"seconds": time.process_time() - start}
    probabilities = model.predict_proba(X_test)
    result["accuracy"] = 100 * np.mean(probabilities.argmax(axis=1) == y_test)
    own = probabilities[np.arange(len(y_test)), y_test]
    result["log loss"] = -np.log(np.maximum(own, 1e-6)).mean()
    last = model[-1] if hasattr(model, "steps") else model
    if isinstance(proof := getattr(last, "certificate_", None), Certificate):
        result["gap"] = proof.gap
        result["mismatch"] = abs(proof.log_network_ratio - proof.log_lifted_ratio)
    averaged = isinstance(model, TabularFDA) and model.ensemble  # it reads more than its axis
    if probabilities.shape[1] == 2 and hasattr(model, "transform") and not averaged:
        rare = np.bincount(y).argmin()
        axis = model.transform(X_test)[:, 0]
        by_axis = max(average_precision_score(y_test == rare, sign * axis) for sign in (-1, 1))
        by_rule = average_precision_score(y_test == rare, probabilities[:, rare])
        result["precision lost"] = abs(by_axis - by_rule)
    return result


def score_rows(runs: pd.DataFrame) -> list[list[str]]:
    """A row for each table, with its best accuracy in bold, and the totals."""
    runs = runs[runs.model.isin(MODELS)]
    rounded = runs.accuracy.round(1)
    cells = runs.accuracy.map("{:.1f}".format) + runs["log loss"].map(" / {:.3f}".format)
    cells = cells.mask(rounded == rounded.groupby(runs.table).transform("max"), "**" + cells + "**")
    rows = [[name, *cells[runs.table == name]] for name in runs.table.unique()]
    by_model = runs.groupby("model", sort=False)
    means = by_model[["accuracy", "log loss"]].mean().values
    rows.append(["mean", *(f"{a:.2f} / {b:.3f}" for a, b in means)])
    rows.append(["CPU seconds", *by_model.seconds.sum().map("{:.1f}".format)])
    return rows


def record_against(runs: pd.DataFrame, score: str, sign: int) -> list[str]:
    scores = runs.pivot(index="table", columns="model", values=score)[list(MODELS)]
    leads = sign * scores.rsub(scores.TabularFDA, axis=0).drop(columns="TabularFDA")
    records = (f"{(lead > 0).sum()} to {(lead < 0).sum()}" for _, lead in leads.items())
    return [f"`TabularFDA`'s wins to losses, {score}", "", *records]


def against_peers(runs: pd.DataFrame) -> str:
    ours = runs[runs.model == "TabularFDA"]
    return ratio_table(
        {
            f"{what} over {peer}'s": (ours[key].values, runs[runs.model == peer][key].values)
            for what, key in [("log loss", "log loss"), ("time", "seconds")]
            for peer in ("CatBoost", "Boosting")
        }
    )


def small_protocol(names: list[str]) -> list[str]:
    linear = {"FisherLDA": usual(FisherLDA()), "SparseLDA": usual(SparseLDA())}
    runs = pd.DataFrame(
        {"table": name, "model": label, **measure(model, *split(name, SMALL))}
        for name in names
        for label, model in (MODELS | linear).items()
    )
    records = [record_against(runs, "accuracy", 1), record_against(runs, "log loss", -1)]
    return [
        table(["accuracy % / log loss", *MODELS], score_rows(runs) + records),
        against_peers(runs),
        f"On the two-class tables, the average precision of `predict_proba` is within "
        f"{runs['precision lost'].max():.0e} of that of the axis, for `NeuralFDA`, `FisherLDA` "
        f"and `SparseLDA`. Largest certificate gap: {runs.gap.max():.0e}. Largest difference "
        f"between a network's log ratio and the lifted one: {runs.mismatch.max():.0e}.",
    ]


def against_search() -> list[str]:
    rows, times = [], []
    for name in AGAINST_SEARCH:
        X, X_test, y, y_test = split(name, 10**6)
        encoder = usual().fit(X)
        data = encoder.transform(X), encoder.transform(X_test), y, y_test
        search = make_pipeline(StandardScaler(), svc_search(data[0].shape[1]))
        with parallel_config(backend="threading"):
            results = [evaluate(model, *data) for model in (MODELS["NeuralFDA"][-1], search)]
        cells = (f"{result['accuracy']:.1f}% in {result['fit']:.1f} s" for result in results)
        rows.append([name, f"{len(y):,}", *cells])
        times.append([result["fit"] for result in results])
    ratios = ratio_table({"time over the search's": tuple(np.transpose(times))})
    return [table(["", "rows", "NeuralFDA", "SVC grid"], rows), ratios]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        publish("small", *small_protocol(table_names()))
    publish("search", *against_search())
