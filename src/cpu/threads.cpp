#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <cfenv>
#include <string>

namespace manymat {
namespace {

constexpr int most_threads = 4096;

std::atomic<int>& thread_limit() {
  static std::atomic<int> limit = omp_get_max_threads();
  return limit;
}

// OpenMP's workers do not exist in a forked child, which would wait for them for ever. Ending them
// before the fork lets both processes start new ones.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

}  // namespace

Status set_num_threads(int count) {
  if (count < 1 || count > most_threads) {
    return {StatusCode::invalid_argument, "set_num_threads: expected a count from 1 to " +
                                              std::to_string(most_threads) + ", got " +
                                              std::to_string(count)};
  }
  thread_limit() = count;
  return {};
}

int get_num_threads() { return thread_limit(); }

int useful_threads(const Context& context, Offset pieces, double cycles) {
  // Several times what it costs to wake a thread.
  constexpr double least_cycles_per_thread = 50'000;
  const int limit =
      context.thread_pool != nullptr ? context.thread_pool->size() : get_num_threads();
  const double useful = std::min(
      {cycles / least_cycles_per_thread, static_cast<double>(pieces), static_cast<double>(limit)});
  return std::max(1, static_cast<int>(useful));
}

void run_on_threads(const Context& context, int count, const std::function<void(int)>& task) {
  // Every thread rounds and flushes to zero as the caller does, or a member's bits would depend on
  // its thread.
  std::fenv_t callers;
  std::fegetenv(&callers);
  const auto as_caller = [&](int thread) {
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(&callers);
    task(thread);
    std::fesetenv(&own);
  };
  if (context.thread_pool != nullptr) return context.thread_pool->run(count, as_caller);
#pragma omp parallel for num_threads(count) schedule(static)
  for (int thread = 0; thread < count; ++thread) as_caller(thread);
}

}  // namespace manymat
