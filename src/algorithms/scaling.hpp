#pragma once

/// Division and norms that hold over the whole exponent range.

#include "algorithms/complex.hpp"

namespace manymat::MANYMAT_TARGET {

/// Sizes between this and its reciprocal need no scaling.
template <class V>
inline constexpr auto safe_limit =
    static_cast<LaneOf<V>>(sizeof(LaneOf<V>) == 4 ? 0x1p45 : 0x1p450);

/// A power of two that brings `size`, subnormal or huge, to where its square and reciprocal are
/// normal numbers with room for a sum. It is exactly 1 for ordinary sizes and for zero. It never
/// carries a size past 1, so a dividend scaled with its divisor stays in range if the quotient is.
template <RealValue V>
MANYMAT_KERNEL_CODE V safe_scale(V size) {
  using Lane = LaneOf<V>;
  constexpr Lane limit = safe_limit<V>;
  constexpr auto step = static_cast<Lane>(sizeof(Lane) == 4 ? 0x1p90 : 0x1p600);
  const V up = select(size < 1 / step, splat<V>(step), splat<V>(limit));
  const V down = select(size > step, splat<V>(1 / step), splat<V>(1 / limit));
  return select(size > limit, down, select((size < 1 / limit) & (size != 0), up, splat<V>(1)));
}

template <class V>
MANYMAT_KERNEL_CODE Complex<V> quotient(Complex<V> a, V b) {
  return {quotient(a.re, b), quotient(a.im, b)};
}

/// 1 / x, for an x that `safe_scale` would leave alone.
template <class V>
MANYMAT_KERNEL_CODE Complex<V> reciprocal(Complex<V> x) {
  return quotient(conjugate(x), add_square(V{}, x));
}

/// Many divisions by one number, at the price of multiplications.
template <class V>
struct Divisor {
  RealOf<V> scale;
  V inverse;

  /// A zero is reported as `on_zero(mask)`, and then divides as a one does, or gives NaN.
  template <bool ZeroGivesNan = false, class OnZero>
  MANYMAT_KERNEL_CODE static Divisor of(V x, OnZero on_zero) {
    const RealOf<V> size = magnitude(x);
    Divisor scaled{splat<RealOf<V>>(1), x};
    if (any_lane((size < 1 / safe_limit<V>) | (size > safe_limit<V>))) [[unlikely]] {
      on_zero(size == 0);
      scaled = in_range(x);
      if (ZeroGivesNan) scaled.scale = select(size == 0, not_a_number<RealOf<V>>(), scaled.scale);
    }
    return {scaled.scale, reciprocal(scaled.inverse)};
  }

  template <class X>
  [[nodiscard]] MANYMAT_KERNEL_CODE X divide(X x) const {
    return inverse * (scale * x);
  }

 private:
  /// The scale, and the scaled number that is yet to be inverted.
  MANYMAT_RARE_KERNEL_CODE static Divisor in_range(V x) {
    const RealOf<V> scale = safe_scale(magnitude(x));
    const RealOf<V> size = magnitude(x * scale);
    const auto is_infinite = size > std::numeric_limits<LaneOf<V>>::max();
    return {select(is_infinite, RealOf<V>{}, scale),
            select(is_infinite | (size == 0), one<V>(), x * scale)};
  }
};

}  // namespace manymat::MANYMAT_TARGET
