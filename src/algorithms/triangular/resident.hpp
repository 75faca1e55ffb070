#pragma once

/// Solves with L and U for right-hand sides in registers.

#include "algorithms/lu/elimination.hpp"
#include "algorithms/unrolled.hpp"

namespace manymat::MANYMAT_TARGET {

/// For a few: each row of x lies beside its row of A, and ends as the row of the solution that has
/// the number of that row's step. `columns` has the entries and the pivot rows of each step.
template <class Team, class T, int Slots, int N, int Width, class Columns>
MANYMAT_KERNEL_CODE void solve_by_rows(const Elimination<Team, T, Slots, N>& lu,
                                       const Columns& columns, T (&x)[Slots][Width], int n) {
  const auto substitute = [&](int k, auto solved, auto is_ahead) MANYMAT_INLINE_LAMBDA {
    const int row = columns.pivot_row(k);
    MANYMAT_UNROLL
    for (int j = 0; j < Width; ++j) {
      const T known = lu.from_lane_of(
          row,
          solved(lu.in_slot_of(row, [&](int slot) MANYMAT_INLINE_LAMBDA { return x[slot][j]; })));
      lu.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
        const T updated = subtract_product(x[slot][j], columns.entry(slot, k), known);
        x[slot][j] = select(is_ahead(lu.steps[slot]), updated, x[slot][j]);
      });
    }
  };
  Columns::for_each_step(n - 1, [&](int k) MANYMAT_INLINE_LAMBDA {
    substitute(
        k, [](T y) MANYMAT_INLINE_LAMBDA { return y; },
        [&](int step) MANYMAT_INLINE_LAMBDA { return step > k; });
  });

  Divisor<T> divisors[Slots];
  lu.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
    divisors[slot] = Divisor<T>::of(lu.pivots[slot], [](bool) {});
  });
  Columns::for_each_step(N - 1, [&](int from_last) MANYMAT_INLINE_LAMBDA {
    const int k = N - 1 - from_last;
    if (k >= n) return;
    const int row = columns.pivot_row(k);
    const Divisor<T> divisor{
        lu.in_slot_of(row, [&](int slot) MANYMAT_INLINE_LAMBDA { return divisors[slot].scale; }),
        lu.in_slot_of(row, [&](int slot) MANYMAT_INLINE_LAMBDA { return divisors[slot].inverse; })};
    substitute(
        k, [&](T y) MANYMAT_INLINE_LAMBDA { return divisor.divide(y); },
        [&](int step) MANYMAT_INLINE_LAMBDA { return step < k; });
  });
  lu.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
    MANYMAT_UNROLL
    for (int j = 0; j < Width; ++j) x[slot][j] = divisors[slot].divide(x[slot][j]);
  });
}

/// For many: each lane has whole columns, and shares each entry that it reads among them. The order
/// n is N or N - 1.
template <class T, int Slots, int N, class Factors>
MANYMAT_KERNEL_CODE void solve_by_columns(const Factors& factors, T (&x)[Slots][N], int n) {
  const auto sweep = [&](auto upper) MANYMAT_INLINE_LAMBDA {
    unrolled<N>(N, [&](auto step) MANYMAT_INLINE_LAMBDA {
      const int i = upper ? N - 1 - step : step;
      MANYMAT_UNROLL
      for (int earlier = 0; earlier < step; ++earlier) {
        const int j = upper ? N - 1 - earlier : earlier;
        const T factor = factors(i, j);
        MANYMAT_UNROLL
        for (int slot = 0; slot < Slots; ++slot) {
          x[slot][i] = select(j < N - 1 || n == N, subtract_product(x[slot][i], factor, x[slot][j]),
                              x[slot][i]);
        }
      }
      if (!upper) return;
      const Divisor<T> diagonal = factors.divisor(i);
      MANYMAT_UNROLL
      for (int slot = 0; slot < Slots; ++slot) x[slot][i] = diagonal.divide(x[slot][i]);
    });
  };
  sweep(std::false_type{});
  sweep(std::true_type{});
}

}  // namespace manymat::MANYMAT_TARGET
