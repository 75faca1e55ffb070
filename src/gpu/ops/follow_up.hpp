#pragma once

#include "algorithms/follow_up.hpp"
#include "gpu/unstaged.hpp"
#include "gpu/wave.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
struct DeterminantByWave {
  FollowUpProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    const Batch& batch = problem.batch;
    const auto pivots = input_member<std::int32_t>(problem.pivots, batch, index);
    auto product = determinant_by_wave(
        stored_member<T>(problem.a, batch, index), [&](int k) { return pivots(0, k); },
        problem.a.rows);
    if (team.rank() == 0) write_determinant(product, problem.x, problem.logarithm, batch, index);
  }
};

template <class T>
void run(const FollowUpProblem& problem, const Context& context) {
  if (problem.kind == FollowUpProblem::Kind::determinant &&
      problem.a.rows > largest_resident_size) {
    return launch_blocks(DeterminantByWave<T>{problem}, members_of(problem.batch),
                         {most_grid_blocks, query_limits(context.device.index).wave_size, 0},
                         context);
  }
  const FollowUp<T> work{problem};
  launch_thread_per_item(work, members_of(problem.batch), work.items(), context);
}

}  // namespace manymat::MANYMAT_TARGET
