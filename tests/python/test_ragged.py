import re

import numpy as np
import pytest
from matrices import assert_close, random, well_conditioned

import manymat as mm

SIZES = (3, 9, 3, 0, 40, 1, 9)


def test_each_op_serves_members_of_different_sizes(arrays, dtype):
    a = [well_conditioned((n, n), dtype) * (1 + place) for place, n in enumerate(SIZES)]
    b = [random((n, 2) if place % 2 else (n,), dtype, place) for place, n in enumerate(SIZES)]
    left, right = [arrays(x).mT for x in a], [arrays(x) for x in b]
    a = [x.T for x in a]

    def check(got, reference, *inputs):
        for member, *each in zip(got, *inputs, strict=True):
            assert_close(arrays.numpy(member), reference(*each))

    check(mm.ragged.matmul(left, right), np.matmul, a, b)
    check(mm.ragged.cholesky(left), np.linalg.cholesky, a)
    check(mm.ragged.solve(left, right), np.linalg.solve, a, b)
    check(mm.ragged.solve(iter(left), right, assume_a="pos"), np.linalg.solve, a, b)
    x = mm.ragged.lu_solve(mm.ragged.lu_factor(left), right, trans="T")
    check(x, np.linalg.solve, [x.T for x in a], b)


def test_a_failed_member_is_named_by_its_place_in_the_list(arrays):
    a = [arrays(np.eye(2)), arrays(np.eye(5)), arrays(np.diag([1.0, -1.0]))]
    with pytest.raises(
        mm.LinAlgError, match=re.escape("1 of 3 members failed; the first, at batch index (2,)")
    ):
        mm.ragged.cholesky(a)
    factors, info = mm.ragged.cholesky(a, return_info=True)
    assert arrays.numpy(info).tolist() == [0, 0, 2]
    assert np.isnan(arrays.numpy(factors[2])).all()
    assert_close(arrays.numpy(factors[0]), np.eye(2))


def test_lists_are_promoted_and_may_be_empty():
    x = mm.ragged.solve([[[2]], np.eye(2, dtype="float32")], [[1], [3, 4]])
    assert [(member.dtype, member.tolist()) for member in x] == [(float, [0.5]), (float, [3, 4])]
    assert mm.ragged.solve([], []) == []


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([np.eye(2)], [], "expected lists of one length, got 1 in a, 0 in b"),
        (None, [], "expected a to be a list of arrays, got NoneType"),
        ([np.eye(2), np.eye(3)], [np.eye(2)] * 2, "member 1: expected b to have shape"),
        ([np.eye(2), np.ones((2, 2, 2))], [np.eye(2)] * 2, "expected a[1] to have 2 axes"),
    ],
)
def test_a_bad_list_is_named(a, b, message):
    with pytest.raises((TypeError, ValueError), match=re.escape(message)):
        mm.ragged.solve(a, b)
