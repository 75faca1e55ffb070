#pragma once

#include "algorithms/cholesky/blocked.hpp"
#include "cpu/group.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
Status run(const CholeskyProblem& problem, const Context& context) {
  const int n = problem.a.rows;
  const double multiply_adds = 1.0 * n * n * n / 6;
  ScratchLayout layout(parts_of<T>);
  const Placement place = layout.place(n, n);
  if (!layout.fits()) {
    for_each_member(context, problem.batch.count, multiply_adds, 0, [&](Offset index, char*) {
      Solo solo;
      cholesky_in_place<T, tile_size<T>>(solo, problem, index);
    });
    return {};
  }

  const auto load = plan_load<T>(problem.a, place, Part::lower);
  const auto store = plan_store<T>(problem.factor, place, Part::lower);
  const GroupWork work{problem.batch, {&problem.a}, {&problem.factor}, layout, multiply_adds};
  for_each_group<T>(context, work, [&](Group<T>& group) {
    using V = Packed<T>;
    const auto a = group.load(problem.a, load);
    const auto info = cholesky_blocked<tile_size<T>>(group.team(), a, n);
    group.set_blank(select(info != 0, not_a_number<V>(), V{}));
    if (any_lane(info != 0)) {
      fill(group.team(), a, n, n, [&](int i, int j) {
        return select(info != 0, not_a_number<V>(), i >= j ? a(i, j) : V{});
      });
    }
    group.store(group.team().output(0), store);
    group.store_indices(problem.info, &info);
  });
  return {};
}

}  // namespace manymat::MANYMAT_TARGET
