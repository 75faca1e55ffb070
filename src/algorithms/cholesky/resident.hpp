#pragma once

#include "algorithms/cholesky/pivot.hpp"
#include "algorithms/unrolled.hpp"

namespace manymat::MANYMAT_TARGET {

/// A = L L^H, right-looking, for n <= N. Row i is `rows[i / lanes]` of lane i % lanes. What lies
/// above the diagonal or beyond n never reaches the result. Returns `info`.
template <class Team, class T, int Slots, int N>
MANYMAT_KERNEL_CODE int cholesky_resident(Team team, T (&rows)[Slots][N], int n) {
  constexpr int lanes = Team::size();
  int info = 0;
  unrolled<N>(n, [&](auto k) MANYMAT_INLINE_LAMBDA {
    const auto diagonal = team.broadcast(real_part(rows[k / lanes][k]), k % lanes);
    const auto pivot = cholesky_pivot(diagonal, k, info);
    MANYMAT_UNROLL
    for (int slot = k / lanes; slot < Slots; ++slot) rows[slot][k] = rows[slot][k] * pivot.inverse;
    if (team.rank() == k % lanes) rows[k / lanes][k] = from_parts<T>(pivot.root);

    const auto column =
        team.gather(k + 1, [&](int slot) MANYMAT_INLINE_LAMBDA { return rows[slot][k]; });
    MANYMAT_UNROLL
    for (int j = k + 1; j < N; ++j) {
      const T factor = conjugate(column(j));
      MANYMAT_UNROLL
      for (int slot = j / lanes; slot < Slots; ++slot) {
        rows[slot][j] = subtract_product(rows[slot][j], rows[slot][k], factor);
      }
    }
  });
  return info;
}

}  // namespace manymat::MANYMAT_TARGET
