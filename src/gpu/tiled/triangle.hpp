#pragma once

#include "gpu/tiled/wave_tile.hpp"

namespace manymat::MANYMAT_TARGET {

/// Rows [first, first + width) of the solution of L X = B, for one wave's share of the `columns`.
/// Rows from `top` to there are solved already, and those above `top` are zero.
template <int Down, int Width, class T>
MANYMAT_KERNEL_CODE void solve_tile(DeviceView<T> lower, bool is_unit, DeviceView<T> b,
                                    DeviceView<T> x, int top, int first, int width, int columns) {
  using V = Sum<T>;
  WaveTile<T, Down, Width> tile(columns, width);
  tile.fetch(b.down(first).transposed());
  WaveTile<T, Atom::terms, Width>(width, width).fetch(lower.from(first, first));
  tile.add(x.down(top).transposed(), lower.from(first, top), first - top);
  tile.subtract_from(b.down(first).transposed());
  tile.substitute(lower.from(first, first), [&](V diagonal) MANYMAT_INLINE_LAMBDA {
    return Divisor<V>::template of<true>(select(is_unit, one<V>(), diagonal), [](bool) {});
  });
  tile.store(x.down(first).transposed());
}

}  // namespace manymat::MANYMAT_TARGET
