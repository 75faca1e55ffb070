"""Reports what the kernels in a HIP library take of each target, from the compiler's metadata.

Fails if a kernel passes its target's LDS or has another wave size than the table says, or if a
resident kernel uses scratch memory. LDS that is sized at launch is tested on the host executor.
"""

import argparse
import csv
import re
import struct
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__"
_TABLE = Path(__file__).parents[1] / "src/routing/architectures.csv"


@dataclass(frozen=True)
class Kernel:
    symbol: str
    wave_size: int
    registers: int
    lds_bytes: int
    scratch_bytes: int

    @property
    def family(self) -> str:
        """The class that the entry point is a template over."""
        match = re.search(r"kernel_entryINS\d*_(\d+)", self.symbol)
        return self.symbol[match.end() :][: int(match[1])] if match else self.symbol


def code_objects(library: bytes) -> Iterator[tuple[str, bytes]]:
    for bundle in re.finditer(_BUNDLE, library):
        (entries,) = struct.unpack_from("<Q", library, bundle.end())
        place = bundle.end() + 8
        for _ in range(entries):
            offset, size, name_length = struct.unpack_from("<3Q", library, place)
            place += 24 + name_length
            if target := re.search(rb"gfx\w+", library[place - name_length : place]):
                yield target[0].decode(), library[bundle.start() + offset :][:size]


def kernels_in(code_object: bytes, readelf: Path) -> Iterator[Kernel]:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(code_object)
        notes = subprocess.check_output([readelf, "--notes", file.name], text=True)
    for entry in re.split(r"^  - ", notes, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^    \.(\w+): +(\S+)$", entry, re.MULTILINE))
        if "symbol" in fields:
            yield Kernel(
                fields["symbol"].removesuffix(".kd"),
                int(fields["wavefront_size"]),
                int(fields["vgpr_count"]),
                int(fields["group_segment_fixed_size"]),
                int(fields["private_segment_fixed_size"]),
            )


def faults_of(kernel: Kernel, target: str, wave_size: int, lds_bytes: int) -> Iterator[str]:
    if kernel.wave_size != wave_size:
        yield f"{target}: waves of {kernel.wave_size} in {kernel.symbol}"
    if kernel.lds_bytes > lds_bytes:
        yield f"{target}: {kernel.lds_bytes} bytes of LDS in {kernel.symbol}"
    if kernel.scratch_bytes > 0 and kernel.family.startswith("Resident"):
        yield f"{target}: {kernel.scratch_bytes} bytes of scratch in {kernel.symbol}"


def main() -> str | None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("readelf", type=Path, help="LLVM's readelf")
    arguments = parser.parse_args()
    rows = list(csv.reader(_TABLE.read_text().splitlines()))[1:]
    limits = {name: (int(lanes), int(kibibytes) << 10) for name, lanes, kibibytes, _ in rows}

    families: dict[tuple[str, str], list[Kernel]] = defaultdict(list)
    faults: list[str] = []
    for target, code_object in code_objects(arguments.library.read_bytes()):
        for kernel in kernels_in(code_object, arguments.readelf):
            families[target, kernel.family].append(kernel)
            faults += faults_of(kernel, target, *limits[target])

    print(f"{'target':9}{'kernels':22}{'most VGPRs':>12}{'fixed LDS':>12}{'scratch':>12}")
    for (target, family), kernels in sorted(families.items()):
        print(
            f"{target:9}{f'{len(kernels)} {family}':22}"
            f"{max(kernel.registers for kernel in kernels):12}"
            f"{max(kernel.lds_bytes for kernel in kernels):12}"
            f"{max(kernel.scratch_bytes for kernel in kernels):12}"
        )
    if not any(family.startswith("Resident") for _, family in families):
        return f"found no resident kernels in {arguments.library}"
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main())
