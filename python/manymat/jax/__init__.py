"""Runs `jnp.linalg`, `jax.scipy.linalg`, `lax.linalg` and small batched products on manymat."""

from contextlib import AbstractContextManager, ExitStack
from functools import cache, partial
from importlib import import_module

import jax  # noqa: F401  Without JAX, this import fails and says so.

from manymat._switch import Switch, fits

__all__ = ["disable", "enable"]

_load_hooks = partial(import_module, "manymat.jax._hooks")


@cache
def _hooks_load() -> bool:
    return fits("JAX", "every op", _load_hooks)


def _install(undo: ExitStack, force: bool) -> None:
    if _hooks_load():
        _load_hooks().install(undo, force)


_switch = Switch(_install)


def enable(*, force: bool = False) -> AbstractContextManager[object]:
    """From now on, manymat serves the calls on which it is faster than JAX, which compiles anew.

    With `force` it serves every call that it can. In a `with` statement, this lasts for the block.
    """
    return _switch.turn(bool(force))


def disable() -> AbstractContextManager[object]:
    """Gives every call back to JAX. In a `with` statement, this lasts for the block."""
    return _switch.turn(None)
