#include "ops/call.hpp"
#include "ops/steps.hpp"

namespace manymat {

void steps::matmul(const ConstView& a, const ConstView& b, const View& c,
                   const MatmulOptions& options, const Context& context) {
  const auto [m, depth] = matrix_shape("a", a);
  const auto n = matrix_shape("b", b).columns;
  Call call(context, a, "c", c);
  MatmulProblem problem;
  problem.alpha = {options.alpha.real(), options.alpha.imag()};
  problem.beta = {options.beta.real(), options.beta.imag()};
  call.input(problem.a, "a", a, {m, depth});
  call.input(problem.b, "b", b, {depth, n});
  call.output(problem.c, "c", c, {m, n});
  if (!has_imaginary_part(a.type) && (options.alpha.imag() != 0 || options.beta.imag() != 0)) {
    throw ArgumentError("expected real alpha and beta for real matrices, got an imaginary part");
  }
  if (m == 0 || n == 0) return;
  if (options.alpha == 0.0) problem.a.columns = problem.b.rows = 0;
  call.run(problem);
}

Status matmul(const ConstView& a, const ConstView& b, const View& c, const MatmulOptions& options,
              const Context& context) {
  return serve(Op::matmul, context, [&] { steps::matmul(a, b, c, options, context); });
}

}  // namespace manymat
