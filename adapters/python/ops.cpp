#include "ops.hpp"

#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <string_view>

#include "arrays.hpp"

namespace manymat::python {
namespace {

nb::object matmul(nb::handle a, nb::handle b, nb::handle out) {
  const Arrays arrays("matmul", {{"a", a}, {"b", b}});
  const bool is_row = arrays.input(0, 1).rank == 1;
  const bool is_column = arrays.input(1, 1).rank == 1;
  const View left = with_unit_axis(arrays.input(0, 1), is_row, 1);
  const View right = with_unit_axis(arrays.input(1, 1), is_column, 0);
  const Output c =
      arrays.output(arrays.batch_shape().with({is_row ? no_axis : rows_of(left),
                                               is_column ? no_axis : columns_of(right)}),
                    out);
  const View product = with_unit_axis(with_unit_axis(c.view, is_column, 0), is_row, 1);
  arrays.run([&](const Context& on) { return manymat::matmul(left, right, product, {}, on); });
  return arrays.finish_as_scalar(c);
}

nb::object vecdot(nb::handle x, nb::handle y, nb::handle out) {
  const Arrays arrays("vecdot", {{"x", x, 1}, {"y", y, 1}});
  const View& left = arrays.input(0, 1);
  const View& right = arrays.input(1, 1);
  const Output sums = arrays.output(arrays.batch_shape(), out);
  arrays.run([&](const Context& on) { return manymat::vecdot(left, right, sums.view, on); });
  return arrays.finish_as_scalar(sums);
}

nb::object cholesky(nb::handle a, bool upper, nb::handle out, bool return_info) {
  const Arrays arrays("cholesky", {{"a", a}});
  const View& input = arrays.input(0);
  const Shape batch = arrays.batch_shape();
  const Output factor = arrays.output(batch.with({rows_of(input), columns_of(input)}), out, &input);
  const Output info = arrays.output(batch, DataType::int32);
  arrays.run([&](const Context& on) {
    return manymat::cholesky(input, factor.view, info.view,
                             upper ? Triangle::upper : Triangle::lower, on);
  });
  return arrays.with_info(arrays.finish(factor), info, return_info, Method::cholesky);
}

nb::object lu_factor(nb::handle a, bool return_info) {
  const Arrays arrays("lu_factor", {{"a", a}});
  const View& input = arrays.input(0);
  const Shape batch = arrays.batch_shape();
  const Output lu = arrays.output(batch.with({rows_of(input), columns_of(input)}));
  const Output pivots =
      arrays.output(batch.with({std::min(rows_of(input), columns_of(input))}), DataType::int32);
  const Output info = return_info ? arrays.output(batch, DataType::int32) : Output{};
  arrays.run([&](const Context& on) {
    return manymat::lu_factor(input, lu.view, pivots.view, info.view, PivotBase::zero, on);
  });
  nb::object factors = nb::make_tuple(arrays.finish(lu), arrays.finish(pivots));
  return return_info ? nb::make_tuple(factors, arrays.finish(info)) : factors;
}

struct SolveKind {
  Method method = Method::substitution;
  Side side = Side::left;
};

/// Calls `solve(b, x, info, context)`, where b is input 1 and may be a vector.
template <class Solve>
nb::object solve_with(Arrays& arrays, SolveKind kind, nb::handle out, bool return_info,
                      Solve solve) {
  const View& given = arrays.input(1, 1);
  const bool is_vector = given.rank == 1;
  if (const auto n = rows_of(arrays.input(0)); is_vector && given.shape[0] != n) {
    arrays.refuse_shape(1, "length " + std::to_string(n));
  }
  const int after = kind.side == Side::left ? 0 : 1;
  const Shape batch = arrays.batch_shape();
  const Output x = arrays.output(
      batch.with({is_vector ? no_axis : rows_of(given), columns_of(given)}), out, &given);
  const Output info = arrays.output(batch, DataType::int32);
  const View right = with_unit_axis(given, is_vector, after);
  const View solution = with_unit_axis(x.view, is_vector, after);
  if (kind.method != Method::substitution) {
    arrays.provide_workspace(solve_workspace_bytes(arrays.input(0), solution, arrays.context()));
  }
  arrays.run([&](const Context& on) { return solve(right, solution, info.view, on); });
  return arrays.with_info(arrays.finish(x), info, return_info, kind.method);
}

nb::object lu_solve(nb::handle lu, nb::handle pivots, nb::handle b, int transpose, nb::handle out,
                    bool return_info) {
  Arrays arrays("lu_solve", {{"lu", lu}, {"b", b}});
  const View& exchanges = arrays.input(arrays.add_pivots(pivots), 1);
  const View& factors = arrays.input(0);
  return solve_with(arrays, {}, out, return_info,
                    [&](const View& right, const View& x, const View& info, const Context& on) {
                      return manymat::lu_solve(factors, exchanges, right, x, info,
                                               {static_cast<Transpose>(transpose)}, on);
                    });
}

nb::object solve_triangular(nb::handle a, nb::handle b, bool lower, int transpose,
                            bool unit_diagonal, bool left, nb::handle out, bool return_info) {
  Arrays arrays("solve_triangular", {{"a", a}, {"b", b}});
  const View& triangle = arrays.input(0);
  const TriangularOptions options{
      lower ? Triangle::lower : Triangle::upper, static_cast<Transpose>(transpose),
      unit_diagonal ? Diagonal::unit : Diagonal::stored, left ? Side::left : Side::right};
  return solve_with(arrays, {.side = options.side}, out, return_info,
                    [&](const View& right, const View& x, const View& info, const Context& on) {
                      return manymat::solve_triangular(triangle, right, x, info, options, on);
                    });
}

nb::object cholesky_solve(nb::handle factor, nb::handle b, bool upper, nb::handle out,
                          bool return_info) {
  Arrays arrays("cholesky_solve", {{"factor", factor}, {"b", b}});
  const View& triangle = arrays.input(0);
  return solve_with(arrays, {}, out, return_info,
                    [&](const View& right, const View& x, const View& info, const Context& on) {
                      return manymat::cholesky_solve(triangle, right, x, info,
                                                     upper ? Triangle::upper : Triangle::lower, on);
                    });
}

nb::object solve(nb::handle a, nb::handle b, bool is_positive, nb::handle out, bool return_info) {
  Arrays arrays("solve", {{"a", a}, {"b", b}});
  const View& matrices = arrays.input(0);
  return solve_with(arrays, {is_positive ? Method::cholesky : Method::lu}, out, return_info,
                    [&](const View& right, const View& x, const View& info, const Context& on) {
                      return manymat::solve(
                          matrices, right, x, info,
                          is_positive ? Structure::positive_definite : Structure::general, on);
                    });
}

nb::object inv(nb::handle a, nb::handle out, bool return_info) {
  Arrays arrays("inv", {{"a", a}});
  const View& input = arrays.input(0);
  const Shape batch = arrays.batch_shape();
  const Output inverse =
      arrays.output(batch.with({rows_of(input), columns_of(input)}), out, &input);
  const Output info = arrays.output(batch, DataType::int32);
  arrays.provide_workspace(inv_workspace_bytes(input, arrays.context()));
  arrays.run([&](const Context& on) { return manymat::inv(input, inverse.view, info.view, on); });
  return arrays.with_info(arrays.finish(inverse), info, return_info, Method::lu);
}

nb::object det(nb::handle a, nb::handle out) {
  Arrays arrays("det", {{"a", a}});
  const View& input = arrays.input(0);
  const Output determinant = arrays.output(arrays.batch_shape(), out);
  arrays.provide_workspace(inv_workspace_bytes(input, arrays.context()));
  arrays.run([&](const Context& on) { return manymat::det(input, determinant.view, on); });
  return arrays.finish_as_scalar(determinant);
}

nb::object slogdet(nb::handle a) {
  Arrays arrays("slogdet", {{"a", a}});
  const View& input = arrays.input(0);
  const Shape batch = arrays.batch_shape();
  const Output sign = arrays.output(batch);
  const Output logarithm = arrays.output(batch, real_type_of(input.type));
  arrays.provide_workspace(inv_workspace_bytes(input, arrays.context()));
  arrays.run(
      [&](const Context& on) { return manymat::slogdet(input, sign.view, logarithm.view, on); });
  return nb::make_tuple(arrays.finish_as_scalar(sign), arrays.finish_as_scalar(logarithm));
}

nb::object qr(nb::handle a, std::string_view mode, nb::handle out) {
  Arrays arrays("qr", {{"a", a}});
  const View& input = arrays.input(0);
  const Shape batch = arrays.batch_shape();
  const std::int64_t m = rows_of(input);
  const std::int64_t n = columns_of(input);
  if (mode == "raw") {
    const Output packed = arrays.output(batch.with({m, n}));
    const Output tau = arrays.output(batch.with({std::min(m, n)}));
    arrays.run([&](const Context& on) { return qr_raw(input, packed.view, tau.view, on); });
    return nb::make_tuple(arrays.finish(packed), arrays.finish(tau));
  }
  const std::int64_t inner = mode == "complete" ? m : std::min(m, n);
  const Output r = arrays.output(batch.with({inner, n}), out, &input);
  const Output q = mode == "r" ? Output{} : arrays.output(batch.with({m, inner}));
  arrays.provide_workspace(qr_workspace_bytes(input, r.view, arrays.context()));
  arrays.run([&](const Context& on) { return manymat::qr(input, q.view, r.view, on); });
  return mode == "r" ? arrays.finish(r) : nb::make_tuple(arrays.finish(q), arrays.finish(r));
}

/// Arrays that a framework has to trace or differentiate leave the op for that framework's version.
template <class... Arguments>
void define(nb::module_& module, const char* name, nb::object (*op)(Arguments...)) {
  const auto call = [name, op](Arguments... arguments) {
    const bool is_explained = wanted_explanation != nullptr;
    try {
      return op(arguments...);
    } catch (const nb::python_error& error) {
      const auto traced = nb::module_::import_("manymat._traced");
      if (is_explained || !error.matches(traced.attr("TracedError"))) throw;
      return traced.attr("call")(error.value(), name, arguments...);
    }
  };
  // Arrays may be anything, None included: `Arrays` gives the errors.
  module.def(name, call, (void(sizeof(Arguments)), nb::arg().none())...);
}

}  // namespace

void define_ops(nb::module_& module) {
  define(module, "matmul", matmul);
  define(module, "vecdot", vecdot);
  define(module, "cholesky", cholesky);
  define(module, "cholesky_solve", cholesky_solve);
  define(module, "lu_factor", lu_factor);
  define(module, "lu_solve", lu_solve);
  define(module, "solve_triangular", solve_triangular);
  define(module, "solve", solve);
  define(module, "inv", inv);
  define(module, "det", det);
  define(module, "slogdet", slogdet);
  define(module, "qr", qr);
}

}  // namespace manymat::python
