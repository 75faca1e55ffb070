#pragma once

#include "algorithms/matrix.hpp"

#ifndef MANYMAT_GPU
#include "cpu/lane_exchange.hpp"
#endif

namespace manymat::MANYMAT_TARGET {

/// Exchanges rows `row` and `other`, the team sharing the columns.
template <class Team, class View>
MANYMAT_KERNEL_CODE void exchange_rows(Team& team, View a, int row, int other, int /*lowest*/,
                                       int /*rows*/, int columns) {
  if (other == row) return;
  for (int j = team.rank(); j < columns; j += team.size()) {
    const auto kept = a(row, j);
    a.set(row, j, a(other, j));
    a.set(other, j, kept);
  }
}

}  // namespace manymat::MANYMAT_TARGET
