#pragma once

/// The CPU's other way to fill a pack: with neighbouring elements of one member's row. Nothing is
/// transposed, and the other factor of each product is one element in every lane.

#include <utility>

#include "algorithms/matrix.hpp"

namespace manymat::MANYMAT_TARGET {

/// Elements as memory holds them: for complex ones re, im, re, im.
template <class T>
struct Run {
  using Parts = Pack<RealOf<T>>;
  static constexpr int elements = pack_bytes / sizeof(T);

  Parts parts;
};

template <class V, int... Lane>
MANYMAT_INLINE V times_i(V x, std::integer_sequence<int, Lane...> /*lanes*/) {
  using Bits = IndexOf<V>;
  const V signs = {static_cast<LaneOf<V>>(Lane % 2 == 0 ? -0.0 : 0.0)...};
  return (V)((Bits)__builtin_shufflevector(x, x, (Lane ^ 1)...) ^ (Bits)signs);
}

/// c + a b, with the roundings of the scalar form. In a tile, i b is made once for all rows.
template <class T>
MANYMAT_INLINE Run<T> add_product(Run<T> c, T a, Run<T> b) {
  using Parts = typename Run<T>::Parts;
  if constexpr (is_complex<T>) {
    constexpr auto lanes = std::make_integer_sequence<int, pack_lanes<RealOf<T>>>{};
    return {add_product(add_product(c.parts, splat<Parts>(a.re), b.parts), splat<Parts>(a.im),
                        times_i(b.parts, lanes))};
  } else {
    return {add_product(c.parts, splat<Parts>(a), b.parts)};
  }
}

template <class T>
MANYMAT_INLINE Run<T> subtract_product(Run<T> c, T a, Run<T> b) {
  return add_product(c, -a, b);
}

template <class T>
MANYMAT_INLINE Run<T> operator*(RealOf<T> a, Run<T> b) {
  return {a * b.parts};
}

template <class Real>
MANYMAT_INLINE Run<Complex<Real>> operator*(Complex<Real> a, Run<Complex<Real>> b) {
  return add_product(Run<Complex<Real>>{}, a, b);
}

template <class T>
MANYMAT_INLINE Run<T> operator+(Run<T> a, Run<T> b) {
  return {a.parts + b.parts};
}

template <class T>
MANYMAT_INLINE Run<T> operator-(Run<T> a, Run<T> b) {
  return {a.parts - b.parts};
}

template <class T>
MANYMAT_INLINE Run<T> select(bool condition, T if_true, Run<T> if_false) {
  return condition ? Run<T>{splat<typename Run<T>::Parts>(real_part(if_true))} : if_false;
}

template <class T>
using RowMajor = Matrix<T, Offset, Constant<1>>;

/// A number of elements as whole runs and a last one that may be cut short.
template <class T>
struct RunCount {
  int runs;
  PackPrefix last;

  explicit RunCount(int elements)
      : runs((elements + Run<T>::elements - 1) / Run<T>::elements),
        last((elements - (runs - 1) * Run<T>::elements) * static_cast<int>(sizeof(T))) {}
};

/// The rows of a caller's matrix as `Width` runs each.
template <class T, int Width>
struct RowRuns {
  using Value = Run<T>;

  RowMajor<T> matrix;
  PackPrefix last;

  MANYMAT_INLINE Value operator()(int i, int j) const {
    const T* const from = matrix.address(i, j * Value::elements);
    using Parts = typename Value::Parts;
    return {j + 1 < Width ? load_unaligned<Parts>(from) : (Parts)last.load(from)};
  }

  [[nodiscard]] MANYMAT_INLINE RowRuns from(int i, int j) const {
    return {matrix.from(i, j * Value::elements), last};
  }

  MANYMAT_INLINE void set(int i, int j, Value x) const {
    T* const to = matrix.address(i, j * Value::elements);
    if (j + 1 < Width) return store_unaligned(to, x.parts);
    last.store(to, (FloatPack)x.parts);
  }
};

/// Whether an operand's rows can be used as runs where they are.
inline bool has_plain_rows(const Operand& operand) {
  return (operand.column_stride == 1 || operand.columns == 1) && !operand.conjugated &&
         !operand.negated;
}

/// The size of each of the fewest, most even pieces of `total` that are at most `most`. A sliver of
/// a tile would keep too few sums in flight.
inline int even_share(int total, int most) {
  const int pieces = (total + most - 1) / most;
  return (total + pieces - 1) / pieces;
}

}  // namespace manymat::MANYMAT_TARGET
