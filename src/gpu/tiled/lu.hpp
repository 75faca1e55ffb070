#pragma once

#include "gpu/tiled/lu_panel.hpp"
#include "gpu/tiled/triangle.hpp"

namespace manymat::MANYMAT_TARGET {

/// P A = L U in Crout's order, which writes each entry once, apart from row exchanges.
template <class T, int Width>
struct TiledLu {
  using Panel = LuPanel<T, Width>;

  LuProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    const int m = problem.a.rows;
    const int n = problem.a.columns;
    const auto lu = DeviceView<T>::output(problem.lu, problem.batch, index);
    const auto a = DeviceView<T>::input(problem.a, problem.batch, index);
    if (a.data != lu.data || problem.a.conjugated || problem.a.negated) {
      copy_member(a, lu, m, n);
    }
    team.sync();
    int info = 0;
    for_each_panel<Panel::width>(smaller(m, n), [&](int first, int width) MANYMAT_INLINE_LAMBDA {
      if (const int row = first + wave_start(); row < m) {
        WaveTile<T, Atom::terms, Width> tile(m - row, width);
        tile.fetch(lu.from(row, first));
        tile.add(lu.down(row), lu.right(first).transposed(), first);
        tile.subtract_from(lu.from(row, first));
        tile.store(Panel::entries().down(wave_start()));
        wave_sync();
      }
      Panel(m - first, width).factor(first, info);
      place_rows(index, lu, first, width);
      MANYMAT_NO_UNROLL
      for (int j = first + width + wave_start(); j < n; j += block_size()) {
        solve_tile<Atom::terms, Panel::width>(lu, true, lu.right(j), lu.right(j), 0, first, width,
                                              n - j);
      }
      team.sync();
    });
    if (team.rank() == 0) write_info(problem.info, problem.batch, index, info);
  }

 private:
  /// Writes a factored panel and its pivots, and exchanges the rows on either side of it.
  MANYMAT_KERNEL_CODE void place_rows(Offset index, DeviceView<T> lu, int first, int width) const {
    if (const int k = thread_index(); k < width) {
      stored_member<std::int32_t>(problem.pivots, problem.batch, index)
          .set(0, first + k, first + Panel::pivots()[k] + problem.pivot_base);
    }
    exchange_rows(lu.down(first), first, width);
    spread(lu.from(first, first), problem.a.rows - first, width,
           [&](int i, int j)
               MANYMAT_INLINE_LAMBDA { return Panel::entries()(Panel::sources()[i], j); });
    block_sync();
  }

  /// Each step has changed its own position and its pivot's. A wave takes a few columns of all of
  /// those at once, in a patch that suits either layout.
  MANYMAT_KERNEL_CODE void exchange_rows(DeviceView<T> rows, int first, int width) const {
    constexpr int steps = Panel::width / Atom::terms;
    constexpr int patches = sizeof(T) == 4 || std::is_same_v<T, Complex<float>> ? 2 : 1;
    RowMove moves[2 * steps];
    MANYMAT_UNROLL
    for (int each = 0; each < steps; ++each) {
      const int k = smaller(Atom::terms * each + Atom::term(), width - 1);
      moves[2 * each] = {Panel::sources()[k], k};
      moves[2 * each + 1] = {Panel::sources()[Panel::pivots()[k]], Panel::pivots()[k]};
    }
    const int columns = problem.a.columns - width;
    MANYMAT_NO_UNROLL
    for (int left = wave_start() / Atom::terms * patches; left < columns;
         left += block_size() / Atom::terms * patches) {
      T held[patches][2 * steps];
      const auto for_each_move = [&](auto visit) MANYMAT_INLINE_LAMBDA {
        Tile<T, patches, 2 * steps>::for_each([&](int patch, int each) MANYMAT_INLINE_LAMBDA {
          const int j = smaller(left + patch * Atom::groups() + Atom::group(), columns - 1);
          visit(rows.right(j < first ? j : j + width), moves[each], held[patch][each]);
        });
      };
      for_each_move([](DeviceView<T> column, RowMove move, T& x)
                        MANYMAT_INLINE_LAMBDA { x = column.down(move.from).get(); });
      wave_sync();
      for_each_move([](DeviceView<T> column, RowMove move, T x)
                        MANYMAT_INLINE_LAMBDA { column.down(move.to).put(x); });
    }
  }
};

/// Returns false, having done nothing, if the member is too large.
template <class T, int Width = panel_width<T>>
bool run_tiled(const LuProblem& problem, const DeviceLimits& limits, const Context& context) {
  constexpr int most_threads = most_block_threads * panel_width<T> / Width;
  using Panel = LuPanel<T, Width>;
  const int threads = threads_for_rows<most_threads>(problem.a, limits, Panel::shared_bytes);
  if (threads > 0 && has_short_strides<T>({&problem.a, &problem.lu})) {
    launch_blocks<most_threads>(TiledLu<T, Width>{problem}, members_of(problem.batch),
                                {most_grid_blocks, threads, Panel::shared_bytes(threads)}, context);
    return true;
  }
  // Panels of half the width leave registers and shared memory for twice the rows.
  if constexpr (Width == panel_width<T>) return run_tiled<T, Width / 2>(problem, limits, context);
  return false;
}

}  // namespace manymat::MANYMAT_TARGET
