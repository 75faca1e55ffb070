#pragma once

#include "algorithms/lu/blocked.hpp"
#include "algorithms/lu/resident.hpp"
#include "gpu/resident.hpp"
#include "gpu/unstaged.hpp"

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
    const typename Class::Team team;
    staged.load(a);
    const auto matrix = tile[team.number()];
    T rows[Class::slots][Class::size];
    load_rows(team, rows, matrix, m, n);
    int positions[Class::slots];
    MANYMAT_UNROLL
    for (int slot = 0; slot < Class::slots; ++slot) {
      const int i = slot * Class::lanes + team.rank();
      positions[slot] = i < m ? i : -1;
    }

    std::int32_t* const member_pivots = pivots_tile[team.number()].data;
    const int failure =
        lu_resident(team, rows, positions, smaller(m, n), [&](int k, int row) MANYMAT_INLINE_LAMBDA {
          if (team.rank() == 0) member_pivots[k] = row + pivot_base;
        });

    MANYMAT_UNROLL
    for (int slot = 0; slot < Class::slots; ++slot) {
      MANYMAT_UNROLL
      for (int j = 0; j < Class::size; ++j) {
        if (positions[slot] >= 0 && j < n) matrix.set(positions[slot], j, rows[slot][j]);
      }
    }
    if (team.rank() == 0) staged.write_info(info, team.number(), failure);
    staged.store(lu, pivots);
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
Status run(const LuProblem& problem, const Context& context) {
  DeviceLimits limits;
  if (Status status = query_limits(context.device.index, limits); !status.ok()) return status;
  if (!is_resident(problem.a)) {
    return launch_block_per_member(UnstagedLu<T>{problem}, limits, context);
  }
  return with_size_class<T>(std::max(problem.a.rows, problem.a.columns), [&]<class Class>(Class) {
    const Batch& batch = problem.batch;
    auto tile = SharedTile<T>::like(problem.lu);
    auto pivots_tile = SharedTile<std::int32_t>::like(problem.pivots);
    const int members =
        resident_members(Class::lanes, tile.member_bytes() + pivots_tile.member_bytes(), limits);
    const int shared_bytes = place_tiles(members, tile, pivots_tile);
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
    return launch_staged(kernel, members * Class::lanes, shared_bytes, context);
  });
}

}  // namespace manymat::MANYMAT_TARGET
