#pragma once

#include <span>

#include "algorithms/triangular/blocked.hpp"
#include "cpu/tiled/vector_sweep.hpp"

namespace manymat::MANYMAT_TARGET {

/// The steps of a solve, for a strip of right-hand sides at a time, or a few of them one by one.
template <class T>
class TiledSolve {
 public:
  struct Member {
    Matrix<T> a;  ///< Has a stride of one.
    InputMatrix<std::int32_t> pivots;
    InputMatrix<T> b;
    Matrix<T> x;
  };

  TiledSolve(ScratchPlan& plan, int n, int columns, SolveSteps steps)
      : n_(n),
        columns_(columns),
        steps_(steps),
        by_vectors_(columns <= larger(Tiles::run / 4, 1) && !steps.b_is_identity),
        work_(plan.take<T>(by_vectors_ ? 2 * Tiles::pitch(n) : Offset{n} * strip)),
        divisors_(plan.take<Divisor<T>>(2 * Offset{n})) {}

  [[nodiscard]] bool rereads_triangles() const { return columns_ > strip; }

  /// Returns `info`.
  [[gnu::noinline]] int operator()(Traffic& traffic, const Member& member, char* scratch) const {
    int info = n_ + 1;
    Sweeps sweeps;
    for (const bool upper : {false, true}) {
      const Sweep kind = upper ? steps_.upper : steps_.lower;
      if (kind == Sweep::skip) continue;
      Divisor<T>* const divisors = divisors_.in(scratch) + (upper ? n_ : 0);
      if (kind == Sweep::stored) find_divisors(member.a, upper, divisors, info);
      sweeps.each[sweeps.count++] = {upper && steps_.is_mirrored ? member.a.transposed() : member.a,
                                     upper, kind == Sweep::stored ? divisors : nullptr};
    }
    T* const work = work_.in(scratch);
    // Without right-hand sides, this still finds a pivot that is no row.
    if (columns_ == 0) permute(traffic, member, steps_.pivoting, Runs<T>{work, 0}, 0, info);
    if (by_vectors_) {
      for (int j = 0; j < columns_; ++j) solve_vector(traffic, member, sweeps, j, work, info);
    } else {
      for_each_tile_of_runs<T>(Tiles::runs(columns_), [&](int first, int runs) {
        solve_strip(traffic, member, sweeps, first * Tiles::run, runs, work, info);
      });
    }
    if (info > n_) return 0;
    if (!steps_.keeps_singular) fill_matrix(member.x, n_, columns_, not_a_number<T>());
    return info;
  }

 private:
  using Tiles = Tiling<T>;
  using Sweep = SolveSteps::Sweep;
  using Pivoting = SolveSteps::Pivoting;
  static constexpr int strip = Tiles::widest * Tiles::run;

  struct Triangle {
    Matrix<T> a;
    bool upper;
    const Divisor<T>* divisors;
  };

  struct Sweeps {
    Triangle each[2];
    int count = 0;
  };

  void find_divisors(Matrix<T> a, bool upper, Divisor<T>* divisors, int& info) const {
    if (upper && steps_.is_mirrored) {
      std::reverse_copy(divisors - n_, divisors, divisors);
      return;
    }
    for (int k = 0; k < n_; ++k) {
      divisors[upper ? n_ - 1 - k : k] = Divisor<T>::template of<true>(a(k, k), [&](bool is_zero) {
        if (is_zero) info = smaller(info, k + 1);
      });
    }
  }

  template <class X>
  void permute(Traffic& traffic, const Member& member, Pivoting when, X x, int columns,
               int& info) const {
    if (when != steps_.pivoting || when == Pivoting::none) return;
    const auto pivots = member.pivots;
    permute_rows(
        traffic, x, n_, columns, [=](int k) { return pivots(0, k); }, steps_.pivot_base,
        when == Pivoting::after, info);
  }

  /// L^H x = y is L^T conj(x) = conj(y).
  void conjugate_if_mirrored(T* work, Offset runs) const {
    if constexpr (is_complex<T>) {
      const Runs<T> x{work, Tiles::run};
      for (int i = 0; steps_.is_mirrored && i < runs; ++i) x.set(i, 0, conjugate(x(i, 0)));
    }
  }

