#pragma once

/// Half-precision elements, which are only stored: arithmetic is in float32.

#include "algorithms/complex.hpp"
#include "manymat/view.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
concept Half = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

/// The type that sums of a T's products are kept in.
template <class T>
using SumOf = std::conditional_t<Half<T>, float, T>;

// The two conversions are on unsigned 32-bit `Bits` and as many `Floats`, scalars or packs. No step
// meets a subnormal float, so flushing those to zero has no effect.

template <Half H, class Floats, class Bits>
MANYMAT_KERNEL_CODE Floats widen_bits(Bits half) {
  if constexpr (std::same_as<H, BFloat16>) {
    return __builtin_bit_cast(Floats, half << 16);
  } else {
    constexpr std::uint32_t rebias = 112U << 23;
    const Bits size = (half & 0x7FFFU) << 13;
    const Bits normal = size + (size >= 0x7C00U << 13 ? 2 * rebias : rebias);
    // A subnormal half is what it adds to the smallest normal one.
    const Floats subnormal = __builtin_bit_cast(Floats, size + (113U << 23)) - 0x1p-14F;
    const Bits bits = size < 1U << 23 ? __builtin_bit_cast(Bits, subnormal) : normal;
    return __builtin_bit_cast(Floats, bits | (half & 0x8000U) << 16);
  }
}

/// To the nearest, and of two the even one.
template <Half H, class Bits, class Floats>
MANYMAT_KERNEL_CODE Bits round_to_bits(Floats x) {
  const auto bits = __builtin_bit_cast(Bits, x);
  const Bits size = bits & 0x7FFFFFFFU;
  const auto shortened = [&](int dropped) MANYMAT_INLINE_LAMBDA {
    return (size + ((1U << (dropped - 1)) - 1) + (size >> dropped & 1U)) >> dropped;
  };
  Bits half;
  if constexpr (std::same_as<H, BFloat16>) {
    half = shortened(16);
  } else {
    // Adding a half leaves a subnormal result in the last bits, rounded.
    const Bits subnormal =
        __builtin_bit_cast(Bits, __builtin_bit_cast(Floats, size) + 0.5F) - (126U << 23);
    half = size < 113U << 23 ? subnormal : shortened(13) - (112U << 10);
    half = half > 0x7C00U ? Bits{} + 0x7C00U : half;
  }
  half = size > 0x7F800000U ? Bits{} + 0x7FFFU : half;
  return half | (bits >> 16 & 0x8000U);
}

template <class T>
MANYMAT_KERNEL_CODE SumOf<T> widened(T x) {
#ifdef MANYMAT_HAS_FLOAT16
  if constexpr (std::same_as<T, Float16>) {
    return widen_float16(x.bits);
  } else
#endif
      if constexpr (Half<T>) {
    return widen_bits<T, float>(std::uint32_t{x.bits});
  } else {
    return x;
  }
}

template <class T>
MANYMAT_KERNEL_CODE T rounded_to(SumOf<T> x) {
#ifdef MANYMAT_HAS_FLOAT16
  if constexpr (std::same_as<T, Float16>) {
    return {round_to_float16(x)};
  } else
#endif
      if constexpr (Half<T>) {
    return {static_cast<std::uint16_t>(round_to_bits<T, std::uint32_t>(x))};
  } else {
    return x;
  }
}

}  // namespace manymat::MANYMAT_TARGET
