#include "executor/runtime.hpp"

#include <cstring>
#include <deque>

#include "gpu/vendor/pointers.hpp"
#include "routing/architectures.hpp"
#include "routing/backends.hpp"
#include "routing/failure.hpp"

namespace manymat::executor {

Backend backend();

const std::vector<GpuDescription>& cards() {
  // No ROCm has these versions, so a real one is never loaded in place of the doubles.
  constexpr int version = 50;
  const std::string built = "sm_75,gfx906,gfx942,gfx1100";
  const std::string folder = MANYMAT_DOUBLES_FOLDER;
  static const std::vector<GpuDescription> all = {
      {"Executor 32", "sm_75", built, version + 1, ""},
      {"Executor 64", "gfx942:sramecc+:xnack-", built, version, folder + "/complete"},
      {"Executor without hipSOLVER", "gfx1100", built, version, folder + "/partial"},
      {"Old executor", "gfx906:xnack-", built, version, folder + "/complete"},
      {"New executor", "gfx1201", built, version, folder + "/complete"}};
  return all;
}

DeviceLimits query_limits(int device_index) {
  const Architecture& row = *find_architecture(cards().at(device_index).architecture);
  return {row.wave_size, row.shared_kibibytes << 10, 1};
}

void* Runtime::allocate(std::size_t bytes) {
  if (bytes > allocation_limit) throw Failure(StatusCode::out_of_memory, "the card is full");
  largest_allocation = std::max<std::size_t>(largest_allocation, bytes);
  return std::memset(new char[bytes], 0xFF, bytes);
}

void Runtime::release(void* memory) noexcept { delete[] static_cast<char*>(memory); }

void Runtime::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

// An event is the stream that it was last recorded on.
void* Runtime::make_event() {
  static std::deque<void*> events;
  const std::scoped_lock lock(mutex_);
  return static_cast<void*>(&events.emplace_back());
}

void Runtime::record(void* event, void* stream) noexcept { *static_cast<void**>(event) = stream; }

void Runtime::wait_for(void* event, void* stream) {
  const std::scoped_lock lock(mutex_);
  last_wait = {stream, *static_cast<void**>(event)};
}

void Runtime::fill(const PointerLists& lists, const Context& context) {
  list_pointers(lists, context);
}

void Runtime::upload(void** to, std::span<const void* const> pointers, const Context& context) {
  upload_pointers(to, pointers, context);
}

Runtime& install() {
  static Runtime runtime;
  static Backend table = backend();
  table.runtime = &runtime;
  set_gpu_backend(DeviceKind::hip, table);
  return runtime;
}

}  // namespace manymat::executor
