#pragma once

/// Kernels for members of any size, which they work on in device memory.

#include <algorithm>

#include "gpu/block_team.hpp"
#include "routing/problem.hpp"

namespace manymat::MANYMAT_TARGET {

struct MemberRange {
  Offset first, end;
};

inline int pieces(int total, int size) { return (total - 1) / size + 1; }

inline MemberRange members_of(const Batch& batch) { return {0, batch.count}; }

/// Blocks take members in turn, and `Work` is called as `work(team, index)`.
template <class Work, int MaxThreads>
struct BlockPerMember {
  static constexpr int max_threads = MaxThreads;

  Work work;
  MemberRange members;

  MANYMAT_KERNEL_CODE void operator()() const {
    BlockTeam team;
    for (Offset index = members.first + block_index(); index < members.end; index += grid_size()) {
      work(team, index);
      team.sync();
    }
    finish_copies();
  }
};

/// `grid.blocks` is the most that there may be.
template <int MaxThreads = BlockTeam::max_threads, class Work>
void launch_blocks(const Work& work, MemberRange members, Grid grid, const Context& context) {
  grid.blocks = static_cast<int>(std::min<Offset>(members.end - members.first, grid.blocks));
  launch(BlockPerMember<Work, MaxThreads>{work, members}, grid, context);
}

/// The size of the team follows from the shape alone, since it fixes the order of sums.
template <class Work>
void launch_block_per_member(const Work& work, MemberRange members, const Context& context,
                             int most_blocks = most_grid_blocks) {
  constexpr int most_threads = 256;
  const DeviceLimits limits = query_limits(context.device.index);
  const int side = std::min(std::max(work.problem.a.rows, work.problem.a.columns), most_threads);
  const int threads = pieces(std::max(side, 1), limits.wave_size) * limits.wave_size;
  launch_blocks<most_threads>(work, members, {most_blocks, threads, BlockTeam::shared_bytes},
                              context);
}

/// Threads take the `items` of each member in turn, and `Work` is called as `work(index, item)`.
template <class Work>
struct ThreadPerItem {
  static constexpr int max_threads = 128;

  Work work;
  MemberRange members;
  Offset items;

  MANYMAT_KERNEL_CODE void operator()() const {
    const Offset total = (members.end - members.first) * items;
    for (Offset each = Offset{block_index()} * block_size() + thread_index(); each < total;
         each += Offset{grid_size()} * block_size()) {
      work(members.first + each / items, each % items);
    }
  }
};

template <class Work>
void launch_thread_per_item(const Work& work, MemberRange members, Offset items,
                            const Context& context) {
  constexpr int threads = ThreadPerItem<Work>::max_threads;
  const Offset blocks = ((members.end - members.first) * items + threads - 1) / threads;
  launch(ThreadPerItem<Work>{work, members, items},
         {static_cast<int>(std::min<Offset>(blocks, most_grid_blocks)), threads, 0}, context);
}

}  // namespace manymat::MANYMAT_TARGET
