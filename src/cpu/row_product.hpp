#pragma once

/// Products with SIMD along the rows of b and c, straight from the caller's memory.

#include <array>

#include "algorithms/matmul/scaling.hpp"
#include "algorithms/tile.hpp"
#include "cpu/run.hpp"
#include "cpu/traffic.hpp"

namespace manymat::MANYMAT_TARGET {

/// As much of the inner dimension as keeps a block of b in cache.
inline constexpr int deepest_slice = 256;

/// Evenly spaced members of c = alpha a b + beta c. The strides of a are free.
template <class T>
struct RowOperands {
  Matrix<T> a;
  RowMajor<T> b, c;
  Offset count = 1;
  Offset a_step = 0, b_step = 0, c_step = 0;
};

template <class T>
class RowProduct {
 public:
  RowProduct(int m, int n, int depth, const ProductScaling<T>& scaling)
      : m_(m),
        n_(n),
        depth_(depth),
        width_(even_share(RunCount<T>(n).runs, widest)),
        height_(even_share(m, tallest(width_))),
        scaling_(scaling) {}

  /// Tile by tile over all the members, so that small ones share the choice of a tile's code.
  void operator()(Traffic& traffic, const RowOperands<T>& operands) const {
    for (int column = 0; column < n_; column += width_ * Run<T>::elements) {
      const RunCount<T> count(smaller(n_ - column, width_ * Run<T>::elements));
      Sizes<widest>::with(count.runs, [&](auto width) MANYMAT_INLINE_LAMBDA {
        for (int row = 0; row < m_; row += height_) {
          Sizes<tallest(width)>::with(
              smaller(m_ - row, height_), [&](auto height) MANYMAT_INLINE_LAMBDA {
                multiply_tiles<height, width>(traffic, operands, row, column, count.last);
              });
        }
      });
    }
  }

 private:
  static constexpr int widest = pack_registers == 32 ? 4 : is_complex<T> ? 2 : 3;
  static constexpr int tallest(int width) { return width * 16 <= pack_registers ? 8 : 4; }

  template <int Height, int Width>
  [[gnu::noinline]] void multiply_tiles(Traffic& traffic, const RowOperands<T>& operands, int row,
                                        int column, PackPrefix last) const {
    Matrix<T> a = operands.a.from(row, 0);
    RowRuns<T, Width> b{operands.b.from(0, column), last};
    RowRuns<T, Width> c{operands.c.from(row, column), last};
    const int depth = depth_;
    for (Offset left = operands.count; left > 0; --left) {
      traffic.pace(Height * Width * (depth + 2));
      Tile<Run<T>, Height, Width> tile{};
      tile.add_in_slices(a, b, depth);
      scaling_.store(tile, c);
      a.data += operands.a_step;
      b.matrix.data += operands.b_step;
      c.matrix.data += operands.c_step;
    }
  }

  int m_, n_, depth_, width_, height_;
  ProductScaling<T> scaling_;
};

/// One member in blocks that stay in cache, copying those that cannot be used where they are.
template <class T>
struct BlockedProduct {
  static constexpr int side = 64;
  static constexpr std::size_t scratch_bytes = sizeof(T) * (2 * deepest_slice + side) * side;

  const MatmulProblem& problem;

  void operator()(Traffic& traffic, Offset index, T* scratch) const {
    const auto a = input_member<T>(problem.a, problem.batch, index);
    const auto b = input_member<T>(problem.b, problem.batch, index);
    const auto c = stored_member<T>(traffic.output(0), problem.batch, index);
    const int m = problem.c.rows;
    const int n = problem.c.columns;
    ProductScaling<T>::of(problem).for_each_slice(
        problem.a.columns, deepest_slice, [&](int k, int layers, const ProductScaling<T>& scaling) {
          for (int j = 0; j < n; j += side) {
            const int columns = smaller(side, n - j);
            RowMajor<T> right{const_cast<T*>(b.from(k, j).data), b.row_stride, {}};
            if (!has_plain_rows(problem.b) || (n > side && m > side)) {
              right = {scratch, columns, {}};
              fill(traffic, right, layers, columns, b.from(k, j));
            }
            for (int i = 0; i < m; i += side) {
              multiply_block(traffic, a.from(i, k), right, c.from(i, j), smaller(side, m - i),
                             columns, layers, scaling, scratch + deepest_slice * side);
            }
          }
        });
  }

 private:
  void multiply_block(Traffic& traffic, InputMatrix<T> a, RowMajor<T> b, Matrix<T> c, int m, int n,
                      int depth, const ProductScaling<T>& scaling, T* scratch) const {
    Matrix<T> left{const_cast<T*>(a.data), a.row_stride, a.column_stride};
    if (a.conjugated || a.negated) {
      left = {scratch, depth, 1};
      fill(traffic, left, m, depth, a);
    }
    const RowProduct<T> multiply(m, n, depth, scaling);
    if (has_plain_rows(problem.c)) return multiply(traffic, {left, b, {c.data, c.row_stride, {}}});
    const RowMajor<T> result{scratch + deepest_slice * side, n, {}};
    if (scaling.reads_c) fill(traffic, result, m, n, c);
    multiply(traffic, {left, b, result});
    fill(traffic, c, m, n, result);
  }
};

}  // namespace manymat::MANYMAT_TARGET
