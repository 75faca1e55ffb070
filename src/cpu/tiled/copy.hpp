#pragma once

/// Copies between any layout and scratch.

#include "cpu/tiled/tiling.hpp"
#include "cpu/transpose.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
InputMatrix<T> as_input(Matrix<T> a) {
  return {a.data, a.row_stride, a.column_stride, false, false};
}

/// A square of as many lines as a run has elements.
template <class T>
struct Square {
  using V = Pack<RealOf<T>>;
  static constexpr int side = Run<T>::elements;
  static constexpr int parts = is_complex<T> ? 2 : 1;

  V lines[side];

  /// Calls `visit(k, line)` for each line, which is zero past `count` lines of `length` elements.
  template <class Visit>
  MANYMAT_INLINE static void read(const T* from, Offset stride, int count, int length,
                                  Visit visit) {
    if (count == side && length == side) [[likely]] {
      MANYMAT_UNROLL
      for (int k = 0; k < side; ++k) visit(k, load_unaligned<V>(from + k * stride));
    } else {
      const RowRuns<T, pack_bytes> source{{const_cast<T*>(from), stride, {}},
                                          RunCount<T>(length).last};
      MANYMAT_UNROLL
      for (int k = 0; k < side; ++k) visit(k, k < count ? source(k, 0).first : V{});
    }
  }

  MANYMAT_INLINE void load(const T* from, Offset stride, int count, int length) {
    read(from, stride, count, length,
         [&](int k, V line) MANYMAT_INLINE_LAMBDA { lines[k] = line; });
  }

  MANYMAT_INLINE void store(T* to, Offset stride, int count, int length) const {
    const RowRuns<T, pack_bytes> target{{to, stride, {}}, RunCount<T>(length).last};
    if (count == side && length == side) [[likely]] {
      MANYMAT_UNROLL
      for (int k = 0; k < side; ++k) store_unaligned(to + k * stride, lines[k]);
    } else {
      MANYMAT_UNROLL
      for (int k = 0; k < side; ++k) {
        if (k < count) target.set(k, 0, {lines[k], {}});
      }
    }
  }

  MANYMAT_INLINE void transpose() { transpose_blocks<parts>(lines); }

  /// The sum of each line: a transposition that adds as it goes, and so halves at each step.
  template <int Distance = side / 2>
  MANYMAT_INLINE Run<T> line_totals() {
    if constexpr (Distance == 0) {
      return {lines[0], {}};
    } else {
      MANYMAT_UNROLL
      for (int k = 0; k < Distance; ++k) {
        exchange_blocks<Distance * parts>(lines[k], lines[k + Distance], lanes_of<V>);
        lines[k] += lines[k + Distance];
      }
      return line_totals<Distance / 2>();
    }
  }
};

/// to(i, :) = `run_at(i, j, load)` for each run, where `load(address)` stays inside the row.
template <class T, class RunAt>
MANYMAT_INLINE void write_rows(Matrix<T> to, int rows, int columns, RunAt run_at) {
  using V = Pack<RealOf<T>>;
  const int whole = columns / Run<T>::elements * Run<T>::elements;
  const PackPrefix last = RunCount<T>(columns).last;
  for (int i = 0; i < rows; ++i) {
    T* const row = to.data + i * to.row_stride;
    for (int j = 0; j < whole; j += Run<T>::elements) {
      store_unaligned(row + j, run_at(i, j, load_unaligned<V>));
    }
    if (whole == columns) continue;
    last.store(row + whole, (FloatPack)run_at(i, whole, [&](const T* from) MANYMAT_INLINE_LAMBDA {
                 FloatPack x;
                 last.load(x, from);
                 return (V)x;
               }));
  }
}

template <class T>
[[gnu::noinline]] void fill_matrix(const Matrix<T>& target, int rows, int columns, T value = {}) {
  if (rows <= 0 || columns <= 0) return;
  Matrix<T> to = target;
  if (to.column_stride != 1 && to.row_stride == 1) {
    to = to.transposed();
    std::swap(rows, columns);
  }
  Solo solo;
  if (to.column_stride != 1) return fill(solo, to, rows, columns, [&](int, int) { return value; });
  const auto run = repeated(value).first;
  write_rows(to, rows, columns, [&](int, int, auto) MANYMAT_INLINE_LAMBDA { return run; });
}

/// Which side of a copy may be far away, and is best visited in the order of its memory.
enum class Far : std::uint8_t { source, target };

template <class T>
MANYMAT_INLINE void copy_columns_to_rows(InputMatrix<T> from, Matrix<T> to, int rows, int columns,
                                         Far far) {
  constexpr int side = Square<T>::side;
  const bool by_columns = far == Far::source;
  for (int outer = 0; outer < (by_columns ? columns : rows); outer += side) {
    for (int inner = 0; inner < (by_columns ? rows : columns); inner += side) {
      const int i = by_columns ? inner : outer;
      const int j = by_columns ? outer : inner;
      const int height = smaller(side, rows - i);
      const int width = smaller(side, columns - j);
      Square<T> square;
      square.load(from.data + i + j * from.column_stride, from.column_stride, width, height);
      square.transpose();
      square.store(to.data + i * to.row_stride + j, to.row_stride, height, width);
    }
  }
}

template <class T>
[[gnu::noinline]] void copy_matrix(const InputMatrix<T>& source, const Matrix<T>& target, int rows,
                                   int columns, Far far = Far::source) {
  using V = Pack<RealOf<T>>;
  if (rows <= 0 || columns <= 0) return;
  InputMatrix<T> from = source;
  Matrix<T> to = target;
  if (to.column_stride != 1 && to.row_stride == 1) {
    from = from.transposed();
    to = to.transposed();
    std::swap(rows, columns);
  }
  Solo solo;
  if (to.column_stride != 1 || (from.column_stride != 1 && from.row_stride != 1)) {
    return fill(solo, to, rows, columns, from);
  }
  if (from.column_stride != 1) {
    copy_columns_to_rows(from, to, rows, columns, far);
    if (!from.conjugated && !from.negated) return;
    from = {to.data, to.row_stride, 1, from.conjugated, from.negated};
  }
  const auto signs =
      (IndexOf<V>)repeated(with_lazy_signs(T{}, from.conjugated, from.negated)).first;
  write_rows(to, rows, columns, [&](int i, int j, auto load) MANYMAT_INLINE_LAMBDA {
    return (V)((IndexOf<V>)load(from.data + i * from.row_stride + j) ^ signs);
  });
}

/// From scratch to the caller.
template <class T>
MANYMAT_INLINE void store_matrix(Matrix<T> from, Matrix<T> to, int rows, int columns) {
  copy_matrix(as_input(from), to, rows, columns, Far::target);
}

}  // namespace manymat::MANYMAT_TARGET
