#include <algorithm>

#include "ops/call.hpp"

namespace manymat {

Status apply_q(const ConstView& reflectors, const ConstView& tau, const ConstView& c,
               const View& result, const ApplyQOptions& options, const Context& context) {
  return serve(Op::apply_q, context, [&] {
    const auto [m, n] = matrix_shape("reflectors", reflectors);
    const bool is_left = options.side == Side::left;
    auto [rows, columns] = matrix_shape("c", c);
    (is_left ? rows : columns) = m;
    Call call(context, reflectors, "result", result);
    ApplyQProblem problem;
    call.input(problem.reflectors, "reflectors", reflectors, {m, n});
    call.input(problem.tau, "tau", tau, {std::min(m, n)});
    call.input(problem.c, "c", c, {rows, columns});
    call.output(problem.x, "result", result, {rows, columns}, &problem.c);
    if (rows == 0 || columns == 0) return;
    problem.reflectors.columns = problem.tau.columns;

    // c op(Q) is (op(Q)^T c^T)^T, and Q^T is the adjoint of the Q of the conjugated reflectors.
    if (!is_left) {
      problem.c = problem.c.transposed();
      problem.x = problem.x.transposed();
    }
    problem.is_adjoint = (options.transpose != Transpose::none) == is_left;
    if ((options.transpose == Transpose::transpose) == is_left) {
      problem.reflectors.conjugated = !problem.reflectors.conjugated;
      problem.tau.conjugated = !problem.tau.conjugated;
    }
    call.run(problem);
  });
}

}  // namespace manymat
