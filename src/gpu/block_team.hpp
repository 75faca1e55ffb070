#pragma once

/// A whole block as one team.

#include "algorithms/team.hpp"
#include "routing/on_chip.hpp"

namespace manymat::MANYMAT_TARGET {

struct BlockTeam {
  static constexpr int max_threads = most_block_threads;
  static constexpr int shared_bytes = max_threads / 32 * 16;
  static constexpr int tile_size = 4;

  MANYMAT_KERNEL_CODE static int rank() { return thread_index(); }
  MANYMAT_KERNEL_CODE static int size() { return block_size(); }
  MANYMAT_KERNEL_CODE static void sync() { block_sync(); }
  MANYMAT_KERNEL_CODE static void pace(int /*work*/) {}

  template <class V>
  MANYMAT_KERNEL_CODE static V sum(V x) {
    return reduce(x, [](V a, V b) { return a + b; });
  }

  /// Over each group of `lanes`, a power of two up to 32.
  template <class V>
  MANYMAT_KERNEL_CODE static V sum_within(int lanes, V x) {
    return reduce_within(lanes, x, [](V a, V b) { return a + b; });
  }

  template <class V>
  MANYMAT_KERNEL_CODE static V max(V x) {
    return reduce(x, [](V a, V b) { return larger(a, b); });
  }

  template <class Real>
  MANYMAT_KERNEL_CODE static PivotCandidate<Real> best(PivotCandidate<Real> candidate) {
    return reduce(candidate, [](PivotCandidate<Real> a, PivotCandidate<Real> b) {
      return b.size > a.size || (b.size == a.size && b.row < a.row) ? b : a;
    });
  }

 private:
  template <RealValue V>
  MANYMAT_KERNEL_CODE static V from_partner(V x, int mask) {
    return shuffle_xor(x, mask);
  }

  template <template <class> class Pair, class Real>
  MANYMAT_KERNEL_CODE static Pair<Real> from_partner(Pair<Real> pair, int mask) {
    const auto [first, second] = pair;
    return {shuffle_xor(first, mask), shuffle_xor(second, mask)};
  }

  template <class V, class Combine>
  MANYMAT_KERNEL_CODE static V reduce_within(int lanes, V x, Combine combine) {
    MANYMAT_NO_UNROLL
    for (int mask = 1; mask < lanes; mask *= 2) x = combine(x, from_partner(x, mask));
    return x;
  }

  template <class V, class Combine>
  MANYMAT_KERNEL_CODE static V reduce(V x, Combine combine) {
    x = reduce_within(32, x, combine);
    V* const partials = reinterpret_cast<V*>(shared_memory());
    if (rank() % 32 == 0) partials[rank() / 32] = x;
    block_sync();
    x = partials[0];
    MANYMAT_NO_UNROLL
    for (int group = 1; group < size() / 32; ++group) x = combine(x, partials[group]);
    block_sync();
    return x;
  }
};

/// The first k, counted from 1, for which `holds(k - 1)`, or else zero.
template <class Predicate>
MANYMAT_KERNEL_CODE int find_first(BlockTeam& team, int count, Predicate holds) {
  int from_end = 0;
  for (int k = team.rank(); k < count; k += team.size()) {
    if (holds(k)) from_end = larger(from_end, count - k);
  }
  from_end = team.max(from_end);
  return from_end == 0 ? 0 : count - from_end + 1;
}

}  // namespace manymat::MANYMAT_TARGET
