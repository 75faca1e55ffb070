#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <span>

namespace manymat::python {

/// An uninitialised NumPy array. A large one takes the memory of a dropped result of its size, if
/// there is one: the system takes about as long to clear fresh pages as a kernel does to fill them.
nanobind::object new_numpy_array(std::span<const std::int64_t> extents, int numpy_type,
                                 std::size_t element_bytes);

}  // namespace manymat::python
