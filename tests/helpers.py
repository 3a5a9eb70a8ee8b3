import tracemalloc

import numpy as np
from threadpoolctl import threadpool_limits

from nfda import CompactFDA, ImageFDA, NeuralFDA, SeriesFDA

LIFTED = NeuralFDA | SeriesFDA | ImageFDA


def assert_close(actual, expected, tol=1e-6):
    """Equal to `tol`, relative to the largest expected value. Neither may hold NaN or infinity."""
    assert np.isfinite(np.asarray(actual, float)).all(), "the result is not finite"
    assert np.isfinite(np.asarray(expected, float)).all(), "the expected value is not finite"
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tol * np.abs(expected).max())


def assert_same_model(a, X_a, b, X_b, tol=1e-6):
    assert_close(a.transform(X_a), b.transform(X_b), tol)
    assert_close(a.predict_proba(X_a), b.predict_proba(X_b), 10 * tol)


def assert_certified(model):
    """A network has a sound certificate, and no other model claims one."""
    assert hasattr(model, "certificate_") == isinstance(model, LIFTED | CompactFDA)
    if isinstance(model, CompactFDA):
        assert 0 <= model.certificate_.own_gap <= 1e-3
    if isinstance(model, LIFTED):
        proof = model.certificate_
        assert np.isclose(proof.log_network_ratio, proof.log_lifted_ratio, rtol=0, atol=1e-6)
        assert 0 <= proof.gap <= 1e-3


def peak_bytes(function):
    tracemalloc.start()
    try:
        with threadpool_limits(1):  # each thread holds a chunk, and machines differ in threads
            function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
