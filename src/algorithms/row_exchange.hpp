#pragma once

#include "algorithms/matrix.hpp"

namespace manymat::MANYMAT_TARGET {

/// Exchanges rows `row` and `other`, the team sharing the columns.
template <class Team, class View>
MANYMAT_KERNEL_CODE void exchange_rows(Team& team, View a, int row, int other, int /*lowest*/,
                                       int /*rows*/, int columns) {
  for (int j = team.rank(); j < columns; j += team.size()) {
    const auto kept = a(row, j);
    a.set(row, j, a(other, j));
    a.set(other, j, kept);
  }
}

#ifndef MANYMAT_GPU

/// The same where each lane has its own `other`, somewhere in [lowest, rows).
template <class Team, class View, PackValue Index>
MANYMAT_KERNEL_CODE void exchange_rows(Team& team, View a, int row, Index other, int lowest,
                                       int rows, int columns) {
  using V = typename View::Value;
  using Lane = LaneOf<V>;
  constexpr int lanes = sizeof(Index) / sizeof(Lane);
  constexpr int parts = sizeof(V) / sizeof(Index);
  team.pace(columns * smaller(2 * (rows - lowest), lanes) / parts);

  // A select per candidate row costs about two scalar exchanges.
  if (2 * (rows - lowest - 1) <= larger(lanes, 6)) {
    for (int j = 0; j < columns; ++j) {
      const V kept = a(row, j);
      V arriving = kept;
      for (int i = lowest; i < rows; ++i) {
        if (i == row) continue;
        const auto chosen = other == i;
        const V candidate = a(i, j);
        arriving = select(chosen, candidate, arriving);
        a.set(i, j, select(chosen, kept, candidate));
      }
      a.set(row, j, arriving);
    }
    return;
  }

  // Through integer registers, which have more store ports than vector registers do.
  using Bits [[gnu::may_alias]] = LaneOf<Index>;
  Bits* const near = reinterpret_cast<Bits*>(a.address(row, 0));
  constexpr int group = lanes < 8 ? lanes : 8;
  for (int first = 0; first < lanes; first += group) {
    Bits* far[group];
    MANYMAT_UNROLL
    for (int lane = 0; lane < group; ++lane) {
      far[lane] = reinterpret_cast<Bits*>(a.address(static_cast<int>(other[first + lane]), 0));
    }
    for (Offset offset = first; offset < Offset{columns} * parts * lanes; offset += lanes) {
      MANYMAT_UNROLL
      for (int lane = 0; lane < group; ++lane) {
        const Bits kept = near[offset + lane];
        near[offset + lane] = far[lane][offset + lane];
        far[lane][offset + lane] = kept;
      }
    }
  }
}

#endif

}  // namespace manymat::MANYMAT_TARGET
