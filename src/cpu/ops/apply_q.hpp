#pragma once

#include "algorithms/qr/blocked.hpp"
#include "cpu/group.hpp"
#include "cpu/tiled/run_tiled.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
void run(const ApplyQProblem& problem, const Context& context) {
  // Larger blocks would spend more on their overlaps than a few columns gain from them.
  constexpr int size = 2;
  const int m = problem.x.rows;
  const int columns = problem.x.columns;
  const int count = problem.tau.columns;
  const double multiply_adds = 2.0 * m * count * columns;
  ScratchLayout layout(parts_of<T>);
  const Placement reflectors_place = layout.place(m, count);
  const Placement tau_place = layout.place(1, count);
  const Placement x_place = layout.place(m, columns);
  const Work work{
      problem.batch, {&problem.reflectors, &problem.tau, &problem.c}, {&problem.x}, multiply_adds};
  if (!layout.fits() || qr_crossover.is_reached_by<T>(m, smaller(count, columns))) {
    return run_tiled<T>(problem, work, context);
  }

  const auto load_reflectors = plan_load<T>(problem.reflectors, reflectors_place, Part::lower);
  const auto load_tau = plan_load<T>(problem.tau, tau_place);
  const auto load_c = plan_load<T>(problem.c, x_place);
  const auto store = plan_store<T>(problem.x, x_place);
  for_each_group<T>(context, work, layout, [&](Group<T>& group) {
    apply_q_blocked<size, tile_size<T>>(group.team(), problem.is_adjoint,
                                        group.load_for_reading(problem.reflectors, load_reflectors),
                                        group.load_for_reading(problem.tau, load_tau), m, count,
                                        group.load(problem.c, load_c), columns);
    group.store(group.team().output(0), store);
  });
}

}  // namespace manymat::MANYMAT_TARGET
