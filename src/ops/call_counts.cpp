#include "ops/call_counts.hpp"

#include <atomic>

#include "manymat/context.hpp"

namespace manymat {
namespace {

std::array<std::atomic<std::int64_t>, op_names.size()> counts;

}  // namespace

void count_call(Op op) {
  counts.at(static_cast<std::size_t>(op)).fetch_add(1, std::memory_order_relaxed);
}

std::map<std::string, std::int64_t> call_counts() {
  std::map<std::string, std::int64_t> called;
  for (std::size_t op = 0; op < counts.size(); ++op) {
    if (const std::int64_t count = counts.at(op); count > 0) called[op_names.at(op)] = count;
  }
  return called;
}

void reset_call_counts() {
  for (auto& count : counts) count = 0;
}

}  // namespace manymat
