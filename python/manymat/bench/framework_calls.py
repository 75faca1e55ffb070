"""What a JAX or PyTorch program calls, with and without `enable()`."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np

Work = Callable[[], Any]


class Program(ABC):
    hooks: Any
    ops: dict[str, Callable[..., Any]]

    @abstractmethod
    def repeated(self, distinct: Any, count: int) -> Any:
        """`count` members on the device, which repeat those of a NumPy array."""

    @abstractmethod
    def prepare(self, op: str, inputs: Sequence[Any], with_gradient: bool) -> Work:
        """Returns the results, or else the gradient of half their squared norm."""

    def running(self, is_enabled: bool, force: bool) -> AbstractContextManager[object]:
        """What prepared work has to run in."""
        return nullcontext()

    def most_members(self, op: str) -> int:
        return 1_000_000

    @abstractmethod
    def wait(self, results: Any) -> None: ...

    @abstractmethod
    def differs(self, ours: Any, theirs: Any) -> float:
        """By how much, beside the largest entry."""


def floats(results: Any) -> list[Any]:
    listed = results if isinstance(results, tuple | list) else [results]
    return [each for each in listed if "int" not in str(each.dtype)]


class Jax(Program):
    def __init__(self, is_gpu: bool, threads: int) -> None:
        self._jax = jax = importlib.import_module("jax")
        self.hooks = importlib.import_module("manymat.jax")
        jax.config.update("jax_enable_x64", True)
        self._device = jax.devices("gpu" if is_gpu else "cpu")[0]
        linalg, scipy = jax.numpy.linalg, importlib.import_module("jax.scipy.linalg")
        self.ops = {
            "matmul": jax.numpy.matmul,
            "cholesky": linalg.cholesky,
            "lu": scipy.lu_factor,
            "qr": linalg.qr,
            "trsm": partial(scipy.solve_triangular, lower=True),
            "cholesky_solve": lambda factor, b: scipy.cho_solve((factor, True), b),
            "solve": linalg.solve,
            "inv": lambda a: linalg.inv(a),  # Looked up when it is traced.
            "det": linalg.det,
        }

    def repeated(self, distinct: Any, count: int) -> Any:
        return self._jax.device_put(np.resize(distinct, (count, *distinct.shape[1:])), self._device)

    def prepare(self, op: str, inputs: Sequence[Any], with_gradient: bool) -> Work:
        def forward(*inputs: Any) -> list[Any]:
            return floats(self.ops[op](*inputs))

        def gradient(*inputs: Any) -> Any:
            results, pull_back = self._jax.vjp(forward, *inputs)
            return pull_back([each.conj() for each in results])

        compiled = self._jax.jit(gradient if with_gradient else forward).lower(*inputs).compile()
        return partial(compiled, *inputs)

    def wait(self, results: Any) -> None:
        results[0].block_until_ready()

    def differs(self, ours: Any, theirs: Any) -> float:
        ours, theirs = map(self._jax.device_get, (ours, theirs))
        return float(abs(ours - theirs).max() / abs(theirs).max())


class PyTorch(Program):
    def __init__(self, is_gpu: bool, threads: int) -> None:
        self._torch = torch = importlib.import_module("torch")
        self.hooks = importlib.import_module("manymat.torch")
        self._is_gpu = is_gpu
        torch.set_num_threads(threads)
        linalg = torch.linalg
        self.ops = {
            "matmul": torch.bmm,
            "cholesky": linalg.cholesky,
            "lu": linalg.lu_factor,
            "qr": linalg.qr,
            "trsm": partial(linalg.solve_triangular, upper=False),
            "cholesky_solve": lambda factor, b: torch.cholesky_solve(b, factor),
            "solve": linalg.solve,
            "inv": linalg.inv,
            "det": linalg.det,
        }

    def repeated(self, distinct: Any, count: int) -> Any:
        tensor = self._torch.tensor(distinct, device="cuda" if self._is_gpu else "cpu")
        return tensor[self._torch.arange(count, device=tensor.device) % len(tensor)]

    def prepare(self, op: str, inputs: Sequence[Any], with_gradient: bool) -> Work:
        if not with_gradient:
            return partial(self.ops[op], *inputs)
        leaves = [each.detach().requires_grad_() for each in inputs]

        def gradient() -> Any:
            results = floats(self.ops[op](*leaves))
            return self._torch.autograd.grad(results, leaves, [each.detach() for each in results])

        return gradient

    def running(self, is_enabled: bool, force: bool) -> AbstractContextManager[object]:
        return self.hooks.enable(force=force) if is_enabled else nullcontext()

    def most_members(self, op: str) -> int:
        # On a GPU, stock forms one Q at a time, at 40 microseconds each.
        return 10_000 if self._is_gpu and op == "qr" else super().most_members(op)

    def wait(self, results: Any) -> None:
        if self._is_gpu:
            self._torch.cuda.synchronize()

    def differs(self, ours: Any, theirs: Any) -> float:
        return float((ours - theirs).abs().max() / theirs.abs().max())


PROGRAMS: dict[str, Callable[[bool, int], Program]] = {"jax": Jax, "torch": PyTorch}
