"""Each of JAX's primitives and functions that manymat serves, as a JAX function of custom calls."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from manymat._switch import definite_example, example
from manymat.jax._calls import PLATFORMS, Shape, call


class Members(NamedTuple):
    batch: Shape
    sizes: Shape  # The first operand's rows and columns, and the number of vectors.


def members_of(a: Any, *others: Any, left_side: bool = True, **_: Any) -> Members | None:
    batch = lax.broadcast_shapes(*(each.shape[:-2] for each in (a, *others)))
    return Members(
        batch, (*a.shape[-2:], others[-1].shape[-1 if left_side else -2] if others else 0)
    )


class PrimitiveHook(NamedTuple):
    """`serve` takes the primitive's operands and parameters. `members` is None to decline them."""

    module: str
    name: str
    op: str
    serve: Callable[..., list[Any]]
    # A function that binds the primitive in each way that matters, and its arguments.
    test: Callable[..., Any]
    examples: tuple[Any, ...]
    members: Callable[..., Members | None] = members_of
    platforms: tuple[str, ...] = tuple(PLATFORMS)


class FunctionHook(NamedTuple):
    """`serve` takes the function that it replaces, a `call` for its op, and the arguments."""

    modules: tuple[str, ...]
    name: str
    op: str
    serve: Callable[..., Any]
    # The function that stands for the custom call, given the one that is replaced.
    stock: Callable[..., list[Any]]
    examples: tuple[Any, ...]


def _lu(a: Any) -> list[Any]:
    lu, pivots = call("lu_factor", a)
    return [lu, pivots, lax.linalg.lu_pivots_to_permutation(pivots, a.shape[-2])]


def _permutation(pivots: Any, *, permutation_size: int) -> list[Any]:
    return call("permutation", pivots, rows=permutation_size)


def _pivot_members(pivots: Any, *, permutation_size: int) -> Members:
    return Members(pivots.shape[:-1], (permutation_size, pivots.shape[-1], 0))


def _qr(a: Any, *, full_matrices: bool, pivoting: bool, use_magma: bool | None) -> list[Any]:
    return call("qr", a, inner=a.shape[-2] if full_matrices else min(a.shape[-2:]))


def _triangular_solve(
    a: Any,
    b: Any,
    *,
    left_side: bool,
    lower: bool,
    transpose_a: bool,
    conjugate_a: bool,
    unit_diagonal: bool,
) -> list[Any]:
    return call(
        "solve_triangular",
        a,
        b,
        right_side=not left_side,
        upper=not lower,
        transpose_a=bool(transpose_a),
        conjugate_a=bool(conjugate_a),
        unit_diagonal=bool(unit_diagonal),
        keeps_singular=True,
    )


def _product_members(
    a: Any, b: Any, *, dimension_numbers: Any, precision: Any, preferred_element_type: Any
) -> Members | None:
    """Those of a plain product of matrices or vectors, with the batch first."""
    (sums_a, sums_b), (batch_a, batch_b) = dimension_numbers
    axes = len(batch_a)
    own_a, own_b = (
        [extent for axis, extent in enumerate(each.shape) if axis >= axes and axis not in sums]
        for each, sums in ((a, sums_a), (b, sums_b))
    )
    if (
        not tuple(batch_a) == tuple(batch_b) == tuple(range(axes))
        or max(len(sums_a), len(own_a), len(own_b)) > 1
        or not (precision is None or isinstance(precision, tuple))
        or (preferred_element_type is not None and preferred_element_type != a.dtype)
    ):
        return None
    terms = a.shape[sums_a[0]] if sums_a else 1
    return Members(a.shape[:axes], (*(own_a or [1]), terms, *(own_b or [1])))


def _product(
    a: Any, b: Any, *, dimension_numbers: Any, precision: Any, preferred_element_type: Any
) -> list[Any]:
    sums, (batch, _) = dimension_numbers
    axes = len(batch)

    def as_matrices(operand: Any, summed: Shape) -> tuple[Any, bool]:
        """With two axes after the batch, and whether the first of them is summed over."""
        added = range(operand.ndim, axes + 2)
        return lax.expand_dims(operand, tuple(added)), tuple(summed) == (axes,)

    (left, sums_rows_a), (right, sums_rows_b) = map(as_matrices, (a, b), sums)
    (product,) = call("matmul", left, right, transpose_a=sums_rows_a, transpose_b=not sums_rows_b)
    vectors = [axes + i for i, each in enumerate((a, b)) if each.ndim == axes + len(sums[i])]
    return [lax.squeeze(product, vectors)]


