#pragma once

#include "algorithms/lu/pivot.hpp"
#include "algorithms/row_exchange.hpp"
#include "cpu/tiled/copy.hpp"
#include "cpu/tiled/lanes.hpp"
#include "cpu/tiled/products.hpp"

namespace manymat::MANYMAT_TARGET {

/// The search for a pivot down a column of runs. A NaN never wins.
template <class T>
class RunSearch {
 public:
  MANYMAT_INLINE void consider(Run<T> entries, int run) {
    V sizes = absolute(entries.first);
    if constexpr (is_complex<T>) sizes += from_partner<1>(sizes);
    // In this order the choice of row is off the chain of maxima.
    const V earlier = std::exchange(sizes_, larger(sizes, sizes_));
    rows_ = select(sizes_ != earlier, splat<Index>(run * Run<T>::elements), rows_);
  }

  /// Zero if no entry won.
  [[nodiscard]] MANYMAT_INLINE int row() const {
    constexpr int parts = is_complex<T> ? 2 : 1;
    const V largest = across_lanes<parts>(sizes_, [](V a, V b) { return larger(a, b); });
    const Index rows = select(sizes_ == largest, rows_ + element_numbers<T, Index>(),
                              splat<Index>(std::numeric_limits<int>::max()));
    return across_lanes<parts>(rows, [](Index a, Index b) { return smaller(a, b); })[0];
  }

 private:
  using V = Pack<RealOf<T>>;
  using Index = IndexOf<V>;

  V sizes_ = splat<V>(-1);
  Index rows_{};
};

/// P A = L U: left-looking by strips, and in Crout's order by panels within one. Scratch is
/// row-major, so that exchanges move runs, and the last pivot's column ends a run.
template <class T>
class TiledLu {
 public:
  TiledLu(ScratchPlan& plan, int m, int n)
      : m_(m),
        n_(n),
        steps_(smaller(m, n)),
        margin_(rounded_up(steps_, Tiles::run) - steps_),
        pitch_(Tiles::pitch(margin_ + n)),
        rows_(plan.take<T>((Offset{m} + Tiles::height) * pitch_)),
        panel_(plan.take<T>(smaller(steps_, Tiles::panel) * Tiles::pitch(m))),
        pivots_(plan.take<int>(steps_)) {}

  [[nodiscard]] Matrix<T> factors_in(char* scratch) const {
    return {rows_.in(scratch) + margin_, pitch_, 1};
  }
  [[nodiscard]] int* pivots_in(char* scratch) const { return pivots_.in(scratch); }

  /// Returns `info`.
  [[gnu::noinline]] int factor(Traffic& traffic, InputMatrix<T> input, char* scratch) const {
    const Matrix<T> a = factors_in(scratch);
    // What lies around the matrix is computed with, and subnormal numbers there would be slow.
    const Runs<T> all{rows_.in(scratch), pitch_};
    if (margin_ > 0) all.fill_column(0, m_);
    if (n_ > steps_) all.fill_column(Tiles::runs(margin_ + n_) - 1, m_);
    if (m_ > steps_) fill_matrix(a.from(m_, 0), Tiles::height, n_);
    copy_matrix(input, a, m_, n_);

    // Columns [first, last) from row `first` down, less the terms of steps [from, first).
    const auto update = [&](int from, int first, int last) {
      subtract_matrix_product(traffic, a.from(first, from), runs_of(a.from(from, first)),
                              runs_of(a.from(first, first)), m_ - first,
                              (last - first) / Tiles::run, first - from);
    };
    // Rows [first, last) of U as far as column `end`, likewise.
    const auto solve = [&](int from, int first, int last, int end) {
      solve_rows(traffic, a.from(from, from), runs_of(a.from(from, last)), first - from,
                 last - from, Tiles::runs(end - last));
    };
    int info = 0;
    for_each_block(0, steps_, Tiles::strip, [&](int begin, int end) {
      solve(0, 0, begin, end);
      update(0, begin, end);
      for_each_block(begin, end, Tiles::panel, [&](int first, int last) {
        update(begin, first, last);
        factor_panel(traffic, scratch, first, last - first, info);
        solve(begin, first, last, end);
      });
    });
    solve(0, 0, steps_, n_);
    return info;
  }

