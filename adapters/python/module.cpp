#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "ops.hpp"
#include "stock.hpp"

namespace manymat::python {
namespace {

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

using Extents = std::vector<std::int64_t>;

bool jax_is_slower(std::string_view op, int kind, int type, const Extents& member, double count) {
  return beats_stock(
      Framework::jax, op, static_cast<DeviceKind>(kind),
      {static_cast<DataType>(type), member.at(0), member.at(1), member.at(2), count});
}

/// For a dense `a`, and the op's last result that is a matrix.
std::size_t workspace_bytes(std::string_view op, int kind, int type, const Extents& a,
                            const Extents& result) {
  const auto dense = [&](const Extents& extents) {
    Shape shape;
    for (const std::int64_t extent : extents) shape = shape.with({extent});
    if (shape.rank > max_rank) throw nb::value_error("expected at most 16 axes");
    return shape.dense(static_cast<DataType>(type));
  };
  const Context context{.device = {static_cast<DeviceKind>(kind)}};
  if (op == "solve") return solve_workspace_bytes(dense(a), dense(result), context);
  if (op == "qr") return qr_workspace_bytes(dense(a), dense(result), context);
  return op == "inv" || op == "det" || op == "slogdet" ? inv_workspace_bytes(dense(a), context) : 0;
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
  python::import_numpy();
  python::define_ops(module);
  python::define_ragged_ops(module);
  python::define_torch_kernels(module);

  module.def("devices", &python::list_devices);
  module.def("device_problem",
             [](int kind) { return check_device({static_cast<DeviceKind>(kind)}).message(); });
  module.def("describe_providers", [](int kind, int index) {
    return describe_providers({static_cast<DeviceKind>(kind), index});
  });
  module.def("jax_is_slower", &python::jax_is_slower);
  module.def("workspace_bytes", &python::workspace_bytes);
  module.def("explain", &python::explain);
  module.def("tune", &python::tune_device);
  module.def("set_num_threads",
             [](int count) { python::Arrays::raise_if_failed(set_num_threads(count)); });
  module.def("get_num_threads", &get_num_threads);
  module.def("call_counts", &call_counts);
  module.def("reset_call_counts", &reset_call_counts);
  module.def("version", &version);
}
