#pragma once

#include "algorithms/qr/blocked.hpp"
#include "cpu/group.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
Status run(const QrProblem& problem, const Context& context) {
  constexpr int size = tile_size<T>;
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  const int steps = smaller(m, n);
  const double multiply_adds = 1.0 * m * steps * (n + problem.q.columns);
  ScratchLayout layout(parts_of<T>);
  const Placement a_place = layout.place(m, n);
  const Placement tau_place = layout.place(1, steps);
  const Placement q_place = layout.place(problem.q.rows, problem.q.columns);
  if (!layout.fits()) {
    for_each_member(context, problem.batch.count, multiply_adds,
                    problem.workspace_elements_per_member() * sizeof(T),
                    [&](Offset index, char* scratch) {
                      Solo solo;
                      qr_in_place<T, size, size>(solo, problem, index, reinterpret_cast<T*>(scratch));
                    });
    return {};
  }

  const bool wants_packed = problem.tau.data != nullptr;
  const Operand& second = wants_packed ? problem.tau : problem.q;
  const auto load = plan_load<T>(problem.a, a_place);
  const auto store_r = plan_store<T>(problem.r, a_place, wants_packed ? Part::all : Part::upper);
  const auto store_second = plan_store<T>(second, wants_packed ? tau_place : q_place);
  const GroupWork work{problem.batch, {&problem.a}, {&problem.r, &second}, layout, multiply_adds};
  for_each_group<T>(context, work, [&](Group<T>& group) {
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
  return {};
}

}  // namespace manymat::MANYMAT_TARGET
