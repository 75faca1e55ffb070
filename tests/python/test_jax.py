import itertools
import re
import subprocess
import sys
import warnings

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import numpy as np
import pytest
from conftest import served
from jax import lax
from jax._src.interpreters import mlir
from jax.experimental import checkify
from jax.sharding import AxisType, NamedSharding
from matrices import assert_close, random, well_conditioned

import manymat as mm
from manymat.jax import _calls, _hooks

pytestmark = pytest.mark.usefixtures("jax_device")


def model(a, b):
    """Goes through every op that has a derivative, for one matrix."""
    factor = jnp.linalg.cholesky(a @ a.conj().T + jnp.eye(len(a)))
    x = jsl.cho_solve((factor, True), b) + jnp.linalg.inv(a) @ jnp.linalg.qr(b).Q
    x = jsl.lu_solve(jsl.lu_factor(factor.T), jnp.linalg.solve(a, x), trans=2)
    return abs(x).sum() + abs(jnp.linalg.det(a)) + jnp.linalg.slogdet(factor).logabsdet


EVERY_OP = ("cholesky", "solve_triangular", "lu_factor", "qr", "solve")


def run(function, *arguments):
    return jax.block_until_ready(jax.jit(lambda *each: function(*each))(*arguments))


def assert_as_stock(function, *arguments, reaching=(), force=True):
    expected = jax.tree.leaves(run(function, *arguments))
    with mm.jax.enable(force=force), served(*reaching):
        results = jax.tree.leaves(run(function, *arguments))
    for got, each in zip(results, expected, strict=True):
        assert got.dtype == each.dtype
        if got.dtype.kind == "i":
            np.testing.assert_array_equal(got, each)
        else:
            assert_close(np.asarray(got), np.asarray(each), epsilons=1000)


def general(*shape, dtype="float64"):
    """Well conditioned, and in need of pivoting."""
    return np.roll(well_conditioned(shape, dtype), 1, -2) + random(shape, dtype)


def test_factorisations(dtype):
    def factor(a, square, tall):
        return [
            jnp.linalg.cholesky(a, upper=True),
            lax.linalg.cholesky(a + jnp.triu(square, 1), symmetrize_input=False),
            [lax.linalg.lu(each) for each in (square, square[..., :3], square[..., :3, :])],
            [
                jnp.linalg.qr(each, mode)
                for each in (tall, tall.mT)
                for mode in ("reduced", "complete", "raw")
            ],
        ]

    arguments = well_conditioned((2, 3, 5, 5), dtype), general(2, 3, 5, 5, dtype=dtype)
    assert_as_stock(
        factor, *arguments, random((4, 6, 3), dtype), reaching=("cholesky", "lu_factor", "qr")
    )


def test_solves_and_determinants(dtype):
    def solve(a, b):
        return [
            [jnp.linalg.solve(a, each) for each in (b, b[0], b[0, :, 0], a[:, None])],
            jnp.linalg.solve(a[0], b),
            jsl.solve(a[0] @ a[0].conj().T, b[0], assume_a="pos"),
            [jnp.linalg.inv(a), jsl.inv(a[0]), jnp.linalg.det(a), jnp.linalg.slogdet(a)],
        ]

    arguments = general(3, 5, 5, dtype=dtype) / 20, random((3, 5, 2), dtype)
    assert_as_stock(solve, *arguments, reaching=("solve", "inv", "slogdet", "cholesky"))


