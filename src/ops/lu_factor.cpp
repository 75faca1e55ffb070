#include <algorithm>

#include "ops/call.hpp"
#include "ops/steps.hpp"

namespace manymat {

void steps::lu_factor(const ConstView& a, const View& lu, const View& pivots, const View& info,
                      PivotBase pivot_base, const Context& context) {
  const auto [m, n] = matrix_shape("a", a);
  Call call(context, a, "lu", lu);
  LuProblem problem;
  call.input(problem.a, "a", a, {m, n});
  call.output(problem.lu, "lu", lu, {m, n}, &problem.a);
  call.index_output(problem.pivots, "pivots", pivots, {std::min(m, n)});
  call.info(problem.info, info);
  problem.pivot_base = pivot_base == PivotBase::one ? 1 : 0;
  call.run(problem);
}

Status lu_factor(const ConstView& a, const View& lu, const View& pivots, const View& info,
                 PivotBase pivot_base, const Context& context) {
  return serve(Op::lu_factor, context,
               [&] { steps::lu_factor(a, lu, pivots, info, pivot_base, context); });
}

}  // namespace manymat
