import os
from contextlib import contextmanager

import numpy as np
import pytest

import manymat as mm

# Sharding needs two devices, and the frameworks share one card.
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


@contextmanager
def served(*ops):
    """Requires the block to reach each of these ops of manymat, or any if none is named."""
    mm.reset_call_counts()
    yield
    assert mm.call_counts()
    assert set(ops) <= set(mm.call_counts())


class Arrays:
    """Moves NumPy arrays to one framework and device, and checks that results come back from it."""

    def __init__(self, name):
        self.name = name
        if name.endswith("gpu") and len(mm.devices()) < 2:
            pytest.skip("no GPU")
        self.module = pytest.importorskip(name.removesuffix("-gpu"))
        if name == "torch-gpu" and not self.module.cuda.is_available():
            pytest.skip("this PyTorch has no GPU")

    def __call__(self, array):
        if self.name.startswith("torch"):
            device = "cuda" if self.name.endswith("gpu") else "cpu"
            return self.module.tensor(np.array(array), device=device)
        return self.module.array(array)

    def numpy(self, result):
        model = self(np.zeros(1))
        assert type(result) is type(model)
        assert result.device == model.device
        if self.name.startswith("torch"):
            return result.cpu().numpy()
        return result.get() if self.name == "cupy-gpu" else result


@pytest.fixture(params=["numpy", "torch", "torch-gpu", "cupy-gpu"])
def arrays(request):
    return Arrays(request.param)


@pytest.fixture(params=["torch", "torch-gpu"])
def tensors(request):
    return Arrays(request.param)


@pytest.fixture(params=["torch-gpu", "cupy-gpu"])
def gpu_arrays(request):
    return Arrays(request.param)


@pytest.fixture(params=["float32", "float64", "complex64", "complex128"])
def dtype(request):
    return np.dtype(request.param)


@pytest.fixture(params=["cpu", "gpu"])
def torch_device(request):
    return "cpu" if request.param == "cpu" else Arrays("torch-gpu")(0).device.type


@pytest.fixture(params=["cpu", "gpu"])
def jax_device(request):
    jax = Arrays("jax" if request.param == "cpu" else "jax-gpu").module
    if request.param == "gpu" and jax.default_backend() == "cpu":
        pytest.skip("this JAX has no GPU")
    device = jax.devices(request.param)[0]
    with jax.default_device(device), jax.enable_x64(True), jax.default_matmul_precision("highest"):
        yield device
