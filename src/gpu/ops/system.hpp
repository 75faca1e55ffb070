#pragma once

#include "algorithms/cholesky/resident.hpp"
#include "algorithms/determinant.hpp"
#include "algorithms/lu/resident.hpp"
#include "algorithms/triangular/resident.hpp"
#include "gpu/resident.hpp"
#include "gpu/shared_factors.hpp"

namespace manymat::MANYMAT_TARGET {

/// One kernel serves every goal, since each copy of the factorisation takes minutes to build. The
/// matrix, its factors and a result that is as large take the same shared memory in turn.
template <class T, class Class>
struct ResidentSystem {
  static constexpr int max_threads = resident_threads;
  static constexpr int size = Class::size;
  static constexpr int slots = Class::slots;
  /// Whether a team's row of right-hand sides is enough to read straight from device memory.
  static constexpr bool is_wide = Class::lanes * sizeof(T) >= 32 && Class::lanes * slots >= 4;
  static constexpr int most_columns_by_rows = std::max(1, (size + 4) / 7);
  using Team = typename Class::Team;
  using Factors = SharedFactors<T, Class>;
  using Rows = T[slots][size];

  StagedBatch staged;
  SharedTile<T> a_tile, x_tile;
  Transfer<T> a, b, x;
  SystemProblem problem;
  int factors_offset;
  bool overlays_x;

  MANYMAT_KERNEL_CODE void operator()() const {
    staged.load(a, b);
    MANYMAT_NO_UNROLL
    for (int turn = 0; turn < Class::turns; ++turn) serve_member(member_of_turn<Class>(turn));
    staged.store(x);
  }

 private:
  MANYMAT_KERNEL_CODE void serve_member(int member) const {
    const Team team;
    const Factors factors(factors_offset);
    bool is_odd = false;
    const int failure = factor(team, factors, a_tile[member], is_odd);
    if (problem.goal == Goal::determinant) return find_determinant(team, factors, member, is_odd);
    if (team.rank() == 0) staged.write_info(problem.info, member, failure);

    for_each_line(team, [&](int, int i) MANYMAT_INLINE_LAMBDA {
      if (i < problem.a.rows) factors.invert_diagonal(i);
    });
    team.sync();
    if (problem.goal != Goal::inverse && problem.x.columns <= most_columns_by_rows) {
      solve_few(team, factors, x_tile[member], failure);
    } else {
      solve_many(team, factors, member, failure);
    }
    team.sync();
  }

