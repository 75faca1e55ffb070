#pragma once

#include "algorithms/follow_up.hpp"
#include "gpu/unstaged.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
void run(const FollowUpProblem& problem, const Context& context) {
  const FollowUp<T> work{problem};
  launch_thread_per_item(work, members_of(problem.batch), work.items(), context);
}

}  // namespace manymat::MANYMAT_TARGET
