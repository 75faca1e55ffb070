"""The `manymat` command."""

import argparse
import sys

import manymat
from manymat import _core
from manymat._frameworks import DEVICE_KINDS
from manymat.bench import options as bench_options


def _problems() -> list[str]:
    return [
        f"{kind}: not available: {problem}"
        for number, kind in enumerate(DEVICE_KINDS)
        if (problem := _core.device_problem(number))
    ]


def print_info() -> None:
    print(f"manymat {manymat.__version__}, up to {manymat.get_num_threads()} CPU threads")
    for problem in _problems():
        print(problem)
    for device in manymat.devices():
        print(f"{device.kind}:{device.number}: {device.name}")
        for line in _core.describe_providers(DEVICE_KINDS.index(device.kind), device.number):
            print(f"  {line}")


def _show_progress(fraction: float) -> None:
    if sys.stderr.isatty():
        print(f"timing {fraction:4.0%}" if fraction else "checking", end="\r", file=sys.stderr)


def tune(wanted: str | None, output: str) -> str | None:
    """Returns what went wrong, if anything did."""
    gpus = {f"{each.kind}:{each.number}": each for each in manymat.devices() if each.kind != "cpu"}
    if not gpus:
        return "\n".join(["tune: there is no GPU, and the CPU needs no tuning", *_problems()])
    if (gpu := gpus.get(wanted or next(iter(gpus)))) is None:
        return f"tune: expected --device to be one of {', '.join(gpus)}, got {wanted!r}"
    print(f"Checking and timing the providers on {gpu.name}: up to two minutes.", flush=True)
    try:
        path, shapes, shapes_left, stopped_by, failures = _core.tune(
            DEVICE_KINDS.index(gpu.kind), gpu.number, output, _show_progress
        )
    except (MemoryError, RuntimeError, ValueError) as error:
        return str(error)
    except KeyboardInterrupt:
        return "tune: interrupted; nothing was written"
    for failure in failures:
        print(f"Failed its check, and will not be chosen: {failure}")
    print(f"Wrote the costs of {shapes} of {shapes + shapes_left} shapes to {path}")
    return f"tune: the timing stopped early: {stopped_by}" if stopped_by else None


def main() -> None:
    parser = argparse.ArgumentParser(prog="manymat", description=manymat.__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the back ends and devices that work here")
    tuner = commands.add_parser("tune", help="check and time each provider on a GPU, for routing")
    tuner.add_argument("--device", help="as `manymat info` names it (default: the first GPU)")
    tuner.add_argument("--output", default="", help="the cost file (default: the one calls read)")
    bench = commands.add_parser(
        "bench", help="time manymat beside its peers and the hardware floor"
    )
    bench_options.add_arguments(bench)
    arguments = parser.parse_args()
    if arguments.command == "info":
        print_info()
        return
    if arguments.command == "tune":
        sys.exit(tune(arguments.device, arguments.output))
    try:
        from manymat.bench.run import run
    except ModuleNotFoundError as error:
        sys.exit(f"manymat bench needs {error.name}: pip install 'manymat[bench]'")
    sys.exit(run(arguments))


if __name__ == "__main__":
    main()
