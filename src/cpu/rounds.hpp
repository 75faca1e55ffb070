#pragma once

/// The loop around CPU kernels that pace their traffic: threads take ranges of the batch, and work
/// through them in rounds.

#include "cpu/threads.hpp"
#include "cpu/traffic.hpp"

namespace manymat::MANYMAT_TARGET {

struct Work {
  const Batch& batch;
  std::initializer_list<const Operand*> inputs, outputs;
  double multiply_adds;  ///< For one member.

  /// A rough figure, for choosing the number of threads.
  template <class T>
  [[nodiscard]] double cycles_per_member() const {
    const auto bytes = static_cast<double>(
        (total_elements(batch, inputs) + total_elements(batch, outputs)) * sizeof(T));
    return multiply_adds * (is_complex<T> ? 4 : 1) / pack_lanes<RealOf<T>> + bytes / 8;
  }
};

/// Calls `body(traffic, scratch, first, last)` for each round, a multiple of `granule` members, on
/// as many threads as pay.
template <class T, class Body>
void for_each_round(const Context& context, const Work& work, int granule,
                    std::size_t scratch_bytes, const Body& body) {
  const TrafficPlan plan(work.batch, sizeof(T), granule, work.inputs, work.outputs);
  for_each_range(
      context,
      {work.batch.count, granule, work.cycles_per_member<T>(), plan.scratch_bytes + scratch_bytes},
      [&](Offset begin, Offset end, char* scratch) {
        Traffic traffic(plan, scratch);
        traffic.for_each_round(begin, end, [&](Offset first, Offset last) {
          body(traffic, scratch + plan.scratch_bytes, first, last);
        });
      });
}

}  // namespace manymat::MANYMAT_TARGET
