"""Dense linear algebra on many small and medium matrices at once.

Matrices are the last two axes of a NumPy, PyTorch, JAX or CuPy array; the axes before them are the
batch, and broadcast. Results have the inputs' array type and device.
"""

from importlib import import_module
from types import ModuleType

from manymat import _core, ragged
from manymat._errors import LinAlgError
from manymat._linalg import (
    QRResult,
    SlogdetResult,
    cholesky,
    cholesky_solve,
    det,
    inv,
    lu_factor,
    lu_solve,
    matmul,
    qr,
    slogdet,
    solve,
    solve_triangular,
    vecdot,
)
from manymat._runtime import (
    Device,
    call_counts,
    devices,
    explain,
    get_num_threads,
    reset_call_counts,
    set_num_threads,
)

__version__ = _core.version()


def __getattr__(name: str) -> ModuleType:
    """`manymat.jax` and `manymat.torch` import their frameworks, so they load on first use."""
    if name not in ("jax", "torch"):
        raise AttributeError(f"module 'manymat' has no attribute {name!r}")
    return import_module(f"manymat.{name}")


__all__ = [
    "Device",
    "LinAlgError",
    "QRResult",
    "SlogdetResult",
    "call_counts",
    "cholesky",
    "cholesky_solve",
    "det",
    "devices",
    "explain",
    "get_num_threads",
    "inv",
    "lu_factor",
    "lu_solve",
    "matmul",
    "qr",
    "ragged",
    "reset_call_counts",
    "set_num_threads",
    "slogdet",
    "solve",
    "solve_triangular",
    "vecdot",
]
