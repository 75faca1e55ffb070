#pragma once

/// A factorisation and its use, while the factors are in cache.

#include "algorithms/determinant.hpp"
#include "cpu/tiled/cholesky.hpp"
#include "cpu/tiled/lu.hpp"
#include "cpu/tiled/solve.hpp"

namespace manymat::MANYMAT_TARGET {

inline SolveSteps steps_to(Goal goal) {
  using Sweep = SolveSteps::Sweep;
  using Pivoting = SolveSteps::Pivoting;
  if (goal == Goal::positive_solution) {
    return {.lower = Sweep::stored, .upper = Sweep::stored, .is_mirrored = true};
  }
  // X A = I, as in LAPACK: U^T L^T P X^T = I.
  if (goal == Goal::inverse) {
    return {.lower = Sweep::stored,
            .upper = Sweep::unit,
            .pivoting = Pivoting::after,
            .b_is_identity = true};
  }
  return {Sweep::unit, Sweep::stored, Pivoting::before};
}

template <class T>
void run_tiled(const SystemProblem& problem, const Work& work, const Context& context) {
  const Batch& batch = problem.batch;
  const Goal goal = problem.goal;
  const int n = problem.a.rows;
  const bool is_positive = goal == Goal::positive_solution;
  ScratchPlan plan;
  const TiledCholesky<T> cholesky(plan, is_positive ? n : 0);
  const TiledLu<T> lu(plan, is_positive ? 0 : n, is_positive ? 0 : n);
  const TiledSolve<T> solve(plan, n, steps_to(goal),
                            problem.right_hand_sides() == 1 && goal != Goal::inverse);
  for_each_paced_member<T>(context, work, plan, [&](Traffic& traffic, Offset index, char* scratch) {
    const auto a = input_member<T>(problem.a, batch, index);
    const int info =
        is_positive ? cholesky.factor(traffic, a, scratch) : lu.factor(traffic, a, scratch);
    const Matrix<T> factors = is_positive ? cholesky.factor_in(scratch) : lu.factors_in(scratch);
    const int* const pivots = lu.pivots_in(scratch);
    if (goal == Goal::determinant) {
      return write_determinant(determinant_of(
                                   factors, [&](int k) { return pivots[k]; }, n),
                               traffic.output(0), problem.logarithm, batch, index);
    }
    const auto x = stored_member<T>(traffic.output(0), batch, index);
    const bool inverts = goal == Goal::inverse;
    if (info == 0) {
      solve(traffic,
            {inverts ? factors.transposed() : factors,
             {pivots, 0, 1, false, false},
             input_member<T>(problem.b, batch, index),
             inverts ? x.transposed() : x,
             problem.x.columns},
            scratch);
    } else {
      fill_matrix(x, n, problem.x.columns, not_a_number<T>());
    }
    write_info(problem.info, batch, index, info);
  });
}

}  // namespace manymat::MANYMAT_TARGET
