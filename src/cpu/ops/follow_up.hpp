#pragma once

#include "algorithms/follow_up.hpp"
#include "cpu/threads.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
void run(const FollowUpProblem& problem, const Context& context) {
  const FollowUp<T> work{problem};
  const double cycles = 10.0 * static_cast<double>(work.items() + problem.a.rows);
  for_each_member(context, problem.batch.count, cycles, 0, [&](Offset index, char*) {
    for (Offset item = 0; item < work.items(); ++item) work(index, item);
  });
}

}  // namespace manymat::MANYMAT_TARGET
