import numpy as np
import pytest

import manymat as mm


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
