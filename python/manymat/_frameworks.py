"""What the compiled module asks about arrays that are not plain NumPy ones.

No framework is imported here: whoever holds its arrays has done that.
"""

import sys
from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np

# In the order of the C++ `DataType` and `DeviceKind`.
TYPES = ("float32", "float64", "complex64", "complex128", "float16", "bfloat16", "int32")
DEVICE_KINDS = ("cpu", "cuda", "hip")
_CPU, _CUDA, _HIP = range(3)
_TYPE_NUMBERS = {name: number for number, name in enumerate(TYPES)}
_DLPACK_CPU = 1
_HALF_TYPES = ("float16", "bfloat16")
_PRODUCTS = ("matmul", "vecdot")
LARGEST_INT32 = 2**31 - 1

# Address, type, shape, strides in elements, conjugated, negated.
Description = tuple[int, int, tuple[int, ...], tuple[int, ...], bool, bool]


class TracedError(NotImplementedError):
    """An array that its framework has to see being used. manymat/_traced.py then takes the call."""

    def __init__(self, framework: str, reason: str) -> None:
        super().__init__(reason)
        self.framework = framework


@cache
def name_of(dtype: Any) -> str:
    """Remembered, since spelling out a type takes longer than a small call's arithmetic."""
    return dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")


def _describe_strided(array: Any, address: int) -> Description:
    size = array.itemsize
    strides = tuple([step // size for step in array.strides])
    return address, _TYPE_NUMBERS[name_of(array.dtype)], array.shape, strides, False, False


class Framework(ABC):
    """One kind of array on one device."""

    name: str

    def place(self) -> tuple[int, int, int]:
        """The device's kind and number, and the stream."""
        return _CPU, 0, 0

    @abstractmethod
    def take(self, label: str, given: Any) -> Any:
        """`given`, one of this framework's arrays or a list, as an array."""

    @abstractmethod
    def empty(self, type_number: int, *shape: int) -> tuple[Any, int]:
        """A new row-major array, and its address."""

    @abstractmethod
    def describe(self, array: Any) -> Description: ...

    def type_name(self, array: Any) -> str:
        return name_of(array.dtype)

    def is_usable(self, array: Any) -> bool:
        """Whether kernels can both read and write the memory as it is."""
        return bool(array.dtype.isnative) and all(s % array.itemsize == 0 for s in array.strides)

    def converted(self, array: Any, type_name: str) -> Any:
        if self.type_name(array) == type_name and self.is_usable(array):
            return array
        # Convert only what is stored, and broadcast that again.
        stored = array[(*(slice(None) if step else slice(1) for step in array.strides), ...)]
        return np.broadcast_to(stored.astype(type_name), array.shape)

    def check_out(self, label: str, out: Any) -> None:  # noqa: B027
        """Raises if `out` must not be written."""

    def export(self, result: Any) -> Any:
        return result

    def written(self, out: Any) -> Any:
        return out


class NumPy(Framework):
    name = "NumPy"

    def take(self, label: str, given: Any) -> Any:
        if np.ma.is_masked(given):
            raise TypeError(f"{label} has masked entries, which would be used as if they were not")
        if hasattr(given, "__dlpack__") and not hasattr(given, "__array__"):
            return np.from_dlpack(given)
        try:
            return np.asarray(given)
        except ValueError as error:
            raise ValueError(f"{label} is not an array: {error}") from None

    def empty(self, type_number: int, *shape: int) -> tuple[Any, int]:
        array = np.empty(shape, TYPES[type_number])
        return array, array.ctypes.data

    def describe(self, array: Any) -> Description:
        return _describe_strided(array, array.ctypes.data)

    def is_usable(self, array: Any) -> bool:
        return type(array) is np.ndarray and array.flags.aligned and super().is_usable(array)

    def check_out(self, label: str, out: Any) -> None:
        if not out.flags.writeable:
            raise ValueError(f"{label} is read-only")


class HostDLPack(NumPy):
    """Any other array in host memory, such as JAX's, as a NumPy view of it."""

    def __init__(self, label: str, array: Any) -> None:
        self.name = type(array).__module__.partition(".")[0]
        self._namespace = array.__array_namespace__()
        self.take(label, array)

    def take(self, label: str, given: Any) -> Any:
        if not hasattr(given, "__array_namespace__"):
            return super().take(label, given)
        try:
            # NumPy knows bfloat16 only as an extension, and not in DLPack.
            if name_of(given.dtype) == "bfloat16" and given.__dlpack_device__()[0] == _DLPACK_CPU:
                return np.asarray(given)
            return np.from_dlpack(given)
        except (AttributeError, BufferError, RuntimeError, TypeError) as error:
            raise TypeError(
                f"{label} is a {self.name} array that is not in host memory; on a GPU, pass "
                "PyTorch, JAX or CuPy arrays"
            ) from error

    def check_out(self, label: str, out: Any) -> None:
        raise TypeError(f"{label} is for NumPy, PyTorch and CuPy arrays, got a {self.name} one")

    def export(self, result: Any) -> Any:
        return self._namespace.asarray(result)


class CuPy(Framework):
    def __init__(self, number: int) -> None:
        self._cupy = cupy = sys.modules["cupy"]
        self._kind = _HIP if cupy.cuda.runtime.is_hip else _CUDA
        self._number = number
        self.name = f"CuPy on GPU {number}"

    def place(self) -> tuple[int, int, int]:
        return self._kind, self._number, self._cupy.cuda.get_current_stream(self._number).ptr

    def take(self, label: str, given: Any) -> Any:
        if isinstance(given, self._cupy.ndarray):
            return given
        with self._cupy.cuda.Device(self._number):
            return self._cupy.asarray(given)

    def empty(self, type_number: int, *shape: int) -> tuple[Any, int]:
        cupy = self._cupy
        if cupy.cuda.runtime.getDevice() != self._number:
            with cupy.cuda.Device(self._number):
                return self.empty(type_number, *shape)
        array = cupy.ndarray(shape, TYPES[type_number])
        return array, array.data.ptr

    def is_plain(self, array: Any) -> bool:
        return bool(array.flags.c_contiguous)

    def converted(self, array: Any, type_name: str) -> Any:
        with self._cupy.cuda.Device(self._number):
            return super().converted(array, type_name)

    def describe(self, array: Any) -> Description:
        return _describe_strided(array, array.data.ptr)


class PyTorch(Framework):
    def __init__(self, device: Any) -> None:
        self._torch = torch = sys.modules["torch"]
        self._device = device
        self._kind = _CPU if device.type == "cpu" else _HIP if torch.version.hip else _CUDA
        self._dtypes = [getattr(torch, name) for name in TYPES]
        self.name = f"PyTorch on {device}"

    def place(self) -> tuple[int, int, int]:
        if self._kind == _CPU:
            return super().place()
        # What PyTorch's compiled code calls. A public `Stream` takes longer than a small kernel.
        number = self._device.index
        return self._kind, number, self._torch._C._cuda_getCurrentRawStream(number)

    def take(self, label: str, given: Any) -> Any:
        torch = self._torch
        if not isinstance(given, torch.Tensor):
            return torch.tensor(np.asarray(given), device=self._device)
        if not self._is_dense(given):
            raise TypeError(f"{label} is a sparse or nested tensor; pass a dense one")
        if self._is_traced(given):
            raise TracedError("torch", f"{label} needs a gradient, or is under torch.func")
        return given

    def empty(self, type_number: int, *shape: int) -> tuple[Any, int]:
        dtype = self._dtypes[type_number]
        # Separate extents are parsed faster than a tuple.
        array = self._torch.empty(*(shape or [()]), dtype=dtype, device=self._device)
        return array, array.data_ptr()

    def is_plain(self, array: Any) -> bool:
        return self._is_dense(array) and not self._is_traced(array)

    def _is_dense(self, array: Any) -> bool:
        return array.layout == self._torch.strided and not array.is_nested

    def _is_traced(self, array: Any) -> bool:
        torch = self._torch
        return bool(
            (array.requires_grad and torch.is_grad_enabled())
            or torch._C._are_functorch_transforms_active()
            or torch.autograd.forward_ad.unpack_dual(array).tangent is not None
        )

    def is_usable(self, array: Any) -> bool:
        return not array.is_conj() and not array.is_neg()

    def converted(self, array: Any, type_name: str) -> Any:
        if self.type_name(array) == type_name:
            return array
        stored = array[(*(slice(None) if step else slice(1) for step in array.stride()), ...)]
        return stored.to(getattr(self._torch, type_name)).expand(array.shape)

    def describe(self, array: Any) -> Description:
        number = _TYPE_NUMBERS[name_of(array.dtype)]
        return (
            array.data_ptr(),
            number,
            array.shape,
            array.stride(),
            array.is_conj(),
            array.is_neg(),
        )

    def check_out(self, label: str, out: Any) -> None:
        self.take(label, out)

    def written(self, out: Any) -> Any:
        # Autograd must learn of the write, or it would use the new values in an old graph.
        self._torch.autograd.graph.increment_version(out)
        return out


NUMPY = NumPy()
_pytorch_on = cache(PyTorch)
_cupy_on = cache(CuPy)


def _device_framework_of(given: Any) -> PyTorch | CuPy | None:
    if "torch" in sys.modules and isinstance(given, sys.modules["torch"].Tensor):
        return _pytorch_on(given.device) if given.is_cuda or given.is_cpu else None
    if "cupy" in sys.modules and isinstance(given, sys.modules["cupy"].ndarray):
        return _cupy_on(given.device.id)
    return None


def _framework_of(label: str, given: Any) -> Framework | None:
    """None for lists and numbers, which join any framework."""
    if isinstance(given, np.ndarray):
        return NUMPY
    if framework := _device_framework_of(given):
        return framework
    if "torch" in sys.modules and isinstance(given, sys.modules["torch"].Tensor):
        raise TypeError(f"{label} is on {given.device}; manymat runs on CPU, CUDA and ROCm devices")
    if (jax := sys.modules.get("jax")) and isinstance(given, jax.Array):
        if isinstance(given, jax.core.Tracer):
            raise TracedError("jax", f"{label} is traced by JAX")
        if [device.platform for device in given.sharding.device_set] != ["cpu"]:
            raise TracedError("jax", f"{label} is a JAX array that is sharded or on a GPU")
    if hasattr(given, "__array_namespace__") and not isinstance(given, np.generic):
        return HostDLPack(label, given)
    return None


def _require_same(label: str, framework: Framework, other: Framework | None) -> None:
    if other is not None and other.name != framework.name:
        raise TypeError(f"{label} is from {other.name}, but the matrices are from {framework.name}")


def _is_integer(type_name: str) -> bool:
    return type_name.startswith(("int", "uint"))


def require_integers(op: str, name: str, type_name: str) -> None:
    if not _is_integer(type_name):
        raise TypeError(f"{op}: expected {name} to be integers, got {type_name}")


@cache
def types_of(op: str) -> tuple[str, ...]:
    return TYPES[:-1] if op in _PRODUCTS else TYPES[:4]


def common_type(op: str, type_names: dict[str, str]) -> str:
    """As in `numpy.linalg`: single precision only if all are, and integers count as double."""
    known = types_of(op)
    if len(distinct := set(type_names.values())) == 1 and (only := distinct.pop()) in known:
        return only
    is_single, is_complex = True, False
    for name, type_name in type_names.items():
        if type_name not in known and type_name != "bool" and not _is_integer(type_name):
            raise TypeError(
                f"{op}: expected {name} to be {', '.join(known)} or an integer type, "
                f"got {type_name}"
            )
        is_single &= type_name in ("float32", "complex64", *_HALF_TYPES)
        is_complex |= type_name.startswith("complex")
    return TYPES[2 * is_complex + (not is_single)]


def shared_framework(op: str, given: list[Any]) -> Framework | None:
    """The framework of arrays that need nothing of `adopt`, which outlasts a small call."""
    first = given[0]
    framework = _device_framework_of(first)
    if framework is None or name_of(first.dtype) not in types_of(op):
        return None
    kind = type(first), first.dtype, first.device
    for array in given:
        if type(array) is not kind[0] or array.dtype != kind[1] or array.device != kind[2]:
            return None
        if not framework.is_plain(array):
            return None
    return framework


def adopt(op: str, given: dict[str, Any]) -> tuple[Framework | None, list[Any]]:
    """The arrays in one framework and type. The framework is None if NumPy's own will do."""
    framework = None
    for name, array in given.items():
        own = _framework_of(f"{op}: {name}", array)
        framework = framework or own
        if framework is not None:
            _require_same(f"{op}: {name}", framework, own)
    framework = framework or NUMPY
    arrays = {name: framework.take(f"{op}: {name}", array) for name, array in given.items()}
    common = common_type(op, {name: framework.type_name(array) for name, array in arrays.items()})
    converted = [framework.converted(array, common) for array in arrays.values()]
    return None if framework is NUMPY and common != "bfloat16" else framework, converted


def adopt_pivots(op: str, framework: Framework | None, name: str, given: Any) -> Any:
    framework = framework or NUMPY
    label = f"{op}: {name}"
    _require_same(label, framework, _framework_of(label, given))
    pivots = framework.take(label, given)
    type_name = framework.type_name(pivots)
    require_integers(op, name, type_name)
    if type_name != "int32":
        # A huge pivot must not wrap round to a valid one.
        pivots = framework.converted(pivots, "int64").clip(-1, LARGEST_INT32)
    return framework.converted(pivots, "int32")


def check_out(
    op: str, framework: Framework | None, out: Any, shape: tuple[int, ...], type_number: int
) -> bool:
    """Raises unless `out` can take the result, and tells whether kernels can write it directly."""
    framework = framework or NUMPY
    label = f"{op}: out"
    own = _framework_of(label, out)
    if own is None:
        raise TypeError(f"{op}: expected out to be an array, got {type(out).__name__}")
    _require_same(label, framework, own)
    framework.check_out(label, out)
    if (type_name := framework.type_name(out)) != TYPES[type_number]:
        raise TypeError(f"{op}: expected out to be {TYPES[type_number]}, got {type_name}")
    if tuple(out.shape) != shape:
        raise ValueError(f"{op}: expected out to have shape {shape}, got {tuple(out.shape)}")
    return framework.is_usable(out)
