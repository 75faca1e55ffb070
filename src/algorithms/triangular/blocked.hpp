#pragma once

/// Triangular and LU solves. Right-hand sides are independent, so each lane solves its own columns.

#include "algorithms/matrix.hpp"
#include "algorithms/row_exchange.hpp"
#include "algorithms/team.hpp"
#include "algorithms/triangular/tile_solve.hpp"

namespace manymat::MANYMAT_TARGET {

/// X = L^-1 X, or U^-1 X when `upper`. Where the diagonal has zeros, `info` becomes the first.
template <int Height, int Width, class Team, class A, class X, class V = typename A::Value>
MANYMAT_KERNEL_CODE void substitute(Team& solo, A a, X x, int n, int columns, bool upper, bool unit,
                                    IndexOf<V>& info, bool x_is_lower) {
  // An upper triangle read from its last row and column is a lower one.
  if (upper) {
    a = a.from(n - 1, n - 1);
    a.row_stride = -a.row_stride;
    a.column_stride = -a.column_stride;
    x = x.from(n - 1, 0);
    x.row_stride = -x.row_stride;
  }
  Sizes<Height>::for_each_block(n, [&](int first, auto height) MANYMAT_INLINE_LAMBDA {
    constexpr int Rows = decltype(height)::value;
    Divisor<V> divisors[Rows] = {};
    if (!unit) {
      MANYMAT_UNROLL
      for (int k = 0; k < Rows; ++k) {
        divisors[k] = Divisor<V>::template of<true>(
            a(first + k, first + k), [&](auto is_zero) MANYMAT_INLINE_LAMBDA {
              const auto row = splat<IndexOf<V>>(upper ? n - first - k : first + k + 1);
              info = select(is_zero, smaller(info, row), info);
            });
      }
    }
    solve_block_row<Rows, Width, Rows == Height>(
        solo, a, x, first, 0, x_is_lower ? first + Rows : columns, unit, divisors, x_is_lower);
  });
}

/// X = P X, or P^T X when `inverse`. A pivot that is no row is skipped, and the first one, i
/// counted from 1, sets `info` to -i.
template <class Team, class X, class Pivots, class Index>
MANYMAT_KERNEL_CODE void permute_rows(Team& solo, X x, int n, int columns, Pivots pivot_of,
                                      int base, bool inverse, Index& info) {
  Index first_bad = splat<Index>(n + 1);
  MANYMAT_NO_UNROLL
  for (int step = 0; step < n; ++step) {
    const int k = inverse ? n - 1 - step : step;
    const Index given = pivot_of(k);
    const auto bad = (given < base) | (given >= n + base);
    first_bad = select(bad, smaller(first_bad, splat<Index>(k + 1)), first_bad);
    const Index other = select(bad, splat<Index>(k + base), given) - base;
    exchange_rows(solo, x, k, other, any_lane(other < k) ? 0 : k, n, columns);
  }
  info = select(first_bad <= n, -first_bad, info);
}

/// The lower sweep of `steps`, then the upper.
template <int Height, int Width, class Team, class A, class X, class Size,
          class V = typename A::Value>
MANYMAT_KERNEL_CODE void sweep_triangles(Team& solo, SolveSteps steps, A a, X x, Size n,
                                         int columns, IndexOf<V>& info,
                                         bool x_is_identity = false) {
  using Sweep = SolveSteps::Sweep;
  const auto sweep = [&](bool upper) MANYMAT_INLINE_LAMBDA {
    const Sweep kind = upper ? steps.upper : steps.lower;
    if (kind == Sweep::skip || n == 0) return;
    substitute<Height, Width>(solo, a, x, n, columns, upper, kind == Sweep::unit, info,
                              x_is_identity && !upper);
    if (!steps.is_mirrored) return;
    // L^H x = y is L^T conj(x) = conj(y).
    a.column_stride = std::exchange(a.row_stride, a.column_stride);
    if constexpr (is_complex<V>) {
      fill(solo, x, n, columns,
           [&](int i, int j) MANYMAT_INLINE_LAMBDA { return conjugate(x(i, j)); });
    }
  };
  // A fixed size keeps its matrices in registers. Otherwise one copy of the code serves both
  // sweeps.
  if constexpr (std::is_class_v<Size>) {
    sweep(false);
    sweep(true);
  } else {
    MANYMAT_NO_UNROLL
    for (int pass = 0; pass < 2; ++pass) sweep(pass == 1);
  }
}

/// Makes the x of a member that failed NaN.
template <class V, class Team, class X>
MANYMAT_KERNEL_CODE void spoil_failed(Team& solo, X x, int n, int columns, IndexOf<V> info) {
  if (!any_lane(info != 0)) return;
  fill(solo, x, n, columns,
       [&](int i, int j) { return select(info != 0, not_a_number<V>(), x(i, j)); });
}

/// Solves in place for the `columns` of x, which are NaN if the member fails. Returns `info`.
template <int Height, int Width, class Team, class A, class X, class Pivots, class Size,
          class V = typename A::Value>
MANYMAT_KERNEL_CODE IndexOf<V> solve_blocked(Team& solo, SolveSteps steps, A a, Pivots pivot_of,
                                             X x, Size n, int columns) {
  using Pivoting = SolveSteps::Pivoting;
  auto info = splat<IndexOf<V>>(n + 1);
  if (steps.pivoting == Pivoting::before) {
    permute_rows(solo, x, n, columns, pivot_of, steps.pivot_base, false, info);
  }
  sweep_triangles<Height, Width>(solo, steps, a, x, n, columns, info);
  if (steps.pivoting == Pivoting::after) {
    permute_rows(solo, x, n, columns, pivot_of, steps.pivot_base, true, info);
  }
  info = select(info > int{n}, IndexOf<V>{}, info);
  if (!steps.keeps_singular) spoil_failed<V>(solo, x, n, columns, info);
  return info;
}

}  // namespace manymat::MANYMAT_TARGET
