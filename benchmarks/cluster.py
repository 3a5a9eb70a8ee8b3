"""Millions of generated rows on two Dask workers of 1 GB each."""

from typing import Any

import dask.array as da
import numpy as np
from common import peak_gb, publish, table, timed
from distributed import Client, LocalCluster

from nfda import FisherLDA, NeuralFDA

CHUNK = 100_000


def chunk_of(y: Any, block_id: Any = (0,)) -> Any:
    """50 features: class 1 is shifted along one, and class 2 is wider along another."""
    X = np.random.default_rng(block_id[0]).standard_normal((len(y), 50), np.float32)
    X[:, 0] += 3 * (y == 1)
    X[:, 1] *= 1 + 3 * (y == 2)
    return X


def worker_peak() -> float:
    return peak_gb()


if __name__ == "__main__":
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    y_test = np.arange(30_000) % 3
    X_test, rows = chunk_of(y_test, (10**6,)), []
    with (
        LocalCluster(n_workers=2, memory_limit="1GB", **options) as cluster,
        Client(cluster) as client,
    ):
        FisherLDA().fit(da.from_array(X_test, chunks=(3000, 50)), y_test)  # start the workers up
        for model in (FisherLDA(), NeuralFDA(n_gates=10, random_state=0, verbose=False)):
            for n_rows in (10**6, 10**7):
                y = da.arange(n_rows, chunks=CHUNK) % 3
                X = y.map_blocks(chunk_of, new_axis=1, chunks=(CHUNK, 50), dtype=np.float32)
                seconds = timed(model.fit, X, y)[1]
                peaks = f"{max(client.run(worker_peak).values()):.2f}", f"{peak_gb():.2f}"
                speed = f"{seconds:.0f}", f"{n_rows / seconds:,.0f}"
                accuracy = f"{100 * model.score(X_test, y_test):.1f}"
                rows.append([type(model).__name__, f"{n_rows:,}", *speed, *peaks, accuracy])
                print(*rows[-1], flush=True)
    header = ["", "rows", "seconds", "rows a second", "worker peak, GB", "client peak, GB"]
    publish("cluster", table([*header, "accuracy, %"], rows))
