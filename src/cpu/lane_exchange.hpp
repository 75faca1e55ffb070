#pragma once

/// Row exchanges in interleaved matrices, where each lane has its own pivot row.

#include "algorithms/matrix.hpp"
#include "algorithms/team.hpp"
#include "algorithms/tile.hpp"

namespace manymat::MANYMAT_TARGET {

/// Passes row `row` by every row in [lowest, rows), and each lane trades with its own.
template <int Columns, class View, class Index>
MANYMAT_INLINE void exchange_by_selects(View a, int row, Index other, int lowest, int rows) {
  using Row = Tile<typename View::Value, 1, Columns>;
  Row leaving = Row::load(a.from(row, 0));
  Row arriving = leaving;
  for (int i = lowest == row ? row + 1 : lowest; i < rows; ++i) {
    const auto chosen = other == i;
    Row::for_each([&](int, int j) MANYMAT_INLINE_LAMBDA {
      auto candidate = a(i, j);
      arriving.at[0][j] = select(chosen, candidate, arriving.at[0][j]);
      a.set(i, j, select(chosen, leaving.at[0][j], candidate));
    });
  }
  arriving.store(a.from(row, 0));
}

/// `a` is rows of `packs` packs, `pitch` packs apart.
template <class V, class Index>
[[gnu::noinline]] void exchange_lanes(V* a, Offset pitch, int row, Index other, int lowest,
                                      int rows, int packs) {
  using Lane [[gnu::may_alias]] = LaneOf<Index>;
  constexpr int lanes = sizeof(Index) / sizeof(Lane);
  // A select for each candidate row costs about as much as two lanes' moves.
  if (2 * (rows - lowest - 1) <= lanes) {
    Solo solo;
    Sizes<4>::for_each_tile(solo, 0, packs, [&](int first, auto size) MANYMAT_INLINE_LAMBDA {
      exchange_by_selects<size>(Matrix<V, Offset, Constant<1>>{a + first, pitch, {}}, row, other,
                                lowest, rows);
    });
    return;
  }
  // Through integer registers, which have more store ports than vector registers do.
  constexpr int group = lanes < 8 ? lanes : 8;
  MANYMAT_NO_UNROLL
  for (int first = 0; first < lanes; first += group) {
    Offset distances[group];
    MANYMAT_UNROLL
    for (int lane = 0; lane < group; ++lane) {
      distances[lane] = (other[first + lane] - row) * pitch * lanes + lane;
    }
    Lane* near = reinterpret_cast<Lane*>(a + row * pitch) + first;
    for (const Lane* const end = near + Offset{packs} * lanes; near != end; near += lanes) {
      MANYMAT_UNROLL
      for (int lane = 0; lane < group; ++lane) {
        const Lane kept = near[lane];
        near[lane] = near[distances[lane]];
        near[distances[lane]] = kept;
      }
    }
  }
}

/// Exchanges row `row` with each lane's `other`, which is somewhere in [lowest, rows).
template <class Team, class View, PackValue Index>
MANYMAT_INLINE void exchange_rows(Team& team, View a, int row, Index other, int lowest, int rows,
                                  int columns) {
  if constexpr (std::is_same_v<Team, Solo>) {
    // Only fixed groups work without traffic to pace, and their matrices are in registers.
    for (int j = 0; j < columns; ++j)
      exchange_by_selects<1>(a.from(0, j), row, other, lowest, rows);
  } else if (any_lane(other != row)) {
    constexpr int parts = sizeof(typename View::Value) / sizeof(Index);
    team.pace(columns * smaller<int>(2 * (rows - lowest), sizeof(Index) / sizeof(other[0])) /
              parts);
    exchange_lanes(reinterpret_cast<RealOf<typename View::Value>*>(a.data), a.row_stride * parts,
                   row, other, lowest, rows, columns * parts);
  }
}

}  // namespace manymat::MANYMAT_TARGET
