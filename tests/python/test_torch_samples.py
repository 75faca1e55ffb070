"""PyTorch's own OpInfo samples, with manymat forced on, against stock PyTorch."""

import pytest
import torch
from conftest import served
from torch.testing._internal.common_methods_invocations import op_db

import manymat as mm

# Each of PyTorch's ops, and one of manymat's that it has to reach.
REACHED = {
    "bmm": "matmul",
    "cholesky_solve": "cholesky_solve",
    "geqrf": "qr",
    "linalg.cholesky": "cholesky",
    "linalg.cholesky_ex": "cholesky",
    "linalg.det": "det",
    "linalg.inv": "inv",
    "linalg.inv_ex": "inv",
    "linalg.lu": "lu_factor",
    "linalg.lu_factor": "lu_factor",
    "linalg.lu_factor_ex": "lu_factor",
    "linalg.lu_solve": "lu_solve",
    "linalg.qr": "qr",
    "linalg.slogdet": "slogdet",
    "linalg.solve": "solve",
    "linalg.solve_ex": "solve",
    "linalg.solve_triangular": "solve_triangular",
}
OPS = [op for op in op_db if op.name in REACHED and not op.variant_test_name]
each_op = pytest.mark.parametrize("op", OPS, ids=lambda op: op.name)


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple) else (results,)


def call(op, sample, **more):
    return as_tuple(op(sample.input, *sample.args, **sample.kwargs, **more))


def pivots_as_lapack(op, device, dtype):
    """cuBLAS chooses complex pivots by another rule, so its factors cannot be compared."""
    return not (
        device == "cuda"
        and dtype.is_complex
        and op.name.startswith(("linalg.lu_f", "linalg.lu"))
        and op.name != "linalg.lu_solve"
    )


def assert_close(ours, theirs):
    for got, expected in zip(ours, theirs, strict=True):
        tolerance = 0
        if expected.numel() and (expected.is_floating_point() or expected.is_complex()):
            tolerance = 300 * torch.finfo(expected.dtype).eps * max(expected.abs().max().item(), 1)
        torch.testing.assert_close(got, expected, rtol=0, atol=tolerance)


def test_every_op_has_samples():
    assert {op.name for op in OPS} == set(REACHED)


@each_op
def test_results_and_layouts_are_stock(op, torch_device, dtype):
    dtype = getattr(torch, dtype.name)
    samples = list(op.sample_inputs(torch_device, dtype))
    samples += [sample.noncontiguous() for sample in samples]
    expected = [call(op, sample) for sample in samples]
    with mm.torch.enable(force=True), served(REACHED[op.name]):
        results = [call(op, sample) for sample in samples]
    for sample, ours, theirs in zip(samples, results, expected, strict=True):
        layouts = [[(each.stride(), each.is_conj()) for each in one] for one in (ours, theirs)]
        if op.name.startswith("linalg.solve") and not sample.kwargs.get("left", True):
            layouts = [[strides for strides, _ in one] for one in layouts]
        assert layouts[0] == layouts[1]
        if not pivots_as_lapack(op, torch_device, dtype) and sample.kwargs.get("pivot", True):
            theirs = [each.cuda() for each in as_tuple(op(sample.input.cpu(), **sample.kwargs))]
        assert_close(ours, theirs)


@each_op
@pytest.mark.parametrize("kind", ["empty", "row-major", "strided"])
def test_out_is_filled_as_by_stock(op, torch_device, kind):
    def outs_for(results):
        if kind == "empty":
            return [each.new_empty(0) for each in results]
        step = 1 if kind == "row-major" else 2
        return [each.new_zeros((*each.shape, step))[..., 0] for each in results]

    def fill(sample, results):
        outs = outs_for(results)
        call(op, sample, out=outs[0] if len(outs) == 1 else tuple(outs))
        return outs

    samples = list(op.sample_inputs(torch_device, torch.float64))
    results = [call(op, sample) for sample in samples]
    expected = list(map(fill, samples, results))
    with mm.torch.enable(force=True), served():
        filled = list(map(fill, samples, results))
    for ours, theirs in zip(filled, expected, strict=True):
        assert [each.stride() for each in ours] == [each.stride() for each in theirs]
        assert_close(ours, theirs)


@pytest.mark.parametrize("op", [op for op in OPS if op.supports_autograd], ids=lambda op: op.name)
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_derivatives_pass_gradcheck(op, torch_device, dtype):
    samples = list(op.sample_inputs(torch_device, dtype, requires_grad=True))
    samples = [sample for sample in samples if sample.input.numel()]
    with mm.torch.enable(force=True), served():
        # The solves have hundreds of samples; 7 is prime to the lengths of their option lists.
        for sample in samples[:: 7 if len(samples) > 40 else 1]:
            given = [sample.input, *sample.args]
            places = [i for i, each in enumerate(given) if getattr(each, "requires_grad", False)]

            def function(*leaves, sample=sample, given=given, places=places):
                moved = dict(zip(places, leaves, strict=True))
                arguments = [moved.get(i, each) for i, each in enumerate(given)]
                results = op.gradcheck_wrapper(op.op, *arguments, **sample.kwargs)
                return sample.output_process_fn_grad(results)

            leaves = [given[i] for i in places]
            assert torch.autograd.gradcheck(function, leaves, fast_mode=True, check_forward_ad=True)
            assert torch.autograd.gradgradcheck(function, leaves, fast_mode=True)
