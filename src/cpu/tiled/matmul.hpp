#pragma once

/// A product of any size and layout, from `RowProduct`s of blocks that stay in cache.

#include "cpu/row_product.hpp"
#include "cpu/tiled/copy.hpp"
#include "cpu/tiled/products.hpp"

namespace manymat::MANYMAT_TARGET {

/// Each strip of b is copied, and all rows of a block of a pass by it.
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
        left_(plan.take<T>(copies_a_ ? height_ * Tiles::pitch(deepest_) : 0)),
        right_(plan.take<T>(deepest_ * strip)),
        result_(plan.take<T>(has_plain_rows(problem.c) ? 0 : height_ * strip)) {}

  /// Fetches the next member meanwhile, if there is one.
  void operator()(Offset index, bool has_next, char* scratch) const {
    const auto& [batch, a, b, c, alpha, beta] = problem_;
    const int runs = Tiles::runs(c.columns);
    Fetch fetch;
    if (has_next) fetch = fetch_of(index + 1);
    const auto whole_a = input_member<T>(a, batch, index);
    const auto whole_b = input_member<T>(b, batch, index);
    const auto whole_c = stored_member<T>(c, batch, index);
    for (int i = 0; i < problem_.c.rows; i += height_) {
      const int rows = smaller(height_, problem_.c.rows - i);
      scaling_.for_each_slice(
          problem_.a.columns, deepest_slice,
          [&](int k, int layers, const ProductScaling<T>& scaling) {
            Matrix<T> left{const_cast<T*>(whole_a.from(i, k).data), whole_a.row_stride,
                           whole_a.column_stride};
            if (copies_a_) {
              left = {left_.in(scratch), Tiles::pitch(deepest_), 1};
              copy_matrix(whole_a.from(i, k), left, rows, layers);
            }
            for_each_tile_of_runs(runs, RowProduct<T>::widest, [&](int first, int count) {
              const int j = first * Tiles::run;
              const int columns = smaller(count * Tiles::run, problem_.c.columns - j);
              const Matrix<T> right{right_.in(scratch), count * Tiles::run, 1};
              copy_matrix(whole_b.from(k, j), right, layers, columns);

              const Matrix<T> part = whole_c.from(i, j);
              const bool is_direct = has_plain_rows(problem_.c);
              const Matrix<T> result = is_direct ? part : Matrix<T>{result_.in(scratch), strip, 1};
              if (!is_direct && scaling.reads_c) copy_matrix(as_input(part), result, rows, columns);
              RowOperands<T> operands{
                  left, {right.data, right.row_stride, {}}, {result.data, result.row_stride, {}}};
              fetch.hand_share(operands, 1.0 * rows * columns * layers);
              RowProduct<T>(rows, columns, layers, scaling)(operands);
              if (!is_direct) store_matrix(result, part, rows, columns);
            });
          });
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
    // Larger members would leave the last cache before their turn.
    constexpr Offset most_bytes = 4 << 20;
    const auto bytes =
        static_cast<Offset>(std::max({a.elements(), b.elements(), c.elements()}) * sizeof(T));
    if (bytes > most_bytes || a.columns == 0) return {};
    return {{a.member<T>(batch, index), b.member<T>(batch, index), c.member<T>(batch, index)},
            static_cast<double>(bytes) / static_cast<double>(c.elements()) / a.columns};
  }

  const MatmulProblem& problem_;
  ProductScaling<T> scaling_;
  int height_, deepest_;
  bool copies_a_;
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
