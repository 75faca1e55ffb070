#include "torch/call.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <span>

#include "arrays.hpp"
#include "huge_pages.hpp"
#include "stock.hpp"

namespace manymat::python {
namespace {

using Code = nb::dlpack::dtype_code;

constexpr nb::dlpack::dtype dtype_of(Code code, std::uint8_t bits) {
  return {static_cast<std::uint8_t>(code), bits, 1};
}

/// In the order of `DataType`.
constexpr std::array dlpack_types = {dtype_of(Code::Float, 32),   dtype_of(Code::Float, 64),
                                     dtype_of(Code::Complex, 64), dtype_of(Code::Complex, 128),
                                     dtype_of(Code::Float, 16),   dtype_of(Code::Bfloat, 16),
                                     dtype_of(Code::Int, 32)};
/// In the order of `DeviceKind`.
constexpr std::array dlpack_devices = {nb::device::cpu::value, nb::device::cuda::value,
                                       nb::device::rocm::value};

bool is_empty(const View& view) {
  return std::ranges::count(std::span(view.shape).first(view.rank), 0) > 0;
}

nb::tuple strides_of(const View& view) {
  return as_tuple(std::span(view.strides).first(view.rank));
}

}  // namespace

Torch::Torch(nb::handle found)
    : exchange(static_cast<const ExchangeApi*>(
          PyCapsule_GetPointer(found.attr("exchange").ptr(), "dlpack_exchange_api"))),
      empty_strided(found.attr("empty_strided")),
      empty_strided_on_host(found.attr("empty_strided_on_host")),
      bits_of(found.attr("bits_of")),
      dtypes(found.attr("dtypes")),
      keys_of(found.attr("keys_of")),
      set_conj(found.attr("set_conj")),
      get_num_threads(found.attr("get_num_threads")),
      is_grad_enabled(found.attr("is_grad_enabled")),
      forward_ad(found.attr("forward_ad")),
      redo_failed(found.attr("redo_failed")),
      warn(found.attr("warn")),
      plain_keys(nb::cast<std::uint64_t>(found.attr("plain_keys"))),
      conjugate_key(nb::cast<std::uint64_t>(found.attr("conjugate_key"))),
      negative_key(nb::cast<std::uint64_t>(found.attr("negative_key"))) {
  if (exchange == nullptr) throw nb::python_error();
  if (exchange->major_version != 1 || exchange->describe == nullptr) {
    throw nb::value_error("expected version 1 of DLPack's exchange API, with borrowed tensors");
  }
}

int TorchCall::Threads::size() const { return std::min(most_, get_num_threads()); }

void TorchCall::Threads::run(int count, const std::function<void(int)>& task) {
#pragma omp parallel for num_threads(count) schedule(static)
  for (int thread = 0; thread < count; ++thread) task(thread);
}

bool TorchCall::describe(nb::handle tensor, View& view) {
  nb::dlpack::dltensor found;
  if (torch_.exchange->describe(tensor.ptr(), &found) != 0) {
    PyErr_Clear();
    return false;
  }
  const auto* const type = std::ranges::find(dlpack_types, found.dtype);
  if (device_.device_type == 0) device_ = found.device;
  // One axis is left for a vector to become a matrix.
  if (type == dlpack_types.end() || found.ndim >= max_rank ||
      found.device.device_type != device_.device_type ||
      found.device.device_id != device_.device_id) {
    return false;
  }
  view.data = static_cast<char*>(found.data) + found.byte_offset;
  view.type = static_cast<DataType>(type - dlpack_types.begin());
  view.rank = found.ndim;
  std::copy_n(found.shape, found.ndim, view.shape.begin());
  std::copy_n(found.strides, found.ndim, view.strides.begin());
  return true;
}

bool TorchCall::read_keys(nb::handle tensor, View& view) const {
  const auto keys = nb::cast<std::uint64_t>(torch_.bits_of(torch_.keys_of(tensor)));
  view.conjugated = (keys & torch_.conjugate_key) != 0;
  view.negated = (keys & torch_.negative_key) != 0;
  return (keys & ~torch_.plain_keys) == 0;
}

bool TorchCall::read(std::initializer_list<int> least_ranks) {
  for (const int least_rank : least_ranks) {
    View& view = inputs_.at(input_count_);
    if (!describe(argument(input_count_++), view) || view.rank < least_rank || is_empty(view)) {
      return false;
    }
  }
  const auto* const kind = std::ranges::find(dlpack_devices, device_.device_type);
  context_.device = {static_cast<DeviceKind>(kind - dlpack_devices.begin()),
                     std::max(device_.device_id, 0)};
  return kind != dlpack_devices.end();
}

std::optional<nb::handle> TorchCall::positional(std::size_t index) const {
  return first_ + index < arguments_.size() ? std::optional(argument(index)) : std::nullopt;
}

bool TorchCall::flag(const char* name, bool by_default) const {
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t place = 0;
       keywords_ && PyDict_Next(keywords_.ptr(), &place, &key, &value) != 0;) {
    if (PyUnicode_CompareWithASCIIString(key, name) == 0) return nb::cast<bool>(nb::handle(value));
  }
  return by_default;
}

