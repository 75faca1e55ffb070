#include "manymat/manymat.hpp"

#include <array>
#include <iostream>

#include "driver.hpp"

namespace manymat::bench {
namespace {

Status call(Task task, bool in_place, const Context& on) {
  const bool is_solve = task.op >= Op::trsm && task.op <= Op::solve_pos;
  if (in_place && task.factors_first()) task.a = task.second;
  if (in_place && task.op != Op::matmul && task.op != Op::det) {
    (is_solve ? task.b : task.a) = task.result;
  }
  const std::int64_t n = task.n;
  const auto matrices = [&](void* data, std::int64_t columns) {
    return View{data, task.type, 3, {task.count, n, columns}, {n * columns, columns, 1}};
  };
  const View a = matrices(task.a, n);
  const View b = matrices(task.b, task.columns);
  const View result = matrices(task.result, task.columns);
  const View pivots = view(task.pivots, {task.count, n});
  const View info = view(task.info, {task.count});
  switch (task.op) {
    case Op::matmul:
      return matmul(a, b, result, {}, on);
    case Op::cholesky:
      return cholesky(a, result, info, Triangle::lower, on);
    case Op::lu:
      return lu_factor(a, result, pivots, info, PivotBase::one, on);
    case Op::geqrf:
      return qr_raw(a, result, {task.second, task.type, 2, {task.count, n}, {n, 1}}, on);
    case Op::qr:
      return qr(a, result, matrices(task.second, n), on);
    case Op::trsm:
      return solve_triangular(a, b, result, {}, {Triangle::lower}, on);
    case Op::lu_solve:
      return lu_solve(a, pivots, b, result, {}, {.pivot_base = PivotBase::one}, on);
    case Op::cholesky_solve:
      return cholesky_solve(a, b, result, {}, Triangle::lower, on);
    case Op::solve:
      return solve(a, b, result, info, Structure::general, on);
    case Op::solve_pos:
      return solve(a, b, result, info, Structure::positive_definite, on);
    case Op::inv:
      return inv(a, result, info, on);
    default:
      return det(a, {task.result, task.type, 1, {task.count}, {1}}, on);
  }
}

template <bool InPlace>
Run prepare(const Task& task) {
  const Context on{.device = task.on_gpu != 0 ? devices().at(1).device : Device{}};
  const View a{nullptr, task.type, 2, {task.n, task.n}};
  // The call from Python, which owns an allocator, stands in where a workspace is needed.
  if (task.op == Op::qr && qr_workspace_bytes(a, a, on) > 0) return {};
  if (task.factors_first() && inv_workspace_bytes(a, on) > 0) return {};
  return [=] {
    if (const Status status = call(task, InPlace, on); !status.ok())
      std::cerr << status.message() << '\n';
  };
}

// The first is the one that is compared: in place, as the LAPACK-style peers are.
constexpr std::array all = {
    Driver{"manymat C++", true, true, false, true, prepare<true>},
    Driver{"manymat C++ out of place", true, true, false, false, prepare<false>}};

}  // namespace

std::span<const Driver> drivers() { return all; }

}  // namespace manymat::bench
