#pragma once

#include <bit>

#include "gpu/tiled/wave_tile.hpp"

namespace manymat::MANYMAT_TARGET {

/// A = L L^H, left-looking. Waves take the tiles of a panel in turn, so their number changes no
/// bit.
template <class T>
struct TiledCholesky {
  /// Complex tiles of this width take twice the registers, and halve the reads.
  static constexpr int widest = 32;
  static constexpr int most_threads = most_block_threads * panel_width<T> / widest;

  CholeskyProblem problem;

  MANYMAT_KERNEL_CODE void operator()(BlockTeam& team, Offset index) const {
    const int n = problem.a.rows;
    const auto a = DeviceView<T>::input(problem.a, problem.batch, index);
    const auto factor = DeviceView<T>::output(problem.factor, problem.batch, index);
    int info = 0;
    for_each_panel<widest>(n, [&](int first, int width) MANYMAT_INLINE_LAMBDA {
      const auto right = factor.conjugated().down(first);
      MANYMAT_NO_UNROLL
      for (int top = first; top < n; top += block_size()) {
        const int row = top + wave_start();
        WaveTile<T, Atom::terms, widest> tile(n - row, width);
        if (row < n) {
          tile.fetch(a.from(row, first));
          tile.add(factor.down(row), right, first);
          tile.subtract_from(a.from(row, first));
        }
        if (row == first) {
          tile.factor(first, info);
          tile.store(factor.from(row, first), true);
        }
        if (top == first) block_sync();
        if (row == first || row >= n) continue;
        tile.substitute(right.right(first), [](Sum<T> root) MANYMAT_INLINE_LAMBDA {
          return Divisor<Sum<T>>{reciprocal(real_part(root)), one<Sum<T>>()};
        });
        tile.store(factor.from(row, first));
      }
      spread(factor.right(first), first, width, [](int, int) { return T{}; });
      block_sync();
    });
    info = team.max(info);
    if (info != 0) fill(team, factor, n, n, [](int, int) { return not_a_number<T>(); });
    if (team.rank() == 0) write_info(problem.info, problem.batch, index, info);
  }
};

/// Returns false, having done nothing, if the member is empty or too large.
template <class T>
bool run_tiled(const CholeskyProblem& problem, const DeviceLimits& limits, const Context& context) {
  if (problem.a.rows == 0 || !has_short_strides<T>({&problem.a, &problem.factor})) return false;
  constexpr int most_threads = TiledCholesky<T>::most_threads;
  // Waves wait while one of them factors a diagonal tile, so a member gets only as many as fill the
  // card, or as keep the members in flight within its cache.
  const int n = problem.a.rows;
  const int most = most_threads / limits.wave_size;
  const int least = is_complex<T> ? (n > 128 ? 2 : 1) : (n > (sizeof(T) == 4 ? 128 : 80) ? 4 : 1);
  const Offset filling =
      std::clamp<Offset>(Offset{limits.processors} * most / problem.batch.count, least, most);
  const int waves = std::min(static_cast<int>(std::bit_floor(static_cast<unsigned>(filling))),
                             pieces(n, limits.wave_size));
  launch_blocks<most_threads>(TiledCholesky<T>{problem}, members_of(problem.batch),
                              {most_grid_blocks, waves * limits.wave_size, common_shared_bytes},
                              context);
  return true;
}

}  // namespace manymat::MANYMAT_TARGET
