#pragma once

/// One member's solve with SIMD along its right-hand sides, a panel of them at a time.

#include "algorithms/triangular/blocked.hpp"
#include "cpu/group.hpp"
#include "cpu/run.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
class RowSolve {
 public:
  explicit RowSolve(const SolveProblem& problem)
      : problem_(problem),
        panel_columns_(even_share(RunCount<T>(larger(problem.b.columns, 1)).pieces, widest) *
                       Run<T>::elements) {}

  /// The panel, then a copy of the triangles if they have lazy signs.
  [[nodiscard]] std::size_t scratch_bytes() const {
    return panel_bytes() + (has_signs() ? problem_.a.elements() * sizeof(T) : 0);
  }

  void operator()(Traffic& traffic, Offset index, char* scratch) const {
    const Batch& batch = problem_.batch;
    const int n = problem_.a.rows;
    auto a = stored_member<T>(problem_.a, batch, index);
    if (has_signs()) {
      a = {reinterpret_cast<T*>(scratch + panel_bytes()), n, 1};
      fill(traffic, a, n, n, input_member<T>(problem_.a, batch, index));
    }
    const auto b = input_member<T>(problem_.b, batch, index);
    const auto x = stored_member<T>(traffic.output(0), batch, index);
    const auto pivots = input_member<std::int32_t>(problem_.pivots, batch, index);

    int info = 0;
    // Without right-hand sides, one pass still finds `info`.
    for (int first = 0; first == 0 || first < problem_.b.columns; first += panel_columns_) {
      const int columns = smaller(panel_columns_, problem_.b.columns - first);
      const RunCount<T> count(columns);
      const RowMajor<Run<T>> panel{reinterpret_cast<Run<T>*>(scratch), count.pieces, {}};
      const RowMajor<T> elements{
          reinterpret_cast<T*>(scratch), count.pieces * Run<T>::elements, {}};
      if (has_plain_rows(problem_.b)) {
        for_each_row(traffic, {const_cast<T*>(b.from(0, first).data), b.row_stride, {}}, count,
                     [&](auto runs, int i)
                         MANYMAT_INLINE_LAMBDA { runs(i, 0).split(panel.address(i, 0)); });
      } else {
        fill(traffic, elements, n, count.pieces * Run<T>::elements,
             [&](int i, int j) { return j < columns ? b(i, first + j) : T{}; });
      }
      info = solve_blocked<tile_size<T>, widest>(
          traffic, problem_.steps, a, [&](int k) { return pivots(0, k); }, panel, n, count.pieces);
      if (has_plain_rows(problem_.x)) {
        for_each_row(traffic, {x.address(0, first), x.row_stride, {}}, count,
                     [&]<class Runs>(Runs runs, int i) MANYMAT_INLINE_LAMBDA {
                       runs.set(i, 0, Runs::Value::joined(panel.address(i, 0)));
                     });
      } else {
        fill(traffic, x.from(0, first), n, columns, elements);
      }
    }
    write_info(problem_.info, batch, index, info);
  }

 private:
  static constexpr int widest = pack_registers == 32 ? 4 : 3;

  [[nodiscard]] bool has_signs() const { return problem_.a.conjugated || problem_.a.negated; }
  [[nodiscard]] std::size_t panel_bytes() const {
    return sizeof(T) * problem_.a.rows * panel_columns_;
  }

  template <class Visit>
  MANYMAT_INLINE void for_each_row(Traffic& traffic, RowMajor<T> matrix, RunCount<T> count,
                                   Visit visit) const {
    if (count.pieces == 0) return;
    const int n = problem_.a.rows;
    traffic.pace(2 * n * count.pieces);
    // Rows that lie far apart are more streams than the core follows.
    constexpr Offset far_bytes = 4096;
    for (int i = 0; i < n && matrix.row_stride * Offset{sizeof(T)} >= far_bytes; ++i) {
      for (int piece = 0; piece < widest; ++piece) {
        prefetch_to_second_level(reinterpret_cast<const char*>(matrix.address(i, 0)) +
                                 (2 * widest + piece) * pack_bytes);
      }
    }
    Sizes<widest>::with(count.pieces, [&](auto width) MANYMAT_INLINE_LAMBDA {
      for (int i = 0; i < n; ++i) visit(RowRuns<T, width * pack_bytes>{matrix, count.last}, i);
    });
  }

  const SolveProblem& problem_;
  int panel_columns_;
};

}  // namespace manymat::MANYMAT_TARGET
