#pragma once

#include "algorithms/qr/blocked.hpp"
#include "gpu/items.hpp"
#include "gpu/unstaged.hpp"

namespace manymat::MANYMAT_TARGET {

/// A thread has one column, which is too little to pay for the overlaps of a block of reflectors.
template <class T>
struct StagedApplyQ {
  static constexpr int max_threads = item_threads;

  StagedBatch staged;
  SharedTile<T> reflectors_tile, tau_tile, x_tile;
  Transfer<T> reflectors, tau, c, x;
  Items columns;
  int m, count;
  bool is_adjoint;

  MANYMAT_KERNEL_CODE void operator()() const {
    staged.load(reflectors, tau, c);
    columns.for_each(staged.members(), [&](int member, int column) MANYMAT_INLINE_LAMBDA {
      Solo solo;
      apply_q_blocked<1, 1>(solo, is_adjoint, reflectors_tile[member], tau_tile[member], m, count,
                            x_tile[member].from(0, column), 1);
    });
    staged.store(x);
  }
};

template <class T>
struct UnstagedApplyQ {
  ApplyQProblem problem;

  MANYMAT_KERNEL_CODE void operator()(Offset index, Offset column) const {
    apply_q_in_place<T, 1, 1>(problem, index, static_cast<int>(column), 1);
  }
};

template <class T>
void run(const ApplyQProblem& problem, const Context& context) {
  const DeviceLimits limits = query_limits(context.device.index);
  const auto& [batch, reflectors, tau, c, x, is_adjoint] = problem;
  if (!fits_on_chip({staged_lines<T>(reflectors), staged_lines<T>(tau), staged_lines<T>(x)},
                    limits.shared_bytes)) {
    return launch_thread_per_item(UnstagedApplyQ<T>{problem}, members_of(batch), x.columns,
                                  context);
  }

  auto reflectors_tile = SharedTile<T>::for_reading(reflectors, batch);
  auto tau_tile = SharedTile<T>::for_reading(tau, batch);
  auto x_tile = SharedTile<T>::like(x);
  const auto [members, threads] = shape_item_block(
      x.columns, static_cast<int>(std::gcd(tau.elements(), x.elements()) * sizeof(T)), limits,
      reflectors_tile, tau_tile, x_tile);
  const int shared_bytes = place_tiles(0, members, reflectors_tile, tau_tile, x_tile);
  const StagedApplyQ<T> kernel{{batch, 0, members},
                               reflectors_tile,
                               tau_tile,
                               x_tile,
                               {reflectors, batch, reflectors_tile, members},
                               {tau, batch, tau_tile, members},
                               {c, batch, x_tile, members},
                               {x, batch, x_tile, members},
                               Items(x.columns),
                               x.rows,
                               tau.columns,
                               is_adjoint};
  launch_staged(kernel, threads, shared_bytes, context);
}

}  // namespace manymat::MANYMAT_TARGET
