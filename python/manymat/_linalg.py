"""The ops' names, options and types. The work is in the compiled module."""

from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Protocol, TypeAlias, overload

from manymat import _core
from manymat._options import Assumption, Transpose, is_positive, lu_and_pivots, transpose_number


class _HasShape(Protocol):
    @property
    def shape(self) -> Any: ...


# A result has the type of the array that it was made from. Python has defaults from 3.13.
if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Array = TypeVar("Array", bound=_HasShape, default=Any)
else:
    from typing import TypeVar

    Array = TypeVar("Array", bound=_HasShape)

Given: TypeAlias = Array | list[Any] | tuple[Any, ...]


class QRResult(NamedTuple, Generic[Array]):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple, Generic[Array]):
    sign: Array
    logabsdet: Array


def matmul(a: Given[Array], b: Given[Array], *, out: Array | None = None) -> Array:
    """The product of `a` (..., m, k) and `b` (..., k, n). A 1-D one is a vector, as in NumPy.

    float16 and bfloat16 are summed in float32, and rounded once.
    """
    product: Array = _core.matmul(a, b, out)
    return product


def vecdot(x: Given[Array], y: Given[Array], *, out: Array | None = None) -> Array:
    """The sum of conj(x) y over the last axis. The types are those of `matmul`."""
    sums: Array = _core.vecdot(x, y, out)
    return sums


@overload
def cholesky(
    a: Given[Array],
    *,
    upper: bool = ...,
    out: Array | None = ...,
    return_info: Literal[False] = ...,
) -> Array: ...
@overload
def cholesky(
    a: Given[Array], *, upper: bool = ..., out: Array | None = ..., return_info: Literal[True]
) -> tuple[Array, Array]: ...
def cholesky(a: Any, *, upper: bool = False, out: Any = None, return_info: bool = False) -> Any:
    """L with a = L L^H, or U with a = U^H U if `upper`. Only that triangle of `a` is read.

    Raises `LinAlgError` if a member is not positive definite. With `return_info` it returns
    `(factor, info)` instead: such a member is NaN, and its `info` is the order of the first
    leading minor that fails.
    """
    return _core.cholesky(a, bool(upper), out, bool(return_info))


@overload
def cholesky_solve(
    factor: Given[Array],
    b: Given[Array],
    *,
    upper: bool = ...,
    out: Array | None = ...,
    return_info: Literal[False] = ...,
) -> Array: ...
@overload
def cholesky_solve(
    factor: Given[Array],
    b: Given[Array],
    *,
    upper: bool = ...,
    out: Array | None = ...,
    return_info: Literal[True],
) -> tuple[Array, Array]: ...
def cholesky_solve(
    factor: Any, b: Any, *, upper: bool = False, out: Any = None, return_info: bool = False
) -> Any:
    """x with a x = b, from `factor = cholesky(a, upper=upper)`. Only that triangle is read.

    `b` is (..., n, k), or one vector (n,). Raises `LinAlgError` if a factor has a zero on its
    diagonal. With `return_info` it returns `(x, info)` instead, and such a member is NaN.
    """
    return _core.cholesky_solve(factor, b, bool(upper), out, bool(return_info))


@overload
def lu_factor(a: Given[Array], *, return_info: Literal[False] = ...) -> tuple[Array, Array]: ...
@overload
def lu_factor(
    a: Given[Array], *, return_info: Literal[True]
) -> tuple[tuple[Array, Array], Array]: ...
def lu_factor(a: Any, *, return_info: bool = False) -> Any:
    """`(lu, pivots)` for `a` (..., m, n), with partial pivoting, as in SciPy.

    Step i exchanged row i with row `pivots[..., i]`. A singular member does not raise; with
    `return_info`, its `info` is the first zero on U's diagonal, counted from 1.
    """
    return _core.lu_factor(a, bool(return_info))


@overload
def lu_solve(
    factors: tuple[Given[Array], Any],
    b: Given[Array],
    *,
    trans: Transpose = ...,
    out: Array | None = ...,
    return_info: Literal[False] = ...,
) -> Array: ...
@overload
def lu_solve(
    factors: tuple[Given[Array], Any],
    b: Given[Array],
    *,
    trans: Transpose = ...,
    out: Array | None = ...,
    return_info: Literal[True],
) -> tuple[Array, Array]: ...
def lu_solve(
    factors: Any, b: Any, *, trans: Transpose = 0, out: Any = None, return_info: bool = False
) -> Any:
    """x with a x = b, from `factors = lu_factor(a)`. `trans` 1 solves with a^T, and 2 with a^H.

    `b` is (..., n, k), or one vector (n,). Raises `LinAlgError` if a member is exactly singular.
    With `return_info` it returns `(x, info)` instead, and such a member is NaN.
    """
    lu, pivots = lu_and_pivots(factors)
    return _core.lu_solve(
        lu, pivots, b, transpose_number("lu_solve", trans), out, bool(return_info)
    )


