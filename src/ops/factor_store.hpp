#pragma once

/// Factors that do not stay on chip: those of large matrices, and of matrices that serve many
/// right-hand sides. Each distinct matrix is factored once, into a bounded workspace.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "manymat/manymat.hpp"

namespace manymat {

/// The matrices with each axis that only repeats them cut to length one.
ConstView without_repeats(ConstView matrices);
/// As a real number, which cannot overflow.
double count_members(const ConstView& matrices);

/// The factors of some of the matrices.
struct FactorChunk {
  struct Range {
    std::int64_t first = 0, count = -1;  ///< All of the axis, if negative.
  };

  View factors, pivots, info;
  Context context;
  std::array<Range, max_rank> ranges{};  ///< Of the batch axes, the last first.

  /// The members of another array of the call that these factors serve.
  template <class Void>
  [[nodiscard]] BasicView<Void> part_of(BasicView<Void> view, int core_rank) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
    const auto step = static_cast<std::int64_t>(view.indirect ? sizeof(void*) : size_of(view.type));
    for (int axis = view.rank - core_rank - 1; const Range range : ranges) {
      if (axis < 0) break;
      if (range.count >= 0 && view.shape[axis] > 1) {
        view.shape[axis] = range.count;
        if (view.data != nullptr) {
          view.data = static_cast<Byte*>(view.data) + range.first * view.strides[axis] * step;
        }
      }
      --axis;
    }
    return view;
  }
};

class FactorStore {
 public:
  /// On a GPU the store is the context's workspace.
  FactorStore(const ConstView& a, Structure structure, const Context& context)
      : a_(without_repeats(a)), structure_(structure), context_(context) {}

  static std::size_t wanted_bytes(const ConstView& a, const Context& context);

  /// Factors the matrices, as many at a time as fit, and calls `use` after each time.
  void for_each_chunk(const std::function<void(const FactorChunk&)>& use) const;

 private:
  /// Factors the matrices that the chunk's ranges select into `memory`.
  void factor(FactorChunk& chunk, char* memory) const;

  ConstView a_;
  Structure structure_;
  const Context& context_;
};

}  // namespace manymat
