#pragma once

#include <span>

#include "algorithms/triangular/blocked.hpp"
#include "cpu/tiled/vector_sweep.hpp"
#include "routing/panels.hpp"

namespace manymat::MANYMAT_TARGET {

/// The steps of a solve, for a strip of right-hand sides at a time, or for a lone vector.
template <class T>
class TiledSolve {
 public:
  static constexpr int strip = Tiling<T>::widest * Tiling<T>::run;

  struct Member {
    Matrix<T> a;  ///< Has a stride of one.
    InputMatrix<std::int32_t> pivots;
    InputMatrix<T> b;
    Matrix<T> x;
    int columns;
    Offset to_next = 0;  ///< From `a` to the next member's, if a vector's sweeps are to fetch it.
  };

  TiledSolve(ScratchPlan& plan, int n, SolveSteps steps, bool has_one_vector)
      : n_(n),
        steps_(steps),
        has_one_vector_(has_one_vector),
        work_(plan.take<T>(has_one_vector ? 2 * Tiles::pitch(n) : Offset{n} * strip)),
        divisors_(plan.take<Divisor<T>>(2 * Offset{n})) {}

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
    if (member.columns == 0) permute(traffic, member, steps_.pivoting, Runs<T>{work, 0}, 0, info);
    if (has_one_vector_) {
      solve_vector(traffic, member, sweeps, work, info);
    } else {
      for_each_tile_of_runs(Tiles::runs(member.columns), Tiles::widest, [&](int first, int runs) {
        solve_strip(traffic, member, sweeps, first * Tiles::run, runs, work, info);
      });
    }
    if (info > n_) return 0;
    if (!steps_.keeps_singular) fill_matrix(member.x, n_, member.columns, not_a_number<T>());
    return info;
  }

 private:
  using Tiles = Tiling<T>;
  using Sweep = SolveSteps::Sweep;
  using Pivoting = SolveSteps::Pivoting;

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

  [[nodiscard]] Lookahead lookahead(const Member& member, bool upper) const {
    constexpr Offset most_member_bytes = 600 << 10;
    if (member.to_next == 0) return {};
    // Two sweeps over one triangle share its lines.
    if (Offset{sizeof(T)} * n_ * n_ <= most_member_bytes) {
      return {member.to_next + (steps_.is_mirrored && upper ? line_stride_of(member.a) : 0),
              steps_.is_mirrored};
    }
    // A larger member would push its successor out of the cache, and fetches its own next lines.
    return {upper && steps_.is_mirrored
                ? 0
                : (upper ? -Tiles::run : Tiles::run) * line_stride_of(member.a)};
  }

  void solve_vector(Traffic& traffic, const Member& member, const Sweeps& sweeps, T* work,
                    int& info) const {
    const Matrix<T> row{work, 0, 1};
    Runs<T>{work, 0}.set(0, Tiles::runs(n_) - 1, Run<T>{});
    copy_matrix(member.b.transposed(), row, 1, n_);
    permute(traffic, member, Pivoting::before, row.transposed(), 1, info);
    for (const auto& [a, upper, divisors] : std::span(sweeps.each, sweeps.count)) {
      sweep_vector(traffic, a, work, work + Tiles::pitch(n_), n_, upper, divisors,
                   lookahead(member, upper));
      conjugate_if_mirrored(work, Tiles::runs(n_));
    }
    permute(traffic, member, Pivoting::after, row.transposed(), 1, info);
    store_matrix(row, member.x.transposed(), 1, n_);
  }

  void solve_strip(Traffic& traffic, const Member& member, const Sweeps& sweeps, int first,
                   int runs, T* work, int& info) const {
    const int columns = smaller(runs * Tiles::run, member.columns - first);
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

  int n_;
  SolveSteps steps_;
  bool has_one_vector_;
  ScratchPlan::Array<T> work_;
  ScratchPlan::Array<Divisor<T>> divisors_;
};

template <class T>
void run_tiled(const SolveProblem& problem, const Work& work, const Context& context) {
  const Batch& batch = problem.batch;
  const int n = problem.a.rows;
  const int columns = problem.b.columns;
  // Neighbouring vectors that share a matrix become the columns of one member.
  const bool joins = columns == 1 && batch.extents[0] > 1 && problem.a.batch_strides[0] == 0 &&
                     problem.pivots.batch_strides[0] == 0 && !problem.b.indirect &&
                     !problem.x.indirect;
  const bool has_one_vector = columns == 1 && !is_broadcast(problem.a, batch);
  ScratchPlan plan;
  const TiledSolve<T> solve(plan, n, problem.steps, has_one_vector);

  // Columns a multiple of this apart compete for a few sets of the cache, strip after strip.
  constexpr Offset crowded_bytes = 2048;
  const bool is_crowded = columns > TiledSolve<T>::strip &&
                          problem.a.column_stride * Offset{sizeof(T)} % crowded_bytes == 0;
  const bool copies = is_crowded || !has_plain_rows(problem.a.by_lines());
  const Offset pitch = Tiling<T>::pitch(n);
  const auto copy = plan.take<T>(copies ? n * pitch : 0);
  // A vector's sweeps fetch just the triangles that they read.
  const bool fetches = has_one_vector && !copies && !problem.a.indirect;

  const auto solve_members = [&](Traffic& traffic, const Operand& x, Offset index, int count,
                                 char* scratch) {
    typename TiledSolve<T>::Member member{stored_member<T>(problem.a, batch, index),
                                          input_member<std::int32_t>(problem.pivots, batch, index),
                                          input_member<T>(problem.b, batch, index),
                                          stored_member<T>(x, batch, index),
                                          count * columns,
                                          fetches ? problem.a.batch_strides[0] : 0};
    if (copies) {
      member.a = {copy.in(scratch), pitch, 1};
      if (!problem.a.lines_are_rows()) member.a = member.a.transposed();
      copy_matrix(input_member<T>(problem.a, batch, index), member.a, n, n);
    }
    if (joins) {
      member.b.column_stride = problem.b.batch_strides[0];
      member.x.column_stride = x.batch_strides[0];
    }
    const int info = solve(traffic, member, scratch);
    for (int i = 0; i < count; ++i) write_info(problem.info, batch, index + i, info);
  };
  const Work paced{batch,
                   {fetches || joins ? nullptr : &problem.a, &problem.b},
                   {&problem.x},
                   work.multiply_adds};
  for_each_round<T>(
      context, paced, joins ? 2 * TiledSolve<T>::strip : 1, plan.bytes(),
      [&](Traffic& traffic, char* scratch, Offset first, Offset last) {
        while (first < last) {
          const Offset count =
              joins ? smaller(last - first, batch.extents[0] - first % batch.extents[0]) : 1;
          solve_members(traffic, traffic.output(0), first, static_cast<int>(count), scratch);
          first += count;
        }
      });
}

}  // namespace manymat::MANYMAT_TARGET
