#pragma once

/// A real value is a scalar or a SIMD pack, and code written over values serves both. A pack's
/// lanes disagree, so data-dependent choices are selects.
///
/// Variables that hold complex values or tiles are not const: GCC keeps a const struct in memory.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "algorithms/target.hpp"

#ifdef MANYMAT_GPU
#include "gpu/platform.hpp"
#else
#include "cpu/pack.hpp"
#endif

namespace manymat::MANYMAT_TARGET {

template <int N>
using Constant = std::integral_constant<int, N>;

template <class V>
concept PackValue = !std::is_class_v<V> && !std::is_pointer_v<V> && requires(V v) { v[0]; };

template <class V>
concept RealValue = std::is_arithmetic_v<V> || PackValue<V>;

template <class V>
struct ValueTraits {
  using Real = V;
  using Lane = V;
  using Index = int;
};

template <PackValue V>
struct ValueTraits<V> {
  using Real = V;
  using Lane = std::remove_cvref_t<decltype(V{}[0])>;
  using Index = decltype(V{} < V{});
};

/// The type of a value's real part.
template <class V>
using RealOf = typename ValueTraits<V>::Real;
/// The scalar type of one lane of that part.
template <class V>
using LaneOf = typename ValueTraits<V>::Lane;
/// An integer per lane.
template <class V>
using IndexOf = typename ValueTraits<V>::Index;

/// c + a b. Each instruction set has the same for packs. Fusing is spelled out, and a CPU's
/// compiler may add none, so that all kernels of one target round alike.
template <std::floating_point T>
MANYMAT_KERNEL_CODE T add_product(T c, T a, T b) {
#if defined(__FP_FAST_FMA) || defined(__FMA__)
  return std::fma(a, b, c);
#else
  return c + a * b;
#endif
}

/// c - a b
template <std::floating_point T>
MANYMAT_KERNEL_CODE T subtract_product(T c, T a, T b) {
  return add_product(c, -a, b);
}

/// `x` in every lane.
template <RealValue V, class Scalar>
MANYMAT_KERNEL_CODE V splat(Scalar x) {
  return static_cast<LaneOf<V>>(x) - V{};  // Subtracting zero keeps the sign of -0.
}

template <class Mask, RealValue V>
MANYMAT_KERNEL_CODE V select(Mask condition, V if_true, V if_false) {
  // SSE2 cannot test 64-bit lanes for zero, which the conditional operator would ask of it.
  if constexpr (PackValue<Mask> && sizeof(Mask) == 16) {
    return (V)((condition & (Mask)if_true) | (~condition & (Mask)if_false));
  } else {
    return condition ? if_true : if_false;
  }
}

MANYMAT_KERNEL_CODE bool any_lane(bool condition) { return condition; }

template <RealValue V>
MANYMAT_KERNEL_CODE V larger(V a, V b) {
  return a > b ? a : b;
}

template <RealValue V>
MANYMAT_KERNEL_CODE V smaller(V a, V b) {
  return a < b ? a : b;
}

/// The magnitude of `magnitude` with the sign of `sign`.
template <RealValue V>
MANYMAT_KERNEL_CODE V with_sign(V magnitude, V sign) {
  if constexpr (std::is_same_v<V, float>) {
    return __builtin_copysignf(magnitude, sign);
  } else if constexpr (std::is_same_v<V, double>) {
    return __builtin_copysign(magnitude, sign);
  } else {
    using Bits = IndexOf<V>;
    const auto sign_bit = (Bits)splat<V>(-0.0);
    return (V)(((Bits)magnitude & ~sign_bit) | ((Bits)sign & sign_bit));
  }
}

template <RealValue V>
MANYMAT_KERNEL_CODE V absolute(V x) {
  return with_sign(x, V{});
}

template <std::floating_point T>
MANYMAT_KERNEL_CODE T natural_logarithm(T x) {
  return std::log(x);
}

/// Keeps the first failure: step `k`, counted from 1, where `failed` and nothing failed earlier.
template <class Index, class Mask>
MANYMAT_KERNEL_CODE void note_failure(Index& info, Mask failed, int k) {
  info = select(info == 0, select(failed, splat<Index>(k), Index{}), info);
}

}  // namespace manymat::MANYMAT_TARGET
