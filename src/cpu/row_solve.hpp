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
        panel_columns_(even_share(RunCount<T>(larger(problem.b.columns, 1)).runs, widest) *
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
      const RowMajor<Run<T>> panel{reinterpret_cast<Run<T>*>(scratch), count.runs, {}};
      const RowMajor<T> elements{reinterpret_cast<T*>(scratch), count.runs * Run<T>::elements, {}};
      if (has_plain_rows(problem_.b)) {
        for_each_run(traffic, {const_cast<T*>(b.from(0, first).data), b.row_stride, {}}, count,
                     [&](auto runs, int i, int j)
                         MANYMAT_INLINE_LAMBDA { panel.set(i, j, runs(i, j)); });
      } else {
        fill(traffic, elements, n, count.runs * Run<T>::elements,
             [&](int i, int j) { return j < columns ? b(i, first + j) : T{}; });
      }
      info = solve_blocked<tile_size<T>, widest>(
          traffic, problem_.steps, a, [&](int k) { return pivots(0, k); }, panel, n, count.runs);
      if (has_plain_rows(problem_.x)) {
        for_each_run(traffic, {x.address(0, first), x.row_stride, {}}, count,
                     [&](auto runs, int i, int j)
                         MANYMAT_INLINE_LAMBDA { runs.set(i, j, panel(i, j)); });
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
  MANYMAT_INLINE void for_each_run(Traffic& traffic, RowMajor<T> matrix, RunCount<T> count,
                                   Visit visit) const {
    if (count.runs == 0) return;
    const int n = problem_.a.rows;
    traffic.pace(2 * n * count.runs);
    Sizes<widest>::with(count.runs, [&](auto width) MANYMAT_INLINE_LAMBDA {
      for (int i = 0; i < n; ++i) {
        MANYMAT_UNROLL
        for (int j = 0; j < decltype(width)::value; ++j)
          visit(RowRuns<T, width>{matrix, count.last}, i, j);
      }
    });
  }

  const SolveProblem& problem_;
  int panel_columns_;
};

}  // namespace manymat::MANYMAT_TARGET
