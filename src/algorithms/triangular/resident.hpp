#pragma once

/// Solves with two triangles of order n, which is N or N - 1, for right-hand sides in registers.
/// `entry(i, j)` is off the diagonal, and `divisor(i)` stands for it in the sweeps that divide.

#include "algorithms/scaling.hpp"
#include "algorithms/unrolled.hpp"

namespace manymat::MANYMAT_TARGET {

struct Divisions {
  bool lower, upper;
};

/// For a few right-hand sides: one at a time, with row i as `x[i / lanes]` of lane i % lanes.
template <int N, class Team, class T, int Slots, class Entry, class DivisorOf>
MANYMAT_KERNEL_CODE void solve_by_rows(Team team, T (&x)[Slots], int n, Divisions divides,
                                       Entry entry, DivisorOf divisor) {
  constexpr int lanes = Team::size();
  const auto row_of = [&](int slot) MANYMAT_INLINE_LAMBDA { return slot * lanes + team.rank(); };
  const auto sweep = [&](auto upper, bool has_diagonal) MANYMAT_INLINE_LAMBDA {
    const auto solved = [&](int slot) MANYMAT_INLINE_LAMBDA {
      return has_diagonal ? divisor(smaller(row_of(slot), N - 1)).divide(x[slot]) : x[slot];
    };
    unrolled<N>(N - 1, [&](auto step) MANYMAT_INLINE_LAMBDA {
      const int k = upper ? N - 1 - step : step;
      const T known = team.broadcast(solved(k / lanes), k % lanes);
      MANYMAT_UNROLL
      for (int slot = upper ? 0 : k / lanes; slot < (upper ? k / lanes + 1 : Slots); ++slot) {
        const int i = row_of(slot);
        const bool is_ahead = slot != k / lanes || (upper ? i < k : i > k);
        const T updated = subtract_product(x[slot], entry(smaller(i, N - 1), k), known);
        x[slot] = select(is_ahead && (k < N - 1 || n == N), updated, x[slot]);
      }
    });
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) x[slot] = solved(slot);
  };
  sweep(std::false_type{}, divides.lower);
  sweep(std::true_type{}, divides.upper);
}

/// For many: each lane has whole columns, and shares each entry that it reads among them.
template <class T, int Slots, int N, class Entry, class DivisorOf>
MANYMAT_KERNEL_CODE void solve_by_columns(T (&x)[Slots][N], int n, Divisions divides, Entry entry,
                                          DivisorOf divisor) {
  const auto sweep = [&](auto upper, bool has_diagonal) MANYMAT_INLINE_LAMBDA {
    unrolled<N>(N, [&](auto step) MANYMAT_INLINE_LAMBDA {
      const int i = upper ? N - 1 - step : step;
      MANYMAT_UNROLL
      for (int earlier = 0; earlier < step; ++earlier) {
        const int j = upper ? N - 1 - earlier : earlier;
        const T factor = entry(i, j);
        MANYMAT_UNROLL
        for (int slot = 0; slot < Slots; ++slot) {
          x[slot][i] = select(j < N - 1 || n == N, subtract_product(x[slot][i], factor, x[slot][j]),
                              x[slot][i]);
        }
      }
      if (!has_diagonal) return;
      const Divisor<T> diagonal = divisor(i);
      MANYMAT_UNROLL
      for (int slot = 0; slot < Slots; ++slot) x[slot][i] = diagonal.divide(x[slot][i]);
    });
  };
  sweep(std::false_type{}, divides.lower);
  sweep(std::true_type{}, divides.upper);
}

}  // namespace manymat::MANYMAT_TARGET
