#pragma once

/// How members move between the caller's memory and interleaved scratch, where one SIMD pack (a
/// "slot") holds the same real number of every member in a group.

#include <cstdint>
#include <vector>

#include "routing/problem.hpp"

namespace manymat {

/// Where a matrix lies in scratch. A complex element is two slots, real part first.
struct Placement {
  int first_slot = 0;
  int rows = 0;
  int pitch = 0;  ///< In elements.
  int parts = 1;

  [[nodiscard]] Placement from_column(int j) const {
    return {first_slot + j * parts, rows, pitch, parts};
  }
};

class ScratchLayout {
 public:
  /// What a store writes to both parts of the elements that it leaves out.
  static constexpr int blank_slot = 0;
  /// Where a load puts the elements that it does not want.
  static constexpr int waste_slot = 2;

  explicit ScratchLayout(int parts) : parts_(parts) {}

  Placement place(int rows, int columns) {
    // An odd pitch spreads a column over all cache sets.
    const Placement placement{fits() ? static_cast<int>(slots_) : 0, rows, columns | 1, parts_};
    slots_ += Offset{rows} * placement.pitch * parts_;
    return placement;
  }

  [[nodiscard]] Offset slots() const { return slots_; }

  /// At most 4 MiB a thread. Past that the scratch is no closer than main memory.
  [[nodiscard]] bool fits() const { return slots_ <= 65536; }

 private:
  int parts_;
  Offset slots_ = 4;
};

enum class Part : std::uint8_t { all, lower, upper };
enum class Direction : std::uint8_t { load, store };

/// A member cut into chunks of neighbouring reals, each of which is transposed in registers.
struct TransferPlan {
  struct Chunk {
    Offset start;   ///< In reals, from the member's element (0, 0).
    int width;      ///< A power of two.
    bool is_blank;  ///< Wholly outside the part, so a store has nothing to transpose.
  };

  /// Moves `part` of the operand, in chunks of at most `widest` reals.
  TransferPlan(const Operand& operand, Placement placement, Direction direction, Part part,
               int widest);

  Placement placement;
  std::vector<Chunk> chunks;
  std::vector<std::int32_t> slots;  ///< For each real of each chunk, in order.
};

}  // namespace manymat
