/// What PyTorch's dispatcher calls. It is no Python function, since a call that is declined has
/// only microseconds to spare, and since `torch.compile` would trace one.

#include <nanobind/stl/string_view.h>

#include <unordered_map>

#include "../ops.hpp"
#include "torch/ops.hpp"

namespace manymat::python {
namespace {

class TorchKernel {
 public:
  /// `route(keys)` tells whether dispatch keys are those of plain tensors, and gives the keys with
  /// which `stock` reaches PyTorch's own kernel.
  TorchKernel(nb::handle torch, std::string_view op, nb::tuple outs, bool is_forced,
              nb::object route, nb::object stock, bool precedes_autograd)
      : torch_(torch),
        handler_(torch_handler(op)),
        settings_{std::move(outs), is_forced},
        route_(std::move(route)),
        stock_(std::move(stock)),
        precedes_autograd_(precedes_autograd) {}

  /// The first argument is the dispatch keys.
  nb::object dispatch(const nb::tuple& arguments, nb::handle keywords) {
    const Route& route = route_for(arguments[0]);
    if (route.is_plain && !needs_gradient(arguments)) {
      if (nb::object results = serve(arguments, keywords, 1); !results.is_none()) return results;
    }
    const auto onward = nb::steal(PyTuple_New(std::ssize(arguments)));
    if (!onward.is_valid()) throw nb::python_error();
    for (Py_ssize_t place = 0; const nb::handle argument : arguments) {
      PyTuple_SetItem(onward.ptr(), place,
                      (place == 0 ? nb::handle(route.keys) : argument).inc_ref().ptr());
      ++place;
    }
    PyObject* const results = PyObject_Call(stock_.ptr(), onward.ptr(), keywords.ptr());
    if (results == nullptr) throw nb::python_error();
    return nb::steal(results);
  }

  /// The op's results, or None.
  [[nodiscard]] nb::object serve(const nb::tuple& arguments, nb::handle keywords,
                                 std::size_t first) const {
    TorchCall call(torch_, settings_, arguments, first, keywords);
    return handler_(call) ? call.results() : nb::none();
  }

 private:
  struct Route {
    bool is_plain;
    nb::object keys;
  };

  const Route& route_for(nb::handle keys) {
    const auto bits = nb::cast<std::uint64_t>(torch_.bits_of(keys));
    if (const auto known = routes_.find(bits); known != routes_.end()) return known->second;
    const nb::object found = route_(keys);
    return routes_.try_emplace(bits, nb::cast<bool>(found[0]), found[1]).first->second;
  }

  [[nodiscard]] bool needs_gradient(const nb::tuple& arguments) const {
    if (!precedes_autograd_) return false;
    if (nb::cast<int>(torch_.forward_ad.attr("_current_level")) >= 0) return true;
    for (std::size_t index = 1; index < arguments.size(); ++index) {
      if (nb::cast<bool>(arguments[index].attr("requires_grad"))) {
        return nb::cast<bool>(torch_.is_grad_enabled());
      }
    }
    return false;
  }

  Torch torch_;
  TorchHandler handler_;
  TorchCall::Settings settings_;
  nb::object route_, stock_;
  bool precedes_autograd_;
  std::unordered_map<std::uint64_t, Route> routes_;  ///< Guarded by the GIL.
};

/// The dispatcher passes a tuple and a dictionary. A bound method would unpack and repack both.
PyObject* call_kernel(PyObject* kernel, PyObject* arguments, PyObject* keywords) {
  try {
    return nb::inst_ptr<TorchKernel>(kernel)
        ->dispatch(nb::borrow<nb::tuple>(arguments), keywords)
        .release()
        .ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

}  // namespace

void define_torch_kernels(nb::module_& module) {
  // PyTorch never lets go of a kernel.
  nb::set_leak_warnings(false);
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_kernel)}, {}};
  nb::class_<TorchKernel>(module, "TorchKernel", nb::type_slots(slots))
      .def(nb::init<nb::handle, std::string_view, nb::tuple, bool, nb::object, nb::object, bool>())
      .def("serve",
           [](const TorchKernel& kernel, const nb::args& arguments, const nb::kwargs& keywords) {
             return kernel.serve(arguments, keywords, 0);
           });
}

}  // namespace manymat::python
