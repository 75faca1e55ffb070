"""manymat's ops as custom calls, each with the derivative of JAX's own function for it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.linalg
import numpy as np
from jax import lax

from manymat._frameworks import LARGEST_INT32
from manymat.jax._calls import TARGETS, call

_SOLVES = "(n,n),(i,j)->(i,j)"


def take(op: str, given: dict[str, Any]) -> dict[str, Any]:
    for name, each in given.items():
        if hasattr(each, "__dlpack__") and not isinstance(each, jax.Array):
            raise TypeError(f"{op}: expected {name} to be from JAX, like the others")
    return {name: jnp.asarray(each) for name, each in given.items()}


def converted(array: Any, type_name: str) -> Any:
    return array.astype(jax.dtypes.canonicalize_dtype(type_name))


def as_pivots(array: Any) -> Any:
    return (array.clip(-1, LARGEST_INT32) if array.itemsize > 4 else array).astype("int32")


def readable(info: Any, arrays: list[Any]) -> Any:
    return None if any(isinstance(each, jax.core.Tracer) for each in (info, *arrays)) else info


def _differentiable(op: str, stock: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    """`stock` gives the results that have derivatives."""
    axes = [each.ndim - rank for each, rank in zip(operands, TARGETS[op].ranks, strict=True)]

    function = jax.custom_jvp(lambda *operands: call(op, *operands, **options))

    def derivative(primals: Any, tangents: Any) -> tuple[list[Any], list[Any]]:
        results = function(*primals)
        changes = jax.tree.leaves(jax.jvp(stock, primals, tangents)[1])
        integers = results[len(changes) :]
        return results, changes + [np.zeros(each.shape, jax.float0) for each in integers]

    function.defjvp(derivative)
    padded = (each[(None,) * (max(axes) - own)] for each, own in zip(operands, axes, strict=True))
    return tuple(function(*padded))


def _hermitian(a: Any, upper: bool) -> Any:
    """The matrix that one triangle stands for."""
    half = jnp.triu(a, 1) if upper else jnp.tril(a, -1)
    return half + half.conj().mT + jnp.triu(jnp.tril(a)).real.astype(a.dtype)


def _matmul(a: Any, b: Any, conjugate_a: bool = False) -> Any:
    def stock(a: Any, b: Any) -> Any:
        return jnp.matmul(a.conj() if conjugate_a else a, b, precision="highest")

    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    (product,) = _differentiable("matmul", stock, left, right, conjugate_a=conjugate_a)
    return product.squeeze([axis for axis, each in ((-2, a), (-1, b)) if each.ndim == 1])


def _vecdot(x: Any, y: Any) -> Any:
    return _matmul(x[..., None, :], y[..., None], conjugate_a=True)[..., 0, 0]


def _cholesky(a: Any, upper: bool) -> Any:
    def stock(a: Any) -> Any:
        return jnp.linalg.cholesky(_hermitian(a, upper), upper=upper)

    return _differentiable("cholesky", stock, a, with_info=True, upper=upper)


def _cholesky_solve(factor: Any, b: Any, upper: bool) -> Any:
    stock = jnp.vectorize(
        lambda factor, b: jax.scipy.linalg.cho_solve((factor, not upper), b), signature=_SOLVES
    )
    return _differentiable("cholesky_solve", stock, factor, b, with_info=True, upper=upper)


def _lu_factor(a: Any) -> Any:
    *factors, info = _differentiable("lu_factor", jax.scipy.linalg.lu_factor, a, with_info=True)
    return tuple(factors), info


def _transposition(transpose: int) -> dict[str, bool]:
    return {"transpose_a": transpose > 0, "conjugate_a": transpose == 2}


def _lu_solve(lu: Any, pivots: Any, b: Any, transpose: int) -> Any:
    stock = jnp.vectorize(
        lambda lu, pivots, b: jax.scipy.linalg.lu_solve((lu, pivots), b, transpose),
        signature="(n,n),(n),(n,k)->(n,k)",
    )
    options = _transposition(transpose)
    return _differentiable("lu_solve", stock, lu, pivots, b, with_info=True, **options)


def _solve_triangular(
    a: Any, b: Any, lower: bool, transpose: int, unit_diagonal: bool, left: bool
) -> Any:
    options = _transposition(transpose) | {"unit_diagonal": unit_diagonal}
    one = partial(lax.linalg.triangular_solve, left_side=left, lower=lower, **options)
    options |= {"with_info": True, "upper": not lower, "right_side": not left}
    stock = jnp.vectorize(one, signature=_SOLVES)
    return _differentiable("solve_triangular", stock, a, b, **options)


def _solve(a: Any, b: Any, is_positive: bool) -> Any:
    def stock(a: Any, b: Any) -> Any:
        return jnp.linalg.solve(_hermitian(a, upper=False) if is_positive else a, b)

    return _differentiable("solve", stock, a, b, with_info=True, positive_definite=is_positive)


def _qr(a: Any, mode: str) -> Any:
    if mode == "raw":
        return _differentiable("qr_raw", partial(jnp.linalg.qr, mode=mode), a)
    is_full = mode == "complete"
    inner = a.shape[-2] if is_full else min(a.shape[-2:])
    q, r = _differentiable("qr", partial(lax.linalg.qr, full_matrices=is_full), a, inner=inner)
    return r if mode == "r" else (q, r)


_OPS: dict[str, Callable[..., Any]] = {
    "matmul": _matmul,
    "vecdot": _vecdot,
    "cholesky": _cholesky,
    "cholesky_solve": _cholesky_solve,
    "lu_factor": _lu_factor,
    "lu_solve": _lu_solve,
    "solve_triangular": _solve_triangular,
    "solve": _solve,
    "inv": lambda a: _differentiable("inv", jnp.linalg.inv, a, with_info=True),
    "det": lambda a: _differentiable("det", jnp.linalg.det, a)[0],
    "slogdet": lambda a: _differentiable("slogdet", jnp.linalg.slogdet, a),
    "qr": _qr,
}


def _compute(op: str, arrays: list[Any], options: tuple[Any, ...]) -> Any:
    return _OPS[op](*arrays, *options)


compute = jax.jit(_compute, static_argnums=(0, 2))
