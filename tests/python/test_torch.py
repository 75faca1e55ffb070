import subprocess
import sys
import threading
import warnings

import pytest
import torch
from conftest import served
from matrices import random, well_conditioned
from torch import linalg

import manymat as mm
from manymat.torch import _hooks

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")


@pytest.fixture
def make(torch_device):
    def tensor(*shape, dtype="float64", definite=False):
        values = well_conditioned(shape, dtype) if definite else random(shape, dtype)
        return torch.tensor(values, device=torch_device)

    return tensor


def model(a, b):
    """Goes through every op that has a derivative."""
    factor = linalg.cholesky(a @ a.mH + torch.eye(a.shape[-1], device=a.device))
    x = torch.cholesky_solve(b, factor) + linalg.solve_triangular(factor.mH, b, upper=True)
    x = linalg.solve(factor, x) + linalg.inv(factor) @ linalg.qr(b).Q
    x = linalg.lu_solve(*linalg.lu_factor(factor.mT), x.mT, left=False)
    return (x.abs().sum() + linalg.det(a).abs().sum() + linalg.slogdet(a).logabsdet.sum()).real


EVERY_OP = (
    "matmul",
    "cholesky",
    "cholesky_solve",
    "solve_triangular",
    "lu_factor",
    "lu_solve",
    "inv",
    "qr",
)


def assert_as_stock(function, *arguments, reaching=(), force=True):
    expected = function(*arguments)
    with mm.torch.enable(force=force), served(*reaching):
        torch.testing.assert_close(function(*arguments), expected)


def test_large_batches_are_served_by_default_and_large_matrices_are_not(make):
    a, b = make(10_000, 4, 4, definite=True), make(10_000, 4, 2)
    assert_as_stock(model, a, b, reaching=(*EVERY_OP, "solve", "det", "slogdet"), force=False)
    with mm.torch.enable():
        mm.reset_call_counts()
        model(make(1, 1100, 1100, definite=True), make(1, 1100, 1100))
    assert mm.call_counts() == {}


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.func.grad(f, (0, 1)),
        lambda f: torch.func.vmap(f),
        lambda f: lambda a, b: torch.func.vmap(torch.func.grad(f), (None, 0))(a[0], b),
        lambda f: lambda a, b: torch.func.jvp(f, (a, b), (a, b)),
        lambda f: lambda a, b: torch.func.hessian(lambda s: f(a.real * s, b.real))(a.real[0, 0]),
    ],
    ids=["grad", "vmap", "vmap-grad", "jvp", "hessian"],
)
def test_torch_func(make, transform, dtype):
    arguments = make(3, 2, 3, 3, dtype=dtype), make(3, 2, 3, 2, dtype=dtype)
    assert_as_stock(transform(model), *arguments, reaching=EVERY_OP)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, lambda: torch.device("cpu")])
def test_modes(make, mode):
    a, b = make(5, 3, 3).requires_grad_(), make(5, 3, 2)
    with mode():
        assert_as_stock(model, a, b, reaching=EVERY_OP)


def test_a_tangent_reaches_the_fused_ops(make):
    forward_ad = torch.autograd.forward_ad

    def tangents(a):
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(a, a.mT)
            results = linalg.solve(dual, a), linalg.det(dual), linalg.slogdet(dual)[1]
            return [forward_ad.unpack_dual(each).tangent.clone() for each in results]

    assert_as_stock(tangents, make(5, 3, 3))


def test_inductor_finds_the_strides_that_it_expects(make):
    def step(function, a, b):
        loss = function(a, b)
        return loss, torch.autograd.grad(loss, a)

    a, b = make(5, 3, 3).requires_grad_(), make(5, 3, 2)
    expected = step(model, a, b)
    with mm.torch.enable(force=True), served(*EVERY_OP):
        torch.testing.assert_close(step(torch.compile(model, fullgraph=True), a, b), expected)


