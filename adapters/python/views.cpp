#include "views.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace manymat::python {
namespace {

struct Bytes {
  std::intptr_t begin, end;
};

Bytes bytes_of(const View& view) {
  const auto size = static_cast<std::intptr_t>(size_of(view.type));
  Bytes bytes{reinterpret_cast<std::intptr_t>(view.data),
              reinterpret_cast<std::intptr_t>(view.data) + size};
  for (int axis = 0; axis < view.rank; ++axis) {
    (view.strides[axis] < 0 ? bytes.begin : bytes.end) +=
        (view.shape[axis] - 1) * view.strides[axis] * size;
  }
  return bytes;
}

}  // namespace

Shape Shape::with(std::initializer_list<std::int64_t> more) const {
  Shape longer = *this;
  for (const std::int64_t extent : more) {
    if (extent != no_axis) longer.extents.at(longer.rank++) = extent;
  }
  return longer;
}

bool Shape::broadcast_with(const View& view, int core_rank) {
  const int axes = std::max(view.rank - core_rank, 0);
  if (axes > rank) {
    std::copy_backward(extents.begin(), extents.begin() + rank, extents.begin() + axes);
    std::fill_n(extents.begin(), axes - rank, 1);
    rank = axes;
  }
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t extent = view.shape[axis];
    std::int64_t& common = extents[rank - axes + axis];
    if (common == 1) common = extent;
    if (extent != 1 && extent != common) return false;
  }
  return true;
}

std::int64_t Shape::elements() const {
  return std::reduce(extents.begin(), extents.begin() + rank, std::int64_t{1}, std::multiplies());
}

View Shape::dense(DataType type) const {
  View view{.type = type, .rank = rank};
  std::int64_t stride = 1;
  for (int axis = rank - 1; axis >= 0; stride *= extents[axis--]) {
    view.shape[axis] = extents[axis];
    view.strides[axis] = stride;
  }
  return view;
}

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

bool may_overlap(const View& a, const View& b) {
  return bytes_of(a).begin < bytes_of(b).end && bytes_of(b).begin < bytes_of(a).end;
}

bool is_same_view(const View& a, const View& b) {
  return a.data == b.data && a.rank == b.rank && a.shape == b.shape && a.strides == b.strides;
}

std::int32_t combined_codes(const View& info) {
  Shape batch;
  batch.broadcast_with(info, 0);
  const auto* const codes = static_cast<const std::int32_t*>(info.data);
  return std::accumulate(codes, codes + batch.elements(), 0, std::bit_or());
}

nb::tuple shape_of(const View& view) { return as_tuple(std::span(view.shape).first(view.rank)); }

nb::tuple as_tuple(std::span<const std::int64_t> extents) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(extents)));
  if (!tuple.is_valid()) throw nb::python_error();
  for (Py_ssize_t place = 0; const std::int64_t extent : extents) {
    PyTuple_SetItem(tuple.ptr(), place++, nb::int_(extent).release().ptr());
  }
  return tuple;
}

}  // namespace manymat::python
