"""Puts the kernels of adapters/python/torch in PyTorch's dispatcher.

They sit at the last key before the device's, so PyTorch's own kernels stay registered, and a call
that is declined reaches them without the GIL. `solve`, `det` and `slogdet` also return their LU
factors to autograd, and make those through the hooked ops. Their fused kernels therefore sit before
autograd, and take only calls that need no gradient.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from functools import cache, partial, reduce
from operator import or_
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch

from manymat import _core
from manymat._frameworks import TYPES
from manymat._switch import definite_example, example, fits, require, require_close, warn

Example = tuple[tuple[Any, ...], dict[str, Any]]


class Hook(NamedTuple):
    op: str
    out: str | None  # The `out=` overload.
    parameters: str
    examples: Callable[[], list[Example]]
    precedes_autograd: bool = False


def _given(*arguments: Any, **options: Any) -> Example:
    return arguments, options


def _matrices(*shape: int) -> Any:
    return torch.from_numpy(example(2, *shape))


def _definite() -> Any:
    return torch.from_numpy(definite_example(2, 3, 3))


def _lu_solve_examples() -> list[Example]:
    lu, pivots, _ = torch.linalg.lu_factor_ex(_matrices(3, 3))
    return [
        _given(lu, pivots, _matrices(3, 2), adjoint=True),
        _given(lu, pivots, _matrices(2, 3), left=False),
    ]


def _triangular_examples() -> list[Example]:
    return [
        _given(_definite(), _matrices(3, 2), upper=False),
        _given(_definite().mH, _matrices(2, 3), upper=True, left=False, unitriangular=True),
    ]


HOOKS = (
    Hook("bmm", "out", "self, mat2", lambda: [_given(_matrices(3, 2).mH, _matrices(3, 4))]),
    Hook(
        "linalg_cholesky_ex",
        "L",
        "self, *upper=False, *check_errors=False",
        lambda: [_given(_definite()), _given(_definite(), upper=True)],
    ),
    Hook(
        "_cholesky_solve_helper",
        None,
        "self, A, upper",
        lambda: [_given(_matrices(3, 2), _definite(), upper) for upper in (False, True)],
    ),
    Hook(
        "linalg_lu_factor_ex",
        "out",
        "A, *pivot=True, *check_errors=False",
        lambda: [_given(_matrices(4, 3))],
    ),
    Hook("linalg_lu_solve", "out", "LU, pivots, B, *left=True, *adjoint=False", _lu_solve_examples),
    Hook(
        "linalg_solve_triangular",
        "out",
        "self, B, *upper, *left=True, *unitriangular=False",
        _triangular_examples,
    ),
    Hook("linalg_inv_ex", "inverse", "A, *check_errors=False", lambda: [_given(_matrices(3, 3))]),
    Hook("geqrf", "a", "self", lambda: [_given(_matrices(4, 3))]),
    Hook(
        "linalg_qr",
        "out",
        "A, mode=reduced",
        lambda: [_given(_matrices(4, 3), *mode) for mode in ([], ["complete"], ["r"])],
    ),
    Hook(
        "linalg_solve_ex",
        None,
        "A, B, *left=True, *check_errors=False",
        lambda: [_given(_matrices(3, 3), b) for b in (_matrices(3, 2), _matrices(3, 2)[..., 0])],
        precedes_autograd=True,
    ),
    Hook("linalg_det", None, "A", lambda: [_given(_matrices(3, 3))], precedes_autograd=True),
    Hook("linalg_slogdet", None, "A", lambda: [_given(_matrices(3, 3))], precedes_autograd=True),
)


def key_set(*names: str) -> Any:
    return reduce(or_, (torch.DispatchKeySet(getattr(torch.DispatchKey, name)) for name in names))


def _redo_failed(a: Any, upper: bool, factor: Any, info: Any) -> None:
    if (failed := info != 0).any():
        stock = torch.ops.aten.linalg_cholesky_ex.default.redispatch
        factor[failed], info[failed] = stock(key_set("CPU"), a[failed], upper=upper)


@cache
def _found() -> SimpleNamespace:
    """What the hooks use of PyTorch."""
    plain = ["CPU", "CUDA", "BackendSelect", "ADInplaceOrView", "Conjugate", "Negative"]
    plain += ["AutogradCPU", "AutogradCUDA", "AutocastCPU", "AutocastCUDA"]
    return SimpleNamespace(
        exchange=torch.Tensor.__dlpack_c_exchange_api__,
        empty_strided=torch.empty_strided,
        empty_strided_on_host=torch._C._dynamo.guards._empty_strided_cpu,  # Three times as fast.
        bits_of=torch.DispatchKeySet.raw_repr,
        dtypes=tuple(getattr(torch, name) for name in TYPES),
        keys_of=torch._C._dispatch_keys,
        set_conj=torch._C._set_conj,
        get_num_threads=torch.get_num_threads,
        is_grad_enabled=torch.is_grad_enabled,
        forward_ad=torch.autograd.forward_ad,
        scoped_library=torch.library._scoped_library,
        redo_failed=_redo_failed,
        warn=cache(lambda why: warn(f"PyTorch's own code serves this call: {why}")),
        plain_keys=key_set(*plain).raw_repr(),
        conjugate_key=key_set("Conjugate").raw_repr(),
        negative_key=key_set("Negative").raw_repr(),
    )


def _route(precedes_autograd: bool, keys: Any) -> tuple[bool, Any]:
    is_plain = keys.raw_repr() & ~_found().plain_keys == 0
    # A composite op has one kernel for all keys, which dispatches its own calls afresh.
    onward = key_set("CPU") if precedes_autograd else keys.remove(torch.DispatchKey.BackendSelect)
    return is_plain, onward


def _keys(hook: Hook) -> tuple[str, ...]:
    return ("AutogradCPU", "AutogradCUDA") if hook.precedes_autograd else ("BackendSelect",)


def _overloads(hook: Hook) -> Iterator[Any]:
    packet = getattr(torch.ops.aten, hook.op)
    yield packet.default
    if hook.out is not None:
        yield getattr(packet, hook.out)


def _outs(overload: Any) -> tuple[str, ...]:
    return tuple(argument.name for argument in overload._schema.arguments if argument.is_out)


def _kernel(hook: Hook, overload: Any, force: bool) -> _core.TorchKernel:
    return _core.TorchKernel(
        _found(),
        hook.op,
        _outs(overload),
        force,
        partial(_route, hook.precedes_autograd),
        overload._handle.redispatch_boxed,
        hook.precedes_autograd,
    )


def _parameters(overload: Any) -> str:
    return ", ".join(
        "*" * each.kwarg_only + each.name + f"={each.default_value}" * each.has_default_value()
        for each in overload._schema.arguments
        if not each.is_out
    )


def _as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


def _require_same(ours: Any, theirs: Any) -> None:
    require(ours is not None, "manymat declined a test call")
    for got, expected in zip(_as_tuple(ours), _as_tuple(theirs), strict=True):
        require_close(got.numpy(force=True), expected.numpy(force=True))
        require(
            (got.stride(), got.is_conj()) == (expected.stride(), expected.is_conj()),
            "its results have other strides than manymat gives them",
        )


def _test_place(hook: Hook, overload: Any) -> None:
    found = _parameters(overload)
    require(found == hook.parameters, f"its parameters are ({found})")
    keys = (*_keys(hook), "CPU", "CUDA") if hook.precedes_autograd else _keys(hook)
    require(
        not any(torch._C._dispatch_has_kernel_for_dispatch_key(overload.name(), k) for k in keys),
        "another kernel is in manymat's place",
    )


def _test_declining(kernel: _core.TorchKernel, stock: Any, given: Example) -> None:
    """A call without elements is declined, and reaches PyTorch's kernel."""
    arguments, options = given
    empty = [each[:0].resolve_conj() if torch.is_tensor(each) else each for each in arguments]
    keys = key_set("BackendSelect", "CPU")
    _require_same(kernel(keys, *empty, **options), stock(*empty, **options))


