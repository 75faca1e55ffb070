#pragma once

#include "algorithms/scaling.hpp"
#include "algorithms/tile.hpp"

namespace manymat::MANYMAT_TARGET {

/// Block row `first` of the solution of L X = B, in place, for columns [begin, end) of x. The rows
/// above it are solved already. `divisors` stand for the diagonal of the block, unless it is
/// `unit`. If `x_is_lower`, the zeros above its diagonal are passed over.
template <int Height, int Width, bool HasLeft, class Team, class L, class X,
          class V = typename L::Value>
MANYMAT_KERNEL_CODE void solve_block_row(Team& team, L lower, X x, int first, int begin, int end,
                                         bool unit, const Divisor<V>* divisors,
                                         bool x_is_lower = false) {
  const L corner = lower.from(first, first);
  Sizes<Width>::for_each_tile(team, begin, end, [&](int column, auto width) MANYMAT_INLINE_LAMBDA {
    constexpr int Columns = decltype(width)::value;
    team.pace(Height * Columns * (first + 4));
    // Summed apart from b, so that small terms are not each rounded to b's precision.
    Tile<typename X::Value, Height, Columns> tile{};
    const int top = x_is_lower ? smaller(column, first) : 0;
    if constexpr (HasLeft) tile.add(lower.from(first, top), x.from(top, column), first - top);
    const X right = x.from(first, column);
    tile.for_each([&](int i, int j)
                      MANYMAT_INLINE_LAMBDA { tile.at[i][j] = right(i, j) - tile.at[i][j]; });
    MANYMAT_UNROLL
    for (int k = 0; k < Height; ++k) {
      if (!unit) {
        MANYMAT_UNROLL
        for (int j = 0; j < Columns; ++j) tile.at[k][j] = divisors[k].divide(tile.at[k][j]);
      }
      MANYMAT_UNROLL
      for (int i = k + 1; i < Height; ++i) {
        V factor = corner(i, k);
        MANYMAT_UNROLL
        for (int j = 0; j < Columns; ++j) {
          tile.at[i][j] = subtract_product(tile.at[i][j], factor, tile.at[k][j]);
        }
      }
    }
    tile.store(right);
  });
}

}  // namespace manymat::MANYMAT_TARGET
