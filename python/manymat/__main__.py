"""The `manymat` command."""

import argparse
import sys

import manymat
from manymat import _core
from manymat._frameworks import DEVICE_KINDS
from manymat.bench import options as bench_options


def print_info() -> None:
    print(f"manymat {manymat.__version__}, up to {manymat.get_num_threads()} CPU threads")
    for number, kind in enumerate(DEVICE_KINDS):
        if problem := _core.device_problem(number):
            print(f"{kind}: not available: {problem}")
    for device in manymat.devices():
        print(f"{device.kind}:{device.number}: {device.name}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="manymat", description=manymat.__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the back ends and devices that work here")
    bench = commands.add_parser(
        "bench", help="time manymat beside its peers and the hardware floor"
    )
    bench_options.add_arguments(bench)
    arguments = parser.parse_args()
    if arguments.command == "info":
        print_info()
        return
    try:
        from manymat.bench.run import run
    except ModuleNotFoundError as error:
        sys.exit(f"manymat bench needs {error.name}: pip install 'manymat[bench]'")
    sys.exit(run(arguments))


if __name__ == "__main__":
    main()
