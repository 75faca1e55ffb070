#pragma once

#include "algorithms/matrix.hpp"
#include "algorithms/qr/reflector.hpp"
#include "algorithms/team.hpp"
#include "algorithms/tile.hpp"

namespace manymat::MANYMAT_TARGET {

/// Calls `add_row(i)`, which adds to `sums`, for this lane's share of rows [first, rows).
template <class Team, class Sums, class AddRow>
MANYMAT_KERNEL_CODE void sum_over_rows(Team& team, Sums& sums, int first, int rows,
                                       AddRow add_row) {
  sums.sum_in_slices(rows - first, terms_per_slice * team.size(),
                     [&](int begin, int end) MANYMAT_INLINE_LAMBDA {
                       for (int i = first + begin + team.rank(); i < first + end; i += team.size())
                         add_row(i);
                     });
}

/// `Width` consecutive reflectors, applied together in two passes over a tile of columns.
template <int Width, class View, class V = typename View::Value>
struct ReflectorBlock {
  View vectors;  ///< From the first reflector's diagonal entry; ones and zeros are implied.
  int rows;
  V tau[Width];
  V overlaps[Width][Width];  ///< [r][s] = v_r^H v_s, for s < r.

  /// The top `Width` rows of V^H c.
  template <int Columns, class C>
  [[nodiscard]] MANYMAT_KERNEL_CODE Tile<V, Width, Columns> project_top(C c) const {
    auto w = Tile<V, Width, Columns>::load(c);
    MANYMAT_UNROLL
    for (int i = 1; i < Width; ++i) {
      MANYMAT_UNROLL
      for (int r = 0; r < i; ++r) {
        MANYMAT_UNROLL
        for (int j = 0; j < Columns; ++j) {
          w.at[r][j] = add_product(w.at[r][j], conjugate(vectors(i, r)), w.at[i][j]);
        }
      }
    }
    return w;
  }

  template <class Team>
  MANYMAT_KERNEL_CODE void find_overlaps(Team& team) {
    team.pace(rows * Width * Width / 2);
    Tile<V, Width, Width> tails{};
    sum_over_rows(team, tails, Width, rows, [&](int i) MANYMAT_INLINE_LAMBDA {
      tails.add(adjoint(vectors.from(i, 0)), vectors.from(i, 0), 1);
    });
    auto top = project_top<Width>(vectors);
    tails.for_each([&](int r, int s) MANYMAT_INLINE_LAMBDA {
      if (s < r) overlaps[r][s] = top.at[r][s] + team.sum(tails.at[r][s]);
    });
  }

  /// c = Q^H c when `Adjoint`, else Q c, for Q = H_0 H_1 ... The team shares the columns.
  template <bool Adjoint, int TileColumns, class Team, class C>
  MANYMAT_KERNEL_CODE void apply(Team& team, C c, int columns) const {
    // Only one block of a matrix is short, and it is not worth code for every width of tile.
    constexpr int Widest = Width < TileColumns && TileColumns > 2 ? 2 : TileColumns;
    Sizes<Widest>::for_each_tile(team, 0, columns, [&](int first, auto size) MANYMAT_INLINE_LAMBDA {
      constexpr int Columns = decltype(size)::value;
      const C part = c.from(0, first);
      team.pace(rows * Width * Columns);
      auto w = project_top<Columns>(part);
      w.add_in_slices(adjoint(vectors.from(Width, 0)), part.from(Width, 0), rows - Width);
      account_for_order<Adjoint>(w);

      team.pace(rows * Width * Columns);
      const auto update_row = [&](int i, int stored) MANYMAT_INLINE_LAMBDA {
        auto row = Tile<V, 1, Columns>::load(part.from(i, 0));
        w.for_each([&](int r, int j) MANYMAT_INLINE_LAMBDA {
          if (r < stored) row.at[0][j] = subtract_product(row.at[0][j], vectors(i, r), w.at[r][j]);
          if (r == stored) row.at[0][j] = row.at[0][j] - w.at[r][j];
        });
        row.store(part.from(i, 0));
      };
      MANYMAT_UNROLL
      for (int i = 0; i < Width; ++i) update_row(i, i);
      for (int i = Width; i < rows; ++i) update_row(i, Width);
    });
    team.sync();
  }