def test_every_kind_of_triangular_solve(dtype):
    names = ("left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal")

    def solve(a, b):
        return [
            lax.linalg.triangular_solve(
                a, b if flags[0] else b.mT, **dict(zip(names, flags, strict=True))
            )
            for flags in itertools.product((False, True), repeat=len(names))
        ]

    a = random((3, 4, 4), dtype) + 3 * np.eye(4, dtype=dtype)
    assert_as_stock(solve, a, random((3, 4, 2), dtype), reaching=["solve_triangular"])


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
def test_products(dtype):
    def multiply(a):
        shapes = {1: a[..., 0, 0], 2: a[..., 0], 3: a, 4: a[..., None] * a[..., None, :]}
        plain = [
            "bik,bkj->bij",
            "bki,bjk->bij",
            "bik,bk->bi",
            "bk,bkj->bj",
            "bk,bk->b",
            "bi,bj->bij",
            "b,bj->bj",
        ]
        others = ["ibk,kbj->bij", "bijk,bjk->bi", "bijk,bkl->bijl", "bij,bkl->bijkl"]
        return [
            jnp.einsum(
                each, *(shapes[len(x)] for x in each.split("->")[0].split(",")), precision="highest"
            )
            for each in plain + others
        ]

    a = np.random.default_rng(0).integers(-3, 4, (2, 4, 4, 4))
    a = (a[0] + 1j * a[1] if dtype == "complex128" else a[0]).astype(dtype)
    expected = run(multiply, a)
    with mm.jax.enable(force=True), served("matmul"):
        results = run(multiply, a)
    for got, each in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got, each, strict=True)


def scan(f):
    return lambda a, b: lax.scan(lambda total, x: (total + f(*x), total), 0.0, (a, b))[0]


@pytest.mark.parametrize(
    ("transform", "dtype"),
    [
        (lambda f: jax.vmap(jax.grad(f, (0, 1))), "float64"),
        (lambda f: jax.vmap(jax.grad(f, (0, 1))), "complex128"),
        (lambda f: lambda a, b: jax.jvp(jax.vmap(f), (a, b), (a.mT, b)), "complex128"),
        (lambda f: lambda a, b: jax.hessian(f)(a[0], b[0]), "float64"),
        (
            lambda f: (
                lambda a, b: jax.vmap(jax.vmap(f, (None, 2)), (0, None))(a, jnp.moveaxis(b, 0, 2))
            ),
            "float64",
        ),
        (lambda f: jax.grad(scan(jax.checkpoint(f))), "float64"),
    ],
    ids=["grad", "complex-grad", "jvp", "hessian", "vmap", "scan"],
)
def test_transformations(transform, dtype):
    arguments = general(3, 4, 4, dtype=dtype) / 16, random((3, 4, 2), dtype)
    assert_as_stock(transform(model), *arguments, reaching=EVERY_OP)


def test_the_gradient_of_a_singular_determinant():
    a = np.diag([1.0, 2, 3, 0]), np.diag([0.0, 2, 0, 1]), np.eye(4)
    assert_as_stock(jax.vmap(jax.grad(jnp.linalg.det)), np.array(a))


def test_large_batches_are_served_by_default_and_large_matrices_are_not():
    arguments = general(10_000, 4, 4) / 16, random((10_000, 4, 2))
    assert_as_stock(
        jax.vmap(model), *arguments, reaching=(*EVERY_OP, "inv", "slogdet", "matmul"), force=False
    )
    large = jax.ShapeDtypeStruct((1, 1100, 1100), "float32")
    with mm.jax.enable():
        text = jax.jit(jax.vmap(jax.grad(model))).lower(large, large).as_text()
    assert set(re.findall(r"@manymat_(\w+)", text)) <= {"permutation"}


def test_past_32_the_workspace_is_a_result():
    def work(a):
        return jnp.linalg.solve(a, a.mT), jnp.linalg.inv(a), jnp.linalg.det(a), jnp.linalg.qr(a)

    assert_as_stock(work, general(3, 40, 40) / 160, reaching=("solve", "inv", "slogdet", "qr"))


def test_a_failed_member_is_nan_and_alone():
    a = np.array([np.eye(3), np.ones((3, 3)), 4 * np.eye(3)])
    with mm.jax.enable(force=True), served("cholesky", "inv"):
        factor, inverse = jax.device_get([jnp.linalg.cholesky(a), jnp.linalg.inv(a)])
    np.testing.assert_array_equal(factor, jnp.linalg.cholesky(a))
    np.testing.assert_array_equal(inverse, [a[0], a[1] * np.nan, a[2] / 16])


def test_a_triangle_padded_with_zeros_keeps_its_solved_part():
    a = np.pad(well_conditioned((20, 3, 3)), [(0, 0), (0, 2), (0, 2)])
    assert_as_stock(lambda b: jsl.solve_triangular(a, b, lower=True)[:, :3], random((20, 5, 2)))


