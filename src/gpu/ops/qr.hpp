#pragma once

#include <string>

#include "algorithms/qr/blocked.hpp"
#include "algorithms/qr/resident.hpp"
#include "gpu/resident.hpp"
#include "gpu/tiled/qr.hpp"
#include "routing/failure.hpp"

namespace manymat::MANYMAT_TARGET {

/// A, R and Q take the same shared memory in turn, while registers hold the member.
template <class T, class Class>
struct ResidentQr {
  static constexpr int max_threads = resident_threads;

  StagedBatch staged;
  SharedTile<T> a_tile, r_tile, q_tile, tau_tile;
  Transfer<T> a, r, q, tau;
  int m, n, r_rows, q_columns;
  bool wants_packed;

  MANYMAT_KERNEL_CODE void operator()() const {
    constexpr int slots = Class::slots;
    const typename Class::Team team;
    const int steps = smaller(m, n);
    T columns[Class::turns][slots][Class::size];
    T taus[Class::turns][slots] = {};
    staged.load(a);
    for_each_turn<Class>([&](int turn, int member) MANYMAT_INLINE_LAMBDA {
      load_rows(team, columns[turn], a_tile[member].transposed(), n, m);
      Tile<T, slots, Class::size>::for_each([&](int slot, int i) MANYMAT_INLINE_LAMBDA {
        columns[turn][slot][i] = select(i < m, columns[turn][slot][i], T{});
      });
    });
    block_sync();

    for_each_turn<Class>([&](int turn, int member) MANYMAT_INLINE_LAMBDA {
      qr_resident(team, columns[turn], taus[turn], steps);
      store_rows<slots, Class::size>(team, r_tile[member].transposed(), n, r_rows,
                                     [&](int slot, int j, int i) MANYMAT_INLINE_LAMBDA {
                                       return select(i <= (wants_packed ? m : j),
                                                     columns[turn][slot][i], T{});
                                     });
      store_rows<slots, 1>(team, tau_tile[member].transposed(), wants_packed ? steps : 0, 1,
                           [&](int slot, int, int)
                               MANYMAT_INLINE_LAMBDA { return taus[turn][slot]; });
    });
    staged.store(r, tau);
    if (q_columns == 0) return;

    block_sync();
    for_each_turn<Class>([&](int turn, int member) MANYMAT_INLINE_LAMBDA {
      form_q_resident(team, columns[turn], taus[turn], steps);
      store_rows<slots, Class::size>(team, q_tile[member].transposed(), q_columns, m,
                                     [&](int slot, int, int i)
                                         MANYMAT_INLINE_LAMBDA { return columns[turn][slot][i]; });
    });
    staged.store(q);
  }
};

template <class T>
struct UnstagedQr {
  QrProblem problem;
  T* workspace;
  Offset elements_per_block;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    qr_in_place<T, BlockTeam::tile_size, 1>(team, problem, index,
                                            workspace + block_index() * elements_per_block);
  }
};

template <class T>
void run_in_memory(const QrProblem& problem, const DeviceLimits& limits, const Context& context) {
  const Offset elements = problem.workspace_elements_per_member();
  Offset blocks = most_grid_blocks;
  if (elements > 0) {
    const bool is_usable = context.workspace != nullptr &&
                           reinterpret_cast<std::uintptr_t>(context.workspace) % sizeof(T) == 0;
    const std::size_t given = is_usable ? context.workspace_bytes : 0;
    blocks = std::min(blocks, static_cast<Offset>(given / sizeof(T)) / elements);
    if (blocks == 0) {
      throw Failure(StatusCode::invalid_argument,
                    "expected a workspace of at least " + std::to_string(elements * sizeof(T)) +
                        " bytes, aligned as an element (see qr_workspace_bytes), got " +
                        std::to_string(given));
    }
  }
  if (run_tiled<T>(problem, static_cast<int>(blocks), limits, context)) return;
  launch_block_per_member(UnstagedQr<T>{problem, static_cast<T*>(context.workspace), elements},
                          members_of(problem.batch), context, static_cast<int>(blocks));
}

template <class T>
void run(const QrProblem& problem, const Context& context) {
  const DeviceLimits limits = query_limits(context.device.index);
  if (!is_resident(problem.a)) return run_in_memory<T>(problem, limits, context);
  with_size_class<T>(std::max(problem.a.rows, problem.a.columns), [&]<class Class>(Class) {
    const Batch& batch = problem.batch;
    auto a_tile = SharedTile<T>::like(problem.a);
    auto r_tile = SharedTile<T>::like(problem.r);
    auto q_tile = SharedTile<T>::like(problem.q);
    auto tau_tile = SharedTile<T>::like(problem.tau);
    auto largest = std::max({a_tile, r_tile, q_tile}, [](const auto& left, const auto& right) {
      return left.member_stride < right.member_stride;
    });
    const auto [members, threads, shared_bytes] =
        shape_resident_block<Class>(limits, largest, tau_tile);
    a_tile.byte_offset = r_tile.byte_offset = q_tile.byte_offset = largest.byte_offset;
    const ResidentQr<T, Class> kernel{{batch, 0, members},
                                      a_tile,
                                      r_tile,
                                      q_tile,
                                      tau_tile,
                                      {problem.a, batch, a_tile, members},
                                      {problem.r, batch, r_tile, members},
                                      {problem.q, batch, q_tile, members},
                                      {problem.tau, batch, tau_tile, members},
                                      problem.a.rows,
                                      problem.a.columns,
                                      problem.r.rows,
                                      problem.q.columns,
                                      problem.tau.data != nullptr};
    launch_staged(kernel, threads, shared_bytes, context);
  });
}

}  // namespace manymat::MANYMAT_TARGET
