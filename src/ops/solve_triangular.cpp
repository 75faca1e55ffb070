#include "ops/call.hpp"

namespace manymat {

Status solve_triangular(const ConstView& a, const ConstView& b, const View& x, const View& info,
                        const TriangularOptions& options, const Context& context) {
  return serve(Op::solve_triangular, context, [&] {
    const auto n = square_order("a", a);
    const bool is_left = options.side == Side::left;
    auto [rows, columns] = matrix_shape("b", b);
    (is_left ? rows : columns) = n;
    Call call(context, a, "x", x);
    SolveProblem problem;
    call.input(problem.a, "a", a, {n, n});
    call.input(problem.b, "b", b, {rows, columns});
    call.output(problem.x, "x", x, {rows, columns}, &problem.b);
    call.info(problem.info, info);

    problem.a = transformed(problem.a, options.transpose);
    bool is_lower = (options.triangle == Triangle::lower) == (options.transpose == Transpose::none);
    // x A = b is A^T x^T = b^T.
    if (!is_left) {
      for (Operand* operand : {&problem.a, &problem.b, &problem.x})
        *operand = operand->transposed();
      is_lower = !is_lower;
    }
    using Sweep = SolveSteps::Sweep;
    (is_lower ? problem.steps.lower : problem.steps.upper) =
        options.diagonal == Diagonal::unit ? Sweep::unit : Sweep::stored;
    problem.steps.keeps_singular = options.keeps_singular;
    call.run(problem);
  });
}

}  // namespace manymat
