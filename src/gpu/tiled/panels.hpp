#pragma once

/// How the tiled kernels cut a member into panels, and share it among threads.

#include <algorithm>

#include "gpu/unstaged.hpp"

namespace manymat::MANYMAT_TARGET {

/// The threads for a kernel that gives each row of `a` one, or zero if the card has no room for
/// them.
template <int MostThreads = most_block_threads, class SharedBytes>
int threads_for_rows(const Operand& a, const DeviceLimits& limits, SharedBytes shared_bytes) {
  const auto fits = [&](int threads) {
    return threads <= MostThreads && shared_bytes(threads) <= limits.shared_bytes;
  };
  if (a.elements() == 0 || a.rows > MostThreads) return 0;
  int threads = pieces(a.rows, limits.wave_size) * limits.wave_size;
  if (!fits(threads)) return 0;
  // A wide member has work for more, outside its panels.
  while (2 * threads < a.columns && fits(threads + limits.wave_size)) threads += limits.wave_size;
  return threads;
}

/// Calls `visit(first, width)` for the panels of [0, n). The short one comes first, where it has
/// nothing to its left.
template <int Width, class Visit>
MANYMAT_KERNEL_CODE void for_each_panel(int n, Visit visit) {
  MANYMAT_NO_UNROLL
  for (int first = 0, width = (n - 1) % Width + 1; first < n; first += width, width = Width) {
    visit(first, width);
  }
}

}  // namespace manymat::MANYMAT_TARGET