def test_lazy_conjugation_and_negation(make):
    def work(a, b):
        negated = a.conj().imag
        return [
            torch.bmm(a.mH, b.conj()),
            linalg.solve(a.mH, b.conj()),
            linalg.det(a.conj()),
            linalg.slogdet(negated),
            linalg.solve_triangular(a.conj(), b.conj(), upper=False),
            linalg.solve_triangular(negated, b.conj().imag, upper=True, unitriangular=True),
            linalg.solve_triangular(a, b, upper=True, out=b.clone().conj()),
        ]

    a = make(5, 4, 4, dtype="complex128")
    assert_as_stock(work, a, a[..., :2], reaching=("matmul", "solve", "det", "solve_triangular"))


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16], ids=str)
def test_autocast(make, torch_device, half):
    a = make(5, 4, 4, dtype="float32", definite=True)
    with torch.autocast(torch_device, half):
        assert_as_stock(lambda: (a @ a, linalg.solve(a, a)), reaching=("matmul", "solve"))


def test_out_may_be_an_input(make):
    def in_place(a, b):
        a, b, c = a.clone(), b.clone(), a.mT.clone().mT
        linalg.solve_triangular(a, b, upper=True, out=b)
        linalg.cholesky(c, out=c)
        linalg.lu_factor(a, out=(a, a.new_empty(0, dtype=torch.int32)))
        return a, b, c

    a = make(5, 4, 4, definite=True)
    assert_as_stock(in_place, a, make(5, 4, 2), reaching=("solve_triangular", "lu_factor"))


def test_an_empty_out_may_share_its_storage_with_an_input(make):
    def multiply(values):
        flat = values.flatten().clone()
        a = flat.view(values.shape)
        return torch.bmm(a, a, out=flat[len(flat) :])

    a = make(5, 4, 4)
    expected = multiply(a)
    with mm.torch.enable(force=True):
        torch.testing.assert_close(multiply(a), expected)


