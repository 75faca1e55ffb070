#include "gpu/device.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "gpu/platform.hpp"
#include "gpu/vendor/pointers.hpp"
#include "routing/backend.hpp"
#include "routing/failure.hpp"

namespace manymat::MANYMAT_TARGET {

Backend backend();

namespace {

using Stream = MANYMAT_RUNTIME(Stream_t);
using Event = MANYMAT_RUNTIME(Event_t);

/// Reading the last error clears it, so that it is not blamed on a later call.
void clear_error() { static_cast<void>(MANYMAT_RUNTIME(GetLastError)()); }

void check(RuntimeError error, std::string_view doing, StatusCode code = StatusCode::device_error) {
  if (error == runtime_success) return;
  clear_error();
  throw Failure(code, std::string(doing) + " failed: " + MANYMAT_RUNTIME(GetErrorString)(error));
}

class CurrentDevice {
 public:
  explicit CurrentDevice(int wanted) : wanted_(wanted) {
    check(MANYMAT_RUNTIME(GetDevice)(&previous_), "opening the GPU");
    if (previous_ != wanted_) check(MANYMAT_RUNTIME(SetDevice)(wanted_), "opening the GPU");
  }
  ~CurrentDevice() {
    if (previous_ != wanted_) static_cast<void>(MANYMAT_RUNTIME(SetDevice)(previous_));
  }

 private:
  int wanted_, previous_ = 0;
};

/// Lets this thread allocate while another captures a graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { exchange(); }
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() { static_cast<void>(MANYMAT_RUNTIME(ThreadExchangeStreamCaptureMode)(&mode_)); }

  MANYMAT_RUNTIME(StreamCaptureMode) mode_ = MANYMAT_RUNTIME(StreamCaptureModeRelaxed);
};

GpuDescription describe(int index) {
  DeviceProperties properties{};
  check(MANYMAT_RUNTIME(GetDeviceProperties)(&properties, index), "looking at a GPU",
        StatusCode::unavailable);
#ifdef __HIP__
  Dl_info runtime{};
  dladdr(reinterpret_cast<void*>(&hipGetDeviceCount), &runtime);
  return {properties.name, properties.gcnArchName, MANYMAT_TARGETS, HIP_VERSION_MAJOR,
          std::filesystem::path(runtime.dli_fname).parent_path()};
#else
  return {properties.name, "sm_" + std::to_string(10 * properties.major + properties.minor), "",
          CUDART_VERSION / 1000, MANYMAT_TOOLKIT_LIBRARIES};
#endif
}

class Runtime final : public GpuRuntime {
  std::vector<GpuDescription> list_devices() override {
    int count = 0;
    check(MANYMAT_RUNTIME(GetDeviceCount)(&count), "looking for a GPU", StatusCode::unavailable);
    std::vector<GpuDescription> cards;
    for (int index = 0; index < count; ++index) cards.push_back(describe(index));
    return cards;
  }

  void on_device(int index, const std::function<void()>& work) override {
    const CurrentDevice device(index);
    const RelaxedCapture capture;
    work();
  }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    check(MANYMAT_RUNTIME(Malloc)(&memory, bytes),
          "allocating " + std::to_string(bytes) + " bytes on the GPU", StatusCode::out_of_memory);
    return memory;
  }

  void release(void* memory) noexcept override {
    if (MANYMAT_RUNTIME(Free)(memory) != runtime_success) clear_error();
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(MANYMAT_RUNTIME(Memcpy)(to, from, bytes, MANYMAT_RUNTIME(MemcpyDefault)), "a copy");
  }

  void wait_for_device() override { check(MANYMAT_RUNTIME(DeviceSynchronize)(), "a kernel"); }

  bool is_capturing(void* stream) override {
    auto state = MANYMAT_RUNTIME(StreamCaptureStatusNone);
    check(MANYMAT_RUNTIME(StreamIsCapturing)(static_cast<Stream>(stream), &state),
          "looking at the stream");
    return state != MANYMAT_RUNTIME(StreamCaptureStatusNone);
  }

  void* make_event() override {
    Event event = nullptr;
    check(MANYMAT_RUNTIME(EventCreateWithFlags)(&event, MANYMAT_RUNTIME(EventDisableTiming)),
          "making an event");
    return event;
  }

  void record(void* event, void* stream) noexcept override {
    const RuntimeError error =
        MANYMAT_RUNTIME(EventRecord)(static_cast<Event>(event), static_cast<Stream>(stream));
    if (error != runtime_success) clear_error();
  }

  bool has_passed(void* event) override {
    if (MANYMAT_RUNTIME(EventQuery)(static_cast<Event>(event)) == runtime_success) return true;
    clear_error();
    return false;
  }

  void wait_for(void* event, void* stream) override {
    check(
        MANYMAT_RUNTIME(StreamWaitEvent)(static_cast<Stream>(stream), static_cast<Event>(event), 0),
        "ordering the stream");
  }

  void fill(const PointerLists& lists, const Context& context) override {
    list_pointers(lists, context);
  }

  void upload(void** to, std::span<const void* const> pointers, const Context& context) override {
    upload_pointers(to, pointers, context);
  }
};

}  // namespace

DeviceLimits query_limits(int device_index) {
  const auto query = [&](auto attribute) {
    int value = 0;
    check(MANYMAT_RUNTIME(DeviceGetAttribute)(&value, attribute, device_index), "opening the GPU",
          StatusCode::unavailable);
    return value;
  };
  return {query(wave_size_attribute), query(shared_bytes_attribute), query(processors_attribute)};
}

void launch_entry(const void* entry, const void* argument, const Grid& grid,
                  const Context& context) {
  const CurrentDevice device(context.device.index);
  RuntimeError error = runtime_success;
  if (grid.shared_bytes > shared_bytes_without_asking) {
    // Always the card's limit: a thread that asked for less could undo another's request.
    error = MANYMAT_RUNTIME(FuncSetAttribute)(
        entry, MANYMAT_RUNTIME(FuncAttributeMaxDynamicSharedMemorySize),
        query_limits(context.device.index).shared_bytes);
  }
  if (error == runtime_success) {
    void* arguments[] = {const_cast<void*>(argument)};
    error = MANYMAT_RUNTIME(LaunchKernel)(entry, dim3(grid.blocks), dim3(grid.threads), arguments,
                                          grid.shared_bytes, static_cast<Stream>(context.stream));
  }
#ifndef __HIP__
  // Only the driver knows what it can make of the build's PTX.
  if (error == cudaErrorNoKernelImageForDevice) {
    clear_error();
    const GpuDescription card = describe(context.device.index);
    throw Failure(StatusCode::unavailable,
                  "this build has no kernels for " + card.name + " (architecture " +
                      card.architecture +
                      "); rebuild with CMAKE_CUDA_ARCHITECTURES=" + card.architecture.substr(3));
  }
#endif
  check(error, "starting the kernel");
}

}  // namespace manymat::MANYMAT_TARGET

const manymat::Backend* manymat::manymat_gpu_backend() {
  static const Backend table = [] {
    Backend kernels = MANYMAT_TARGET::backend();
    kernels.runtime = new MANYMAT_TARGET::Runtime;  // For as long as the cards that use it.
    return kernels;
  }();
  return &table;
}
