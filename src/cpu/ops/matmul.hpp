#pragma once

#include "algorithms/matmul/scaling.hpp"
#include "cpu/group.hpp"
#include "cpu/row_product.hpp"

namespace manymat::MANYMAT_TARGET {

inline double multiply_adds(const MatmulProblem& problem) {
  return static_cast<double>(problem.c.elements()) * problem.a.columns;
}

/// A member per lane, for rows too short to fill a pack. Returns false if they do not fit.
template <class T>
bool multiply_interleaved(const MatmulProblem& problem, const Context& context) {
  const auto& [batch, a, b, c, alpha, beta] = problem;
  ScratchLayout layout(parts_of<T>);
  const Placement a_place = layout.place(a.rows, a.columns);
  const Placement b_place = layout.place(b.rows, b.columns);
  const Placement c_place = layout.place(c.rows, c.columns);
  if (!layout.fits()) return false;

  const auto scaling = ProductScaling<T>::of(problem);
  const auto load_a = plan_load<T>(a, a_place);
  const auto load_b = plan_load<T>(b, b_place);
  const auto c_plan = plan_store<T>(c, c_place);
  const GroupWork work{batch, {&a, &b, scaling.reads_c ? &c : nullptr}, {&c}, layout, multiply_adds(problem)};
  for_each_group<T>(context, work, [&](Group<T>& group) {
    const auto left = group.load(problem.a, load_a);
    const auto right = group.load(problem.b, load_b);
    const auto result = scaling.reads_c ? group.load(problem.c, c_plan) : group.at(c_place);
    Traffic& team = group.team();
    for_each_tile<tile_size<T>>(team, 0, problem.c.rows, [&](int i, auto rows) MANYMAT_INLINE_LAMBDA {
      for_each_tile<2>(team, 0, problem.c.columns, [&](int j, auto columns) MANYMAT_INLINE_LAMBDA {
        team.pace(rows * columns * problem.a.columns);
        Tile<Packed<T>, decltype(rows)::value, decltype(columns)::value> tile{};
        tile.add(left.from(i, 0), right.from(0, j), problem.a.columns);
        scaling.store(tile, result.from(i, j), in_every_lane<T>);
      });
    });
    group.store(team.output(0), c_plan);
  });
  return true;
}

/// Whether the kernel can read or write rows of this operand where they are.
inline bool has_plain_rows(const Operand& operand) {
  return (operand.column_stride == 1 || operand.columns == 1) && !operand.conjugated &&
         !operand.negated;
}

/// One member in blocks that stay in cache, copying those that the kernel cannot use in place.
template <class T>
struct BlockedProduct {
  static constexpr int side = 64;
  static constexpr int deepest = 256;

  const MatmulProblem& problem;
  ProductScaling<T> scaling;

  [[nodiscard]] std::size_t scratch_bytes() const { return (2 * deepest + side) * side * sizeof(T); }

  void operator()(Traffic& traffic, Offset index, T* scratch) const {
    const auto a = input_member<T>(problem.a, problem.batch, index);
    const auto b = input_member<T>(problem.b, problem.batch, index);
    const auto c = output_member<T>(traffic.output(0), problem.batch, index);
    const int m = problem.c.rows;
    const int n = problem.c.columns;
    const int depth = problem.a.columns;
    ProductScaling<T> step = scaling;
    for (int k = 0; k == 0 || k < depth; k += deepest) {
      const int layers = smaller(deepest, depth - k);
      for (int j = 0; j < n; j += side) {
        const int columns = smaller(side, n - j);
        RowMajor<T> right{const_cast<T*>(b.from(k, j).data), b.row_stride, {}};
        if (!has_plain_rows(problem.b) || n > side) {
          right = {scratch, columns, {}};
          fill(traffic, right, layers, columns, b.from(k, j));
        }
        for (int i = 0; i < m; i += side) {
          multiply_block(traffic, a.from(i, k), right, c.from(i, j), smaller(side, m - i), columns,
                         layers, step, scratch + deepest * side);
        }
      }
      step.beta = one<T>();
      step.reads_c = true;
    }
  }

 private:
  void multiply_block(Traffic& traffic, InputMatrix<T> a, RowMajor<T> b, Matrix<T> c, int m, int n,
                      int depth, const ProductScaling<T>& step, T* scratch) const {
    Matrix<T> left{const_cast<T*>(a.data), a.row_stride, a.column_stride};
    if (a.conjugated || a.negated) {
      left = {scratch, depth, 1};
      fill(traffic, left, m, depth, a);
    }
    const RowTiling<T> tiling(m, n);
    if (has_plain_rows(problem.c)) {
      return multiply_by_rows(traffic, tiling, left, b, {c.data, c.row_stride, {}}, depth, step);
    }
    const RowMajor<T> result{scratch + deepest * side, n, {}};
    if (step.reads_c) fill(traffic, result, m, n, c);
    multiply_by_rows(traffic, tiling, left, b, result, depth, step);
    fill(traffic, c, m, n, result);
  }
};

template <class T>
Status run(const MatmulProblem& given, const Context& context) {
  MatmulProblem problem = given;
  if (!given.c.lines_are_rows() && given.c.columns > 1) {
    problem.a = given.b.transposed();
    problem.b = given.a.transposed();
    problem.c = given.c.transposed();
  }
  const Operand& a = problem.a;
  const Operand& b = problem.b;
  const Operand& c = problem.c;
  const bool is_plain = !a.conjugated && !a.negated && has_plain_rows(b) && has_plain_rows(c);
  static const int narrow = getenv("K_NARROW") ? atoi(getenv("K_NARROW")) : 16;
  const bool prefers_lanes = c.columns * static_cast<Offset>(sizeof(T)) <= narrow || (!is_plain && c.columns <= 16);
  if (prefers_lanes && multiply_interleaved<T>(problem, context)) return {};

  const BlockedProduct<T> blocked{problem, ProductScaling<T>::of(problem)};
  const bool is_one_block = is_plain && c.columns <= blocked.side && a.columns <= blocked.deepest;
  const RowTiling<T> tiling(c.rows, c.columns);
  const bool reads_c = blocked.scaling.reads_c;
  const TrafficPlan plan(problem.batch, sizeof(T), 1, {&a, &b, reads_c ? &c : nullptr}, {&c});
  const double cycles = 30 + (multiply_adds(problem) * parts_of<T> + 4.0 * c.elements()) * sizeof(T) / pack_bytes * parts_of<T>;
  const std::size_t scratch_bytes = plan.scratch_bytes + (is_one_block ? 0 : blocked.scratch_bytes());
  for_each_range(context, {problem.batch.count, 1, cycles, scratch_bytes},
                 [&](Offset begin, Offset end, char* scratch) {
    Traffic traffic(plan, scratch);
    traffic.for_each_round(begin, end, [&](Offset first, Offset last) {
      for (Offset index = first; index < last; ++index) {
        if (!is_one_block) {
          blocked(traffic, index, reinterpret_cast<T*>(scratch + plan.scratch_bytes));
          continue;
        }
        multiply_by_rows<T>(traffic, tiling, output_member<T>(a, problem.batch, index),
                            {b.member<T>(problem.batch, index), b.row_stride, {}},
                            {traffic.output(0).member<T>(problem.batch, index), c.row_stride, {}},
                            a.columns, blocked.scaling);
      }
    });
  });
  return {};
}

}  // namespace manymat::MANYMAT_TARGET
