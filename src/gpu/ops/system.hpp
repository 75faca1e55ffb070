#pragma once

#include "algorithms/determinant.hpp"
#include "algorithms/triangular/resident.hpp"
#include "gpu/on_chip/system.hpp"
#include "gpu/resident_inverse.hpp"
#include "gpu/shared_factors.hpp"

namespace manymat::MANYMAT_TARGET {

/// Solutions, or with no `Width` determinants. A matrix, its factors and a solution with many
/// columns take the same shared memory in turn. Up to `Width` right-hand sides are staged, and
/// eliminated with the matrix.
template <class T, class Class, int Width>
struct ResidentSystem {
  static constexpr int max_threads = resident_threads;
  static constexpr int size = Class::size;
  static constexpr int slots = Class::slots;
  static constexpr bool is_determinant = Width == 0;
  using Team = typename Class::Team;
  using Lu = EliminationOf<T, Class>;
  using Columns = FactorColumns<T, Class>;
  using Factors = SharedFactors<T, Class>;
  using Sides = RowsBeside<T, slots, std::max(Width, 1)>;

  StagedBatch staged;
  SharedTile<T> a_tile, x_tile;
  Transfer<T> a, b, x;
  SystemProblem problem;
  int pivot_rows_offset;

  MANYMAT_KERNEL_CODE void operator()() const {
    is_determinant ? staged.load(a) : staged.load(a, b);
    MANYMAT_NO_UNROLL
    for (int turn = 0; turn < Class::turns; ++turn) serve_member(member_of_turn<Class>(turn));
    if (!is_determinant) staged.store(x);
  }

 private:
  [[nodiscard]] MANYMAT_KERNEL_CODE int order() const { return Class::order(problem.a.rows); }
  [[nodiscard]] MANYMAT_KERNEL_CODE bool has_few() const {
    return Width == 1 || size <= Width || problem.x.columns <= Width;
  }

  MANYMAT_KERNEL_CODE void serve_member(int member) const {
    const Team team;
    const bool is_positive = !is_determinant && problem.goal == Goal::positive_solution;
    const auto matrix = a_tile[member];
    Lu lu(team, order());
    if (is_positive) mirror_lower_triangle(team, matrix);
    load_square(team, lu.rows, matrix, order());
    Columns columns(pivot_rows_offset, matrix.data, order());
    Sides sides{};
    if (!is_determinant && has_few()) load_few(lu, sides, x_tile[member]);
    factor(lu, columns, sides, is_positive);
    if constexpr (is_determinant) {
      find_determinant(team, lu, member);
    } else {
      find_solution(team, lu, columns, sides, member);
    }
  }

  MANYMAT_KERNEL_CODE void find_solution(Team team, Lu& lu, const Columns& columns, Sides& sides,
                                         int member) const {
    const bool is_positive = problem.goal == Goal::positive_solution;
    const int failure = lu.first_failure([&](T pivot) MANYMAT_INLINE_LAMBDA {
      const bool is_usable =
          real_part(pivot) > 0 && magnitude(pivot) <= std::numeric_limits<RealOf<T>>::max();
      return is_positive ? !is_usable : magnitude(pivot) == 0;
    });
    if (team.rank() == 0) staged.write_info(problem.info, member, failure);
    if (has_few()) {
      sides.finish(lu, columns, order());
      store_few(team, lu, sides, x_tile[member], failure);
    } else if constexpr (Width > 1 && size > Width) {
      solve_many(team, lu, columns, member, failure);
    }
  }

  MANYMAT_KERNEL_CODE void mirror_lower_triangle(Team team, Matrix<T, int> matrix) const {
    MANYMAT_NO_UNROLL
    for (int i = 0; i < order(); ++i) {
      MANYMAT_NO_UNROLL
      for (int j = team.rank(); j <= i; j += Class::lanes) {
        const T entry = matrix(i, j);
        matrix.set(j, i, select(i == j, from_parts<T>(real_part(entry)), conjugate(entry)));
      }
    }
    team.sync();
  }

  /// Without exchanges, this is Cholesky's factorisation less its square roots.
  MANYMAT_KERNEL_CODE void factor(Lu& lu, Columns& columns, Sides& sides, bool is_positive) const {
    lu.start(!is_positive);
    constexpr int together = Columns::steps_per_width;
    const int widths = (order() - 1) / together + 1;
    unrolled<(size - 1) / together + 1>(widths, [&](auto number) MANYMAT_INLINE_LAMBDA {
      const int first = number * together;
      const int count = together == 1 ? 1 : smaller(together, order() - first);
      Columns::for_each_step(count, [&](int step) MANYMAT_INLINE_LAMBDA {
        const int k = first + step;
        T column[slots];
        const int row = lu.factor_column(k, size - first, column);
        if (is_determinant) return;
        columns.set_pivot_row(k, row);
        lu.for_each_row([&](int slot, int)
                            MANYMAT_INLINE_LAMBDA { columns.set_entry(slot, k, column[slot]); });
        if (has_few()) sides.follow(lu, row, column);
      });
    });
  }

  MANYMAT_KERNEL_CODE void find_determinant(Team team, const Lu& lu, int member) const {
    auto product = ScaledProduct<T>::of(lu.pivots[0]);
    MANYMAT_UNROLL
    for (int slot = 1; slot < slots; ++slot)
      product = product * ScaledProduct<T>::of(lu.pivots[slot]);
    MANYMAT_NO_UNROLL
    for (int distance = 1; distance < Class::lanes; distance *= 2) {
      const int partner = team.rank() ^ distance;
      product = product * ScaledProduct<T>{team.broadcast(product.mantissa, partner),
                                           team.broadcast(product.exponent, partner)};
    }
    product.mantissa = select(lu.is_odd_permutation(), -product.mantissa, product.mantissa);
    if (team.rank() == 0 && member < staged.members().count) {
      write_determinant(product, problem.x, problem.logarithm, staged.batch,
                        staged.members().first + member);
    }
  }

