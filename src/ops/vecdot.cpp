#include "ops/call.hpp"

namespace manymat {

Status vecdot(const ConstView& x, const ConstView& y, const View& result, const Context& context) {
  return serve(Op::vecdot, context, [&] {
    const auto length = vector_length("x", x);
    Call call(context, x, "result", result, 0);
    MatmulProblem problem;
    call.input(problem.a, "x", x, {length});
    call.input(problem.b, "y", y, {length});
    call.output(problem.c, "result", result, {});
    problem.a.conjugated = !problem.a.conjugated;
    problem.b = problem.b.transposed();
    problem.alpha = {1};
    call.run(problem);
  });
}

}  // namespace manymat
