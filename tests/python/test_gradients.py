"""manymat's own functions on arrays that need gradients or are traced."""

import jax
import numpy as np
import pytest
import torch
from conftest import served
from jax.test_util import check_grads
from matrices import assert_close, random, well_conditioned

import manymat as mm

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")


# a is (2, 3, 3), and b (2, 3) has the shape that PyTorch would read as a batch of vectors.
CALLS = {
    "matmul": lambda a, b: (mm.matmul(b[:, None], a), mm.matmul(b[0], a), mm.matmul(a, b[0])),
    "vecdot": lambda a, b: mm.vecdot(a, b[:, None]),
    "cholesky": lambda a, b: (mm.cholesky(a), mm.cholesky(a, upper=True)),
    "cholesky_solve": lambda a, b: (
        mm.cholesky_solve(a, b.mT),
        mm.cholesky_solve(a, b[0], upper=True),
    ),
    "lu_factor": lambda a, b: (mm.lu_factor(a)[0], mm.lu_factor(b)[0]),
    "lu_solve": lambda a, b: tuple(mm.lu_solve((a, [2, 2, 2]), b.mT, trans=t) for t in range(3)),
    "solve_triangular": lambda a, b: (
        mm.solve_triangular(a, b.mT, trans=1),
        mm.solve_triangular(a, b[0], lower=True, trans=2, left=False, unit_diagonal=True),
    ),
    "solve": lambda a, b: (
        mm.solve(a, b[0]),
        mm.solve(a[[0, 1, 0], :, :], a[0]),
        mm.solve(a, b.mT, assume_a="pos"),
    ),
    "inv": lambda a, b: mm.inv(a),
    "det": lambda a, b: mm.det(a),
    "slogdet": lambda a, b: tuple(mm.slogdet(a)),
    "qr": lambda a, b: (*mm.qr(a[..., :2]), *mm.qr(a, "complete"), mm.qr(b, "r")),
}
each_call = pytest.mark.parametrize("name", CALLS)
each_type = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def inputs(dtype):
    a = well_conditioned((2, 3, 3), dtype) + random((2, 3, 3), dtype, seed=2)
    # A Cholesky factor has a real diagonal.
    return a - 1j * a.imag * np.eye(3) if dtype == "complex128" else a, random((2, 3), dtype)


def with_real_diagonal(function, eye):
    return lambda a, b: function(a - (a - a.conj()) / 2 * eye, b)


def assert_as_numpy(name, results, dtype):
    expected = jax.tree.leaves(CALLS[name](*inputs(dtype)))
    for got, each in zip(jax.tree.leaves(results), expected, strict=True):
        assert_close(got.numpy(force=True) if torch.is_tensor(got) else np.asarray(got), each)


@each_call
@each_type
def test_pytorch_differentiates(name, dtype, torch_device):
    leaves = [torch.tensor(each, device=torch_device, requires_grad=True) for each in inputs(dtype)]
    with served():
        results = CALLS[name](*leaves)
    assert_as_numpy(name, results, dtype)
    function = with_real_diagonal(CALLS[name], torch.eye(3, device=torch_device))
    assert torch.autograd.gradcheck(function, leaves, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, leaves, fast_mode=True)
    mapped = torch.func.vmap(CALLS[name])(*(each[None] for each in leaves))
    assert_as_numpy(name, jax.tree.map(lambda each: each[0], mapped), dtype)


@each_call
@each_type
@pytest.mark.usefixtures("jax_device")
def test_jax_traces_and_differentiates(name, dtype):
    a, b = inputs(dtype)
    with served("matmul" if name == "vecdot" else name):
        results = jax.block_until_ready(
            jax.jit(jax.vmap(CALLS[name], (0, None)))(a[None], jax.numpy.asarray(b))
        )
    assert_as_numpy(name, jax.tree.map(lambda each: each[0], results), dtype)
    check_grads(jax.jit(with_real_diagonal(CALLS[name], np.eye(3))), (a, b), order=1)


@pytest.fixture(params=["torch", "jax"])
def traced(request):
    """Calls a function on arrays that its framework follows, and returns NumPy arrays."""

    def call(function, *arrays):
        if request.param == "jax":
            with jax.enable_x64(True):
                return jax.device_get(jax.jit(function)(*arrays))
        results = function(*(torch.tensor(each, requires_grad=True) for each in arrays))
        return jax.tree.map(lambda each: each.numpy(force=True), results)

    return call


