#include "gpu/device.hpp"

#include "gpu/platform.hpp"
#include "routing/backend.hpp"

namespace manymat::MANYMAT_TARGET {

Backend backend();

namespace {

Status status_of(RuntimeError error, const std::string& doing, StatusCode code) {
  // Reading the error clears it, so that it is not blamed on a later call.
  static_cast<void>(MANYMAT_RUNTIME(GetLastError)());
  return {code, doing + " failed: " + MANYMAT_RUNTIME(GetErrorString)(error)};
}

Status not_built_for(int device_index) {
  DeviceProperties properties{};
  static_cast<void>(MANYMAT_RUNTIME(GetLastError)());
  static_cast<void>(MANYMAT_RUNTIME(GetDeviceProperties)(&properties, device_index));
  const std::string architecture = architecture_of(properties);
  return {StatusCode::unavailable, std::string("this build has no kernels for ") + properties.name +
                                       " (architecture " + architecture + "); rebuild with " +
                                       architectures_option + "=" + architecture};
}

}  // namespace

Status list_devices(std::vector<std::string>& names) {
  int count = 0;
  RuntimeError error = MANYMAT_RUNTIME(GetDeviceCount)(&count);
  for (int index = 0; index < count && error == runtime_success; ++index) {
    DeviceProperties properties{};
    error = MANYMAT_RUNTIME(GetDeviceProperties)(&properties, index);
    names.emplace_back(properties.name);
  }
  if (error == runtime_success) return {};
  return status_of(error, "looking for a GPU", StatusCode::unavailable);
}

Status query_limits(int device_index, DeviceLimits& limits) {
  RuntimeError error =
      MANYMAT_RUNTIME(DeviceGetAttribute)(&limits.wave_size, wave_size_attribute, device_index);
  if (error == runtime_success) {
    error = MANYMAT_RUNTIME(DeviceGetAttribute)(&limits.shared_bytes, shared_bytes_attribute,
                                                device_index);
  }
  if (error == runtime_success) return {};
  return status_of(error, "opening GPU " + std::to_string(device_index), StatusCode::unavailable);
}

Status launch_entry(const void* entry, const void* argument, const Grid& grid,
                    const Context& context) {
  const int wanted = context.device.index;
  int current = wanted;
  RuntimeError error = MANYMAT_RUNTIME(GetDevice)(&current);
  if (error == runtime_success && current != wanted) error = MANYMAT_RUNTIME(SetDevice)(wanted);
  if (error == runtime_success && grid.shared_bytes > shared_bytes_without_asking) {
    // Always the card's limit: a thread that asked for less could undo another's request.
    DeviceLimits limits;
    if (Status status = query_limits(wanted, limits); !status.ok()) return status;
    error = MANYMAT_RUNTIME(FuncSetAttribute)(
        entry, MANYMAT_RUNTIME(FuncAttributeMaxDynamicSharedMemorySize), limits.shared_bytes);
  }
  if (error == runtime_success) {
    void* arguments[] = {const_cast<void*>(argument)};
    error = MANYMAT_RUNTIME(LaunchKernel)(entry, dim3(grid.blocks), dim3(grid.threads), arguments,
                                          grid.shared_bytes,
                                          static_cast<MANYMAT_RUNTIME(Stream_t)>(context.stream));
  }
  if (current != wanted) static_cast<void>(MANYMAT_RUNTIME(SetDevice)(current));
  if (error == runtime_success) return {};
  if (error == no_kernel_for_device) return not_built_for(wanted);
  return status_of(error, "starting the kernel", StatusCode::device_error);
}

}  // namespace manymat::MANYMAT_TARGET

const manymat::Backend* manymat::manymat_gpu_backend() {
  static const Backend table = [] {
    Backend kernels = MANYMAT_TARGET::backend();
    kernels.list_devices = &MANYMAT_TARGET::list_devices;
    return kernels;
  }();
  return &table;
}
