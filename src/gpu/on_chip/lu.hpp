#pragma once

#include "gpu/on_chip/pipeline.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, int Slots>
struct OnChipLu {
  LuProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    const Batch& batch = problem.batch;
    const int m = problem.a.rows;
    const int n = problem.a.columns;
    Pipeline<T, Slots, false> pipeline(HeldView<T>::input(problem.a, batch, index), m, n);
    const int info = pipeline.eliminate(team);
    if (team.rank() == 0) write_info(problem.info, batch, index, info);
    spread(HeldView<T>::output(problem.lu, batch, index), m, n, pipeline.member());
    const auto pivots = stored_member<std::int32_t>(problem.pivots, batch, index);
    for (int k = team.rank(); k < smaller(m, n); k += team.size()) {
      pivots.set(0, k, pipeline.member().pivots[k] + problem.pivot_base);
    }
  }
};

}  // namespace manymat::MANYMAT_TARGET
