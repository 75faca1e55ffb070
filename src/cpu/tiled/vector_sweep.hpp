#pragma once

/// Substitution for one vector, which reads a triangle once, where it is and along its lines.
/// Rows and columns therefore round differently.

#include "cpu/tiled/copy.hpp"
#include "cpu/tiled/lanes.hpp"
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

/// Blocks of a that share their lines: `count` of them, `step` apart from `place` in each line.
template <class T>
struct BlockLine {
  static constexpr int side = Square<T>::side;
  using V = Pack<RealOf<T>>;

  const T* first_line;
  Offset line_stride;
  int lines, n;
  int place, step, count;
  Lookahead ahead;

  /// Where the lines are rows: their products with x.
  MANYMAT_INLINE Run<T> times(const T* x) {
    // The sums with x's imaginary parts are turned once, at the end.
    Square<T> sums{};
    Square<T> turned{};
    for (; count > 0; --count, place += step) {
      V factors[2] = {load_unaligned<V>(x + place)};
      if constexpr (is_complex<T>) {
        factors[1] = part_in_both_lanes<1>(factors[0]);
        factors[0] = part_in_both_lanes<0>(factors[0]);
      }
      for_each_line([&](int k, V line) MANYMAT_INLINE_LAMBDA {
        sums.lines[k] = add_product(sums.lines[k], line, factors[0]);
        if constexpr (is_complex<T>)
          turned.lines[k] = add_product(turned.lines[k], line, factors[1]);
      });
    }
    if constexpr (is_complex<T>) {
      MANYMAT_UNROLL
      for (int k = 0; k < side; ++k) sums.lines[k] += times_i(turned.lines[k]);
    }
    return sums.line_totals();
  }

  /// Where the lines are columns: totals += their multiples by x.
  MANYMAT_INLINE void add_multiples(const T* x, T* totals) {
    for (; count > 0; --count, place += step) {
      // Two sums halve the wait: of even and odd terms, or of x's real and imaginary parts.
      V sums[2] = {};
      for_each_line([&](int k, V line) MANYMAT_INLINE_LAMBDA {
        V& sum = sums[is_complex<T> ? 0 : k % 2];
        sum = add_product(sum, splat<V>(real_part(x[k])), line);
        if constexpr (is_complex<T>) sums[1] = add_product(sums[1], splat<V>(x[k].im), line);
      });
      if constexpr (is_complex<T>) sums[1] = times_i(sums[1]);
      store_unaligned(totals + place, load_unaligned<V>(totals + place) + (sums[0] + sums[1]));
    }
  }

 private:
  template <class Visit>
  MANYMAT_INLINE void for_each_line(Visit visit) const {
    ahead.fetch(first_line + place, line_stride);
    Square<T>::read(first_line + place, line_stride, lines, smaller(side, n - place), visit);
  }
};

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
    const auto blocks_from = [&](int place, int count) {
      const Offset stride = line_stride_of(a);
      return BlockLine<T>{a.data + first * stride, stride, size, n, place, step, count, ahead};
    };
    if (by_rows && done > 0) store_unaligned(sums + first, blocks_from(start, done).times(x).first);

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

    if (!by_rows) blocks_from(first + step, blocks - 1 - done).add_multiples(x + first, sums);
  }
}

}  // namespace manymat::MANYMAT_TARGET
