#pragma once

/// Which members native GPU kernels hold on chip. Their cost jumps where that ends.

#include <algorithm>
#include <initializer_list>

#include "routing/problem.hpp"

namespace manymat {

/// Up to this many rows and columns, a factorisation is in registers and needs no workspace.
inline constexpr int largest_resident_size = 32;

inline constexpr int few_right_hand_sides = 4;

/// Whether a system is factored and solved in registers. More right-hand sides would crowd shared
/// memory, and are enough to pay for a second kernel.
constexpr bool is_resident_system(Offset n, Offset columns) {
  return n <= largest_resident_size && columns <= std::max<Offset>(n, few_right_hand_sides);
}

/// At 128 registers each, these fill a multiprocessor. A tiled LU or QR needs one for each row.
inline constexpr int most_block_threads = 512;

/// The columns that a wave eliminates in registers, when a lane has `slots` rows of them.
constexpr int strip_width(int element_bytes, int slots) {
  return (slots % 3 == 0 ? 288 : 256) / (slots * element_bytes);
}

/// The most steps that the wave with the pivots takes before the others follow.
inline constexpr int steps_ahead = 4;

/// A team's partial results; for each of `most_rows`, three indices and the multipliers of two
/// rounds of steps; and the member with a spare row.
constexpr int held_member_bytes(int rows, int columns, int element_bytes, int most_rows) {
  return 256 + most_rows * (12 + 2 * steps_ahead * element_bytes) +
         (rows + 1) * std::max(columns | 1, 33) * element_bytes;
}

/// Past this, so few members fit on a multiprocessor that the tiled kernels are faster.
constexpr int most_held_slots(int element_bytes, bool inverts) {
  return std::min((element_bytes == 4 ? 4 : element_bytes == 8 ? 3 : 2) + (inverts ? 1 : 0), 4);
}

struct HeldShape {
  Offset rows, columns;
  int element_bytes;
  bool inverts = false;
};

/// How many rows each lane takes if a block's registers are to hold a member for its elimination.
/// Zero if they are not to.
constexpr int held_slots(HeldShape shape, int wave_size, int shared_bytes) {
  const auto [rows, columns, bytes, inverts] = shape;
  if (rows == 0 || columns == 0 || rows > Offset{most_held_slots(bytes, inverts)} * wave_size)
    return 0;
  const int slots = std::max(static_cast<int>(rows - 1) / wave_size + 1, 2);
  if (columns > Offset{strip_width(bytes, slots)} * (most_block_threads / wave_size)) return 0;
  return held_member_bytes(static_cast<int>(rows), static_cast<int>(columns), bytes,
                           slots * wave_size) <= shared_bytes
             ? slots
             : 0;
}

/// A product with so few results for each member has lanes share the terms of a long sum.
inline constexpr int most_long_sums = 16;

/// What moves between device and shared memory in one instruction.
inline constexpr int chunk_bytes = 16;

/// Leaves room for a few blocks on a multiprocessor.
inline constexpr int most_staged_bytes = 72 << 10;

/// A matrix in shared memory. Its lines and the whole are padded to an odd number of chunks where
/// they are whole ones, which spreads them over the banks.
struct PaddedLayout {
  Offset pitch, elements;

  PaddedLayout(Offset lines, Offset length, int element_bytes) {
    const auto padded = [&](Offset count) {
      const bool is_even = count > 0 && count * element_bytes % (2 * chunk_bytes) == 0;
      return is_even ? count + chunk_bytes / element_bytes : count;
    };
    pitch = lines > 1 ? padded(length) : length;
    elements = padded(lines * pitch);
  }
};

struct StagedLines {
  int lines, length, element_bytes;
};

/// Whether a product or solve works in shared memory, given the matrices of one member.
inline bool fits_on_chip(std::initializer_list<StagedLines> matrices,
                         int shared_bytes = most_staged_bytes) {
  Offset bytes = 4 * chunk_bytes;
  for (const auto& [lines, length, element_bytes] : matrices) {
    if (Offset{lines} * length > 8192) return false;
    bytes += PaddedLayout(lines, length, element_bytes).elements * element_bytes;
  }
  return bytes <= std::min(shared_bytes, most_staged_bytes);
}

}  // namespace manymat
