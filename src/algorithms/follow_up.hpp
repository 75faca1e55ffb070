#pragma once

#include "algorithms/determinant.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
struct FollowUp {
  FollowUpProblem problem;

  /// For each member. Neighbouring items are neighbours in memory.
  [[nodiscard]] Offset items() const { return problem.x.elements(); }

  MANYMAT_KERNEL_CODE void operator()(Offset index, Offset item) const {
    const Batch& batch = problem.batch;
    if (problem.kind == FollowUpProblem::Kind::identity) {
      const auto line = static_cast<int>(item / problem.x.columns);
      const auto position = static_cast<int>(item % problem.x.columns);
      stored_member<T>(problem.x, batch, index)
          .set(line, position, line == position ? one<T>() : T{});
    } else if (problem.kind == FollowUpProblem::Kind::determinant) {
      const auto pivots = input_member<std::int32_t>(problem.pivots, batch, index);
      write_determinant(determinant_of(
                            stored_member<T>(problem.a, batch, index),
                            [&](int k) { return pivots(0, k); }, problem.a.rows),
                        problem.x, problem.logarithm, batch, index);
    } else {
      write_info(problem.x, batch, index, *problem.a.member<std::int32_t>(batch, index));
    }
  }
};

}  // namespace manymat::MANYMAT_TARGET
