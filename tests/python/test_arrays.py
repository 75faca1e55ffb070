import tracemalloc

import numpy as np
import pytest
from matrices import assert_close, random, well_conditioned

import manymat as mm


def unaligned(a):
    memory = np.zeros(a.nbytes + 1, np.uint8)
    memory[1:] = np.frombuffer(a.tobytes(), np.uint8)
    return memory[1:].view(a.dtype).reshape(a.shape)


def record_field(a):
    records = np.zeros(a.shape, [("value", a.dtype), ("label", "i4")])
    records["value"] = a
    return records["value"]


class Subclass(np.ndarray):
    pass


class BareDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_an_object_with_only_dlpack_is_read():
    assert mm.cholesky(BareDLPack(np.array([[9.0]]))).tolist() == [[3]]


FORMS = {
    "fortran": np.asfortranarray,
    "transposed": lambda a: np.ascontiguousarray(a.mT).mT,
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "sliced": lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "unaligned": unaligned,
    "record field": record_field,
    "subclass": lambda a: a.view(Subclass),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("n", [3, 10])
def test_every_form_of_array_gives_the_same_result(form, dtype, n):
    a, b = well_conditioned((21, n, n), dtype), random((21, n, n), dtype)
    pivots = mm.lu_factor(b)[1]
    for call in (
        lambda f: mm.matmul(f(a), f(b)),
        lambda f: mm.cholesky(f(a)),
        lambda f: mm.lu_factor(f(b))[0],
        lambda f: mm.lu_solve((f(a), f(pivots)), f(b)),
        lambda f: mm.solve_triangular(f(a), f(b)),
        lambda f: mm.qr(f(b)).Q,
    ):
        np.testing.assert_array_equal(call(form), call(np.array), strict=True)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("float32", "float64"),
        ("float32", "complex64"),
        ("float64", "complex64"),
        ("int32", "int32"),
        ("int8", "float32"),
        ("bool", "uint8"),
    ],
)
def test_types_combine_as_in_numpy_linalg(arrays, left, right):
    a, b = np.eye(2, dtype=left), np.ones((2, 2), right)
    x = arrays.numpy(mm.solve_triangular(arrays(a), arrays(b)))
    np.testing.assert_array_equal(x, np.linalg.solve(a, b), strict=True)


def test_a_list_joins_the_other_operands_framework(arrays):
    assert arrays.numpy(mm.matmul([[1, 2]], arrays(np.eye(2)))).tolist() == [[1, 2]]


@pytest.mark.parametrize("n", [3, 12, 50])
def test_out_may_be_any_input(arrays, n):
    a, b = well_conditioned((9, n, n)), random((9, n, n))
    for call in (
        mm.matmul,
        mm.solve_triangular,
        lambda a, b, out=None: mm.lu_solve((a, list(range(n))), b, out=out),
        lambda a, _, out=None: mm.cholesky(a, upper=True, out=out),
        lambda _, b, out=None: mm.qr(b, "r", out=out),
    ):
        expected = arrays.numpy(call(arrays(a), arrays(b)))
        for index, transposed in ((0, False), (1, False), (1, True)):
            inputs = arrays(a), arrays(b)
            out = inputs[index].mT if transposed else inputs[index]
            assert call(*inputs, out=out) is out
            assert_close(arrays.numpy(out), expected)


def test_out_may_overlap_an_input_in_part(arrays):
    a = well_conditioned((40, 3, 3))
    memory = arrays(a)
    mm.cholesky(memory[:-1], out=memory[1:])
    assert_close(arrays.numpy(memory)[1:], np.linalg.cholesky(a[:-1]))


@pytest.mark.parametrize("name", [name for name in FORMS if name != "read-only"])
def test_out_may_have_any_form(name):
    a = well_conditioned((5, 4, 4))
    out = FORMS[name](np.zeros_like(a))
    assert mm.cholesky(a, out=out) is out
    np.testing.assert_array_equal(out, mm.cholesky(a))


def test_a_broadcast_operand_is_not_expanded_even_to_change_its_type():
    a = random((64, 256, 1, 20))
    b = np.broadcast_to(random((256, 20, 20), "float32"), (64, 256, 20, 20))
    tracemalloc.start()
    product = mm.matmul(a, b)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * product.nbytes
    assert_close(product, a @ b)


def test_a_zero_stride_batch_is_all_equal():
    factors = mm.cholesky(np.broadcast_to([[4.0, 2.0], [2.0, 10.0]], (524_281, 2, 2)))
    assert (factors == [[2, 0], [1, 3]]).all()
