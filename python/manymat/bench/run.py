"""Times every peer on every cell, and checks what they computed."""

import argparse
import random
import statistics
from collections.abc import Sequence
from functools import partial
from typing import Any

from rich.progress import track

from manymat.bench import report
from manymat.bench.cells import DISTINCT_BYTES, Cell, WrongResultError, check_results
from manymat.bench.frameworks import time_frameworks
from manymat.bench.machine import Cpu, Gpu, Machine
from manymat.bench.native import native_peers
from manymat.bench.peers import Call, Library, Peer, installed_libraries
from manymat.bench.workloads import time_workloads

_ROUNDS = 3
_MOST_MEMBERS = 1 << 24


class Timer:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._last_seconds_per_element: dict[tuple[str, str, str], float] = {}

    def measure(self, cell: Cell, peers: Sequence[Peer]) -> report.Measurement:
        machine, xp = self._machine, self._machine.xp
        count = min(max(machine.batch_bytes // cell.matrix_bytes, 1), _MOST_MEMBERS)
        # An odd period puts each member in every lane.
        period = min(DISTINCT_BYTES // cell.matrix_bytes | 1, count)
        inputs = [xp.resize(x, (count, *x.shape[1:])) for x in cell.inputs(xp, period)]
        calls: list[tuple[Peer, int, Call]] = []
        for peer in peers:
            members = count if peer.is_manymat else self._affordable(peer, cell, inputs)
            if call := peer.prepare(cell, inputs, members):
                call.seconds()
                calls.append((peer, members, call))

        # Everyone takes turns, the copy too, so that a change in the machine's load meets them all.
        rounds = [
            [machine.copy_seconds_per_byte(), *(call.seconds() / size for _, size, call in calls)]
            for _ in range(_ROUNDS)
        ]
        per_byte, *per_member = (statistics.median(times) for times in zip(*rounds, strict=True))
        floor = max(cell.bytes * per_byte, cell.flops / machine.flops_per_second(cell.type))
        measurement = report.Measurement(cell, count, 1e9 * floor, 1 / per_byte)
        for (peer, members, call), seconds in zip(calls, per_member, strict=True):
            self._last_seconds_per_element[peer.name, cell.op, cell.type] = seconds / cell.n**2
            measurement.nanoseconds[peer.name] = 1e9 * seconds
            checked = period if peer.is_manymat else min(members, period, 8)
            self._check(peer, cell, call, inputs, checked)
        return measurement

    def _affordable(self, peer: Peer, cell: Cell, inputs: Sequence[Any]) -> int:
        """How many members the peer gets, judged by the last size or by growing trials."""
        count, longest = len(inputs[0]), self._machine.longest_run
        if self._machine.is_gpu and cell.n > 32:
            # Fewer such members would leave the card idle. Only a peer that loops must have them.
            if peer.name.startswith("cuBLAS"):
                return count
            longest *= 10
        # On a CPU, a few large members already take longer than that.
        fewest = 16 if self._machine.is_gpu or cell.n <= 128 else 2
        if known := self._last_seconds_per_element.get((peer.name, cell.op, cell.type)):
            return min(count, max(fewest, int(longest / known / cell.n**2)))
        members = 4 * fewest
        while members < count and (call := peer.prepare(cell, inputs, members)):
            call.seconds()
            if (seconds := call.seconds()) > longest / 8:
                return min(count, max(fewest, int(members * longest / seconds)))
            members *= 32
        return count

    def _check(
        self, peer: Peer, cell: Cell, call: Call, inputs: Sequence[Any], period: int
    ) -> None:
        if call.results is None:
            return
        results = call.results()[: 2 if cell.op in ("lu", "geqrf", "qr") else 1]
        check_results(
            self._machine.xp, peer.name, cell, inputs, results, period, repeats=peer.is_manymat
        )


def _sizes(arguments: argparse.Namespace) -> list[int]:
    others = [n for n in range(1, 33) if n not in arguments.sizes]
    drawn = random.sample(others, min(max(arguments.random_sizes, 0), len(others)))
    return sorted(arguments.sizes + drawn)


def _time_cells(
    machine: Machine, libraries: Sequence[Library], arguments: argparse.Namespace
) -> None:
    peers = [library.as_peer(machine) for library in libraries]
    if arguments.native:
        peers += native_peers(machine, arguments.native)
    peers = [peer for peer in peers if peer.name == "manymat" or peer.name not in arguments.skip]

    sizes = _sizes(arguments)
    cells = [Cell(op, name, n) for op in arguments.ops for name in arguments.types for n in sizes]
    timer = Timer(machine)
    measurements = []
    try:
        for cell in track(cells, description=f"Timing on {machine.name}"):
            measurements.append(timer.measure(cell, peers))  # noqa: PERF401
    finally:
        if measurements:
            report.publish(machine, measurements, arguments.output)


def run(arguments: argparse.Namespace) -> str | None:
    """Returns what went wrong, if anything did."""
    if not arguments.output.parent.is_dir():
        return f"manymat bench: there is no folder {arguments.output.parent} for the results"
    is_gpu = arguments.device == "gpu"
    machine = Gpu(arguments.mebibytes) if is_gpu else Cpu(arguments.threads, arguments.mebibytes)
    libraries = partial(installed_libraries, machine, arguments.skip)
    try:
        if arguments.frameworks:
            time_frameworks(machine, arguments, _sizes(arguments))
        elif arguments.workloads:
            time_workloads(machine, libraries(), arguments.workloads, arguments.output)
        else:
            _time_cells(machine, libraries(), arguments)
    except WrongResultError as error:
        return f"manymat bench: {error}"
    return None
