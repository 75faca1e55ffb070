#pragma once

/// Views of one matrix in memory. `a(i, j)` reads, `a.set(i, j, x)` writes, and `a.from(i, j)` is
/// the part below and right of an element. Sizes travel beside a view, not in it.

#include "algorithms/half.hpp"
#include "routing/problem.hpp"

namespace manymat::MANYMAT_TARGET {

/// A stride's type is `Offset`, `int` where that is enough, or a `Constant`.
template <class V, class RowStride = Offset, class ColumnStride = RowStride>
struct Matrix {
  using Value = std::remove_const_t<V>;

  V* data;
  RowStride row_stride;
  ColumnStride column_stride;

  [[nodiscard]] MANYMAT_KERNEL_CODE V* address(int i, int j) const {
    return data + (i * row_stride + j * column_stride);
  }
  MANYMAT_KERNEL_CODE Value operator()(int i, int j) const { return *address(i, j); }
  MANYMAT_KERNEL_CODE void set(int i, int j, Value x) const { *address(i, j) = x; }
  [[nodiscard]] MANYMAT_KERNEL_CODE Matrix from(int i, int j) const {
    return {address(i, j), row_stride, column_stride};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE Matrix<V, ColumnStride, RowStride> transposed() const {
    return {data, column_stride, row_stride};
  }
};

template <class View>
struct Adjoint {
  View view;

  MANYMAT_KERNEL_CODE auto operator()(int i, int j) const { return conjugate(view(j, i)); }
  [[nodiscard]] MANYMAT_KERNEL_CODE Adjoint from(int i, int j) const { return {view.from(j, i)}; }
};

template <class View>
MANYMAT_KERNEL_CODE Adjoint<View> adjoint(View view) {
  return {view};
}

template <class V>
MANYMAT_KERNEL_CODE V with_lazy_signs(V x, bool conjugated, bool negated) {
  if constexpr (Half<V>) {
    return {static_cast<std::uint16_t>(x.bits ^ (negated ? 0x8000U : 0))};
  } else {
    if (conjugated) x = conjugate(x);
    return negated ? -x : x;
  }
}

/// A caller's input, with its lazy conjugation and negation applied as it is read.
template <class T>
struct InputMatrix {
  using Value = T;

  const T* data;
  Offset row_stride, column_stride;
  bool conjugated, negated;

  MANYMAT_KERNEL_CODE T operator()(int i, int j) const {
    return with_lazy_signs(data[i * row_stride + j * column_stride], conjugated, negated);
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE InputMatrix from(int i, int j) const {
    return {data + (i * row_stride + j * column_stride), row_stride, column_stride, conjugated,
            negated};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE InputMatrix transposed() const {
    return {data, column_stride, row_stride, conjugated, negated};
  }
};

template <class T>
MANYMAT_KERNEL_CODE InputMatrix<T> input_member(const Operand& operand, const Batch& batch,
                                                Offset index) {
  return {operand.member<T>(batch, index), operand.row_stride, operand.column_stride,
          operand.conjugated, operand.negated};
}

/// A member as it is stored, without any lazy sign.
template <class T>
MANYMAT_KERNEL_CODE Matrix<T> stored_member(const Operand& operand, const Batch& batch,
                                            Offset index) {
  return {operand.member<T>(batch, index), operand.row_stride, operand.column_stride};
}

MANYMAT_KERNEL_CODE void write_info(const Operand& info, const Batch& batch, Offset index,
                                    int value) {
  if (info.data != nullptr) *info.member<std::int32_t>(batch, index) = value;
}

/// a(i, j) = value(i, j), shared among the team.
template <class Team, class View, class Function>
MANYMAT_KERNEL_CODE void fill(Team& team, View a, int rows, int columns, Function value) {
  // Neighbouring lanes take neighbouring columns, and lanes beyond a row's length take other rows.
  const int across = smaller(team.size(), larger(columns, 1));
  const int down = team.size() / across;
  if (team.rank() < across * down) {
    for (int i = team.rank() / across; i < rows; i += down) {
      for (int j = team.rank() % across; j < columns; j += across) a.set(i, j, value(i, j));
    }
  }
  team.sync();
}

}  // namespace manymat::MANYMAT_TARGET
