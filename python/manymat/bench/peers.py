"""The libraries that Python can call. Each turns a cell's inputs into a call to time."""

import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import manymat as mm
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


def _calling(name: str, machine: Machine, ops: Ops, convert: Callable[..., Any]) -> Peer:
    def prepare(cell: Cell, inputs: Sequence[Any], count: int) -> Call | None:
        if cell.kind not in ops:
            return None
        arguments = [convert(array[:count]) for array in inputs]

        def results() -> Sequence[Any]:
            result = ops[cell.kind](*arguments)
            return result if isinstance(result, tuple) else [result]

        return Call(lambda: machine.seconds(results), results if name == "manymat" else None)

    return Peer(name, prepare)


def _manymat(machine: Machine) -> Peer:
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
        "lu_solve": lambda a, b, pivots: mm.lu_solve((a, pivots), b, return_info=True)[0],
        "cholesky_solve": lambda a, b: mm.cholesky_solve(a, b, return_info=True)[0],
        "solve": lambda a, b: mm.solve(a, b, return_info=True)[0],
        "solve_pos": lambda a, b: mm.solve(a, b, assume_a="pos", return_info=True)[0],
        "inv": lambda a: mm.inv(a, return_info=True)[0],
        "det": mm.det,
    }
    return _calling("manymat", machine, ops, lambda array: array)


def _array_library(machine: Machine) -> Peer:
    xp = machine.xp
    ops: Ops = {
        name: getattr(xp.linalg, name) for name in ("cholesky", "qr", "solve", "inv", "det")
    }
    ops |= {"matmul": xp.matmul, "solve_pos": xp.linalg.solve}
    if not machine.is_gpu:
        ops["geqrf"] = lambda a: xp.linalg.qr(a, "raw")
    return _calling("CuPy" if machine.is_gpu else "NumPy", machine, ops, lambda array: array)


def _torch(machine: Machine) -> list[Peer]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(machine.threads)
    linalg = torch.linalg
    ops: Ops = {
        "matmul": torch.bmm,
        "cholesky": linalg.cholesky_ex,
        "lu": linalg.lu_factor_ex,
        "geqrf": torch.geqrf,
        "qr": linalg.qr,
        "trsm": lambda a, b: linalg.solve_triangular(a, b, upper=False),
        "lu_solve": lambda a, b, pivots: linalg.lu_solve(a, pivots, b),
        "cholesky_solve": lambda a, b: torch.cholesky_solve(b, a),
        "solve": linalg.solve_ex,
        "solve_pos": linalg.solve_ex,
        "inv": linalg.inv_ex,
        "det": linalg.det,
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
    peers = [_calling("PyTorch", machine, ops, convert)]
    if machine.is_gpu and torch.cuda.has_magma:
        without = ("matmul", "geqrf", "qr", "trsm")
        magma_ops = {name: with_magma(op) for name, op in ops.items() if name not in without}
        peers.append(_calling("MAGMA", machine, magma_ops, convert))
    return peers


def _jax(machine: Machine) -> list[Peer]:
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
        "lu_solve": jax.vmap(lambda a, b, pivots: jax.scipy.linalg.lu_solve((a, pivots), b)),
        "cholesky_solve": lambda a, b: jax.scipy.linalg.cho_solve((a, True), b),
        "solve": jax.numpy.linalg.solve,
        "solve_pos": lambda a, b: jax.scipy.linalg.solve(a, b, lower=True, assume_a="pos"),
        "inv": jax.numpy.linalg.inv,
        "det": jax.numpy.linalg.det,
    }
    # JAX has its own stream, so the host's clock times a few calls in a row.
    calls = 4 if machine.is_gpu else 1

    def prepare(cell: Cell, inputs: Sequence[Any], count: int) -> Call:
        on_cpu = jax.devices("cpu")[0]
        arguments = [
            jax.dlpack.from_dlpack(x) if machine.is_gpu else jax.device_put(x, on_cpu)
            for x in (array[:count] for array in inputs)
        ]
        compiled = jax.jit(ops[cell.kind])

        def run() -> None:
            jax.block_until_ready([compiled(*arguments) for _ in range(calls)])

        return Call(lambda: wall_seconds(run) / calls)

    return [Peer("JAX", prepare)]


def installed_peers(machine: Machine, skipped: Sequence[str]) -> list[Peer]:
    peers = [_manymat(machine), _array_library(machine)]
    for name, module, make in (("PyTorch", "torch", _torch), ("JAX", "jax", _jax)):
        if name not in skipped and importlib.util.find_spec(module):
            peers += make(machine)
    return peers
