#pragma once

/// Transposing in registers.

#include <utility>

#include "cpu/run.hpp"

namespace manymat::MANYMAT_TARGET {

/// Exchanges the odd blocks of `Distance` lanes in a with the even ones in b.
template <int Distance, class V, int... Lane>
MANYMAT_INLINE void exchange_blocks(V& a, V& b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int other = sizeof...(Lane);
  const V even =
      __builtin_shufflevector(a, b, ((Lane & Distance) != 0 ? other + Lane - Distance : Lane)...);
  b = __builtin_shufflevector(a, b, ((Lane & Distance) != 0 ? other + Lane : Lane + Distance)...);
  a = even;
}

/// Transposes each `Width` x `Width` block of the packs, whose elements are `Parts` lanes each.
template <int Parts = 1, int Width, int Distance = Width / 2, class V>
MANYMAT_INLINE void transpose_blocks(V (&packs)[Width]) {
  if constexpr (Distance > 0) {
    MANYMAT_UNROLL
    for (int i = 0; i < Width; ++i) {
      if ((i & Distance) != 0) continue;
      exchange_blocks<Distance * Parts>(packs[i], packs[i + Distance], lanes_of<V>);
    }
    transpose_blocks<Parts, Width, Distance / 2>(packs);
  }
}

/// Copies a matrix whose columns are runs to one whose rows are, and applies its lazy signs.
template <class T>
class ColumnsToRows {
 public:
  static bool suits(const Operand& operand) { return operand.row_stride == 1; }

  ColumnsToRows(const Operand& operand, int rows, int columns)
      : rows_(rows),
        columns_(columns),
        column_stride_(operand.column_stride),
        has_signs_(operand.has_signs()),
        is_narrow_(larger(rows, columns) * static_cast<int>(sizeof(T)) <= narrow_pack_bytes) {
    const int width = is_narrow_ ? narrow_pack_bytes / sizeof(T) : Run<T>::elements;
    pitch_ = (columns + width - 1) / width * width;
    elements_ = Offset{(rows + width - 1) / width * width} * pitch_;
    for (int lane = 0; lane < pack_lanes<Real>; ++lane) {
      signs_[lane] = operand.negated != (operand.conjugated && lane % 2 == 1) ? -1 : 1;
    }
  }

  /// Of the copy, which has whole blocks.
  [[nodiscard]] Offset elements() const { return elements_; }
  [[nodiscard]] RowMajor<T> at(T* copy) const { return {copy, pitch_, {}}; }

  /// Copies members that are `step` apart, and returns how far apart the copies are.
  Offset operator()(const T* from, T* to, Offset count = 1, Offset step = 0) const {
    const auto copy =
        is_narrow_ ? &ColumnsToRows::copy<narrow_pack_bytes> : &ColumnsToRows::copy<pack_bytes>;
    (this->*copy)(from, to, step == 0 ? 1 : count, step);
    return step == 0 ? 0 : elements_;
  }

 private:
  using Real = RealOf<T>;

  template <int Bytes>
  [[gnu::noinline]] void copy(const T* from, T* to, Offset count, Offset step) const {
    constexpr int width = Bytes / sizeof(T);
    using V = decltype(Run<T, Bytes>::first);
    const auto signs = load_unaligned<V>(&signs_);
    const ColumnsToRows own = *this;  // Stores might change the original.
    for (; count > 0; --count, from += step, to += own.elements_) {
      for (int j = 0; j < own.columns_; j += width) {
        for (int i = 0; i < own.rows_; i += width) {
          const RowRuns<T, Bytes> columns{
              {const_cast<T*>(from) + i + j * own.column_stride_, own.column_stride_, {}},
              RunCount<T>(smaller(width, own.rows_ - i)).last};
          V block[width];
          MANYMAT_UNROLL
          for (int k = 0; k < width; ++k) {
            block[k] = k < own.columns_ - j ? columns(k, 0).first : V{};
          }
          transpose_blocks<sizeof(T) / sizeof(Real)>(block);
          MANYMAT_UNROLL
          for (int k = 0; k < width; ++k) {
            store_unaligned(to + (i + k) * own.pitch_ + j,
                            own.has_signs_ ? block[k] * signs : block[k]);
          }
        }
      }
    }
  }

  Pack<Real> signs_;
  int rows_, columns_;
  Offset column_stride_, pitch_, elements_;
  bool has_signs_, is_narrow_;
};

}  // namespace manymat::MANYMAT_TARGET
