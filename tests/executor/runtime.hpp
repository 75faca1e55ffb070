#pragma once

/// The host executor as a HIP runtime with a few cards, whose libraries are the test doubles.

#include <atomic>
#include <limits>
#include <mutex>
#include <vector>

#include "routing/backend.hpp"

namespace manymat::executor {

enum CardNumber : std::uint8_t {
  wave32_without_libraries,  ///< With the limits of sm_75.
  wave64_with_all_libraries,
  without_hipsolver,  ///< Its hipBLAS also lacks `hipblasDgetrfBatched`.
  unknown_to_rocblas,
  not_built_for,
};

const std::vector<GpuDescription>& cards();

class Runtime final : public GpuRuntime {
 public:
  std::vector<GpuDescription> list_devices() override { return cards(); }
  void on_device(int /*index*/, const std::function<void()>& work) override { work(); }
  void* allocate(std::size_t bytes) override;
  void release(void* memory) noexcept override;
  void copy(void* to, const void* from, std::size_t bytes) override;
  void wait_for_device() override {}
  bool is_capturing(void* stream) override { return stream == &capturing_stream; }
  void* make_event() override;
  void record(void* event, void* stream) noexcept override;
  bool has_passed(void* /*event*/) override { return is_idle; }
  void wait_for(void* event, void* stream) override;
  void fill(const PointerLists& lists, const Context& context) override;
  void upload(void** to, std::span<const void* const> pointers, const Context& context) override;

  // What tests set,
  char capturing_stream = 0;
  bool is_idle = true;
  std::size_t allocation_limit = std::numeric_limits<std::size_t>::max();
  // and what they read.
  std::atomic<std::size_t> largest_allocation = 0;
  /// The last wait: the stream that waited, and the one that it waited for.
  std::pair<void*, void*> last_wait{};

 private:
  std::mutex mutex_;
};

/// Serves `DeviceKind::hip` from the executor, with cards that have loaded nothing yet.
Runtime& install();

}  // namespace manymat::executor
