#pragma once

/// Which of a framework's calls manymat takes: those that it serves faster than the framework's own
/// code does.

#include <cstdint>
#include <string_view>

#include "manymat/context.hpp"
#include "manymat/view.hpp"

namespace manymat::python {

enum class Framework : std::uint8_t { jax, torch };

struct Members {
  DataType type;
  std::int64_t rows, columns;  ///< Of the first operand.
  std::int64_t vectors;        ///< Right-hand sides, or columns of a product.
  double count;
};

bool beats_stock(Framework framework, std::string_view op, DeviceKind device,
                 const Members& members);

}  // namespace manymat::python
