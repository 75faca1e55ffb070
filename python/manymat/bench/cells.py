"""What is timed: an op, a type and a size, with its inputs, its floor and its check."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from manymat._frameworks import TYPES

ELEMENT_TYPES = TYPES[:4]
# A batch repeats this many bytes of random members: far more than a branch predictor can learn.
DISTINCT_BYTES = 1 << 20
_RATIO_LIMIT = 30


class WrongResultError(Exception):
    pass


class _Op(NamedTuple):
    kind: str  # What a peer is asked for.
    matrices: int  # Read or written, beside the right-hand sides.
    flops: float  # Real ones over n^3, likewise.
    columns: int = 0  # Of right-hand sides; negative for n.


# `geqrf` is QR without Q.
_OPS = {
    "matmul": _Op("matmul", 3, 2),
    "cholesky": _Op("cholesky", 2, 1 / 3),
    "lu": _Op("lu", 2, 2 / 3),
    "geqrf": _Op("geqrf", 2, 4 / 3),
    "qr": _Op("qr", 3, 8 / 3),
    "trsm": _Op("trsm", 3, 1),
    "lu_solve": _Op("lu_solve", 1, 0, 1),
    "cholesky_solve": _Op("cholesky_solve", 1, 0, 1),
    "solve": _Op("solve", 1, 2 / 3, 1),
    "solve_4": _Op("solve", 1, 2 / 3, 4),
    "solve_n": _Op("solve", 1, 2 / 3, -1),
    "solve_pos": _Op("solve_pos", 1, 1 / 3, 1),
    "inv": _Op("inv", 2, 2),
    "det": _Op("det", 1, 2 / 3),
}
OPS = tuple(_OPS)
# In the order of the native drivers' `Op`.
KINDS = tuple(dict.fromkeys(op.kind for op in _OPS.values()))


@dataclass(frozen=True)
class Cell:
    op: str
    type: str
    n: int

    @property
    def kind(self) -> str:
        return _OPS[self.op].kind

    @property
    def right_hand_sides(self) -> int:
        columns = _OPS[self.op].columns
        return self.n if columns < 0 else columns

    @property
    def matrix_bytes(self) -> int:
        return self.n**2 * np.dtype(self.type).itemsize

    @property
    def bytes(self) -> int:
        """Each input read once, and each output written once: pivots, tau and `info` too."""
        vector = self.matrix_bytes // self.n
        extra = {
            "lu": 4 * self.n + 4,
            "geqrf": vector,
            "lu_solve": 4 * self.n,
            "det": vector // self.n,
        } | dict.fromkeys(("cholesky", "solve", "solve_pos", "inv"), 4)
        matrices = _OPS[self.op].matrices * self.matrix_bytes
        return matrices + 2 * vector * self.right_hand_sides + extra.get(self.kind, 0)

    @property
    def flops(self) -> float:
        real = _OPS[self.op].flops * self.n**3 + 2 * self.n**2 * self.right_hand_sides
        return real * (4 if self.type.startswith("complex") else 1)

    def inputs(self, xp: Any, count: int) -> list[Any]:
        """Random members. Pivots are 0-based; the solves use the lower triangle."""
        generator = xp.random.default_rng(self.n)
        n = self.n

        def members(*shape: int) -> Any:
            return uniform(generator, (count, *shape), self.type)

        a = members(n, n)
        heavy_diagonal = xp.eye(n, dtype=self.type) * (2 + 3 * n**0.5)
        if self.op == "matmul":
            return [a, members(n, n)]
        if self.op in ("cholesky", "solve_pos"):
            a = (a + _adjoint(a)) / 2 + heavy_diagonal
        if self.op == "cholesky_solve":
            a = xp.tril(a, -1) + heavy_diagonal
        if self.op == "det" and n > 32:
            # A random determinant grows as sqrt(n!), and would overflow.
            a *= (math.e / n / float(a.var())) ** 0.5
        if self.op == "trsm":
            return [a + heavy_diagonal, members(n, n)]
        if self.op == "lu_solve":
            steps = xp.arange(n)
            pivots = steps + generator.random((count, n)) * (n - steps)
            return [a / n + heavy_diagonal, members(n, 1), pivots.astype("int32")]
        return [a, members(n, self.right_hand_sides)] if self.right_hand_sides else [a]

    def worst_ratio(self, xp: Any, inputs: Sequence[Any], results: Sequence[Any]) -> float:
        """The largest of LAPACK's test ratios, with residuals in double precision."""
        wide = "complex128" if self.type.startswith("complex") else "float64"
        a, first = inputs[0].astype(wide), results[0].astype(wide)
        identity = xp.eye(self.n)

        def ratio(residual: Any, scale: Any) -> float:
            return float((_norm(residual) / scale).max() / (float(np.finfo(self.type).eps) / 2))

        if self.op == "matmul":
            b = inputs[1].astype(wide)
            return ratio(first - a @ b, _norm(a) * _norm(b))
        if self.op == "inv":
            return ratio(identity - first @ a, self.n * _norm(a) * _norm(first))
        if self.op == "det":
            exact, condition = xp.linalg.det(a), _norm(a) * _norm(xp.linalg.inv(a))
            return ratio((first - exact)[..., None, None], self.n * condition * abs(exact))
        if self.kind in ("trsm", "cholesky_solve", "solve", "solve_pos"):
            a = xp.tril(a) if self.op == "trsm" else a
            a = a @ _adjoint(a) if self.op == "cholesky_solve" else a
            return ratio(inputs[1] - a @ first, _norm(a) * _norm(first))
        if self.op == "lu_solve":
            product = (xp.tril(a, -1) + identity) @ xp.triu(a)
            residual = _exchange_rows(xp, inputs[1], inputs[2]) - product @ first
            return ratio(residual, _norm(product) * _norm(first))

        if self.op == "cholesky":
            product = xp.tril(first) @ _adjoint(xp.tril(first))
        elif self.op == "lu":
            product = (xp.tril(first, -1) + identity) @ xp.triu(first)
            a = _exchange_rows(xp, a, results[1])
        elif self.op == "qr":
            product = first @ xp.triu(results[1])
            if (lost := ratio(identity - _adjoint(first) @ first, self.n)) > 30:
                return lost
        else:
            product = xp.triu(first)
            vectors = xp.tril(first, -1) + identity
            for k in reversed(range(self.n)):
                v = vectors[:, :, k : k + 1]
                product -= results[1][:, k, None, None] * v * (_adjoint(v) @ product)
        return ratio(product - a, self.n * _norm(a))


