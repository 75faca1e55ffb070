"""Puts manymat behind JAX's primitives and functions, and decides which calls it takes.

Installing checks that each hook point is there. Its results are compared with JAX's when a program
first reaches it on a platform, since `enable()` must not start JAX's back ends.
"""

import inspect
import math
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial, wraps
from importlib import import_module
from typing import Any

import jax
from jax._src.interpreters import mlir

from manymat import _core
from manymat._frameworks import TYPES, types_of
from manymat._switch import fits, require, require_close
from manymat.jax import _calls
from manymat.jax._served import (
    FUNCTIONS,
    PRIMITIVES,
    FunctionHook,
    Members,
    PrimitiveHook,
    members_of,
)

_fitting: dict[tuple[str, str], bool] = {}
_misfits: set[str] = set()


class _Test(threading.local):
    """In the thread that tests a hook: its op, and whether it is to take calls now."""

    op: str | None = None
    takes = False


_test = _Test()


def _compare(op: str, platform: str, ours: Any, theirs: Any, examples: Sequence[Any]) -> None:
    operands = jax.device_put(examples, jax.local_devices(backend=platform)[0])
    _test.op = op
    results = []
    for _test.takes, function in ((True, ours), (False, theirs)):
        # A new function, so that nothing comes from a cache.
        lowered = jax.jit(lambda *each, function=function: function(*each)).lower(*operands)
        require(not _test.takes or f"manymat_{op}" in lowered.as_text(), "its calls miss the hook")
        results.append(jax.tree.leaves(jax.device_get(lowered.compile()(*operands))))
    for got, expected in zip(*results, strict=True):
        require_close(got, expected)


def _fits(op: str, platform: str, *comparison: Any) -> bool:
    if (op, platform) not in _fitting:
        test = jax.disable_jit(False)(partial(_compare, op, platform, *comparison))
        _fitting[op, platform] = fits("JAX", f"{op} on {platform}", test)
    return _fitting[op, platform]


def _has_plain_types(op: str, operands: Sequence[Any]) -> bool:
    names = {each.dtype.name for each in operands}
    return len(names) == 1 and names <= ({"int32"} if op == "permutation" else set(types_of(op)))


def _has_plain_shapes(operands: Sequence[Any]) -> bool:
    return all(
        each.ndim < _calls.MOST_AXES and all(isinstance(n, int) and n > 0 for n in each.shape)
        for each in operands
    )


def _divides_by_batch(op: str, platform: str, context: Any, members: Members) -> bool:
    """Whether the call can follow its operands' shards, with nothing gathered."""
    axes = len(members.batch)
    return (
        all(each.shape[:axes] == members.batch for each in context.avals_in)
        and not any(any(each.sharding.spec[axes:]) for each in context.avals_in)
        and not _calls.workspace_bytes(op, platform, context)
    )


def _is_faster(op: str, platform: str, operand: Any, sizes: Sequence[int], count: float) -> bool:
    number = TYPES.index(operand.dtype.name)
    return _core.jax_is_slower(op, _calls.kind_of(platform), number, sizes, count)


def _takes(
    op: str, platform: str, force: bool, context: Any, describe: Callable[..., Members | None]
) -> bool:
    operands = context.avals_in
    if (
        # An exported program has to run without manymat.
        context.module_context.lowering_parameters.for_export
        or not _has_plain_types(op, operands)
        or not _has_plain_shapes(operands)
        or (members := describe(*operands)) is None
    ):
        return False
    shards = _calls.shards(context)
    count = math.prod(members.batch) / shards
    if shards > 1 and not _divides_by_batch(op, platform, context, members):
        return False
    # XLA can divide a product by rows, and only an explicit mesh says that it will not.
    if op == "matmul" and shards > 1 and not any(operands[0].sharding.spec):
        return False
    return force or _is_faster(op, platform, operands[0], members.sizes, count)


def _lower(
    hook: PrimitiveHook,
    platform: str,
    force: bool,
    stock: Callable[..., Any],
    context: Any,
    /,
    *operands: Any,
    **parameters: Any,
) -> Any:
    known = inspect.signature(hook.serve).parameters
    ours = {name: value for name, value in parameters.items() if name in known}
    describe = partial(hook.members, **ours)
    if any(value is not None for name, value in parameters.items() if name not in known):
        takes = False
    elif _test.op == hook.op:
        takes = _test.takes
    else:
        takes = _takes(hook.op, platform, force, context, describe) and _fits(
            hook.op, platform, hook.test, hook.test, hook.examples
        )
    if takes:
        return mlir.lower_fun(hook.serve)(context, *operands, **ours)
    return stock(context, *operands, **parameters)


