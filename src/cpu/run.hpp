#pragma once

/// The CPU's other way to fill a pack: with neighbouring elements of one member's row. Nothing is
/// transposed, and the other factor of each product is one element in every lane.

#include <algorithm>
#include <utility>

#include "algorithms/matrix.hpp"

namespace manymat::MANYMAT_TARGET {

/// Elements as memory holds them: for complex ones re, im, re, im. They fill whole packs, but the
/// last pack may be a narrow one.
template <class T, int Bytes = pack_bytes>
struct Run {
  static constexpr int elements = Bytes / sizeof(T);
  static constexpr int first_bytes = std::min(Bytes, pack_bytes);

  Vector<RealOf<T>, first_bytes / sizeof(RealOf<T>)> first;
  [[no_unique_address]] Run<T, Bytes - first_bytes> rest;

  MANYMAT_INLINE static Run joined(const Run<T>* packs) {
    if constexpr (Bytes > pack_bytes) {
      return {packs->first, decltype(rest)::joined(packs + 1)};
    } else {
      return *packs;
    }
  }

  MANYMAT_INLINE void split(Run<T>* packs) const {
    packs->first = first;
    if constexpr (Bytes > pack_bytes) rest.split(packs + 1);
  }
};

template <class T>
struct Run<T, 0> {};

/// The run of `function(a, b, ...)` for each pack of the runs.
template <class Function, class T, int Bytes, class... Others>
MANYMAT_INLINE Run<T, Bytes> by_packs(Function function, const Run<T, Bytes>& run,
                                      const Others&... others) {
  if constexpr (Bytes == 0) {
    return {};
  } else {
    return {function(run.first, others.first...), by_packs(function, run.rest, others.rest...)};
  }
}

template <class V>
inline constexpr auto lanes_of = std::make_integer_sequence<int, sizeof(V) / sizeof(LaneOf<V>)>{};

template <int First, class V>
MANYMAT_INLINE V negate_every_other(V x) {
  using Bits = IndexOf<V>;
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) MANYMAT_INLINE_LAMBDA {
    return (V)((Bits)x ^ (Bits)V{static_cast<LaneOf<V>>(Lane % 2 == First ? -0.0 : 0.0)...});
  }(lanes_of<V>);
}

/// Each lane takes the value of the one whose number differs in the bit `Distance`.
template <int Distance, class V>
MANYMAT_INLINE V from_partner(V x) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) MANYMAT_INLINE_LAMBDA {
    return __builtin_shufflevector(x, x, (Lane ^ Distance)...);
  }(lanes_of<V>);
}

template <class V>
MANYMAT_INLINE V times_i(V x) {
  return negate_every_other<0>(from_partner<1>(x));
}

/// `x` as every element.
template <class T>
MANYMAT_INLINE Run<T> repeated(T x) {
  using V = Pack<RealOf<T>>;
  if constexpr (is_complex<T>) {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...> lanes) MANYMAT_INLINE_LAMBDA {
      return Run<T>{__builtin_shufflevector(splat<V>(x.re), splat<V>(x.im),
                                            (Lane + Lane % 2 * lanes.size())...),
                    {}};
    }(lanes_of<V>);
  } else {
    return {splat<V>(x), {}};
  }
}

/// c + a b, with the roundings of the scalar form. In a tile, i b is made once for all rows.
template <class T, int Bytes>
MANYMAT_INLINE Run<T, Bytes> add_product(Run<T, Bytes> c, T a, Run<T, Bytes> b) {
  const auto add = [&]<class V>(V sum, V factor) MANYMAT_INLINE_LAMBDA {
    // A narrow pack shares the broadcast of the whole ones beside it.
    const auto spread = []<class Real>(Real x) MANYMAT_INLINE_LAMBDA {
      if constexpr (sizeof(V) < Run<T, Bytes>::first_bytes) {
        return narrowed(splat<Pack<Real>>(x));
      } else {
        return splat<V>(x);
      }
    };
    sum = add_product(sum, spread(real_part(a)), factor);
    if constexpr (is_complex<T>) sum = add_product(sum, spread(a.im), times_i(factor));
    return sum;
  };
  return by_packs(add, c, b);
}

template <class T>
MANYMAT_INLINE Run<T> subtract_product(Run<T> c, T a, Run<T> b) {
  using V = Pack<RealOf<T>>;
  V sum = subtract_product(c.first, splat<V>(real_part(a)), b.first);
  if constexpr (is_complex<T>) sum = subtract_product(sum, splat<V>(a.im), times_i(b.first));
  return {sum, {}};
}

