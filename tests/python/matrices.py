import numpy as np


def random(shape, dtype="float64", seed=0):
    re, im = np.random.default_rng(seed).uniform(-1, 1, (2, *shape))
    return (re + 1j * im if np.dtype(dtype).kind == "c" else re).astype(dtype)


def well_conditioned(shape, dtype="float64"):
    """Hermitian positive definite."""
    a, n = random(shape, dtype, seed=1), shape[-1]
    return (a + a.conj().mT + 4 * n * np.eye(n)).astype(dtype)


def assert_close(got, expected, epsilons=100):
    """Conventions only: the C++ tests hold every kernel to LAPACK's ratios."""
    assert got.shape == expected.shape
    tolerance = epsilons * np.finfo(got.dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, equal_nan=False)
