#include "routing/card.hpp"

#include "routing/architectures.hpp"
#include "routing/cost_file.hpp"

namespace manymat {

Card::Card(Device device, GpuDescription given, GpuRuntime& runtime)
    : device(device),
      description(std::move(given)),
      runtime(runtime),
      status(description.required_targets.empty()
                 ? Status()
                 : check_built_for(description.name, description.architecture,
                                   description.required_targets)) {
  for (const Provider provider : vendors_for(Task::matmul)) {
    vendors_.at(static_cast<std::size_t>(provider)) =
        provider == Provider::rocblas ? make_roc_vendor(description, runtime)
                                      : make_cublas_shaped_vendor(provider, description, runtime);
  }
}

std::string Card::model() const {
  std::string text = description.name + " ";
  text.erase(0, text.find_first_not_of(' '));
  return text.append("(").append(without_features(description.architecture)).append(")");
}

const Costs& Card::costs() {
  if (const Costs* const costs = costs_.load(std::memory_order_acquire)) return *costs;
  const std::scoped_lock lock(loading_);
  if (costs_ == nullptr) costs_ = loaded_.emplace_back(load_costs(device.kind, model())).get();
  return *loaded_.back();
}

std::span<const Provider> Card::vendors_for(Task task) const {
  static constexpr std::array nvidia = {Provider::cublas};
  // rocBLAS and rocSOLVER take strides, which spares the kernel that lists pointers.
  static constexpr std::array amd = {Provider::rocblas, Provider::hipblas};
  static constexpr std::array amd_cholesky = {Provider::hipblas, Provider::rocblas};
  if (device.kind == DeviceKind::cuda) return nvidia;
  return task == Task::cholesky ? amd_cholesky : amd;
}

}  // namespace manymat
