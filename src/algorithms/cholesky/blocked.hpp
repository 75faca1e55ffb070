#pragma once

#include "algorithms/cholesky/pivot.hpp"
#include "algorithms/matrix.hpp"
#include "algorithms/tile.hpp"

namespace manymat::MANYMAT_TARGET {

/// Factors the diagonal block at (first, first), and keeps the reciprocals of its diagonal.
template <int Width, class Team, class View, class V = typename View::Value>
MANYMAT_KERNEL_CODE void factor_diagonal_block(Team& team, View a, int first, bool has_left,
                                               RealOf<V> (&inverses)[Width], IndexOf<V>& info) {
  const View corner = a.from(first, first);
  auto block = Tile<V, Width, Width>::load(
      [&](int i, int j) MANYMAT_INLINE_LAMBDA { return i >= j ? corner(i, j) : V{}; });
  if (has_left) block.subtract(a.from(first, 0), adjoint(a.from(first, 0)), first);
  MANYMAT_UNROLL
  for (int k = 0; k < Width; ++k) {
    auto pivot = cholesky_pivot(block.at[k][k], first + k, info);
    inverses[k] = pivot.inverse;
    block.at[k][k] = from_parts<V>(pivot.root);
    MANYMAT_UNROLL
    for (int i = k + 1; i < Width; ++i) {
      block.at[i][k] = block.at[i][k] * pivot.inverse;
      MANYMAT_UNROLL
      for (int j = k + 1; j <= i; ++j) {
        block.at[i][j] =
            subtract_product(block.at[i][j], block.at[i][k], conjugate(block.at[j][k]));
      }
    }
  }
  team.sync();
  if (team.rank() == 0) {
    block.for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA {
      if (i >= j) corner.set(i, j, block.at[i][j]);
    });
  }
  team.sync();
}

/// A = L L^H in place, left-looking. Touches only the lower triangle. Returns `info`.
template <int Size, class Team, class View, class V = typename View::Value>
MANYMAT_KERNEL_CODE IndexOf<V> cholesky_blocked(Team& team, View a, int n) {
  IndexOf<V> info{};
  Sizes<Size>::for_each_block(n, [&](int first, auto width) MANYMAT_INLINE_LAMBDA {
    constexpr int Width = decltype(width)::value;
    RealOf<V> inverses[Width];
    team.pace(Width * Width * (first + 8));
    factor_diagonal_block(team, a, first, Width == Size, inverses, info);

    const View corner = a.from(first, first);
    for (int row = first + Width + team.rank() * Size; row < n; row += team.size() * Size) {
      team.pace(Size * Width * (first + 4));
      auto tile = Tile<V, Size, Width>::load(a.from(row, first));
      if constexpr (Width == Size) tile.subtract(a.from(row, 0), adjoint(a.from(first, 0)), first);
      MANYMAT_UNROLL
      for (int j = 0; j < Width; ++j) {
        MANYMAT_UNROLL
        for (int i = 0; i < Size; ++i) {
          MANYMAT_UNROLL
          for (int k = 0; k < j; ++k) {
            tile.at[i][j] = subtract_product(tile.at[i][j], tile.at[i][k], conjugate(corner(j, k)));
          }
          tile.at[i][j] = tile.at[i][j] * inverses[j];
        }
      }
      tile.store(a.from(row, first));
    }
    team.sync();
  });
  return info;
}

/// One member of any size, worked on where its result will be.
template <class T, int Size, class Team>
MANYMAT_KERNEL_CODE void cholesky_in_place(Team& team, const CholeskyProblem& problem,
                                           Offset index) {
  const int n = problem.a.rows;
  const auto a = input_member<T>(problem.a, problem.batch, index);
  const auto factor = stored_member<T>(problem.factor, problem.batch, index);
  fill(team, factor, n, n, [&](int i, int j) { return i >= j ? a(i, j) : T{}; });
  const int info = cholesky_blocked<Size>(team, factor, n);
  if (info != 0) fill(team, factor, n, n, [](int, int) { return not_a_number<T>(); });
  if (team.rank() == 0) write_info(problem.info, problem.batch, index, info);
}

}  // namespace manymat::MANYMAT_TARGET