def _hook_primitive(hook: PrimitiveHook, undo: ExitStack, force: bool) -> None:
    primitive = getattr(import_module(hook.module), hook.name)
    equations = jax.make_jaxpr(hook.test)(*hook.examples)
    require(primitive.name in str(equations), "its calls miss the hook")
    for platform in hook.platforms:
        rules = mlir._platform_specific_lowerings[platform]
        entry = rules.get(primitive) or mlir._lowerings[primitive]
        rule = partial(_lower, hook, platform, force, entry.rule)
        if primitive in rules:
            undo.callback(rules.__setitem__, primitive, entry)
        else:
            undo.callback(rules.pop, primitive, None)
        mlir.register_lowering(primitive, rule, platform, entry.inline)


class _Replacement:
    """Stands for one of JAX's functions until it is turned off: a program may have kept it."""

    def __init__(self, hook: FunctionHook, replaced: Callable[..., Any], force: bool) -> None:
        self._hook, self._replaced, self._force = hook, replaced, force
        self.is_on = True

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        hook = self._hook
        if named or not self.is_on or _test.op == hook.op or not self._may_take(arguments):
            return self._replaced(*arguments, **named)
        fused = partial(_calls.call, hook.op, fallback=self._fallback)
        return hook.serve(self._replaced, fused, *arguments)

    def _fits(self, platform: str) -> bool:
        hook = self._hook
        ours = partial(hook.serve, self._replaced, partial(_calls.call, hook.op))
        return _fits(hook.op, platform, ours, self._replaced, hook.examples)

    def _may_take(self, arguments: Sequence[Any]) -> bool:
        """While it is traced, a call has no platform yet, and `vmap` may give it more members."""
        op = self._hook.op
        if len(arguments) != len(self._hook.examples):
            return False
        if not all(isinstance(each, jax.Array) for each in arguments):
            return False
        a, *others = operands = [jax.typeof(each) for each in arguments]
        if not (_has_plain_types(op, operands) and _has_plain_shapes(operands)):
            return False
        if a.ndim < 2 or a.shape[-1] != a.shape[-2] or any(a.sharding.spec[-2:]):
            return False
        if any(a.ndim != 2 or b.ndim not in (1, 2) or b.shape[0] != a.shape[0] for b in others):
            return False
        platform = _calls.default_platform()
        sizes = (*a.shape[-2:], len(others))
        # A solve that is declined later factors again for its gradient, which only small ones may.
        count = 1 if others and a.shape[0] > 32 else math.inf
        return (
            platform in _calls.PLATFORMS
            and not any(any(b.sharding.spec) for b in others)
            and (self._force or _is_faster(op, platform, a, sizes, count))
            and self._fits(platform)
        )

    def _fallback(self, platform: str | None, context: Any) -> Callable[..., Any] | None:
        op = self._hook.op
        if (
            platform
            and self.is_on
            and _takes(op, platform, self._force, context, members_of)
            and self._fits(platform)
        ):
            return None
        return partial(self._hook.stock, self._replaced)


def _hook_function(hook: FunctionHook, undo: ExitStack, force: bool) -> None:
    modules = [import_module(name) for name in hook.modules]
    replaced = getattr(modules[0], hook.name)
    require(
        len(inspect.signature(replaced).parameters) == len(hook.examples),
        f"the parameters of {hook.name} are {inspect.signature(replaced)}",
    )
    replacement = _Replacement(hook, replaced, force)
    undo.callback(setattr, replacement, "is_on", False)
    function = wraps(replaced, updated=())(lambda *given, **named: replacement(*given, **named))
    if hasattr(replaced, "lower"):
        function = jax.jit(function)
    for module in modules:
        undo.callback(setattr, module, hook.name, getattr(module, hook.name))
        setattr(module, hook.name, function)


def install(undo: ExitStack, force: bool) -> None:
    undo.callback(jax.clear_caches)
    hooks: list[tuple[str, Callable[[], None]]] = [
        *((hook.op, partial(_hook_primitive, hook, undo, force)) for hook in PRIMITIVES),
        *((hook.op, partial(_hook_function, hook, undo, force)) for hook in FUNCTIONS),
    ]
    _misfits.update(op for op, hook in hooks if op not in _misfits and not fits("JAX", op, hook))
    jax.clear_caches()
