"""The libraries that Python can call. Each turns a cell's inputs into a call to time."""

import importlib.util
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import manymat as mm
from manymat.bench import closed_form
from manymat.bench.cells import Cell
from manymat.bench.machine import Machine, wall_seconds

Ops = dict[str, Callable[..., Any]]


@dataclass
class Call:
    seconds: Callable[[], float]  # Runs it once.
    results: Callable[[], Sequence[Any]] | None = None  # In the form that `Cell` checks.


@dataclass
class Peer:
    name: str
    # For a number of the inputs' members. None where it lacks the op.
    prepare: Callable[[Cell, Sequence[Any], int], Call | None]

    @property
    def is_manymat(self) -> bool:
        return self.name.startswith("manymat")


@dataclass
class Library:
    name: str
    ops: Ops
    convert: Callable[[Any], Any] = lambda array: array
    # Where the library has its own stream, waits for a result.
    wait: Callable[[Any], object] | None = None
    running: Callable[[], AbstractContextManager[object]] = nullcontext

    def as_peer(self, machine: Machine) -> Peer:
        def prepare(cell: Cell, inputs: Sequence[Any], count: int) -> Call | None:
            if cell.kind not in self.ops:
                return None
            arguments = [self.convert(array[:count]) for array in inputs]

            def results() -> Sequence[Any]:
                result = self.ops[cell.kind](*arguments)
                return result if isinstance(result, tuple) else [result]

            if (wait := self.wait) is not None:
                # The host's clock times a few calls in a row.
                calls = range(4 if machine.is_gpu else 1)
                return Call(
                    lambda: wall_seconds(lambda: wait([results() for _ in calls])) / len(calls)
                )
            return Call(
                lambda: machine.seconds(results), results if self.name == "manymat" else None
            )

        return Peer(self.name, prepare)


def _manymat() -> Library:
    def geqrf(a: Any) -> tuple[Any, Any]:
        packed, tau = mm.qr(a, "raw")
        return packed.swapaxes(-1, -2), tau

    ops: Ops = {
        "matmul": mm.matmul,
        "cholesky": lambda a: mm.cholesky(a, return_info=True)[0],
        "lu": mm.lu_factor,
        "geqrf": geqrf,
        "qr": mm.qr,
        "trsm": lambda a, b: mm.solve_triangular(a, b, lower=True, return_info=True)[0],
        "unit_trsm": lambda a, b: mm.solve_triangular(
            a, b, lower=True, unit_diagonal=True, return_info=True
        )[0],
        "lu_solve": lambda a, b, pivots: mm.lu_solve((a, pivots), b, return_info=True)[0],
        "cholesky_solve": lambda a, b: mm.cholesky_solve(a, b, return_info=True)[0],
        "solve": lambda a, b: mm.solve(a, b, return_info=True)[0],
        "solve_pos": lambda a, b: mm.solve(a, b, assume_a="pos", return_info=True)[0],
        "inv": lambda a: mm.inv(a, return_info=True)[0],
        "det": mm.det,
        "slogdet": mm.slogdet,
        "vecdot": mm.vecdot,
    }
    return Library("manymat", ops)


def _array_library(machine: Machine) -> Library:
    xp = machine.xp
    ops: Ops = {
        name: getattr(xp.linalg, name)
        for name in ("cholesky", "qr", "solve", "inv", "det", "slogdet")
    }
    ops |= {"matmul": xp.matmul, "solve_pos": xp.linalg.solve}
    if not machine.is_gpu:
        ops["vecdot"] = xp.vecdot
        ops["geqrf"] = lambda a: xp.linalg.qr(a, "raw")
    return Library("CuPy" if machine.is_gpu else "NumPy", ops)


def _torch(machine: Machine) -> list[Library]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(machine.threads)
    linalg = torch.linalg
    ops: Ops = {
        "matmul": torch.matmul,
        "cholesky": linalg.cholesky_ex,
        "lu": linalg.lu_factor_ex,
        "geqrf": torch.geqrf,
        "qr": linalg.qr,
        "trsm": lambda a, b: linalg.solve_triangular(a, b, upper=False),
        "unit_trsm": partial(linalg.solve_triangular, upper=False, unitriangular=True),
        "lu_solve": lambda a, b, pivots: linalg.lu_solve(a, pivots, b),
        "cholesky_solve": lambda a, b: torch.cholesky_solve(b, a),
        "solve": linalg.solve_ex,
        "solve_pos": lambda a, b: torch.cholesky_solve(b, linalg.cholesky_ex(a).L),
        "inv": linalg.inv_ex,
        "det": linalg.det,
        "slogdet": linalg.slogdet,
        "vecdot": linalg.vecdot,
    }

    def convert(array: Any) -> Any:
        return torch.from_dlpack(array + 1 if array.dtype == "int32" else array)

    def with_magma(op: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            torch.backends.cuda.preferred_linalg_library("magma")
            try:
                return op(*arguments)
            finally:
                torch.backends.cuda.preferred_linalg_library("default")

        return call

    if machine.is_gpu and not torch.cuda.is_available():
        return []
    libraries = [Library("PyTorch", ops, convert)]
    if machine.is_gpu and torch.cuda.has_magma:
        without = ("matmul", "vecdot", "geqrf", "qr", "trsm", "unit_trsm")
        magma_ops = {name: with_magma(op) for name, op in ops.items() if name not in without}
        libraries.append(Library("MAGMA", magma_ops, convert))
    return libraries


def _jax(machine: Machine) -> list[Library]:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    if machine.is_gpu and jax.default_backend() == "cpu":
        return []
    linalg = jax.lax.linalg
    ops: Ops = {
        "matmul": lambda a, b: jax.numpy.matmul(a, b, precision="highest"),
        "cholesky": lambda a: linalg.cholesky(a, symmetrize_input=False),
        "lu": lambda a: linalg.lu(a)[:2],
        "geqrf": lambda a: jax.numpy.linalg.qr(a, "raw"),
        "qr": jax.numpy.linalg.qr,
        "trsm": lambda a, b: linalg.triangular_solve(a, b, left_side=True, lower=True),
        "unit_trsm": partial(
            linalg.triangular_solve, left_side=True, lower=True, unit_diagonal=True
        ),
        "lu_solve": jax.vmap(lambda a, b, pivots: jax.scipy.linalg.lu_solve((a, pivots), b)),
        "cholesky_solve": lambda a, b: jax.scipy.linalg.cho_solve((a, True), b),
        "solve": jax.numpy.linalg.solve,
        "solve_pos": lambda a, b: jax.scipy.linalg.solve(a, b, lower=True, assume_a="pos"),
        "inv": jax.numpy.linalg.inv,
        "det": jax.numpy.linalg.det,
        "slogdet": jax.numpy.linalg.slogdet,
        "vecdot": partial(jax.numpy.vecdot, precision="highest"),
    }
    ops |= {"closed_inv": closed_form.inv, "closed_solve": closed_form.solve}

    def convert(array: Any) -> Any:
        if machine.is_gpu:
            return jax.dlpack.from_dlpack(array)
        return jax.device_put(array, jax.devices("cpu")[0])

    compiled = {name: jax.jit(op) for name, op in ops.items()}
    return [Library("JAX", compiled, convert, jax.block_until_ready)]


def installed_libraries(machine: Machine, skipped: Sequence[str]) -> list[Library]:
    libraries = [_array_library(machine)]
    for name, module, make in (("PyTorch", "torch", _torch), ("JAX", "jax", _jax)):
        if name not in skipped and importlib.util.find_spec(module):
            libraries += make(machine)
    return [_manymat(), *(each for each in libraries if each.name not in skipped)]
