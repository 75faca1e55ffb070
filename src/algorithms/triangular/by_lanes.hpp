#pragma once

/// `solve_blocked` for one right-hand side that would leave a team idle: a row to each lane.

#include "algorithms/triangular/blocked.hpp"

namespace manymat::MANYMAT_TARGET {

/// Row i of one sweep, from row i of its right-hand side. It rounds as `substitute` does with
/// blocks of `Height`: the terms of earlier blocks are summed apart.
template <int Height, class Team, class A, class T>
MANYMAT_KERNEL_CODE T substitute_by_lanes(Team team, A a, int i, T value, int n, bool upper,
                                          bool unit, int& info) {
  const int place = upper ? n - 1 - i : i;
  const int block_start = larger(place - (place + Height - n % Height) % Height, 0);
  Divisor<T> divisor{};
  if (!unit) {
    divisor = Divisor<T>::template of<true>(a(i, i), [&](bool is_zero) MANYMAT_INLINE_LAMBDA {
      if (is_zero) info = smaller(info, i + 1);
    });
  }
  T rest{};
  MANYMAT_UNROLL_SHUFFLES
  for (int step = 0; step < n; ++step) {
    const int k = upper ? n - 1 - step : step;
    if (step == block_start) rest = value + rest;
    const T solved = unit ? rest : divisor.divide(rest);
    if (step == place) value = solved;
    rest = subtract_product(rest, a(i, k), team.broadcast(solved, k));
  }
  return value;
}

/// A team without a member of its own goes through the steps too, and leaves x alone.
template <int Height, class Team, class T, class Pivots>
MANYMAT_KERNEL_CODE int solve_by_lanes(Team team, SolveSteps steps, Matrix<T, int> a,
                                       Pivots pivot_of, Matrix<T, int> x, int n, bool has_member) {
  using Pivoting = SolveSteps::Pivoting;
  using Sweep = SolveSteps::Sweep;
  int info = n + 1;
  const auto permute_if = [&](Pivoting when) MANYMAT_INLINE_LAMBDA {
    Solo solo;
    team.sync();
    if (steps.pivoting == when && has_member && team.rank() == 0) {
      permute_rows(solo, x, n, 1, pivot_of, steps.pivot_base, when == Pivoting::after, info);
    }
    team.sync();
  };
  const int i = smaller(team.rank(), n - 1);
  const bool has_row = has_member && team.rank() < n;

  permute_if(Pivoting::before);
  T value = has_row ? x(i, 0) : T{};
  MANYMAT_NO_UNROLL
  for (int pass = 0; pass < 2; ++pass) {
    const Sweep kind = pass == 0 ? steps.lower : steps.upper;
    if (kind == Sweep::skip) continue;
    value = substitute_by_lanes<Height>(team, a, i, value, n, pass == 1, kind == Sweep::unit, info);
    if (steps.is_mirrored) {
      a = a.transposed();
      value = conjugate(value);
    }
  }
  if (has_row) x.set(i, 0, value);
  permute_if(Pivoting::after);

  const auto shortfall = static_cast<int>(team.max(n + 1 - info));
  if (shortfall == 0) return 0;
  if (has_row && !steps.keeps_singular) x.set(i, 0, not_a_number<T>());
  return n + 1 - shortfall;
}

}  // namespace manymat::MANYMAT_TARGET
