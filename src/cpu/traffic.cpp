#include "cpu/traffic.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "cpu/threads.hpp"

namespace manymat::MANYMAT_TARGET {
namespace {

constexpr auto line = static_cast<Offset>(cache_line);
/// Enough to cover the latency of memory, and few enough to stay in the first-level cache.
constexpr Offset least_round_bytes = 8 << 10;
/// Larger rounds would leave the second-level cache before they are used.
constexpr Offset most_round_bytes = 1 << 20;
/// Smaller batches are likely to be in the second-level cache already.
constexpr Offset least_prefetched_bytes = 1 << 20;
/// A smaller output may still be in the last-level cache when the caller reads it.
constexpr Offset least_streamed_bytes = 16 << 20;
/// A longer burst from each stream would fill the core's miss buffers and stall the arithmetic.
constexpr Offset step_bytes = 8 * line;

Offset misalignment(const char* address) {
  return static_cast<Offset>(reinterpret_cast<std::uintptr_t>(address) % cache_line);
}

/// A page that was never touched arrives zeroed and in the cache, where ordinary stores are faster.
bool has_been_touched(char* address) {
  char* const page = address - reinterpret_cast<std::uintptr_t>(address) % getpagesize();
  unsigned char state = 0;
  return mincore(page, 1, &state) == 0 && (state & 1) != 0;
}

/// Whether members follow one another closely enough to fetch all the memory between them.
bool is_compact(const Operand* operand, const Batch& batch) {
  return operand != nullptr && operand->data != nullptr && operand->has_one_stride(batch) &&
         operand->batch_strides[0] >= operand->elements() &&
         operand->batch_strides[0] <= 2 * operand->elements();
}

}  // namespace

TrafficPlan::TrafficPlan(const Batch& batch, int element_bytes, int granule,
                         std::initializer_list<const Operand*> input_list,
                         std::initializer_list<const Operand*> output_list)
    : batch(batch), element_bytes(element_bytes) {
  std::ranges::copy(input_list, inputs.begin());
  std::ranges::copy(output_list, outputs.begin());
  const Offset member_bytes =
      (total_elements(batch, input_list) + total_elements(batch, output_list)) * element_bytes + 1;
  round = (least_round_bytes / (member_bytes * granule) + 1) * granule;
  overlaps = batch.count >= least_prefetched_bytes / member_bytes &&
             member_bytes * round <= most_round_bytes;
  for (int which = 0; which < std::ssize(output_list); ++which) {
    const Operand& output = *outputs[which];
    const Offset bytes = output.elements() * element_bytes;
    if (can_stream && overlaps && output.is_dense(batch) && !overwrites_input(which) &&
        batch.count >= least_streamed_bytes / bytes &&
        has_been_touched(static_cast<char*>(output.data) + batch.count / 2 * bytes)) {
      buffer_bytes[which] = whole_lines(round * bytes) + cache_line;
      scratch_bytes += 2 * buffer_bytes[which];
    }
  }
}

bool TrafficPlan::overwrites_input(int which) const {
  return outputs[which] != nullptr && std::ranges::any_of(inputs, [&](const Operand* input) {
           return input != nullptr && input->data == outputs[which]->data;
         });
}

Traffic::Traffic(const TrafficPlan& plan, char* scratch) : plan_(plan) {
  for (int which = 0; which < TrafficPlan::most_outputs; ++which) {
    if (plan.outputs[which] != nullptr) targets_[which] = *plan.outputs[which];
    if (plan.buffer_bytes[which] == 0) continue;
    streams_[which].filling = scratch;
    streams_[which].draining = scratch + plan.buffer_bytes[which];
    scratch += 2 * plan.buffer_bytes[which];
  }
}

void Traffic::begin_round(Offset first, Offset last, Offset end) {
  step(most_round_bytes);
  Offset longest = 0;
  prefetch_count_ = 0;
  const auto prefetch_next_round = [&](const Operand* operand) {
    if (!plan_.overlaps || !is_compact(operand, plan_.batch)) return;
    const Offset stride = operand->batch_strides[0] * plan_.element_bytes;
    const char* const start = static_cast<const char*>(operand->data) + last * stride;
    const Offset bytes = std::min(plan_.round, end - last) * stride;
    prefetches_[prefetch_count_++] = {start, start + bytes};
    longest = std::max(longest, bytes);
  };
  for (const Operand* input : plan_.inputs) prefetch_next_round(input);
  for (int which = 0; which < TrafficPlan::most_outputs; ++which) {
    Stream& stream = streams_[which];
    if (stream.filling == nullptr) {
      if (!plan_.overwrites_input(which)) prefetch_next_round(plan_.outputs[which]);
      continue;
    }
    const Offset elements = plan_.outputs[which]->elements();
    if (stream.destination == nullptr) {
      char* const start =
          static_cast<char*>(plan_.outputs[which]->data) + first * elements * plan_.element_bytes;
      stream.foreign = stream.filled = misalignment(start);
      stream.destination = start - stream.foreign;
    } else {
      turn_buffers(stream);
    }
    targets_[which].data = stream.filling + stream.filled;
    targets_[which].origin = -first * elements;
    stream.filled += (last - first) * elements * plan_.element_bytes;
    longest = std::max(longest, stream.bytes);
  }

  const Offset last_work = work_granted_ - work_to_next_step_;
  const bool can_pace = last_work > 0 && longest > 0;
  work_per_step_ =
      can_pace ? last_work * step_bytes / longest + 1 : std::numeric_limits<int>::max();
  work_granted_ = work_to_next_step_ = 0;
}

void Traffic::turn_buffers(Stream& stream) {
  std::swap(stream.filling, stream.draining);
  stream.destination += stream.bytes;
  stream.bytes = stream.filled / line * line;
  stream.done = 0;
  stream.filled -= stream.bytes;
  std::memcpy(stream.filling, stream.draining + stream.bytes, cache_line);
  if (stream.foreign > 0 && stream.bytes > 0) {
    std::memcpy(stream.destination + stream.foreign, stream.draining + stream.foreign,
                line - stream.foreign);
    stream.foreign = 0;
    stream.done = line;
  }
}

void Traffic::advance() {
  Offset bytes = 0;
  for (; work_to_next_step_ < 0; work_to_next_step_ += work_per_step_) {
    work_granted_ += work_per_step_;
    bytes += step_bytes;
  }
  step(bytes);
}

inline void Traffic::step(Offset bytes) {
  for (Prefetch& prefetch : std::span(prefetches_).first(prefetch_count_)) {
    const char* next = prefetch.next;
    for (const char* const goal = next + std::min(bytes, prefetch.end - next); next < goal;
         next += 4 * line) {
      MANYMAT_UNROLL
      for (int i = 0; i < 4; ++i) prefetch_to_second_level(next + i * line);
    }
    prefetch.next = next;
  }
  for (Stream& stream : streams_) {
    const char* const from = stream.draining;
    char* const to = stream.destination;
    Offset done = stream.done;
    for (const Offset goal = std::min(stream.bytes, done + bytes); done < goal; done += line) {
      MANYMAT_UNROLL
      for (int part = 0; part < line; part += pack_bytes) {
        stream_pack(to + done + part, load_unaligned<FloatPack>(from + done + part));
      }
    }
    stream.done = done;
  }
}

void Traffic::finish() {
  if (plan_.scratch_bytes == 0) return;
  step(most_round_bytes);
  for (Stream& stream : streams_) {
    if (stream.destination == nullptr) continue;
    std::memcpy(stream.destination + stream.bytes + stream.foreign, stream.filling + stream.foreign,
                stream.filled - stream.foreign);
  }
  finish_streaming();
}

}  // namespace manymat::MANYMAT_TARGET
