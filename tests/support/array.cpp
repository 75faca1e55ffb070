#include "support/array.hpp"

#include <algorithm>

namespace manymat::test {
namespace {

constexpr char untouched = static_cast<char>(0xFF);

std::array<std::int64_t, 3> strides_of(Layout layout, std::int64_t count, std::int64_t rows,
                                       std::int64_t columns) {
  const std::int64_t pitch = std::max<std::int64_t>(65, columns + 1);
  switch (layout) {
    case Layout::column_major:
    case Layout::adjoint:
    case Layout::negated_adjoint:
      return {rows * columns, 1, rows};
    case Layout::padded:
      return {rows * pitch + 3, pitch, 1};
    case Layout::reversed:
      return {-rows * columns, -columns, -1};
    case Layout::spread:
      return {6 * rows * columns, 3 * columns, 2};
    case Layout::batch_last:
      return {1, columns * count, count};
    case Layout::pointers:
      return {-rows * columns - 1, columns, 1};
    default:
      return {rows * columns, columns, 1};
  }
}

}  // namespace

View in_groups(View view, int groups) {
  ++view.rank;
  std::shift_right(view.shape.begin(), view.shape.end(), 1);
  std::shift_right(view.strides.begin(), view.strides.end(), 1);
  view.shape[0] = groups;
  view.shape[1] /= groups;
  view.strides[0] = view.shape[1] * view.strides[1];
  return view;
}

Array::Array(const Target& target, DataType type, int count, int rows, int columns, Layout layout,
             int core_rank)
    : target_(target),
      count_(count),
      rows_(rows),
      columns_(columns),
      strides_(strides_of(layout, count, rows, columns)) {
  const std::array<std::int64_t, 3> shape = {count, rows, columns};
  origin_ = layout == Layout::shifted ? 1 : 0;
  std::int64_t forward = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t reach = std::max<std::int64_t>(shape[axis] - 1, 0) * strides_[axis];
    (reach < 0 ? origin_ : forward) += std::abs(reach);
  }
  uploaded_.assign((origin_ + forward + 1) * size_of(type), untouched);
  memory_ = target.allocate(uploaded_.size());
  target.copy(memory_.get(), uploaded_.data(), uploaded_.size());

  view_ = {memory_.get() + origin_ * size_of(type), type, 1 + core_rank, {count}, {strides_[0]}};
  std::copy_n(shape.end() - core_rank, core_rank, view_.shape.begin() + 1);
  std::copy_n(strides_.end() - core_rank, core_rank, view_.strides.begin() + 1);
  if (layout == Layout::pointers) {
    std::vector<char*> members(count);
    for (int member = 0; member < count; ++member) {
      members[member] = memory_.get() + byte_offset(member, 0, 0);
    }
    pointers_ = target.allocate(count * sizeof(char*));
    target.copy(pointers_.get(), static_cast<void*>(members.data()), count * sizeof(char*));
    view_.data = pointers_.get();
    view_.strides[0] = 1;
    view_.indirect = true;
  }
}

Array::Array(const Target& target, DataType type, const Matrices& values, Layout layout,
             int core_rank)
    : Array(target, type, static_cast<int>(values.size()), values[0].rows, values[0].columns,
            layout, core_rank) {
  if (type != DataType::int32) {
    view_.conjugated = layout == Layout::conjugated || layout >= Layout::adjoint;
    view_.negated = layout == Layout::negated || layout == Layout::negated_adjoint;
  }
  for (int member = 0; member < count_; ++member) {
    for (int i = 0; i < rows_; ++i) {
      for (int j = 0; j < columns_; ++j) {
        const Number value = view_.negated ? -values[member](i, j) : values[member](i, j);
        write_element(type, &uploaded_[byte_offset(member, i, j)],
                      view_.conjugated ? std::conj(value) : value);
      }
    }
  }
  target.copy(memory_.get(), uploaded_.data(), uploaded_.size());
}

std::size_t Array::byte_offset(int member, int i, int j) const {
  return (origin_ + member * strides_[0] + i * strides_[1] + j * strides_[2]) * size_of(view_.type);
}

std::vector<char> Array::download() const {
  std::vector<char> bytes(uploaded_.size());
  target_.copy(bytes.data(), memory_.get(), bytes.size());
  return bytes;
}

Matrices Array::read() const {
  std::vector<char> bytes = download();
  Matrices values;
  values.reserve(count_);
  for (int member = 0; member < count_; ++member) {
    values.emplace_back(rows_, columns_, [&](int i, int j) {
      char* const element = &bytes[byte_offset(member, i, j)];
      const Number value = read_element(view_.type, element);
      std::fill_n(element, size_of(view_.type), untouched);
      return value;
    });
  }
  EXPECT_EQ(std::ranges::count(bytes, untouched), std::ssize(bytes)) << "a write missed its array";
  return values;
}

void Array::expect_unchanged() const { EXPECT_TRUE(download() == uploaded_) << "an input changed"; }

}  // namespace manymat::test
