"""Runs `torch.linalg` and small `bmm` on manymat."""

from contextlib import AbstractContextManager

from manymat._switch import Switch
from manymat.torch import _hooks

__all__ = ["disable", "enable"]

_switch = Switch(_hooks.install)


def enable(*, force: bool = False) -> AbstractContextManager[object]:
    """From now on, in all threads, manymat serves the calls on which it is faster than PyTorch.

    With `force` it serves every call that it can. In a `with` statement, this lasts for the block.
    """
    return _switch.turn(bool(force))


def disable() -> AbstractContextManager[object]:
    """Gives every call back to PyTorch. In a `with` statement, this lasts for the block."""
    return _switch.turn(None)
