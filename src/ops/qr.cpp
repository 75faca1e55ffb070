#include <algorithm>
#include <cmath>

#include "ops/call.hpp"

namespace manymat {

Status qr(const ConstView& a, const View& q, const View& r, const Context& context) {
  return serve(Op::qr, context, [&] {
    const auto [m, n] = matrix_shape("a", a);
    const auto inner = matrix_shape("r", r).rows == m ? m : std::min(m, n);
    Call call(context, a, "r", r);
    QrProblem problem;
    call.input(problem.a, "a", a, {m, n});
    call.output(problem.r, "r", r, {inner, n}, inner == m ? &problem.a : nullptr);
    if (!is_absent(q))
      call.output(problem.q, "q", q, {m, inner}, inner == n ? &problem.a : nullptr);
    call.run(problem);
  });
}

std::size_t qr_workspace_bytes(const ConstView& a, const ConstView& r, const Context& context) {
  if (context.device.kind == DeviceKind::cpu || std::min(a.rank, r.rank) < 2 ||
      std::max(a.rank, r.rank) > max_rank) {
    return 0;
  }
  const auto m = static_cast<double>(a.shape[a.rank - 2]);
  const auto n = static_cast<double>(a.shape[a.rank - 1]);
  if (std::max(m, n) <= largest_resident_size || std::min(m, n) <= 0) return 0;

  // One member for each block in flight: more than fill the largest card would sit idle.
  constexpr double most_members = 4096;
  constexpr double most_bytes = 256 << 20;
  const double member_bytes = (m * n + std::min(m, n)) * static_cast<double>(size_of(a.type));
  double members = 1;
  for (int axis = 0; axis < r.rank - 2; ++axis) members *= static_cast<double>(r.shape[axis]);
  members = std::clamp(std::floor(most_bytes / member_bytes), 1.0,
                       std::clamp(members, 1.0, most_members));
  return static_cast<std::size_t>(std::min(members * member_bytes, 0x1p62));
}

Status qr_raw(const ConstView& a, const View& reflectors, const View& tau, const Context& context) {
  return serve(Op::qr, context, [&] {
    const auto [m, n] = matrix_shape("a", a);
    Call call(context, a, "reflectors", reflectors);
    QrProblem problem;
    call.input(problem.a, "a", a, {m, n});
    call.output(problem.r, "reflectors", reflectors, {m, n}, &problem.a);
    call.output(problem.tau, "tau", tau, {std::min(m, n)});
    call.run(problem);
  });
}

}  // namespace manymat
