"""A framework's own calls before and after `enable()`, on the host's clock."""

import argparse
import itertools
import json
import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

import manymat
from manymat.bench.cells import DISTINCT_BYTES, WrongResultError, uniform
from manymat.bench.framework_calls import PROGRAMS, Program, Work, floats
from manymat.bench.machine import Machine, wall_seconds

_ROUNDS = 5
_ROUND_SECONDS = 0.004
# Stock JAX multiplies float32 in TF32 on a GPU.
_TOLERANCE = 0.01


def _inputs(op: str, type_name: str, n: int, count: int) -> list[Any]:
    generator = np.random.default_rng(0)
    distinct = min(count, DISTINCT_BYTES // (16 * n * n) | 1)
    noise = uniform(generator, (distinct, n, n), type_name) / (4 * math.sqrt(n))
    identity = np.eye(n, dtype=type_name)
    b = uniform(generator, (distinct, n, n if op in ("matmul", "trsm") else 1), type_name)
    if op == "cholesky":
        return [identity + (noise + noise.conj().mT) / 2]
    if op in ("trsm", "cholesky_solve"):
        return [identity + np.tril(noise, -1), b]
    # Well conditioned, so that results can be compared, with its own pivots for each member.
    a = noise + identity[generator.random((distinct, n)).argsort()]
    return [a, b] if op in ("matmul", "solve") else [a]


def _seconds(program: Program, work: Work, calls: int) -> float:
    def repeat() -> None:
        for _ in range(calls - 1):
            work()
        program.wait(work())

    return wall_seconds(repeat) / calls


def _take_turns(program: Program, stock: Work, ours: Work, force: bool) -> dict[str, float]:
    """Median seconds. The first round warms up, and a slow call gets fewer rounds."""
    times: dict[str, list[float]] = {"stock": [], "manymat": []}
    calls = dict.fromkeys(times, 1)
    for round_number in range(_ROUNDS + 1):
        for name, work in (("stock", stock), ("manymat", ours)):
            if times[name] and sum(times[name]) > 0.5:
                continue
            with program.running(name == "manymat", force):
                seconds = _seconds(program, work, calls[name])
            calls[name] = math.ceil(_ROUND_SECONDS / seconds)
            if round_number > 0 or seconds > 0.5:
                times[name].append(seconds)
    return {name: statistics.median(each) for name, each in times.items()}


def _measure(
    program: Program, op: str, inputs: Sequence[Any], with_gradient: bool, force: bool
) -> dict[str, Any]:
    stock = program.prepare(op, inputs, with_gradient)
    expected = floats(stock())
    with program.hooks.enable(force=force):
        ours = program.prepare(op, inputs, with_gradient)
        manymat.reset_call_counts()
        for got, each in zip(floats(ours()), expected, strict=True):
            if not program.differs(got, each) < _TOLERANCE:
                raise WrongResultError(f"{op} of {tuple(inputs[0].shape)} differs from stock")
    served = manymat.call_counts()
    del expected, got, each
    return {"served": served} | _take_turns(program, stock, ours, force)


def _report(records: Sequence[dict[str, Any]], title: str) -> Table:
    columns = ("framework", "op", "forward", "least", "with gradient", "least")
    table = Table(*columns, title=title, box=None)
    for name in dict.fromkeys(record["framework"] for record in records):
        own = [record for record in records if record["framework"] == name]
        for op in [*dict.fromkeys(record["op"] for record in own), "all"]:
            cells = []
            for with_gradient in (False, True):
                gains = [
                    record["stock"] / record["manymat"]
                    for record in own
                    if op in (record["op"], "all") and record["gradient"] == with_gradient
                ]
                means = (statistics.geometric_mean(gains), min(gains)) if gains else (math.nan,) * 2
                cells += [f"{each:.2f}x" for each in means]
            table.add_row(name, op, *cells)
    return table


def time_frameworks(machine: Machine, arguments: argparse.Namespace, sizes: Sequence[int]) -> None:
    records = []
    try:
        for name in arguments.frameworks:
            program = PROGRAMS[name](machine.is_gpu, machine.threads)
            ops = [op for op in arguments.ops if op in program.ops]
            for op, type_name, n in itertools.product(ops, arguments.types, sizes):
                filling = machine.batch_bytes // (n * n * np.dtype(type_name).itemsize)
                for count in arguments.members or [
                    max(10_000, min(filling, program.most_members(op)))
                ]:
                    inputs = [
                        program.repeated(each, count) for each in _inputs(op, type_name, n, count)
                    ]
                    cell = {
                        "framework": name,
                        "op": op,
                        "type": type_name,
                        "n": n,
                        "members": count,
                    }
                    records += [
                        cell
                        | {"gradient": each}
                        | _measure(program, op, inputs, each, arguments.force)
                        for each in ((False,) if arguments.forward else (False, True))
                    ]
    finally:
        text = json.dumps({"device": machine.name, "cells": records}, indent=1)
        Path(f"{arguments.output}.json").write_text(text)
    Console().print(_report(records, f"Speed-up from enable() on {machine.name}"))
