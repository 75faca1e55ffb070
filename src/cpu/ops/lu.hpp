#pragma once

#include "algorithms/lu/blocked.hpp"
#include "cpu/fixed_group.hpp"
#include "cpu/tiled/run_tiled.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, int N>
void factor_fixed(const LuProblem& problem, const FixedWork& work, const Context& context) {
  for_each_fixed_group<T>(context, work, [&](FixedGroup<T> group) {
    using Index = typename FixedGroup<T>::Index;
    Solo solo;
    auto a = group.template load<N, N>(problem.a);
    Index pivots[N];
    const Index info = lu_blocked<fixed_tile_size<T, N>>(
        solo, view_of(a), N, N, [&](int k, Index row) { pivots[k] = row + problem.pivot_base; });
    group.template store<N, N>(problem.lu, view_of(a));
    group.store_indices(problem.pivots, pivots);
    group.store_indices(problem.info, {info});
  });
}

template <class T>
void run(const LuProblem& problem, const Context& context) {
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  const double multiply_adds = 1.0 * m * n * smaller(m, n) / 2;
  const Work work{problem.batch, {&problem.a}, {&problem.lu}, multiply_adds};
  if (const FixedWork fixed(work, {&problem.a, &problem.lu, &problem.pivots, &problem.info});
      fixed.suits<T>(problem.a)) {
    Sizes<largest_fixed_order<T>>::with(
        n, [&](auto size) { factor_fixed<T, size>(problem, fixed, context); });
    return;
  }

  ScratchLayout layout(parts_of<T>);
  const Placement place = layout.place(m, n);
  const Placement pivots_place = layout.place(1, smaller(m, n));
  if (!layout.fits() || lu_crossover.is_reached_by<T>(m, n)) {
    return run_tiled<T>(problem, work, context);
  }

  const auto load = plan_load<T>(problem.a, place);
  const auto store = plan_store<T>(problem.lu, place);
  for_each_group<T>(context, work, layout, [&](Group<T>& group) {
    using Index = typename Group<T>::Index;
    auto* const pivots = reinterpret_cast<Index*>(group.at(pivots_place).data);
    const Index info =
        lu_blocked<tile_size<T>>(group.team(), group.load(problem.a, load), m, n,
                                 [&](int k, Index row) { pivots[k] = row + problem.pivot_base; });
    group.store(group.team().output(0), store);
    group.store_indices(problem.pivots, pivots);
    group.store_indices(problem.info, &info);
  });
}

}  // namespace manymat::MANYMAT_TARGET
