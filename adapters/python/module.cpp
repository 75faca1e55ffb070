#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string_view>

#include "arrays.hpp"

namespace manymat::python {
namespace {

constexpr std::int64_t no_axis = -1;

std::int64_t rows_of(const View& view) { return view.shape[view.rank - 2]; }
std::int64_t columns_of(const View& view) { return view.shape[view.rank - 1]; }

/// The view with an axis of length one before its last `after` axes, if `needed`.
View with_unit_axis(View view, bool needed, int after) {
  if (!needed) return view;
  if (view.rank == max_rank)
    throw nb::value_error("expected at most 14 batch axes beside a vector, got 15");
  const int axis = view.rank++ - after;
  for (auto* list : {&view.shape, &view.strides}) {
    std::copy_backward(list->begin() + axis, list->begin() + view.rank - 1,
                       list->begin() + view.rank);
  }
  view.shape[axis] = 1;
  return view;
}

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
  const nb::object result = arrays.finish(c);
  // NumPy gives a scalar for two vectors.
  return is_row && is_column && out.is_none() ? result[nb::tuple()] : result;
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
  return arrays.finish(factor, info, return_info);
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

/// Calls `solve(b, x, info, context)`, where b is input 1 and may be a vector.
template <class Solve>
nb::object solve_with(const Arrays& arrays, Side side, nb::handle out, bool return_info,
                      Solve solve) {
  const View& given = arrays.input(1, 1);
  const bool is_vector = given.rank == 1;
  const int after = side == Side::left ? 0 : 1;
  const Shape batch = arrays.batch_shape();
  const Output x = arrays.output(
      batch.with({is_vector ? no_axis : rows_of(given), columns_of(given)}), out, &given);
  const Output info = arrays.output(batch, DataType::int32);
  arrays.run([&](const Context& on) {
    return solve(with_unit_axis(given, is_vector, after), with_unit_axis(x.view, is_vector, after),
                 info.view, on);
  });
  return arrays.finish(x, info, return_info);
}

nb::object lu_solve(nb::handle lu, nb::handle pivots, nb::handle b, int transpose, nb::handle out,
                    bool return_info) {
  Arrays arrays("lu_solve", {{"lu", lu}, {"b", b}});
  const View& factors = arrays.input(0);
  const View exchanges = arrays.pivots(pivots);
  return solve_with(arrays, Side::left, out, return_info,
                    [&](const View& right, const View& x, const View& info, const Context& on) {
                      return manymat::lu_solve(factors, exchanges, right, x, info,
                                               {static_cast<Transpose>(transpose)}, on);
                    });
}

nb::object solve_triangular(nb::handle a, nb::handle b, bool lower, int transpose,
                            bool unit_diagonal, bool left, nb::handle out, bool return_info) {
  const Arrays arrays("solve_triangular", {{"a", a}, {"b", b}});
  const View& triangle = arrays.input(0);
  const TriangularOptions options{
      lower ? Triangle::lower : Triangle::upper, static_cast<Transpose>(transpose),
      unit_diagonal ? Diagonal::unit : Diagonal::stored, left ? Side::left : Side::right};
  return solve_with(arrays, options.side, out, return_info,
                    [&](const View& right, const View& x, const View& info, const Context& on) {
                      return manymat::solve_triangular(triangle, right, x, info, options, on);
                    });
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

std::string explain(const nb::callable& call) {
  std::string explanation;
  wanted_explanation = &explanation;
  try {
    call();
  } catch (const nb::python_error& error) {
    wanted_explanation = nullptr;
    if (!error.matches(PyExc_StopIteration)) throw;
  }
  return explanation;
}

nb::tuple tune_device(int kind, int index, const std::string& path,
                      const std::function<void(double)>& progress) {
  TuneReport report;
  Status status;
  {
    const nb::gil_scoped_release unlocked;
    status =
        tune({static_cast<DeviceKind>(kind), index}, {.path = path, .progress = progress}, report);
  }
  Arrays::raise_if_failed(status);
  return nb::make_tuple(report.path, report.shapes, report.shapes_left, report.stopped_by,
                        report.failures);
}

nb::list list_devices() {
  nb::list list;
  for (const auto& [device, name] : devices())
    list.append(nb::make_tuple(name_of(device.kind), device.index, name));
  return list;
}

}  // namespace
}  // namespace manymat::python

NB_MODULE(_core, module) {
  using namespace manymat;
  namespace nb = nanobind;
  python::import_numpy();
  // Arrays may be anything, None included: `Arrays` gives the errors.
  const auto any = nb::arg().none();
  const nb::arg value;
  module.def("matmul", &python::matmul, any, any, any);
  module.def("cholesky", &python::cholesky, any, value, any, value);
  module.def("lu_factor", &python::lu_factor, any, value);
  module.def("lu_solve", &python::lu_solve, any, any, any, value, any, value);
  module.def("solve_triangular", &python::solve_triangular, any, any, value, value, value, value,
             any, value);
  module.def("qr", &python::qr, any, value, any);

  module.def("devices", &python::list_devices);
  module.def("device_problem",
             [](int kind) { return check_device({static_cast<DeviceKind>(kind)}).message(); });
  module.def("describe_providers", [](int kind, int index) {
    return describe_providers({static_cast<DeviceKind>(kind), index});
  });
  module.def("explain", &python::explain);
  module.def("tune", &python::tune_device);
  module.def("set_num_threads",
             [](int count) { python::Arrays::raise_if_failed(set_num_threads(count)); });
  module.def("get_num_threads", &get_num_threads);
  module.def("call_counts", &call_counts);
  module.def("reset_call_counts", &reset_call_counts);
  module.def("version", &version);
}
