#pragma once

#include "algorithms/triangular/blocked.hpp"
#include "cpu/group.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
Status run(const SolveProblem& problem, const Context& context) {
  constexpr int size = tile_size<T>;
  const int n = problem.a.rows;
  const int columns = problem.b.columns;
  const double multiply_adds = 1.0 * n * n * columns / 2;
  ScratchLayout layout(parts_of<T>);
  const Placement a_place = layout.place(n, n);
  const Placement x_place = layout.place(n, columns);
  const Placement pivots_place = layout.place(1, problem.pivots.columns);
  if (!layout.fits()) {
    for_each_member(context, problem.batch.count, multiply_adds, 0, [&](Offset index, char*) {
      solve_in_place<T, size, size>(problem, index, 0, columns);
    });
    return {};
  }

  Part part = Part::all;
  if (problem.steps.lower == SolveSteps::Sweep::skip) part = Part::upper;
  if (problem.steps.upper == SolveSteps::Sweep::skip) part = Part::lower;
  const auto load_a = plan_load<T>(problem.a, a_place, part);
  const auto load_b = plan_load<T>(problem.b, x_place);
  const auto store = plan_store<T>(problem.x, x_place);
  const GroupWork work{problem.batch, {&problem.a, &problem.b}, {&problem.x}, layout, multiply_adds};
  for_each_group<T>(context, work, [&](Group<T>& group) {
    using Index = typename Group<T>::Index;
    auto* const pivots = reinterpret_cast<Index*>(group.at(pivots_place).data);
    if (problem.pivots.data != nullptr) group.load_indices(problem.pivots, pivots);
    const auto a = group.load(problem.a, load_a);
    const Index info = solve_blocked<size, size>(
        group.team(), problem.steps, Matrix<Packed<T>>{a.data, a.row_stride, 1},
        [&](int k) { return pivots[k]; }, group.load(problem.b, load_b), n, columns);
    group.store(group.team().output(0), store);
    group.store_indices(problem.info, &info);
  });
  return {};
}

}  // namespace manymat::MANYMAT_TARGET
