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

/// What a sweep fetches as it passes each block: some of the lines of the one `distance` elements
/// further on.
struct Lookahead {
  Offset distance = 0;
  int first_line = 0, line_step = 1;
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
  const Runs<T> totals{sums, 0};
  for (int block = 0; block < blocks; ++block) totals.set(0, block, Run<T>{});

  const auto block_at = [&](int step) { return upper ? blocks - 1 - step : step; };
  const auto size_of_block = [&](int block) { return smaller(side, n - block * side); };
  const Offset line_stride = line_stride_of(a);
  const auto fetch = [&](const T* block) MANYMAT_INLINE_LAMBDA {
    if (ahead.distance == 0) return;
    for (int k = ahead.first_line; k < side; k += ahead.line_step) {
      prefetch_to_second_level(block + ahead.distance + k * line_stride);
    }
  };
  // Both layouts add the same terms in the same order.
  const auto add_block = [&](int i, int j) MANYMAT_INLINE_LAMBDA {
    Square<T> square;
    fetch(a.address(i * side, j * side));
    square.load(a.address(i * side, j * side), line_stride, size_of_block(by_rows ? i : j),
                size_of_block(by_rows ? j : i));
    if (by_rows) square.transpose();
    Run<T> halves[2] = {Run<T>{}, Run<T>{}};
    MANYMAT_UNROLL
    for (int k = 0; k < side; ++k) {
      halves[k % 2] = add_product(halves[k % 2], x[j * side + k], Run<T>{square.lines[k], {}});
    }
    totals.set(0, i, totals(0, i) + (halves[0] + halves[1]));
  };
  for (int step = 0; step < blocks; ++step) {
    const int block = block_at(step);
    const int size = size_of_block(block);
    // A block of rows meets all that is solved. A block of columns, solved last, meets the rest.
    for (int other = by_rows ? 0 : step; step > 0 && other < (by_rows ? step : blocks); ++other) {
      traffic.pace(4 * side);
      add_block(block_at(by_rows ? step : other), block_at(by_rows ? other : step - 1));
    }
    Matrix<T> corner = a.from(block * side, block * side);
    fetch(corner.data);
    // A line that is not aligned reaches into one more line of the cache.
    if (by_rows != upper) fetch(corner.data + side);
    Matrix<T> part{x + block * side, 1, 0};
    for (int k = 0; k < size; ++k) part.data[k] = part.data[k] - sums[block * side + k];
    if (upper) {
      corner = backwards(corner, size, size);
      part = backwards(part, size, 1);
    }
    solve_row_blocks<std::min(side, Tiling<T>::height), 1>(traffic, corner, part, 0, size,
                                                           divisors);
    if (divisors != nullptr) divisors += size;
  }
}

}  // namespace manymat::MANYMAT_TARGET
