"""The options of `manymat bench`."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

from manymat.bench.cells import ELEMENT_TYPES, OPS
from manymat.bench.framework_calls import PROGRAMS
from manymat.bench.workload_table import NAMES


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1, got {text!r}")
    return int(text)


def _sizes(text: str) -> list[int]:
    sizes: set[int] = set()
    for part in text.split(","):
        first, _, last = part.partition("-")
        if _positive(first) > _positive(last or first):
            raise argparse.ArgumentTypeError(f"expected a rising range, got {part!r}")
        sizes.update(range(int(first), int(last or first) + 1))
    return sorted(sizes)


def _some_of(choices: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for name in (names := text.split(",")):
            if name not in choices:
                raise argparse.ArgumentTypeError(f"expected {', '.join(choices)}; got {name!r}")
        return names

    return parse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", choices=["cpu", "gpu"], default="cpu", help="a GPU run needs CuPy")
    add("--ops", type=_some_of(OPS), default=OPS, help=f"some of {','.join(OPS)}")
    add("--types", type=_some_of(ELEMENT_TYPES), default=["float32", "float64"])
    add("--sizes", type=_sizes, default=[3, 8, 16, 32], help="such as 4,8 or 1-33")
    add("--random-sizes", type=int, default=1, metavar="N", help="add N sizes drawn from 1 to 32")
    add(
        "--workloads",
        type=_some_of(NAMES),
        nargs="?",
        const=NAMES,
        help=f"time whole calls instead: all, or some of {','.join(NAMES)}",
    )
    add(
        "--frameworks",
        type=_some_of(list(PROGRAMS)),
        nargs="?",
        const=list(PROGRAMS),
        help=f"time what enable() gains instead: for all, or some of {','.join(PROGRAMS)}",
    )
    add("--members", type=_sizes, help="with --frameworks: batch sizes, in place of --mebibytes")
    add("--force", action="store_true", help="with --frameworks: decline no call")
    add("--forward", action="store_true", help="with --frameworks: leave out the gradients")
    add("--threads", type=_positive, default=1, help="for manymat and every peer")
    add("--mebibytes", type=_positive, help="of each input (default: 64 on a CPU, 256 on a GPU)")
    add("--native", type=Path, metavar="FOLDER", help="also time the native drivers built there")
    add("--skip", type=lambda text: text.split(","), default=[], metavar="PEERS", help="by name")
    add("--output", type=Path, default=Path("manymat-bench"), help="the stem of the .json and .png")
