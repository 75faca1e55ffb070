#pragma once

/// Views for the tiled kernels. Each is a place in a matrix, which moves `down` and `right` at the
/// price of one instruction, and is read by `get`.

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

#include "algorithms/matrix.hpp"
#include "gpu/block_team.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
bool has_short_strides(std::initializer_list<const Operand*> operands) {
  return std::ranges::all_of(operands, [](const Operand* each) {
    constexpr Offset longest = std::numeric_limits<int>::max() / sizeof(T);
    return (each->rows <= 1 || std::abs(each->row_stride) <= longest) &&
           (each->columns <= 1 || std::abs(each->column_stride) <= longest);
  });
}

inline constexpr std::uint32_t sign_bit = 1U << 31;

/// Flips the sign of each part whose argument is `sign_bit`. Operands of the matrix units must get
/// their signs here; see `opaque_xor`.
template <class V>
MANYMAT_KERNEL_CODE V flipped(V x, std::uint32_t real_sign = sign_bit,
                              std::uint32_t imaginary_sign = sign_bit) {
  if constexpr (is_complex<V>) {
    return {flipped(x.re, real_sign), flipped(x.im, imaginary_sign)};
  } else {
    auto words = __builtin_bit_cast(Word<sizeof x>, x);
    words.parts[sizeof x / 4 - 1] = opaque_xor(words.parts[sizeof x / 4 - 1], real_sign);
    return __builtin_bit_cast(V, words);
  }
}

/// Every tiled kernel's shared memory starts with a team's, and with the sink of `prefetch`.
inline constexpr int common_shared_bytes = BlockTeam::shared_bytes + 128;

/// What one `prefetch` brings.
inline constexpr int prefetch_bytes = 32;

/// A matrix in device memory. Lazy signs are applied as it is read.
template <class T, class Stride = int>
struct DeviceView {
  T* data;
  Stride row_bytes, column_bytes;
  std::uint32_t real_sign = 0, imaginary_sign = 0;

  MANYMAT_KERNEL_CODE static DeviceView output(const Operand& operand, const Batch& batch,
                                               Offset index) {
    return {operand.member<T>(batch, index), static_cast<Stride>(operand.row_stride * sizeof(T)),
            static_cast<Stride>(operand.column_stride * sizeof(T))};
  }
  MANYMAT_KERNEL_CODE static DeviceView input(const Operand& operand, const Batch& batch,
                                              Offset index) {
    DeviceView view = output(operand, batch, index);
    view.real_sign = operand.negated ? sign_bit : 0;
    view.imaginary_sign = operand.negated != operand.conjugated ? sign_bit : 0;
    return view;
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE DeviceView down(int i) const {
    return at(stepped(data, i, row_bytes));
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE DeviceView right(int j) const {
    return at(stepped(data, j, column_bytes));
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE DeviceView from(int i, int j) const { return down(i).right(j); }
  [[nodiscard]] MANYMAT_KERNEL_CODE DeviceView transposed() const {
    return {data, column_bytes, row_bytes, real_sign, imaginary_sign};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE DeviceView conjugated() const {
    return {data, row_bytes, column_bytes, real_sign, imaginary_sign ^ sign_bit};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE DeviceView upside_down(int rows) const {
    return {down(rows - 1).data, -row_bytes, column_bytes, real_sign, imaginary_sign};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE bool has_row_lines() const {
    return larger(column_bytes, -column_bytes) <= larger(row_bytes, -row_bytes);
  }

  MANYMAT_KERNEL_CODE void fetch() const {
    prefetch(data, shared_memory() + BlockTeam::shared_bytes);
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE T raw() const { return *in_device_memory(data); }
  [[nodiscard]] MANYMAT_KERNEL_CODE T finished(T x) const {
    return flipped(x, real_sign, imaginary_sign);
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE T get() const { return finished(raw()); }
  MANYMAT_KERNEL_CODE void put(T x) const { *in_device_memory(data) = x; }
  MANYMAT_KERNEL_CODE T operator()(int i, int j) const { return from(i, j).get(); }
  MANYMAT_KERNEL_CODE void set(int i, int j, T x) const { from(i, j).put(x); }

 private:
  [[nodiscard]] MANYMAT_KERNEL_CODE DeviceView at(T* place) const {
    return {place, row_bytes, column_bytes, real_sign, imaginary_sign};
  }
};

/// The columns of a tile, and so of a panel: 64 registers of a lane, in double precision.
template <class T>
inline constexpr int panel_width = is_complex<T> ? 16 : 32;

/// A panel in shared memory. Its pitch spreads rows, columns and tiles over the banks.
template <class T, int RowStride = panel_width<T> + 3, int ColumnStride = 1>
struct PanelView {
  static constexpr int pitch = RowStride;

  T* data;

  [[nodiscard]] MANYMAT_KERNEL_CODE PanelView down(int i) const { return {data + i * RowStride}; }
  [[nodiscard]] MANYMAT_KERNEL_CODE PanelView right(int j) const {
    return {data + j * ColumnStride};
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE auto transposed() const {
    return PanelView<T, ColumnStride, RowStride>{data};
  }
  MANYMAT_KERNEL_CODE void fetch() const {}
  [[nodiscard]] MANYMAT_KERNEL_CODE T raw() const { return *data; }
  [[nodiscard]] MANYMAT_KERNEL_CODE T finished(T x) const { return x; }
  [[nodiscard]] MANYMAT_KERNEL_CODE T get() const { return *data; }
  MANYMAT_KERNEL_CODE void put(T x) const { *data = x; }
  MANYMAT_KERNEL_CODE T operator()(int i, int j) const { return down(i).right(j).get(); }
  MANYMAT_KERNEL_CODE void set(int i, int j, T x) const { down(i).right(j).put(x); }
};

}  // namespace manymat::MANYMAT_TARGET
