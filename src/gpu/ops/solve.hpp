#pragma once

#include "algorithms/triangular/by_lanes.hpp"
#include "gpu/items.hpp"
#include "gpu/tiled/solve.hpp"
#include "gpu/wave_team.hpp"
#include "routing/panels.hpp"

namespace manymat::MANYMAT_TARGET {

/// Rows of a column that a thread solves together: its independent sums, and its reuse of x.
inline constexpr int solve_height = 4;
using SolveTeam = WaveTeam<largest_resident_size>;

/// Each item is a column, or `ByLanes` a row of the only one.
template <class T, bool ByLanes>
struct StagedSolve {
  static constexpr int max_threads = item_threads;

  StagedBatch staged;
  SharedTile<T> a_tile, x_tile;
  SharedTile<std::int32_t> pivots_tile;
  Transfer<T> a, b, x;
  Transfer<std::int32_t> pivots;
  Operand info;
  SolveSteps steps;
  Items items;
  int n;

  MANYMAT_KERNEL_CODE void operator()() const {
    staged.load(a, b, pivots);
    ByLanes ? solve_rows() : solve_columns();
    staged.store(x);
  }

 private:
  MANYMAT_KERNEL_CODE void solve_rows() const {
    items.for_each_round(
        staged.members(), [&](int own, int row, bool is_there) MANYMAT_INLINE_LAMBDA {
          const int member = is_there ? own : 0;
          const std::int32_t* const member_pivots = pivots_tile[member].data;
          const int failure = solve_by_lanes<solve_height>(
              SolveTeam{}, steps, a_tile[member], [&](int k) { return member_pivots[k]; },
              x_tile[member], n, is_there);
          if (row == 0) staged.write_info(info, own, failure);
        });
  }

  MANYMAT_KERNEL_CODE void solve_columns() const {
    items.for_each(staged.members(), [&](int member, int column) MANYMAT_INLINE_LAMBDA {
      Solo solo;
      const std::int32_t* const member_pivots = pivots_tile[member].data;
      const int failure = solve_blocked<solve_height, 1>(
          solo, steps, a_tile[member], [&](int k) { return member_pivots[k]; },
          x_tile[member].from(0, column), n, 1);
      if (column == 0) staged.write_info(info, member, failure);
    });
  }
};

template <class T>
struct UnstagedSolve {
  SolveProblem problem;

  MANYMAT_KERNEL_CODE void operator()(Offset index, Offset column) const {
    Solo solo;
    const Batch& batch = problem.batch;
    const int n = problem.a.rows;
    const auto j = static_cast<int>(column);
    // Without right-hand sides, one thread still finds `info`.
    const int columns = smaller(problem.b.columns, 1);
    const auto x = stored_member<T>(problem.x, batch, index).from(0, j);
    const auto pivots = input_member<std::int32_t>(problem.pivots, batch, index);
    fill(solo, x, n, columns, input_member<T>(problem.b, batch, index).from(0, j));
    const int info = solve_blocked<solve_height, 1>(
        solo, problem.steps, input_member<T>(problem.a, batch, index),
        [&](int k) { return pivots(0, k); }, x, n, columns);
    if (j == 0) write_info(problem.info, batch, index, info);
  }
};

template <class T, bool ByLanes>
void run_staged(const SolveProblem& problem, const DeviceLimits& limits, const Context& context) {
  const auto& [batch, a, pivots, b, x, info, steps] = problem;
  const int items = ByLanes ? largest_resident_size : x.columns;
  auto a_tile = SharedTile<T>::for_reading(a, batch);
  auto x_tile = SharedTile<T>::like(x);
  auto pivots_tile = SharedTile<std::int32_t>::for_reading(pivots, batch);
  const auto [members, threads] =
      shape_item_block(items, static_cast<int>(std::gcd(a.elements(), x.elements()) * sizeof(T)),
                       limits, a_tile, x_tile, pivots_tile);
  const int shared_bytes = place_tiles(0, members, a_tile, x_tile, pivots_tile);
  const StagedSolve<T, ByLanes> kernel{{batch, 0, members},
                                       a_tile,
                                       x_tile,
                                       pivots_tile,
                                       {a, batch, a_tile, members},
                                       {b, batch, x_tile, members},
                                       {x, batch, x_tile, members},
                                       {pivots, batch, pivots_tile, members},
                                       info,
                                       steps,
                                       Items(items),
                                       a.rows};
  launch_staged(kernel, threads, shared_bytes, context);
}

template <class T>
void run(const SolveProblem& problem, const Context& context) {
  const DeviceLimits limits = query_limits(context.device.index);
  const auto& [batch, a, pivots, b, x, info, steps] = problem;
  const auto fits = [&](int columns) {
    return fits_on_chip({staged_lines<T>(problem.a),
                         staged_lines<T>(problem.x.block(0, 0, problem.x.rows, columns)),
                         staged_lines<std::int32_t>(problem.pivots)},
                        limits.shared_bytes);
  };
  // Members that share a matrix can fill a block together.
  const bool prefers_tiles =
      a.rows > largest_resident_size && x.columns > 0 &&
      !(is_broadcast(a, batch) && x.columns <= few_right_hand_sides && fits(x.columns));
  if (prefers_tiles && run_tiled<T>(problem, limits, context)) return;
  if (x.elements() == 0 || !fits(x.columns)) {
    const auto run_part = [&](const SolveProblem& part) { run<T>(part, context); };
    if (x.elements() > 0 && fits(panel_columns) && run_in_panels(problem, panel_columns, run_part))
      return;
    return launch_thread_per_item(UnstagedSolve<T>{problem}, members_of(batch),
                                  std::max(x.columns, 1), context);
  }
  // Few such members fit in shared memory, and a thread for each would be too few.
  constexpr Offset least_bytes_for_a_team = 3000;
  const bool by_lanes = x.columns == 1 && a.rows <= largest_resident_size && !a.is_shared(batch) &&
                        a.elements() * sizeof(T) >= least_bytes_for_a_team;
  (by_lanes ? run_staged<T, true> : run_staged<T, false>)(problem, limits, context);
}

}  // namespace manymat::MANYMAT_TARGET
