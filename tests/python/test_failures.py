import re
from functools import partial

import numpy as np
import pytest
from matrices import well_conditioned

import manymat as mm


def identities_with_zeros():
    a = np.tile(np.eye(3), (2, 4, 1, 1))
    a[0, 3, 2, 2] = a[1, 1, 0, 0] = 0
    return a


CALLS = {
    "cholesky": lambda a, **options: mm.cholesky(a, **options),
    "solve_triangular": lambda a, **options: mm.solve_triangular(a, a[0, 0], **options),
    "lu_solve": lambda a, **options: mm.lu_solve(mm.lu_factor(a), a[0, 0], **options),
}


@pytest.mark.parametrize("op", CALLS)
def test_a_failure_names_the_first_member_the_count_and_the_cause(arrays, op):
    cause = "leading minor of order 3" if op == "cholesky" else r"diagonal entry \[2, 2\] is zero"
    message = rf"{op}: 2 of 8 members failed; the first, at batch index \(0, 3\), .*{cause}"
    with pytest.raises(mm.LinAlgError, match=message) as raised:
        CALLS[op](arrays(identities_with_zeros()))
    assert isinstance(raised.value, np.linalg.LinAlgError)


@pytest.mark.parametrize("op", CALLS)
def test_return_info_gives_nan_for_the_failed_and_the_rest_exact(arrays, op):
    result, info = map(arrays.numpy, CALLS[op](arrays(identities_with_zeros()), return_info=True))
    assert info.dtype == np.int32
    assert info.tolist() == [[0, 0, 0, 3], [0, 1, 0, 0]]
    assert np.isnan(result[info != 0]).all()
    assert (result[info == 0] == np.eye(3)).all()


def test_a_single_matrix_fails_without_an_index(arrays):
    with pytest.raises(mm.LinAlgError, match="cholesky: the matrix is not positive definite"):
        mm.cholesky(arrays(np.ones((2, 2))))


def test_lu_factor_keeps_a_singular_members_factors(arrays):
    a = identities_with_zeros()
    (lu, _), info = mm.lu_factor(arrays(a), return_info=True)
    assert (arrays.numpy(lu) == a).all()
    assert arrays.numpy(info).tolist() == [[0, 0, 0, 3], [0, 1, 0, 0]]


@pytest.mark.parametrize("pivot", [3, -1, 2**32 + 1])
def test_a_pivot_outside_the_matrix_fails(arrays, pivot):
    with pytest.raises(mm.LinAlgError, match=re.escape("has pivots[1] outside its rows")):
        mm.lu_solve((arrays(np.eye(3)), [0, pivot, 2]), [1, 2, 3])


@pytest.mark.parametrize("n", [3, 40])
def test_a_singular_member_fails_alone(arrays, n):
    a = np.tile(np.eye(n), (3, 1, 1))
    a[1, 2, 2] = 0
    a, b = arrays(a), arrays(np.ones(n))
    reason = "1 of 3 members failed; the first, at batch index (1,), is singular: elimination"
    for call in (partial(mm.inv, a), partial(mm.solve, a, b)):
        with pytest.raises(mm.LinAlgError, match=re.escape(reason)):
            call()
        result, info = map(arrays.numpy, call(return_info=True))
        assert info.tolist() == [0, 3, 0]
        assert np.isnan(result[1]).all()
        assert result[::2].sum() == 2 * n
    with pytest.raises(mm.LinAlgError, match="leading minor of order 3"):
        mm.solve(a, b, assume_a="pos")
    assert arrays.numpy(mm.det(a)).tolist() == [1, 0, 1]


A = well_conditioned((4, 3, 3))
BAD_CALLS = {
    "cholesky: expected a to be square in its last two axes, got (4, 3, 2)": lambda: mm.cholesky(
        A[..., :2]
    ),
    "cholesky: expected a to have at least 2 axes, got shape (3,)": lambda: mm.cholesky(A[0, 0]),
    "matmul: expected b to have shape (..., 3, 3), got (4, 2, 3)": lambda: mm.matmul(A, A[:, :2]),
    "batch axes that broadcast together, got shapes a (4, 3, 3), b (3, 3, 3)": lambda: mm.matmul(
        A, A[1:]
    ),
    "matmul: expected a to have at least 1 axes, got shape ()": lambda: mm.matmul(2.0, A),
    "qr: expected a to be float32, float64, complex64, complex128 or an integer": lambda: mm.qr(
        A.astype("float16")
    ),
    "or an integer type, got object": lambda: mm.qr(None),
    "qr: a is not an array": lambda: mm.qr([[1, 2], [3]]),
    "qr: expected a to have at most 16 axes, got 17": lambda: mm.qr(np.ones((1,) * 17)),
    "qr: expected mode 'reduced', 'complete', 'r' or 'raw', got 'full'": lambda: mm.qr(A, "full"),
    "qr: expected out only with mode 'r'": lambda: mm.qr(A, out=A),
    "qr: a has masked entries": lambda: mm.qr(np.ma.masked_less(A, 0)),
    "solve_triangular: expected trans to be 0, 1, 2, 'N', 'T' or 'C', got 3": lambda: (
        mm.solve_triangular(A, A, trans=3)
    ),
    "lu_solve: expected factors to be (lu, pivots), got ndarray": lambda: mm.lu_solve(A, A),
    "lu_solve: expected pivots to be integers, got float64": lambda: mm.lu_solve((A, A[:, 0]), A),
    "cholesky: expected out to have shape (4, 3, 3), got (3, 3)": lambda: mm.cholesky(
        A, out=np.eye(3)
    ),
    "cholesky: expected out to be float64, got float32": lambda: mm.cholesky(
        A, out=A.astype("float32")
    ),
    "cholesky: expected out to be an array, got list": lambda: mm.cholesky(A, out=[]),
    "cholesky: out is read-only": lambda: mm.cholesky(A, out=np.broadcast_to(A, A.shape)),
    "solve: expected b to have shape (..., 3, 3), got (4, 2, 3)": lambda: mm.solve(A, A[:, :2]),
    "solve: expected assume_a to be 'gen' or 'pos', got 'sym'": lambda: mm.solve(
        A, A, assume_a="sym"
    ),
    "solve: expected b to have length 3, got shape (2,)": lambda: mm.solve(A, [1, 2]),
    "inv: expected a to be square in its last two axes, got (4, 2, 3)": lambda: mm.inv(A[:, :2]),
    "vecdot: expected y to have shape (..., 3), got (4, 3, 2)": lambda: mm.vecdot(A, A[..., :2]),
    "set_num_threads: expected a count from 1 to 4096, got 0": lambda: mm.set_num_threads(0),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_a_bad_argument_is_named(message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        BAD_CALLS[message]()
