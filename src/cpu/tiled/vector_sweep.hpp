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

/// x = L^-1 x or U^-1 x, for an `a` with a stride of one. `x` is zero to the end of its last run,
/// `sums` is as long, and the `divisors` are in the order of the sweep.
template <class T>
[[gnu::noinline]] void sweep_vector(Traffic& traffic, Matrix<T> a, T* x, T* sums, int n, bool upper,
                                    const Divisor<T>* divisors) {
  constexpr int side = Square<T>::side;
  const int blocks = Tiling<T>::runs(n);
  const bool by_rows = a.column_stride == 1;
  const Runs<T> solution{x, 0};
  const Runs<T> totals{sums, 0};
  for (int block = 0; block < blocks; ++block) totals.set(0, block, Run<T>{});

  const auto block_at = [&](int step) { return upper ? blocks - 1 - step : step; };
  const auto size_of_block = [&](int block) { return smaller(side, n - block * side); };
  // Both layouts add the same terms in the same order.
  const auto add_block = [&](int i, int j) MANYMAT_INLINE_LAMBDA {
    Square<T> square;
    square.load(a.address(i * side, j * side), by_rows ? a.row_stride : a.column_stride,
                size_of_block(by_rows ? i : j), size_of_block(by_rows ? j : i));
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
    solution.set(0, block, solution(0, block) - totals(0, block));
    Matrix<T> corner = a.from(block * side, block * side);
    Matrix<T> part{x + block * side, 1, 0};
    if (upper) {
      corner = backwards(corner, size, size);
      part = backwards(part, size, 1);
    }
    solve_tiles<std::min(side, Tiling<T>::height), 1>(traffic, corner, part, 0, size, divisors);
    if (divisors != nullptr) divisors += size;
    // An infinite entry has left NaN past the end.
    std::fill(x + block * side + size, x + (block + 1) * side, T{});
  }
}

}  // namespace manymat::MANYMAT_TARGET