def test_checkify_sees_a_nan():
    with mm.jax.enable(force=True), served("inv"):
        error, _ = checkify.checkify(jnp.linalg.inv, checkify.float_checks)(np.zeros((2, 3, 3)))
        assert "nan generated" in error.get()


def test_bad_arguments_get_stock_errors():
    a = jnp.ones((2, 3, 4))
    for call in (
        lambda: jnp.linalg.inv(a),
        lambda: jnp.linalg.solve(a, a),
        lambda: jnp.linalg.inv([[1.0]]),
    ):
        with pytest.raises((TypeError, ValueError)) as stock:
            call()
        with (
            mm.jax.enable(force=True),
            pytest.raises(stock.type, match=re.escape(str(stock.value)[:30])),
        ):
            call()


def has_collectives(compiled):
    return re.search("all-gather|all-reduce|all-to-all|collective-permute", compiled.as_text())


@pytest.mark.parametrize("kind", ["auto", "explicit", "manual"])
def test_a_sharded_batch_needs_no_collectives(kind):
    axis_type = AxisType.Explicit if kind == "explicit" else AxisType.Auto
    mesh = jax.make_mesh((2,), ("x",), (axis_type,), devices=jax.devices("cpu"))

    def work(a, b):
        x, pull_back = jax.vjp(lambda a, b: jnp.linalg.solve(a, b), a, b)
        return x, pull_back(b), jnp.linalg.inv(a), lax.linalg.lu(a), a @ b

    arguments = general(8, 4, 4), random((8, 4, 2))
    expected = jax.tree.leaves(run(work, *arguments))
    if kind == "manual":
        work = jax.shard_map(work, mesh=mesh, in_specs=jax.P("x"), out_specs=jax.P("x"))
    sharded = jax.device_put(arguments, NamedSharding(mesh, jax.P("x")))
    with mm.jax.enable(force=True), served("solve", "inv", "lu_factor"):
        compiled = jax.jit(work).lower(*sharded).compile()
        results = jax.tree.leaves(jax.block_until_ready(compiled(*sharded)))
    assert not has_collectives(compiled)
    assert ("matmul" in mm.call_counts()) == (kind != "auto")
    for got, each in zip(results, expected, strict=True):
        assert got.sharding.spec[0] == "x"
        np.testing.assert_allclose(got, each, atol=1e-13)


@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit], ids=str)
def test_a_shared_matrix_serves_sharded_right_hand_sides(axis_type):
    mesh = jax.make_mesh((2,), ("x",), (axis_type,), devices=jax.devices("cpu"))
    a, b = general(4, 4), random((8, 4, 2))
    sharded = jax.device_put(
        (a, b), (NamedSharding(mesh, jax.P()), NamedSharding(mesh, jax.P("x")))
    )
    with served("solve"):
        compiled = jax.jit(mm.solve).lower(*sharded).compile()
        assert_close(np.asarray(compiled(*sharded)), np.linalg.solve(a, b))
    assert not has_collectives(compiled)
    if axis_type == AxisType.Auto:
        with mm.jax.enable(force=True):
            assert_close(np.asarray(run(jnp.linalg.solve, *sharded)), np.linalg.solve(a, b))


@pytest.mark.parametrize("batch", ["3", "members"])
def test_an_exported_program_has_no_call_to_manymat(batch):
    a, b = general(3, 4, 4), random((3, 4, 2))
    (members,) = jax.export.symbolic_shape(batch)
    shapes = [jax.ShapeDtypeStruct((members, 4, n), "float64") for n in (4, 2)]
    with mm.jax.enable(force=True):
        exported = jax.export.export(jax.jit(jax.vmap(model)))(*shapes)
    assert "@manymat" not in exported.mlir_module()
    assert_close(np.asarray(exported.call(a, b)), np.asarray(run(jax.vmap(model), a, b)))