 private:
  using Tiles = Tiling<T>;

  /// Works on a copy whose columns are runs. A row that has been a pivot's goes back at once and
  /// leaves NaN behind, which keeps it out of later searches without a mask.
  [[gnu::noinline]] void factor_panel(Traffic& traffic, char* scratch, int first, int width,
                                      int& info) const {
    const int rows = m_ - first;
    const int runs = Tiles::runs(rows);
    const Matrix<T> corner = factors_in(scratch).from(first, first);
    const Runs<T> whole_rows{rows_.in(scratch) + first * pitch_, pitch_};
    const int row_runs = Tiles::runs(margin_ + n_);
    int* const pivots = pivots_in(scratch) + first;
    const Runs<T> columns{panel_.in(scratch), Tiles::pitch(rows)};
    const Matrix<T> panel = columns.elements().transposed();
    if (rows % Tiles::run != 0) columns.fill_column(runs - 1, width, repeated(not_a_number<T>()));
    copy_matrix(as_input(corner), panel, rows, width);

    RunSearch<T> search;
    for (int run = 0; run < runs; ++run) search.consider(columns(0, run), run);
    int row = search.row();
    for (int k = 0; k < width; ++k) {
      traffic.pace(Offset{runs} * width + 2 * row_runs + 64);
      const int pivot = larger(row, k);
      const ElementPlace<T> vacated(pivot);
      // Takes column j's entry of the pivot's row, and puts that of row k in its place.
      const auto take = [&](int j) MANYMAT_INLINE_LAMBDA {
        T entry = panel(pivot, j);
        vacated.set(columns.address(j, 0), panel(k, j));
        return entry;
      };
      T upper[Tiles::panel];
      upper[k] = take(k);
      auto divisor = lu_divisor(upper[k], first + k, info);
      ElementPlace<T>(k).set_to_nan(columns.address(k, 0));
      if (k + 1 == width) {
        for (int run = 0; run < runs; ++run) columns.set(k, run, divisor.divide(columns(k, run)));
      } else {
        T next = upper[k + 1] = take(k + 1);
        search = {};
        for (int run = 0; run < runs; ++run) {
          Run<T> multipliers = divisor.divide(columns(k, run));
          Run<T> updated = subtract_product(columns(k + 1, run), next, multipliers);
          columns.set(k, run, multipliers);
          columns.set(k + 1, run, updated);
          search.consider(updated, run);
        }
        row = search.row();
      }
      for (int j = k + 2; j < width; ++j) {
        T factor = upper[j] = take(j);
        for (int run = 0; run < runs; ++run) {
          columns.set(j, run, subtract_product(columns(j, run), factor, columns(k, run)));
        }
      }
      pivots[k] = first + pivot;
      exchange_rows(traffic, whole_rows, k, pivot, k, rows, row_runs);
      for (int j = 0; j < k; ++j) {
        corner.set(k, j, panel(pivot, j));
        panel.set(pivot, j, panel(k, j));
      }
      for (int j = k; j < width; ++j) corner.set(k, j, upper[j]);
    }
    store_matrix(panel.from(width, 0), corner.from(width, 0), rows - width, width);
  }

  int m_, n_, steps_, margin_;
  Offset pitch_;
  ScratchPlan::Array<T> rows_, panel_;
  ScratchPlan::Array<int> pivots_;
};

template <class T>
void run_tiled(const LuProblem& problem, const Work& work, const Context& context) {
  const Batch& batch = problem.batch;
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  ScratchPlan plan;
  const TiledLu<T> lu(plan, m, n);
  for_each_paced_member<T>(context, work, plan, [&](Traffic& traffic, Offset index, char* scratch) {
    const int info = lu.factor(traffic, input_member<T>(problem.a, batch, index), scratch);
    store_matrix(lu.factors_in(scratch), stored_member<T>(traffic.output(0), batch, index), m, n);
    const auto pivots = stored_member<std::int32_t>(problem.pivots, batch, index);
    for (int k = 0; k < smaller(m, n); ++k) {
      pivots.set(0, k, lu.pivots_in(scratch)[k] + problem.pivot_base);
    }
    write_info(problem.info, batch, index, info);
  });
}

}  // namespace manymat::MANYMAT_TARGET
