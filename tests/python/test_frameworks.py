import numpy as np
import pytest
from matrices import assert_close, random, well_conditioned

import manymat as mm


def test_lazy_conjugation_and_negation_are_honoured(tensors):
    a = well_conditioned((5, 4, 4), "complex128") + 1j * np.eye(4)
    tensor = tensors(a)
    conjugated, negated = tensor.mH, tensor.conj().imag
    assert conjugated.is_conj()
    assert negated.is_neg()
    assert_close(tensors.numpy(mm.matmul(tensor, conjugated)), a @ a.conj().mT)
    x = mm.solve_triangular(negated, tensor.real, unit_diagonal=True)
    assert_close(tensors.numpy(x), np.linalg.solve(np.eye(4) - np.triu(a.imag, 1), a.real))
    out = tensor.clone().conj()
    mm.matmul(tensor, tensor, out=out)
    assert_close(tensors.numpy(out.resolve_conj()), a @ a)


def test_out_must_not_need_a_gradient(tensors):
    torch = tensors.module
    a = tensors(np.eye(3))
    with pytest.raises(NotImplementedError, match="cholesky: out needs a gradient"):
        mm.cholesky(a, out=a.clone().requires_grad_())
    with torch.no_grad():
        assert torch.equal(mm.cholesky(a, out=torch.nn.Parameter(a * 0)), a)


def test_autograd_notices_a_write_through_out(tensors):
    saved = tensors(4 * np.eye(3))
    loss = (tensors(np.eye(3)).requires_grad_() * saved).sum()
    mm.cholesky(saved, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tensors_without_dense_memory_are_refused(tensors):
    with pytest.raises(TypeError, match="qr: a is a sparse or nested tensor"):
        mm.qr(tensors(np.eye(3)).to_sparse())
    with pytest.raises(TypeError, match="qr: a is on meta"):
        mm.qr(tensors(np.eye(3)).to("meta"))


def test_mixed_frameworks_are_refused_naming_both(tensors):
    with pytest.raises(TypeError, match=r"matmul: b is from PyTorch on .*, but .* from NumPy"):
        mm.matmul(np.eye(3), tensors(np.eye(3)))


def test_jax_arrays_on_the_host_come_back_as_jax_arrays():
    jax = pytest.importorskip("jax")
    a = well_conditioned((3, 4, 4), "float32")
    with jax.default_device(jax.devices("cpu")[0]):
        factor = mm.cholesky(jax.numpy.asarray(a))
        assert isinstance(factor, jax.Array)
        assert_close(np.asarray(factor), np.linalg.cholesky(a))


def test_calls_join_the_current_stream_and_its_graph(gpu_arrays):
    """A capture fails on any wait or use of another stream."""
    module = gpu_arrays.module
    values = well_conditioned((100, 8, 8))
    a = gpu_arrays(np.zeros_like(values))

    def work():
        factor, _ = mm.cholesky(a, return_info=True)
        return mm.matmul(factor, factor.mT)

    work()
    if gpu_arrays.name == "torch-gpu":
        graph = module.cuda.CUDAGraph()
        with module.cuda.graph(graph):
            product = work()
        a[...] = gpu_arrays(values)
        graph.replay()
    else:
        with module.cuda.Stream(non_blocking=True) as stream:
            work()  # Fills this stream's memory pool, since a capture cannot allocate.
            stream.begin_capture()
            product = work()
            graph = stream.end_capture()
            a[...] = gpu_arrays(values)
            graph.launch(stream)
            stream.synchronize()
    assert_close(gpu_arrays.numpy(product), values)


def test_a_million_copies_factor_alike_every_time(arrays):
    a = arrays(np.tile(random((6, 6), "float32"), (1_000_000, 1, 1)))
    expected = mm.lu_factor(a[0])[0]
    for _ in range(3):
        assert (mm.lu_factor(a)[0] == expected).all()
