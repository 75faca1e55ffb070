#pragma once

#include "algorithms/determinant.hpp"
#include "algorithms/system/blocked.hpp"
#include "cpu/fixed_group.hpp"
#include "cpu/tiled/run_tiled.hpp"

namespace manymat::MANYMAT_TARGET {

template <class AnyGroup, class View, class Index>
MANYMAT_INLINE void store_determinants(const AnyGroup& group, const Operand& results,
                                       const Operand& logarithms, View lu, const Index* pivots,
                                       int n) {
  const bool has_logarithm = logarithms.data != nullptr;
  RealOf<typename View::Value> logarithm;
  group.store_elements(results, determinant_of(
                                    lu, [&](int k) { return pivots[k]; }, n)
                                    .finish(has_logarithm ? &logarithm : nullptr));
  if (has_logarithm) group.store_elements(logarithms, logarithm);
}

template <class T, Goal Wanted, int N, int Columns>
void solve_fixed(const SystemProblem& problem, const FixedWork& work, const Context& context) {
  for_each_fixed_group<T>(context, work, [&](FixedGroup<T> group) MANYMAT_INLINE_LAMBDA {
    using V = Packed<T>;
    Solo solo;
    Tile<V, N, N + Columns> both;
    const auto x = view_of(both).from(0, N);
    group.template load<N, N>(problem.a).store(view_of(both));
    if constexpr (Wanted == Goal::solution || Wanted == Goal::positive_solution) {
      group.template load<N, Columns>(problem.b).store(x);
    }
    IndexOf<V> pivots[N];
    const auto info = solve_system<fixed_tile_size<T, N>, std::max(Columns, 1)>(
        solo, Wanted, view_of(both), Constant<N>{}, Columns, pivots);
    if constexpr (Wanted == Goal::determinant) {
      store_determinants(group, problem.x, problem.logarithm, view_of(both), pivots, N);
    } else {
      group.template store<N, Columns>(problem.x, [&](int i, int j) MANYMAT_INLINE_LAMBDA {
        return Wanted == Goal::inverse ? x(j, i) : x(i, j);
      });
      group.store_indices(problem.info, {info});
    }
  });
}

/// Null where there is none.
template <class T, int N>
auto fixed_kernel_for(const SystemProblem& problem) {
  const int columns = problem.x.columns;
  decltype(&solve_fixed<T, Goal::inverse, N, N>) none = nullptr;
  switch (problem.goal) {
    case Goal::determinant:
      return &solve_fixed<T, Goal::determinant, N, 0>;
    case Goal::inverse:
      return &solve_fixed<T, Goal::inverse, N, N>;
    case Goal::positive_solution:
      return columns == 1 ? &solve_fixed<T, Goal::positive_solution, N, 1> : none;
    default:
      if (columns == 1) return &solve_fixed<T, Goal::solution, N, 1>;
      return columns == N ? &solve_fixed<T, Goal::solution, N, N> : none;
  }
}

template <class T>
void run(const SystemProblem& problem, const Context& context) {
  const Goal goal = problem.goal;
  const int n = problem.a.rows;
  const int columns = problem.right_hand_sides();
  const Work work{
      problem.batch, {&problem.a, &problem.b}, {&problem.x}, 1.0 * n * n * (n / 2.0 + columns)};
  if (const FixedWork fixed(
          work, {&problem.a, &problem.b, &problem.x, &problem.logarithm, &problem.info});
      fixed.suits<T>(problem.a)) {
    void (*kernel)(const SystemProblem&, const FixedWork&, const Context&) = nullptr;
    Sizes<largest_fixed_order<T>>::with(
        n, [&](auto order) { kernel = fixed_kernel_for<T, order>(problem); });
    if (kernel != nullptr) return kernel(problem, fixed, context);
  }

  Crossover crossover = goal == Goal::positive_solution ? cholesky_crossover : lu_crossover;
  if (2 * columns > n) crossover = {64, 64, 48};
  if (crossover.is_reached_by<T>(n, n)) return run_tiled<T>(problem, work, context);

  ScratchLayout layout(parts_of<T>);
  const Placement place = layout.place(n, n + columns);
  const Placement pivots_place = layout.place(1, n);
  const auto load_a =
      plan_load<T>(problem.a, place, goal == Goal::positive_solution ? Part::lower : Part::all);
  const auto load_b = plan_load<T>(problem.b, place.from_column(n));
  const auto store = plan_store<T>(goal == Goal::inverse ? problem.x.transposed() : problem.x,
                                   place.from_column(n));
  for_each_group<T>(context, work, layout, [&](Group<T>& group) {
    auto* const pivots = reinterpret_cast<typename Group<T>::Index*>(group.at(pivots_place).data);
    const auto both = group.load(problem.a, load_a);
    if (problem.b.data != nullptr) group.load(problem.b, load_b);
    const auto info =
        solve_system<tile_size<T>, tile_size<T>>(group.team(), goal, both, n, columns, pivots);
    if (goal == Goal::determinant) {
      return store_determinants(group, group.team().output(0), problem.logarithm, both, pivots, n);
    }
    if (columns > 0) group.store(group.team().output(0), store);
    group.store_indices(problem.info, &info);
  });
}

}  // namespace manymat::MANYMAT_TARGET
