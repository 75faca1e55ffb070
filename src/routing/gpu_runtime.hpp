#pragma once

/// What the core asks of CUDA or HIP, through the back end that is linked to it.

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "manymat/context.hpp"
#include "routing/problem.hpp"

namespace manymat {

struct GpuDescription {
  std::string name;
  std::string architecture;  ///< As sm_90, or gfx942:sramecc+:xnack-.
  /// The build's targets, where the runtime would abort on a card that is not among them.
  std::string required_targets;
  int runtime_version = 0;     ///< The major one.
  std::string library_folder;  ///< Where the vendor's libraries for this runtime are likely to be.
};

/// The addresses of some members of up to three operands, as lists of `count` one after another.
struct PointerLists {
  Batch batch;
  Offset first;
  int count;
  int element_bytes;
  int lists;
  Operand operands[3];
  void** pointers;
};

/// Errors are thrown as `Failure`. All that follows `on_device` must be called inside it.
class GpuRuntime {
 public:
  virtual ~GpuRuntime() = default;

  virtual std::vector<GpuDescription> list_devices() = 0;
  virtual void on_device(int index, const std::function<void()>& work) = 0;

  virtual void* allocate(std::size_t bytes) = 0;
  /// Waits for the device.
  virtual void release(void* memory) noexcept = 0;
  /// Between any two memories, in the order of the default stream.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void wait_for_device() = 0;

  virtual bool is_capturing(void* stream) = 0;
  virtual void* make_event() = 0;
  virtual void record(void* event, void* stream) noexcept = 0;
  virtual bool has_passed(void* event) = 0;
  /// Holds back the stream's later work, and not the caller.
  virtual void wait_for(void* event, void* stream) = 0;

  virtual void fill(const PointerLists& lists, const Context& context) = 0;
  /// Queues a copy from the host that is over, for the host, when this returns. A graph can hold
  /// it.
  virtual void upload(void** to, std::span<const void* const> pointers, const Context& context) = 0;
};

/// A block of device memory that grows when asked for more.
class DeviceMemory {
 public:
  explicit DeviceMemory(GpuRuntime& runtime) : runtime_(runtime) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { shrink_to(0); }

  /// What it held is lost if it grows.
  char* at_least(std::size_t bytes) {
    if (bytes > bytes_) {
      shrink_to(0);
      data_ = static_cast<char*>(runtime_.allocate(bytes));
      bytes_ = bytes;
    }
    return data_;
  }

  /// Releases it all if it is larger than `bytes`.
  void shrink_to(std::size_t bytes) {
    if (bytes_ <= bytes) return;
    runtime_.release(data_);
    data_ = nullptr;
    bytes_ = 0;
  }

 private:
  GpuRuntime& runtime_;
  char* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace manymat
