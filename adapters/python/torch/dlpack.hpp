#pragma once

/// The table behind a tensor type's `__dlpack_c_exchange_api__`, as DLPack 1 lays it out. It is the
/// same in every PyTorch, so nothing here is compiled against one.

#include <nanobind/ndarray.h>

#include <cstdint>

namespace manymat::python {

struct ExchangeApi {
  std::uint32_t major_version, minor_version;
  const void* older_api;
  void* owning_functions[3];
  int (*describe)(void* tensor, nanobind::dlpack::dltensor* description);
  int (*current_stream)(std::int32_t device_type, std::int32_t device, void** stream);
};

}  // namespace manymat::python