  void solve_vector(Traffic& traffic, const Member& member, const Sweeps& sweeps, int column,
                    T* work, int& info) const {
    const Matrix<T> row{work, 0, 1};
    Runs<T>{work, 0}.set(0, Tiles::runs(n_) - 1, Run<T>{});
    copy_matrix(member.b.from(0, column).transposed(), row, 1, n_);
    permute(traffic, member, Pivoting::before, row.transposed(), 1, info);
    for (const auto& [a, upper, divisors] : std::span(sweeps.each, sweeps.count)) {
      sweep_vector(traffic, a, work, work + Tiles::pitch(n_), n_, upper, divisors);
      conjugate_if_mirrored(work, Tiles::runs(n_));
    }
    permute(traffic, member, Pivoting::after, row.transposed(), 1, info);
    store_matrix(row, member.x.from(0, column).transposed(), 1, n_);
  }

  void solve_strip(Traffic& traffic, const Member& member, const Sweeps& sweeps, int first,
                   int runs, T* work, int& info) const {
    const int columns = smaller(runs * Tiles::run, columns_ - first);
    const Runs<T> x{work, runs * Tiles::run};
    traffic.pace(4 * n_ * runs);
    if (steps_.b_is_identity) {
      fill_matrix(x.elements(), n_, runs * Tiles::run);
      for (int j = 0; j < columns; ++j) x.elements().set(first + j, j, one<T>());
    } else {
      if (columns % Tiles::run != 0) x.fill_column(runs - 1, n_);
      copy_matrix(member.b.from(0, first), x.elements(), n_, columns);
    }
    permute(traffic, member, Pivoting::before, x, runs, info);
    for (const auto& [a, upper, divisors] : std::span(sweeps.each, sweeps.count)) {
      if (upper) {
        solve_rows(traffic, backwards(a, n_, n_), Runs<T>{x.address(n_ - 1, 0), -x.row_stride}, 0,
                   n_, runs, divisors);
      } else {
        // The rows above the identity's ones stay zero.
        const int top = steps_.b_is_identity && steps_.pivoting != Pivoting::before ? first : 0;
        solve_rows(traffic, a.from(top, top), x.from(top, 0), 0, n_ - top, runs,
                   divisors == nullptr ? nullptr : divisors + top);
      }
      conjugate_if_mirrored(work, Offset{n_} * runs);
    }
    permute(traffic, member, Pivoting::after, x, runs, info);
    store_matrix(x.elements(), member.x.from(0, first), n_, columns);
  }

  int n_, columns_;
  SolveSteps steps_;
  bool by_vectors_;
  ScratchPlan::Array<T> work_;
  ScratchPlan::Array<Divisor<T>> divisors_;
};

template <class T>
void run_tiled(const SolveProblem& problem, const Work& work, const Context& context) {
  const Batch& batch = problem.batch;
  const int n = problem.a.rows;
  ScratchPlan plan;
  const TiledSolve<T> solve(plan, n, problem.b.columns, problem.steps);
  // Lines a multiple of this apart compete for a few sets of the cache.
  const Offset crowded_bytes = 1024;
  const Operand lines = problem.a.by_lines();
  const bool copies = !has_plain_rows(lines) || (solve.rereads_triangles() &&
                                                 lines.row_stride * sizeof(T) % crowded_bytes == 0);
  const Offset pitch = Tiling<T>::pitch(n);
  const auto copy = plan.take<T>(copies ? n * pitch : 0);
  for_each_paced_member<T>(context, work, plan, [&](Traffic& traffic, Offset index, char* scratch) {
    auto a = stored_member<T>(problem.a, batch, index);
    if (copies) {
      a = {copy.in(scratch), pitch, 1};
      if (!problem.a.lines_are_rows()) a = a.transposed();
      copy_matrix(input_member<T>(problem.a, batch, index), a, n, n);
    }
    const int info = solve(traffic,
                           {a, input_member<std::int32_t>(problem.pivots, batch, index),
                            input_member<T>(problem.b, batch, index),
                            stored_member<T>(traffic.output(0), batch, index)},
                           scratch);
    write_info(problem.info, batch, index, info);
  });
}

}  // namespace manymat::MANYMAT_TARGET
