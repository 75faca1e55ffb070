"""Batches whose members differ in size, as lists with one array for each member.

Each call is manymat's of the same name, and gives lists in the order of its inputs. Members of one
shape are served together. All share a framework, a device and, after promotion, a type.
"""

from collections.abc import Iterable
from typing import Any, Literal, TypeAlias, overload

from manymat import _core
from manymat._linalg import Array, Given
from manymat._options import Assumption, Transpose, is_positive, lu_and_pivots, transpose_number

__all__ = ["cholesky", "lu_factor", "lu_solve", "matmul", "solve"]

Lists: TypeAlias = Iterable[Given[Array]]


def _as_lists(op: str, **given: Any) -> list[list[Any]]:
    lists = {}
    for name, members in given.items():
        try:
            iterator = iter(members)
        except TypeError:
            raise TypeError(
                f"{op}: expected {name} to be a list of arrays, got {type(members).__name__}"
            ) from None
        lists[name] = list(iterator)
    if len({len(members) for members in lists.values()}) > 1:
        lengths = ", ".join(f"{len(members)} in {name}" for name, members in lists.items())
        raise ValueError(f"{op}: expected lists of one length, got {lengths}")
    return list(lists.values())


def matmul(a: Lists[Array], b: Lists[Array]) -> list[Array]:
    """The product of each pair. A 1-D member is a vector."""
    return _core.ragged_matmul(*_as_lists("matmul", a=a, b=b))


@overload
def cholesky(
    a: Lists[Array], *, upper: bool = ..., return_info: Literal[False] = ...
) -> list[Array]: ...
@overload
def cholesky(
    a: Lists[Array], *, upper: bool = ..., return_info: Literal[True]
) -> tuple[list[Array], Array]: ...
def cholesky(a: Any, *, upper: bool = False, return_info: bool = False) -> Any:
    """The factor of each matrix. `info` is one array, with an entry for each member."""
    (matrices,) = _as_lists("cholesky", a=a)
    return _core.ragged_cholesky(matrices, bool(upper), bool(return_info))


@overload
def lu_factor(
    a: Lists[Array], *, return_info: Literal[False] = ...
) -> tuple[list[Array], list[Array]]: ...
@overload
def lu_factor(
    a: Lists[Array], *, return_info: Literal[True]
) -> tuple[tuple[list[Array], list[Array]], Array]: ...
def lu_factor(a: Any, *, return_info: bool = False) -> Any:
    """`(lu, pivots)`, as two lists."""
    (matrices,) = _as_lists("lu_factor", a=a)
    return _core.ragged_lu_factor(matrices, bool(return_info))


@overload
def lu_solve(
    factors: tuple[Lists[Array], Iterable[Any]],
    b: Lists[Array],
    *,
    trans: Transpose = ...,
    return_info: Literal[False] = ...,
) -> list[Array]: ...
@overload
def lu_solve(
    factors: tuple[Lists[Array], Iterable[Any]],
    b: Lists[Array],
    *,
    trans: Transpose = ...,
    return_info: Literal[True],
) -> tuple[list[Array], Array]: ...
def lu_solve(factors: Any, b: Any, *, trans: Transpose = 0, return_info: bool = False) -> Any:
    """Each x with a x = b, from `factors = lu_factor(a)`. A 1-D member of `b` is a vector."""
    lu, pivots = lu_and_pivots(factors)
    lu, pivots, b = _as_lists("lu_solve", lu=lu, pivots=pivots, b=b)
    transpose = transpose_number("lu_solve", trans)
    return _core.ragged_lu_solve(lu, pivots, b, transpose, bool(return_info))


@overload
def solve(
    a: Lists[Array],
    b: Lists[Array],
    *,
    assume_a: Assumption = ...,
    return_info: Literal[False] = ...,
) -> list[Array]: ...
@overload
def solve(
    a: Lists[Array], b: Lists[Array], *, assume_a: Assumption = ..., return_info: Literal[True]
) -> tuple[list[Array], Array]: ...
def solve(a: Any, b: Any, *, assume_a: Assumption = "gen", return_info: bool = False) -> Any:
    """Each x with a x = b. A 1-D member of `b` is a vector."""
    a, b = _as_lists("solve", a=a, b=b)
    return _core.ragged_solve(a, b, is_positive(assume_a), bool(return_info))
