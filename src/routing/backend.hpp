#pragma once

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "manymat/context.hpp"
#include "manymat/status.hpp"
#include "manymat/view.hpp"
#include "routing/problem.hpp"

namespace manymat {

template <class Problem>
using Kernel = Status (*)(const Problem&, const Context&);

/// Indexed by `DataType`; null where a development build leaves the kernel out.
template <class Problem>
using KernelsByType = std::array<Kernel<Problem>, 4>;

/// The kernels for one CPU instruction set or one GPU platform.
struct Backend {
  std::tuple<KernelsByType<MatmulProblem>, KernelsByType<CholeskyProblem>, KernelsByType<LuProblem>,
             KernelsByType<SolveProblem>, KernelsByType<QrProblem>>
      kernels{};
  /// GPU back ends only: the name of each card.
  Status (*list_devices)(std::vector<std::string>& names) = nullptr;

  template <class Problem>
  [[nodiscard]] Kernel<Problem> kernel(DataType type) const {
    return std::get<KernelsByType<Problem>>(kernels)[static_cast<std::size_t>(type)];
  }
};

/// The one symbol that a GPU back end's library exports.
extern "C" MANYMAT_API const Backend* manymat_gpu_backend();

}  // namespace manymat
