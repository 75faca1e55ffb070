#include "cpu/transfer_plan.hpp"

#include <algorithm>
#include <bit>

namespace manymat {
namespace {

/// The slot of every real of a member, line by line.
void list_slots(const Operand& operand, Placement placement, Part part, int unwanted,
                std::int32_t* slots) {
  const bool by_rows = operand.lines_are_rows();
  const Operand lines = operand.by_lines();
  for (int line = 0; line < lines.rows; ++line) {
    for (int position = 0; position < lines.columns; ++position) {
      const int i = by_rows ? line : position;
      const int j = by_rows ? position : line;
      const bool wanted = part == Part::all || (part == Part::lower ? i >= j : i <= j);
      const int slot =
          wanted ? placement.first_slot + (i * placement.pitch + j) * placement.parts : unwanted;
      *slots++ = slot;
      if (placement.parts == 2) *slots++ = slot + 1;
    }
  }
}

}  // namespace

TransferPlan::TransferPlan(const Operand& operand, Placement placement, Direction direction,
                           Part part, int widest)
    : placement(placement) {
  const int parts = placement.parts;
  const auto reals = static_cast<int>(operand.elements()) * parts;
  if (reals == 0) return;
  const int unwanted =
      direction == Direction::load ? ScratchLayout::waste_slot : ScratchLayout::blank_slot;
  const auto is_unwanted = [&](std::int32_t slot) { return (slot & ~1) == unwanted; };
  // The tail of `slots` lends its room to the list in memory order, which saves an allocation. A
  // chunk overlaps its neighbour by less than its own length, so the head needs twice the reals.
  slots.resize(std::size_t{3} * reals);
  std::int32_t* const in_memory_order = slots.data() + std::size_t{2} * reals;
  list_slots(operand, placement, part, unwanted, in_memory_order);

  // A run is as much as is contiguous: the member, a line, or one element.
  const Operand lines = operand.by_lines();
  const int line_reals = lines.columns * parts;
  int run = lines.column_stride == 1 ? line_reals : parts;
  if (operand.has_dense_members()) run = reals;

  chunks.reserve(reals / run * (run / widest + 2));
  std::int32_t* next_slot = slots.data();
  for (int first = 0; first < reals; first += run) {
    const Offset start =
        (first / line_reals * lines.row_stride + first % line_reals / parts * lines.column_stride) *
        parts;
    const std::int32_t* run_slots = in_memory_order + first;
    for (int done = 0; done < run;) {
      if (direction == Direction::load && is_unwanted(run_slots[done])) {
        ++done;
        continue;
      }
      // One chunk that reaches back over finished reals beats two or three narrow ones.
      const auto left = static_cast<unsigned>(std::min(run - done, widest));
      auto width = static_cast<int>(std::bit_ceil(left));
      if (width > run || 4 * left < 3U * width) width = static_cast<int>(std::bit_floor(left));
      done = std::min(done, run - width);
      chunks.push_back({start + done, width,
                        std::all_of(run_slots + done, run_slots + done + width, is_unwanted)});
      next_slot = std::copy_n(run_slots + done, width, next_slot);
      done += width;
    }
  }
}

}  // namespace manymat
