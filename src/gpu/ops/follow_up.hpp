#pragma once

#include "algorithms/follow_up.hpp"
#include "gpu/tiled/copies.hpp"
#include "gpu/unstaged.hpp"
#include "gpu/wave.hpp"

namespace manymat::MANYMAT_TARGET {

/// The identity or the determinant of a medium member.
template <class T>
struct FollowUpByBlock {
  FollowUpProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    const Batch& batch = problem.batch;
    if (problem.kind == FollowUpProblem::Kind::identity) {
      return spread(DeviceView<T, Offset>::output(problem.x, batch, index), problem.x.rows,
                    problem.x.columns, [](int i, int j) { return i == j ? one<T>() : T{}; });
    }
    const auto pivots = input_member<std::int32_t>(problem.pivots, batch, index);
    auto product = determinant_by_wave(
        stored_member<T>(problem.a, batch, index), [&](int k) { return pivots(0, k); },
        problem.a.rows);
    if (team.rank() == 0) write_determinant(product, problem.x, problem.logarithm, batch, index);
  }
};

template <class T>
void run(const FollowUpProblem& problem, const Context& context) {
  if (std::max(problem.a.rows, problem.x.rows) > largest_resident_size) {
    const bool fills = problem.kind == FollowUpProblem::Kind::identity;
    const int threads = query_limits(context.device.index).wave_size * (fills ? 8 : 1);
    return launch_blocks(FollowUpByBlock<T>{problem}, members_of(problem.batch),
                         {most_grid_blocks, threads, 0}, context);
  }
  const FollowUp<T> work{problem};
  launch_thread_per_item(work, members_of(problem.batch), work.items(), context);
}

}  // namespace manymat::MANYMAT_TARGET
