#pragma once

/// Memory traffic overlapped with arithmetic. A thread works in rounds of a few members; while it
/// computes one round it prefetches the next and writes out the last.

#include <array>
#include <cstddef>
#include <initializer_list>

#include "algorithms/team.hpp"
#include "routing/problem.hpp"

namespace manymat::MANYMAT_TARGET {

/// What each member has of its own.
inline Offset total_elements(const Batch& batch, std::initializer_list<const Operand*> operands) {
  Offset total = 0;
  for (const Operand* operand : operands) {
    if (operand != nullptr && !operand->is_shared(batch)) total += operand->elements();
  }
  return total;
}

/// The matrices of a call, and the rounds that suit them.
struct TrafficPlan {
  static constexpr int most_inputs = 3;
  static constexpr int most_outputs = 2;

  /// A round is a multiple of `granule` members. An input may be null.
  TrafficPlan(const Batch& batch, int element_bytes, int granule,
              std::initializer_list<const Operand*> inputs,
              std::initializer_list<const Operand*> outputs);

  [[nodiscard]] bool overwrites_input(int which) const;

  const Batch& batch;
  int element_bytes;
  std::array<const Operand*, most_inputs> inputs{};
  std::array<const Operand*, most_outputs> outputs{};
  Offset round = 0;
  bool overlaps = false;
  /// The size of each of an output's two buffers, or zero where it is written directly.
  std::array<std::size_t, most_outputs> buffer_bytes{};
  std::size_t scratch_bytes = 0;
};

/// One thread's traffic. It is the team of the algorithms, whose calls of `pace` drive it.
class Traffic : public Solo {
 public:
  Traffic(const TrafficPlan& plan, char* scratch);

  /// Calls `body(first, last)` for each round in [begin, end).
  template <class Body>
  MANYMAT_INLINE void for_each_round(Offset begin, Offset end, Body body) {
    first_member_ = begin;
    for (Offset first = begin; first < end; first += plan_.round) {
      const Offset last = smaller(first + plan_.round, end);
      begin_round(first, last, end);
      body(first, last);
    }
    finish();
  }

  [[nodiscard]] Offset first_member() const { return first_member_; }

  /// Where this round writes an output: the caller's memory, or a buffer on the way to it.
  [[nodiscard]] const Operand& output(int which) const { return targets_[which]; }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): teams are template arguments.
  MANYMAT_INLINE void pace(Offset work) {
    work_to_next_step_ -= work;
    if (work_to_next_step_ < 0) [[unlikely]] {
      advance();
    }
  }

 private:
  struct Prefetch {
    const char* next = nullptr;
    const char* end = nullptr;
  };

  /// A large output goes past the cache, which saves reading the lines that it replaces. A buffer
  /// has the alignment of its destination, and starts with the unfinished line of the one before.
  struct Stream {
    char* filling = nullptr;
    char* draining = nullptr;
    char* destination = nullptr;  ///< Of `draining`.
    Offset filled = 0;
    Offset foreign = 0;  ///< Bytes at the start of the first line that are not this thread's.
    Offset bytes = 0, done = 0;
  };

  void begin_round(Offset first, Offset last, Offset end);
  void advance();
  /// Moves each stream on by `bytes`, or to its end.
  void step(Offset bytes);
  void finish();
  static void turn_buffers(Stream& stream);

  const TrafficPlan& plan_;
  std::array<Operand, TrafficPlan::most_outputs> targets_;
  std::array<Prefetch, TrafficPlan::most_inputs + TrafficPlan::most_outputs> prefetches_;
  std::array<Stream, TrafficPlan::most_outputs> streams_;
  Offset first_member_ = 0;
  int prefetch_count_ = 0;
  /// The steps of a round are spread over as much work as the round before took.
  Offset work_per_step_ = 0;
  Offset work_to_next_step_ = 0;
  Offset work_granted_ = 0;
};

}  // namespace manymat::MANYMAT_TARGET
