#pragma once

#include "algorithms/cholesky/blocked.hpp"
#include "cpu/fixed_group.hpp"
#include "cpu/tiled/run_tiled.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, int N>
void factor_fixed(const CholeskyProblem& problem, const FixedWork& work, const Context& context) {
  for_each_fixed_group<T>(context, work, [&](FixedGroup<T> group) {
    using V = Packed<T>;
    Solo solo;
    auto a = group.template load<N, N>(problem.a);
    const auto info = cholesky_blocked<fixed_tile_size<T, N>>(solo, view_of(a), N);
    group.template store<N, N>(problem.factor, [&](int i, int j) MANYMAT_INLINE_LAMBDA {
      return select(info != 0, not_a_number<V>(), i >= j ? a.at[i][j] : V{});
    });
    group.store_indices(problem.info, {info});
  });
}

template <class T>
void run(const CholeskyProblem& problem, const Context& context) {
  const int n = problem.a.rows;
  const double multiply_adds = 1.0 * n * n * n / 6;
  const Work work{problem.batch, {&problem.a}, {&problem.factor}, multiply_adds};
  if (const FixedWork fixed(work, {&problem.a, &problem.factor, &problem.info});
      fixed.suits<T>(problem.a)) {
    Sizes<largest_fixed_order<T>>::with(
        n, [&](auto size) { factor_fixed<T, size>(problem, fixed, context); });
    return;
  }

  if (cholesky_crossover.is_reached_by<T>(n, n)) return run_tiled<T>(problem, work, context);

  ScratchLayout layout(parts_of<T>);
  const Placement place = layout.place(n, n);
  const auto load = plan_load<T>(problem.a, place, Part::lower);
  const auto store = plan_store<T>(problem.factor, place, Part::lower);
  for_each_group<T>(context, work, layout, [&](Group<T>& group) {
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
}

}  // namespace manymat::MANYMAT_TARGET
