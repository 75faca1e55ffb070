#pragma once

/// Householder QR with column j as `columns[j / lanes]` of lane j % lanes, so that no dot product
/// crosses lanes. Rows beyond the matrix hold zeros.
///
/// Steps run in groups: the loop over groups is unrolled, which fixes the registers that a step may
/// touch, and the loop within a group is not, which keeps the code small.

#include "algorithms/qr/reflector.hpp"
#include "algorithms/team.hpp"
#include "algorithms/unrolled.hpp"

namespace manymat::MANYMAT_TARGET {

template <class Team>
inline constexpr int steps_per_group = Team::size() < 4 ? Team::size() : 4;

/// Applies I - tau v v^H of step `k`, in the group that starts at `first`, to the columns after k.
template <class Team, class T, int Slots, int N>
MANYMAT_KERNEL_CODE void reflect_resident(Team team, T (&columns)[Slots][N], int first, int k,
                                          T tau) {
  constexpr int lanes = Team::size();
  const int home = first / lanes;
  const auto shared =
      team.share(k % lanes, first, [&](int i) MANYMAT_INLINE_LAMBDA { return columns[home][i]; });
  const auto v = [&](int i) MANYMAT_INLINE_LAMBDA {
    const T stored = shared(i);
    if (i >= first + steps_per_group<Team>) return stored;
    return select(i > k, stored, select(i == k, one<T>(), T{}));
  };
  const int first_slot = lanes == 1 ? home + 1 : home;

  T weights[Slots] = {};
  MANYMAT_UNROLL
  for (int i = first; i < N; ++i) {
    const T entry = conjugate(v(i));
    MANYMAT_UNROLL
    for (int slot = first_slot; slot < Slots; ++slot) {
      weights[slot] = add_product(weights[slot], entry, columns[slot][i]);
    }
  }
  MANYMAT_UNROLL
  for (int slot = first_slot; slot < Slots; ++slot) {
    weights[slot] = select(slot * lanes + team.rank() > k, weights[slot] * tau, T{});
  }
  // Makes the compiler read v again where holding it would take too many registers.
  constexpr std::size_t most_register_bytes = 512;
  if ((Slots + 1) * N * sizeof(T) > most_register_bytes) team.sync();
  MANYMAT_UNROLL
  for (int i = first; i < N; ++i) {
    const T entry = v(i);
    MANYMAT_UNROLL
    for (int slot = first_slot; slot < Slots; ++slot) {
      columns[slot][i] = subtract_product(columns[slot][i], entry, weights[slot]);
    }
  }
}

/// A = Q R in LAPACK's packed form. Each column's lane keeps its `tau`.
template <class Team, class T, int Slots, int N>
MANYMAT_KERNEL_CODE void qr_resident(Team team, T (&columns)[Slots][N], T (&tau)[Slots],
                                     int steps) {
  constexpr int lanes = Team::size();
  constexpr int group = steps_per_group<Team>;
  constexpr int groups = (N + group - 1) / group;
  unrolled<groups>(groups, [&](auto number) MANYMAT_INLINE_LAMBDA {
    const int first = number * group;
    T(&column)[N] = columns[first / lanes];
    MANYMAT_NO_UNROLL
    for (int k = first; k < first + group && k < steps; ++k) {
      const auto is_tail = [&](int i) MANYMAT_INLINE_LAMBDA { return i >= first + group || i > k; };
      if (team.rank() == k % lanes) {
        T head = column[first];
        MANYMAT_UNROLL
        for (int i = first + 1; i < smaller(first + group, N); ++i)
          head = select(i == k, column[i], head);
        Solo solo;
        const auto reflector = make_reflector(
            solo, head,
            [&](auto visit) MANYMAT_INLINE_LAMBDA {
              MANYMAT_UNROLL
              for (int i = first + 1; i < N; ++i) visit(select(is_tail(i), column[i], T{}));
            },
            [&](RealOf<T> scale) MANYMAT_INLINE_LAMBDA {
              MANYMAT_UNROLL
              for (int i = first + 1; i < N; ++i)
                column[i] = select(is_tail(i), column[i] * scale, column[i]);
            });
        tau[first / lanes] = reflector.tau;
        MANYMAT_UNROLL
        for (int i = first; i < N; ++i) {
          column[i] = select(is_tail(i), column[i] * reflector.tail_factor,
                             select(i == k, from_parts<T>(reflector.beta), column[i]));
        }
      }
      const T step_tau = team.broadcast(tau[first / lanes], k % lanes);
      reflect_resident(team, columns, first, k, conjugate(step_tau));
    }
  });
}

/// Overwrites the packed form with Q, last reflector first.
template <class Team, class T, int Slots, int N>
MANYMAT_KERNEL_CODE void form_q_resident(Team team, T (&columns)[Slots][N], const T (&tau)[Slots],
                                         int steps) {
  constexpr int lanes = Team::size();
  constexpr int group = steps_per_group<Team>;
  MANYMAT_UNROLL
  for (int slot = 0; slot < Slots; ++slot) {
    const int j = slot * lanes + team.rank();
    MANYMAT_UNROLL
    for (int i = 0; i < N; ++i) {
      const bool holds_reflector = j < steps && i > j;
      columns[slot][i] = select(holds_reflector, columns[slot][i], select(i == j, one<T>(), T{}));
    }
  }
  constexpr int groups = (N + group - 1) / group;
  unrolled<groups>(groups, [&](auto done) MANYMAT_INLINE_LAMBDA {
    const int first = (groups - 1 - done) * group;
    T(&column)[N] = columns[first / lanes];
    MANYMAT_NO_UNROLL
    for (int k = smaller(first + group, steps) - 1; k >= first; --k) {
      const T step_tau = team.broadcast(tau[first / lanes], k % lanes);
      reflect_resident(team, columns, first, k, step_tau);
      if (team.rank() == k % lanes) {
        // H e_k = e_k - tau v
        MANYMAT_UNROLL
        for (int i = first; i < N; ++i) {
          const T unit = i < first + group ? select(i == k, one<T>(), T{}) : T{};
          column[i] = subtract_product(unit, step_tau, column[i]);
        }
      }
    }
  });
}

}  // namespace manymat::MANYMAT_TARGET
