#include "thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <latch>
#include <memory>

namespace manymat::xla {

int SharedThreads::size() const {
  return std::clamp(static_cast<int>(threads_.num_threads()), 1, get_num_threads());
}

void SharedThreads::run(int count, const std::function<void(int)>& task) {
  struct Progress {
    explicit Progress(int count) : unfinished(count) {}
    std::atomic<int> next = 0;
    std::latch unfinished;
  };
  // A thread that starts after the call has returned finds no task, and touches only this.
  const auto progress = std::make_shared<Progress>(count);
  const auto work = [progress, count, &task] {
    for (int number = progress->next++; number < count; number = progress->next++) {
      task(number);
      progress->unfinished.count_down();
    }
  };
  for (int helper = 1; helper < count; ++helper) threads_.Schedule([work] { work(); });
  work();
  progress->unfinished.wait();
}

}  // namespace manymat::xla
