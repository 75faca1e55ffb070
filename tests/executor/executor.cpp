#include "executor/executor.hpp"

#include <sanitizer/asan_interface.h>
#include <ucontext.h>

#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace manymat::executor {
namespace {

constexpr std::size_t stack_bytes = 256 << 10;

struct Copy {
  void* to;
  const void* from;
  int bytes;
};

struct Lane {
  std::unique_ptr<char[]> stack;
  std::array<void*, 5> resume_point{};
  Meeting waits_at = Meeting::finished;
  unsigned line = 0;
  std::uint64_t value = 0;
  std::vector<Copy> copies;
};

struct Machine {
  const std::function<void()>* kernel = nullptr;
  Grid grid;
  int wave_size = 0;
  int block = 0;
  int thread = 0;
  char* shared = nullptr;
  std::string fault;
  std::array<void*, 5> scheduler{};
  std::vector<Lane> lanes;
  std::array<std::uint64_t, 64> delivered{};
};

// A pointer, since each use of a thread's own object would first ask whether it has been made.
constinit thread_local Machine* machine = nullptr;

// `swapcontext` makes a system call, and a kernel switches lanes millions of times.
[[gnu::noinline, gnu::no_sanitize_address]] void jump(void** to) { __builtin_longjmp(to, 1); }

// GCC must not look inside: it would not see that other fibers run meanwhile.
// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes)
[[gnu::noipa, gnu::no_sanitize_address]] void switch_fiber(void** from, void** to) {
  if (__builtin_setjmp(from) == 0) jump(to);
}

void lane_main() {
  for (;;) {
    meet(Meeting::finished, 0, 0);
    (*machine->kernel)();
    if (!machine->lanes[machine->thread].copies.empty())
      machine->fault = "a copy was never waited for";
  }
}

[[gnu::noinline, gnu::no_sanitize_address]] void enter_fiber(const ucontext_t& context) {
  if (__builtin_setjmp(machine->scheduler.data()) == 0) setcontext(&context);
}

/// Starts fibers, which then wait for one kernel after another.
void provide_lanes(int count) {
  while (std::ssize(machine->lanes) < count) {
    machine->thread = static_cast<int>(machine->lanes.size());
    Lane& lane = machine->lanes.emplace_back();
    lane.stack = std::make_unique_for_overwrite<char[]>(stack_bytes);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = lane.stack.get();
    context.uc_stack.ss_size = stack_bytes;
    makecontext(&context, lane_main, 0);
    enter_fiber(context);
  }
}

bool agree(std::span<const Lane> lanes, const char* group) {
  const auto other = std::ranges::find_if(lanes, [&](const Lane& lane) {
    return lane.waits_at != lanes[0].waits_at || lane.line != lanes[0].line;
  });
  if (other == lanes.end()) return true;
  const auto describe = [](const Lane& lane) {
    constexpr std::array kinds = {"block barrier", "wave barrier", "vote", "shuffle"};
    if (lane.waits_at == Meeting::finished) return std::string("has finished");
    return std::string("is at the ") + kinds.at(static_cast<std::size_t>(lane.waits_at)) +
           " on line " + std::to_string(lane.line);
  };
  machine->fault = std::string("lanes of a ") + group + " disagree: lane 0 " + describe(lanes[0]) +
                   ", and lane " + std::to_string(other - lanes.begin()) + " " + describe(*other);
  return false;
}

/// Runs a wave until it finishes or reaches a block barrier.
void run_wave(int first, bool backwards) {
  const auto lanes = std::span(machine->lanes).subspan(first, machine->wave_size);
  do {
    for (int i = 0; i < machine->wave_size; ++i) machine->delivered.at(i) = lanes[i].value;
    for (int i = 0; i < machine->wave_size; ++i) {
      machine->thread = first + (backwards ? machine->wave_size - 1 - i : i);
      switch_fiber(machine->scheduler.data(), machine->lanes[machine->thread].resume_point.data());
    }
  } while (agree(lanes, "wave") && lanes[0].waits_at != Meeting::block &&
           lanes[0].waits_at != Meeting::finished);
}

void run_block(bool backwards) {
  const int threads = machine->grid.threads;
  const auto lanes = std::span(machine->lanes).first(threads);
  do {
    for (int first = 0; first < threads && machine->fault.empty(); first += machine->wave_size) {
      run_wave(backwards ? threads - machine->wave_size - first : first, backwards);
    }
  } while (machine->fault.empty() && agree(lanes, "block") && lanes[0].waits_at == Meeting::block);
}

}  // namespace

int thread_index() { return machine->thread; }
int block_size() { return machine->grid.threads; }
int wave_size() { return machine->wave_size; }
int block_index() { return machine->block; }
int grid_size() { return machine->grid.blocks; }
char* shared_memory() { return machine->shared; }

std::span<const std::uint64_t> meet(Meeting kind, unsigned line, std::uint64_t value) {
  Lane& lane = machine->lanes[machine->thread];
  lane.waits_at = kind;
  lane.line = line;
  lane.value = value;
  switch_fiber(lane.resume_point.data(), machine->scheduler.data());
  return std::span(machine->delivered).first(machine->wave_size);
}

void queue_copy(void* shared, const void* global, int bytes) {
  const auto both =
      reinterpret_cast<std::uintptr_t>(shared) | reinterpret_cast<std::uintptr_t>(global);
  if (both % bytes != 0) machine->fault = "a copy is misaligned";
  machine->lanes[machine->thread].copies.push_back({shared, global, bytes});
}

void finish_copies() {
  std::vector<Copy>& copies = machine->lanes[machine->thread].copies;
  for (const Copy& copy : copies) std::memcpy(copy.to, copy.from, copy.bytes);
  copies.clear();
}

Status run_grid(const std::function<void()>& kernel, int max_threads, const Grid& grid,
                int device_index) {
  const DeviceLimits limits = query_limits(device_index);
  if (grid.blocks < 1 || grid.blocks > most_grid_blocks || grid.threads < 1 ||
      grid.threads > max_threads || grid.threads % limits.wave_size != 0 ||
      grid.shared_bytes > limits.shared_bytes) {
    return {StatusCode::device_error, "a card would refuse " + std::to_string(grid.blocks) +
                                          " blocks of " + std::to_string(grid.threads) +
                                          " threads and " + std::to_string(grid.shared_bytes) +
                                          " shared bytes"};
  }
  if (only_checks_launches) return {};
  static thread_local Machine own;
  machine = &own;
  machine->kernel = &kernel;
  machine->grid = grid;
  machine->wave_size = limits.wave_size;
  provide_lanes(grid.threads);
  std::vector<char> shared(grid.shared_bytes);
  machine->shared = shared.data();

  static thread_local bool backwards = false;
  for (machine->block = 0; machine->block < grid.blocks && machine->fault.empty();
       ++machine->block) {
    std::ranges::fill(shared, static_cast<char>(0xFF));
    run_block(backwards = !backwards);
  }
  if (machine->fault.empty()) return {};
  // The fibers are stuck inside the kernel.
  for (Lane& lane : machine->lanes) ASAN_UNPOISON_MEMORY_REGION(lane.stack.get(), stack_bytes);
  machine->lanes.clear();
  return {StatusCode::device_error, std::exchange(machine->fault, {})};
}

}  // namespace manymat::executor