def uniform(generator: Any, shape: tuple[int, ...], type_name: str) -> Any:
    parts = 2 * generator.random((2, *shape)) - 1
    values = parts[0] + 1j * parts[1] if type_name.startswith("complex") else parts[0]
    return values.astype(type_name)


def check_results(
    xp: Any,
    peer: str,
    cell: Cell,
    inputs: Sequence[Any],
    results: Sequence[Any],
    period: int,
    *,
    repeats: bool,
) -> None:
    """Checks `period` members. If the rest are their `repeats`, that extends the check to all."""
    ratio = cell.worst_ratio(xp, [x[:period] for x in inputs], [x[:period] for x in results])
    if not ratio < _RATIO_LIMIT:
        raise WrongResultError(f"{peer} has a test ratio of {ratio:.3g} on {cell}")
    if repeats and not all((x[period:] == x[:-period]).all() for x in results):
        raise WrongResultError(f"{peer} gives equal members different results on {cell}")


def _adjoint(a: Any) -> Any:
    return a.conj().swapaxes(-1, -2)


def _norm(a: Any) -> Any:
    return abs(a).sum(-2).max(-1)


def _exchange_rows(xp: Any, a: Any, pivots: Any) -> Any:
    a = a.copy()
    members = xp.arange(len(a))
    for k in range(pivots.shape[1]):
        kept = a[:, k].copy()
        a[:, k] = a[members, pivots[:, k]]
        a[members, pivots[:, k]] = kept
    return a
