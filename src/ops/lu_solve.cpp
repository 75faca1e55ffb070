#include "ops/call.hpp"
#include "ops/steps.hpp"

namespace manymat {

void steps::lu_solve(const ConstView& lu, const ConstView& pivots, const ConstView& b,
                     const View& x, const View& info, const LuSolveOptions& options,
                     const Context& context, bool b_is_identity) {
  const auto n = square_order("lu", lu);
  const auto columns = matrix_shape("b", b).columns;
  Call call(context, lu, "x", x);
  SolveProblem problem;
  call.input(problem.a, "lu", lu, {n, n});
  call.index_input(problem.pivots, "pivots", pivots, {n});
  call.input(problem.b, "b", b, {n, columns});
  call.output(problem.x, "x", x, {n, columns}, &problem.b);
  call.info(problem.info, info);

  // A = P^T L U, and A^T = U^T L^T P.
  using Sweep = SolveSteps::Sweep;
  using Pivoting = SolveSteps::Pivoting;
  problem.a = transformed(problem.a, options.transpose);
  problem.steps = options.transpose == Transpose::none
                      ? SolveSteps{Sweep::unit, Sweep::stored, Pivoting::before}
                      : SolveSteps{Sweep::stored, Sweep::unit, Pivoting::after};
  problem.steps.pivot_base = options.pivot_base == PivotBase::one ? 1 : 0;
  problem.steps.b_is_identity = b_is_identity;
  call.run(problem);
}

Status lu_solve(const ConstView& lu, const ConstView& pivots, const ConstView& b, const View& x,
                const View& info, const LuSolveOptions& options, const Context& context) {
  return serve(Op::lu_solve, context,
               [&] { steps::lu_solve(lu, pivots, b, x, info, options, context); });
}

}  // namespace manymat
