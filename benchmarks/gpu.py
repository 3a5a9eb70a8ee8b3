"""The same fits on the host and on a device: python benchmarks/gpu.py --device cuda."""

import argparse
import warnings
from typing import Any

import numpy as np
import torch
from common import publish, table, timed
from sklearn.base import clone

from nfda import FisherLDA, ImageFDA, NeuralFDA, SeriesFDA, TabularFDA

COMMON: dict[str, Any] = {"random_state": 0, "verbose": False}
# The model, its share of the rows, and its columns.
CASES = {
    "`NeuralFDA`": (NeuralFDA(**COMMON), 1, 20),
    "`NeuralFDA`, 500 gates": (NeuralFDA(n_gates=500, **COMMON), 1, 20),
    "`NeuralFDA`, dual": (NeuralFDA(solver="dual", **COMMON), 0.02, 20),
    "`TabularFDA`": (TabularFDA(**COMMON), 1, 20),
    "`FisherLDA`": (FisherLDA(), 0.2, 1000),
    "`SeriesFDA`": (SeriesFDA(**COMMON), 0.01, 256),
    "`ImageFDA`": (ImageFDA(image_shape=(28, 28), **COMMON), 0.01, 784),
}


def generate(n_rows: int, n_columns: int, seed: int = 0) -> tuple[Any, Any]:
    """Class 1 is shifted along one column, and class 2 is wider along another."""
    X = np.random.default_rng(seed).standard_normal((n_rows, n_columns), np.float32)
    y = np.arange(n_rows) % 3
    X[:, 0] += 3 * (y == 1)
    X[:, 1] *= 1 + 3 * (y == 2)
    return X, y


def compared(model: Any, n_rows: int, n_columns: int, device: torch.device) -> list[str]:
    X, y = generate(n_rows, n_columns)
    X_test, _ = generate(3000, n_columns, seed=1)
    # A fitted model is NumPy's, so the device has finished when `fit` returns.
    here, host_seconds = timed(clone(model).fit, X, y)
    there, seconds = timed(clone(model).set_params(device=device).fit, X, y)
    difference = np.abs(here.predict_proba(X_test) - there.predict_proba(X_test)).max()
    gap = there.certificate_.gap if hasattr(there, "certificate_") else np.nan
    times = f"{host_seconds:.1f}", f"{seconds:.1f}", f"{host_seconds / seconds:.2f}"
    size = f"{n_rows:,} by {n_columns:,}"
    return [size, there.plan_.solver, *times, f"{difference:.0e}", f"{gap:.0e}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    device = options.device
    warnings.simplefilter("ignore")
    NeuralFDA(device=device, **COMMON).fit(*generate(300, 20))  # loads the device's libraries
    rows = []
    for name, (model, share, n_columns) in CASES.items():
        rows.append([name, *compared(model, int(share * options.rows), n_columns, device)])
        print(*rows[-1], flush=True)
    largest = timed(NeuralFDA(device=device, **COMMON).fit, *generate(10 * options.rows, 20))[1]
    title = torch.cuda.get_device_name(device) if device.type == "cuda" else f"PyTorch's {device}"
    header = ["", "X", "solver", "NumPy, s", f"{title}, s", "speed-up"]
    publish(
        "gpu",
        table([*header, "largest difference in a probability", "gap"], rows),
        f"There, `NeuralFDA()` fits {10 * options.rows:,} rows of 20 columns in {largest:.0f} s.",
    )
