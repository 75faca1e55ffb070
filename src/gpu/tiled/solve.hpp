#pragma once

#include "gpu/tiled/triangle.hpp"

namespace manymat::MANYMAT_TARGET {

/// Each wave solves for its own columns, and several blocks share a member that has many.
template <class T, int Down, int Width>
struct TiledSolve {
  using Sweep = SolveSteps::Sweep;
  using Pivoting = SolveSteps::Pivoting;

  SolveProblem problem;
  int blocks_per_member, block_columns;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset number) const {
    const SolveSteps& steps = problem.steps;
    const Offset index = number / blocks_per_member;
    const int left =
        wave_uniform(static_cast<int>(number - index * blocks_per_member) * block_columns);
    const int columns = smaller(block_columns, problem.x.columns - left);
    const int n = problem.a.rows;
    const auto a = DeviceView<T>::input(problem.a, problem.batch, index);
    const auto x = DeviceView<T>::output(problem.x, problem.batch, index).right(left);
    auto b = DeviceView<T>::input(problem.b, problem.batch, index).right(left);

    int info = steps.pivoting == Pivoting::none ? 0 : list_moves(team, index);
    if (wave_uniform(info) == 0 && (steps.lower == Sweep::stored || steps.upper == Sweep::stored)) {
      info = find_first(team, n, [&](int k) { return magnitude(a(k, k)) == 0; });
    }
    if (left == 0 && team.rank() == 0) write_info(problem.info, problem.batch, index, info);
    if (wave_uniform(info) != 0 && !steps.keeps_singular) {
      return fill(team, x, n, columns, [](int, int) { return not_a_number<T>(); });
    }

    const int own = wave_start() / Atom::terms * Down;
    if (steps.pivoting == Pivoting::before) {
      move_rows(b, x, moves(), n, columns);
      b = x;
      team.sync();
    }
    if (own < columns) sweep_triangles(a, b.right(own), x.right(own), left + own, columns - own);
    if (steps.pivoting == Pivoting::after) {
      team.sync();
      move_rows(x, x, moves(), n, columns);
    }
  }

 private:
  MANYMAT_KERNEL_CODE static RowMove* moves() {
    return reinterpret_cast<RowMove*>(shared_memory() + common_shared_bytes);
  }

  /// Turns the pivots into moves. If the k-th is the first that is no row, returns -k instead.
  MANYMAT_KERNEL_CODE int list_moves(BlockTeam& team, Offset index) const {
    const int n = problem.a.rows;
    const int base = problem.steps.pivot_base;
    const auto pivots = input_member<std::int32_t>(problem.pivots, problem.batch, index);
    RowMove* const list = moves();
    const int bad = find_first(team, n, [&](int k) {
      const int given = pivots(0, k);
      const bool is_bad = given < base || given >= n + base;
      list[k] = {k, is_bad ? k : given - base};
      return is_bad;
    });
    MANYMAT_NO_UNROLL
    for (int k = 0; k < n && team.rank() == 0; ++k) {
      list[k].from = std::exchange(list[list[k].to].from, list[k].from);
    }
    team.sync();
    for (int k = team.rank(); k < n; k += team.size()) {
      const int source = list[k].from;
      list[k] =
          problem.steps.pivoting == Pivoting::before ? RowMove{source, k} : RowMove{k, source};
    }
    team.sync();
    return -bad;
  }

  MANYMAT_KERNEL_CODE void sweep_triangles(DeviceView<T> a, DeviceView<T> b, DeviceView<T> x,
                                           int left, int columns) const {
    const SolveSteps& steps = problem.steps;
    const int n = problem.a.rows;
    MANYMAT_NO_UNROLL
    for (int pass = 0; pass < 2; ++pass) {
      const Sweep kind = pass == 0 ? steps.lower : steps.upper;
      if (kind == Sweep::skip) continue;
      if (pass == 1) {
        if (steps.is_mirrored) a = a.transposed().conjugated();
        // An upper triangle read from its last row and column is a lower one.
        a = a.upside_down(n).transposed().upside_down(n).transposed();
        b = b.upside_down(n);
        x = x.upside_down(n);
      }
      const int top = steps.b_is_identity && pass == 0 ? left : 0;
      for_each_panel<Width>(n - top, [&](int first, int width) MANYMAT_INLINE_LAMBDA {
        solve_tile<Down, Width>(a, kind == Sweep::unit, b, x, top, top + first, width, columns);
        wave_sync();
      });
      b = x;
    }
  }
};

template <class T, int Down, int Width>
bool run_strips(const SolveProblem& problem, const DeviceLimits& limits, const Context& context) {
  constexpr int most_threads = most_block_threads * panel_width<T> / Width;
  constexpr int most_waves = 4;
  const int height = limits.wave_size / Atom::terms * Down;
  const int strips = pieces(problem.x.columns, height);
  const int blocks = pieces(strips, most_waves);
  const int waves = pieces(strips, blocks);
  const int moves = problem.pivots.columns;
  const int threads =
      std::max(waves, pieces(std::max(moves, 1), moved_rows<T> * limits.wave_size)) *
      limits.wave_size;
  const Offset bytes = common_shared_bytes + moves * Offset{sizeof(RowMove)};
  if (threads > most_threads || bytes > limits.shared_bytes) return false;
  launch_blocks<most_threads>(TiledSolve<T, Down, Width>{problem, blocks, waves * height},
                              {0, problem.batch.count * blocks},
                              {most_grid_blocks, threads, static_cast<int>(bytes)}, context);
  return true;
}

/// Returns false, having done nothing, if the member is too large.
template <class T>
bool run_tiled(const SolveProblem& problem, const DeviceLimits& limits, const Context& context) {
  if (!has_short_strides<T>({&problem.a, &problem.b, &problem.x})) return false;
  // A large member's time goes to reading x again for each panel, so its tiles are larger and its
  // waves fewer.
  constexpr int least_for_large_tiles = sizeof(T) == 4 ? 120 : 240;
  if (problem.a.rows >= least_for_large_tiles && problem.x.columns > limits.wave_size * 3 / 2 &&
      run_strips<T, Atom::terms, 2 * panel_width<T>>(problem, limits, context)) {
    return true;
  }
  return run_strips<T, 2, panel_width<T>>(problem, limits, context);
}

}  // namespace manymat::MANYMAT_TARGET
