#pragma once

#include "algorithms/matmul/scaling.hpp"
#include "cpu/fixed_group.hpp"
#include "cpu/row_product.hpp"

namespace manymat::MANYMAT_TARGET {

inline bool has_plain_operands(const MatmulProblem& problem) {
  return !problem.a.conjugated && !problem.a.negated && has_plain_rows(problem.b) &&
         has_plain_rows(problem.c);
}

template <class T, int N>
void multiply_fixed(const MatmulProblem& problem, const Work& work, const Context& context) {
  for_each_fixed_group<T>(context, work, [&](FixedGroup<T> group) {
    auto a = group.template load<N, N>(problem.a);
    auto b = group.template load<N, N>(problem.b);
    Tile<Packed<T>, N, N> c{};
    c.add(view_of(a), view_of(b), N);
    group.template store<N, N>(problem.c, view_of(c));
  });
}

/// A member per lane, for rows too short to fill a pack. Returns false if they do not fit.
template <class T>
bool multiply_interleaved(const MatmulProblem& problem, const ProductScaling<T>& scaling,
                          const Work& work, const Context& context) {
  const auto& [batch, a, b, c, alpha, beta] = problem;
  ScratchLayout layout(parts_of<T>);
  const Placement a_place = layout.place(a.rows, a.columns);
  const Placement b_place = layout.place(b.rows, b.columns);
  const Placement c_place = layout.place(c.rows, c.columns);
  if (!layout.fits()) return false;

  const auto load_a = plan_load<T>(a, a_place);
  const auto load_b = plan_load<T>(b, b_place);
  const auto c_plan = plan_store<T>(c, c_place);
  for_each_group<T>(context, work, layout, [&](Group<T>& group) {
    const auto left = group.load_for_reading(problem.a, load_a);
    const auto right = group.load_for_reading(problem.b, load_b);
    const auto result = scaling.reads_c ? group.load(problem.c, c_plan) : group.at(c_place);
    Traffic& team = group.team();
    scaling.for_each_slice(
        problem.a.columns, deepest_slice, [&](int k, int layers, const ProductScaling<T>& step) {
          Sizes<tile_size<T>>::for_each_tile(
              team, 0, problem.c.rows, [&](int i, auto rows) MANYMAT_INLINE_LAMBDA {
                Sizes<2>::for_each_tile(
                    team, 0, problem.c.columns, [&](int j, auto columns) MANYMAT_INLINE_LAMBDA {
                      team.pace(rows * columns * layers);
                      Tile<Packed<T>, decltype(rows)::value, decltype(columns)::value> tile{};
                      tile.add_in_slices(left.from(i, k), right.from(k, j), layers);
                      step.store(tile, result.from(i, j), in_every_lane<T>);
                    });
              });
        });
    group.store(team.output(0), c_plan);
  });
  return true;
}

template <class T>
void multiply_by_rows(const MatmulProblem& problem, const ProductScaling<T>& scaling,
                      const Work& work, const Context& context) {
  const Batch& batch = problem.batch;
  const Operand& a = problem.a;
  const Operand& b = problem.b;
  const Operand& c = problem.c;
  const double cycles = work.cycles_per_member<T>();
  using Blocked = BlockedProduct<T>;
  if (!has_plain_operands(problem) || c.columns > Blocked::side || a.columns > deepest_slice) {
    return for_each_member(context, batch.count, cycles, Blocked::scratch_bytes,
                           [&](Offset index, char* scratch) {
                             Blocked{problem, scaling}(index, reinterpret_cast<T*>(scratch));
                           });
  }

  const RowProduct<T> multiply(c.rows, c.columns, a.columns, scaling);
  const bool is_direct = !a.indirect && !b.indirect && !c.indirect;
  for_each_range(context, {batch.count, 1, cycles, 0}, [&](Offset first, Offset last, char*) {
    while (first < last) {
      // Members are evenly spaced up to the end of the fastest batch axis.
      const Offset count =
          is_direct ? smaller(last - first, batch.extents[0] - first % batch.extents[0]) : 1;
      multiply({stored_member<T>(a, batch, first),
                {b.member<T>(batch, first), b.row_stride, {}},
                {c.member<T>(batch, first), c.row_stride, {}},
                count,
                a.batch_strides[0],
                b.batch_strides[0],
                c.batch_strides[0]});
      first += count;
    }
  });
}

template <class T>
void run(const MatmulProblem& given, const Context& context) {
  MatmulProblem problem = given;
  if (!given.c.lines_are_rows() && given.c.columns > 1) {
    problem.a = given.b.transposed();
    problem.b = given.a.transposed();
    problem.c = given.c.transposed();
  }
  const int columns = problem.c.columns;
  const auto scaling = ProductScaling<T>::of(problem);
  const Work work{problem.batch,
                  {&problem.a, &problem.b, scaling.reads_c ? &problem.c : nullptr},
                  {&problem.c},
                  static_cast<double>(problem.c.elements()) * problem.a.columns};
  // Past rows of 16 bytes, runs are as fast.
  constexpr int largest_fixed = std::clamp<int>(16 / sizeof(T), 2, largest_fixed_size);
  if (columns == problem.a.rows && columns <= largest_fixed && !scaling.scales &&
      !scaling.reads_c && suits_fixed_groups(problem.batch, problem.a, {&problem.b, &problem.c})) {
    Sizes<largest_fixed>::with(columns,
                               [&](auto size) { multiply_fixed<T, size>(problem, work, context); });
    return;
  }
  // Interleaving pays where runs would be nearly empty, or would have to be copied first.
  const bool prefers_lanes =
      has_plain_operands(problem) ? 4 * columns <= Run<T>::elements : columns <= 32;
  if (!prefers_lanes || !multiply_interleaved(problem, scaling, work, context)) {
    multiply_by_rows(problem, scaling, work, context);
  }
}

}  // namespace manymat::MANYMAT_TARGET
