/// ATen's conventions for each op: its shapes, its strides, and what it refuses.

#include "torch/ops.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <map>
#include <vector>

namespace manymat::python {
namespace {

Shape batch_of(const View& matrices) {
  Shape batch;
  batch.broadcast_with(matrices, 2);
  return batch;
}

/// Whether `other` has the first `count` axes of `view`, and `more` after them.
bool starts_like(const View& other, const View& view, int count, int more) {
  return other.rank == count + more &&
         std::equal(view.shape.begin(), view.shape.begin() + count, other.shape.begin());
}

bool has_batch_of(const View& other, const View& matrices) {
  return starts_like(other, matrices, matrices.rank - 2, 2);
}

Triangle triangle_of(bool is_upper) { return is_upper ? Triangle::upper : Triangle::lower; }

bool is_on_host(const TorchCall& call) { return call.context().device.kind == DeviceKind::cpu; }

/// For `info` in host memory.
bool may_have_failures(const View& info, const Shape& batch) {
  return info.strides != batch.dense(info.type).strides || combined_codes(info) != 0;
}

/// With `check_errors`, a failed member declines the call, and PyTorch then raises for it.
bool passes_check(const TorchCall& call, std::size_t info) {
  return !call.flag("check_errors", false) ||
         !nb::cast<bool>(call.made(info).attr("any")().attr("item")());
}

bool bmm(TorchCall& call) {
  if (!call.read({3, 3})) return false;
  const View& a = call.input(0);
  const View& b = call.input(1);
  const Shape batch = batch_of(a);
  if (a.rank != 3 || !has_batch_of(b, a) || !call.accept("matmul", a, batch, columns_of(b))) {
    return false;
  }
  const View c = call.result(batch.with({rows_of(a), columns_of(b)}), a.type);
  return call.run([&](const Context& on) { return matmul(a, b, c, {}, on); });
}

bool cholesky_ex(TorchCall& call) {
  if (!call.read({2})) return false;
  const View& a = call.input(0);
  const Shape batch = batch_of(a);
  if (!call.accept("cholesky", a, batch)) return false;
  const bool is_upper = call.flag("upper", false);
  const View factor = call.matrices(batch.with({rows_of(a), columns_of(a)}));
  const View info = call.result(batch, DataType::int32);
  if (!call.run([&](const Context& on) {
        return cholesky(a, factor, info, triangle_of(is_upper), on);
      })) {
    return false;
  }
  // PyTorch's CPU kernel leaves a failed member finite. A program may mask that member out, and
  // NaN would pass through the mask into its gradient.
  if (is_on_host(call) && may_have_failures(info, batch)) {
    call.torch().redo_failed(call.argument(0), is_upper, call.made(0), call.made(1));
  }
  return passes_check(call, 1);
}

bool cholesky_solve_helper(TorchCall& call) {
  if (!call.read({2, 2})) return false;
  const View& b = call.input(0);
  const View& factor = call.input(1);
  const Shape batch = batch_of(b);
  if (!has_batch_of(factor, b) || !call.accept("cholesky_solve", factor, batch, columns_of(b)))
    return false;
  const Triangle triangle = triangle_of(nb::cast<bool>(call.argument(2)));
  const View x = call.matrices(batch.with({rows_of(b), columns_of(b)}));
  return call.run(
      [&](const Context& on) { return cholesky_solve(factor, b, x, {}, triangle, on); });
}

bool lu_factor_ex(TorchCall& call) {
  if (!call.read({2}) || !call.flag("pivot", true)) return false;
  const View& a = call.input(0);
  const Shape batch = batch_of(a);
  if (!call.accept("lu_factor", a, batch)) return false;
  const View lu = call.matrices(batch.with({rows_of(a), columns_of(a)}),
                                call.flag("check_errors", false) ? nullptr : &a);
  const View pivots =
      call.result(batch.with({std::min(rows_of(a), columns_of(a))}), DataType::int32);
  const View info = call.result(batch, DataType::int32);
  return call.run([&](const Context& on) {
    return lu_factor(a, lu, pivots, info, PivotBase::one, on);
  }) && passes_check(call, 2);
}

bool lu_solve(TorchCall& call) {
  if (!call.read({2, 1, 2})) return false;
  const View& pivots = call.input(1);
  const View& given = call.input(2);
  const bool is_left = call.flag("left", true);
  Shape batch = batch_of(call.input(0));
  if (!starts_like(pivots, call.input(0), batch.rank + 1, 0) || !batch.broadcast_with(given, 2) ||
      !call.accept("lu_solve", call.input(0), batch,
                   is_left ? columns_of(given) : rows_of(given))) {
    return false;
  }
  View lu = call.input(0);
  View b = given;
  View x = call.result(batch.with({rows_of(b), columns_of(b)}), b.type,
                       is_left ? Order::columns : Order::rows, &given);
  // x op(a) = b is op(a)^T x^T = b^T. A new x is stored as its conjugate, which PyTorch undoes
  // lazily.
  const bool is_adjoint = call.flag("adjoint", false);
  const bool stores_conjugate = !is_left && !call.has_outs() && has_imaginary_part(b.type);
  lu.conjugated ^= is_adjoint != stores_conjugate;
  b.conjugated ^= stores_conjugate;
  if (!is_left) {
    b = b.transposed();
    x = x.transposed();
  }
  const LuSolveOptions options{is_adjoint == is_left ? Transpose::transpose : Transpose::none,
                               PivotBase::one};
  // On a CPU, PyTorch raises for a pivot that is not a row.
  std::vector<std::int32_t> codes(is_on_host(call) ? batch.elements() : 0);
  View info = codes.empty() ? View() : batch.dense(DataType::int32);
  info.data = codes.data();
  if (!call.run([&](const Context& on) {
        return manymat::lu_solve(lu, pivots, b, x, info, options, on);
      })) {
    return false;
  }
  if (stores_conjugate) call.torch().set_conj(call.made(0), true);
  return codes.empty() || combined_codes(info) >= 0;
}

/// Whether the matrices, once broadcast to `batch`, are one column-major run.
bool is_column_major(const View& a, const Shape& batch) {
  const View lines = a.transposed();
  std::int64_t stride = 1;
  for (int axis = a.rank - 1; axis >= 0; stride *= lines.shape[axis--]) {
    if (lines.shape[axis] > 1 && lines.strides[axis] != stride) return false;
  }
  return batch_of(a).elements() == batch.elements();
}

bool solve_triangular(TorchCall& call) {
  if (!call.read({2, 2})) return false;
  const View& a = call.input(0);
  const View& b = call.input(1);
  const bool is_left = call.flag("left", true);
  Shape batch = batch_of(a);
  if (!batch.broadcast_with(b, 2) ||
      !call.accept("solve_triangular", a, batch, is_left ? columns_of(b) : rows_of(b))) {
    return false;
  }
  const View x =
      call.result(batch.with({rows_of(b), columns_of(b)}), b.type,
                  a.conjugated && is_column_major(a, batch) ? Order::rows : Order::columns, &b);
  const TriangularOptions options{
      .triangle = triangle_of(call.flag("upper", false)),
      .diagonal = call.flag("unitriangular", false) ? Diagonal::unit : Diagonal::stored,
      .side = is_left ? Side::left : Side::right,
      .keeps_singular = true};
  return call.run(
      [&](const Context& on) { return manymat::solve_triangular(a, b, x, {}, options, on); });
}

bool inv_ex(TorchCall& call) {
  if (!call.read({2})) return false;
  const View& a = call.input(0);
  const Shape batch = batch_of(a);
  if (!call.accept("inv", a, batch)) return false;
  const View inverse = call.matrices(batch.with({rows_of(a), columns_of(a)}));
  const View info = call.result(batch, DataType::int32);
  call.provide_workspace(inv_workspace_bytes(a, call.context()));
  return call.run([&](const Context& on) { return inv(a, inverse, info, on); }) &&
         passes_check(call, 1);
}

bool solve_ex(TorchCall& call) {
  if (!call.read({2, 1}) || !call.flag("left", true)) return false;
  const View& a = call.input(0);
  const Shape batch = batch_of(a);
  const bool is_vector = call.input(1).rank == 1 || starts_like(call.input(1), a, a.rank - 1, 0);
  const auto right = [&] { return with_unit_axis(call.input(1), is_vector, 0); };
  // `info` has the batch axes of a alone. Where b has more, PyTorch's own two steps factor it once.
  Shape whole = batch;
  if (!whole.broadcast_with(right(), 2) || whole.rank != batch.rank ||
      whole.elements() != batch.elements() ||
      !call.accept("solve", a, batch, columns_of(right()))) {
    return false;
  }
  const View b = right();
  const View solution =
      call.matrices(batch.with({rows_of(b), is_vector ? no_axis : columns_of(b)}));
  const View info = call.result(batch, DataType::int32);
  const View x = with_unit_axis(solution, is_vector, 0);
  call.provide_workspace(solve_workspace_bytes(a, x, call.context()));
  return call.run([&](const Context& on) {
    return solve(a, b, x, info, Structure::general, on);
  }) && passes_check(call, 1);
}

template <bool takes_logarithm>
bool determinant(TorchCall& call) {
  if (!call.read({2})) return false;
  const View& a = call.input(0);
  const Shape batch = batch_of(a);
  if (!call.accept("det", a, batch)) return false;
  const View result = call.result(batch, a.type);
  const View logarithm = takes_logarithm ? call.result(batch, real_type_of(a.type)) : View();
  call.provide_workspace(inv_workspace_bytes(a, call.context()));
  return call.run([&](const Context& on) {
    return takes_logarithm ? slogdet(a, result, logarithm, on) : det(a, result, on);
  });
}

bool geqrf(TorchCall& call) {
  if (!call.read({2})) return false;
  const View& a = call.input(0);
  const Shape batch = batch_of(a);
  if (!call.accept("qr_raw", a, batch)) return false;
  const View packed = call.matrices(batch.with({rows_of(a), columns_of(a)}));
  const View tau = call.result(batch.with({std::min(rows_of(a), columns_of(a))}), a.type);
  return call.run([&](const Context& on) { return qr_raw(a, packed, tau, on); });
}

bool qr(TorchCall& call) {
  if (!call.read({2})) return false;
  const View& a = call.input(0);
  const Shape batch = batch_of(a);
  const auto given = call.positional(1);
  const std::string_view mode = given ? nb::cast<std::string_view>(*given) : "reduced";
  if ((mode != "reduced" && mode != "complete" && mode != "r") ||
      !call.accept(mode == "r" ? "qr_raw" : "qr", a, batch)) {
    return false;
  }
  const std::int64_t inner = mode == "complete" ? rows_of(a) : std::min(rows_of(a), columns_of(a));
  const View q = call.matrices(mode == "r" ? Shape().with({0}) : batch.with({rows_of(a), inner}));
  const View r = call.matrices(batch.with({inner, columns_of(a)}));
  call.provide_workspace(qr_workspace_bytes(a, r, call.context()));
  return call.run(
      [&](const Context& on) { return manymat::qr(a, mode == "r" ? View() : q, r, on); });
}

}  // namespace

TorchHandler torch_handler(std::string_view op) {
  static const std::map<std::string_view, TorchHandler> handlers = {
      {"bmm", bmm},
      {"linalg_cholesky_ex", cholesky_ex},
      {"_cholesky_solve_helper", cholesky_solve_helper},
      {"linalg_lu_factor_ex", lu_factor_ex},
      {"linalg_lu_solve", lu_solve},
      {"linalg_solve_triangular", solve_triangular},
      {"linalg_inv_ex", inv_ex},
      {"linalg_solve_ex", solve_ex},
      {"linalg_det", determinant<false>},
      {"linalg_slogdet", determinant<true>},
      {"geqrf", geqrf},
      {"linalg_qr", qr}};
  return handlers.at(op);
}

}  // namespace manymat::python
