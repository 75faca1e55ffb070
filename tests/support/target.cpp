#include "support/target.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <stdexcept>

#include "routing/backends.hpp"

#ifdef MANYMAT_TEST_CUDA
#include <cuda_runtime_api.h>
#endif
#ifdef MANYMAT_TEST_EXECUTOR
#include "executor/runtime.hpp"
#endif

namespace manymat::test {
namespace {

std::shared_ptr<char> allocate_guarded(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t usable = (bytes + page - 1) / page * page;
  void* const mapping = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  char* const guard = static_cast<char*>(mapping) + usable;
  mprotect(guard, page, PROT_NONE);
  return {guard - bytes, [=](char*) { munmap(mapping, usable + page); }};
}

#ifdef MANYMAT_TEST_CUDA
void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}
#endif

}  // namespace

std::shared_ptr<char> Target::allocate(std::size_t bytes) const {
#ifdef MANYMAT_TEST_CUDA
  if (memory == Memory::cuda) {
    // One block that stays keeps the pool from going back to the driver after each call.
    static void* anchor = nullptr;
    if (anchor == nullptr) check(cudaMallocAsync(&anchor, 1, nullptr));
    void* data = nullptr;
    check(cudaMallocAsync(&data, bytes, nullptr));
    return {static_cast<char*>(data), [](char* block) { cudaFreeAsync(block, nullptr); }};
  }
#endif
  if (memory == Memory::hip) {
    GpuRuntime* const runtime = find_place(context).backend.runtime;
    return {static_cast<char*>(runtime->allocate(bytes)),
            [=](char* block) { runtime->release(block); }};
  }
  // ASan would shadow every page of a huge block.
  if (memory == Memory::guarded || bytes > (1U << 30)) return allocate_guarded(bytes);
  return {new char[bytes], std::default_delete<char[]>()};
}

void Target::copy(void* to, const void* from, std::size_t bytes) const {
#ifdef MANYMAT_TEST_CUDA
  if (memory == Memory::cuda) return check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
#endif
  if (memory == Memory::hip) return find_place(context).backend.runtime->copy(to, from, bytes);
  if (bytes > 0) std::memcpy(to, from, bytes);
}

std::vector<Target> targets() {
  std::vector<Target> all;
  for (const InstructionSet set : instruction_sets()) {
    all.push_back({name_of(set), {.instruction_set = set}, Memory::guarded});
  }
  const auto add = [&](const std::string& name, Device device, Provider provider, Memory memory) {
    all.push_back(
        {name, {.device = device, .provider = provider, .batching = Batching::together}, memory});
    if (provider == Provider::native) return;
    all.push_back(all.back());
    all.back().name += "_single";
    all.back().context.batching = Batching::one_by_one;
  };
#ifdef MANYMAT_TEST_EXECUTOR
  executor::install();
  const Device wave32{DeviceKind::hip, executor::wave32_without_libraries};
  const Device wave64{DeviceKind::hip, executor::wave64_with_all_libraries};
  add("executor32", wave32, Provider::native, Memory::heap);
  add("executor64", wave64, Provider::native, Memory::heap);
  add("hipblas_doubles", wave64, Provider::hipblas, Memory::heap);
  add("rocblas_doubles", wave64, Provider::rocblas, Memory::heap);
#endif
#ifdef MANYMAT_TEST_HIP
  add("hip", {DeviceKind::hip}, Provider::native, Memory::hip);
  add("hipblas", {DeviceKind::hip}, Provider::hipblas, Memory::hip);
  add("rocblas", {DeviceKind::hip}, Provider::rocblas, Memory::hip);
#endif
  add("cublas", {DeviceKind::cuda}, Provider::cublas, Memory::cuda);
  add("cuda", {DeviceKind::cuda}, Provider::native, Memory::cuda);
  return all;
}

void EveryTarget::SetUp() {
  const Status status = check_device(target.context.device);
  if (!status.ok()) GTEST_SKIP() << status.message();
}

std::string name_of_case(const testing::TestParamInfo<EveryTarget::ParamType>& info) {
  constexpr std::array types = {"_float32",    "_float64", "_complex64",
                                "_complex128", "_float16", "_bfloat16"};
  const auto& [target, type] = info.param;
  return target.name + types.at(static_cast<std::size_t>(type));
}

void PrintTo(const Target& target, std::ostream* stream) { *stream << target.name; }

}  // namespace manymat::test