def _test_keeping_gradients(kernel: _core.TorchKernel, given: Example) -> None:
    first, *others = given[0]
    results = kernel(key_set("AutogradCPU", "CPU"), first.clone().requires_grad_(), *others)
    require(_as_tuple(results)[0].requires_grad, "manymat would drop its gradient")
    forward_ad = torch.autograd.forward_ad
    # The level is shared by all threads, and the caller may be in it already.
    with forward_ad.dual_level() if forward_ad._current_level < 0 else nullcontext():
        require(forward_ad._current_level >= 0, "manymat would drop its tangent")


def _test(hook: Hook) -> None:
    stock = next(_overloads(hook))
    examples = hook.examples()
    for overload in _overloads(hook):
        _test_place(hook, overload)
        kernel = _kernel(hook, overload, force=True)
        for arguments, options in examples:
            theirs = stock(*arguments, **options)
            if names := _outs(overload):
                theirs = tuple(each.resolve_conj() for each in _as_tuple(theirs))
                options = options | dict(zip(names, map(torch.zeros_like, theirs), strict=True))
            _require_same(kernel.serve(*arguments, **options), theirs)
    kernel = _kernel(hook, stock, force=True)
    _test_declining(kernel, stock, examples[0])
    if hook.precedes_autograd:
        _test_keeping_gradients(kernel, examples[0])


@cache
def fitting_hooks() -> list[Hook]:
    return [hook for hook in HOOKS if fits("PyTorch", hook.op, partial(_test, hook))]


@cache
def forced_kernels() -> dict[Any, _core.TorchKernel]:
    """By ATen overload, for the ops that come after autograd."""
    return {
        overload: _kernel(hook, overload, force=True)
        for hook in fitting_hooks()
        if not hook.precedes_autograd
        for overload in _overloads(hook)
    }


def install(undo: ExitStack, force: bool) -> None:
    if not (hooks := fitting_hooks()):
        return
    library = undo.enter_context(_found().scoped_library("aten", "IMPL"))
    for hook in hooks:
        for overload in _overloads(hook):
            for key in _keys(hook):
                library.impl(overload, _kernel(hook, overload, force), key, with_keyset=True)
