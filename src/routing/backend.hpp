#pragma once

#include <array>
#include <tuple>

#include "manymat/context.hpp"
#include "manymat/view.hpp"
#include "routing/gpu_runtime.hpp"
#include "routing/problem.hpp"

namespace manymat {

class VendorRoutines;

/// Errors are thrown as `Failure`.
template <class Problem>
struct Kernels {
  /// Null where a development build leaves it out.
  void (*native)(const Problem&, const Context&) = nullptr;
  /// What goes around a vendor's routines to keep the contract, on a GPU and if it has any.
  void (*around_vendor)(const Problem&, VendorRoutines&) = nullptr;
};

/// The kernels for one CPU instruction set or one GPU platform.
class Backend {
 public:
  template <class Problem>
  [[nodiscard]] const Kernels<Problem>& kernels(DataType type) const {
    return std::get<ByType<Problem>>(table_)[static_cast<std::size_t>(type)];
  }

  template <class Problem>
  void add(DataType type, Kernels<Problem> kernels) {
    std::get<ByType<Problem>>(table_)[static_cast<std::size_t>(type)] = kernels;
  }

  GpuRuntime* runtime = nullptr;  ///< GPU back ends only.

 private:
  template <class Problem>
  using ByType = std::array<Kernels<Problem>, static_cast<std::size_t>(DataType::int32)>;

  std::tuple<ByType<MatmulProblem>, ByType<CholeskyProblem>, ByType<LuProblem>,
             ByType<SolveProblem>, ByType<QrProblem>, ByType<SystemProblem>,
             ByType<FollowUpProblem>, ByType<ApplyQProblem>>
      table_{};
};

/// The one symbol that a GPU back end's library exports.
extern "C" MANYMAT_API const Backend* manymat_gpu_backend();

}  // namespace manymat
