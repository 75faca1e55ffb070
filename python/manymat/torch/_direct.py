"""manymat's ops as PyTorch's own, which it can differentiate, with manymat's kernels under them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from manymat._frameworks import LARGEST_INT32
from manymat.torch import _hooks

_aten = torch.ops.aten
_MADE_OF_OTHER_OPS = {
    op.default
    for op in (
        _aten._linalg_solve_ex,
        _aten._linalg_det,
        _aten._linalg_slogdet,
        _aten.cholesky_solve,
    )
}


class _OnManymat(TorchDispatchMode):  # type: ignore[misc]
    """Serves this thread's ops after autograd has seen them, whether or not `enable()` is on."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Skipping it would import it, which takes seconds.

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        # A subclass, or a mode further out, has to see the op too.
        if not types and torch._C._len_torch_dispatch_stack() == 0:
            kernel = _hooks.forced_kernels().get(op)
            if kernel and (results := kernel.serve(*args, **kwargs)) is not None:
                return results
            if op in _MADE_OF_OTHER_OPS:
                with self:
                    return op.redispatch(
                        _hooks.key_set(args[0].device.type.upper()), *args, **kwargs
                    )
        return op(*args, **kwargs)


def take(op: str, given: dict[str, Any]) -> dict[str, Any]:
    device = next(each.device for each in given.values() if torch.is_tensor(each))
    for name, each in given.items():
        if hasattr(each, "__dlpack__") and not (torch.is_tensor(each) and each.device == device):
            raise TypeError(
                f"{op}: expected {name} to be from PyTorch on {device}, like the others"
            )
    return {
        name: each if torch.is_tensor(each) else torch.tensor(np.asarray(each), device=device)
        for name, each in given.items()
    }


def converted(tensor: Any, type_name: str) -> Any:
    return tensor.to(getattr(torch, type_name))


def as_pivots(tensor: Any) -> Any:
    return tensor.long().clip(-1, LARGEST_INT32).int()


def readable(info: Any, arrays: list[Any]) -> Any:
    return torch.func.debug_unwrap(info)


def _first(is_failed: Any) -> Any:
    """Where the last axis is first true, counting from 1, or else 0."""
    passed = is_failed.logical_not().cumprod(-1).sum(-1)
    return ((passed + 1) * is_failed.any(-1)).int()


def _first_zero(triangle: Any) -> Any:
    return _first(triangle.detach().diagonal(0, -2, -1) == 0)


def _solved(x: Any, info: Any) -> tuple[Any, Any]:
    """For a kernel that has made the failed members NaN."""
    return x, info.expand(x.shape[:-2]).contiguous()


def _flagged(x: Any, info: Any) -> tuple[Any, Any]:
    return _solved(x.masked_fill(info[..., None, None] != 0, math.nan), info)


def _vecdot(x: Any, y: Any) -> Any:
    return (x.conj()[..., None, :] @ y[..., None])[..., 0, 0]


def _hermitian(a: Any, upper: bool) -> Any:
    """The matrix that one triangle stands for. Cholesky's derivative takes both to be read."""
    below = torch.ones(a.shape[-2:], dtype=torch.bool, device=a.device).tril()
    whole = torch.where(below.mT if upper else below, a, a.mH)
    return torch.where(below & below.mT, a.real.to(a.dtype), whole) if a.is_complex() else whole


def _cholesky(a: Any, upper: bool) -> tuple[Any, Any]:
    return _flagged(*torch.linalg.cholesky_ex(_hermitian(a, upper), upper=upper))


def _cholesky_solve(factor: Any, b: Any, upper: bool) -> tuple[Any, Any]:
    # Its derivative reads both triangles.
    triangle = factor.triu() if upper else factor.tril()
    return _solved(torch.cholesky_solve(b, triangle, upper), _first_zero(factor))


def _lu_factor(a: Any) -> tuple[Any, Any]:
    lu, pivots, info = torch.linalg.lu_factor_ex(a)
    return (lu, pivots - 1), info


def _lu_solve(lu: Any, pivots: Any, b: Any, transpose: int) -> tuple[Any, Any]:
    n = lu.shape[-1]
    rows = pivots.clip(0, max(n - 1, 0))
    outside = _first(rows != pivots)
    batch = torch.broadcast_shapes(lu.shape[:-2], pivots.shape[:-1])
    factors = (lu.conj() if transpose == 1 else lu).expand(*batch, n, n)
    x = torch.linalg.lu_solve(factors, (rows + 1).expand(*batch, n), b, adjoint=transpose > 0)
    return _flagged(x, torch.where(outside > 0, -outside, _first_zero(lu)))


def _solve_triangular(
    a: Any, b: Any, lower: bool, transpose: int, unit_diagonal: bool, left: bool
) -> tuple[Any, Any]:
    x = torch.linalg.solve_triangular(
        (a, a.mT, a.mH)[transpose],
        b,
        upper=lower == (transpose > 0),
        left=left,
        unitriangular=unit_diagonal,
    )
    return _flagged(x, _first_zero(a) * (not unit_diagonal))


def _solve(a: Any, b: Any, is_positive: bool) -> tuple[Any, Any]:
    if is_positive:
        factor, info = torch.linalg.cholesky_ex(_hermitian(a, upper=False))
        return _flagged(torch.cholesky_solve(b, factor), info)
    # With one axis fewer than a, PyTorch may read b as vectors.
    return _solved(*torch.linalg.solve_ex(a, b[(None,) * (a.ndim - b.ndim)]))


def _qr(a: Any, mode: str) -> Any:
    if mode == "raw":
        return tuple(torch.geqrf(a))
    # The derivative of R needs Q.
    q, r = torch.linalg.qr(a, "complete" if mode == "complete" else "reduced")
    return r if mode == "r" else (q, r)


_OPS: dict[str, Callable[..., Any]] = {
    "matmul": torch.matmul,
    "vecdot": _vecdot,
    "cholesky": _cholesky,
    "cholesky_solve": _cholesky_solve,
    "lu_factor": _lu_factor,
    "lu_solve": _lu_solve,
    "solve_triangular": _solve_triangular,
    "solve": _solve,
    "inv": lambda a: tuple(torch.linalg.inv_ex(a)),
    "det": torch.linalg.det,
    "slogdet": torch.linalg.slogdet,
    "qr": _qr,
}


def compute(op: str, arrays: list[Any], options: tuple[Any, ...]) -> Any:
    _hooks.forced_kernels()
    # Autocast would change the result's type, which it does not without a gradient.
    with torch.autocast(arrays[0].device.type, enabled=False), _OnManymat():
        return _OPS[op](*arrays, *options)
