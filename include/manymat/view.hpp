#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace manymat {

/// The two half-precision types are for `matmul` and `vecdot`.
enum class DataType { float32, float64, complex64, complex128, float16, bfloat16, int32 };

/// IEEE binary16, laid out as CUDA's and HIP's `__half`.
struct Float16 {
  std::uint16_t bits;
};

/// The upper half of a `float`.
struct BFloat16 {
  std::uint16_t bits;
};

template <class T>
consteval DataType data_type_of() {
  if constexpr (std::is_same_v<T, float>) {
    return DataType::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DataType::float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return DataType::complex64;
  } else if constexpr (std::is_same_v<T, std::complex<double>>) {
    return DataType::complex128;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return DataType::float16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return DataType::bfloat16;
  } else {
    static_assert(std::is_same_v<T, std::int32_t>, "manymat has no such element type");
    return DataType::int32;
  }
}

constexpr bool is_half_precision(DataType type) {
  return type == DataType::float16 || type == DataType::bfloat16;
}

constexpr std::size_t size_of(DataType type) {
  if (is_half_precision(type)) return 2;
  if (type == DataType::complex128) return 16;
  return type == DataType::float64 || type == DataType::complex64 ? 8 : 4;
}

constexpr bool has_imaginary_part(DataType type) {
  return type == DataType::complex64 || type == DataType::complex128;
}

/// The type of an element's real part.
constexpr DataType real_type_of(DataType type) {
  if (type == DataType::complex64) return DataType::float32;
  return type == DataType::complex128 ? DataType::float64 : type;
}

inline constexpr int max_rank = 16;

/// A strided array that the caller owns. The last two axes of a batch of matrices are rows and
/// columns; the axes before them are the batch. Pivots and `tau` have one axis after the batch, and
/// `info` has none. A default-constructed view stands for an absent array.
template <class Void>
struct BasicView {
  Void* data = nullptr;
  DataType type = DataType::float32;
  int rank = 0;
  std::array<std::int64_t, max_rank> shape{};
  std::array<std::int64_t, max_rank> strides{};  ///< In elements; zero and negative are allowed.
  bool conjugated = false;                       ///< Inputs only: read the conjugate.
  bool negated = false;                          ///< Inputs only: read the negative.
  /// `data` is an array of pointers, one per member, and the batch strides step through that array.
  bool indirect = false;

  /// The same memory with the last two axes exchanged.
  [[nodiscard]] BasicView transposed() const {
    BasicView result = *this;
    if (rank >= 2 && rank <= max_rank) {
      std::swap(result.shape[rank - 2], result.shape[rank - 1]);
      std::swap(result.strides[rank - 2], result.strides[rank - 1]);
    }
    return result;
  }

  /// The conjugate transpose, without a copy.
  [[nodiscard]] BasicView adjoint() const {
    BasicView result = transposed();
    result.conjugated = !conjugated;
    return result;
  }

  template <class ConstVoid>
    requires(std::is_const_v<ConstVoid> && !std::is_const_v<Void>)
  operator BasicView<ConstVoid>() const {
    return {data, type, rank, shape, strides, conjugated, negated, indirect};
  }
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

template <class T>
using ViewOf = std::conditional_t<std::is_const_v<T>, ConstView, View>;

/// A dense row-major array, as in `view(data, {batch, rows, columns})`.
template <class T>
ViewOf<T> view(T* data, std::initializer_list<std::int64_t> shape) {
  ViewOf<T> result{data, data_type_of<std::remove_const_t<T>>(), static_cast<int>(shape.size())};
  if (result.rank > max_rank) return result;  // Every op refuses it by name.
  std::uint64_t stride = 1;
  for (int axis = result.rank - 1; axis >= 0; --axis) {
    result.shape[axis] = shape.begin()[axis];
    result.strides[axis] = static_cast<std::int64_t>(stride);
    stride *= static_cast<std::uint64_t>(result.shape[axis]);
  }
  return result;
}

/// An array with the given strides, in elements. `data` points at the element with all indices
/// zero.
template <class T, std::size_t Rank>
  requires(Rank <= max_rank)
ViewOf<T> view(T* data, const std::int64_t (&shape)[Rank], const std::int64_t (&strides)[Rank]) {
  ViewOf<T> result{data, data_type_of<std::remove_const_t<T>>(), static_cast<int>(Rank)};
  for (std::size_t axis = 0; axis < Rank; ++axis) {
    result.shape[axis] = shape[axis];
    result.strides[axis] = strides[axis];
  }
  return result;
}

/// `count` matrices at the addresses in `members`, an array that lives on the matrices' device.
template <class T>
ViewOf<T> view_of_pointers(T* const* members, std::int64_t count, std::int64_t rows,
                           std::int64_t columns, std::int64_t row_stride,
                           std::int64_t column_stride = 1) {
  return {.data = const_cast<T**>(members),
          .type = data_type_of<std::remove_const_t<T>>(),
          .rank = 3,
          .shape = {count, rows, columns},
          .strides = {1, row_stride, column_stride},
          .indirect = true};
}

}  // namespace manymat
