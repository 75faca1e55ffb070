#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "manymat/view.hpp"

namespace manymat::python {

namespace nb = nanobind;

/// For an axis that a shape leaves out.
inline constexpr std::int64_t no_axis = -1;

struct Shape {
  int rank = 0;
  std::array<std::int64_t, max_rank + 2> extents{};

  /// This shape with more axes.
  [[nodiscard]] Shape with(std::initializer_list<std::int64_t> more) const;
  /// Takes in the axes of `view` before its last `core_rank`. False if they do not broadcast.
  bool broadcast_with(const View& view, int core_rank);
  [[nodiscard]] std::int64_t elements() const;
  /// A row-major view of at most `max_rank` axes, without its data.
  [[nodiscard]] View dense(DataType type) const;
};

inline std::int64_t rows_of(const View& view) { return view.shape[view.rank - 2]; }
inline std::int64_t columns_of(const View& view) { return view.shape[view.rank - 1]; }

/// The view with an axis of length one before its last `after` axes, if `needed`.
View with_unit_axis(View view, bool needed, int after);

bool may_overlap(const View& a, const View& b);
bool is_same_view(const View& a, const View& b);

/// The bitwise or of a dense `info` in host memory: zero if no member failed, and negative if any
/// code is.
std::int32_t combined_codes(const View& info);

nb::tuple as_tuple(std::span<const std::int64_t> extents);
nb::tuple shape_of(const View& view);

}  // namespace manymat::python
