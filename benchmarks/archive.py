"""Further sets of the UCR, UEA and TSER archives, and the fat in meat from raw spectra."""

import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from aeon.classification.convolution_based import MiniRocketClassifier
from common import data_file, publish, ratio_table, table
from scipy.stats import gmean
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from threadpoolctl import threadpool_limits

from nfda import SeriesFDA, SeriesFDARegressor

SEEDS = range(3)
PUBLISHED = {"multirocket_hydra": "MultiRocket-Hydra", "hivecote2": "HIVE-COTE 2"}
MODELS = {
    "SeriesFDA": lambda seed: SeriesFDA(random_state=seed, verbose=False),
    '`lifts="shapes"`': lambda seed: SeriesFDA(lifts="shapes", random_state=seed, verbose=False),
    "MiniRocket": lambda seed: MiniRocketClassifier(random_state=seed),
}


def split(name: str) -> list[Any]:
    data = np.load(data_file(f"archive/{name}.npz"))
    return [data[part] for part in ("X", "X_test", "y", "y_test")]


def accuracy(model: Any, name: str) -> tuple[float, float]:
    """With the CPU seconds to fit and predict."""
    X, X_test, y, y_test = split(name)
    start = time.process_time()
    return 100 * model.fit(X, y).score(X_test, y_test), time.process_time() - start


def class_row(archive: str, sets: pd.DataFrame) -> tuple[list[str], tuple[Any, Any]]:
    """With our seconds for each set, and MiniRocket's."""
    cells = []
    seconds = []
    for make in MODELS.values():
        runs = np.array([[accuracy(make(seed), name) for name in sets.index] for seed in SEEDS])
        cells.append(f"{runs[..., 0].mean():.1f} / {runs[..., 1].sum() / len(SEEDS):.1f}")
        seconds.append(runs[..., 1].mean(axis=0))
    published = (f"{sets[each].mean():.1f}" for each in PUBLISHED)
    return [f"{len(sets)} {archive} sets", *cells, *published], (seconds[0], seconds[-1])


def tser_table(sets: pd.DataFrame) -> str:
    found = {}
    for name, published in sets.rmse_multirocket.items():
        X, X_test, y, y_test = split(name)
        fits = [SeriesFDARegressor(random_state=seed, verbose=False).fit(X, y) for seed in SEEDS]
        errors = [root_mean_squared_error(y_test, each.predict(X_test)) for each in fits]
        low, high = np.transpose([each.predict_interval(X_test) for each in fits], (2, 0, 1))
        found[name] = np.mean(errors) / published, 100 * np.mean((low <= y_test) & (y_test <= high))
    ratios, covered = np.transpose(list(found.values()))
    found["**geometric mean; mean**"] = gmean(ratios), covered.mean()
    rows = [[name, f"{ratio:.2f}", f"{share:.0f}"] for name, (ratio, share) in found.items()]
    return table(["", "error over MultiRocket's", "covered by 90% intervals, %"], rows)


def tecator_table() -> str:
    frame = pd.read_csv(data_file("regression/meats.csv.gz"))
    y = frame.pop("target")
    pls = GridSearchCV(PLSRegression(), {"n_components": range(1, 31)})
    folds = KFold(5, shuffle=True, random_state=0)

    def error(model: Any) -> float:
        return root_mean_squared_error(y, cross_val_predict(model, frame, y, cv=folds))

    ours = np.mean([error(SeriesFDARegressor(random_state=seed, verbose=False)) for seed in SEEDS])
    row = ["Tecator: error in the fat, %", f"{ours:.2f}", f"{error(pls):.2f}"]
    return table(["", "SeriesFDARegressor", "cross-validated PLS"], [row])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    index = pd.read_csv(data_file("archive/index.csv"), index_col="name")
    with threadpool_limits(1):
        for name in "BME", "Libras":
            accuracy(MODELS["MiniRocket"](0), name)  # compiles Numba's code
        found = {each: class_row(each, index[index.archive == each]) for each in ("UCR", "UEA")}
        rows = [row for row, _ in found.values()]
        times = {f"time over MiniRocket's, {name}": pair for name, (_, pair) in found.items()}
        header = ["accuracy % / seconds", *MODELS, *PUBLISHED.values()]
        publish("archive", table(header, rows), ratio_table(times))
        publish("series numbers", tser_table(index[index.archive == "TSER"]), tecator_table())