@overload
def solve_triangular(
    a: Given[Array],
    b: Given[Array],
    *,
    lower: bool = ...,
    trans: Transpose = ...,
    unit_diagonal: bool = ...,
    left: bool = ...,
    out: Array | None = ...,
    return_info: Literal[False] = ...,
) -> Array: ...
@overload
def solve_triangular(
    a: Given[Array],
    b: Given[Array],
    *,
    lower: bool = ...,
    trans: Transpose = ...,
    unit_diagonal: bool = ...,
    left: bool = ...,
    out: Array | None = ...,
    return_info: Literal[True],
) -> tuple[Array, Array]: ...
def solve_triangular(
    a: Any,
    b: Any,
    *,
    lower: bool = False,
    trans: Transpose = 0,
    unit_diagonal: bool = False,
    left: bool = True,
    out: Any = None,
    return_info: bool = False,
) -> Any:
    """x with a x = b, or x a = b if not `left`. Only the chosen triangle of `a` has an effect.

    `trans` 1 solves with a^T, and 2 with a^H. `b` is a batch of matrices, or one vector (n,).
    Raises `LinAlgError` if a member has a zero on its diagonal. With `return_info` it returns
    `(x, info)` instead, and such a member is NaN.
    """
    transpose = transpose_number("solve_triangular", trans)
    return _core.solve_triangular(
        a, b, bool(lower), transpose, bool(unit_diagonal), bool(left), out, bool(return_info)
    )


@overload
def solve(
    a: Given[Array],
    b: Given[Array],
    *,
    assume_a: Assumption = ...,
    out: Array | None = ...,
    return_info: Literal[False] = ...,
) -> Array: ...
@overload
def solve(
    a: Given[Array],
    b: Given[Array],
    *,
    assume_a: Assumption = ...,
    out: Array | None = ...,
    return_info: Literal[True],
) -> tuple[Array, Array]: ...
def solve(
    a: Any, b: Any, *, assume_a: Assumption = "gen", out: Any = None, return_info: bool = False
) -> Any:
    """x with a x = b, by LU with partial pivoting, or with `assume_a="pos"` by Cholesky from the
    lower triangle. A matrix that is broadcast is factored once.

    `b` is (..., n, k), or one vector (n,). Raises `LinAlgError` if a member is exactly singular,
    or not positive definite. With `return_info` it returns `(x, info)` instead, and such a member
    is NaN.
    """
    return _core.solve(a, b, is_positive(assume_a), out, bool(return_info))


@overload
def inv(
    a: Given[Array], *, out: Array | None = ..., return_info: Literal[False] = ...
) -> Array: ...
@overload
def inv(
    a: Given[Array], *, out: Array | None = ..., return_info: Literal[True]
) -> tuple[Array, Array]: ...
def inv(a: Any, *, out: Any = None, return_info: bool = False) -> Any:
    """The inverse, by LU with partial pivoting.

    Raises `LinAlgError` if a member is exactly singular. With `return_info` it returns
    `(inverse, info)` instead, and such a member is NaN.
    """
    return _core.inv(a, out, bool(return_info))


def det(a: Given[Array], *, out: Array | None = None) -> Array:
    """The determinant. Where it may be outside the type's range, use `slogdet`."""
    determinant: Array = _core.det(a, out)
    return determinant


def slogdet(a: Given[Array]) -> SlogdetResult[Array]:
    """The determinant's sign, and the logarithm of its modulus: 0 and -inf if `a` is singular."""
    return SlogdetResult(*_core.slogdet(a))


@overload
def qr(a: Given[Array], mode: Literal["reduced", "complete"] = ...) -> QRResult[Array]: ...
@overload
def qr(a: Given[Array], mode: Literal["r"], *, out: Array | None = ...) -> Array: ...
@overload
def qr(a: Given[Array], mode: Literal["raw"]) -> tuple[Array, Array]: ...
def qr(a: Any, mode: str = "reduced", *, out: Any = None) -> Any:
    """Householder QR of `a` (..., m, n), as in NumPy. With k = min(m, n), `mode` gives:

    - "reduced": Q (..., m, k) and R (..., k, n)
    - "complete": Q (..., m, m) and R (..., m, n)
    - "r": R (..., k, n) alone
    - "raw": LAPACK's packed form, transposed (..., n, m), and tau (..., k)
    """
    if mode not in ("reduced", "complete", "r", "raw"):
        raise ValueError(f"qr: expected mode 'reduced', 'complete', 'r' or 'raw', got {mode!r}")
    if out is not None and mode != "r":
        raise ValueError(f"qr: expected out only with mode 'r', which has one result, got {mode!r}")
    result = _core.qr(a, mode, out)
    if mode == "raw":
        return result[0].swapaxes(-1, -2), result[1]
    return result if mode == "r" else QRResult(*result)
