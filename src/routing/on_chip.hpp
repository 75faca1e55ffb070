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
