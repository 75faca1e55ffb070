#pragma once

/// Division and norms that hold over the whole exponent range.

#include "algorithms/complex.hpp"

namespace manymat::MANYMAT_TARGET {

/// A power of two that brings `size`, subnormal or huge, to where its square and reciprocal are
/// normal numbers with room for a sum. It is exactly 1 for ordinary sizes and for zero.
template <RealValue V>
MANYMAT_KERNEL_CODE V safe_scale(V size) {
  using Lane = LaneOf<V>;
  constexpr bool single = sizeof(Lane) == 4;
  constexpr auto limit = static_cast<Lane>(single ? 0x1p45 : 0x1p450);
  constexpr auto step = static_cast<Lane>(single ? 0x1p90 : 0x1p600);
  const V up = select(size < 1 / limit, splat<V>(step), splat<V>(1));
  return select(size > limit, splat<V>(1 / step), select(size == 0, splat<V>(1), up));
}

/// 1 / x, for an x that `safe_scale` would leave alone.
template <class V>
MANYMAT_KERNEL_CODE V reciprocal(V x) {
  if constexpr (is_complex<V>) {
    return conjugate(x) * (1 / (x.re * x.re + x.im * x.im));
  } else {
    return 1 / x;
  }
}

/// Many divisions by one number, at the price of multiplications.
template <class V>
struct Divisor {
  RealOf<V> scale;
  V inverse;

  MANYMAT_KERNEL_CODE static Divisor of(V x) {
    const RealOf<V> scale = safe_scale(magnitude(x));
    return {scale, reciprocal(x * scale)};
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE V divide(V x) const { return x * scale * inverse; }
};

}  // namespace manymat::MANYMAT_TARGET
