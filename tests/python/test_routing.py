import numpy as np
import pytest
from matrices import random
from test_commands import run
from test_process import run_python

import manymat as mm

HAS_GPU = len(mm.devices()) > 1


def test_explain_names_the_kernel_and_computes_nothing():
    a = np.zeros((2, 3, 3))
    out = np.full_like(a, 7)
    mm.reset_call_counts()
    for text in (
        mm.explain("cholesky", a, upper=True, out=out),
        mm.explain(mm.matmul, out, a, out=out),
        mm.explain("lu_solve", (a, [0, 1, 2]), [1, 2, 3]),
        mm.explain("qr", [[1, 2]], mode="raw"),
    ):
        assert text.startswith(f"native (manymat's {mm.devices()[0].name} kernel): ")
    assert mm.explain("matmul", a[:0], a[0]) == "none: the result is empty"
    assert (out == 7).all()
    assert mm.call_counts() == {}


def test_explain_refuses_what_the_call_would_and_leaves_the_next_call_alone():
    with pytest.raises(ValueError, match=r"explain: expected op to be one of matmul, .*, got 'lu'"):
        mm.explain("lu", np.eye(2))
    with pytest.raises(ValueError, match="got ndarray"):
        mm.explain(np.eye(2))
    with pytest.raises(ValueError, match="cholesky: expected a to be square"):
        mm.explain("cholesky", np.ones((2, 3)))
    with pytest.raises(ValueError, match="qr: expected mode"):
        mm.explain("qr", np.eye(2), mode="thin")
    assert mm.cholesky([[4.0]]) == 2


def test_a_misspelt_provider_is_refused_and_a_vendor_leaves_the_cpu_alone():
    code = "import manymat as mm; print(mm.cholesky([[4]]))"
    assert run_python(code, MANYMAT_PROVIDER="rocblas").stdout == "[[2.]]\n"
    error = run_python(code, MANYMAT_PROVIDER="cudnn").stderr
    assert "cholesky: expected MANYMAT_PROVIDER to be one of best, native, vendor, cublas" in error


def test_tune_says_why_it_has_no_card_to_tune(tmp_path):
    result = run("-m", "manymat", "tune", "--device", "cpu:0", "--output", tmp_path / "costs")
    assert result.returncode == 1
    assert result.stderr.startswith("tune: expected --device" if HAS_GPU else "tune: there is no")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("count", "n"), [(1, 700), (3, 300), (200, 130)])
def test_routed_calls_are_right_at_the_vendors_sizes(gpu_arrays, dtype, count, n):
    a = random((count, n, n), dtype)
    square = a @ a.conj().mT + n * np.eye(n, dtype=dtype)
    flipped = square[:, ::-1]  # Needs pivoting, and has no growth, which would swamp the ratio.
    on_card = gpu_arrays(a)
    lu = mm.lu_factor(gpu_arrays(flipped))
    lower = mm.cholesky(gpu_arrays(square))
    q, r = (gpu_arrays.numpy(factor) for factor in mm.qr(on_card))
    host_lower = gpu_arrays.numpy(lower)
    for left, right, product in (
        (host_lower, host_lower.conj().mT, square),
        (q, r, a),
        (flipped, gpu_arrays.numpy(mm.lu_solve(lu, on_card[0])), a[:1]),
        (host_lower, gpu_arrays.numpy(mm.solve_triangular(lower, on_card, lower=True)), a),
        (a, a, gpu_arrays.numpy(mm.matmul(on_card, on_card))),
    ):
        errors, lefts, rights = (
            np.linalg.norm(x, 1, (-2, -1)) for x in (left @ right - product, left, right)
        )
        assert (errors < 30 * np.finfo(dtype).eps * lefts * rights).all()


@pytest.mark.skipif(not HAS_GPU or mm.devices()[1].kind != "cuda", reason="no NVIDIA GPU")
def test_nvidia_cards_route_by_size_unless_the_environment_says_otherwise(tmp_path):
    pytest.importorskip("cupy")
    code = """
import cupy, manymat as mm
print(*(mm.explain("matmul", a, a).split()[0] for a in map(cupy.ones, [(9999, 4, 4), (999, 999)])))
"""
    home = {"XDG_CONFIG_HOME": str(tmp_path)}
    assert run_python(code, **home).stdout == "native cublas\n"
    assert run_python(code, MANYMAT_PROVIDER="native").stdout == "native native\n"
    assert run_python(code, MANYMAT_PROVIDER="vendor").stdout == "cublas cublas\n"
    (tmp_path / "costs").write_text("manymat costs 1\ndevice Radeon (gfx1100)\nend\n")
    error = run_python(code, MANYMAT_COST_FILE=str(tmp_path / "costs")).stderr
    assert f"cannot use the cost file {tmp_path}/costs: it was measured on Radeon" in error
