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
