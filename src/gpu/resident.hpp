#pragma once

/// Size classes for the kernels that hold a member in the registers of a team.

#include <algorithm>
#include <cstdlib>

#include "gpu/staging.hpp"
#include "gpu/wave_team.hpp"

namespace manymat::MANYMAT_TARGET {

#ifndef K_WORDS
#define K_WORDS 80
#endif
inline int knob(const char* n, int d) { const char* v = getenv(n); return v ? atoi(v) : d; }

/// Matrices of up to N x N, as `slots` lines of N in each of `lanes` lanes. Fewer lanes share each
/// shuffle among more members, until registers limit the waves in flight.
template <class T, int N>
struct SizeClass {
  static constexpr int size = N;
  static constexpr int lanes = [] {
    int count = 1;
    const auto lines = [&] { return (N + count - 1) / count; };
    const auto registers = [&] { return lines() * N * static_cast<int>(sizeof(T)) / 4; };
    while (lines() > 1 && (lines() > 4 || registers() > K_WORDS)) count *= 2;
    return count;
  }();
  static constexpr int slots = (N + lanes - 1) / lanes;
  using Team = WaveTeam<lanes>;
};

/// Calls `visit(SizeClass)` for the smallest class that holds `size`.
template <class T, int N = 2, class Visit>
Status with_size_class(int size, Visit visit) {
  if constexpr (N < largest_resident_size) {
    if (size > N) return with_size_class<T, N + (N < 8 ? 2 : 4)>(size, visit);
  }
  return visit(SizeClass<T, N>{});
}

inline bool is_resident(const Operand& a) {
  return a.elements() > 0 && std::max(a.rows, a.columns) <= largest_resident_size;
}

inline constexpr int resident_threads = 128;

/// Members for a block whose teams each take one: whole waves, within the card's shared memory.
inline int resident_members(int lanes, int member_bytes, const DeviceLimits& limits) {
  int threads = knob("K_THREADS", resident_threads);
  const int budget = std::min(limits.shared_bytes, knob("K_BUDGET", 40 << 10));
  while (threads > limits.wave_size && threads / lanes * member_bytes > budget) threads /= 2;
  return threads / lanes;
}

/// Deals the rows of an m x n matrix to the lanes in turn. The rest of the class is zero.
template <class Team, class T, int Slots, int N>
MANYMAT_KERNEL_CODE void load_rows(Team team, T (&rows)[Slots][N], Matrix<T, int> a, int m, int n) {
  MANYMAT_UNROLL
  for (int slot = 0; slot < Slots; ++slot) {
    const int i = slot * Team::size() + team.rank();
    MANYMAT_UNROLL
    for (int j = 0; j < N; ++j) rows[slot][j] = i < m && j < n ? a(i, j) : T{};
  }
  team.sync();
}

/// a(i, j) = value(slot, i, j) for this lane's rows, as `load_rows` dealt them.
template <int Slots, int N, class Team, class T, class Value>
MANYMAT_KERNEL_CODE void store_rows(Team team, Matrix<T, int> a, int m, int n, Value value) {
  MANYMAT_UNROLL
  for (int slot = 0; slot < Slots; ++slot) {
    const int i = slot * Team::size() + team.rank();
    MANYMAT_UNROLL
    for (int j = 0; j < N; ++j) {
      if (i < m && j < n) a.set(i, j, value(slot, i, j));
    }
  }
}

}  // namespace manymat::MANYMAT_TARGET