def test_info_and_nan_are_as_without_a_gradient(traced):
    def calls(a):
        return [
            mm.cholesky(a, return_info=True),
            mm.inv(a, return_info=True),
            mm.lu_factor(a, return_info=True),
            mm.cholesky_solve(a, [1, 2], return_info=True),
            mm.solve_triangular(a, a[:, None], return_info=True),
            mm.lu_solve((a, [[0, 1], [0, 1], [0, 2**31 - 1]]), [1, 2], return_info=True),
            [mm.solve(a, a[:, None], assume_a=kind, return_info=True) for kind in ("gen", "pos")],
        ]

    a = np.array([np.diag([4.0, 1]), np.diag([1.0, 0]), np.diag([-1.0, 1])])
    for got, each in zip(*map(jax.tree.leaves, (traced(calls, a), calls(a))), strict=True):
        np.testing.assert_array_equal(got, each, strict=True)


def test_types_combine_as_without_a_gradient(traced):
    a = np.eye(2, dtype="float32")
    assert traced(mm.solve, a, a.astype("complex64")).dtype == "complex64"
    assert traced(lambda a: mm.solve(a, [1, 2]), a).dtype == "float64"
    assert traced(mm.matmul, *[a.astype("float16")] * 2).dtype == "float16"


def test_bad_arguments_are_refused_as_without_a_gradient(traced):
    a = np.ones((2, 3, 4))
    with pytest.raises(ValueError, match=r"inv: expected a to be square .* got \(2, 3, 4\)"):
        traced(mm.inv, a)
    with pytest.raises(TypeError, match="det: expected a to be float32"):
        traced(mm.det, a.astype("float16"))
    with pytest.raises(TypeError, match=r"matmul: .*b (is|to be) from"):
        traced(lambda x: mm.matmul(x, a.mT), a)
    with pytest.raises(NotImplementedError, match=r"matmul: a .*, so the call takes no out"):
        traced(lambda x: mm.matmul(x, x.mT, out=x[..., :3]), a)
    with pytest.raises(NotImplementedError, match=r"a\[0\] (needs a gradient|is traced)"):
        traced(lambda x: mm.ragged.cholesky([x[0, :, :3]]), a)


def test_a_failed_member_raises_unless_jax_traces_it(jax_device):
    a = np.array([np.eye(2), np.zeros((2, 2))])
    message = r"inv: 1 of 2 members failed; the first, at batch index \(1,\)"
    with pytest.raises(mm.LinAlgError, match=message):
        mm.inv(torch.tensor(a, requires_grad=True))
    with pytest.raises(mm.LinAlgError, match=message):
        torch.func.vmap(mm.inv)(torch.tensor(a))
    with pytest.raises(mm.LinAlgError, match=message):
        mm.inv(jax.numpy.asarray(a))
    assert np.isnan(jax.jit(mm.inv)(a)).any((1, 2)).tolist() == [False, True]


def test_after_enable_the_backward_pass_runs_on_manymat_too(jax_device):
    a = well_conditioned((10_000, 4, 4))
    with mm.torch.enable():
        loss = mm.cholesky(torch.tensor(a, requires_grad=True)).sum()
        with served("solve_triangular"):
            loss.backward()
    with mm.jax.enable(), served("solve_triangular"):
        jax.grad(lambda a: mm.cholesky(a).sum())(a).block_until_ready()


def test_a_first_use_in_forward_mode_loses_no_hook(monkeypatch):
    hooks = mm.torch._hooks
    monkeypatch.setattr(hooks, "fitting_hooks", hooks.cache(hooks.fitting_hooks.__wrapped__))
    with torch.autograd.forward_ad.dual_level():
        assert hooks.fitting_hooks() == list(hooks.HOOKS)


@pytest.mark.usefixtures("jax_device")
def test_jax_traces_empty_arrays():
    assert jax.jit(mm.inv)(np.ones((0, 3, 3))).shape == (0, 3, 3)
    assert jax.jit(mm.det)(np.ones((2, 0, 0))).tolist() == [1, 1]
