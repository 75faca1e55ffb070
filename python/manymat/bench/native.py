"""The drivers built from benchmarks/, which reach the peers that Python cannot. See driver.hpp."""

import ctypes
import sys
import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from manymat.bench.cells import ELEMENT_TYPES, OPS, Cell
from manymat.bench.machine import Machine
from manymat.bench.peers import Call, Peer

_ARRAYS = ("a", "b", "result", "second", "pivots", "info")


class _Task(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("op", "type", "n", "threads", "on_gpu")),
        ("count", ctypes.c_int64),
        *((name, ctypes.c_void_p) for name in _ARRAYS),
    )


class _Description(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_bool) for name in ("on_cpu", "on_gpu", "column_major", "in_place")),
    )


def _prepare(
    machine: Machine, library: ctypes.CDLL, number: int, cell: Cell, inputs: Sequence[Any]
) -> Call | None:
    xp, count = machine.xp, len(inputs[0])
    description = library.describe_driver(number).contents

    def turned(matrices: Any) -> Any:
        return matrices.swapaxes(-1, -2) if description.column_major else matrices

    matrices = [xp.ascontiguousarray(turned(x)) for x in inputs[:2]]
    arrays = {
        "a": matrices[0],
        "b": matrices[-1],
        "result": xp.empty_like(matrices[-1]),
        "second": xp.empty(matrices[0].shape if cell.op == "qr" else (count, cell.n), cell.type),
        "pivots": inputs[2] + 1 if cell.op == "lu_solve" else xp.empty((count, cell.n), "int32"),
        "info": xp.empty(count, "int32"),
    }
    addresses = (arrays[x].data.ptr if machine.is_gpu else arrays[x].ctypes.data for x in _ARRAYS)
    kind = (OPS.index(cell.op), ELEMENT_TYPES.index(cell.type))
    task = _Task(*kind, cell.n, machine.threads, machine.is_gpu, count, *addresses)
    handle = ctypes.c_void_p(library.prepare_driver(number, ctypes.byref(task)))
    if not handle:
        return None

    def seconds() -> float:
        if description.in_place and cell.op != "matmul":
            xp.copyto(arrays["result"], arrays["b"])
        return machine.seconds(lambda: library.run_driver(handle))

    def results() -> Sequence[Any]:
        second = arrays["pivots"] - 1 if cell.op == "lu" else arrays["second"]
        return turned(arrays["result"]), turned(second) if cell.op == "qr" else second

    weakref.finalize(seconds, library.release_driver, handle)
    return Call(seconds, results)


def native_peers(machine: Machine, folder: Path) -> list[Peer]:
    paths = sorted(folder.resolve().glob("libdriver_*.so"))
    if not paths:
        sys.exit(f"manymat bench: {folder} has no libdriver_*.so; `make bench` builds them")
    peers = []
    for path in paths:
        library = ctypes.CDLL(str(path))
        library.describe_driver.restype = ctypes.POINTER(_Description)
        library.prepare_driver.restype = ctypes.c_void_p
        for number in range(library.count_drivers()):
            description = library.describe_driver(number).contents
            if description.on_gpu if machine.is_gpu else description.on_cpu:
                peers.append(
                    Peer(description.name.decode(), partial(_prepare, machine, library, number))
                )
    return peers
