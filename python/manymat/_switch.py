"""What the JAX and PyTorch hooks share: turning them on and off, and testing that they fit."""

import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from typing import Any

import numpy as np

from manymat import _runtime


class MisfitError(Exception):
    """A hook point or convention of the framework is not as manymat expects."""


class Switch:
    """`install(undo, force)` puts the hooks in place, and pushes what removes them on `undo`."""

    def __init__(self, install: Callable[[ExitStack, bool], None]) -> None:
        self._install = install
        self._lock = threading.RLock()
        self._undo = ExitStack()
        self._force: bool | None = None

    def turn(self, force: bool | None) -> AbstractContextManager[object]:
        """On, or with None off. Leaving the result's `with` block turns it back."""
        with self._lock:
            before = self._force
            if force != before:
                self._force = None
                self._undo.close()
            if force != before and force is not None:
                with ExitStack() as undo:
                    self._install(undo, force)
                    self._undo, self._force = undo.pop_all(), force
        back = ExitStack()
        back.callback(self.turn, before)
        return back


def fits(framework: str, op: str, test: Callable[[], object]) -> bool:
    """Runs `test`, and warns if it raises. A new thread is outside the caller's modes."""
    with _runtime.uncounted(), ThreadPoolExecutor(1) as thread:
        error = thread.submit(test).exception()
    if error is not None:
        why = str(error) if isinstance(error, MisfitError) else repr(error)
        warn(f"{op} stays on {framework}'s own code: {why}")
    return error is None


def warn(message: str) -> None:
    warnings.warn(f"manymat: {message}", RuntimeWarning, stacklevel=2)


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise MisfitError(otherwise)


def require_close(ours: Any, theirs: Any) -> None:
    """For NumPy arrays. A different convention is far outside the tolerance."""
    require(
        (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        and np.allclose(ours, theirs, rtol=1e-3, atol=1e-3),
        "its results differ from manymat's on a test",
    )


def example(*shape: int) -> Any:
    """Matrices that are well conditioned, and yet need pivoting."""
    re, im = np.random.default_rng(0).uniform(-0.3, 0.3, (2, *shape))
    return (re + 1j * im + np.roll(2 * np.eye(shape[-2], shape[-1]), 1, 0)).astype("complex64")


def definite_example(*shape: int) -> Any:
    """Positive definite by either triangle, and a different matrix by each."""
    a = np.roll(example(*shape), -1, -2)
    a.imag *= 1 - np.eye(shape[-1], dtype="float32")
    return a