bool TorchCall::accept(std::string_view op, const View& a, const Shape& batch,
                       std::int64_t vectors) {
  const Members members{a.type, rows_of(a), columns_of(a), vectors,
                        static_cast<double>(batch.elements())};
  if (!settings_.is_forced && !beats_stock(Framework::torch, op, context_.device.kind, members)) {
    return false;
  }
  for (std::size_t index = 0; index < input_count_; ++index) {
    if (!read_keys(argument(index), inputs_.at(index))) return false;
  }
  if (context_.device.kind != DeviceKind::cpu &&
      torch_.exchange->current_stream(device_.device_type, context_.device.index,
                                      &context_.stream) != 0) {
    throw nb::python_error();
  }
  return true;
}

TorchCall::Result TorchCall::allocate(const View& wanted) {
  const nb::object dtype = torch_.dtypes[static_cast<int>(wanted.type)];
  Result made;
  if (context_.device.kind == DeviceKind::cpu) {
    made.tensor = torch_.empty_strided_on_host(shape_of(wanted), strides_of(wanted), dtype);
  } else {
    if (!torch_device_.is_valid()) torch_device_ = argument(0).attr("device");
    made.tensor = torch_.empty_strided(shape_of(wanted), strides_of(wanted),
                                       nb::arg("dtype") = dtype, nb::arg("device") = torch_device_);
  }
  is_declined_ = is_declined_ || !describe(made.tensor, made.view);
  return made;
}

bool TorchCall::are_where_they_were() {
  const auto has_stayed = [&](nb::handle tensor, const View& view) {
    View now;
    return describe(tensor, now) && now.data == view.data;
  };
  for (std::size_t index = 0; index < input_count_; ++index) {
    if (!has_stayed(argument(index), inputs_.at(index))) return false;
  }
  return std::ranges::all_of(std::span(results_).first(result_count_), [&](const Result& each) {
    return has_stayed(each.tensor, each.view);
  });
}

bool TorchCall::adopt_out(Result& out, const View& wanted, const View* may_be) {
  View& view = out.view;
  if (!describe(out.tensor, view) || view.type != wanted.type || !read_keys(out.tensor, view) ||
      view.conjugated || view.negated) {
    return false;
  }
  if (view.rank != wanted.rank || view.shape != wanted.shape) {
    if (!is_empty(view)) return false;
    view = {};
    out.tensor.attr("resize_")(shape_of(wanted));
    if (wanted.rank > 1) out.tensor.attr("as_strided_")(shape_of(wanted), strides_of(wanted));
    // An empty view may share its storage, which has then moved, with another of the tensors.
    if (!describe(out.tensor, view) || !are_where_they_were()) return false;
  }
  const auto is_apart = [&](const View& other) {
    return !may_overlap(other, view) || (&other == may_be && is_same_view(other, view));
  };
  return std::ranges::all_of(std::span(inputs_).first(input_count_), is_apart) &&
         std::ranges::all_of(std::span(results_).first(result_count_ - 1), is_apart, &Result::view);
}

View TorchCall::result(const Shape& shape, DataType type, Order order, const View* may_be) {
  if (is_declined_) return {};
  View wanted = shape.dense(type);
  if (order == Order::columns && wanted.rank >= 2) {
    wanted.strides[wanted.rank - 2] = 1;
    wanted.strides[wanted.rank - 1] = rows_of(wanted);
  }
  Result& next = results_.at(result_count_++);
  if (has_outs()) {
    next.tensor = keywords_[settings_.outs[result_count_ - 1]];
    is_declined_ = !adopt_out(next, wanted, may_be);
  } else {
    next = allocate(wanted);
  }
  if (!is_declined_ && context_.device.kind == DeviceKind::cpu) {
    prefer_huge_pages(next.view.data, shape.elements() * size_of(type));
  }
  return next.view;
}

void TorchCall::provide_workspace(std::size_t bytes) {
  if (bytes == 0 || is_declined_) return;
  const DataType type = inputs_[0].type;
  const Result memory =
      allocate(Shape().with({static_cast<std::int64_t>(bytes / size_of(type))}).dense(type));
  workspace_ = memory.tensor;
  context_.workspace = memory.view.data;
  context_.workspace_bytes = bytes;
}

bool TorchCall::has_run(const Status& status) const {
  // Neither of these has written anything.
  if (status.code() == StatusCode::invalid_argument) return false;
  if (status.code() == StatusCode::unavailable) {
    torch_.warn(status.message());
    return false;
  }
  Arrays::raise_if_failed(status);
  return true;
}

nb::object TorchCall::results() const {
  if (result_count_ == 1) return results_[0].tensor;
  if (result_count_ == 2) return nb::make_tuple(made(0), made(1));
  return nb::make_tuple(made(0), made(1), made(2));
}

}  // namespace manymat::python
