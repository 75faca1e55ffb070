#pragma once

#include "algorithms/lu/blocked.hpp"
#include "cpu/group.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
Status run(const LuProblem& problem, const Context& context) {
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  const double multiply_adds = 1.0 * m * n * smaller(m, n) / 2;
  ScratchLayout layout(parts_of<T>);
  const Placement place = layout.place(m, n);
  const Placement pivots_place = layout.place(1, smaller(m, n));
  if (!layout.fits()) {
    for_each_member(context, problem.batch.count, multiply_adds, 0, [&](Offset index, char*) {
      Solo solo;
      lu_in_place<T, tile_size<T>>(solo, problem, index);
    });
    return {};
  }

  const auto load = plan_load<T>(problem.a, place);
  const auto store = plan_store<T>(problem.lu, place);
  const GroupWork work{problem.batch, {&problem.a}, {&problem.lu}, layout, multiply_adds};
  for_each_group<T>(context, work, [&](Group<T>& group) {
    using Index = typename Group<T>::Index;
    auto* const pivots = reinterpret_cast<Index*>(group.at(pivots_place).data);
    const Index info =
        lu_blocked<tile_size<T>>(group.team(), group.load(problem.a, load), m, n,
                                 [&](int k, Index row) { pivots[k] = row + problem.pivot_base; });
    group.store(group.team().output(0), store);
    group.store_indices(problem.pivots, pivots);
    group.store_indices(problem.info, &info);
  });
  return {};
}

}  // namespace manymat::MANYMAT_TARGET
