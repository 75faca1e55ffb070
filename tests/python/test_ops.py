import itertools

import numpy as np
import pytest
import scipy.linalg
from matrices import assert_close, random, well_conditioned

import manymat as mm


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 3, 4), (5, 4, 2)),
        ((2, 1, 9, 9), (3, 9, 9)),
        ((4,), (5, 4, 2)),
        ((5, 3, 4), (4,)),
        ((0, 3, 3), (3, 3)),
        ((2, 3, 0), (2, 0, 4)),
        ((70, 90), (90, 80)),
    ],
)
def test_matmul_is_numpys(arrays, dtype, left, right):
    a, b = random(left, dtype), random(right, dtype, seed=2)
    product = arrays.numpy(mm.matmul(arrays(a), arrays(b)))
    assert product.dtype == dtype
    assert_close(product, a @ b)


def test_two_vectors_give_a_scalar():
    product = mm.matmul([1.0, 2.0], [3.0, 4.0])
    assert type(product) is np.float64
    assert product == 11


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("shape", [(3, 3), (2, 5, 7, 7), (2, 40, 40), (0, 3, 3), (4, 0, 0)])
def test_cholesky_is_numpys(arrays, dtype, upper, shape):
    a = well_conditioned(shape, dtype)
    one_triangle = np.triu(a) if upper else np.tril(a)
    factor = arrays.numpy(mm.cholesky(arrays(one_triangle), upper=upper))
    assert_close(factor, np.linalg.cholesky(a, upper=upper))


@pytest.mark.parametrize("shape", [(3, 3), (6, 4), (4, 9), (35, 35)])
def test_lu_factor_is_scipys(arrays, dtype, shape):
    a = random((3, *shape), dtype)
    lu, pivots = map(arrays.numpy, mm.lu_factor(arrays(a)))
    assert pivots.dtype == np.int32
    for member in range(3):
        expected_lu, expected_pivots = scipy.linalg.lu_factor(a[member])
        assert pivots[member].tolist() == expected_pivots.tolist()
        assert_close(lu[member], expected_lu)


@pytest.mark.parametrize("trans", [0, 1, 2, "N", "T", "C"])
@pytest.mark.parametrize("right", [(6,), (6, 1), (2, 1, 6, 9)])
def test_lu_solve_is_numpys_solve(arrays, dtype, trans, right):
    a = well_conditioned((3, 6, 6), dtype)[:, [2, 0, 5, 1, 4, 3]]
    b = random(right, dtype)
    x = mm.lu_solve(mm.lu_factor(arrays(a)), arrays(b), trans=trans)
    solved = {0: a, "N": a, 1: a.mT, "T": a.mT}.get(trans, a.conj().mT)
    assert_close(arrays.numpy(x), np.linalg.solve(solved, b))


@pytest.mark.parametrize("is_vector", [False, True])
def test_solve_triangular_takes_every_option(arrays, dtype, is_vector):
    a = well_conditioned((3, 5, 5), dtype) / 16
    for lower, trans, unit, left in itertools.product(
        [False, True], range(3), [False, True], [False, True]
    ):
        triangle = np.tril(a) if lower else np.triu(a)
        if unit:
            triangle[:, range(5), range(5)] = 1
        inverse = np.linalg.inv([triangle, triangle.mT, triangle.conj().mT][trans])
        b = random((5,) if is_vector else (5, 2) if left else (2, 5), dtype)
        x = mm.solve_triangular(
            arrays(a), arrays(b), lower=lower, trans=trans, unit_diagonal=unit, left=left
        )
        assert_close(arrays.numpy(x), inverse @ b if left else b @ inverse)


@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
@pytest.mark.parametrize("shape", [(3, 3), (2, 7, 3), (2, 3, 7), (2, 60, 3), (0, 4, 2), (2, 3, 0)])
def test_qr_is_numpys(arrays, dtype, mode, shape):
    a = random(shape, dtype)
    got, expected = mm.qr(arrays(a), mode), np.linalg.qr(a, mode)
    if mode == "r":
        got, expected = [got], [expected]
    for part, expected_part in zip(got, expected, strict=True):
        assert_close(arrays.numpy(part), expected_part)


def test_qr_names_its_factors():
    result = mm.qr([[0.0, 1.0], [2.0, 3.0]])
    assert (result.Q @ result.R).tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 3, 3), (5, 3, 1)),
        ((6, 6), (6,)),
        ((4, 6, 6), (6,)),
        ((6, 6), (70, 6, 2)),
        ((2, 1, 9, 9), (3, 9, 9)),
        ((3, 40, 40), (3, 40, 5)),
        ((4, 4), (4, 5000)),
        ((0, 3, 3), (3, 2)),
        ((4, 0, 0), (4, 0, 2)),
    ],
)
def test_the_solves_are_numpys(arrays, dtype, left, right):
    a, b = well_conditioned(left, dtype), random(right, dtype)
    expected = np.linalg.solve(a, b)
    x = mm.solve(arrays(a[..., ::-1, :]), arrays(b))
    assert_close(arrays.numpy(x), np.linalg.solve(a[..., ::-1, :], b))
    assert_close(arrays.numpy(mm.solve(arrays(np.tril(a)), arrays(b), assume_a="pos")), expected)
    for upper in (False, True):
        x = mm.cholesky_solve(mm.cholesky(arrays(a), upper=upper), arrays(b), upper=upper)
        assert_close(arrays.numpy(x), expected)


@pytest.mark.parametrize("shape", [(3, 3), (2, 5, 7, 7), (2, 100, 100), (0, 3, 3), (4, 0, 0)])
def test_inverses_and_determinants_are_numpys(arrays, dtype, shape):
    a = well_conditioned(shape, dtype)[..., ::-1, :] / (4 * shape[-1] + 1)
    assert_close(arrays.numpy(mm.inv(arrays(a))), np.linalg.inv(a))
    a = a[np.newaxis]
    assert_close(arrays.numpy(mm.det(arrays(a))), np.linalg.det(a))
    got, expected = mm.slogdet(arrays(8 * a)), np.linalg.slogdet(8 * a)
    assert_close(arrays.numpy(got.sign), expected.sign)
    assert_close(arrays.numpy(got.logabsdet), expected.logabsdet)
    assert arrays.numpy(got.logabsdet).dtype == expected.logabsdet.dtype


def test_one_matrix_has_a_scalar_determinant():
    assert type(mm.det([[0, 2], [4, 0]])) is np.float64
    assert mm.slogdet([[1, 2], [2, 4]]) == (0, -np.inf)


@pytest.mark.parametrize(
    ("left", "right"), [((9, 3), (9, 3)), ((2, 1, 70), (5, 70)), ((4, 0), (0,))]
)
def test_vecdot_is_numpys(arrays, dtype, left, right):
    x, y = random(left, dtype), random(right, dtype, seed=2)
    assert_close(arrays.numpy(mm.vecdot(arrays(x), arrays(y))), np.vecdot(x, y))


def test_float16_is_summed_in_float32(arrays):
    ones = arrays(np.ones((3, 1, 4096), "float16"))
    product = arrays.numpy(mm.matmul(ones, ones.mT))
    assert product.dtype == "float16"
    assert product.tolist() == [[[4096]]] * 3
    assert arrays.numpy(mm.vecdot(ones, arrays(np.ones(4096, "float32")))).dtype == "float32"


def test_bfloat16_tensors_are_multiplied(tensors):
    a = tensors(np.arange(48.0).reshape(3, 4, 4)).bfloat16()
    product = mm.matmul(a, a)
    assert product.dtype == a.dtype
    assert (product == (a.double() @ a.double()).bfloat16()).all()
