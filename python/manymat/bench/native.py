"""The drivers built from benchmarks/, which reach the peers that Python cannot. See driver.hpp."""

import ctypes
import sys
import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from manymat.bench.cells import ELEMENT_TYPES, KINDS, Cell
from manymat.bench.machine import Machine
from manymat.bench.peers import Call, Peer

_ARRAYS = ("a", "b", "result", "second", "pivots", "info")


class _Task(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("op", "type", "n", "columns", "threads", "on_gpu")),
        ("count", ctypes.c_int64),
        *((name, ctypes.c_void_p) for name in _ARRAYS),
    )


class _Description(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_bool) for name in ("on_cpu", "on_gpu", "column_major", "in_place")),
    )


class _Memory:
    """The arrays of the cell in hand. Drivers share them, since making them outlasts the timing."""

    def __init__(self, xp: Any) -> None:
        self._xp = xp
        self._inputs: Sequence[Any] = ()
        self._arrays: dict[str, Any] = {}
        self._turned: dict[str, Any] = {}

    def arrays(self, cell: Cell, inputs: Sequence[Any], column_major: bool) -> dict[str, Any]:
        xp, count = self._xp, len(inputs[0])
        if inputs is not self._inputs:
            a, b = inputs[0], inputs[:2][-1]
            self._inputs = inputs
            self._turned = {}
            self._arrays = {
                "a": a,
                "b": b,
                "result": xp.empty(count, cell.type) if cell.op == "det" else xp.empty_like(b),
                "second": xp.empty((count, cell.n) if cell.op == "geqrf" else a.shape, cell.type),
                "pivots": inputs[2] + 1 if len(inputs) > 2 else xp.empty((count, cell.n), "int32"),
                "info": xp.empty(count, "int32"),
            }
        if column_major and not self._turned:
            turned = [xp.ascontiguousarray(x.swapaxes(-1, -2)) for x in inputs[:2]]
            result = self._arrays["result"]
            result = result.reshape(turned[-1].shape) if result.ndim > 1 else result
            self._turned = {"a": turned[0], "b": turned[-1], "result": result}
        return self._arrays | self._turned if column_major else self._arrays


def _prepare(
    machine: Machine,
    memory: _Memory,
    library: ctypes.CDLL,
    number: int,
    cell: Cell,
    inputs: Sequence[Any],
    count: int,
) -> Call | None:
    description = library.describe_driver(number).contents
    whole = memory.arrays(cell, inputs, description.column_major)
    arrays = {name: array[:count] for name, array in whole.items()}
    addresses = (arrays[x].data.ptr if machine.is_gpu else arrays[x].ctypes.data for x in _ARRAYS)
    kind = (KINDS.index(cell.kind), ELEMENT_TYPES.index(cell.type))
    shape = (cell.n, cell.right_hand_sides or cell.n)
    task = _Task(*kind, *shape, machine.threads, machine.is_gpu, count, *addresses)
    handle = ctypes.c_void_p(library.prepare_driver(number, ctypes.byref(task)))
    if not handle:
        return None

    def seconds() -> float:
        if description.in_place and cell.kind in KINDS[KINDS.index("solve") :]:
            machine.xp.copyto(arrays["second"], arrays["a"])
        if description.in_place and cell.op not in ("matmul", "det"):
            machine.xp.copyto(arrays["result"], arrays["b"])
        return machine.seconds(lambda: library.run_driver(handle))

    def turned(matrices: Any) -> Any:
        is_turned = description.column_major and matrices.ndim > 1
        return matrices.swapaxes(-1, -2) if is_turned else matrices

    def results() -> Sequence[Any]:
        # What another driver left must not pass for this one's result.
        arrays["result"][...] = float("nan")
        seconds()
        second = arrays["pivots"] - 1 if cell.op == "lu" else arrays["second"]
        return turned(arrays["result"]), turned(second) if cell.op == "qr" else second

    weakref.finalize(seconds, library.release_driver, handle)
    return Call(seconds, results)


def native_peers(machine: Machine, folder: Path) -> list[Peer]:
    paths = sorted(folder.resolve().glob("libdriver_*.so"))
    if not paths:
        sys.exit(f"manymat bench: {folder} has no libdriver_*.so; `make bench` builds them")
    peers = []
    memory = _Memory(machine.xp)
    for path in paths:
        library = ctypes.CDLL(str(path))
        library.describe_driver.restype = ctypes.POINTER(_Description)
        library.prepare_driver.restype = ctypes.c_void_p
        for number in range(library.count_drivers()):
            description = library.describe_driver(number).contents
            if description.on_gpu if machine.is_gpu else description.on_cpu:
                peers.append(
                    Peer(
                        description.name.decode(),
                        partial(_prepare, machine, memory, library, number),
                    )
                )
    return peers