def _test_triangular(a: Any, b: Any) -> list[Any]:
    solve = lax.linalg.triangular_solve
    return [
        solve(a, b, left_side=True, lower=True, conjugate_a=True),
        solve(a, b.mT, transpose_a=True, unit_diagonal=True),
    ]


def _test_products(a: Any, b: Any) -> list[Any]:
    product = partial(lax.dot_general, precision="highest")
    return [product(a, b, ((1, 2), (0, 0))), product(b[..., 0], a, ((1, 2), (0, 0)))]


def _test_qr(a: Any) -> list[Any]:
    return [lax.linalg.qr(a, full_matrices=is_full) for is_full in (False, True)]


_LAX = "jax._src.lax.linalg"
_NUMPY = "jax._src.numpy.linalg"
_SQUARE, _TALL, _DEFINITE = example(2, 3, 3), example(2, 3, 2), definite_example(2, 3, 3)

PRIMITIVES = (
    PrimitiveHook(
        _LAX,
        "cholesky_p",
        "cholesky",
        lambda a: call("cholesky", a),
        partial(lax.linalg.cholesky, symmetrize_input=False),
        (_DEFINITE,),
    ),
    PrimitiveHook(_LAX, "lu_p", "lu_factor", _lu, lax.linalg.lu, (_TALL,)),
    PrimitiveHook(
        _LAX,
        "lu_pivots_to_permutation_p",
        "permutation",
        _permutation,
        partial(lax.linalg.lu_pivots_to_permutation, permutation_size=4),
        (example(2, 3).real.argsort().astype("int32"),),
        _pivot_members,
        platforms=("cpu",),
    ),
    PrimitiveHook(
        _LAX,
        "triangular_solve_p",
        "solve_triangular",
        _triangular_solve,
        _test_triangular,
        (_DEFINITE, _TALL),
    ),
    PrimitiveHook(
        _LAX,
        "qr_p",
        "qr",
        _qr,
        _test_qr,
        (_TALL,),
        lambda a, *, pivoting, **_: None if pivoting else members_of(a),
    ),
    PrimitiveHook(
        _LAX,
        "geqrf_p",
        "qr_raw",
        lambda a: call("qr_raw", a),
        lambda a: jnp.linalg.qr(a, mode="raw"),
        (_TALL,),
    ),
    PrimitiveHook(
        "jax._src.lax.lax",
        "dot_general_p",
        "matmul",
        _product,
        _test_products,
        (_SQUARE, example(2, 3, 3).mT),
        _product_members,
    ),
)


def fused_solve(replaced: Any, solve: Callable[..., list[Any]], a: Any, b: Any) -> Any:
    """For one matrix. JAX's rule for linear solves gives the derivatives."""
    fixed = lax.stop_gradient(a)
    x = lax.custom_linear_solve(
        partial(lax.dot, a, precision="highest"),
        b if b.ndim == 2 else b[:, None],
        solve=lambda _, right: solve(fixed, right)[0],
        transpose_solve=lambda _, right: solve(fixed, right, transpose_a=True)[0],
    )
    return x if b.ndim == 2 else lax.squeeze(x, (1,))


def _stock_solve(replaced: Any, a: Any, b: Any, transpose_a: bool = False) -> list[Any]:
    def solve_one(a: Any, b: Any) -> Any:
        lu, _, permutation = lax.linalg.lu(a)
        return jax._src.lax.linalg.lu_solve(lu, permutation, b, trans=int(transpose_a))

    return [jnp.vectorize(solve_one, signature="(n,n),(n,k)->(n,k)")(a, b)]


def _fused_unless_differentiated(replaced: Any, fused: Callable[..., list[Any]], a: Any) -> Any:
    def results(a: Any) -> Any:
        first, *others = fused(a)
        return (first, *others) if others else first

    function = jax.custom_jvp(results)
    function.defjvp(partial(jax.jvp, replaced))
    return function(a)


def _stock_as_it_is(replaced: Any, a: Any) -> list[Any]:
    return list(jax.tree.leaves(replaced(a)))


FUNCTIONS = (
    FunctionHook((_LAX,), "_solve", "solve", fused_solve, _stock_solve, (_SQUARE[0], _TALL[0])),
    FunctionHook(
        (_NUMPY, "jax.numpy.linalg"),
        "inv",
        "inv",
        _fused_unless_differentiated,
        _stock_as_it_is,
        (_SQUARE,),
    ),
    FunctionHook(
        (_NUMPY,),
        "_slogdet_lu",
        "slogdet",
        _fused_unless_differentiated,
        _stock_as_it_is,
        (_SQUARE,),
    ),
)
