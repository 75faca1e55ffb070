#pragma once

/// Solves with L and U for right-hand sides in registers.

#include "algorithms/lu/elimination.hpp"
#include "algorithms/unrolled.hpp"

namespace manymat::MANYMAT_TARGET {

/// A few right-hand sides. Each row lies beside its row of A, and ends as the row of the solution
/// that has the number of that row's step.
template <class T, int Slots, int Width>
struct RowsBeside {
  T at[Slots][Width];

  /// The step of the lower sweep that goes with a `column` just factored, whose pivot `row` had.
  template <class Lu>
  MANYMAT_KERNEL_CODE void follow(const Lu& lu, int row, const T (&column)[Slots]) {
    substitute(
        lu, row, column, [](T y) MANYMAT_INLINE_LAMBDA { return y; },
        [](int step) MANYMAT_INLINE_LAMBDA { return step == Lu::waiting; });
  }

  /// The upper sweep. `columns` has the entries and the pivot row of each step.
  template <class Team, int N, class Columns>
  MANYMAT_KERNEL_CODE void finish(const Elimination<Team, T, Slots, N>& lu, const Columns& columns,
                                  int n) {
    Divisor<T> divisors[Slots];
    lu.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
      divisors[slot] = Divisor<T>::of(lu.pivots[slot], [](bool) {});
    });
    Columns::for_each_step(N - 1, [&](int from_last) MANYMAT_INLINE_LAMBDA {
      const int k = N - 1 - from_last;
      if (k >= n) return;
      const int row = columns.pivot_row(k);
      T column[Slots];
      lu.for_each_row([&](int slot, int)
                          MANYMAT_INLINE_LAMBDA { column[slot] = columns.entry(slot, k); });
      const Divisor<T> divisor{
          lu.in_slot_of(row, [&](int slot) MANYMAT_INLINE_LAMBDA { return divisors[slot].scale; }),
          lu.in_slot_of(row,
                        [&](int slot) MANYMAT_INLINE_LAMBDA { return divisors[slot].inverse; })};
      substitute(
          lu, row, column, [&](T y) MANYMAT_INLINE_LAMBDA { return divisor.divide(y); },
          [&](int step) MANYMAT_INLINE_LAMBDA { return step < k; });
    });
    lu.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
      MANYMAT_UNROLL
      for (int j = 0; j < Width; ++j) at[slot][j] = divisors[slot].divide(at[slot][j]);
    });
  }

 private:
  template <class Lu, class Solved, class IsAhead>
  MANYMAT_KERNEL_CODE void substitute(const Lu& lu, int row, const T (&column)[Slots],
                                      Solved solved, IsAhead is_ahead) {
    MANYMAT_UNROLL
    for (int j = 0; j < Width; ++j) {
      const T own = lu.in_slot_of(row, [&](int slot) MANYMAT_INLINE_LAMBDA { return at[slot][j]; });
      const T known = lu.from_lane_of(row, solved(own));
      lu.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
        const T updated = subtract_product(at[slot][j], column[slot], known);
        at[slot][j] = select(is_ahead(lu.steps[slot]), updated, at[slot][j]);
      });
    }
  }
};

/// For many: each lane has whole columns, and shares each entry that it reads among them. The order
/// n is N or N - 1.
template <class Team, class T, int Slots, int N, class Factors>
MANYMAT_KERNEL_CODE void solve_by_columns(Team team, const Factors& factors, T (&x)[Slots][N],
                                          int n) {
  // Complex columns take turns in the first slot, or the code would not fit the instruction cache.
  constexpr int together = is_complex<T> && N > 16 ? 1 : Slots;
  const auto sweep = [&](auto upper) MANYMAT_INLINE_LAMBDA {
    unrolled<N>(N, [&](auto step) MANYMAT_INLINE_LAMBDA {
      const int i = upper ? N - 1 - step : step;
      MANYMAT_UNROLL
      for (int earlier = 0; earlier < step; ++earlier) {
        const int j = upper ? N - 1 - earlier : earlier;
        const T factor = factors(i, j);
        MANYMAT_UNROLL
        for (int slot = 0; slot < together; ++slot) {
          x[slot][i] = select(j < N - 1 || n == N, subtract_product(x[slot][i], factor, x[slot][j]),
                              x[slot][i]);
        }
      }
      const Divisor<T> diagonal = upper ? factors.divisor(i) : Divisor<T>{};
      MANYMAT_UNROLL
      for (int slot = 0; slot < together; ++slot) {
        if (upper) x[slot][i] = diagonal.divide(x[slot][i]);
        compute_now(x[slot][i]);
      }
    });
  };
  MANYMAT_NO_UNROLL
  for (int turn = 0; turn < Slots / together; ++turn) {
    team.sync();  // Also keeps the compiler from holding all of the factors between turns.
    sweep(std::false_type{});
    sweep(std::true_type{});
    MANYMAT_UNROLL
    for (int i = 0; i < N; ++i) {
      const T solved = x[0][i];
      MANYMAT_UNROLL
      for (int slot = together; slot < Slots; ++slot) x[slot - 1][i] = x[slot][i];
      if (together < Slots) x[Slots - 1][i] = solved;
    }
  }
}

}  // namespace manymat::MANYMAT_TARGET
