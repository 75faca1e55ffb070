#pragma once

#include "algorithms/triangular/blocked.hpp"
#include "cpu/fixed_group.hpp"
#include "cpu/row_solve.hpp"
#include "cpu/tiled/run_tiled.hpp"
#include "routing/panels.hpp"

namespace manymat::MANYMAT_TARGET {

/// With steps that are known, as a Cholesky factor's are, the member stays in registers.
template <class T, int N, int Columns, bool IsMirrored = false>
void solve_fixed(const SolveProblem& problem, const FixedWork& work, const Context& context) {
  for_each_fixed_group<T>(context, work, [&](FixedGroup<T> group) {
    using V = Packed<T>;
    constexpr SolveSteps mirrored{SolveSteps::Sweep::stored, SolveSteps::Sweep::stored,
                                  SolveSteps::Pivoting::none, true};
    Solo solo;
    auto a = group.template load<N, N>(problem.a);
    auto x = group.template load<N, Columns>(problem.b);
    IndexOf<V> pivots[N] = {};
    if (!IsMirrored && problem.pivots.data != nullptr) group.load_indices(problem.pivots, pivots);
    const auto info = solve_blocked<fixed_tile_size<T, N>, Columns>(
        solo, IsMirrored ? mirrored : problem.steps, Matrix<V>{view_of(a).data, N, 1},
        [&](int k) { return pivots[k]; }, Matrix<V>{view_of(x).data, Columns, 1}, Constant<N>{},
        Columns);
    group.template store<N, Columns>(problem.x, view_of(x));
    group.store_indices(problem.info, {info});
  });
}

template <class T>
Crossover solve_crossover(int columns) {
  // Tiles need right-hand sides to fill their runs.
  if (columns >= larger(8, Run<T>::elements)) return {33, 33, 33};
  return {96, 64, 64};
}

template <class T>
void run(const SolveProblem& problem, const Context& context) {
  constexpr int size = tile_size<T>;
  const int n = problem.a.rows;
  const int columns = problem.b.columns;
  const bool is_tiled = solve_crossover<T>(columns).template is_reached_by<T>(n, n);
  // Threads share the panels. Where rows are not runs, each column is a member, and takes a lane.
  constexpr int widest = 512;
  if (columns > widest &&
      run_in_panels(problem, is_tiled || problem.x.lines_are_rows() ? widest : 1,
                    [&](const SolveProblem& part) { run<T>(part, context); })) {
    return;
  }
  const double multiply_adds = 1.0 * n * n * columns / 2;
  const Work work{problem.batch, {&problem.a, &problem.b}, {&problem.x}, multiply_adds};
  if (const FixedWork fixed(work,
                            {&problem.a, &problem.b, &problem.x, &problem.pivots, &problem.info});
      (columns == 1 || columns == n) && fixed.suits<T>(problem.a)) {
    Sizes<largest_fixed_order<T>>::with(n, [&](auto order) {
      if (columns == 1 && problem.steps.is_mirrored)
        return solve_fixed<T, order, 1, true>(problem, fixed, context);
      (columns == 1 ? solve_fixed<T, order, 1> : solve_fixed<T, order, order>)(problem, fixed,
                                                                               context);
    });
    return;
  }

  ScratchLayout layout(parts_of<T>);
  const Placement a_place = layout.place(n, n);
  const Placement x_place = layout.place(n, columns);
  const Placement pivots_place = layout.place(1, problem.pivots.columns);
  // Runs need no transposing, but short ones leave lanes idle and share each division among few.
  const bool prefers_rows = has_plain_rows(problem.a.by_lines()) && has_plain_rows(problem.b) &&
                            has_plain_rows(problem.x) &&
                            columns >= larger(8, 3 * Run<T>::elements / 2);
  if (is_tiled || (!prefers_rows && !layout.fits())) return run_tiled<T>(problem, work, context);
  if (prefers_rows) {
    const RowSolve<T> solve(problem);
    for_each_round<T>(context, work, 1, solve.scratch_bytes(),
                      [&](Traffic& traffic, char* scratch, Offset first, Offset last) {
                        for (; first < last; ++first) solve(traffic, first, scratch);
                      });
    return;
  }

  Part part = Part::all;
  if (problem.steps.lower == SolveSteps::Sweep::skip) part = Part::upper;
  if (problem.steps.upper == SolveSteps::Sweep::skip || problem.steps.is_mirrored)
    part = Part::lower;
  const auto load_a = plan_load<T>(problem.a, a_place, part);
  const auto load_b = plan_load<T>(problem.b, x_place);
  const auto store = plan_store<T>(problem.x, x_place);
  for_each_group<T>(context, work, layout, [&](Group<T>& group) {
    using Index = typename Group<T>::Index;
    auto* const pivots = reinterpret_cast<Index*>(group.at(pivots_place).data);
    if (problem.pivots.data != nullptr && !group.still_has(problem.pivots)) {
      group.load_indices(problem.pivots, pivots);
    }
    const auto a = group.load_for_reading(problem.a, load_a);
    const Index info = solve_blocked<size, size>(
        group.team(), problem.steps, Matrix<Packed<T>>{a.data, a.row_stride, 1},
        [&](int k) { return pivots[k]; }, group.load(problem.b, load_b), n, columns);
    group.store(group.team().output(0), store);
    group.store_indices(problem.info, &info);
  });
}

}  // namespace manymat::MANYMAT_TARGET
