"""One JAX primitive for all the custom calls of adapters/xla. It has no derivative."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.extend
import numpy as np
from jax._src import checkify, core, dispatch, xla_bridge
from jax._src.interpreters import batching, mlir
from jax._src.lax import linalg

from manymat import _core
from manymat._frameworks import TYPES

# JAX's names and XLA's, in the order of the C++ `DeviceKind`.
PLATFORMS = {"cpu": "Host", "cuda": "CUDA", "rocm": "ROCM"}
MOST_AXES = 16

Shape = tuple[int, ...]
# The axes after the batch, and the type if it is not the first operand's.
Results = list[tuple[Shape, str | None]]
# Given the platform and the lowering's context, JAX's own function if that is to serve the call.
Fallback = Callable[[str | None, Any], Callable[..., Any] | None]


class Target(NamedTuple):
    """`results` takes each operand's axes after the batch, and the options."""

    ranks: tuple[int, ...]
    results: Callable[..., Results]
    overwritten: int | None = None  # The operand whose memory the first result takes.


def _like(index: int) -> Callable[..., Results]:
    return lambda *shapes, **_: [(shapes[index], None)]


def _product(
    a: Shape, b: Shape, transpose_a: bool = False, transpose_b: bool = False, **_: bool
) -> Results:
    return [((a[transpose_a], b[not transpose_b]), None)]


def _qr(a: Shape, inner: int) -> Results:
    return [((a[0], inner), None), ((inner, a[1]), None)]


TARGETS = {
    "matmul": Target((2, 2), _product),
    "cholesky": Target((2,), _like(0), overwritten=0),
    "cholesky_solve": Target((2, 2), _like(1)),
    "lu_factor": Target((2,), lambda a: [(a, None), ((min(a),), "int32")]),
    "lu_solve": Target((2, 1, 2), _like(2)),
    "solve_triangular": Target((2, 2), _like(1)),
    "solve": Target((2, 2), _like(1)),
    "inv": Target((2,), _like(0)),
    "det": Target((2,), lambda a: [((), None)]),
    "slogdet": Target((2,), lambda a: [((), None), ((), "real")]),
    "qr": Target((2,), _qr),
    "qr_raw": Target((2,), lambda a: [(a, None), ((min(a),), None)]),
    "permutation": Target((1,), lambda pivots, rows: [((rows,), None)]),
}


class Call(NamedTuple):
    op: str
    options: tuple[tuple[str, int], ...]  # Flags for the handler, and sizes for `results`.
    with_info: bool
    fallback: Fallback | None

    def __repr__(self) -> str:
        return self.op


_primitive = jax.extend.core.Primitive("manymat")
_primitive.multiple_results = True


def call(
    op: str,
    *operands: Any,
    with_info: bool = False,
    fallback: Fallback | None = None,
    **options: int,
) -> list[Any]:
    """The operands have as many batch axes as each other, and those of length one broadcast."""
    chosen = tuple((name, value) for name, value in options.items() if value is not False)
    operands = core.auto_insert_reshard(*operands)
    return list(_primitive.bind(*operands, call=Call(op, chosen, with_info, fallback)))


def batch_shapes(op: str, operands: Sequence[Any]) -> list[Shape]:
    ranks = TARGETS[op].ranks
    return [each.shape[:-rank] for each, rank in zip(operands, ranks, strict=True)]


def _abstract_results(*operands: Any, call: Call) -> list[Any]:
    batch = jax.lax.broadcast_shapes(*batch_shapes(call.op, operands))
    shapes = (each.shape[len(batch) :] for each in operands)
    results = TARGETS[call.op].results(*shapes, **dict(call.options))
    results += [((), "int32")] * call.with_info
    model = max(operands, key=lambda each: not each.sharding.mesh.empty)
    mesh_axes = [
        next(filter(None, (each.sharding.spec[axis] for each in operands)), None)
        for axis in range(len(batch))
    ]
    own = operands[0].dtype
    return [
        model.update(
            shape=(*batch, *shape),
            dtype=np.finfo(own).dtype if dtype == "real" else np.dtype(dtype or own),
            weak_type=dtype is None and all(each.weak_type for each in operands),
            sharding=model.sharding.update(spec=jax.P(*mesh_axes, *[None] * len(shape))),
        )
        for shape, dtype in results
    ]


