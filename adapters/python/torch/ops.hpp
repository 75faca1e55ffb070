#pragma once

#include <string_view>

#include "torch/call.hpp"

namespace manymat::python {

/// Serves a call of an ATen op, functional or `out=`, or returns false to decline it.
using TorchHandler = bool (*)(TorchCall&);

TorchHandler torch_handler(std::string_view op);

}  // namespace manymat::python
