/// `solve`, `inv`, `det` and `slogdet`: a factorisation and its use, in one kernel where that pays.

#include <algorithm>
#include <array>

#include "ops/call.hpp"
#include "ops/factor_store.hpp"
#include "ops/steps.hpp"
#include "routing/architectures.hpp"

namespace manymat {
namespace {

/// Whether a GPU call is to leave the factorisation to the router.
bool prefers_vendor(DataType type, const Context& context) {
  if (const Provider wanted = wanted_provider(context); wanted != Provider::best) {
    return wanted != Provider::native;
  }
  const Costs& costs = find_place(context).card->costs();
  return std::ranges::any_of(std::array{Task::lu_factor, Task::cholesky}, [&](Task task) {
    return costs.rejects({task, type, {}, 1}, Provider::native);
  });
}

bool is_fused(DataType type, std::int64_t n, std::int64_t columns, const Context& context) {
  if (n == 0) return false;
  // Threads share more right-hand sides than these, which takes a kernel of their own.
  if (context.device.kind == DeviceKind::cpu) return columns <= std::max<std::int64_t>(2 * n, 16);
  return is_resident_system(n, columns) && !prefers_vendor(type, context);
}

bool has_own_matrices(const ConstView& a, const ConstView& x) {
  return count_members(without_repeats(a)) >= count_members(x);
}

bool is_fused_solve(const ConstView& a, const ConstView& x, const Context& context) {
  return is_fused(a.type, square_order("a", a), matrix_shape("x", x).columns, context) &&
         has_own_matrices(a, x);
}

/// Whether a block of this card keeps a medium member from its elimination to the result.
/// Workspaces are sized as if none did, so that they suit every card.
bool is_held(const SystemProblem& problem, DataType type, const Context& context) {
  const int n = problem.a.rows;
  const bool inverts = problem.goal == Goal::inverse;
  if (context.device.kind == DeviceKind::cpu || n <= largest_resident_size ||
      problem.goal == Goal::positive_solution ||
      (!inverts && problem.right_hand_sides() > few_right_hand_sides)) {
    return false;
  }
  const Architecture* const card =
      find_architecture(find_place(context).card->description.architecture);
  return card != nullptr && !prefers_vendor(type, context) &&
         held_slots({n, n, static_cast<int>(size_of(type)), inverts}, card->wave_size,
                    card->shared_kibibytes << 10) > 0;
}

/// Zero for a call that would fail, which then says why.
template <class IsFused>
std::size_t workspace_unless(IsFused is_fused, const ConstView& a, const Context& context) {
  try {
    return context.device.kind == DeviceKind::cpu || is_fused()
               ? 0
               : FactorStore::wanted_bytes(a, context);
  } catch (const Failure&) {
    return 0;
  }
}

/// Describes a determinant, or with a `logarithm` its sign, as the result of `problem`.
template <class Problem>
void add_determinant(Call& call, Problem& problem, const View& result, const View& logarithm) {
  call.output(problem.x, is_absent(logarithm) ? "determinant" : "sign", result, {});
  if (!is_absent(logarithm)) call.real_output(problem.logarithm, "logarithm", logarithm, {});
}

void find_determinant(const ConstView& a, const View& result, const View& logarithm,
                      const Context& context) {
  const auto n = square_order("a", a);
  Call call(context, a, "the result", result, 0);
  SystemProblem fused;
  fused.goal = Goal::determinant;
  call.input(fused.a, "a", a, {n, n});
  add_determinant(call, fused, result, logarithm);
  if (is_fused(a.type, n, 0, context) || is_held(fused, a.type, context)) return call.run(fused);

  call.require_type(false);
  FactorStore(a, Structure::general, context).for_each_chunk([&](const FactorChunk& chunk) {
    const View part = chunk.part_of(result, 0);
    Call finish(chunk.context, a, "the result", part, 0);
    FollowUpProblem problem;
    problem.kind = FollowUpProblem::Kind::determinant;
    finish.input(problem.a, "a", chunk.factors, {n, n});
    finish.index_input(problem.pivots, "pivots", chunk.pivots, {n});
    add_determinant(finish, problem, part, chunk.part_of(logarithm, 0));
    finish.run(problem);
  });
}

/// The `info` of each factored matrix, for each member that it serves.
void spread_info(const FactorChunk& chunk, const View& info) {
  if (is_absent(info) || chunk.context.explanation != nullptr) return;
  Call call(chunk.context, chunk.factors, "info", info, 0);
  FollowUpProblem problem;
  problem.kind = FollowUpProblem::Kind::spread_info;
  call.index_input(problem.a, "info", chunk.info, {});
  call.info(problem.x, info);
  call.run(problem);
}

void make_identity(const View& x, const Context& context) {
  const auto n = square_order("inverse", x);
  Call call(context, x, "inverse", x);
  FollowUpProblem problem;
  call.output(problem.x, "inverse", x, {n, n});
  problem.x = problem.x.by_lines();
  if (n > 0) call.run(problem);
}

}  // namespace

void steps::solve(const ConstView& a, const ConstView& b, const View& x, const View& info,
                  Structure structure, const Context& context) {
  const auto n = square_order("a", a);
  const auto columns = matrix_shape("b", b).columns;
  Call call(context, a, "x", x);
  SystemProblem problem;
  problem.goal = structure == Structure::general ? Goal::solution : Goal::positive_solution;
  call.input(problem.a, "a", a, {n, n});
  call.input(problem.b, "b", b, {n, columns});
  call.output(problem.x, "x", x, {n, columns}, &problem.b);
  call.info(problem.info, info);
  call.require_type(false);
  if (count_members(x) == 0) return;
  if (is_fused_solve(a, x, context) ||
      (has_own_matrices(a, x) && is_held(problem, a.type, context)))
    return call.run(problem);

  FactorStore(a, structure, context).for_each_chunk([&](const FactorChunk& chunk) {
    const ConstView right = chunk.part_of(b, 2);
    const View solution = chunk.part_of(x, 2);
    if (structure == Structure::general) {
      return steps::lu_solve(chunk.factors, chunk.pivots, right, solution, chunk.part_of(info, 0),
                             {}, chunk.context);
    }
    // The factor of a member that failed is NaN, and so its solution is.
    steps::cholesky_solve(chunk.factors, right, solution, {}, Triangle::lower, chunk.context);
    spread_info(chunk, chunk.part_of(info, 0));
  });
}

Status solve(const ConstView& a, const ConstView& b, const View& x, const View& info,
             Structure structure, const Context& context) {
  return serve(Op::solve, context, [&] { steps::solve(a, b, x, info, structure, context); });
}

Status inv(const ConstView& a, const View& inverse, const View& info, const Context& context) {
  return serve(Op::inv, context, [&] {
    const auto n = square_order("a", a);
    Call call(context, a, "inverse", inverse);
    SystemProblem problem;
    problem.goal = Goal::inverse;
    call.input(problem.a, "a", a, {n, n});
    call.output(problem.x, "inverse", inverse, {n, n}, &problem.a);
    call.info(problem.info, info);
    if (is_fused(a.type, n, n, context) || is_held(problem, a.type, context))
      return call.run(problem);

    call.require_type(false);
    FactorStore(a, Structure::general, context).for_each_chunk([&](const FactorChunk& chunk) {
      // X A = I, as in LAPACK. Solving A X = I would keep only the other residual small.
      const View part = chunk.part_of(inverse, 2).transposed();
      make_identity(part, chunk.context);
      steps::lu_solve(chunk.factors, chunk.pivots, part, part, chunk.part_of(info, 0),
                      {Transpose::transpose}, chunk.context, true);
    });
  });
}

Status det(const ConstView& a, const View& determinant, const Context& context) {
  return serve(Op::det, context, [&] { find_determinant(a, determinant, {}, context); });
}

Status slogdet(const ConstView& a, const View& sign, const View& logarithm,
               const Context& context) {
  return serve(Op::slogdet, context, [&] {
    if (is_absent(logarithm)) throw ArgumentError("expected a place for logarithm, got none");
    find_determinant(a, sign, logarithm, context);
  });
}

std::size_t solve_workspace_bytes(const ConstView& a, const ConstView& x, const Context& context) {
  return workspace_unless([&] { return is_fused_solve(a, x, context); }, a, context);
}

std::size_t inv_workspace_bytes(const ConstView& a, const Context& context) {
  return workspace_unless([&] { return is_fused(a.type, square_order("a", a), 0, context); }, a,
                          context);
}

}  // namespace manymat
