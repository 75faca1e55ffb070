/// Binds each target to each platform.

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "manymat/xla.h"
#include "targets.hpp"
#include "thread_pool.hpp"

namespace manymat::xla {
namespace {

/// In the order of `DeviceKind`.
constexpr std::array<std::string_view, 3> platforms = {"Host", "CUDA", "ROCM"};

using Handlers = std::array<XLA_FFI_Handler*, platforms.size()>;

std::unique_ptr<ffi::Ffi> bind_to_host(const Target& target) {
  return ffi::Ffi::Bind().Ctx<ffi::ThreadPool>().RemainingArgs().RemainingRets().Attrs().To(
      [&target](const ffi::ThreadPool& pool, ffi::RemainingArgs operands,
                ffi::RemainingRets results, ffi::Dictionary attributes) {
        SharedThreads threads(pool);
        return serve(target, {.thread_pool = &threads}, operands, results, attributes);
      });
}

/// A call only queues kernels, and under capture never a vendor's, so a command buffer can hold it.
std::unique_ptr<ffi::Ffi> bind_to_gpu(const Target& target, DeviceKind kind) {
  return ffi::Ffi::Bind()
      .Ctx<ffi::PlatformStream<void*>>()
      .Ctx<ffi::DeviceOrdinal>()
      .RemainingArgs()
      .RemainingRets()
      .Attrs()
      .To(
          [&target, kind](void* stream, int device, ffi::RemainingArgs operands,
                          ffi::RemainingRets results, ffi::Dictionary attributes) {
            return serve(target, {.device = {kind, device}, .stream = stream}, operands, results,
                         attributes);
          },
          {ffi::Traits::kCmdBufferCompatible});
}

template <std::size_t index, DeviceKind kind>
XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) {
  // Never destroyed: XLA's threads may outlive this library's statics.
  static const ffi::Ffi* const bound =
      (kind == DeviceKind::cpu ? bind_to_host(targets[index]) : bind_to_gpu(targets[index], kind))
          .release();
  return bound->Call(frame);
}

constexpr auto handlers = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array{Handlers{handle<index, DeviceKind::cpu>, handle<index, DeviceKind::cuda>,
                             handle<index, DeviceKind::hip>}...};
}(std::make_index_sequence<targets.size()>());

}  // namespace
}  // namespace manymat::xla

using manymat::xla::handlers;
using manymat::xla::platforms;
using manymat::xla::targets;

XLA_FFI_Handler* manymat_xla_handler(const char* target, const char* platform) {
  const auto kind =
      static_cast<std::size_t>(std::ranges::find(platforms, platform) - platforms.begin());
  for (std::size_t index = 0; index < targets.size() && kind < platforms.size(); ++index) {
    if (std::string_view(target) != targets.at(index).name) continue;
    if (kind == 0 || targets.at(index).is_for_gpus) return handlers.at(index).at(kind);
  }
  return nullptr;
}

XLA_FFI_Error* manymat_xla_register(const XLA_FFI_Api* api, const char* platform) {
  if (std::ranges::find(platforms, platform) == platforms.end()) {
    const std::string message =
        std::string("manymat: expected the platform Host, CUDA or ROCM, got ") + platform;
    XLA_FFI_Error_Create_Args error{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, message.c_str(),
                                    XLA_FFI_Error_Code_INVALID_ARGUMENT};
    return api->XLA_FFI_Error_Create(&error);
  }
  for (const auto& target : targets) {
    XLA_FFI_Handler* const handler = manymat_xla_handler(target.name, platform);
    if (handler == nullptr) continue;
    if (auto* const error =
            xla::ffi::Ffi::RegisterStaticHandler(api, target.name, platform, handler)) {
      return error;
    }
  }
  return nullptr;
}
