#include "ops/call.hpp"
#include "ops/steps.hpp"

namespace manymat {

void steps::cholesky_solve(const ConstView& factor, const ConstView& b, const View& x,
                           const View& info, Triangle triangle, const Context& context) {
  const auto n = square_order("factor", factor);
  const auto columns = matrix_shape("b", b).columns;
  Call call(context, factor, "x", x);
  SolveProblem problem;
  call.input(problem.a, "factor", factor, {n, n});
  call.input(problem.b, "b", b, {n, columns});
  call.output(problem.x, "x", x, {n, columns}, &problem.b);
  call.info(problem.info, info);
  if (triangle == Triangle::upper) problem.a = transformed(problem.a, Transpose::adjoint);
  problem.steps = {
      .lower = SolveSteps::Sweep::stored, .upper = SolveSteps::Sweep::stored, .is_mirrored = true};
  call.run(problem);
}

Status cholesky_solve(const ConstView& factor, const ConstView& b, const View& x, const View& info,
                      Triangle triangle, const Context& context) {
  return serve(Op::cholesky_solve, context,
               [&] { steps::cholesky_solve(factor, b, x, info, triangle, context); });
}

}  // namespace manymat
