import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import manymat as mm
from manymat.bench.cells import OPS, Cell
from manymat.bench.machine import Machine
from manymat.bench.peers import installed_libraries

ROOT = Path(__file__).parents[2]


def run(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def test_info_lists_every_back_end():
    output = run("-m", "manymat", "info").stdout
    assert f"cpu:0: {mm.devices()[0].name}" in output
    assert "cuda:" in output
    assert "hip:" in output


def test_bench_writes_a_table_json_and_a_plot(tmp_path):
    options = [
        "--sizes",
        "3",
        "--types",
        "complex64",
        "--mebibytes",
        "1",
        "--output",
        tmp_path / "b",
    ]
    result = run("-m", "manymat", "bench", *options)
    assert result.returncode == 0, result.stderr
    assert "Geometric means" in result.stdout
    cells = json.loads((tmp_path / "b.json").read_text())["cells"]
    assert [each["cell"]["op"] for each in cells] == [op for op in OPS for _ in range(2)]
    assert {"manymat", "NumPy"} <= set(cells[0]["nanoseconds"])
    assert Image.open(tmp_path / "b.png").format == "PNG"


def test_bench_times_the_frameworks(tmp_path):
    options = ["--frameworks", "--ops", "cholesky,solve", "--sizes", "4", "--random-sizes", "0"]
    options += ["--types", "complex64", "--members", "100", "--output", tmp_path / "f"]
    result = run("-m", "manymat", "bench", *options)
    assert result.returncode == 0, result.stderr
    cells = json.loads((tmp_path / "f.json").read_text())["cells"]
    assert [cell["framework"] for cell in cells] == 4 * ["jax"] + 4 * ["torch"]
    assert all(cell["served"] and cell["stock"] > 0 and cell["manymat"] > 0 for cell in cells)


@pytest.mark.parametrize(
    ("example", "size"), [("kalman_filters", "--targets"), ("gaussian_processes", "--series")]
)
def test_an_example_prints_the_same_results_before_and_after(example, size):
    result = run(ROOT / "examples" / f"{example}.py", size, 200)
    assert result.returncode == 0, result.stderr
    before, after, _ = (re.findall(r"\d+\.\d+", line)[1:] for line in result.stdout.splitlines())
    assert len(before) == 2
    np.testing.assert_allclose(np.double(after), np.double(before), rtol=0.01)


def test_bench_times_whole_workloads(tmp_path):
    options = ["--workloads", "microphones", "--skip", "PyTorch,JAX", "--output", tmp_path / "w"]
    result = run("-m", "manymat", "bench", *options)
    assert result.returncode == 0, result.stderr
    records = json.loads((tmp_path / "w.json").read_text())["workloads"]
    assert [(each["op"], *each["seconds"]) for each in records] == [
        ("inv", "manymat", "NumPy"),
        ("solve", "manymat", "NumPy"),
    ]


@pytest.mark.parametrize("op", OPS)
def test_the_benchmarks_check_catches_one_wrong_entry(op):
    class Host(Machine):
        is_gpu, xp = False, np

    cell = Cell(op, "complex64", 5)
    inputs = cell.inputs(np, 9)
    ours = installed_libraries(Host(), ["PyTorch", "JAX"])[0].as_peer(Host())
    results = ours.prepare(cell, inputs, 9).results()
    assert cell.worst_ratio(np, inputs, results) < 30
    results[0][(7, 4, 0)[: results[0].ndim]] += 0.01 * abs(results[0][7]).max()
    assert cell.worst_ratio(np, inputs, results) > 30


@pytest.mark.parametrize(("mode", "scale"), [("uint8", 1), ("uint16", 257)])
def test_the_guided_filter_smooths_noise_and_keeps_an_edge(tmp_path, mode, scale):
    step = np.where(np.arange(60) < 30, 40, 220) + np.random.default_rng(0).normal(0, 5, (40, 60))
    Image.fromarray((step * scale).astype(mode)).save(tmp_path / "step.png")
    result = run(
        ROOT / "examples/guided_filter.py", tmp_path / "step.png", "--output", tmp_path / "out.png"
    )
    assert result.returncode == 0, result.stderr
    filtered = np.asarray(Image.open(tmp_path / "out.png"), float)[:, 60:, 0]
    assert filtered[:, :15].std() < 1.5
    assert (filtered[:, 30] - filtered[:, 29]).mean() > 160


def test_the_guided_filter_names_a_file_that_is_no_picture(tmp_path):
    result = run(ROOT / "examples/guided_filter.py", __file__, "--output", tmp_path / "out.png")
    assert result.returncode == 1
    assert result.stderr.startswith("guided_filter: cannot identify image file")


@pytest.mark.parametrize(
    "page", ["README.md", "docs/frameworks.md", "docs/python.md", "docs/routing.md"]
)
def test_the_manuals_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    result = run("-c", "\n".join(examples))
    assert result.returncode == 0, result.stderr
