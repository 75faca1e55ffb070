#include "cpu/traffic.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "cpu/threads.hpp"

namespace manymat::MANYMAT_TARGET {
namespace {

Offset knob(const char* n, Offset d) { const char* v = getenv(n); return v ? atol(v) : d; }
constexpr auto line = static_cast<Offset>(cache_line);
/// Enough to cover the latency of memory, and few enough to stay in the first-level cache.
const Offset least_round_bytes = knob("K_ROUND", 8 << 10);
/// Larger rounds would leave the second-level cache before they are used.
constexpr Offset most_round_bytes = 512 << 10;
/// Smaller batches are likely to be in the second-level cache already.
const Offset least_prefetched_bytes = knob("K_PREFETCH", 1 << 20);
/// A smaller output may still be in the last-level cache when the caller reads it.
const Offset least_streamed_bytes = knob("K_STREAM", 16 << 20);
/// About as many misses as a core keeps in flight.
const Offset bytes_per_advance = knob("K_ADVANCE", 16) * line;

Offset misalignment(const char* address) {
  return static_cast<Offset>(reinterpret_cast<std::uintptr_t>(address) % cache_line);
}

/// Whether members follow one another closely enough to fetch all the memory between them.
bool is_compact(const Operand* operand, const Batch& batch) {
  return operand != nullptr && operand->data != nullptr && !operand->indirect && batch.rank == 1 &&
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
  Offset member_bytes = 1;
  for (const auto& list : {input_list, output_list}) {
    for (const Operand* operand : list) {
      if (operand != nullptr) member_bytes += operand->elements() * element_bytes;
    }
  }

  prefetches = batch.count >= least_prefetched_bytes / member_bytes &&
               member_bytes * granule <= most_round_bytes;
  round = prefetches ? (least_round_bytes / (member_bytes * granule) + 1) * granule : batch.count;
  for (std::size_t which = 0; which < output_list.size(); ++which) {
    const Operand& output = *outputs[which];
    const Offset bytes = output.elements() * element_bytes;
    const bool is_input = std::ranges::any_of(
        input_list, [&](const Operand* input) { return input != nullptr && input->data == output.data; });
    if (can_stream && prefetches && output.is_dense(batch) && !is_input &&
        batch.count >= least_streamed_bytes / bytes) {
      buffer_bytes[which] = whole_lines(round * bytes) + cache_line;
      scratch_bytes += 2 * buffer_bytes[which];
    }
  }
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
  next_advance_ = std::numeric_limits<Offset>::max();
  if (!plan_.prefetches) return;
  advance_to(1);

  Offset bytes = 0;
  const auto prefetch_next_round = [&](Prefetch& prefetch, const Operand* operand) {
    if (!is_compact(operand, plan_.batch)) return;
    const Offset stride = operand->batch_strides[0] * plan_.element_bytes;
    prefetch = {static_cast<const char*>(operand->data) + last * stride,
                std::min(plan_.round, end - last) * stride};
    bytes += prefetch.bytes;
  };
  for (int which = 0; which < TrafficPlan::most_inputs; ++which) {
    prefetch_next_round(prefetches_[which], plan_.inputs[which]);
  }
  for (int which = 0; which < TrafficPlan::most_outputs; ++which) {
    Stream& stream = streams_[which];
    if (stream.filling == nullptr) {
      prefetch_next_round(prefetches_[TrafficPlan::most_inputs + which], plan_.outputs[which]);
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
    bytes += stream.bytes;
  }

  expected_work_ = work_;
  work_ = 0;
  work_per_advance_ = expected_work_ * bytes_per_advance / (bytes + 1) + 1;
  if (expected_work_ > 0) next_advance_ = 0;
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
  next_advance_ = work_ + work_per_advance_;
  advance_to(std::min(1.0F, static_cast<float>(next_advance_) / static_cast<float>(expected_work_)));
}

void Traffic::advance_to(float fraction) {
  const auto share = static_cast<Offset>(fraction * 65536);
  for (Prefetch& prefetch : prefetches_) {
    Offset done = prefetch.done;
    for (const Offset goal = prefetch.bytes * share >> 16; done < goal; done += line) {
      __builtin_prefetch(prefetch.start + done, 0, 2);
    }
    prefetch.done = done;
  }
  for (Stream& stream : streams_) {
    const char* const from = stream.draining;
    char* const to = stream.destination;
    Offset done = stream.done;
    for (const Offset goal = stream.bytes * share >> 16; done < goal; done += line) {
      MANYMAT_UNROLL
      for (Offset part = done; part < done + line; part += pack_bytes) {
        stream_pack(to + part, load_unaligned<FloatPack>(from + part));
      }
    }
    stream.done = done;
  }
}

void Traffic::finish() {
  if (plan_.scratch_bytes == 0) return;
  advance_to(1);
  for (Stream& stream : streams_) {
    if (stream.destination == nullptr) continue;
    std::memcpy(stream.destination + stream.bytes + stream.foreign, stream.filling + stream.foreign,
                stream.filled - stream.foreign);
  }
  finish_streaming();
}

}  // namespace manymat::MANYMAT_TARGET
