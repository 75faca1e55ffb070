#pragma once

/// Size classes for the kernels that hold a member in the registers of a team.

#include <algorithm>

#include "gpu/resident_team.hpp"

namespace manymat::MANYMAT_TARGET {

/// Measured on an H100. An op may bring its own.
struct ResidentTuning {
  static constexpr int most_registers = 80;  ///< For a lane's part of the matrix.
  static constexpr int least_board_lanes = 2;
};

/// Matrices of up to N x N, as `slots` lines of N in each of `lanes` lanes. Fewer lanes share each
/// broadcast among more members, until registers limit the waves in flight.
template <class T, int N, class Tuning>
struct SizeClass {
  static constexpr int size = N;
  static constexpr int lanes = [] {
    int count = 1;
    const auto lines = [&] { return (N + count - 1) / count; };
    const auto registers = [&] { return lines() * N * static_cast<int>(sizeof(T)) / 4; };
    while (lines() > 1 && (lines() > 4 || registers() > Tuning::most_registers)) count *= 2;
    return count;
  }();
  static constexpr int slots = (N + lanes - 1) / lanes;
  /// Members for each team. A thread needs about 64 bytes to pay for its share of the staging.
  static constexpr int turns = std::max(1, 64 / (N * N * static_cast<int>(sizeof(T))));
  using Team = ResidentTeam<T, N, lanes, (lanes >= Tuning::least_board_lanes)>;
};

/// Calls `visit(SizeClass)` for the smallest class that holds `size`.
template <class T, class Tuning = ResidentTuning, int N = 1, class Visit>
void with_size_class(int size, Visit visit) {
  if constexpr (N < largest_resident_size) {
    if (size > N) return with_size_class<T, Tuning, N + (N < 2 ? 1 : 2)>(size, visit);
  }
  visit(SizeClass<T, N, Tuning>{});
}

inline bool is_resident(const Operand& a) {
  return a.elements() > 0 && std::max(a.rows, a.columns) <= largest_resident_size;
}

inline constexpr int resident_threads = 128;

struct ResidentBlock {
  int members, threads, shared_bytes;
};

/// Shapes a block of whole waves within the card's shared memory, and places its tiles.
template <class Class, class... T>
ResidentBlock shape_resident_block(const DeviceLimits& limits, SharedTile<T>&... tiles) {
  const auto shape = [&](int threads) {
    const int teams = threads / Class::lanes;
    const int members = teams * Class::turns;
    return ResidentBlock{members, threads,
                         place_tiles(teams * Class::Team::board_bytes, members, tiles...)};
  };
  // Several blocks on a multiprocessor let one load while another computes.
  const int budget = std::min(limits.shared_bytes, 40 << 10);
  ResidentBlock block = shape(resident_threads);
  while (block.threads > limits.wave_size && block.shared_bytes > budget)
    block = shape(block.threads / 2);
  return block;
}

/// Calls `visit(turn, member)` for each of this team's members of the block.
template <class Class, class Visit>
MANYMAT_KERNEL_CODE void for_each_turn(Visit visit) {
  MANYMAT_UNROLL
  for (int turn = 0; turn < Class::turns; ++turn) {
    visit(turn, turn * (block_size() / Class::lanes) + Class::Team::number());
  }
}

/// Deals the rows of an m x n matrix to the lanes in turn. The rest of the class repeats the last
/// row and column, so that no load is conditional.
template <class Team, class T, int Slots, int N>
MANYMAT_KERNEL_CODE void load_rows(Team team, T (&rows)[Slots][N], Matrix<T, int> a, int m, int n) {
  MANYMAT_UNROLL
  for (int slot = 0; slot < Slots; ++slot) {
    const T* const row = a.address(smaller(slot * Team::size() + team.rank(), m - 1), 0);
    MANYMAT_UNROLL
    for (int j = 0; j < N; ++j) rows[slot][j] = row[smaller(j, n - 1) * a.column_stride];
  }
  team.sync();
}

/// a(i, j) = value(j) for the n columns of row i.
template <int N, class T, class Value>
MANYMAT_KERNEL_CODE void store_row(Matrix<T, int> a, int i, int n, Value value) {
  T* entry = a.address(i, 0);
  MANYMAT_UNROLL
  for (int j = 0; j < N; ++j, entry += a.column_stride) {
    if (j < n) *entry = value(j);
  }
}

/// a(i, j) = value(slot, i, j) for this lane's rows, as `load_rows` dealt them.
template <int Slots, int N, class Team, class T, class Value>
MANYMAT_KERNEL_CODE void store_rows(Team team, Matrix<T, int> a, int m, int n, Value value) {
  MANYMAT_UNROLL
  for (int slot = 0; slot < Slots; ++slot) {
    const int i = slot * Team::size() + team.rank();
    if (i < m)
      store_row<N>(a, i, n, [&](int j) MANYMAT_INLINE_LAMBDA { return value(slot, i, j); });
  }
}

}  // namespace manymat::MANYMAT_TARGET
