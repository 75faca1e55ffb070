#pragma once

/// One member's product with SIMD along the rows of b and c, straight from the caller's memory.

#include <utility>

#include "algorithms/matmul/scaling.hpp"
#include "algorithms/matrix.hpp"
#include "algorithms/tile.hpp"
#include "cpu/group.hpp"

namespace manymat::MANYMAT_TARGET {

/// Neighbouring complex numbers as memory holds them: re, im, re, im.
template <class V>
struct ComplexRun {
  V parts;
};

template <class V, int... Lane>
MANYMAT_INLINE V times_i(V x, std::integer_sequence<int, Lane...> /*lanes*/) {
  using Bits = IndexOf<V>;
  const V signs = {static_cast<LaneOf<V>>(Lane % 2 == 0 ? -0.0 : 0.0)...};
  return (V)((Bits)__builtin_shufflevector(x, x, (Lane ^ 1)...) ^ (Bits)signs);
}

/// c + a b. In a tile, the compiler makes i b once for all rows.
template <class V>
MANYMAT_INLINE ComplexRun<V> add_product(ComplexRun<V> c, Complex<V> a, ComplexRun<V> b) {
  constexpr auto lanes = std::make_integer_sequence<int, pack_lanes<LaneOf<V>>>{};
  return {c.parts + a.re * b.parts + a.im * times_i(b.parts, lanes)};
}

template <class T>
MANYMAT_INLINE Packed<T> in_every_lane(T x) {
  using V = Pack<RealOf<T>>;
  return from_parts<Packed<T>>(splat<V>(real_part(x)), splat<V>(imaginary_part(x)));
}

template <class T>
using RowMajor = Matrix<T, Offset, Constant<1>>;

/// `Width` packs of each row, the last of which may be cut short.
template <class T, int Width>
struct RowPacks {
  using V = Pack<RealOf<T>>;
  using Value = std::conditional_t<is_complex<T>, ComplexRun<V>, V>;
  static constexpr int elements = pack_bytes / sizeof(T);

  RowMajor<T> matrix;
  PackPrefix last;

  MANYMAT_INLINE Value operator()(int i, int j) const {
    const T* const from = matrix.address(i, j * elements);
    return Value{j + 1 < Width ? load_unaligned<V>(from) : (V)last.load(from)};
  }

  MANYMAT_INLINE void set(int i, int j, Value x) const {
    T* const to = matrix.address(i, j * elements);
    if (j + 1 < Width) return store_unaligned(to, x);
    last.store(to, __builtin_bit_cast(FloatPack, x));
  }
};

/// Calls `multiply(height, width, row, column, last)` for the tiles of an m x n product, whose widths
/// are in packs. Tiles are as even as can be, since a sliver keeps too few sums in flight.
template <class T>
class RowTiling {
 public:
  static constexpr int tallest = 4;
  static constexpr int widest = pack_registers == 32 ? 4 : 4 - parts_of<T>;
  static constexpr int elements = pack_bytes / sizeof(T);

  RowTiling(int m, int n)
      : m_(m), n_(n), height_(even_share(m, tallest)),
        width_(even_share((n + elements - 1) / elements, widest)) {}

  template <class Multiply>
  MANYMAT_INLINE void for_each(Multiply multiply) const {
    for (int column = 0; column < n_; column += width_ * elements) {
      const int columns = smaller(n_ - column, width_ * elements);
      const int packs = (columns + elements - 1) / elements;
      const PackPrefix last((columns - (packs - 1) * elements) * static_cast<int>(sizeof(T)));
      with_size<widest>(packs, [&](auto width) MANYMAT_INLINE_LAMBDA {
        for (int row = 0; row < m_; row += height_) {
          with_size<tallest>(smaller(m_ - row, height_), [&](auto height) MANYMAT_INLINE_LAMBDA {
            multiply(height, width, row, column, last);
          });
        }
      });
    }
  }

 private:
  static int even_share(int total, int most) {
    const int pieces = (total + most - 1) / most;
    return (total + pieces - 1) / pieces;
  }

  int m_, n_, height_, width_;
};

/// c = alpha a b + beta c. The strides of a are free.
template <class T>
void multiply_by_rows(Traffic& traffic, const RowTiling<T>& tiling, Matrix<T> a, RowMajor<T> b,
                      RowMajor<T> c, int depth, const ProductScaling<T>& scaling) {
  tiling.for_each([&](auto height, auto width, int row, int column, PackPrefix last)
                      MANYMAT_INLINE_LAMBDA {
    using Packs = RowPacks<T, decltype(width)::value>;
    traffic.pace(height * width * (depth + 2));
    const Matrix<T> rows = a.from(row, 0);
    Tile<typename Packs::Value, decltype(height)::value, decltype(width)::value> tile{};
    tile.add([&](int i, int k) MANYMAT_INLINE_LAMBDA { return in_every_lane(rows(i, k)); },
             Packs{b.from(0, column), last}, depth);
    scaling.store(tile, Packs{c.from(row, column), last},
                  [](T x) MANYMAT_INLINE_LAMBDA { return in_every_lane(x); });
  });
}

}  // namespace manymat::MANYMAT_TARGET
