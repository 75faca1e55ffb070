#pragma once

#include <array>
#include <cmath>

#include "algorithms/matmul/scaling.hpp"
#include "algorithms/tile.hpp"
#include "gpu/half_product.hpp"
#include "gpu/items.hpp"
#include "gpu/long_sums.hpp"
#include "gpu/unstaged.hpp"
#include "routing/panels.hpp"

namespace manymat::MANYMAT_TARGET {

/// An m x n product in tiles of Rows x Columns. A tile's rows and columns are spread out, so that
/// neighbouring threads read neighbouring elements.
template <class T, int Rows, int Columns>
struct ProductTiles {
  using Sum = SumOf<T>;
  using Sums = Tile<Sum, Rows, Columns>;

  int m, n, depth, slice, down, across;
  ProductScaling<Sum> scaling;

  static ProductTiles of(const MatmulProblem& problem) {
    const int m = problem.c.rows;
    const int n = problem.c.columns;
    return {m, n, problem.a.columns,
            // Slices go through c, which spares registers, unless c would round them.
            Half<T> ? std::max(problem.a.columns, 1) : slice_for(problem.a.columns),
            (m + Rows - 1) / Rows, (n + Columns - 1) / Columns, ProductScaling<Sum>::of(problem)};
  }

  template <class C>
  struct Clipped {
    const ProductTiles& tiles;
    C c;
    int row, column;

    [[nodiscard]] MANYMAT_KERNEL_CODE bool has(int i, int j) const {
      return row + i * tiles.down < tiles.m && column + j * tiles.across < tiles.n;
    }
    MANYMAT_KERNEL_CODE Sum operator()(int i, int j) const {
      return has(i, j) ? widened(c(row + i * tiles.down, column + j * tiles.across)) : Sum{};
    }
    MANYMAT_KERNEL_CODE void set(int i, int j, Sum x) const {
      if (has(i, j)) c.set(row + i * tiles.down, column + j * tiles.across, rounded_to<T>(x));
    }
  };

  template <class A, class B>
  MANYMAT_KERNEL_CODE void add(Sums& tile, A a, B b, int row, int column, int layers) const {
    // Past the edge a tile repeats the last row or column, and drops the result.
    const auto add_terms = [&](int begin, int end) MANYMAT_INLINE_LAMBDA {
      tile.add(
          [&](int i, int k) MANYMAT_INLINE_LAMBDA {
            return widened(a(smaller(row + i * down, m - 1), begin + k));
          },
          [&](int k, int j) MANYMAT_INLINE_LAMBDA {
            return widened(b(begin + k, smaller(column + j * across, n - 1)));
          },
          end - begin);
    };
    if constexpr (Half<T>) {
      tile.sum_in_slices(layers, 32 * terms_per_slice, add_terms);
    } else {
      add_terms(0, layers);
    }
  }

  template <class C>
  MANYMAT_KERNEL_CODE void store(const ProductScaling<Sum>& step, const Sums& tile, C c, int row,
                                 int column) const {
    step.store(tile, Clipped<C>{*this, c, row, column});
  }
};

template <class T, class Tiles>
struct StagedMatmul {
  static constexpr int max_threads = item_threads;

  StagedBatch staged;
  SharedTile<T> a_tile, b_tile, c_tile;
  Transfer<T> a, b, old_c, c;
  Tiles tiles;
  Items items;
  FastDivisor per_tile_row;
  bool overlays;

  MANYMAT_KERNEL_CODE void operator()() const {
    staged.load(a, b, old_c);
    tiles.scaling.for_each_slice(
        tiles.depth, tiles.slice,
        [&](int k, int layers, const ProductScaling<SumOf<T>>& step) MANYMAT_INLINE_LAMBDA {
          items.for_each_round(
              staged.members(), [&](int member, int item, bool is_there) MANYMAT_INLINE_LAMBDA {
                const int row = per_tile_row.divide(item);
                const int column = item - row * tiles.across;
                typename Tiles::Sums tile{};
                const auto add = [&](auto left) MANYMAT_INLINE_LAMBDA {
                  tiles.add(tile, left, b_tile[member].from(k, 0), row, column, layers);
                };
                if (is_there) {
                  // A known stride saves an addition for each load.
                  const auto left = a_tile[member].from(0, k);
                  if (left.column_stride != 1) {
                    add(left);
                  } else {
                    add(Matrix<T, int, Constant<1>>{left.data, left.row_stride, {}});
                  }
                }
                if (overlays) block_sync();
                if (is_there) tiles.store(step, tile, c_tile[member], row, column);
              });
        });
    staged.store(c);
  }
};

template <class T>
struct UnstagedMatmul {
  MatmulProblem problem;
  ProductTiles<T, 4, 4> tiles;

