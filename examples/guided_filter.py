"""Edge-preserving smoothing of a photograph with the colour guided filter of He, Sun and Tang.

Around each pixel the filter fits the output as a linear function of the three colours. The fit is
a 3x3 positive definite system with three right-hand sides: one for every pixel.
"""

import argparse
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy.ndimage import uniform_filter

import manymat as mm

Floats = NDArray[np.float32]

WINDOW = 13  # Pixels across.
EDGE_VARIANCE = 0.01  # Variation well below this is smoothed away, and well above it is kept.


def read_photo(path: Path) -> Floats:
    with Image.open(path) as stored:
        upright = ImageOps.exif_transpose(stored)
    if upright.mode.startswith("I"):  # 16-bit grey, which a conversion would clip.
        return np.asarray(np.dstack([np.asarray(upright) / 65535] * 3), np.float32)
    return np.asarray(np.asarray(upright.convert("RGB")) / 255, np.float32)


def local_mean(values: Floats) -> Floats:
    mean: Floats = uniform_filter(values, WINDOW, axes=(0, 1))
    return mean


def solve_with_manymat(a: Any, b: Any) -> Any:
    lower = mm.cholesky(a)
    x = mm.solve_triangular(lower, b, lower=True)
    return mm.solve_triangular(lower, x, lower=True, trans="T", out=x)


def timed(solve: Callable[[], Any]) -> tuple[Any, float]:
    """The result and the median time. manymat's check for failed members waits for a GPU."""
    seconds = []
    for _ in range(7):
        start = time.perf_counter()
        result = solve()
        seconds.append(time.perf_counter() - start)
    return result, statistics.median(seconds)


def compare_solvers(a: Floats, b: Floats) -> Floats:
    """Prints each solver's time and error, and returns manymat's solution."""
    cpu, *gpus = mm.devices()
    runs = {
        "numpy.linalg.solve": timed(lambda: np.linalg.solve(a, b)),
        f"manymat on the CPU ({cpu.name})": timed(lambda: solve_with_manymat(a, b)),
    }
    if gpus and importlib.util.find_spec("cupy"):
        import cupy

        on_gpu = cupy.asarray(a), cupy.asarray(b)
        x, seconds = timed(lambda: solve_with_manymat(*on_gpu))
        runs[f"manymat on {gpus[0].name}"] = x.get(), seconds
    elif gpus:
        print("Install CuPy to run this on the GPU as well.")

    exact = np.linalg.solve(a.astype(np.float64), b.astype(np.float64))
    _, numpy_seconds = runs["numpy.linalg.solve"]
    print(f"{'':36}{'time':>11}{'speed-up':>10}{'largest error':>15}")
    for name, (x, seconds) in runs.items():
        error = np.abs(x - exact).max()
        print(f"{name:36}{1e3 * seconds:8.2f} ms{numpy_seconds / seconds:9.1f}x{error:15.1e}")
    solution: Floats = x
    return solution


def guided_filter(photo: Floats) -> Floats:
    colour = photo[..., None]
    mean = local_mean(colour)
    covariance = local_mean(colour * colour.mT) - mean * mean.mT
    slopes = compare_solvers(covariance + EDGE_VARIANCE * np.eye(3, dtype=np.float32), covariance)
    offsets = mean - mm.matmul(slopes.mT, mean)
    return (mm.matmul(local_mean(slopes).mT, colour) + local_mean(offsets))[..., 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sample = Path(str(files("skimage") / "data" / "astronaut.png"))
    parser.add_argument(
        "photo", nargs="?", type=Path, default=sample, help="default: NASA's astronaut"
    )
    parser.add_argument("--output", type=Path, default=Path("guided_filter.png"))
    arguments = parser.parse_args()
    if arguments.output.resolve() == arguments.photo.resolve():
        sys.exit(f"guided_filter: the output would overwrite the photograph {arguments.photo}")
    try:
        photo = read_photo(arguments.photo)
        height, width, _ = photo.shape
        print(f"{arguments.photo.name}: {width} x {height} pixels, a 3x3 float32 system for each")
        side_by_side = np.hstack([photo, guided_filter(photo).clip(0, 1)])
        Image.fromarray((255 * side_by_side).round().astype(np.uint8)).save(arguments.output)
    except (OSError, ValueError) as error:
        sys.exit(f"guided_filter: {error}")
    print(f"Wrote {arguments.output}: the photograph, and beside it the filtered one.")


if __name__ == "__main__":
    main()
