#pragma once

#include "algorithms/lu/pivot.hpp"
#include "algorithms/matrix.hpp"
#include "algorithms/row_exchange.hpp"
#include "algorithms/team.hpp"
#include "algorithms/triangular/tile_solve.hpp"

namespace manymat::MANYMAT_TARGET {

/// The search for the first of the largest entries of a column, as one lane sees it.
template <class V>
struct PivotSearch {
  PivotCandidate<RealOf<V>> leader;

  /// `first` wins if no entry does, as in a column of NaN.
  MANYMAT_KERNEL_CODE explicit PivotSearch(int first)
      : leader{splat<RealOf<V>>(-1), splat<IndexOf<V>>(first)} {}

  MANYMAT_KERNEL_CODE void consider(V entry, int row) {
    const auto size = magnitude(entry);
    leader.row = select(size > leader.size, splat<IndexOf<V>>(row), leader.row);
    leader.size = larger(size, leader.size);
  }
};

/// Factors the `Width` columns from (first, first) down, exchanging whole rows.
template <int Width, class Team, class View, class Record, class V = typename View::Value>
MANYMAT_KERNEL_CODE void factor_lu_panel(Team& team, View a, int m, int n, int first,
                                         Record record_pivot, IndexOf<V>& info) {
  const View panel = a.from(0, first);
  PivotSearch<V> search(first);
  for (int i = first + team.rank(); i < m; i += team.size()) search.consider(panel(i, 0), i);

  MANYMAT_UNROLL
  for (int column = 0; column < Width; ++column) {
    const int k = first + column;
    const IndexOf<V> pivot_row = team.best(search.leader).row;
    record_pivot(k, pivot_row);
    exchange_rows(team, a, k, pivot_row, k, m, n);
    team.sync();

    V upper[Width];
    MANYMAT_UNROLL
    for (int j = column; j < Width; ++j) upper[j] = panel(k, j);
    auto divisor = lu_divisor(upper[column], k, info);
    team.pace((m - k) * Width + 16);
    search = PivotSearch<V>(k + 1);
    for (int i = k + 1 + team.rank(); i < m; i += team.size()) {
      V multiplier = divisor.divide(panel(i, column));
      panel.set(i, column, multiplier);
      MANYMAT_UNROLL
      for (int j = column + 1; j < Width; ++j) {
        V updated = subtract_product(panel(i, j), multiplier, upper[j]);
        panel.set(i, j, updated);
        if (j == column + 1) search.consider(updated, i);
      }
    }
    team.sync();
  }
}

/// P A = L U in place, in Crout's order: each tile is read and written once outside its panel.
/// Every lane calls `record_pivot(k, row)` for each step. Returns `info`.
template <int Size, class Team, class View, class Record, class V = typename View::Value>
MANYMAT_KERNEL_CODE IndexOf<V> lu_blocked(Team& team, View a, int m, int n, Record record_pivot) {
  IndexOf<V> info{};
  Sizes<Size>::for_each_block(smaller(m, n), [&](int first, auto width) MANYMAT_INLINE_LAMBDA {
    constexpr int Width = decltype(width)::value;
    if (Width == Size && first > 0) {
      Sizes<Size>::for_each_tile(team, first, m, [&](int row, auto height) MANYMAT_INLINE_LAMBDA {
        team.pace(Size * Size * (first + 2));
        auto tile = Tile<V, decltype(height)::value, Size>::load(a.from(row, first));
        tile.subtract(a.from(row, 0), a.from(0, first), first);
        tile.store(a.from(row, first));
      });
      team.sync();
    }
    factor_lu_panel<Width>(team, a, m, n, first, record_pivot, info);
    solve_block_row<Width, Size, Width == Size>(team, a, a, first, first + Width, n, true, {});
    team.sync();
  });
  return info;
}

/// One member of any size, worked on where its result will be.
template <class T, int Size, class Team>
MANYMAT_KERNEL_CODE void lu_in_place(Team& team, const LuProblem& problem, Offset index) {
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  const auto lu = stored_member<T>(problem.lu, problem.batch, index);
  const auto pivots = stored_member<std::int32_t>(problem.pivots, problem.batch, index);
  fill(team, lu, m, n, input_member<T>(problem.a, problem.batch, index));
  const int info = lu_blocked<Size>(team, lu, m, n, [&](int k, int row) {
    if (team.rank() == 0) pivots.set(0, k, row + problem.pivot_base);
  });
  if (team.rank() == 0) write_info(problem.info, problem.batch, index, info);
}

}  // namespace manymat::MANYMAT_TARGET
