"""Devices, threads and counters."""

import operator
from typing import NamedTuple

from manymat import _core


class Device(NamedTuple):
    kind: str  # "cpu", "cuda" or "hip"
    number: int
    name: str  # The card's name, or the CPU's instruction set.


def devices() -> list[Device]:
    """The CPU, then each GPU that this build can use."""
    return [Device(*device) for device in _core.devices()]


def set_num_threads(n: int) -> None:
    """Let a CPU call use up to `n` threads. Results do not depend on it."""
    _core.set_num_threads(operator.index(n))


def get_num_threads() -> int:
    """The most threads that a CPU call uses. It starts as OpenMP's default."""
    return _core.get_num_threads()


def call_counts() -> dict[str, int]:
    """How many calls of each op manymat has served."""
    return _core.call_counts()


def reset_call_counts() -> None:
    """Start `call_counts` again from nothing."""
    _core.reset_call_counts()
