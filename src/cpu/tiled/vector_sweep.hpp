#pragma once

/// Substitution for one vector, which reads a triangle once, where it is and along its lines.

#include "cpu/tiled/copy.hpp"
#include "cpu/tiled/products.hpp"

namespace manymat::MANYMAT_TARGET {

/// A matrix from its last row and column. An upper triangle is then a lower one.
template <class T>
Matrix<T> backwards(Matrix<T> a, int rows, int columns) {
  return {a.address(rows - 1, columns - 1), -a.row_stride, -a.column_stride};
}

template <class T>
Offset line_stride_of(Matrix<T> a) {
  return a.column_stride == 1 ? a.row_stride : a.column_stride;
}

/// What a sweep fetches as it passes each block: the one `distance` elements further on.
struct Lookahead {
  Offset distance = 0;
  bool takes_half = false;  ///< Every other line.

  template <class T>
  MANYMAT_INLINE void fetch(const T* block, Offset line_stride) const {
    if (distance == 0) return;
    MANYMAT_UNROLL
    for (int k = 0; k < Square<T>::side; k += 2) {
      prefetch_to_second_level(block + distance + k * line_stride);
    }
    if (takes_half) return;
    MANYMAT_UNROLL
    for (int k = 1; k < Square<T>::side; k += 2) {
      prefetch_to_second_level(block + distance + k * line_stride);
    }
  }
};

/// The square, whose lines are its columns, times x.
template <class T>
MANYMAT_INLINE Run<T> multiplied(const Square<T>& square, const T* x) {
  using V = Pack<RealOf<T>>;
  // Two sums halve the wait: of even and odd terms, or of x's real and imaginary parts.
  V sums[2] = {};
  MANYMAT_UNROLL
  for (int k = 0; k < Square<T>::side; ++k) {
    V& sum = sums[is_complex<T> ? 0 : k % 2];
    sum = add_product(sum, splat<V>(real_part(x[k])), square.lines[k]);
    if constexpr (is_complex<T>) sums[1] = add_product(sums[1], splat<V>(x[k].im), square.lines[k]);
  }
  if constexpr (is_complex<T>) sums[1] = times_i(sums[1]);
  return {sums[0] + sums[1], {}};
}

/// sums += a x, for `count` blocks along the lines of a from element (i, j), `step` elements apart.
/// Both layouts add the same terms in the same order.
template <bool ByRows, class T>
MANYMAT_INLINE void add_blocks(Matrix<T> a, const T* x, T* sums, int n, int i, int j, int count,
                               Offset step, Lookahead ahead) {
  constexpr int side = Square<T>::side;
  const Offset line_stride = line_stride_of(a);
  const int lines = smaller(side, n - (ByRows ? i : j));
  const T* const first_line = ByRows ? a.address(i, 0) : a.address(0, j);
  for (Offset place = ByRows ? j : i; count > 0; --count, place += step) {
    ahead.fetch(first_line + place, line_stride);
    Square<T> square;
    square.load(first_line + place, line_stride, lines, smaller<Offset>(side, n - place));
    if constexpr (ByRows) square.transpose();
    const Runs<T> total{sums + (ByRows ? i : place), 0};
    total.set(0, 0, total(0, 0) + multiplied(square, x + (ByRows ? place : j)));
  }
}

/// x = L^-1 x or U^-1 x, for a matrix with a stride of one. `x` is zero to the end of its last run,
/// `sums` is as long, and the `divisors` are in the order of the sweep.
template <class T>
[[gnu::noinline]] void sweep_vector(Traffic& traffic, const Matrix<T>& triangle, T* x, T* sums,
                                    int n, bool upper, const Divisor<T>* divisors,
                                    Lookahead ahead) {
  constexpr int side = Square<T>::side;
  const Matrix<T> a = triangle;
  const int blocks = Tiling<T>::runs(n);
  const bool by_rows = a.column_stride == 1;
  Runs<T>{sums, side}.fill_column(0, blocks);

  const int start = upper ? (blocks - 1) * side : 0;
  const int step = upper ? -side : side;
  for (int done = 0, first = start; done < blocks; ++done, first += step) {
    const int size = smaller(side, n - first);
    traffic.pace(2 * side * blocks);
    // A block of rows meets all that is solved before it, and one of columns all that comes after.
    if (by_rows) add_blocks<true>(a, x, sums, n, first, start, done, step, ahead);

    Matrix<T> corner = a.from(first, first);
    Matrix<T> part{x + first, 1, 0};
    ahead.fetch(corner.data, line_stride_of(a));
    // A line that is not aligned reaches into one more line of the cache.
    if (by_rows != upper) ahead.fetch(corner.data + side, line_stride_of(a));
    for (int k = first; k < first + size; ++k) x[k] = x[k] - sums[k];
    if (upper) {
      corner = backwards(corner, size, size);
      part = backwards(part, size, 1);
    }
    solve_row_blocks<std::min(side, Tiling<T>::height), 1>(traffic, corner, part, 0, size,
                                                           divisors);
    if (divisors != nullptr) divisors += size;

    if (!by_rows) {
      add_blocks<false>(a, x, sums, n, first + step, first, blocks - 1 - done, step, ahead);
    }
  }
}

}  // namespace manymat::MANYMAT_TARGET
