#include "support/target.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <stdexcept>

#ifdef MANYMAT_TEST_CUDA
#include <cuda_runtime_api.h>
#endif
#ifdef MANYMAT_TEST_EXECUTOR
#include "executor/executor.hpp"
#include "routing/router.hpp"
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
  // ASan would shadow every page of a huge block.
  if (memory == Memory::guarded || bytes > (1U << 30)) return allocate_guarded(bytes);
  return {new char[bytes], std::default_delete<char[]>()};
}

void Target::copy(void* to, const void* from, std::size_t bytes) const {
#ifdef MANYMAT_TEST_CUDA
  if (memory == Memory::cuda) return check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
#endif
  if (bytes > 0) std::memcpy(to, from, bytes);
}

std::vector<Target> targets() {
  std::vector<Target> all;
  for (const InstructionSet set : instruction_sets()) {
    all.push_back({name_of(set), {.instruction_set = set}, Memory::guarded});
  }
#ifdef MANYMAT_TEST_EXECUTOR
  static const Backend executor_backend = executor::backend();
  set_gpu_backend(DeviceKind::hip, &executor_backend);
  all.push_back({"executor32", {.device = {DeviceKind::hip, 0}}, Memory::heap});
  all.push_back({"executor64", {.device = {DeviceKind::hip, 1}}, Memory::heap});
#endif
  all.push_back({"cuda", {.device = {DeviceKind::cuda, 0}}, Memory::cuda});
  return all;
}

void EveryTarget::SetUp() {
  if (target.memory != Memory::cuda) return;
  static const Status status = check_device(target.context.device);
  if (!status.ok()) GTEST_SKIP() << status.message();
}

std::string name_of_case(const testing::TestParamInfo<EveryTarget::ParamType>& info) {
  constexpr std::array types = {"_float32", "_float64", "_complex64", "_complex128"};
  const auto& [target, type] = info.param;
  return target.name + types.at(static_cast<std::size_t>(type));
}

void PrintTo(const Target& target, std::ostream* stream) { *stream << target.name; }

}  // namespace manymat::test
