#include "ops/call.hpp"
#include "ops/steps.hpp"

namespace manymat {

void steps::cholesky(const ConstView& a, const View& factor, const View& info, Triangle triangle,
                     const Context& context) {
  const auto n = square_order("a", a);
  Call call(context, a, "factor", factor);
  CholeskyProblem problem;
  call.input(problem.a, "a", a, {n, n});
  call.output(problem.factor, "factor", factor, {n, n}, &problem.a);
  call.info(problem.info, info);
  // A = U^H U is A^T = U^T (U^T)^H.
  if (triangle == Triangle::upper) {
    problem.a = problem.a.transposed();
    problem.factor = problem.factor.transposed();
  }
  call.run(problem);
}

Status cholesky(const ConstView& a, const View& factor, const View& info, Triangle triangle,
                const Context& context) {
  return serve(Op::cholesky, context, [&] { steps::cholesky(a, factor, info, triangle, context); });
}

}  // namespace manymat