  MANYMAT_KERNEL_CODE void load_few(const Lu& lu, Sides& sides, Matrix<T, int> tile) const {
    lu.for_each_row([&](int slot, int i) MANYMAT_INLINE_LAMBDA {
      MANYMAT_UNROLL
      for (int j = 0; j < Width; ++j) {
        if (i < order() && j < problem.x.columns) sides.at[slot][j] = tile(i, j);
      }
    });
  }

  MANYMAT_KERNEL_CODE void store_few(Team team, const Lu& lu, const Sides& sides,
                                     Matrix<T, int> tile, int failure) const {
    team.sync();
    lu.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
      MANYMAT_UNROLL
      for (int j = 0; j < Width; ++j) {
        if (lu.steps[slot] == Lu::absent || j >= problem.x.columns) continue;
        tile.set(lu.steps[slot], j, select(failure != 0, not_a_number<T>(), sides.at[slot][j]));
      }
    });
  }

  MANYMAT_KERNEL_CODE void solve_many(Team team, Lu& lu, const Columns& columns, int member,
                                      int failure) const {
    const int n = order();
    const int count = problem.x.columns;
    // Only the last row and column of a class can be missing.
    const auto is_there = [&](int i) MANYMAT_INLINE_LAMBDA { return i < size - 1 || n == size; };
    auto& lines = lu.rows;
    const auto for_each_entry = [&](auto visit) MANYMAT_INLINE_LAMBDA {
      MANYMAT_UNROLL
      for (int k = 0; k < size; ++k) {
        lu.for_each_row([&](int slot, int line)
                            MANYMAT_INLINE_LAMBDA { visit(lines[slot][k], slot, line, k); });
      }
    };

    for_each_entry([&](T& entry, int slot, int, int k) MANYMAT_INLINE_LAMBDA {
      entry = is_there(k) ? columns.entry(slot, k) : T{};
    });
    block_sync();
    const Factors factors;
    lu.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
      if (lu.steps[slot] != Lu::absent)
        factors.set_row(lu.steps[slot], lines[slot], lu.pivots[slot]);
    });

    // Each lane now takes columns of b, whose rows are long enough to read from device memory.
    const BlockMembers members = staged.members();
    const auto sides = input_member<T>(problem.b, staged.batch,
                                       members.first + smaller(member, members.count - 1));
    for_each_entry([&](T& entry, int, int j, int i) MANYMAT_INLINE_LAMBDA {
      entry = is_there(i) ? sides(columns.pivot_row(i), smaller(j, count - 1)) : T{};
    });
    solve_by_columns(team, factors, lines, n);
    block_sync();
    for_each_entry([&](T& entry, int, int j, int i) MANYMAT_INLINE_LAMBDA {
      if (is_there(i) && j < count)
        x_tile[member].set(i, j, select(failure != 0, not_a_number<T>(), entry));
    });
  }
};

template <class T, class Class, int Width>
void run_resident_system(const SystemProblem& problem, const Context& context) {
  using Kernel = ResidentSystem<T, Class, Width>;
  const Batch& batch = problem.batch;
  const bool has_x = problem.right_hand_sides() > 0;
  const bool has_many = problem.right_hand_sides() > Width;
  auto a_tile = SharedTile<T>::like(problem.a);
  auto x_tile = has_x ? SharedTile<T>::like(problem.x) : SharedTile<T>{};
  int pivot_rows_offset = 0;
  const auto [members, threads, shared_bytes] = shape_resident_block_with<Class>(
      query_limits(context.device.index), [&](int start, int count) {
        const int after_a = place_tiles(start, count, a_tile);
        pivot_rows_offset =
            std::max({after_a, place_tiles(has_many ? start : after_a, count, x_tile),
                      has_many ? count * Kernel::Factors::bytes : 0});
        return pivot_rows_offset + count * Kernel::Columns::bytes;
      });
  const Kernel kernel{
      {batch, 0, members},
      a_tile,
      x_tile,
      {problem.a, batch, a_tile, members},
      has_x && !has_many ? Transfer<T>(problem.b, batch, x_tile, members) : Transfer<T>(),
      has_x ? Transfer<T>(problem.x, batch, x_tile, members) : Transfer<T>(),
      problem,
      pivot_rows_offset};
  launch_staged(kernel, threads, shared_bytes, context);
}

template <class T>
void run(const SystemProblem& problem, const Context& context) {
  if (!is_resident(problem.a)) {
    const DeviceLimits limits = query_limits(context.device.index);
    if (problem.goal == Goal::inverse)
      return run_on_chip<OnChipInverse, T, true>(problem, limits, context);
    return run_on_chip<OnChipSystem, T, false>(problem, limits, context);
  }
  if (problem.goal == Goal::inverse || problem.goal == Goal::determinant) {
    return with_size_class<T, EverySizeTuning<T>>(problem.a.rows, [&]<class Class>(Class) {
      if (problem.goal == Goal::inverse) return run_resident_inverse<T, Class>(problem, context);
      run_resident_system<T, Class, 0>(problem, context);
    });
  }
  with_size_class<T, EliminationTuning<T>>(problem.a.rows, [&]<class Class>(Class) {
    if (problem.right_hand_sides() <= 1) return run_resident_system<T, Class, 1>(problem, context);
    run_resident_system<T, Class, few_right_hand_sides>(problem, context);
  });
}

}  // namespace manymat::MANYMAT_TARGET
