#pragma once

/// A small member's solve with SIMD along its right-hand sides, a panel of them at a time. It
/// rounds as a member in a lane does. All operands have plain lines.

#include "algorithms/triangular/blocked.hpp"
#include "cpu/group.hpp"
#include "cpu/run.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
class RowSolve {
 public:
  explicit RowSolve(const SolveProblem& problem)
      : problem_(problem),
        panel_columns_(even_share(RunCount<T>(problem.b.columns).pieces, widest) *
                       Run<T>::elements) {}

  [[nodiscard]] std::size_t scratch_bytes() const {
    return sizeof(T) * problem_.a.rows * panel_columns_;
  }

  void operator()(Traffic& traffic, Offset index, char* scratch) const {
    const Batch& batch = problem_.batch;
    const int n = problem_.a.rows;
    const auto a = stored_member<T>(problem_.a, batch, index);
    const auto b = stored_member<T>(problem_.b, batch, index);
    const auto x = stored_member<T>(traffic.output(0), batch, index);
    const auto pivots = input_member<std::int32_t>(problem_.pivots, batch, index);

    int info = 0;
    for (int first = 0; first < problem_.b.columns; first += panel_columns_) {
      const RunCount<T> count(smaller(panel_columns_, problem_.b.columns - first));
      const RowMajor<Run<T>> panel{reinterpret_cast<Run<T>*>(scratch), count.pieces, {}};
      for_each_row(traffic, {b.address(0, first), b.row_stride, {}}, count,
                   [&](auto runs, int i)
                       MANYMAT_INLINE_LAMBDA { runs(i, 0).split(panel.address(i, 0)); });
      info = solve_blocked<tile_size<T>, widest>(
          traffic, problem_.steps, a, [&](int k) { return pivots(0, k); }, panel, n, count.pieces);
      for_each_row(traffic, {x.address(0, first), x.row_stride, {}}, count,
                   [&]<class Runs>(Runs runs, int i) MANYMAT_INLINE_LAMBDA {
                     runs.set(i, 0, Runs::Value::joined(panel.address(i, 0)));
                   });
    }
    write_info(problem_.info, batch, index, info);
  }

 private:
  static constexpr int widest = pack_registers == 32 ? 4 : 3;

  template <class Visit>
  MANYMAT_INLINE void for_each_row(Traffic& traffic, RowMajor<T> matrix, RunCount<T> count,
                                   Visit visit) const {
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
