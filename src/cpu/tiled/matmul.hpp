#pragma once

/// A product of any size and layout, from `RowProduct`s of blocks that stay in cache.

#include "cpu/row_product.hpp"
#include "cpu/tiled/copy.hpp"
#include "cpu/tiled/products.hpp"

namespace manymat::MANYMAT_TARGET {

/// Up to this many rows or columns of c, b is best used where it is.
inline constexpr int widest_untiled = 64;

/// All rows of a block of a pass by each strip of b.
template <class T>
class TiledProduct {
 public:
  TiledProduct(ScratchPlan& plan, const MatmulProblem& problem, const ProductScaling<T>& scaling)
      : problem_(problem),
        scaling_(scaling),
        height_(even_share(problem.c.rows, tallest)),
        deepest_(smaller(problem.a.columns, deepest_slice)),
        copies_a_(problem.a.has_signs() ||
                  (!has_plain_rows(problem.a) && problem.c.columns > 2 * strip)),
        copies_b_(!has_plain_rows(problem.b) ||
                  smaller(problem.c.rows, problem.c.columns) > widest_untiled),
        copies_c_(!has_plain_rows(problem.c)),
        left_(plan.take<T>(copies_a_ ? height_ * Tiles::pitch(deepest_) : 0)),
        right_(plan.take<T>(copies_b_ ? deepest_ * strip : 0)),
        result_(plan.take<T>(copies_c_ ? height_ * strip : 0)) {}

  /// Fetches the next member meanwhile, if there is one.
  void operator()(Offset index, bool has_next, char* scratch) const {
    const auto a = input_member<T>(problem_.a, problem_.batch, index);
    const auto b = input_member<T>(problem_.b, problem_.batch, index);
    const auto c = stored_member<T>(problem_.c, problem_.batch, index);
    Fetch fetch = has_next ? fetch_of(index + 1) : Fetch{};
    for (int i = 0; i < problem_.c.rows; i += height_) {
      const int rows = smaller(height_, problem_.c.rows - i);
      const auto add_slice = [&](int k, int layers, const ProductScaling<T>& scaling) {
        const Matrix<T> left = placed(a.from(i, k), rows, layers, copies_a_,
                                      {left_.in(scratch), Tiles::pitch(deepest_), 1});
        multiply_block(left, b.from(k, 0), c.from(i, 0), rows, layers, scaling, fetch, scratch);
      };
      scaling_.for_each_slice(problem_.a.columns, deepest_slice, add_slice);
    }
  }

 private:
  using Tiles = Tiling<T>;
  static constexpr int strip = RowProduct<T>::widest * Tiles::run;
  /// The rows of a block of a, which then takes a mebibyte.
  static constexpr int tallest = (1 << 20) / (deepest_slice * sizeof(T));

  /// What is left to fetch of the next member.
  struct Fetch {
    std::array<const void*, 3> next{};
    double bytes_per_term = 0;

    void hand_share(RowOperands<T>& operands, double terms) {
      operands.upcoming_bytes = static_cast<Offset>(bytes_per_term * terms);
      if (operands.upcoming_bytes == 0) return;
      operands.upcoming = next;
      for (auto& place : next) place = static_cast<const char*>(place) + operands.upcoming_bytes;
    }
  };

  [[nodiscard]] Fetch fetch_of(Offset index) const {
    const auto& [batch, a, b, c, alpha, beta] = problem_;
    const auto [least, most] = std::minmax({a.elements(), b.elements(), c.elements()});
    // Larger members would leave the last cache before their turn. All three are fetched alike.
    constexpr Offset most_elements = (4 << 20) / sizeof(T);
    if (most > most_elements || most > 4 * least) return {};
    return {{a.member<T>(batch, index), b.member<T>(batch, index), c.member<T>(batch, index)},
            sizeof(T) * static_cast<double>(most) / static_cast<double>(c.elements()) / a.columns};
  }

  /// The block where it is, or else its copy.
  static Matrix<T> placed(InputMatrix<T> block, int rows, int columns, bool copies,
                          Matrix<T> copy) {
    if (!copies) return {const_cast<T*>(block.data), block.row_stride, block.column_stride};
    copy_matrix(block, copy, rows, columns);
    return copy;
  }

  void multiply_block(Matrix<T> a, InputMatrix<T> b, Matrix<T> c, int rows, int depth,
                      const ProductScaling<T>& scaling, Fetch& fetch, char* scratch) const {
    const int n = problem_.c.columns;
    for_each_tile_of_runs(Tiles::runs(n), RowProduct<T>::widest, [&](int first, int runs) {
      const int j = first * Tiles::run;
      const int columns = smaller(runs * Tiles::run, n - j);
      const Matrix<T> right = placed(b.from(0, j), depth, columns, copies_b_,
                                     {right_.in(scratch), runs * Tiles::run, 1});
      const Matrix<T> result = placed(as_input(c.from(0, j)), scaling.reads_c ? rows : 0, columns,
                                      copies_c_, {result_.in(scratch), strip, 1});
      RowOperands<T> operands{
          a, {right.data, right.row_stride, {}}, {result.data, result.row_stride, {}}};
      fetch.hand_share(operands, 1.0 * rows * columns * depth);
      RowProduct<T>(rows, columns, depth, scaling)(operands);
      if (copies_c_) store_matrix(result, c.from(0, j), rows, columns);
    });
  }

  const MatmulProblem& problem_;
  ProductScaling<T> scaling_;
  int height_, deepest_;
  bool copies_a_, copies_b_, copies_c_;
  ScratchPlan::Array<T> left_, right_, result_;
};

template <class T>
void multiply_tiled(const MatmulProblem& problem, const ProductScaling<T>& scaling,
                    const Work& work, const Context& context) {
  ScratchPlan plan;
  const TiledProduct<T> multiply(plan, problem, scaling);
  for_each_range(context, {problem.batch.count, 1, work.cycles_per_member<T>(), plan.bytes()},
                 [&](Offset first, Offset last, char* scratch) {
                   for (; first < last; ++first) multiply(first, first + 1 < last, scratch);
                 });
}

}  // namespace manymat::MANYMAT_TARGET
