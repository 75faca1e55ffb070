#pragma once

#include <numbers>

#include "algorithms/value.hpp"

namespace manymat::MANYMAT_TARGET {

/// For lanes without a sign, and not subnormal. With x = 2^e m and m near 1, it is e log 2 plus
/// the series of 2 atanh((m - 1) / (m + 1)).
template <PackValue V>
MANYMAT_INLINE V natural_logarithm(V x) {
  using Lane = LaneOf<V>;
  using Bits = IndexOf<V>;
  constexpr int fraction_bits = std::numeric_limits<Lane>::digits - 1;
  constexpr Lane infinity = std::numeric_limits<Lane>::infinity();
  const auto is_ordinary = (x > 0) & (x < infinity);
  const auto bits = (Bits)select(is_ordinary, x, splat<V>(1));
  const Bits exponent = (bits - (Bits)splat<V>(std::numbers::sqrt2 / 2)) >> fraction_bits;
  const auto mantissa = (V)(bits - exponent * (LaneOf<Bits>{1} << fraction_bits));
  const V ratio = (mantissa - 1) / (mantissa + 1);
  const V square = ratio * ratio;
  V tail{};
  MANYMAT_UNROLL
  for (int power = sizeof(Lane) == 4 ? 9 : 21; power > 1; power -= 2) {
    tail = add_product(splat<V>(2.0 / power), tail, square);
  }
  const V logarithm =
      add_product(add_product(2 * ratio, ratio * square, tail),
                  __builtin_convertvector(exponent, V), splat<V>(std::numbers::ln2));
  // A constant infinity would be a masked load, which is very slow while its page is untouched.
  return select(is_ordinary, logarithm, select(x == 0, -1 / x, x));
}

}  // namespace manymat::MANYMAT_TARGET
