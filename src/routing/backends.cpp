#include "routing/backends.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <string_view>

#include "routing/card.hpp"
#include "routing/failure.hpp"

namespace manymat {

namespace baseline {
Backend backend();
}
namespace avx2 {
Backend backend();
}
namespace avx512 {
Backend backend();
}

namespace {

struct CpuBackend {
  InstructionSet instruction_set;
  Backend backend;
};

/// What this build has and this CPU runs, narrowest first.
const std::vector<CpuBackend>& cpu_backends() {
  static const std::vector<CpuBackend> backends = [] {
    std::vector<CpuBackend> found;
#ifdef MANYMAT_HAS_BASELINE
    found.push_back({InstructionSet::baseline, baseline::backend()});
#endif
#ifdef MANYMAT_HAS_AVX2
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      found.push_back({InstructionSet::avx2, avx2::backend()});
    }
#endif
#ifdef MANYMAT_HAS_AVX512
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
      found.push_back({InstructionSet::avx512, avx512::backend()});
    }
#endif
    return found;
  }();
  return backends;
}

Status find_cpu_backend(InstructionSet wanted, const CpuBackend*& found) {
  static const std::string from_environment = [] {
    const char* value = std::getenv("MANYMAT_INSTRUCTION_SET");
    return value != nullptr ? value : "";
  }();
  const bool is_default = wanted == InstructionSet::best;
  if (is_default && from_environment.empty() && !cpu_backends().empty()) {
    found = &cpu_backends().back();
    return {};
  }
  const std::string_view name = is_default ? from_environment.c_str() : name_of(wanted);
  for (const CpuBackend& candidate : cpu_backends()) {
    found = &candidate;
    if (name == name_of(candidate.instruction_set)) return {};
  }
  std::string message = is_default ? "MANYMAT_INSTRUCTION_SET" : "the context";
  message.append(" asks for '").append(name).append("', but this build and CPU have only:");
  for (const InstructionSet available : instruction_sets()) {
    message.append(" ").append(name_of(available));
  }
  return {StatusCode::unavailable, message};
}

struct Platform {
  const Backend* backend = nullptr;
  std::deque<Card> cards;
  Status status;

  void adopt(DeviceKind kind, const Backend& given) {
    backend = &given;
    cards.clear();
    status = {};
    for (int index = 0; GpuDescription& description : given.runtime->list_devices()) {
      cards.emplace_back(Device{kind, index++}, std::move(description), *given.runtime);
    }
  }
};

/// A GPU back end is a library beside this one, so that the core loads on any machine.
const Backend& load_gpu_library(DeviceKind kind) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_gpu_library), &self);
  const std::string name = name_of(kind);
  const auto path =
      std::filesystem::path(self.dli_fname).replace_filename("libmanymat_" + name + ".so");
  if (!std::filesystem::exists(path)) {
    const std::string option = kind == DeviceKind::cuda ? "MANYMAT_CUDA" : "MANYMAT_HIP";
    throw Failure(StatusCode::unavailable, "this build has no " + name +
                                               " back end; rebuild with " + option +
                                               "=ON in the environment or as a CMake option");
  }
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "manymat_gpu_backend") : nullptr;
  if (entry == nullptr) {
    throw Failure(StatusCode::unavailable, "the " + name + " back end did not load: " + dlerror());
  }
  return *reinterpret_cast<decltype(&manymat_gpu_backend)>(entry)();
}

template <DeviceKind Kind>
Platform& platform() {
  // Never destroyed: at exit, the runtime may be gone before its handles.
  static Platform* const loaded = [] {
    auto* const fresh = new Platform;
    try {
      fresh->adopt(Kind, load_gpu_library(Kind));
    } catch (const Failure& failure) {
      fresh->status = failure.status();
    }
    return fresh;
  }();
  return *loaded;
}

Platform& platform(DeviceKind kind) {
  return kind == DeviceKind::cuda ? platform<DeviceKind::cuda>() : platform<DeviceKind::hip>();
}

}  // namespace

Place find_place(const Context& context) {
  const auto [kind, index] = context.device;
  if (kind == DeviceKind::cpu) {
    const CpuBackend* cpu = nullptr;
    throw_if_failed(find_cpu_backend(context.instruction_set, cpu));
    return {cpu->backend, nullptr, cpu->instruction_set};
  }
  Platform& gpus = platform(kind);
  throw_if_failed(gpus.status);
  if (index < 0 || index >= std::ssize(gpus.cards)) {
    throw Failure(StatusCode::unavailable,
                  std::string("there is no ") + name_of(kind) + " device " + std::to_string(index) +
                      "; this machine has " + std::to_string(gpus.cards.size()));
  }
  Card& card = gpus.cards[index];
  throw_if_failed(card.status);
  return {*gpus.backend, &card, {}};
}

void set_gpu_backend(DeviceKind kind, const Backend& backend) {
  platform(kind).adopt(kind, backend);
}

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
  for (const CpuBackend& backend : cpu_backends()) sets.push_back(backend.instruction_set);
  return sets;
}

std::vector<DeviceDescription> devices() {
  std::vector<DeviceDescription> found;
  if (const CpuBackend* cpu = nullptr; find_cpu_backend(InstructionSet::best, cpu).ok()) {
    found.push_back({{}, name_of(cpu->instruction_set)});
  }
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::hip}) {
    for (const Card& card : platform(kind).cards) {
      found.push_back({card.device, card.description.name});
    }
  }
  return found;
}

Status check_device(Device device) {
  try {
    find_place({.device = device});
  } catch (const Failure& failure) {
    return failure.status();
  }
  return {};
}

const char* name_of(DeviceKind kind) {
  constexpr std::array names = {"cpu", "cuda", "hip"};
  return names.at(static_cast<std::size_t>(kind));
}

const char* name_of(InstructionSet instruction_set) {
  constexpr std::array names = {"best", "baseline", "avx2", "avx512"};
  return names.at(static_cast<std::size_t>(instruction_set));
}

const char* version() { return MANYMAT_VERSION; }

}  // namespace manymat
