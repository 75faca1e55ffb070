#pragma once

/// What the kernels that eliminate share: their size classes, and where finished columns go.

#include "algorithms/lu/elimination.hpp"
#include "algorithms/unrolled.hpp"
#include "gpu/resident.hpp"

namespace manymat::MANYMAT_TARGET {

/// Measured on an H100, where shuffles beat a board at every size.
template <class T>
struct EliminationTuning {
  static constexpr int most_registers = sizeof(T) == 4 ? 100 : most_member_registers;
  static constexpr int most_slots = sizeof(T) == 4 ? 5 : 3;
  static constexpr int least_board_lanes = 64;
  static constexpr int every_size_to = 4;
  static constexpr int block_bytes = 18 << 10;
};

/// Kernels without right-hand sides are small enough for a class of each size.
template <class T>
struct EverySizeTuning : EliminationTuning<T> {
  static constexpr int every_size_to = largest_resident_size;
};

template <class T, class Class>
using EliminationOf = Elimination<typename Class::Team, T, Class::slots, Class::size>;

/// `load_rows` for a square matrix, a chunk at a time where its rows are whole ones.
template <class Team, class T, int Slots, int N>
MANYMAT_KERNEL_CODE void load_square(Team team, T (&rows)[Slots][N], Matrix<T, int> a, int n) {
  if (N * sizeof(T) % chunk_bytes == 0 && n == N && a.column_stride == 1) {
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      const auto* const row = reinterpret_cast<const ChunkOf<T>*>(
          a.address(smaller(slot * Team::size() + team.rank(), N - 1), 0));
      MANYMAT_UNROLL
      for (int j = 0; j < N; ++j) rows[slot][j] = read_chunks(row, j);
    }
    team.sync();
  } else {
    load_rows(team, rows, a, n, n);
  }
}

/// The pivot rows of a small class, whose steps are unrolled.
template <class Class>
class RegisterPivotRows {
 public:
  static constexpr int bytes = 0;
  /// How many steps have one width, and so share their code.
  static constexpr int steps_per_width = 1;

  MANYMAT_KERNEL_CODE explicit RegisterPivotRows(int /*byte_offset*/) {}

  template <class Step>
  MANYMAT_KERNEL_CODE static void for_each_step(int count, Step step) {
    unrolled<Class::size>(count, step);
  }

  MANYMAT_KERNEL_CODE void set_pivot_row(int k, int row) { rows_[k] = row; }
  [[nodiscard]] MANYMAT_KERNEL_CODE int pivot_row(int k) const { return rows_[k]; }

 private:
  int rows_[Class::size] = {};
};

/// Those of a larger one, whose steps are a loop, and cannot index registers.
template <class Class>
class SharedPivotRows {
 public:
  /// For each team.
  static constexpr int bytes = ((Class::size + 3) / 4 | 1) * 4;
  static constexpr int steps_per_width = 4;

  MANYMAT_KERNEL_CODE explicit SharedPivotRows(int byte_offset)
      : rows_(shared_memory() + byte_offset + Class::Team::number() * bytes) {}

  template <class Step>
  MANYMAT_KERNEL_CODE static void for_each_step(int count, Step step) {
    MANYMAT_NO_UNROLL
    for (int k = 0; k < count; ++k) step(k);
  }

  /// Every lane writes the same, so none waits for another.
  MANYMAT_KERNEL_CODE void set_pivot_row(int k, int row) { rows_[k] = static_cast<char>(row); }
  [[nodiscard]] MANYMAT_KERNEL_CODE int pivot_row(int k) const {
    return static_cast<unsigned char>(rows_[k]);
  }

 private:
  char* rows_;
};

template <class T, class Class>
class RegisterColumns : public RegisterPivotRows<Class> {
 public:
  MANYMAT_KERNEL_CODE RegisterColumns(int byte_offset, T* /*room*/, int /*n*/)
      : RegisterPivotRows<Class>(byte_offset) {}

  MANYMAT_KERNEL_CODE void set_entry(int slot, int k, T entry) { entries_[slot][k] = entry; }
  [[nodiscard]] MANYMAT_KERNEL_CODE T entry(int slot, int k) const { return entries_[slot][k]; }

 private:
  T entries_[Class::slots][Class::size] = {};
};

/// In `room` for n x n elements. A lane reads only what it wrote.
template <class T, class Class>
class SharedColumns : public SharedPivotRows<Class> {
 public:
  MANYMAT_KERNEL_CODE SharedColumns(int byte_offset, T* room, int n)
      : SharedPivotRows<Class>(byte_offset), room_(room + team_.rank()), n_(n) {}

  MANYMAT_KERNEL_CODE void set_entry(int slot, int k, T entry) {
    if (has_row(slot)) room_[k * n_ + slot * Class::lanes] = entry;
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE T entry(int slot, int k) const {
    return has_row(slot) ? room_[k * n_ + slot * Class::lanes] : T{};
  }

 private:
  [[nodiscard]] MANYMAT_KERNEL_CODE bool has_row(int slot) const {
    return (slot + 1) * Class::lanes < Class::size || slot * Class::lanes + team_.rank() < n_;
  }

  typename Class::Team team_;
  T* room_;
  int n_;
};

inline constexpr int largest_unrolled_size = 8;

template <class Class>
using PivotRows = std::conditional_t<Class::size <= largest_unrolled_size, RegisterPivotRows<Class>,
                                     SharedPivotRows<Class>>;

/// The columns of L and U, with the rows in A's order, and the pivot row of each.
template <class T, class Class>
using FactorColumns = std::conditional_t<Class::size <= largest_unrolled_size,
                                         RegisterColumns<T, Class>, SharedColumns<T, Class>>;

}  // namespace manymat::MANYMAT_TARGET
