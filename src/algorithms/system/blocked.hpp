#pragma once

/// A factorisation and its use, on a member that stays where it is between the two.

#include "algorithms/cholesky/blocked.hpp"
#include "algorithms/lu/blocked.hpp"
#include "algorithms/triangular/blocked.hpp"

namespace manymat::MANYMAT_TARGET {

/// `both` is A with `columns` more to its right. They hold B and become X, or for an inverse become
/// its transpose. `pivots` has room for n. Returns `info`, which for a determinant is all it does
/// after the factorisation.
template <int Size, int Width, class Team, class View, class Order, class V = typename View::Value>
MANYMAT_KERNEL_CODE IndexOf<V> solve_system(Team& solo, Goal goal, View both, Order n, int columns,
                                            IndexOf<V>* pivots) {
  using Sweep = SolveSteps::Sweep;
  Matrix<V> a{both.data, both.row_stride, 1};
  const Matrix<V> x = a.from(0, n);
  SolveSteps steps{Sweep::stored, Sweep::stored};
  IndexOf<V> info;
  if (goal == Goal::positive_solution) {
    info = cholesky_blocked<Size>(solo, both, n);
    steps.is_mirrored = true;
  } else {
    // B takes the row exchanges and the lower sweep as columns of A.
    info = lu_blocked<Size>(solo, both, n, goal == Goal::solution ? n + columns : n,
                            [&](int k, IndexOf<V> row) MANYMAT_INLINE_LAMBDA { pivots[k] = row; });
    steps.lower = Sweep::skip;
  }
  if (goal == Goal::determinant) return info;

  const bool inverts = goal == Goal::inverse;
  if (inverts) {
    // X A = I, as in LAPACK: U^T L^T P X^T = I.
    fill(solo, both.from(0, n), n, n,
         [](int i, int j) MANYMAT_INLINE_LAMBDA { return i == j ? one<V>() : V{}; });
    a = a.transposed();
    steps = {Sweep::stored, Sweep::unit};
  }
  IndexOf<V> repeated_info{};
  sweep_triangles<Size, Width>(solo, steps, a, x, n, columns, repeated_info, inverts);
  for (int k = n - 2; inverts && k >= 0; --k) {
    exchange_rows(solo, both.from(0, n), k, pivots[k], k, n, n);
  }
  spoil_failed<V>(solo, x, n, columns, info);
  return info;
}

}  // namespace manymat::MANYMAT_TARGET
