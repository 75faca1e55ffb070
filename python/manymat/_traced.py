"""manymat's functions on arrays that a framework has to see being used.

The checks and conventions are here. Each framework's `_direct` module has the ops, on matrices of
one type, and those that can fail return `(result, info)`.
"""

from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from manymat import _core, _errors
from manymat._frameworks import TracedError, common_type, name_of, require_integers

__all__ = ["TracedError", "call"]


class Signature(NamedTuple):
    """The compiled op takes these arrays, its options, then any `out` and `return_info`."""

    arrays: tuple[str, ...]
    has_out: bool = True
    method: int | None = None  # What its `info` is of.


_SIGNATURES = {
    "matmul": Signature(("a", "b")),
    "vecdot": Signature(("x", "y")),
    "cholesky": Signature(("a",), method=_errors.CHOLESKY),
    "cholesky_solve": Signature(("factor", "b"), method=_errors.SUBSTITUTION),
    "lu_factor": Signature(("a",), has_out=False, method=_errors.LU),
    "lu_solve": Signature(("lu", "pivots", "b"), method=_errors.SUBSTITUTION),
    "solve_triangular": Signature(("a", "b"), method=_errors.SUBSTITUTION),
    "solve": Signature(("a", "b"), method=_errors.LU),
    "inv": Signature(("a",), method=_errors.LU),
    "det": Signature(("a",)),
    "slogdet": Signature(("a",), has_out=False),
    "qr": Signature(("a",)),
}


def _adopt(op: str, framework: Any, given: dict[str, Any]) -> list[Any]:
    arrays = framework.take(op, given)
    type_names = {name: name_of(each.dtype) for name, each in arrays.items()}
    if "pivots" in arrays:
        require_integers(op, "pivots", type_names.pop("pivots"))
    common = common_type(op, type_names)
    return [
        framework.as_pivots(each) if name == "pivots" else framework.converted(each, common)
        for name, each in arrays.items()
    ]


def _check_shapes(op: str, given: dict[str, Any], others: tuple[Any, ...]) -> None:
    stand_ins = [
        np.broadcast_to(np.int32(0) if name == "pivots" else 0.0, tuple(each.shape))
        for name, each in given.items()
    ]
    _core.explain(partial(getattr(_core, op), *stand_ins, *others))


def call(reason: TracedError, op: str, *arguments: Any) -> Any:
    names, has_out, method = _SIGNATURES[op]
    others = arguments[len(names) :]
    options = list(others)
    return_info = method is not None and options.pop()
    if has_out and options.pop() is not None:
        raise NotImplementedError(f"{reason}, so the call takes no out") from None
    framework = import_module(f"manymat.{reason.framework}._direct")
    arrays = _adopt(op, framework, dict(zip(names, arguments, strict=False)))
    _check_shapes(op, dict(zip(names, arrays, strict=True)), others)
    if method is None:
        return framework.compute(op, arrays, tuple(options))

    # A lone vector is a column, or on the right of a triangular solve a row.
    is_vector = names[-1] == "b" and arrays[-1].ndim == 1
    axis = -2 if op == "solve_triangular" and not options[-1] else -1
    if is_vector:
        arrays[-1] = arrays[-1][:, None] if axis == -1 else arrays[-1][None]
    result, info = framework.compute(op, arrays, tuple(options))
    result = result.squeeze(axis) if is_vector else result
    if return_info:
        return result, info
    if op != "lu_factor" and (codes := framework.readable(info, arrays)) is not None:
        _errors.raise_if_any_failed(
            op, codes, _errors.CHOLESKY if op == "solve" and options[0] else method
        )
    return result
