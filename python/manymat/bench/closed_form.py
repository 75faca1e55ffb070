"""Cofactor formulas, as people write them by hand for `jax.jit`. They do not pivot."""

from typing import Any

Entries = list[list[Any]]


def _minor(entries: Entries, row: int, column: int) -> Entries:
    return [line[:column] + line[column + 1 :] for line in entries[:row] + entries[row + 1 :]]


def _cofactor(entries: Entries, row: int, column: int) -> Any:
    minor = _determinant(_minor(entries, row, column))
    return -minor if (row + column) % 2 else minor


def _determinant(entries: Entries) -> Any:
    if len(entries) == 1:
        return entries[0][0]
    return sum(entry * _cofactor(entries, 0, j) for j, entry in enumerate(entries[0]))


def _inverse_entries(a: Any) -> Entries:
    order = range(a.shape[-1])
    entries = [[a[..., i, j] for j in order] for i in order]
    scale = 1 / _determinant(entries)
    return [[scale * _cofactor(entries, j, i) for j in order] for i in order]


def inv(a: Any) -> Any:
    entries = [entry for line in _inverse_entries(a) for entry in line]
    return a.__array_namespace__().stack(entries, axis=-1).reshape(a.shape)


def solve(a: Any, b: Any) -> Any:
    rows = [sum(x * b[..., j, 0] for j, x in enumerate(line)) for line in _inverse_entries(a)]
    return a.__array_namespace__().stack(rows, axis=-1)[..., None]
