#pragma once

#include "algorithms/qr/blocked.hpp"
#include "cpu/fixed_group.hpp"
#include "cpu/tiled/run_tiled.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, int N>
void factor_fixed(const QrProblem& problem, const FixedWork& work, const Context& context) {
  for_each_fixed_group<T>(context, work, [&](FixedGroup<T> group) {
    using V = Packed<T>;
    constexpr int size = fixed_tile_size<T, N>;
    Solo solo;
    auto a = group.template load<N, N>(problem.a);
    Tile<V, 1, N> tau;
    qr_blocked<size, 1>(solo, view_of(a), view_of(tau), N, N);
    const bool wants_packed = problem.tau.data != nullptr;
    group.template store<N, N>(problem.r, [&](int i, int j) MANYMAT_INLINE_LAMBDA {
      return i <= j || wants_packed ? a.at[i][j] : V{};
    });
    if (wants_packed) group.template store<1, N>(problem.tau, view_of(tau));
    if (problem.q.data == nullptr) return;
    Tile<V, N, N> q;
    form_q_blocked<size, 1>(solo, view_of(a), view_of(tau), N, N, view_of(q), N);
    group.template store<N, N>(problem.q, view_of(q));
  });
}

template <class T>
void run(const QrProblem& problem, const Context& context) {
  constexpr int size = tile_size<T>;
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  const int steps = smaller(m, n);
  const double multiply_adds = 1.0 * m * steps * (n + problem.q.columns);
  const bool wants_packed = problem.tau.data != nullptr;
  const Operand& second = wants_packed ? problem.tau : problem.q;
  const Work work{problem.batch, {&problem.a}, {&problem.r, &second}, multiply_adds};
  if (const FixedWork fixed(work, {&problem.a, &problem.r, &second}); fixed.suits<T>(problem.a)) {
    Sizes<largest_fixed_order<T>>::with(
        n, [&](auto order) { factor_fixed<T, order>(problem, fixed, context); });
    return;
  }

  ScratchLayout layout(parts_of<T>);
  const Placement a_place = layout.place(m, n);
  const Placement tau_place = layout.place(1, steps);
  const Placement q_place = layout.place(problem.q.rows, problem.q.columns);
  if (!layout.fits() || qr_crossover.is_reached_by<T>(m, n)) {
    return run_tiled<T>(problem, work, context);
  }

  const auto load = plan_load<T>(problem.a, a_place);
  const auto store_r = plan_store<T>(problem.r, a_place, wants_packed ? Part::all : Part::upper);
  const auto store_second = plan_store<T>(second, wants_packed ? tau_place : q_place);
  for_each_group<T>(context, work, layout, [&](Group<T>& group) {
    const auto a = group.load(problem.a, load);
    const auto tau = group.at(tau_place);
    qr_blocked<size, size>(group.team(), a, tau, m, n);
    group.store(group.team().output(0), store_r);
    if (problem.q.data != nullptr) {
      form_q_blocked<size, size>(group.team(), a, tau, m, steps, group.at(q_place),
                                 problem.q.columns);
    }
    if (second.data != nullptr) group.store(group.team().output(1), store_second);
  });
}

}  // namespace manymat::MANYMAT_TARGET
