#include <libxsmm.h>

#include <array>

#include "driver.hpp"

namespace manymat::bench {
namespace {

/// LIBXSMM has no complex product.
Run prepare(const Task& task) {
  return with_type(task, [&]<class T>(T) -> Run {
    if constexpr (std::is_floating_point_v<T>) {
      if (task.op != Op::matmul) return {};
      const libxsmm_mmfunction<T> kernel(LIBXSMM_GEMM_FLAG_NONE, task.n, task.n, task.n, T{1}, T{0},
                                         LIBXSMM_PREFETCH_NONE);
      if (!kernel) return {};
      return in_a_loop<T>(task, [=](const Member<T>& m) { kernel(m.a, m.b, m.result); });
    }
    return {};
  });
}

constexpr std::array all = {Driver{"LIBXSMM", true, false, true, false, prepare}};

}  // namespace

std::span<const Driver> drivers() { return all; }

}  // namespace manymat::bench