  MANYMAT_KERNEL_CODE void operator()(Offset index, Offset item) const {
    const auto a = input_member<T>(problem.a, problem.batch, index);
    const auto b = input_member<T>(problem.b, problem.batch, index);
    const auto c = stored_member<T>(problem.c, problem.batch, index);
    const auto row = static_cast<int>(item / tiles.across);
    const auto column = static_cast<int>(item % tiles.across);
    tiles.scaling.for_each_slice(
        tiles.depth, tiles.slice,
        [&](int k, int layers, const ProductScaling<SumOf<T>>& step) MANYMAT_INLINE_LAMBDA {
          Tile<SumOf<T>, 4, 4> tile{};
          tiles.add(tile, a.from(0, k), b.from(k, 0), row, column, layers);
          tiles.store(step, tile, c, row, column);
        });
  }
};

template <class T>
ItemBlock shape_product_block(const MatmulProblem& problem, int items, const DeviceLimits& limits) {
  const auto& [batch, a, b, c, alpha, beta] = problem;
  const Offset common = std::gcd(std::gcd(a.elements(), b.elements()), c.elements());
  return shape_item_block(items, static_cast<int>(common * sizeof(T)), limits,
                          SharedTile<T>::for_reading(a, batch),
                          SharedTile<T>::for_reading(b, batch), SharedTile<T>::like(c));
}

template <class T, class Tiles>
void run_staged(const MatmulProblem& problem, const DeviceLimits& limits, const Context& context) {
  const auto& [batch, a, b, c, alpha, beta] = problem;
  const auto tiles = Tiles::of(problem);
  const Items items(tiles.down * tiles.across);
  auto a_tile = SharedTile<T>::for_reading(a, batch);
  auto b_tile = SharedTile<T>::for_reading(b, batch);
  auto c_tile = SharedTile<T>::like(c);
  const auto [members, threads] = shape_product_block<T>(problem, items.per_member, limits);
  // Where one step makes every tile, c takes the place of a and b, and more blocks fit.
  const bool overlays =
      members * items.per_member <= threads && tiles.depth <= tiles.slice && !tiles.scaling.reads_c;
  int shared_bytes = place_tiles(0, members, a_tile, b_tile);
  shared_bytes = std::max(shared_bytes, place_tiles(overlays ? 0 : shared_bytes, members, c_tile));
  const Transfer<T> result(c, batch, c_tile, members);
  const StagedMatmul<T, Tiles> kernel{{batch, 0, members},
                                      a_tile,
                                      b_tile,
                                      c_tile,
                                      {a, batch, a_tile, members},
                                      {b, batch, b_tile, members},
                                      tiles.scaling.reads_c ? result : Transfer<T>(),
                                      result,
                                      tiles,
                                      items,
                                      FastDivisor(tiles.across),
                                      overlays};
  launch_staged(kernel, threads, shared_bytes, context);
}

struct Shape {
  int rows, columns;
};

/// Runs the tile shape that takes the fewest issue slots, those of idle lanes included.
template <class T, Shape... Tiles>
void run_cheapest(const MatmulProblem& problem, const DeviceLimits& limits,
                  const Context& context) {
  const auto cost = [&](Shape tile) {
    constexpr int per_product = is_complex<T> ? 4 : 1;
    constexpr int per_load = sizeof(T) <= 4 ? 4 : sizeof(T) == 8 ? 3 : 12;  // Fitted on an H100.
    const int tiles =
        ((problem.c.rows - 1) / tile.rows + 1) * ((problem.c.columns - 1) / tile.columns + 1);
    const auto [members, threads] = shape_product_block<T>(problem, tiles, limits);
    const int lanes = (members * tiles + threads - 1) / threads * threads;
    return 1.0 * lanes / members *
           (tile.rows * tile.columns * per_product + (tile.rows + tile.columns) * per_load);
  };
  const std::array costs = {cost(Tiles)...};
  const std::array runs = {&run_staged<T, ProductTiles<T, Tiles.rows, Tiles.columns>>...};
  runs[std::ranges::min_element(costs) - costs.begin()](problem, limits, context);
}

template <class T>
void run_product(const MatmulProblem& problem, const Context& context) {
  const DeviceLimits limits = query_limits(context.device.index);
  const bool is_on_chip = fits_on_chip(
      {staged_lines<T>(problem.a), staged_lines<T>(problem.b), staged_lines<T>(problem.c)},
      limits.shared_bytes);
  if (suits_long_sums(problem, is_on_chip)) return run_long_sums<T>(problem, context);
  if (!is_on_chip) {
    // Only a skinny product's panels are worth more than the matrix that each of them loads again.
    const bool is_skinny = std::min(problem.c.rows, problem.c.columns) <= panel_columns &&
                           problem.a.columns <= panel_columns;
    const auto run_part = [&](const MatmulProblem& part) { run_product<T>(part, context); };
    if (is_skinny && run_in_panels(problem, panel_columns, run_part)) return;
    const auto tiles = ProductTiles<T, 4, 4>::of(problem);
    return launch_thread_per_item(UnstagedMatmul<T>{problem, tiles}, members_of(problem.batch),
                                  Offset{tiles.down} * tiles.across, context);
  }
  // Large tiles load less for each multiplication; small ones waste less at the edges.
  if constexpr (sizeof(T) == 16) {
    run_cheapest<T, Shape{1, 1}, Shape{2, 2}, Shape{3, 3}, Shape{4, 4}>(problem, limits, context);
  } else if constexpr (sizeof(T) == 8) {
    run_cheapest<T, Shape{1, 1}, Shape{2, 2}, Shape{3, 3}, Shape{4, 4}, Shape{5, 5}>(
        problem, limits, context);
  } else if constexpr (Half<T>) {
    for (const MatmulProblem& each : {problem, transposed(problem)}) {
      if (ChunkTiles<T>::suits(each)) return run_staged<T, ChunkTiles<T>>(each, limits, context);
    }
    run_cheapest<T, Shape{1, 1}, Shape{2, 2}, Shape{4, 4}>(problem, limits, context);
  } else {
    run_cheapest<T, Shape{1, 1}, Shape{2, 2}, Shape{4, 4}, Shape{5, 5}, Shape{8, 4}>(
        problem, limits, context);
  }
}

template <class T>
void run(const MatmulProblem& problem, const Context& context) {
  const bool is_small =
      std::max(problem.a.columns, std::max(problem.c.rows, problem.c.columns)) <= panel_columns;
  run_product<T>(is_small ? with_vectors_joined(problem).value_or(problem) : problem, context);
}

}  // namespace manymat::MANYMAT_TARGET
