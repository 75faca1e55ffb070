#pragma once

#include "algorithms/lu/blocked.hpp"
#include "algorithms/lu/resident.hpp"
#include "gpu/on_chip/lu.hpp"
#include "gpu/resident.hpp"
#include "gpu/tiled/lu.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, class Class>
struct ResidentLu {
  static constexpr int max_threads = resident_threads;

  StagedBatch staged;
  SharedTile<T> tile;
  SharedTile<std::int32_t> pivots_tile;
  Transfer<T> a, lu;
  Transfer<std::int32_t> pivots;
  Operand info;
  int m, n, pivot_base;

  MANYMAT_KERNEL_CODE void operator()() const {
    staged.load(a);
    for_each_turn<Class>([&](int, int member) MANYMAT_INLINE_LAMBDA { factor_member(member); });
    staged.store(lu, pivots);
  }

  MANYMAT_KERNEL_CODE void factor_member(int member) const {
    const typename Class::Team team;
    const auto matrix = tile[member];
    T rows[Class::slots][Class::size];
    load_rows(team, rows, matrix, m, n);
    int positions[Class::slots];
    const int steps = smaller(m, n);
    int exchanges[Class::slots] = {};
    const int failure =
        lu_resident(team, rows, positions, m, steps, [&](int k, int row) MANYMAT_INLINE_LAMBDA {
          if (team.rank() == k % Class::lanes) exchanges[k / Class::lanes] = row;
        });

    MANYMAT_UNROLL
    for (int slot = 0; slot < Class::slots; ++slot) {
      if (positions[slot] < 0) continue;
      store_row<Class::size>(matrix, positions[slot], n,
                             [&](int j) MANYMAT_INLINE_LAMBDA { return rows[slot][j]; });
    }
    store_rows<Class::slots, 1>(team, pivots_tile[member].transposed(), steps, 1,
                                [&](int slot, int, int)
                                    MANYMAT_INLINE_LAMBDA { return exchanges[slot] + pivot_base; });
    if (team.rank() == 0) staged.write_info(info, member, failure);
  }
};

template <class T>
struct UnstagedLu {
  LuProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    lu_in_place<T, BlockTeam::tile_size>(team, problem, index);
  }
};

template <class T>
void run(const LuProblem& problem, const Context& context) {
  const DeviceLimits limits = query_limits(context.device.index);
  if (!is_resident(problem.a)) {
    if (held_slots({problem.a.rows, problem.a.columns, sizeof(T)}, limits.wave_size,
                   limits.shared_bytes) > 0) {
      return run_on_chip<OnChipLu, T, false>(problem, limits, context);
    }
    if (run_tiled<T>(problem, limits, context)) return;
    return launch_block_per_member(UnstagedLu<T>{problem}, members_of(problem.batch), context);
  }
  with_size_class<T, LuTuning<T>>(
      std::max(problem.a.rows, problem.a.columns), [&]<class Class>(Class) {
        const Batch& batch = problem.batch;
        auto tile = SharedTile<T>::like(problem.lu);
        auto pivots_tile = SharedTile<std::int32_t>::like(problem.pivots);
        const auto [members, threads, shared_bytes] =
            shape_resident_block<Class>(limits, tile, pivots_tile);
        const ResidentLu<T, Class> kernel{{batch, 0, members},
                                          tile,
                                          pivots_tile,
                                          {problem.a, batch, tile, members},
                                          {problem.lu, batch, tile, members},
                                          {problem.pivots, batch, pivots_tile, members},
                                          problem.info,
                                          problem.a.rows,
                                          problem.a.columns,
                                          problem.pivot_base};
        launch_staged(kernel, threads, shared_bytes, context);
      });
}

}  // namespace manymat::MANYMAT_TARGET
