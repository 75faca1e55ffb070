"""The results as tables, JSON and a plot."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median

from matplotlib.figure import Figure
from rich.console import Console
from rich.table import Table

import manymat
from manymat.bench.cells import Cell
from manymat.bench.machine import Machine

_SIZE_RANGES = ((1, 32), (33, 128), (129, 512))


@dataclass
class Measurement:
    cell: Cell
    count: int
    floor: float  # Nanoseconds for one member.
    copy_bytes_per_second: float
    nanoseconds: dict[str, float] = field(default_factory=dict)  # For one member, by peer.

    @property
    def ours(self) -> float:
        """From C++ where the native drivers ran, and otherwise from Python."""
        return self.nanoseconds.get("manymat C++", self.nanoseconds["manymat"])

    @property
    def best_peer(self) -> str | None:
        peers = (name for name in self.nanoseconds if not name.startswith("manymat"))
        return min(peers, key=self.nanoseconds.__getitem__, default=None)

    @property
    def speedup(self) -> float | None:
        return self.nanoseconds[self.best_peer] / self.ours if self.best_peer else None

    @property
    def python_speedup(self) -> float | None:
        times = [self.nanoseconds[x] for x in ("NumPy", "CuPy", "PyTorch") if x in self.nanoseconds]
        return min(times) / self.nanoseconds["manymat"] if times else None

    @property
    def is_won(self) -> bool:
        return (self.speedup or 0) >= 2 or self.ours <= 1.25 * self.floor


def _times(value: float | None) -> str:
    return f"{value:.2f}x" if value else "-"


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return geometric_mean(known) if known else None


def _by_op(measurements: Sequence[Measurement]) -> dict[str, list[Measurement]]:
    groups: dict[str, list[Measurement]] = {}
    for measurement in measurements:
        groups.setdefault(measurement.cell.op, []).append(measurement)
    return groups


def _cells_table(measurements: Sequence[Measurement]) -> Table:
    columns = ("op", "type", "n", "manymat", "/ floor", "best peer", "speed-up", "won")
    table = Table(*columns, title="Nanoseconds per matrix", box=None)
    for each in measurements:
        peer = each.best_peer
        table.add_row(
            each.cell.op,
            each.cell.type,
            str(each.cell.n),
            f"{each.ours:.4g}",
            _times(each.ours / each.floor),
            f"{each.nanoseconds[peer]:.4g} {peer}" if peer else "-",
            _times(each.speedup),
            "yes" if each.is_won else "[red]no",
        )
    return table


def _summary_table(measurements: Sequence[Measurement]) -> Table:
    columns = ("op", "n", "cells won", "/ floor", "over best peer", "worst", "from Python")
    table = Table(*columns, title="Geometric means", box=None)
    for (op, cells), (least, most) in product(_by_op(measurements).items(), _SIZE_RANGES):
        if not (group := [each for each in cells if least <= each.cell.n <= most]):
            continue
        table.add_row(
            op,
            f"{least}-{most}",
            f"{sum(each.is_won for each in group)} of {len(group)}",
            _times(_mean(each.ours / each.floor for each in group)),
            _times(_mean(each.speedup for each in group)),
            _times(min((each.speedup for each in group if each.speedup), default=None)),
            _times(_mean(each.python_speedup for each in group)),
        )
    return table


def _plot(title: str, measurements: Sequence[Measurement]) -> Figure:
    groups = _by_op(measurements)
    figure = Figure(figsize=(max(2.4 * len(groups), 6), 3.4), layout="constrained")
    figure.suptitle(f"Time over the hardware floor on {title}: manymat solid, best peer dashed")
    row = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for axes, (op, group) in zip(row, groups.items(), strict=True):
        for colour, name in enumerate(dict.fromkeys(each.cell.type for each in group)):
            line = [each for each in group if each.cell.type == name]
            ours = [each.ours / each.floor for each in line]
            axes.plot(
                [each.cell.n for each in line], ours, f"C{colour}.-", markersize=3, label=name
            )
            peers = {x.cell.n: x.nanoseconds[x.best_peer] / x.floor for x in line if x.best_peer}
            axes.plot(list(peers), list(peers.values()), f"C{colour}.--", markersize=3, linewidth=1)
        axes.axhline(1, color="grey", linewidth=0.8)
        axes.set(title=op, xlabel="n", yscale="log")
    row[0].yaxis.set_major_formatter("{x:g}x")
    row[0].legend(fontsize="small")
    return figure


def publish(machine: Machine, measurements: Sequence[Measurement], stem: Path) -> None:
    types = dict.fromkeys(each.cell.type for each in measurements)
    record = {
        "manymat": manymat.__version__,
        "device": machine.name,
        "threads": machine.threads,
        "flops_per_second": {name: machine.flops_per_second(name) for name in types},
        "cells": [{**asdict(each), "won": each.is_won} for each in measurements],
    }
    Path(f"{stem}.json").write_text(json.dumps(record, indent=1))
    _plot(machine.name, measurements).savefig(f"{stem}.png", dpi=110)
    console = Console()
    console.print(_cells_table(measurements), _summary_table(measurements))
    bandwidth = median(each.copy_bytes_per_second for each in measurements)
    console.print(f"Copy bandwidth: {bandwidth / 1e9:.4g} GB/s")
    console.print(f"Wrote {stem}.json and {stem}.png", markup=False)