BAD_CALLS = {
    "indefinite": lambda a: linalg.cholesky(a - 100),
    "indefinite, checked": lambda a: linalg.cholesky_ex(a - 100, check_errors=True),
    "singular": lambda a: linalg.solve(a * 0, a),
    "singular, checked": lambda a: linalg.solve_ex(a * 0, a, check_errors=True),
    "singular inverse": lambda a: linalg.inv(a * 0),
    "singular factors": lambda a: linalg.lu_factor(a * 0),
    "rectangular": lambda a: linalg.det(a[..., :2]),
    "mismatched": lambda a: linalg.solve_triangular(a, a[:, :2], upper=True),
    "not broadcast": lambda a: torch.bmm(a[:1], a),
    "mixed types": lambda a: linalg.solve(a, a.float()),
    "half precision": lambda a: linalg.inv(a.half()),
    "integers": lambda a: linalg.qr(a.int()),
    "mode": lambda a: linalg.qr(a, "raw"),
    "type of out": lambda a: torch.bmm(a, a, out=a.float()),
    "shared pivots": lambda a: linalg.lu_solve(a, a.new_ones(1, 3).int(), a),
    "pivot": lambda a: linalg.lu_solve(a.cpu(), torch.full((4, 3), 7).int(), a.cpu()),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_errors_are_stock(make, name):
    a = make(4, 3, 3, definite=True)
    with pytest.raises(Exception) as stock:  # noqa: PT011
        BAD_CALLS[name](a)
    with mm.torch.enable(force=True), pytest.raises(stock.type) as ours:
        BAD_CALLS[name](a)
    assert (ours.type, str(ours.value)) == (stock.type, str(stock.value))


def test_masking_out_a_failed_cholesky_member_gives_stock_gradients(make):
    def gradient(a):
        factor, info = linalg.cholesky_ex(a)
        loss = torch.where(info[:, None, None] == 0, factor, 0).sum()
        return info, torch.autograd.grad(loss, a)[0].nan_to_num(nan=12345)

    a = make(4, 3, 3, definite=True)
    a[2, 1, 1] = -1
    assert_as_stock(gradient, a.requires_grad_(), reaching=["cholesky"])


def test_a_triangle_padded_with_zeros_keeps_its_solved_part(make):
    a = torch.nn.functional.pad(make(20, 3, 3, definite=True), (0, 2, 0, 2))
    b = make(20, 5, 2)
    assert_as_stock(lambda: linalg.solve_triangular(a, b, upper=False)[:, :3])


def test_other_kinds_of_tensor_stay_on_stock():
    a = torch.eye(3).expand(4, 3, 3).contiguous()
    with mm.torch.enable(force=True):
        mm.reset_call_counts()
        assert linalg.solve(a.to("meta"), a.to("meta")).shape == a.shape
        assert torch.equal(torch.bmm(a.to_sparse(), a), a)
        assert torch.equal(torch.bmm(a.long(), a.long()), a.long())
        with torch._subclasses.FakeTensorMode() as fake:
            assert linalg.det(linalg.inv(fake.from_tensor(a))).shape == (4,)
    assert mm.call_counts() == {}


def test_a_graph_replays_manymat(make, torch_device):
    if torch_device == "cpu":
        pytest.skip("graphs are for GPUs")

    def work():
        factor = linalg.cholesky_ex(a).L
        return linalg.solve_ex(factor, linalg.inv_ex(a @ factor).inverse).result

    a = make(10_000, 8, 8, definite=True)
    graph = torch.cuda.CUDAGraph()
    with mm.torch.enable(), served("cholesky", "matmul", "inv", "solve"), torch.cuda.graph(graph):
        result = work()
    a *= 2
    graph.replay()
    torch.testing.assert_close(result, work())


def test_a_declined_call_releases_the_gil():
    a = torch.ones(1, 1500, 1500)
    out = torch.zeros_like(a)
    is_over = threading.Event()

    def multiply():
        for _ in range(200):
            if not is_over.is_set():
                out.numpy()[...] = 0
                torch.bmm(a, a, out=out)
        is_over.set()

    with mm.torch.enable():
        worker = threading.Thread(target=multiply)
        worker.start()
        while not is_over.is_set() and not 0 < (seen := out.numpy()[0, 700, 700]) < 1500:
            pass
        is_over.set()
        worker.join()
    assert 0 < seen < 1500


def test_disable_and_with_restore_the_dispatcher():
    def tables():
        return [torch._C._dispatch_dump_table(f"aten::{hook.op}") for hook in _hooks.HOOKS]

    before = tables()
    mm.torch.enable()
    with mm.torch.enable():
        pass
    assert all(now != then for now, then in zip(tables(), before, strict=True))
    with mm.torch.disable():
        assert tables() == before
    assert tables() != before
    mm.torch.disable()
    assert tables() == before


@pytest.mark.parametrize(
    ("misfit", "why"),
    [
        ({"parameters": "A"}, "its parameters are"),
        ({"out": "gone"}, "AttributeError"),
        (
            {"examples": lambda: [((torch.eye(3).flip(0).cumsum(0)[None] * 0,), {})]},
            "its results differ",
        ),
    ],
)
def test_an_op_that_does_not_fit_stays_on_stock_with_one_warning(monkeypatch, misfit, why):
    hooks = [h._replace(**misfit) if h.op == "linalg_inv_ex" else h for h in _hooks.HOOKS]
    monkeypatch.setattr(_hooks, "HOOKS", hooks)
    monkeypatch.setattr(_hooks, "fitting_hooks", _hooks.cache(_hooks.fitting_hooks.__wrapped__))
    a = torch.eye(3).expand(4, 3, 3)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            with mm.torch.enable(force=True), served("cholesky"):
                assert torch.equal(linalg.inv(linalg.cholesky(a)), a)
    assert "inv" not in mm.call_counts()
    assert len(caught) == 1
    assert f"linalg_inv_ex stays on PyTorch's own code: {why}" in str(caught[0].message)


def test_enabling_is_quiet_and_leaves_no_trace():
    code = """
import manymat as mm, sys, torch
state = torch.get_rng_state()
with torch.inference_mode(), torch.device("meta"):
    mm.torch.enable()
print(mm.call_counts(), torch.cuda.is_initialized(), end=" ")
print(state.equal(torch.get_rng_state()), "jax" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.stdout, result.stderr, result.returncode) == ("{} False True False\n", "", 0)
