#pragma once

#include <numbers>

#include "algorithms/matrix.hpp"
#include "algorithms/scaling.hpp"

#ifndef MANYMAT_GPU
#include "cpu/logarithm.hpp"
#endif

namespace manymat::MANYMAT_TARGET {

/// mantissa times safe_limit to the `exponent`, so that no partial product leaves the range.
template <class V>
struct ScaledProduct {
  using Real = RealOf<V>;
  static constexpr auto base = safe_limit<V>;

  V mantissa;
  Real exponent{};

  MANYMAT_KERNEL_CODE static ScaledProduct of(V x) {
    ScaledProduct product{x};
    // Zero, infinity and NaN come here too, and stay as they are.
    const Real size = magnitude(x);
    if (any_lane((size < 1 / base) | (size > base))) [[unlikely]] {
      product = brought_into_range(x);
    }
    return product;
  }

  MANYMAT_KERNEL_CODE ScaledProduct operator*(ScaledProduct other) const {
    ScaledProduct product = of(mantissa * other.mantissa);
    product.exponent += exponent + other.exponent;
    return product;
  }

  /// The product, or with a `logarithm` its sign and the logarithm of its modulus.
  MANYMAT_KERNEL_CODE V finish(Real* logarithm) const {
    V x = mantissa + V{};  // No zero keeps a sign.
    if (logarithm == nullptr) {
      // Five steps take any mantissa to zero or infinity.
      for (int step = 0; step < 5 && any_lane(absolute(exponent) > LaneOf<V>(step)); ++step) {
        const Real factor = select(exponent > 0, splat<Real>(base), splat<Real>(1 / base));
        x = select(absolute(exponent) > LaneOf<V>(step), x * factor, x);
      }
      return x;
    }
    constexpr auto log_of_base =
        static_cast<LaneOf<V>>((sizeof(base) == 4 ? 45 : 450) * std::numbers::ln2);
    Real modulus = magnitude(x);
    V sign = from_parts<V>(select(modulus > 0, with_sign(splat<Real>(1), real_part(x)), modulus));
    if constexpr (is_complex<V>) {
      modulus = square_root(add_square(Real{}, x));
      sign = select(modulus == 0, V{}, quotient(x, modulus));
    }
    *logarithm = add_product(natural_logarithm(modulus), exponent, splat<Real>(log_of_base));
    return sign;
  }

 private:
  MANYMAT_RARE_KERNEL_CODE static ScaledProduct brought_into_range(V x) {
    ScaledProduct scaled{x};
    // Three steps are enough from the smallest subnormal number.
    MANYMAT_NO_UNROLL
    for (int step = 0; step < 3; ++step) {
      const Real size = magnitude(scaled.mantissa);
      const auto is_small = size < 1 / base;
      const auto is_large = size > base;
      scaled.mantissa =
          scaled.mantissa * select(is_large, splat<Real>(1 / base),
                                   select(is_small, splat<Real>(base), splat<Real>(1)));
      scaled.exponent +=
          select(is_large, splat<Real>(1), select(is_small, splat<Real>(-1), Real{}));
    }
    return scaled;
  }
};

/// From P A = L U, where step k exchanged rows k and `pivot_of(k)`.
template <class View, class Pivots, class V = typename View::Value>
MANYMAT_KERNEL_CODE ScaledProduct<V> determinant_of(View lu, Pivots pivot_of, int n) {
  const auto factor = [&](int k) MANYMAT_INLINE_LAMBDA {
    return select(pivot_of(k) != k, -lu(k, k), lu(k, k));
  };
  if (n == 0) return {one<V>()};
  // Nearly always nothing needs scaling, and one look at the extremes shows it.
  V plain = factor(0);
  RealOf<V> least = magnitude(plain);
  RealOf<V> most = least;
  for (int k = 1; k < n; ++k) {
    plain = plain * factor(k);
    least = smaller(smaller(magnitude(lu(k, k)), magnitude(plain)), least);
    most = larger(larger(magnitude(lu(k, k)), magnitude(plain)), most);
  }
  if (!any_lane((least < 1 / safe_limit<V>) | (most > safe_limit<V>))) [[likely]] {
    return {plain};
  }
  auto product = ScaledProduct<V>::of(factor(0));
  MANYMAT_NO_UNROLL
  for (int k = 1; k < n; ++k) product = product * ScaledProduct<V>::of(factor(k));
  return product;
}

template <class T>
MANYMAT_KERNEL_CODE void write_determinant(ScaledProduct<T> product, const Operand& result,
                                           const Operand& logarithm, const Batch& batch,
                                           Offset index) {
  *result.member<T>(batch, index) = product.finish(
      logarithm.data != nullptr ? logarithm.member<RealOf<T>>(batch, index) : nullptr);
}

}  // namespace manymat::MANYMAT_TARGET
