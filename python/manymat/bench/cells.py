"""What is timed: an op, a type and a size, with its inputs, its floor and its check."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manymat._frameworks import TYPES

ELEMENT_TYPES = TYPES[:4]

# Matrices read or written, and real flops over n^3. `geqrf` is QR without Q. `trsm` has n
# right-hand sides and `lu_solve` one.
_WORK = {
    "matmul": (3, 2.0),
    "cholesky": (2, 1 / 3),
    "lu": (2, 2 / 3),
    "geqrf": (2, 4 / 3),
    "qr": (3, 8 / 3),
    "trsm": (3, 1.0),
    "lu_solve": (1, 0.0),
}
OPS = tuple(_WORK)


@dataclass(frozen=True)
class Cell:
    op: str
    type: str
    n: int

    @property
    def matrix_bytes(self) -> int:
        return self.n**2 * np.dtype(self.type).itemsize

    @property
    def bytes(self) -> int:
        """Each input read once, and each output written once: pivots, tau and `info` too."""
        vector = self.matrix_bytes // self.n
        extra = {
            "cholesky": 4,
            "lu": 4 * self.n + 4,
            "geqrf": vector,
            "lu_solve": 2 * vector + 4 * self.n,
        }
        return _WORK[self.op][0] * self.matrix_bytes + extra.get(self.op, 0)

    @property
    def flops(self) -> float:
        real = 2.0 * self.n**2 if self.op == "lu_solve" else _WORK[self.op][1] * self.n**3
        return real * (4 if self.type.startswith("complex") else 1)

    def inputs(self, xp: Any, count: int) -> list[Any]:
        """Random members. Pivots are 0-based; the solves use the lower triangle."""
        generator = xp.random.default_rng(self.n)
        n = self.n

        def uniform(*shape: int) -> Any:
            parts = 2 * generator.random((2, count, *shape)) - 1
            values = parts[0] + 1j * parts[1] if self.type.startswith("complex") else parts[0]
            return values.astype(self.type)

        a = uniform(n, n)
        heavy_diagonal = xp.eye(n, dtype=self.type) * (2 + 3 * n**0.5)
        if self.op == "matmul":
            return [a, uniform(n, n)]
        if self.op == "cholesky":
            return [(a + _adjoint(a)) / 2 + heavy_diagonal]
        if self.op == "trsm":
            return [a + heavy_diagonal, uniform(n, n)]
        if self.op == "lu_solve":
            steps = xp.arange(n)
            pivots = steps + generator.random((count, n)) * (n - steps)
            return [a / n + heavy_diagonal, uniform(n, 1), pivots.astype("int32")]
        return [a]

    def worst_ratio(self, xp: Any, inputs: Sequence[Any], results: Sequence[Any]) -> float:
        """The largest of LAPACK's test ratios, with residuals in double precision."""
        wide = "complex128" if self.type.startswith("complex") else "float64"
        a, first = inputs[0].astype(wide), results[0].astype(wide)
        identity = xp.eye(self.n)

        def ratio(residual: Any, scale: Any) -> float:
            return float((_norm(residual) / scale).max() / (np.finfo(self.type).eps / 2))

        if self.op == "matmul":
            b = inputs[1].astype(wide)
            return ratio(first - a @ b, _norm(a) * _norm(b))
        if self.op == "trsm":
            return ratio(inputs[1] - xp.tril(a) @ first, _norm(xp.tril(a)) * _norm(first))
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
