"""Dense linear algebra on many small and medium matrices at once.

Matrices are the last two axes of a NumPy, PyTorch or CuPy array; the axes before them are the
batch, and broadcast. Results have the inputs' array type and device.
"""

from manymat import _core
from manymat._errors import LinAlgError
from manymat._linalg import (
    QRResult,
    cholesky,
    lu_factor,
    lu_solve,
    matmul,
    qr,
    solve_triangular,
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

__all__ = [
    "Device",
    "LinAlgError",
    "QRResult",
    "call_counts",
    "cholesky",
    "devices",
    "explain",
    "get_num_threads",
    "lu_factor",
    "lu_solve",
    "matmul",
    "qr",
    "reset_call_counts",
    "set_num_threads",
    "solve_triangular",
]
