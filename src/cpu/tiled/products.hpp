#pragma once

/// The two uses of the product of tiles that factorisations and solves spend their time in.

#include "algorithms/triangular/tile_solve.hpp"
#include "cpu/tiled/tiling.hpp"

namespace manymat::MANYMAT_TARGET {

/// A left factor whose conjugation costs nothing, since it only chooses the instruction.
template <class T>
struct ConjugateMatrix {
  using Value = T;

  Matrix<T> matrix;

  MANYMAT_INLINE Conjugate<T> operator()(int i, int j) const { return {matrix(i, j)}; }
  [[nodiscard]] MANYMAT_INLINE ConjugateMatrix from(int i, int j) const {
    return {matrix.from(i, j)};
  }
};

template <class T>
MANYMAT_INLINE auto conjugated(Matrix<T> a) {
  if constexpr (is_complex<T>) {
    return ConjugateMatrix<T>{a};
  } else {
    return a;
  }
}

/// Calls `visit(first, count)` for tiles that share `runs` evenly.
template <class Visit>
MANYMAT_INLINE void for_each_tile_of_runs(int runs, int widest, Visit visit) {
  for (int first = 0; first < runs;) {
    const int rest = runs - first;
    const int count = rest == widest + 1 ? (rest + 1) / 2 : smaller(rest, widest);
    visit(first, count);
    first += count;
  }
}

template <int Width, class A, class T>
[[gnu::noinline]] void subtract_tiles(Traffic& traffic, const A& left, Runs<T> b, Runs<T> c,
                                      int rows, int depth) {
  constexpr int height = Tiling<T>::height;
  A a = left;
  for (int i = 0; i < rows; i += height) {
    traffic.pace(height * Width * (depth + 4));
    Tile<Run<T>, height, Width> tile{};
    tile.add(a.from(i, 0), b, depth);
    const Runs<T> part = c.from(i, 0);
    tile.for_each([&](int r, int j)
                      MANYMAT_INLINE_LAMBDA { part.set(r, j, part(r, j) - tile.at[r][j]); });
  }
}

/// c -= a b. Both a and c have room for whole tiles past their `rows`.
template <class A, class T>
MANYMAT_INLINE void subtract_matrix_product(Traffic& traffic, A a, Runs<T> b, Runs<T> c, int rows,
                                            int runs, int depth) {
  if (depth == 0) return;
  for_each_tile_of_runs(runs, Tiling<T>::widest, [&](int j, int count) MANYMAT_INLINE_LAMBDA {
    Sizes<Tiling<T>::widest>::with(count, [&](auto width) MANYMAT_INLINE_LAMBDA {
      subtract_tiles<width>(traffic, a, b.from(0, j), c.from(0, j), rows, depth);
    });
  });
}

/// Rows [first, last) of L X = B, in place, below rows that are solved. `divisors` stand for the
/// diagonal from `first`, and are null for a unit one. Rows that fill no tile come first, where
/// the sums are shortest.
template <int Height, int Width, class L, class X, class T>
MANYMAT_INLINE void solve_row_blocks(Traffic& traffic, L lower, X x, int first, int last,
                                     const Divisor<T>* divisors) {
  const bool unit = divisors == nullptr;
  const auto solve = [&](int row, auto height) MANYMAT_INLINE_LAMBDA {
    solve_block_row<height, Width, true>(traffic, lower, x, row, 0, Width, unit,
                                         unit ? nullptr : divisors + (row - first));
  };
  int row = first;
  for (; (last - row) % Height != 0; ++row) solve(row, Constant<1>{});
  for (; row < last; row += Height) solve(row, Constant<Height>{});
}

template <int Width, class L, class T>
[[gnu::noinline]] void solve_tiles(Traffic& traffic, const L& lower, Runs<T> x, int first, int last,
                                   const Divisor<T>* divisors) {
  solve_row_blocks<Tiling<T>::height, Width>(traffic, lower, x, first, last, divisors);
}

/// The same, for any number of runs.
template <class L, class T>
void solve_rows(Traffic& traffic, const L& lower, Runs<T> x, int first, int last, int runs,
                const Divisor<T>* divisors = nullptr) {
  for_each_tile_of_runs(runs, Tiling<T>::widest, [&](int j, int count) MANYMAT_INLINE_LAMBDA {
    Sizes<Tiling<T>::widest>::with(count, [&](auto width) MANYMAT_INLINE_LAMBDA {
      solve_tiles<width>(traffic, lower, x.from(0, j), first, last, divisors);
    });
  });
}

/// Calls `visit(first, last)` for blocks of [begin, end), the short one first.
template <class Visit>
MANYMAT_INLINE void for_each_block(int begin, int end, int size, Visit visit) {
  for (int last = begin + (end - begin - 1) % size + 1; begin < end; begin = last, last += size) {
    visit(begin, last);
  }
}

}  // namespace manymat::MANYMAT_TARGET
