#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>

#include "manymat/context.hpp"
#include "routing/problem.hpp"

namespace manymat {

inline constexpr std::size_t cache_line = 64;

constexpr std::size_t whole_lines(std::size_t bytes) {
  return (bytes + cache_line - 1) / cache_line * cache_line;
}

/// How many threads are worth waking for `pieces` that together take about `cycles`.
int useful_threads(const Context& context, Offset pieces, double cycles);

void run_on_threads(const Context& context, int count, const std::function<void(int)>& task);

struct RangeWork {
  Offset members;
  Offset granule;  ///< Ranges start at multiples of this.
  double cycles_per_member;
  std::size_t scratch_bytes;  ///< For each thread.
};

/// Splits the members among threads and calls `body(begin, end, scratch)` on each, with scratch
/// that is aligned to a cache line and not initialised.
template <class Body>
void for_each_range(const Context& context, const RangeWork& work, const Body& body) {
  const Offset pieces = (work.members + work.granule - 1) / work.granule;
  const int threads =
      useful_threads(context, pieces, work.cycles_per_member * static_cast<double>(work.members));
  // Prefetchers run on past the end of one thread's scratch; a page between keeps them off the
  // next.
  const std::size_t stride = whole_lines(work.scratch_bytes) + (threads > 1 ? 4096 : 0);
  std::size_t space = stride * threads + cache_line;
  const auto memory = std::make_unique_for_overwrite<char[]>(space);
  void* scratch = memory.get();
  std::align(cache_line, stride * threads, scratch, space);

  const auto task = [&](int thread) {
    const auto start = [&](int t) {
      const Offset piece = pieces / threads * t + std::min<Offset>(t, pieces % threads);
      return std::min(piece * work.granule, work.members);
    };
    body(start(thread), start(thread + 1), static_cast<char*>(scratch) + stride * thread);
  };
  if (threads == 1) return task(0);
  run_on_threads(context, threads, std::cref(task));
}

/// Calls `body(index, scratch)` for each member.
template <class Body>
void for_each_member(const Context& context, Offset members, double cycles_per_member,
                     std::size_t scratch_bytes, const Body& body) {
  for_each_range(context, {members, 1, cycles_per_member, scratch_bytes},
                 [&](Offset begin, Offset end, char* scratch) {
                   for (Offset index = begin; index < end; ++index) body(index, scratch);
                 });
}

}  // namespace manymat
