"""Whole calls, timed from Python on the host's clock, overheads included."""

import contextlib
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


def _last_batch_axis(workload: Workload) -> int:
    return len(workload.shapes[0]) - (2 if workload.op == "vecdot" else 3)


def _inputs(xp: Any, workload: Workload) -> tuple[list[Any], int]:
    """Random arrays, and after how many members they repeat."""
    axis = _last_batch_axis(workload)
    period = DISTINCT_BYTES // (4 * max(math.prod(x[axis + 1 :]) for x in workload.shapes)) | 1
    generator = xp.random.default_rng(0)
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
    *inputs, result = (xp.moveaxis(x, axis, 0) for x in (*inputs, result))
    cell = Cell(op, workload.type, inputs[0].shape[-1])
    check_results(xp, "manymat", cell, inputs, [result], period, repeats=True)


def _seconds_per_call(machine: Machine, library: Library, call: Callable[[], Any]) -> float:
    def timed(calls: int) -> float:
        def work() -> None:
            for _ in range(calls - 1):
                call()
            (library.wait or machine.wait)(call())

        return wall_seconds(work) / calls

    timed(1)
    if (once := timed(1)) > 1:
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
            with contextlib.suppress(*([ValueError] if library.name == "CuPy" else [])):
                seconds[library.name] = _seconds_per_call(machine, library, partial(op, *arguments))
    return {**asdict(workload), "floor_seconds": floor, "seconds": seconds}


def time_workloads(
    machine: Machine, libraries: Sequence[Library], names: Sequence[str], stem: Path
) -> None:
    on_tensors = [
        replace(libraries[0], name="manymat on tensors", convert=each.convert)
        for each in libraries
        if each.name == "PyTorch"
    ]
    records = [
        _measure(machine, [*libraries, *on_tensors], x) for x in WORKLOADS if x.name in names
    ]
    columns = ("workload", "call", "manymat", "on tensors", "/ floor", "best peer", "speed-up")
    table = Table(*columns, title=f"Microseconds per call on {machine.name}", box=None)
    for record in records:
        peers = {name: 1e6 * seconds for name, seconds in record["seconds"].items()}
        ours, on_tensor = peers.pop("manymat"), peers.pop("manymat on tensors", math.nan)
        best = min(peers, key=peers.__getitem__, default=None)
        table.add_row(
            record["name"],
            " ".join([record["op"], record["type"], *map(str, record["shapes"])]),
            f"{ours:.1f}",
            f"{on_tensor:.1f}",
            f"{ours / 1e6 / record['floor_seconds']:.2f}x",
            *((f"{peers[best]:.1f} {best}", f"{peers[best] / ours:.2f}x") if best else ()),
        )
    Path(f"{stem}.json").write_text(
        json.dumps({"device": machine.name, "workloads": records}, indent=1)
    )
    Console().print(table)
