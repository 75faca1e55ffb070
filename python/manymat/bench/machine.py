"""The device under test: its arrays, its clock and its two ceilings."""

import os
import platform
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import manymat


def wall_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Machine:
    is_gpu: bool
    xp: Any
    name: str
    threads = 1
    batch_bytes: int
    gemm_size: int
    longest_run: float  # A slow peer gets fewer members, to stay near this many seconds.

    def seconds(self, work: Callable[[], object]) -> float:
        raise NotImplementedError

    def wait(self, result: object) -> None:
        """Returns once `result` is there."""

    def copy(self, to: Any, source: Any) -> None:
        self.xp.copyto(to, source)

    @cached_property
    def _copy_buffers(self) -> tuple[Any, Any]:
        source = self.xp.random.default_rng(0).random(self.batch_bytes // 8)
        return source.copy(), source

    def copy_seconds_per_byte(self) -> float:
        """One copy of a batch's size, counting bytes read and written."""
        to, source = self._copy_buffers
        return self.seconds(lambda: self.copy(to, source)) / (2 * self.batch_bytes)

    @cache  # noqa: B019
    def flops_per_second(self, type_name: str) -> float:
        n = self.gemm_size
        a = self.xp.random.default_rng(0).random((n, n)).astype(type_name)
        b, c = a.copy(), a.copy()
        flops = (8 if type_name.startswith("complex") else 2) * n**3
        times = [self.seconds(lambda: self.xp.matmul(a, b, out=c)) for _ in range(9)]
        return flops / statistics.median(times)


class Cpu(Machine):
    is_gpu = False
    xp = np
    gemm_size = 1024
    longest_run = 0.025

    def __init__(self, threads: int, mebibytes: int | None) -> None:
        # Affinity is the one limit that every peer obeys.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
        threadpool_limits(threads)
        manymat.set_num_threads(threads)
        self.threads = threads
        self.batch_bytes = (mebibytes or 64) << 20
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
        self.name = f"{next(models, platform.machine())}, {manymat.devices()[0].name}"
        self._pool = ThreadPoolExecutor(threads)

    def seconds(self, work: Callable[[], object]) -> float:
        return wall_seconds(work)

    def copy(self, to: Any, source: Any) -> None:
        parts = (np.array_split(array, self.threads) for array in (to, source))
        list(self._pool.map(np.copyto, *parts))


class Gpu(Machine):
    is_gpu = True
    gemm_size = 4096
    longest_run = 0.004

    def __init__(self, mebibytes: int | None) -> None:
        gpus = [device for device in manymat.devices() if device.kind != "cpu"]
        if not gpus:
            sys.exit("manymat bench: no GPU is available; `manymat info` says why")
        try:
            import cupy
        except ModuleNotFoundError:
            sys.exit("manymat bench: a GPU run keeps its arrays in CuPy, which is not installed")
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.xp = cupy
        self.name = gpus[0].name
        self.batch_bytes = (mebibytes or 256) << 20
        self._ballast = cupy.ones((2, 256 << 20), "uint8")

    def wait(self, result: object) -> None:
        self.xp.cuda.runtime.deviceSynchronize()

    def seconds(self, work: Callable[[], object]) -> float:
        cuda = self.xp.cuda
        start, end = cuda.Event(), cuda.Event()
        # A copy ahead of the clock empties the cache, and lets the host queue the work meanwhile.
        self.xp.copyto(self._ballast[0], self._ballast[1])
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(cuda.get_elapsed_time(start, end)) / 1000
