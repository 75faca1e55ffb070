"""Runs `jnp.linalg`, `jax.scipy.linalg`, `lax.linalg` and small batched products on manymat."""

from contextlib import AbstractContextManager

from manymat._switch import Switch
from manymat.jax import _hooks

__all__ = ["disable", "enable"]

_switch = Switch(_hooks.install)


def enable(*, force: bool = False) -> AbstractContextManager[object]:
    """From now on, manymat serves the calls on which it is faster than JAX. This clears JAX's caches.

    With `force` it serves every call that it can. In a `with` statement, this lasts for the block.
    """
    return _switch.turn(bool(force))


def disable() -> AbstractContextManager[object]:
    """Gives every call back to JAX. In a `with` statement, this lasts for the block."""
    return _switch.turn(None)
