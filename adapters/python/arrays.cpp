#include "arrays.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

#include "result_memory.hpp"

namespace manymat::python {
namespace {

/// In the order of `DataType`. NumPy has no bfloat16 of its own.
constexpr std::array numpy_types = {NPY_FLOAT32, NPY_FLOAT64, NPY_COMPLEX64, NPY_COMPLEX128,
                                    NPY_FLOAT16, NPY_NOTYPE,  NPY_INT32};

PyArrayObject* as_numpy(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object helper(const char* name) {
  // Never released: the interpreter may be gone before statics are.
  static nb::handle module;
  if (!module.is_valid()) module = nb::module_::import_("manymat._frameworks").release();
  return module.attr(name);
}

/// Describes a NumPy array that kernels can use as it is.
bool describe_numpy(nb::handle object, View& view) {
  if (!PyArray_CheckExact(object.ptr())) return false;
  PyArrayObject* const array = as_numpy(object);
  const auto* const type = std::ranges::find(numpy_types, PyArray_TYPE(array));
  if (type == numpy_types.end() || !PyArray_ISBEHAVED_RO(array) || PyArray_NDIM(array) > max_rank) {
    return false;
  }
  view.data = PyArray_DATA(array);
  view.type = static_cast<DataType>(type - numpy_types.begin());
  view.rank = PyArray_NDIM(array);
  const int shift = std::countr_zero(size_of(view.type));
  for (int axis = 0; axis < view.rank; ++axis) {
    view.shape[axis] = PyArray_DIM(array, axis);
    view.strides[axis] = PyArray_STRIDE(array, axis) >> shift;
    if (view.strides[axis] << shift != PyArray_STRIDE(array, axis)) return false;
  }
  return true;
}

std::string shape_text(const View& view) { return nb::repr(shape_of(view)).c_str(); }

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

std::string Arrays::Named::label() const {
  return place < 0 ? name : std::string(name).append("[").append(std::to_string(place)).append("]");
}

Arrays::Arrays(const char* op, std::span<const Named> matrices) : op_(op) {
  context_.explanation = std::exchange(wanted_explanation, nullptr);
  inputs_.reserve(matrices.size() + 1);
  bool is_ready = true;
  for (const Named& named : matrices) {
    Input& input = inputs_.emplace_back(Input{{nb::borrow(named.array), {}}, named});
    is_ready = is_ready && describe_numpy(named.array, input.view) &&
               input.view.type <= DataType::complex128 && input.view.type == type();
  }
  if (is_ready) return;

  nb::list given;
  for (const Named& named : matrices) given.append(named.array);
  nb::object framework = helper("shared_framework")(op, given);
  if (framework.is_none()) {
    nb::dict labelled;
    for (const Named& named : matrices) labelled[named.label().c_str()] = named.array;
    std::tie(framework, given) =
        nb::cast<std::tuple<nb::object, nb::list>>(helper("adopt")(op, labelled));
  }
  if (!framework.is_none()) {
    framework_ = framework;
    const auto [kind, index, stream] =
        nb::cast<std::tuple<int, int, std::uintptr_t>>(framework.attr("place")());
    context_.device = {static_cast<DeviceKind>(kind), index};
    context_.stream = reinterpret_cast<void*>(stream);  // NOLINT(performance-no-int-to-ptr)
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].object = given[i];
    inputs_[i].view = describe(inputs_[i].named, inputs_[i].object);
  }
}

DataType Arrays::type() const { return inputs_.empty() ? DataType::float64 : inputs_[0].view.type; }

void Arrays::refuse(const std::string& message) const {
  throw nb::value_error((op_ + (": " + message)).c_str());
}

void Arrays::refuse_shape(std::size_t index, const std::string& expected) const {
  const Input& input = inputs_.at(index);
  refuse("expected " + input.named.label() + " to have " + expected + ", got shape " +
         shape_text(input.view));
}

View Arrays::describe(const Named& named, nb::handle array) const {
  View view;
  if (describe_numpy(array, view)) return view;
  const auto [address, type, shape, strides, conjugated, negated] =
      nb::cast<std::tuple<std::uintptr_t, int, nb::tuple, nb::tuple, bool, bool>>(
          (framework_.is_valid() ? framework_ : helper("NUMPY")).attr("describe")(array));
  if (shape.size() > max_rank) {
    refuse("expected " + named.label() + " to have at most " + std::to_string(max_rank) +
           " axes, got " + std::to_string(shape.size()));
  }
  view = {.data = reinterpret_cast<void*>(address),  // NOLINT(performance-no-int-to-ptr)
          .type = static_cast<DataType>(type),
          .rank = static_cast<int>(shape.size()),
          .conjugated = conjugated,
          .negated = negated};
  for (int axis = 0; axis < view.rank; ++axis) {
    view.shape[axis] = nb::cast<std::int64_t>(shape[axis]);
    view.strides[axis] = nb::cast<std::int64_t>(strides[axis]);
  }
  return view;
}

const View& Arrays::input(std::size_t index, int least_rank) const {
  const View& view = inputs_.at(index).view;
  if (view.rank < least_rank)
    refuse_shape(index, "at least " + std::to_string(least_rank) + " axes");
  return view;
}

std::size_t Arrays::add_pivots(nb::handle given, std::ptrdiff_t place) {
  Input& pivots = inputs_.emplace_back(Input{{nb::borrow(given), {}}, {"pivots", given, 1, place}});
  if (framework_.is_valid() || !describe_numpy(given, pivots.view) ||
      pivots.view.type != DataType::int32) {
    pivots.object = helper("adopt_pivots")(op_, framework_.is_valid() ? framework_ : nb::none(),
                                           pivots.named.label(), given);
    pivots.view = describe(pivots.named, pivots.object);
  }
  return inputs_.size() - 1;
}

Shape Arrays::batch_shape() const {
  Shape batch;
  for (const Input& input : inputs_) {
    if (batch.broadcast_with(input.view, input.named.core_rank)) continue;
    std::string shapes;
    for (const Input& each : inputs_) {
      shapes.append(shapes.empty() ? "" : ", ")
          .append(each.named.name)
          .append(" ")
          .append(shape_text(each.view));
    }
    refuse("expected batch axes that broadcast together, got shapes " + shapes);
  }
  return batch;
}

Output Arrays::output(const Shape& shape, DataType type) const {
  if (shape.rank > max_rank) {
    refuse("expected the result to have at most " + std::to_string(max_rank) + " axes, got " +
           std::to_string(shape.rank));
  }
  const auto extents = std::span(shape.extents).first(shape.rank);
  Output output;
  output.view = shape.dense(type);
  if (context_.explanation != nullptr) {
    // Nothing is written, so an address of its own will do.
    static std::array<std::max_align_t, 8> places;
    static std::size_t taken = 0;
    output.view.data = &places.at(taken++ % places.size());
  } else if (framework_.is_valid()) {
    const auto [array, address] = nb::cast<std::tuple<nb::object, std::uintptr_t>>(
        framework_.attr("empty")(static_cast<int>(type), *as_tuple(extents)));
    output.object = array;
    output.view.data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  } else {
    output.object =
        new_numpy_array(extents, numpy_types.at(static_cast<std::size_t>(type)), size_of(type));
    output.view.data = PyArray_DATA(as_numpy(output.object));
  }
  return output;
}

Output Arrays::output(const Shape& shape, nb::handle out, const View* may_be) const {
  const DataType type = this->type();
  if (out.is_none()) return output(shape, type);

  Output given;
  given.object = nb::borrow(out);
  given.is_callers = true;
  const auto extents = std::span(shape.extents).first(shape.rank);
  bool is_usable = !framework_.is_valid() && describe_numpy(out, given.view) &&
                   given.view.type == type && PyArray_ISWRITEABLE(as_numpy(out)) &&
                   std::ranges::equal(extents, std::span(given.view.shape).first(given.view.rank));
  if (!is_usable) {
    is_usable =
        nb::cast<bool>(helper("check_out")(op_, framework_.is_valid() ? framework_ : nb::none(),
                                           out, as_tuple(extents), static_cast<int>(type)));
    if (is_usable) given.view = describe({"out", {}}, out);
  }
  for (const Input& input : inputs_) {
    const bool is_allowed = &input.view == may_be && is_same_view(input.view, given.view);
    is_usable = is_usable && (is_allowed || !may_overlap(input.view, given.view));
  }
  if (is_usable) return given;
  Output temporary = output(shape, type);
  temporary.copy_to = given.object;
  return temporary;
}

void Arrays::provide_workspace(std::size_t bytes) {
  if (bytes == 0) return;
  const DataType type = this->type();
  const Output memory =
      output(Shape().with({static_cast<std::int64_t>(bytes / size_of(type))}), type);
  workspace_ = memory.object;
  context_.workspace = memory.view.data;
  context_.workspace_bytes = bytes;
}

nb::object Arrays::finish(const Output& output) const {
  if (output.copy_to.is_valid()) {
    output.copy_to[nb::ellipsis()] = output.object;
    return output.copy_to;
  }
  if (!framework_.is_valid()) return output.object;
  return framework_.attr(output.is_callers ? "written" : "export")(output.object);
}

nb::object Arrays::finish_as_scalar(const Output& output) const {
  const nb::object result = finish(output);
  const bool is_new = !output.is_callers && !output.copy_to.is_valid();
  return is_new && output.view.rank == 0 ? result[nb::tuple()] : result;
}

nb::object Arrays::with_info(nb::object result, const Output& info, bool return_info,
                             Method method) const {
  if (return_info) return nb::make_tuple(result, finish(info));
  if (context_.device.kind == DeviceKind::cpu && combined_codes(info.view) == 0) return result;
  nb::module_::import_("manymat._errors")
      .attr("raise_if_any_failed")(op_, info.object, static_cast<int>(method));
  return result;
}

void Arrays::raise_if_failed(const Status& status) {
  if (status.ok()) return;
  if (status.code() == StatusCode::invalid_argument)
    throw nb::value_error(status.message().c_str());
  PyErr_SetString(
      status.code() == StatusCode::out_of_memory ? PyExc_MemoryError : PyExc_RuntimeError,
      status.message().c_str());
  throw nb::python_error();
}

}  // namespace manymat::python
