#pragma once

#include "algorithms/cholesky/blocked.hpp"
#include "algorithms/cholesky/resident.hpp"
#include "gpu/resident.hpp"
#include "gpu/tiled/cholesky.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, class Class>
struct ResidentCholesky {
  static constexpr int max_threads = resident_threads;

  StagedBatch staged;
  SharedTile<T> tile;
  Transfer<T> a, factor;
  Operand info;
  int n;

  MANYMAT_KERNEL_CODE void operator()() const {
    staged.load(a);
    for_each_turn<Class>([&](int, int member) MANYMAT_INLINE_LAMBDA { factor_member(member); });
    staged.store(factor);
  }

  MANYMAT_KERNEL_CODE void factor_member(int member) const {
    const typename Class::Team team;
    const auto matrix = tile[member];
    T rows[Class::slots][Class::size];
    load_rows(team, rows, matrix, n, n);
    const int failure = cholesky_resident(team, rows, n);
    const T blank = failure != 0 ? not_a_number<T>() : T{};
    store_rows<Class::slots, Class::size>(
        team, matrix, n, n, [&](int slot, int i, int j) MANYMAT_INLINE_LAMBDA {
          // The first test is known at compile time, and frees the registers above the diagonal.
          const bool is_kept = j < (slot + 1) * Class::lanes && j <= (failure == 0 ? i : -1);
          return select(is_kept, rows[slot][j], blank);
        });
    if (team.rank() == 0) staged.write_info(info, member, failure);
  }
};

template <class T>
struct UnstagedCholesky {
  CholeskyProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    cholesky_in_place<T, BlockTeam::tile_size>(team, problem, index);
  }
};

template <class T>
void run(const CholeskyProblem& problem, const Context& context) {
  const DeviceLimits limits = query_limits(context.device.index);
  if (!is_resident(problem.a)) {
    if (run_tiled<T>(problem, limits, context)) return;
    return launch_block_per_member(UnstagedCholesky<T>{problem}, members_of(problem.batch),
                                   context);
  }
  with_size_class<T>(problem.a.rows, [&]<class Class>(Class) {
    const Batch& batch = problem.batch;
    auto tile = SharedTile<T>::like(problem.factor);
    const auto [members, threads, shared_bytes] = shape_resident_block<Class>(limits, tile);
    const ResidentCholesky<T, Class> kernel{{batch, 0, members},
                                            tile,
                                            {problem.a, batch, tile, members},
                                            {problem.factor, batch, tile, members},
                                            problem.info,
                                            problem.a.rows};
    launch_staged(kernel, threads, shared_bytes, context);
  });
}

}  // namespace manymat::MANYMAT_TARGET
