#pragma once

/// A batch in a target's memory, laid out in one of the ways that users have them.

#include <array>

#include "support/matrices.hpp"
#include "support/target.hpp"

namespace manymat::test {

enum class Layout : std::uint8_t {
  row_major,
  column_major,
  padded,      ///< Rows 65 elements apart, or more.
  shifted,     ///< Dense, one element past an aligned address.
  reversed,    ///< Every stride negative.
  spread,      ///< No stride is 1.
  batch_last,  ///< Members are neighbours.
  pointers,
  conjugated,  ///< Inputs only, as are the next.
  negated,
  adjoint,  ///< Column-major and conjugated.
  negated_adjoint,
};

inline constexpr std::array input_layouts = {
    Layout::column_major, Layout::padded,   Layout::shifted,    Layout::reversed, Layout::spread,
    Layout::batch_last,   Layout::pointers, Layout::conjugated, Layout::negated,  Layout::adjoint};

/// The batch axis as two, of which the first has `groups`.
View in_groups(View view, int groups);

class Array {
 public:
  /// `core_rank` is 2 for matrices, 1 for a row each, and 0 for a number each.
  Array(const Target& target, DataType type, const Matrices& values, Layout layout,
        int core_rank = 2);
  /// An output, full of NaN or -1.
  Array(const Target& target, DataType type, int count, int rows, int columns, Layout layout,
        int core_rank = 2);

  [[nodiscard]] const View& view() const { return view_; }
  /// Also fails the test if a byte between the elements has changed.
  [[nodiscard]] Matrices read() const;
  void expect_unchanged() const;

 private:
  [[nodiscard]] std::vector<char> download() const;
  [[nodiscard]] std::size_t byte_offset(int member, int i, int j) const;

  const Target& target_;
  int count_, rows_, columns_;
  std::int64_t origin_ = 0;
  std::array<std::int64_t, 3> strides_{};
  std::vector<char> uploaded_;
  std::shared_ptr<char> memory_, pointers_;
  View view_;
};

}  // namespace manymat::test
