#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "routing/costs.hpp"
#include "routing/gpu_runtime.hpp"
#include "vendor/vendor.hpp"

namespace manymat {

/// One GPU, with its costs and vendors, each of which loads when it is first needed.
class Card {
 public:
  Card(Device device, GpuDescription description, GpuRuntime& runtime);

  const Device device;
  const GpuDescription description;
  GpuRuntime& runtime;
  /// Whether this build can run on the card.
  const Status status;

  /// The card's name and architecture, which tell whose costs a file holds.
  [[nodiscard]] std::string model() const;

  /// Throws a `Failure` for as long as the cost file is unusable.
  const Costs& costs();
  /// Makes the next call read the file again.
  void forget_costs() { costs_ = nullptr; }

  /// In the order of preference when there are no costs.
  [[nodiscard]] std::span<const Provider> vendors_for(Task task) const;
  /// Null for a vendor of the other platform.
  [[nodiscard]] Vendor* vendor(Provider provider) const {
    return vendors_[static_cast<std::size_t>(provider)].get();
  }

 private:
  std::array<std::unique_ptr<Vendor>, provider_names.size()> vendors_;
  std::atomic<const Costs*> costs_ = nullptr;
  std::mutex loading_;
  /// Earlier ones stay, since a call on another thread may be reading them.
  std::vector<std::unique_ptr<Costs>> loaded_;
};

}  // namespace manymat