@pytest.mark.parametrize("platform", ["cuda", "rocm"])
def test_gpu_platforms_lower_to_the_custom_calls(monkeypatch, platform):
    monkeypatch.setattr(_hooks, "_fits", lambda *_: True)
    shapes = [jax.ShapeDtypeStruct((10_000, 8, n), "float32") for n in (8, 4)]
    with mm.jax.enable():
        lowered = jax.jit(jax.vmap(model)).trace(*shapes).lower(lowering_platforms=(platform,))
    targets = set(re.findall(r"@manymat_(\w+)", lowered.as_text()))
    assert targets == {*EVERY_OP, "inv", "slogdet", "matmul"}


def test_a_command_buffer_holds_the_calls(jax_device):
    if jax_device.platform == "cpu":
        pytest.skip("command buffers are for GPUs")

    def work(a):
        for _ in range(4):
            a = jnp.linalg.inv(a @ a.mT + jnp.eye(8))
        return a

    a = jnp.asarray(general(10_000, 8, 8) / 32)
    options = {"xla_gpu_graph_min_graph_size": 1}
    with mm.jax.enable():
        compiled = jax.jit(work).lower(a).compile(options)
        for _ in range(4):
            compiled(a).block_until_ready()
        # Replaying a graph runs no handler, unless its buffers have moved.
        mm.reset_call_counts()
        results = [jax.device_get(compiled(a)) for _ in range(20)]
    assert "manymat_inv" in compiled.as_text()
    assert mm.call_counts().get("inv", 0) < 4 * 20
    assert_close(results[-1], np.asarray(run(work, a)))


def test_an_error_travels_through_xla():
    a = np.ones((2, 3, 4), "float32")
    with mm.jax.enable(force=True):
        jnp.linalg.inv(np.eye(3))
    with pytest.raises(jax.errors.JaxRuntimeError, match="manymat: inv: expected a to be square"):
        jax.ffi.ffi_call("manymat_inv", jax.typeof(a))(a).block_until_ready()


def test_disable_restores_jax():
    def state():
        rules = {name: dict(each) for name, each in mlir._platform_specific_lowerings.items()}
        return (
            rules,
            vars(jnp.linalg).copy(),
            vars(jax._src.numpy.linalg).copy(),
            jax._src.lax.linalg._solve,
        )

    a = general(3, 4, 4)
    compiled = jax.jit(jnp.linalg.qr)
    compiled(a)
    before = state()
    with mm.jax.enable(force=True):
        kept = jnp.linalg.inv
        with served("qr", "inv"):
            jax.block_until_ready([compiled(a), kept(a)])
    assert state() == before
    mm.reset_call_counts()
    jax.block_until_ready([compiled(a), kept(a)])
    assert mm.call_counts() == {}


@pytest.mark.parametrize(
    ("misfit", "why"),
    [
        ({"name": "gone_p"}, "AttributeError"),
        ({"serve": lambda a: [a]}, "its calls miss the hook"),
        ({"serve": lambda a: [2 * _calls.call("cholesky", a)[0]]}, "its results differ"),
    ],
)
def test_an_op_that_does_not_fit_stays_on_stock_with_one_warning(monkeypatch, misfit, why):
    hooks = [h._replace(**misfit) if h.op == "cholesky" else h for h in _hooks.PRIMITIVES]
    monkeypatch.setattr(_hooks, "PRIMITIVES", hooks)
    monkeypatch.setattr(_hooks, "_fitting", {})
    monkeypatch.setattr(_hooks, "_misfits", set())
    a = well_conditioned((3, 4, 4))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            assert_as_stock(lambda a: jnp.linalg.inv(jnp.linalg.cholesky(a)), a, reaching=["inv"])
    assert "cholesky" not in mm.call_counts()
    assert len(caught) == 1
    assert re.search(f"cholesky .*stays on JAX's own code: {why}", str(caught[0].message))


def test_enabling_is_quiet_and_starts_no_back_end():
    code = """
import manymat as mm, sys
mm.jax.enable()
import jax
jax.config.update("jax_num_cpu_devices", 3)
print(len(jax.devices("cpu")), "torch" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-Werror", "-c", code], capture_output=True, text=True)
    assert (result.stdout, result.returncode) == ("3 False\n", 0), result.stderr
