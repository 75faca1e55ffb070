#pragma once

/// Staged kernels whose work falls into independent items: a column of a solve, a tile of a
/// product. Any thread takes any item, so every size fills its lanes and none needs a size class.

#include <algorithm>
#include <numeric>

#include "gpu/staging.hpp"

namespace manymat::MANYMAT_TARGET {

inline constexpr int item_threads = 256;
/// Of the panels that a member is cut into if it is too wide for shared memory.
inline constexpr int panel_columns = 32;

template <class T>
StagedLines staged_lines(const Operand& operand) {
  const Operand lines = operand.by_lines();
  return {lines.rows, lines.columns, sizeof(T)};
}

struct ItemBlock {
  int members, threads;
};

/// `unpadded_bytes` is a divisor of every operand's member size, for whole chunks in each block.
template <class... T>
ItemBlock shape_item_block(int items, int unpadded_bytes, const DeviceLimits& limits,
                           const SharedTile<T>&... tiles) {
  const int member_bytes = (tiles.member_bytes() + ...);
  const int room = limits.shared_bytes - (tiles.common_bytes + ...) - 4 * chunk_bytes;
  constexpr int wanted_threads = 128;
  constexpr int least_bytes = 20 << 10;  // Pays for starting the block.
  constexpr int most_bytes = 44 << 10;   // Leaves room for others, to load while this one computes.
  int members = std::max(wanted_threads / items, least_bytes / member_bytes);
  members = std::max(1, std::min(members, std::min(most_bytes, room) / member_bytes));
  const int whole_chunks = chunk_bytes / std::gcd(chunk_bytes, unpadded_bytes);
  const int aligned = std::max(members / whole_chunks, 1) * whole_chunks;
  if (aligned * member_bytes <= room) members = aligned;
  const int rounds = (members * items + item_threads - 1) / item_threads;
  // No waves just for copying: the working waves of all blocks would land on the same scheduler.
  const int threads = (members * items + rounds - 1) / rounds;
  return {members, (threads + limits.wave_size - 1) / limits.wave_size * limits.wave_size};
}

struct Items {
  int per_member;
  FastDivisor divisor;

  explicit Items(int per_member) : per_member(per_member), divisor(per_member) {}

  /// Calls `visit(member, item)` for this thread's items.
  template <class Visit>
  MANYMAT_KERNEL_CODE void for_each(BlockMembers members, Visit visit) const {
    MANYMAT_NO_UNROLL
    for (int each = thread_index(); each < members.count * per_member; each += block_size()) {
      const int member = divisor.divide(each);
      visit(member, each - member * per_member);
    }
  }

  /// The same with `visit(member, item, is_there)`, as often in every thread, so that it may sync.
  template <class Visit>
  MANYMAT_KERNEL_CODE void for_each_round(BlockMembers members, Visit visit) const {
    const int total = members.count * per_member;
    MANYMAT_NO_UNROLL
    for (int first = 0; first < total; first += block_size()) {
      const int each = first + thread_index();
      const int member = divisor.divide(each);
      visit(member, each - member * per_member, each < total);
    }
  }
};

}  // namespace manymat::MANYMAT_TARGET