def _batch(axis: Any, operands: Any, axes: Any, *, call: Call) -> tuple[Any, list[int | None]]:
    """An operand that is not mapped is not copied: the kernels broadcast it."""
    is_mapped = any(each is not None for each in axes)
    if is_mapped:
        operands = [
            operand[None] if each is None else jax.numpy.moveaxis(operand, each, 0)
            for operand, each in zip(operands, axes, strict=True)
        ]
    results = _primitive.bind(*operands, call=call)
    return results, [0 if is_mapped else None] * len(results)


@cache
def _handlers() -> ctypes.CDLL:
    library = ctypes.CDLL(str(Path(_core.__file__).parent / "lib" / "libmanymat_xla.so"))
    library.manymat_xla_handler.restype = ctypes.c_void_p
    return library


@cache
def _registered_target(op: str, platform: str) -> str:
    name, where = f"manymat_{op}", PLATFORMS[platform]
    handler = _handlers().manymat_xla_handler(name.encode(), where.encode())
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(ctypes.c_void_p(handler)), platform=where)
    jax.ffi.register_ffi_target_as_batch_partitionable(name)
    return name


def kind_of(platform: str) -> int:
    return list(PLATFORMS).index(platform)


def workspace_bytes(op: str, platform: str, context: Any) -> int:
    if platform == "cpu":
        return 0
    a, result = context.avals_in[0], context.avals_out[1 if op == "qr" else 0]
    number = TYPES.index(a.dtype.name)
    return _core.workspace_bytes(op, kind_of(platform), number, a.shape, result.shape)


def shards(context: Any) -> int:
    """Among how many devices XLA may yet divide the call."""
    axes = context.module_context.axis_context
    if hasattr(axes, "num_devices"):
        return int(axes.num_devices)
    return math.prod(n for name, n in axes.mesh.shape.items() if name not in axes.manual_axes)


def default_platform() -> str:
    return str(xla_bridge.canonicalize_platform(jax.default_backend()))


def _is_cheap_to_expand(context: Any) -> bool:
    """XLA divides every buffer along the batch, or else gathers them all."""
    return all(math.prod(each.shape[-2:]) <= 32 * 32 for each in context.avals_in)


def _expanded(call: Call, *operands: Any) -> Any:
    batch = jax.lax.broadcast_shapes(*batch_shapes(call.op, operands))
    whole = (jax.numpy.broadcast_to(each, batch + each.shape[len(batch) :]) for each in operands)
    return _primitive.bind(*whole, call=call)


def _lower(platform: str | None, context: Any, *operands: Any, call: Call) -> Sequence[Any]:
    if stock := call.fallback and call.fallback(platform, context):
        lowered: Sequence[Any] = mlir.lower_fun(stock)(context, *operands, **dict(call.options))
        return lowered
    if platform is None:
        raise NotImplementedError(f"{call.op}: manymat runs on CPU, CUDA and ROCm devices")
    if not all(core.is_constant_shape(each.shape) for each in context.avals_in):
        raise NotImplementedError(f"{call.op}: manymat takes no symbolic shapes")
    results = list(context.avals_out)
    if all(each.size == 0 for each in results):
        return [mlir.full_like_aval(context, 0, each) for each in results]
    is_broadcast = len(set(batch_shapes(call.op, context.avals_in))) > 1
    if is_broadcast and shards(context) > 1 and _is_cheap_to_expand(context):
        expanded: Sequence[Any] = mlir.lower_fun(partial(_expanded, call))(context, *operands)
        return expanded
    if needed := workspace_bytes(call.op, platform, context):
        results.append(core.ShapedArray((needed,), np.uint8))
    overwritten = TARGETS[call.op].overwritten
    rule = linalg._linalg_ffi_lowering(
        _registered_target(call.op, platform),
        avals_out=results,
        operand_output_aliases={} if overwritten is None else {overwritten: 0},
        column_major=False,
        num_non_batch_dims=TARGETS[call.op].ranks[0],
        batch_partitionable=not needed and not is_broadcast,
    )
    flags = {name: True for name, value in call.options if value is True}
    return list(rule(context, *operands, **flags))[: len(context.avals_out)]


_primitive.def_impl(partial(dispatch.apply_primitive, _primitive))
_primitive.def_abstract_eval(_abstract_results)
checkify.error_checks[_primitive] = partial(checkify.nan_error_check, _primitive)
batching.fancy_primitive_batchers[_primitive] = _batch
for _platform in (None, *PLATFORMS):
    mlir.register_lowering(_primitive, partial(_lower, _platform), platform=_platform)
