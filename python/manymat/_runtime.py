"""Devices, routing, threads and counters."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from manymat import _core, _linalg

_OPS = (
    "matmul",
    "vecdot",
    "cholesky",
    "cholesky_solve",
    "lu_factor",
    "lu_solve",
    "solve_triangular",
    "solve",
    "inv",
    "det",
    "slogdet",
    "qr",
)

_own_tests = Counter[str]()


class Device(NamedTuple):
    kind: str  # "cpu", "cuda" or "hip"
    number: int
    name: str  # The card's name, or the CPU's instruction set.


def devices() -> list[Device]:
    """The CPU, then each GPU that this build can use."""
    return [Device(*device) for device in _core.devices()]


def explain(op: str | Callable[..., Any], *arrays: Any, **options: Any) -> str:
    """Who would serve `op(*arrays, **options)`, and why. The text starts with the provider's name.

    `op` is one of manymat's functions, or its name. Nothing is computed.
    """
    for name in _OPS:
        function = getattr(_linalg, name)
        if op is function or (isinstance(op, str) and op == name):
            return _core.explain(partial(function, *arrays, **options))
    got = repr(op) if isinstance(op, str) or callable(op) else type(op).__name__
    raise ValueError(f"explain: expected op to be one of {', '.join(_OPS)}, got {got}")


def set_num_threads(n: int) -> None:
    """Let a CPU call use up to `n` threads. Results do not depend on it."""
    _core.set_num_threads(operator.index(n))


def get_num_threads() -> int:
    """The most threads that a CPU call uses. It starts as OpenMP's default."""
    return _core.get_num_threads()


def call_counts() -> dict[str, int]:
    """How many calls of each op manymat has served."""
    return dict(Counter(_core.call_counts()) - _own_tests)


def reset_call_counts() -> None:
    """Start `call_counts` again from nothing."""
    _core.reset_call_counts()
    _own_tests.clear()


@contextmanager
def uncounted() -> Iterator[None]:
    """For the calls that test a framework's hooks, which must not pass for the program's."""
    before = Counter(call_counts())
    try:
        yield
    finally:
        _own_tests.update(Counter(call_counts()) - before)
