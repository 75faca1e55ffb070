#pragma once

#include "algorithms/lu/pivot.hpp"
#include "algorithms/unrolled.hpp"

namespace manymat::MANYMAT_TARGET {

/// P A = L U, right-looking, for m rows of at most N columns. Rows never move between registers:
/// `positions` receives the place of each in LAPACK's order, and -1 for a slot without a row. Every
/// lane calls `record_pivot(k, row)` for each step. Returns `info`.
template <class Team, class T, int Slots, int N, class Record>
MANYMAT_KERNEL_CODE int lu_resident(Team team, T (&rows)[Slots][N], int (&positions)[Slots], int m,
                                    int steps, Record record_pivot) {
  MANYMAT_UNROLL
  for (int slot = 0; slot < Slots; ++slot) {
    const int i = slot * Team::size() + team.rank();
    positions[slot] = i < m ? i : -1;
  }
  int info = 0;
  unrolled<N>(steps, [&](auto k) MANYMAT_INLINE_LAMBDA {
    auto leader = team.bid(magnitude(rows[0][k]), positions[0], positions[0] >= k);
    MANYMAT_UNROLL
    for (int slot = 1; slot < Slots; ++slot) {
      const auto bid = team.bid(magnitude(rows[slot][k]), positions[slot], positions[slot] >= k);
      if (bid.beats(leader)) leader = bid;
    }
    const int pivot_lane = team.winning_lane(leader);
    const int pivot_position = team.broadcast(leader.position, pivot_lane);
    record_pivot(k, pivot_position);

    bool leads[Slots];
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      leads[slot] = positions[slot] == pivot_position;
      positions[slot] = leads[slot]            ? int{k}
                        : positions[slot] == k ? pivot_position
                                               : positions[slot];
    }
    const auto leading_row = [&](int j) MANYMAT_INLINE_LAMBDA {
      T entry = rows[0][j];
      MANYMAT_UNROLL
      for (int slot = 1; slot < Slots; ++slot) entry = select(leads[slot], rows[slot][j], entry);
      return entry;
    };
    // The pivot goes ahead of its row, so that the division overlaps the row's way.
    const auto divisor = lu_divisor(team.broadcast(leading_row(k), pivot_lane), k, info);
    const auto pivot_row = team.share(pivot_lane, k + 1, leading_row);

    T multipliers[Slots];
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      const bool below = positions[slot] > k;
      multipliers[slot] = select(below, divisor.divide(rows[slot][k]), T{});
      rows[slot][k] = select(below, multipliers[slot], rows[slot][k]);
    }
    MANYMAT_UNROLL
    for (int j = k + 1; j < N; ++j) {
      const T upper = pivot_row(j);
      MANYMAT_UNROLL
      for (int slot = 0; slot < Slots; ++slot) {
        rows[slot][j] = subtract_product(rows[slot][j], multipliers[slot], upper);
      }
    }
  });
  return info;
}

}  // namespace manymat::MANYMAT_TARGET
