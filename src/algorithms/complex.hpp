#pragma once

/// Complex values, and the same operations on real ones, so that each algorithm is written once.

#include "algorithms/value.hpp"

namespace manymat::MANYMAT_TARGET {

template <class V>
struct
#ifdef MANYMAT_GPU
    alignas(2 * sizeof(V))
#endif
        Complex {
  V re, im;
};

template <class V>
struct ValueTraits<Complex<V>> : ValueTraits<V> {};

template <class V>
inline constexpr bool is_complex = !std::is_same_v<V, RealOf<V>>;

template <class V>
MANYMAT_KERNEL_CODE V from_parts(RealOf<V> re, RealOf<V> im = RealOf<V>()) {
  if constexpr (is_complex<V>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class V>
MANYMAT_KERNEL_CODE V one() {
  return from_parts<V>(splat<RealOf<V>>(1));
}

template <class V>
MANYMAT_KERNEL_CODE V not_a_number() {
  const auto nan = splat<RealOf<V>>(std::numeric_limits<LaneOf<V>>::quiet_NaN());
  return from_parts<V>(nan, nan);
}

template <class V>
MANYMAT_KERNEL_CODE RealOf<V> real_part(V x) {
  if constexpr (is_complex<V>) {
    return x.re;
  } else {
    return x;
  }
}

template <class V>
MANYMAT_KERNEL_CODE RealOf<V> imaginary_part(V x) {
  if constexpr (is_complex<V>) {
    return x.im;
  } else {
    return V{};
  }
}

template <class V>
MANYMAT_KERNEL_CODE V conjugate(V x) {
  return from_parts<V>(real_part(x), -imaginary_part(x));
}

/// |re| + |im|, the measure that LAPACK pivots by.
template <class V>
MANYMAT_KERNEL_CODE RealOf<V> magnitude(V x) {
  if constexpr (is_complex<V>) {
    return absolute(x.re) + absolute(x.im);
  } else {
    return absolute(x);
  }
}

/// sum + |x|^2
template <class V>
MANYMAT_KERNEL_CODE RealOf<V> add_square(RealOf<V> sum, V x) {
  if constexpr (is_complex<V>) {
    return add_product(add_product(sum, x.re, x.re), x.im, x.im);
  } else {
    return add_product(sum, x, x);
  }
}

template <class Mask, class V>
MANYMAT_KERNEL_CODE Complex<V> select(Mask condition, Complex<V> if_true, Complex<V> if_false) {
  return {select(condition, if_true.re, if_false.re), select(condition, if_true.im, if_false.im)};
}

template <class V>
MANYMAT_KERNEL_CODE Complex<V> operator-(Complex<V> a) {
  return {-a.re, -a.im};
}

template <class V>
MANYMAT_KERNEL_CODE Complex<V> operator+(Complex<V> a, Complex<V> b) {
  return {a.re + b.re, a.im + b.im};
}

template <class V>
MANYMAT_KERNEL_CODE Complex<V> operator-(Complex<V> a, Complex<V> b) {
  return {a.re - b.re, a.im - b.im};
}

template <class V>
MANYMAT_KERNEL_CODE Complex<V> operator*(Complex<V> a, V b) {
  return {a.re * b, a.im * b};
}

template <class V>
MANYMAT_KERNEL_CODE Complex<V> operator*(V a, Complex<V> b) {
  return b * a;
}

/// c + a b
template <class V>
MANYMAT_KERNEL_CODE Complex<V> add_product(Complex<V> c, Complex<V> a, Complex<V> b) {
  return {subtract_product(add_product(c.re, a.re, b.re), a.im, b.im),
          add_product(add_product(c.im, a.re, b.im), a.im, b.re)};
}

/// c - a b
template <class V>
MANYMAT_KERNEL_CODE Complex<V> subtract_product(Complex<V> c, Complex<V> a, Complex<V> b) {
  return {add_product(subtract_product(c.re, a.re, b.re), a.im, b.im),
          subtract_product(subtract_product(c.im, a.re, b.im), a.im, b.re)};
}

template <class V>
MANYMAT_KERNEL_CODE Complex<V> operator*(Complex<V> a, Complex<V> b) {
  return add_product(Complex<V>{}, a, b);
}

}  // namespace manymat::MANYMAT_TARGET