 private:
  /// From V^H c to the multiple of each v that is subtracted: each reflector meets c as the earlier
  /// ones left it.
  template <bool Adjoint, int Columns>
  MANYMAT_KERNEL_CODE void account_for_order(Tile<V, Width, Columns>& w) const {
    w.for_each([&](int step, int j) MANYMAT_INLINE_LAMBDA {
      const int r = Adjoint ? step : Width - 1 - step;
      MANYMAT_UNROLL
      for (int earlier = 0; earlier < step; ++earlier) {
        const int s = Adjoint ? earlier : Width - 1 - earlier;
        V overlap = Adjoint ? overlaps[r][s] : conjugate(overlaps[s][r]);
        w.at[r][j] = subtract_product(w.at[r][j], overlap, w.at[s][j]);
      }
      w.at[r][j] = w.at[r][j] * (Adjoint ? conjugate(tau[r]) : tau[r]);
    });
  }
};

/// Turns the `Width` columns of `panel` into reflectors, one at a time.
template <int Width, class Team, class View, class V = typename View::Value>
MANYMAT_KERNEL_CODE ReflectorBlock<Width, View> factor_qr_panel(Team& team, View panel, int rows) {
  ReflectorBlock<Width, View> block;
  block.vectors = panel;
  block.rows = rows;
  MANYMAT_UNROLL
  for (int k = 0; k < Width; ++k) {
    const int begin = k + 1 + team.rank();
    team.pace(rows * 8 + 64);
    V heads[Width];
    MANYMAT_UNROLL
    for (int j = 0; j < Width; ++j) heads[j] = panel(k, j);
    auto reflector = make_reflector(
        team, heads[k],
        [&](auto visit) MANYMAT_INLINE_LAMBDA {
          for (int i = begin; i < rows; i += team.size()) visit(panel(i, k));
        },
        [&](RealOf<V> scale) MANYMAT_INLINE_LAMBDA {
          for (int i = begin; i < rows; i += team.size()) panel.set(i, k, panel(i, k) * scale);
        });
    block.tau[k] = reflector.tau;

    // One pass makes v and its products with the panel's other columns: the overlaps with earlier
    // reflectors, and the projections of later columns.
    Tile<V, 1, Width> sums{};
    V(&products)[Width] = sums.at[0];
    sum_over_rows(team, sums, k + 1, rows, [&](int i) MANYMAT_INLINE_LAMBDA {
      V v = panel(i, k) * reflector.tail_factor;
      panel.set(i, k, v);
      MANYMAT_UNROLL
      for (int j = 0; j < Width; ++j) {
        if (j != k) products[j] = add_product(products[j], conjugate(v), panel(i, j));
      }
    });
    MANYMAT_UNROLL
    for (int j = 0; j < Width; ++j) {
      if (j != k) products[j] = heads[j] + team.sum(products[j]);
      block.overlaps[k][j] = products[j];
      if (j > k) products[j] = products[j] * conjugate(reflector.tau);
      if (j > k && team.rank() == 0) panel.set(k, j, heads[j] - products[j]);
    }
    if (team.rank() == 0) panel.set(k, k, from_parts<V>(reflector.beta));
    for (int i = begin; k + 1 < Width && i < rows; i += team.size()) {
      V v = panel(i, k);
      MANYMAT_UNROLL
      for (int j = k + 1; j < Width; ++j) {
        panel.set(i, j, subtract_product(panel(i, j), v, products[j]));
      }
    }
    team.sync();
  }
  return block;
}

/// A = Q R in place, in LAPACK's packed form; `tau` is one row.
template <int Size, int TileColumns, class Team, class View, class Tau>
MANYMAT_KERNEL_CODE void qr_blocked(Team& team, View a, Tau tau, int m, int n) {
  Sizes<Size>::for_each_block(smaller(m, n), [&](int first, auto width) MANYMAT_INLINE_LAMBDA {
    constexpr int Width = decltype(width)::value;
    auto block = factor_qr_panel<Width>(team, a.from(first, first), m - first);
    MANYMAT_UNROLL
    for (int k = 0; k < Width; ++k) {
      if (team.rank() == 0) tau.set(0, first + k, block.tau[k]);
    }
    block.template apply<true, TileColumns>(team, a.from(first, first + Width), n - first - Width);
  });
}

/// c = Q^H c when `Adjoint`, else Q c, for the Q of `count` packed reflectors. If `c_is_identity`,
/// the columns that each block would leave alone are passed over.
template <int Size, int TileColumns, bool Adjoint, class Team, class View, class Tau, class C>
MANYMAT_KERNEL_CODE void apply_q_blocked(Team& team, View packed, Tau tau, int m, int count, C c,
                                         int columns, bool c_is_identity = false) {
  Sizes<Size>::for_each_block(count, [&](int done, auto width) MANYMAT_INLINE_LAMBDA {
    constexpr int Width = decltype(width)::value;
    const int first = Adjoint ? done : count - done - Width;
    const int left = c_is_identity ? first : 0;
    ReflectorBlock<Width, View> block;
    block.vectors = packed.from(first, first);
    block.rows = m - first;
    MANYMAT_UNROLL
    for (int k = 0; k < Width; ++k) block.tau[k] = tau(0, first + k);
    if constexpr (Width > 1) block.find_overlaps(team);
    block.template apply<Adjoint, TileColumns>(team, c.from(first, left), columns - left);
  });
}

template <int Size, int TileColumns, class Team, class View, class Tau, class C>
MANYMAT_KERNEL_CODE void apply_q_blocked(Team& team, bool is_adjoint, View packed, Tau tau, int m,
                                         int count, C c, int columns) {
  if (is_adjoint)
    return apply_q_blocked<Size, TileColumns, true>(team, packed, tau, m, count, c, columns);
  apply_q_blocked<Size, TileColumns, false>(team, packed, tau, m, count, c, columns);
}

/// Some `columns` of one member of any size, from column `first`, worked on where they will be.
template <class T, int Size, int TileColumns>
MANYMAT_KERNEL_CODE void apply_q_in_place(const ApplyQProblem& problem, Offset index, int first,
                                          int columns) {
  Solo solo;
  const Batch& batch = problem.batch;
  const auto x = stored_member<T>(problem.x, batch, index).from(0, first);
  fill(solo, x, problem.x.rows, columns, input_member<T>(problem.c, batch, index).from(0, first));
  apply_q_blocked<Size, TileColumns>(
      solo, problem.is_adjoint, input_member<T>(problem.reflectors, batch, index),
      input_member<T>(problem.tau, batch, index), problem.x.rows, problem.tau.columns, x, columns);
}

/// The first `columns` of Q.
template <int Size, int TileColumns, class Team, class View, class Tau, class Q,
          class V = typename View::Value>
MANYMAT_KERNEL_CODE void form_q_blocked(Team& team, View packed, Tau tau, int m, int count, Q q,
                                        int columns) {
  fill(team, q, m, columns, [](int i, int j) { return i == j ? one<V>() : V{}; });
  apply_q_blocked<Size, TileColumns, false>(team, packed, tau, m, count, q, columns, true);
}

/// One member of any size. The packed form is made where it will be, or else in `workspace`.
template <class T, int Size, int TileColumns, class Team>
MANYMAT_KERNEL_CODE void qr_in_place(Team& team, const QrProblem& problem, Offset index,
                                     T* workspace) {
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  const bool wants_packed = problem.tau.data != nullptr;
  const auto r = stored_member<T>(problem.r, problem.batch, index);
  const auto packed = wants_packed ? r : Matrix<T>{workspace, n, 1};
  const auto tau = wants_packed ? stored_member<T>(problem.tau, problem.batch, index)
                                : Matrix<T>{workspace + Offset{m} * n, 0, 1};
  fill(team, packed, m, n, input_member<T>(problem.a, problem.batch, index));
  qr_blocked<Size, TileColumns>(team, packed, tau, m, n);
  if (wants_packed) return;
  fill(team, r, problem.r.rows, n, [&](int i, int j) { return i <= j ? packed(i, j) : T{}; });
  if (problem.q.data == nullptr) return;
  form_q_blocked<Size, TileColumns>(team, packed, tau, m, smaller(m, n),
                                    stored_member<T>(problem.q, problem.batch, index),
                                    problem.q.columns);
}

}  // namespace manymat::MANYMAT_TARGET
