#pragma once

#include "algorithms/cholesky/blocked.hpp"
#include "cpu/tiled/copy.hpp"
#include "cpu/tiled/lanes.hpp"
#include "cpu/tiled/products.hpp"

namespace manymat::MANYMAT_TARGET {

/// A = L L^H, left-looking. Scratch has the columns of L as its rows, which end on whole runs.
template <class T>
class TiledCholesky {
 public:
  TiledCholesky(ScratchPlan& plan, int n)
      : n_(n),
        pitch_(Tiles::pitch(n)),
        rows_(plan.take<T>(n * pitch_)),
        divisors_(plan.take<Divisor<T>>(n)) {}

  /// L, with anything above its diagonal.
  [[nodiscard]] Matrix<T> factor_in(char* scratch) const {
    return {rows_.in(scratch) + (rounded_up(n_, Tiles::run) - n_), 1, pitch_};
  }

  /// Returns `info`.
  [[gnu::noinline]] int factor(Traffic& traffic, InputMatrix<T> a, char* scratch) const {
    const Matrix<T> l = factor_in(scratch);
    for_each_band(a, [&](int i, int j, int rows, int columns) {
      traffic.pace(rows * Tiles::runs(columns) * 4);
      copy_matrix(a.from(i, j), l.from(i, j), rows, columns);
    });

    Divisor<T>* const divisors = divisors_.in(scratch);
    const auto solve_below = [&](int first, int last, int end) {
      solve_rows(traffic, conjugated(l), runs_of(l.from(last, 0).transposed()), first, last,
                 (end - last) / Tiles::run, divisors + first);
    };
    int info = 0;
    for_each_block(0, n_, band, [&](int begin, int end) {
      for_each_block(begin, end, Tiles::panel, [&](int first, int last) {
        if (info == 0) info = factor_corner(traffic, l, first, last, divisors);
        if (info == 0) solve_below(first, last, end);
      });
      if (info == 0) solve_below(begin, end, n_);
    });
    return info;
  }

  void store(Traffic& traffic, Matrix<T> to, char* scratch) const {
    const Matrix<T> l = factor_in(scratch);
    for_each_block(0, n_, Tiles::panel, [&](int first, int last) {
      for (int j = first + 1; j < last; ++j) {
        // A run ends where the corner does.
        for (int top = last - Tiles::run; top + Tiles::run > first; top -= Tiles::run) {
          clear_before(l.address(top, j), j - top);
        }
      }
    });
    for_each_band(to, [&](int i, int j, int rows, int columns) {
      traffic.pace(rows * Tiles::runs(columns) * 4);
      fill_matrix(to.from(0, j), has_row_lines(to) ? 0 : i, columns);
      store_matrix(l.from(i, j), to.from(i, j), rows, columns);
      fill_matrix(to.from(i, columns), rows, has_row_lines(to) ? n_ - columns : 0);
    });
  }

 private:
  using Tiles = Tiling<T>;
  /// The columns of L that meet each strip of the earlier ones while it is in cache.
  static constexpr int band = 4 * Tiles::panel;

  template <class View>
  static bool has_row_lines(View a) {
    return a.row_stride != 1;
  }

  /// Calls `visit(i, j, rows, columns)` for blocks along the lines of `a` that cover the triangle.
  template <class View, class Visit>
  void for_each_band(View a, Visit visit) const {
    for_each_block(0, n_, Tiles::panel, [&](int first, int last) {
      if (has_row_lines(a)) return visit(first, 0, last - first, last);
      visit(first, first, n_ - first, last - first);
    });
  }

  static int factor_corner(Traffic& traffic, Matrix<T> l, int first, int last,
                           Divisor<T>* divisors) {
    const Matrix<T> left = l.from(first, 0);
    const Matrix<T> corner = l.from(first, first);
    const int size = last - first;
    subtract_matrix_product(traffic, conjugated(left), runs_of(left.transposed()),
                            runs_of(corner.transposed()), size, size / Tiles::run, first);
    traffic.pace(40 * size);
    Solo solo;
    const int info = cholesky_blocked<4>(
        solo, Matrix<T, Constant<1>, Offset>{corner.data, {}, corner.column_stride}, size);
    for (int k = 0; k < size; ++k) {
      divisors[first + k] = {1, from_parts<T>(reciprocal(real_part(corner(k, k))))};
    }
    return info == 0 ? 0 : first + info;
  }

  int n_;
  Offset pitch_;
  ScratchPlan::Array<T> rows_;
  ScratchPlan::Array<Divisor<T>> divisors_;
};

template <class T>
void run_tiled(const CholeskyProblem& problem, const Work& work, const Context& context) {
  const Batch& batch = problem.batch;
  const int n = problem.a.rows;
  ScratchPlan plan;
  const TiledCholesky<T> cholesky(plan, n);
  for_each_paced_member<T>(context, work, plan, [&](Traffic& traffic, Offset index, char* scratch) {
    const int info = cholesky.factor(traffic, input_member<T>(problem.a, batch, index), scratch);
    const auto factor = stored_member<T>(traffic.output(0), batch, index);
    if (info == 0) {
      cholesky.store(traffic, factor, scratch);
    } else {
      fill_matrix(factor, n, n, not_a_number<T>());
    }
    write_info(problem.info, batch, index, info);
  });
}

}  // namespace manymat::MANYMAT_TARGET
