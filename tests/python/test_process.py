import os
import subprocess
import sys
import threading
import time

import numpy as np
from matrices import random

import manymat as mm


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_four_threads_make_the_first_call_together_and_no_framework_is_imported():
    code = """
import sys, threading, numpy as np, manymat as mm
from concurrent.futures import ThreadPoolExecutor
start = threading.Barrier(4)
def solve(scale):
    a = np.tile(scale * np.eye(151), (2, 1, 1))
    start.wait()
    return float(mm.lu_solve(mm.lu_factor(a), np.ones(151)).sum())
sums = list(ThreadPoolExecutor(4).map(solve, [1, 2, 4, 8]))
print(sums, {"torch", "jax", "cupy"} & set(sys.modules))
"""
    assert run_python(code).stdout == "[302.0, 151.0, 75.5, 37.75] set()\n"


def test_the_environment_chooses_the_instruction_set():
    code = "import manymat as mm; mm.qr([[1]]); print(mm.devices()[0].name)"
    assert run_python(code, MANYMAT_INSTRUCTION_SET="baseline").stdout == "baseline\n"
    error = run_python(code, MANYMAT_INSTRUCTION_SET="sse9").stderr
    assert "qr: MANYMAT_INSTRUCTION_SET asks for 'sse9', but this build and CPU have only" in error


def test_a_call_releases_the_gil():
    out = np.full((4000, 32, 32), np.nan)
    a = np.broadcast_to(random((32, 32)), out.shape)
    saw_a_call_half_done = threading.Event()

    def call_until_seen():
        deadline = time.monotonic() + 30
        while not saw_a_call_half_done.is_set() and time.monotonic() < deadline:
            out[0, 0, 0] = out[-1, 0, 0] = np.nan
            mm.qr(a, "r", out=out)

    worker = threading.Thread(target=call_until_seen)
    worker.start()
    while worker.is_alive():
        if np.isnan(out[[0, -1], 0, 0]).tolist() == [False, True]:
            saw_a_call_half_done.set()
    assert saw_a_call_half_done.is_set()


def test_threads_and_counts_are_reported():
    before = mm.get_num_threads()
    mm.set_num_threads(np.int64(3))
    assert mm.get_num_threads() == 3
    mm.set_num_threads(before)
    mm.reset_call_counts()
    mm.lu_solve(mm.lu_factor([[2]]), [1])
    mm.lu_factor([[2]])
    assert mm.call_counts() == {"lu_factor": 2, "lu_solve": 1}


def test_a_dropped_result_is_reused_and_a_live_one_is_not():
    a = np.broadcast_to(4 * np.eye(8), (80_000, 8, 8))
    first = mm.cholesky(a)
    view, address = first[-1], first.ctypes.data
    del first
    second = mm.matmul(a, a)
    assert second.ctypes.data != address
    assert (view == 2 * np.eye(8)).all()
    del view
    third = mm.cholesky(a)
    assert third.ctypes.data == address
    assert (third == 2 * np.eye(8)).all()
    third.resize((3, 8, 8), refcheck=False)
    assert (third == 2 * np.eye(8)).all()
    assert np._core.multiarray.get_handler_name() == "default_allocator"


def test_dropped_results_of_many_sizes_do_not_pile_up():
    code = """
import numpy as np, manymat as mm
def peak_mebibytes():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
before = peak_mebibytes()
for extra in range(12):
    mm.cholesky(np.broadcast_to(np.eye(8), ((1 << 17) + extra, 8, 8)))
print(peak_mebibytes() - before)
"""
    assert 60 < int(run_python(code).stdout) < 96
