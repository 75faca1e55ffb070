#include "stock.hpp"

#include <algorithm>

namespace manymat::python {

bool beats_stock(Framework, std::string_view, DeviceKind, const Members& members) {
  return std::max(members.rows, members.columns) <= 32 && members.count >= 16;
}

}  // namespace manymat::python