  /// Calls `visit(slot, number)` for this lane's rows or columns.
  template <class Visit>
  MANYMAT_KERNEL_CODE static void for_each_line(Team team, Visit visit) {
    MANYMAT_UNROLL
    for (int slot = 0; slot < slots; ++slot) visit(slot, slot * Class::lanes + team.rank());
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE Divisions divisions() const {
    return {problem.goal != Goal::solution, problem.goal != Goal::inverse};
  }

  /// Leaves L and U, L and L^H, or for an inverse U^T and L^T. Returns `info`.
  MANYMAT_KERNEL_CODE int factor(Team team, Factors factors, Matrix<T, int> matrix,
                                 bool& is_odd) const {
    const int n = problem.a.rows;
    const bool is_positive = problem.goal == Goal::positive_solution;
    Rows rows;
    load_rows(team, rows, matrix, n, n);
    if (Class::turns == 1) block_sync();
    int positions[slots];
    int failure = 0;
    if (is_positive) {
      failure = cholesky_resident(team, rows, n);
      for_each_line(
          team, [&](int slot, int i) MANYMAT_INLINE_LAMBDA { positions[slot] = i < n ? i : -1; });
    } else {
      failure = lu_resident(team, rows, positions, n, n,
                            [&](int k, int row) MANYMAT_INLINE_LAMBDA { is_odd ^= row != k; });
    }

    for_each_line(team, [&](int slot, int i) MANYMAT_INLINE_LAMBDA {
      if (positions[slot] < 0) return;
      factors.source(positions[slot]) = i;
      if (problem.goal != Goal::inverse) factors.set_row(positions[slot], rows[slot]);
    });
    team.sync();
    if (is_positive || problem.goal == Goal::inverse) {
      for_each_line(team, [&](int slot, int) MANYMAT_INLINE_LAMBDA {
        const int end = is_positive || positions[slot] < 0 ? positions[slot] : size;
        MANYMAT_UNROLL
        for (int j = 0; j < size; ++j) {
          if (j < end)
            factors.at(j, positions[slot]) =
                select(is_positive, conjugate(rows[slot][j]), rows[slot][j]);
        }
      });
      team.sync();
    }
    return failure;
  }

  MANYMAT_KERNEL_CODE void find_determinant(Team team, Factors factors, int member,
                                            bool is_odd) const {
    ScaledProduct<T> product{};
    for_each_line(team, [&](int slot, int i) MANYMAT_INLINE_LAMBDA {
      const auto pivot = ScaledProduct<T>::of(i < problem.a.rows ? factors.at(i, i) : one<T>());
      product = slot == 0 ? pivot : product * pivot;
    });
    MANYMAT_NO_UNROLL
    for (int distance = 1; distance < Class::lanes; distance *= 2) {
      const int partner = team.rank() ^ distance;
      product = product * ScaledProduct<T>{team.broadcast(product.mantissa, partner),
                                           team.broadcast(product.exponent, partner)};
    }
    product.mantissa = select(is_odd, -product.mantissa, product.mantissa);
    if (team.rank() == 0 && member < staged.members().count) {
      write_determinant(product, problem.x, problem.logarithm, staged.batch,
                        staged.members().first + member);
    }
  }

  MANYMAT_KERNEL_CODE void solve_few(Team team, Factors factors, Matrix<T, int> sides,
                                     int failure) const {
    const int n = problem.a.rows;
    MANYMAT_NO_UNROLL
    for (int j = 0; j < problem.x.columns; ++j) {
      T column[slots];
      for_each_line(team, [&](int slot, int i) MANYMAT_INLINE_LAMBDA {
        column[slot] = sides(factors.source(smaller(i, n - 1)), j);
      });
      team.sync();
      solve_by_rows<size>(team, column, n, divisions(), factors,
                          [&](int i) MANYMAT_INLINE_LAMBDA { return factors.divisor(i); });
      for_each_line(team, [&](int slot, int i) MANYMAT_INLINE_LAMBDA {
        if (i < n) sides.set(i, j, select(failure != 0, not_a_number<T>(), column[slot]));
      });
    }
  }

  MANYMAT_KERNEL_CODE void solve_many(Team team, Factors factors, int member, int failure) const {
    const int n = problem.a.rows;
    const int columns = problem.x.columns;
    const bool inverts = problem.goal == Goal::inverse;
    // Only the last row of a class can be missing.
    const auto source = [&](int i) MANYMAT_INLINE_LAMBDA {
      return factors.source(i < size - 1 ? i : n - 1);
    };
    MANYMAT_NO_UNROLL
    for (int first = 0; first < columns; first += Class::lanes * slots) {
      Rows lines;
      const auto load = [&](auto entry) MANYMAT_INLINE_LAMBDA {
        MANYMAT_UNROLL
        for (int i = 0; i < size; ++i) {
          for_each_line(team, [&](int slot, int j) MANYMAT_INLINE_LAMBDA {
            lines[slot][i] = entry(i, smaller(first + j, columns - 1));
          });
        }
      };
      if (inverts) {
        load([](int i, int j) MANYMAT_INLINE_LAMBDA { return select(i == j, one<T>(), T{}); });
      } else if constexpr (is_wide) {
        const BlockMembers members = staged.members();
        const auto sides = input_member<T>(problem.b, staged.batch,
                                           members.first + smaller(member, members.count - 1));
        load([&](int i, int j) MANYMAT_INLINE_LAMBDA { return sides(source(i), j); });
      } else {
        load([&](int i, int j) MANYMAT_INLINE_LAMBDA { return x_tile[member](source(i), j); });
      }
      solve_by_columns(lines, n, divisions(), factors,
                       [&](int i) MANYMAT_INLINE_LAMBDA { return factors.divisor(i); });

      // The columns of an inverse's transpose have their rows exchanged afterwards. Those are
      // packed into registers, since x is about to take the factors' place.
      std::uint32_t targets[(size + 3) / 4] = {};
      MANYMAT_UNROLL
      for (int i = 0; i < size; ++i) targets[i / 4] |= (inverts ? source(i) : i) << i % 4 * 8;
      if (overlays_x)
        block_sync();
      else
        team.sync();
      const auto result = inverts ? x_tile[member].transposed() : x_tile[member];
      MANYMAT_UNROLL
      for (int i = 0; i < size; ++i) {
        const auto row = result.from(static_cast<int>(targets[i / 4] >> i % 4 * 8 & 0xFF), first);
        for_each_line(team, [&](int slot, int j) MANYMAT_INLINE_LAMBDA {
          if ((i < size - 1 || n == size) && first + j < columns) {
            row.set(0, j, select(failure != 0, not_a_number<T>(), lines[slot][i]));
          }
        });
      }
    }
  }
};

template <class T, class Class>
void run_resident(const SystemProblem& problem, const Context& context) {
  using Kernel = ResidentSystem<T, Class>;
  const Batch& batch = problem.batch;
  const bool is_determinant = problem.goal == Goal::determinant;
  const bool stages_b = problem.b.data != nullptr &&
                        (!Kernel::is_wide || problem.x.columns <= Kernel::most_columns_by_rows);
  // The smallest classes take several turns, and so cannot give their tiles away.
  const bool overlays_a = Class::turns == 1;
  const bool overlays_x = overlays_a && !stages_b;
  auto a_tile = SharedTile<T>::like(problem.a);
  auto x_tile = is_determinant ? SharedTile<T>{} : SharedTile<T>::like(problem.x);
  int factors_offset = 0;
  const auto [members, threads, shared_bytes] = shape_resident_block_with<Class>(
      query_limits(context.device.index), [&](int start, int count) {
        const int after_a = place_tiles(start, count, a_tile);
        factors_offset = overlays_a ? start : after_a;
        const int end =
            std::max(after_a, factors_offset + count / Class::turns * Kernel::Factors::bytes);
        return std::max(end, place_tiles(overlays_x ? start : end, count, x_tile));
      });
  const Kernel kernel{
      {batch, 0, members},
      a_tile,
      x_tile,
      {problem.a, batch, a_tile, members},
      stages_b ? Transfer<T>(problem.b, batch, x_tile, members) : Transfer<T>(),
      is_determinant ? Transfer<T>() : Transfer<T>(problem.x, batch, x_tile, members),
      problem,
      factors_offset,
      overlays_x};
  launch_staged(kernel, threads, shared_bytes, context);
}

template <class T>
void run(const SystemProblem& problem, const Context& context) {
  with_size_class<T, LuTuning<T>>(
      problem.a.rows, [&]<class Class>(Class) { run_resident<T, Class>(problem, context); });
}

}  // namespace manymat::MANYMAT_TARGET
