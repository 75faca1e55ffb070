"""Turns the `info` of failed members into an exception."""

from typing import Any

import numpy as np


class LinAlgError(np.linalg.LinAlgError):
    """A member of the batch is not positive definite, or is exactly singular."""


# In the order of the C++ `Method`.
SUBSTITUTION, LU, CHOLESKY = range(3)


def _reason(method: int, code: int) -> str:
    if code < 0:
        return f"has pivots[{-code - 1}] outside its rows"
    if method == CHOLESKY:
        return f"is not positive definite: its leading minor of order {code} fails"
    if method == LU:
        return f"is singular: elimination finds no pivot in column {code - 1}"
    return f"is singular: diagonal entry [{code - 1}, {code - 1}] is zero"


def raise_if_any_failed(op: str, info: Any, method: int) -> None:
    if not info.any():
        return
    codes = info.reshape(-1)
    failed = codes != 0
    first = int((failed * 1).argmax())
    reason = _reason(method, int(codes[first]))
    if info.ndim == 0:
        raise LinAlgError(f"{op}: the matrix {reason}")
    index = tuple(int(i) for i in np.unravel_index(first, tuple(info.shape)))
    raise LinAlgError(
        f"{op}: {int(failed.sum())} of {len(codes)} members failed; the first, at batch index "
        f"{index}, {reason}. Pass return_info=True to get the others' results."
    )
