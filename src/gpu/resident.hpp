#pragma once

/// Size classes for the kernels that hold a member in the registers of a team.

#include <algorithm>

#include "gpu/resident_team.hpp"

namespace manymat::MANYMAT_TARGET {

/// Measured on an H100. An op may bring its own.
struct ResidentTuning {
  static constexpr int most_registers = 80;  ///< For a lane's part of the matrix.
  static constexpr int most_slots = 4;
  static constexpr int least_board_lanes = 2;
  static constexpr int every_size_to = 2;  ///< Past it, only even sizes have a class.
  /// Several blocks on a multiprocessor let one load while another computes.
  static constexpr int block_bytes = 40 << 10;
};

/// Each step waits for the one before, so LU wants more waves in flight than the other ops do, and
/// in small teams the shorter wait of a shuffle.
template <class T>
struct LuTuning : ResidentTuning {
  static constexpr int most_registers = sizeof(T) == 8 ? 64 : 80;
  static constexpr int least_board_lanes = 16;
};

/// Matrices of up to N x N, as `slots` lines of N in each of `lanes` lanes. Fewer lanes share each
/// broadcast among more members, until registers limit the waves in flight.
template <class T, int N, class Tuning>
struct SizeClass {
  static constexpr int size = N;
  static constexpr int block_bytes = Tuning::block_bytes;
  static constexpr int lanes = [] {
    int count = 1;
    const auto lines = [&] { return (N + count - 1) / count; };
    const auto registers = [&] { return lines() * N * static_cast<int>(sizeof(T)) / 4; };
    const int most_lines = N <= 4 && sizeof(T) < 16 ? N : Tuning::most_slots;
    while (lines() > 1 && (lines() > most_lines || registers() > Tuning::most_registers)) {
      count *= 2;
    }
    return count;
  }();
  static constexpr int slots = (N + lanes - 1) / lanes;
  /// Members for each team. A thread needs about 64 bytes to pay for its share of the staging.
  static constexpr int turns = std::max(1, 64 / (N * N * static_cast<int>(sizeof(T))));
  using Team = ResidentTeam<T, N, lanes, (lanes >= Tuning::least_board_lanes)>;

  /// A square member's order, which the compiler then knows in a class of one size.
  MANYMAT_KERNEL_CODE static int order(int n) { return N <= Tuning::every_size_to ? N : n; }
};

/// Calls `visit(SizeClass)` for the smallest class that holds `size`.
template <class T, class Tuning = ResidentTuning, int N = 1, class Visit>
void with_size_class(int size, Visit visit) {
  if constexpr (N < largest_resident_size) {
    if (size > N)
      return with_size_class<T, Tuning, N + (N < Tuning::every_size_to ? 1 : 2)>(size, visit);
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

/// Shapes a block of whole waves within the card's shared memory. `place(start, members)` lays out
/// what follows the boards, and returns where that ends.
template <class Class, class Place>
ResidentBlock shape_resident_block_with(const DeviceLimits& limits, Place place) {
  const auto shape = [&](int threads) {
    const int teams = threads / Class::lanes;
    const int members = teams * Class::turns;
    return ResidentBlock{members, threads, place(teams * Class::Team::board_bytes, members)};
  };
  const int budget = std::min(limits.shared_bytes, Class::block_bytes);
  ResidentBlock block = shape(resident_threads);
  while (block.threads > limits.wave_size && block.shared_bytes > budget)
    block = shape(block.threads / 2);
  return block;
}

template <class Class, class... T>
ResidentBlock shape_resident_block(const DeviceLimits& limits, SharedTile<T>&... tiles) {
  return shape_resident_block_with<Class>(
      limits, [&](int start, int members) { return place_tiles(start, members, tiles...); });
}

template <class Class>
MANYMAT_KERNEL_CODE int member_of_turn(int turn) {
  return turn * (block_size() / Class::lanes) + Class::Team::number();
}

/// Calls `visit(turn, member)` for each of this team's members of the block.
template <class Class, class Visit>
MANYMAT_KERNEL_CODE void for_each_turn(Visit visit) {
  MANYMAT_UNROLL
  for (int turn = 0; turn < Class::turns; ++turn) {
    visit(turn, member_of_turn<Class>(turn));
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
