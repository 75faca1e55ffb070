#pragma once

/// Half-precision products whose rows are whole chunks. Loading elements one at a time would take
/// longer than multiplying them.

#include "algorithms/half.hpp"
#include "algorithms/matmul/scaling.hpp"
#include "algorithms/matrix.hpp"
#include "algorithms/tile.hpp"
#include "routing/on_chip.hpp"

namespace manymat::MANYMAT_TARGET {

/// A tile of c that is one chunk wide, with its rows spread out.
template <Half T>
struct ChunkTiles {
  static constexpr int rows = 4;
  static constexpr int columns = chunk_bytes / sizeof(T);
  using Sums = Tile<float, rows, columns>;

  int m, depth, slice, down, across;
  ProductScaling<float> scaling;

  static bool suits(const MatmulProblem& problem) {
    const auto has_chunks = [](const Operand& x) {
      return x.elements() > 0 && x.lines_are_rows() && x.columns % columns == 0;
    };
    return has_chunks(problem.a) && has_chunks(problem.b) && has_chunks(problem.c) &&
           problem.a.columns <= 32 * terms_per_slice && problem.beta.re == 0;
  }

  static ChunkTiles of(const MatmulProblem& problem) {
    const int depth = problem.a.columns;
    return {problem.c.rows,
            depth,
            depth,
            (problem.c.rows - 1) / rows + 1,
            problem.c.columns / columns,
            ProductScaling<float>::of(problem)};
  }

  template <class A, class B>
  MANYMAT_KERNEL_CODE void add(Sums& tile, A a, B b, int row, int column, int layers) const {
    MANYMAT_NO_UNROLL
    for (int first = 0; first < layers; first += columns) {
      Pairs left[rows];
      MANYMAT_UNROLL
      for (int i = 0; i < rows; ++i)
        left[i] = pairs_at(a.address(smaller(row + i * down, m - 1), first));
      MANYMAT_UNROLL
      for (int k = 0; k < columns; ++k) {
        const Pairs right = pairs_at(b.address(first + k, column * columns));
        tile.add([&](int i, int) MANYMAT_INLINE_LAMBDA { return element(left[i], k); },
                 [&](int, int j) MANYMAT_INLINE_LAMBDA { return element(right, j); }, 1);
      }
    }
  }

  MANYMAT_KERNEL_CODE void store(const ProductScaling<float>& step, const Sums& tile,
                                 Matrix<T, int> c, int row, int column) const {
    Sums scaled{};
    step.store(tile, Matrix<float, int>{&scaled.at[0][0], columns, 1});
    MANYMAT_UNROLL
    for (int i = 0; i < rows; ++i) {
      Pairs pairs{};
      MANYMAT_UNROLL
      for (int j = 0; j < columns; ++j) {
        pairs.parts[j / 2] |= std::uint32_t{rounded_to<T>(scaled.at[i][j]).bits} << j % 2 * 16;
      }
      if (row + i * down < m) pairs_at(c.address(row + i * down, column * columns)) = pairs;
    }
  }

 private:
  using Pairs = Word<chunk_bytes>;

  MANYMAT_KERNEL_CODE static Pairs& pairs_at(T* address) {
    return *reinterpret_cast<Pairs*>(address);
  }

  MANYMAT_KERNEL_CODE static float element(const Pairs& pairs, int j) {
    return widened(T{static_cast<std::uint16_t>(pairs.parts[j / 2] >> j % 2 * 16)});
  }
};

}  // namespace manymat::MANYMAT_TARGET
