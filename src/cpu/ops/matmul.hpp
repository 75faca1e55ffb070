#pragma once

#include "algorithms/matmul/scaling.hpp"
#include "cpu/fixed_group.hpp"
#include "cpu/half_product.hpp"
#include "cpu/row_product.hpp"
#include "cpu/row_sums.hpp"
#include "cpu/tiled/matmul.hpp"
#include "routing/panels.hpp"

namespace manymat::MANYMAT_TARGET {

/// Whether the rows of b and c can be runs, if need be after a quick copy of a or b.
template <class T>
bool suits_runs(const MatmulProblem& problem) {
  return (!problem.a.has_signs() || ColumnsToRows<T>::suits(problem.a)) &&
         (has_plain_rows(problem.b) || ColumnsToRows<T>::suits(problem.b)) &&
         has_plain_rows(problem.c);
}

template <class T, int M, int Depth, int N>
void multiply_fixed(const MatmulProblem& problem, const FixedWork& work, const Context& context) {
  for_each_fixed_group<T>(context, work, [&](FixedGroup<T> group) {
    auto a = group.template load<M, Depth>(problem.a);
    auto b = group.template load<Depth, N>(problem.b);
    Tile<Packed<T>, M, N> c{};
    c.add(view_of(a), view_of(b), Depth);
    group.template store<M, N>(problem.c, view_of(c));
  });
}

/// Products of the smallest square matrices and vectors. Returns false for any other.
template <class T>
bool multiply_smallest(const MatmulProblem& problem, const Work& work, const Context& context) {
  const std::array shape = {problem.c.rows, problem.a.columns, problem.c.columns};
  const int longest = std::ranges::max(shape);
  const FixedWork fixed(work, {&problem.a, &problem.b, &problem.c});
  if (longest > largest_fixed_size || !fixed.is_plain) return false;
  const auto attempt = [&]<int M, int Depth, int N>() {
    if (shape != std::array{M, Depth, N}) return false;
    multiply_fixed<T, M, Depth, N>(problem, fixed, context);
    return true;
  };
  bool is_done = false;
  Sizes<largest_fixed_size>::with(longest, [&]<int N>(Constant<N>) {
    // Past rows of 16 bytes, runs are as fast on two matrices.
    if constexpr (N <= 2 || N * sizeof(T) <= 16) is_done = attempt.template operator()<N, N, N>();
    is_done = is_done || attempt.template operator()<N, N, 1>() ||
              attempt.template operator()<1, N, N>() || attempt.template operator()<1, N, 1>() ||
              attempt.template operator()<N, 1, N>();
    // Points to or from homogeneous coordinates.
    if constexpr (N > 2) {
      is_done = is_done || attempt.template operator()<1, N, N - 1>() ||
                attempt.template operator()<1, N - 1, N>() ||
                attempt.template operator()<N - 1, N, 1>();
    }
  });
  return is_done;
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
  const bool copies_a = a.has_signs();
  const bool copies_b = !has_plain_rows(b);
  if (!suits_runs<T>(problem) || c.columns > widest_untiled || a.columns > deepest_slice ||
      (copies_a && a.rows > widest_untiled)) {
    return multiply_tiled(problem, scaling, work, context);
  }

  const ColumnsToRows<T> copy_a(a, copies_a ? a.rows : 0, a.columns);
  const ColumnsToRows<T> copy_b(b, copies_b ? b.rows : 0, b.columns);
  // Few enough at a time that all three operands keep streaming from memory.
  constexpr Offset most_copied_bytes = 2048;
  const auto copied_bytes =
      static_cast<Offset>((copy_a.elements() + copy_b.elements()) * sizeof(T));
  const Offset together =
      copied_bytes == 0 ? batch.count : larger<Offset>(most_copied_bytes / copied_bytes, 1);
  const bool is_direct = !a.indirect && !b.indirect && !c.indirect;

  const RowProduct<T> multiply(c.rows, c.columns, a.columns, scaling);
  const RangeWork range{batch.count, 1, cycles, static_cast<std::size_t>(together * copied_bytes)};
  for_each_range(context, range, [&](Offset first, Offset last, char* scratch) {
    T* const left = reinterpret_cast<T*>(scratch);
    T* const right = left + together * copy_a.elements();
    while (first < last) {
      // Members are evenly spaced up to the end of the fastest batch axis.
      const Offset on_axis = smaller(last - first, batch.extents[0] - first % batch.extents[0]);
      RowOperands<T> members{stored_member<T>(a, batch, first),
                             {b.member<T>(batch, first), b.row_stride, {}},
                             {c.member<T>(batch, first), c.row_stride, {}},
                             is_direct ? on_axis : 1,
                             a.batch_strides[0],
                             b.batch_strides[0],
                             c.batch_strides[0]};
      first += members.count;
      for (;; members.count -= together, members.step_on(together)) {
        RowOperands<T> some = members;
        some.count = smaller(members.count, together);
        if (together == 1 && members.count > 1) some.upcoming = members.next_members();
        if (copies_a) {
          some.a_step = copy_a(some.a.data, left, some.count, some.a_step);
          some.a = {left, copy_a.at(left).row_stride, 1};
        }
        if (copies_b) {
          some.b_step = copy_b(some.b.data, right, some.count, some.b_step);
          some.b = copy_b.at(right);
        }
        multiply(some);
        if (members.count <= together) break;
      }
    }
  });
}

template <class T>
void multiply(const MatmulProblem& given, const Context& context) {
  const bool is_turned = !given.c.lines_are_rows() && given.c.columns > 1;
  const MatmulProblem problem = is_turned ? transposed(given) : given;
  const int columns = problem.c.columns;
  const auto scaling = ProductScaling<T>::of(problem);
  const Work work{problem.batch,
                  {&problem.a, &problem.b, scaling.reads_c ? &problem.c : nullptr},
                  {&problem.c},
                  static_cast<double>(problem.c.elements()) * problem.a.columns};
  if (!scaling.scales && !scaling.reads_c && multiply_smallest<T>(problem, work, context)) return;
  if (RowSums<T>::suits(problem)) return RowSums<T>{problem, scaling}.run(work, context);
  if (const MatmulProblem turned = transposed(problem); RowSums<T>::suits(turned)) {
    return RowSums<T>{turned, scaling}.run(work, context);
  }
  // Interleaving pays where runs would be nearly empty, or would have to be copied first.
  const bool prefers_lanes =
      suits_runs<T>(problem) ? 4 * columns <= Run<T>::elements : columns <= 32;
  if (!prefers_lanes || !multiply_interleaved(problem, scaling, work, context)) {
    multiply_by_rows(problem, scaling, work, context);
  }
}

template <class T>
void run(const MatmulProblem& problem, const Context& context) {
  // Threads share the panels of a skinny product. The shortest rows become members themselves.
  constexpr int width = widest_untiled;
  const auto [shorter, longer] = std::minmax(problem.c.rows, problem.c.columns);
  const bool has_short_rows =
      !Half<T> && problem.c.rows == longer && problem.c.has_dense_members() &&
      problem.c.row_stride == shorter &&
      std::max(shorter, problem.a.columns) <= largest_fixed_size &&
      (problem.a.columns == shorter ||
       (std::abs(problem.a.columns - shorter) == 1 && std::min(shorter, problem.a.columns) > 1));
  if (shorter <= width && longer > 8 * width &&
      run_in_panels(problem, has_short_rows ? 1 : width,
                    [&](const MatmulProblem& part) { run<T>(part, context); })) {
    return;
  }
  if constexpr (Half<T>) {
    HalfProduct<T>(problem, multiply<float>).run(context);
  } else {
    multiply<T>(problem, context);
  }
}

}  // namespace manymat::MANYMAT_TARGET
