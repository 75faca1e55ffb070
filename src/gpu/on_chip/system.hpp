#pragma once

/// `inv`, `det` and `solve` in one launch, for members that fit on chip.

#include "gpu/on_chip/pipeline.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, int Slots>
struct OnChipInverse {
  SystemProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    const Batch& batch = problem.batch;
    const int n = problem.a.rows;
    Pipeline<T, Slots, true> pipeline(HeldView<T>::input(problem.a, batch, index), n, n);
    const int info = pipeline.eliminate(team);
    if (team.rank() == 0) write_info(problem.info, batch, index, info);
    pipeline.finish_inverse();
    const HeldMember<T> member = pipeline.member();
    spread(HeldView<T>::output(problem.x, batch, index), n, n,
           [&](int i, int j) MANYMAT_INLINE_LAMBDA {
             return select(info != 0, not_a_number<T>(), member(i, member.positions[j]));
           });
  }
};

/// A determinant, or the solution for a few right-hand sides.
template <class T, int Slots>
struct OnChipSystem {
  SystemProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    const Batch& batch = problem.batch;
    const int n = problem.a.rows;
    Pipeline<T, Slots, false> pipeline(HeldView<T>::input(problem.a, batch, index), n, n);
    const int info = pipeline.eliminate(team);
    if (team.rank() == 0) write_info(problem.info, batch, index, info);
    const HeldMember<T> member = pipeline.member();
    const int wave = wave_start() / wave_size();
    if (problem.goal == Goal::determinant && wave == 0) {
      auto product = determinant_by_wave(member, [&](int k) { return member.pivots[k]; }, n);
      if (team.rank() == 0) write_determinant(product, problem.x, problem.logarithm, batch, index);
    }
    const int columns = problem.goal == Goal::determinant ? 0 : problem.x.columns;
    MANYMAT_NO_UNROLL
    for (int j = wave; j < columns; j += team.size() / wave_size()) {
      solve_for_column(member, HeldView<T>::input(problem.b, batch, index).right(j),
                       HeldView<T>::output(problem.x, batch, index).right(j), info != 0);
    }
  }

 private:
  /// Substitution by one wave, whose lanes share the rows.
  MANYMAT_KERNEL_CODE void solve_for_column(HeldMember<T> member, HeldView<T> b, HeldView<T> x,
                                            bool has_failed) const {
    const int n = problem.a.rows;
    T sides[Slots];
    T sums[Slots] = {};
    const T* lines[Slots];
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      const int source = member.sources[smaller(slot * wave_size() + lane(), n - 1)];
      sides[slot] = b.down(source).get();
      lines[slot] = member.entries.address(source, 0);
    }
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      const int top = slot * wave_size();
      MANYMAT_UNROLL_SHUFFLES
      for (int k = top; k < smaller(top + wave_size(), n); ++k) {
        T solved = from_lane(sides[slot] - sums[slot], k - top);
        if (top + lane() > k) sums[slot] = add_product(sums[slot], lines[slot][k], solved);
        MANYMAT_UNROLL
        for (int i = slot + 1; i < Slots; ++i) sums[i] = add_product(sums[i], lines[i][k], solved);
      }
      sides[slot] = sides[slot] - std::exchange(sums[slot], T{});
    }
    MANYMAT_UNROLL
    for (int slot = Slots - 1; slot >= 0; --slot) {
      const int top = slot * wave_size();
      Divisor<T> divisor = Divisor<T>::of(lines[slot][smaller(top + lane(), n - 1)], [](bool) {});
      MANYMAT_UNROLL_SHUFFLES
      for (int k = smaller(top + wave_size(), n) - 1; k >= top; --k) {
        T solved = from_lane(divisor.divide(sides[slot] - sums[slot]), k - top);
        if (top + lane() < k) sums[slot] = add_product(sums[slot], lines[slot][k], solved);
        MANYMAT_UNROLL
        for (int i = 0; i < slot; ++i) sums[i] = add_product(sums[i], lines[i][k], solved);
      }
      T result = select(has_failed, not_a_number<T>(), divisor.divide(sides[slot] - sums[slot]));
      wave_sync();  // x may be b.
      if (top + lane() < n) x.down(top + lane()).put(result);
    }
  }
};

}  // namespace manymat::MANYMAT_TARGET