/// The conjugate of x, not yet formed.
template <class T>
struct Conjugate {
  T x;

  MANYMAT_INLINE operator T() const { return conjugate(x); }
};

template <class T>
MANYMAT_INLINE Run<T> add_product(Run<T> c, Conjugate<T> a, Run<T> b) {
  using V = Pack<RealOf<T>>;
  const V sum = add_product(c.first, splat<V>(a.x.re), b.first);
  return {subtract_product(sum, splat<V>(a.x.im), times_i(b.first)), {}};
}

template <class T, int Bytes>
MANYMAT_INLINE Run<T, Bytes> operator*(RealOf<T> a, Run<T, Bytes> b) {
  return by_packs([&](auto x) MANYMAT_INLINE_LAMBDA { return a * x; }, b);
}

template <class Real, int Bytes>
MANYMAT_INLINE auto operator*(Complex<Real> a, Run<Complex<Real>, Bytes> b) {
  return add_product(Run<Complex<Real>, Bytes>{}, a, b);
}

template <class T, int Bytes>
MANYMAT_INLINE Run<T, Bytes> operator+(Run<T, Bytes> a, Run<T, Bytes> b) {
  return by_packs([](auto x, auto y) MANYMAT_INLINE_LAMBDA { return x + y; }, a, b);
}

template <class T>
MANYMAT_INLINE Run<T> operator-(Run<T> a, Run<T> b) {
  return {a.first - b.first, {}};
}

template <class Real>
MANYMAT_INLINE Run<Complex<Real>> conjugate(Run<Complex<Real>> x) {
  return {negate_every_other<1>(x.first), {}};
}

template <class T>
MANYMAT_INLINE Run<T> select(bool condition, T if_true, Run<T> if_false) {
  return condition ? Run<T>{splat<Pack<RealOf<T>>>(real_part(if_true)), {}} : if_false;
}

template <class T>
using RowMajor = Matrix<T, Offset, Constant<1>>;

/// A number of elements as pieces of `PieceBytes`, the last of which may be cut short.
template <class T, int PieceBytes = pack_bytes>
struct RunCount {
  static constexpr int per_piece = PieceBytes / sizeof(T);

  int pieces;
  PackPrefix last;  ///< What the elements fill of their last pack.

  explicit RunCount(int elements)
      : pieces((elements + per_piece - 1) / per_piece),
        last(((elements - 1) % Run<T>::elements + 1) * static_cast<int>(sizeof(T))) {}
};

/// A caller's matrix as one column of runs.
template <class T, int Bytes>
struct RowRuns {
  using Value = Run<T, Bytes>;

  RowMajor<T> matrix;
  PackPrefix last;

  MANYMAT_INLINE Value operator()(int i, int /*j*/) const {
    using First = decltype(Value::first);
    if constexpr (Bytes > pack_bytes) {
      return {load_unaligned<First>(matrix.address(i, 0)), rest()(i, 0)};
    } else {
      Floats x;
      last.load(x, matrix.address(i, 0));
      return {(First)x, {}};
    }
  }

  [[nodiscard]] MANYMAT_INLINE RowRuns from(int i, int /*j*/) const {
    return {matrix.from(i, 0), last};
  }

  MANYMAT_INLINE void set(int i, int /*j*/, const Value& x) const {
    if constexpr (Bytes > pack_bytes) {
      store_unaligned(matrix.address(i, 0), x.first);
      rest().set(i, 0, x.rest);
    } else {
      last.store(matrix.address(i, 0), (Floats)x.first);
    }
  }

 private:
  using Floats = Vector<float, Value::first_bytes / sizeof(float)>;

  [[nodiscard]] MANYMAT_INLINE auto rest() const {
    return RowRuns<T, Bytes - pack_bytes>{matrix.from(0, Run<T>::elements), last};
  }
};

/// Whether an operand's rows can be used as runs where they are.
inline bool has_plain_rows(const Operand& operand) {
  return (operand.column_stride == 1 || operand.columns == 1) && !operand.has_signs();
}

/// The size of each of the fewest, most even pieces of `total` that are at most `most`. A sliver of
/// a tile would keep too few sums in flight.
inline int even_share(int total, int most) {
  const int pieces = (total + most - 1) / most;
  return (total + pieces - 1) / pieces;
}

}  // namespace manymat::MANYMAT_TARGET
