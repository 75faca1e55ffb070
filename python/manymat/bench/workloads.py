"""Whole calls, timed from Python on the host's clock, overheads included."""

import contextlib
import importlib
import json
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from manymat.bench.cells import DISTINCT_BYTES, Cell, check_results, uniform
from manymat.bench.machine import Machine, wall_seconds
from manymat.bench.peers import Library
from manymat.bench.workload_table import WORKLOADS, Workload

# The cells that make inputs for ops that take no arbitrary matrix.
_STRUCTURED = {op: op for op in ("cholesky", "solve_pos", "lu_solve")} | {"unit_trsm": "trsm"}
_HOOKS = {"PyTorch": "manymat.torch", "JAX": "manymat.jax"}


def _last_batch_axis(workload: Workload) -> int:
    return len(workload.shapes[0]) - (2 if workload.op == "vecdot" else 3)


def _inputs(xp: Any, workload: Workload) -> tuple[list[Any], int]:
    """Random arrays, and after how many members they repeat."""
    axis = _last_batch_axis(workload)
    period = DISTINCT_BYTES // (4 * max(math.prod(x[axis + 1 :]) for x in workload.shapes)) | 1
    generator = xp.random.default_rng(0)
    if op := _STRUCTURED.get(workload.op):
        count, n, _ = workload.shapes[0]
        members = Cell(op, workload.type, n).inputs(xp, min(count, period))
        if workload.op == "unit_trsm":
            members[0] = xp.tril(members[0], -1) / n + xp.eye(n, dtype=workload.type)
        return [x.take(xp.arange(count) % period, 0) for x in members], period
    arrays = []
    for shape in workload.shapes:
        distinct = (*shape[:axis], min(shape[axis], period), *shape[axis + 1 :])
        values = uniform(generator, distinct, workload.type)
        arrays.append(values.take(xp.arange(shape[axis]) % period, axis))
    return arrays, period


def _check(xp: Any, workload: Workload, inputs: Sequence[Any], result: Any, period: int) -> None:
    op, axis = workload.op, _last_batch_axis(workload)
    if op == "slogdet":
        op, result = "det", result[0] * xp.exp(result[1])
    if op == "vecdot":
        x, y = inputs
        op, inputs, result = "matmul", [x[:, None].conj(), y[..., None]], result[:, None, None]
    results = result if isinstance(result, tuple) else [result]
    inputs, results = ([xp.moveaxis(x, axis, 0) for x in each] for each in (inputs, results))
    cell = Cell(_STRUCTURED.get(op, op), workload.type, inputs[0].shape[-1])
    check_results(xp, "manymat", cell, inputs, results, period, repeats=True)


def _seconds_per_call(machine: Machine, library: Library, call: Callable[[], Any]) -> float:
    def timed(calls: int) -> float:
        def work() -> None:
            for _ in range(calls - 1):
                call()
            (library.wait or machine.wait)(call())

        return wall_seconds(work) / calls

    timed(1)
    if (once := timed(1)) > 0.1:
        return once
    return statistics.median(timed(math.ceil(0.02 / once)) for _ in range(5))


def _measure(machine: Machine, libraries: Sequence[Library], workload: Workload) -> dict[str, Any]:
    inputs, period = _inputs(machine.xp, workload)
    result = libraries[0].ops[workload.op](*inputs)
    _check(machine.xp, workload, inputs, result, period)
    results = result if isinstance(result, tuple) else [result]
    per_byte = statistics.median(machine.copy_seconds_per_byte() for _ in range(3))
    floor = per_byte * sum(x.nbytes for x in (*inputs, *results))
    seconds: dict[str, float] = {}
    for library in libraries:
        is_closed = workload.against_closed_form and not library.name.startswith("manymat")
        if op := library.ops.get(f"closed_{workload.op}" if is_closed else workload.op):
            arguments = [library.convert(x) for x in inputs]
            # CuPy's solve does not broadcast.
            refusals = [ValueError] if library.name == "CuPy" else []
            with library.running(), contextlib.suppress(*refusals):
                seconds[library.name] = _seconds_per_call(machine, library, partial(op, *arguments))
    return {**asdict(workload), "floor_seconds": floor, "seconds": seconds}


def time_workloads(
    machine: Machine, libraries: Sequence[Library], names: Sequence[str], stem: Path
) -> None:
    hooked = [
        replace(
            each, name=f"manymat in {each.name}", running=importlib.import_module(module).enable
        )
        for each in libraries
        if (module := _HOOKS.get(each.name))
    ]
    records = [_measure(machine, [*libraries, *hooked], x) for x in WORKLOADS if x.name in names]
    columns = (
        "workload",
        "call",
        "manymat",
        *(f"in {name}" for name in _HOOKS),
        "/ floor",
        "best peer",
        "speed-up",
    )
    table = Table(*columns, title=f"Microseconds per call on {machine.name}", box=None)
    for record in records:
        peers = {name: 1e6 * seconds for name, seconds in record["seconds"].items()}
        ours = peers.pop("manymat")
        through = [peers.pop(f"manymat in {name}", math.nan) for name in _HOOKS]
        best = min(peers, key=peers.__getitem__, default=None)
        table.add_row(
            record["name"],
            " ".join([record["op"], record["type"], *map(str, record["shapes"])]),
            f"{ours:.1f}",
            *(f"{each:.1f}" for each in through),
            f"{ours / 1e6 / record['floor_seconds']:.2f}x",
            *((f"{peers[best]:.1f} {best}", f"{peers[best] / ours:.2f}x") if best else ()),
        )
    Path(f"{stem}.json").write_text(
        json.dumps({"device": machine.name, "workloads": records}, indent=1)
    )
    Console().print(table)
