#pragma once

#include "manymat/context.hpp"
#include "manymat/status.hpp"
#include "routing/backend.hpp"

namespace manymat {

/// Finds the back end that serves `context`, and loads its library on first use.
Status find_backend(const Context& context, const Backend*& backend);

/// Serves a kind of GPU from `backend` in place of its library. Not safe while calls are running.
void set_gpu_backend(DeviceKind kind, const Backend* backend);

}  // namespace manymat
