#include "support/matrices.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/half.hpp"

namespace manymat::test {
namespace {

bool is_single(DataType type) { return type == DataType::float32 || type == DataType::complex64; }

template <class Part>
Number read_parts(DataType type, const void* from) {
  std::array<Part, 2> parts{};
  std::memcpy(parts.data(), from, size_of(type));
  return {static_cast<Real>(parts[0]), static_cast<Real>(parts[1])};
}

template <class Part>
void write_parts(DataType type, void* to, Number value) {
  const std::array parts = {static_cast<Part>(value.real()), static_cast<Part>(value.imag())};
  std::memcpy(to, parts.data(), size_of(type));
}

}  // namespace

Matrix::Matrix(int rows, int columns)
    : rows(rows), columns(columns), values(static_cast<std::size_t>(rows) * columns) {}

Matrix::Matrix(int rows, int columns, const std::function<Number(int, int)>& value)
    : Matrix(rows, columns) {
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) (*this)(i, j) = value(i, j);
  }
}

Matrix::Matrix(std::initializer_list<std::initializer_list<Number>> lines)
    : rows(static_cast<int>(lines.size())), columns(static_cast<int>(lines.begin()->size())) {
  for (const auto& line : lines) values.insert(values.end(), line);
}

Matrix identity(int rows, int columns) {
  return {rows, columns, [](int i, int j) { return Number(i == j ? 1 : 0); }};
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  const auto is_real = [](const Matrix& x) {
    return std::ranges::all_of(x.values, [](Number value) { return value.imag() == 0; });
  };
  // The tests spend most of their time here, so sums run along memory and over real parts alone
  // where they can.
  const bool are_real = is_real(a) && is_real(b);
  const Matrix turned = transformed(b, Transpose::transpose);
  return {a.rows, b.columns, [&](int i, int j) {
            Real re = 0;
            Number sum = 0;
            for (int k = 0; are_real && k < a.columns; ++k)
              re += a(i, k).real() * turned(j, k).real();
            for (int k = 0; !are_real && k < a.columns; ++k) sum += a(i, k) * turned(j, k);
            return are_real ? re : sum;
          }};
}

Matrix operator*(Number factor, Matrix a) {
  for (Number& value : a.values) value *= factor;
  return a;
}

Matrix operator+(Matrix a, const Matrix& b) {
  for (std::size_t i = 0; i < a.values.size(); ++i) a.values[i] += b.values.at(i);
  return a;
}

Matrix operator-(const Matrix& a, const Matrix& b) { return a + Number(-1) * b; }

Matrix transformed(const Matrix& a, Transpose transpose) {
  if (transpose == Transpose::none) return a;
  return {a.columns, a.rows, [&](int i, int j) {
            return transpose == Transpose::adjoint ? std::conj(a(j, i)) : a(j, i);
          }};
}

Matrix adjoint(const Matrix& a) { return transformed(a, Transpose::adjoint); }

Matrix resized(const Matrix& a, int rows, int columns) {
  return {rows, columns, [&](int i, int j) { return i < a.rows && j < a.columns ? a(i, j) : 0; }};
}

Matrix triangle_of(const Matrix& a, Triangle triangle, Diagonal diagonal, Number rest) {
  return {a.rows, a.columns, [&](int i, int j) {
            if (i == j) return diagonal == Diagonal::unit ? 1 : a(i, j);
            return (i > j) == (triangle == Triangle::lower) ? a(i, j) : rest;
          }};
}

Real norm(const Matrix& a) {
  Real largest = 0;
  for (int j = 0; j < a.columns; ++j) {
    Real sum = 0;
    for (int i = 0; i < a.rows; ++i) sum += std::abs(a(i, j));
    if (std::isnan(sum)) return sum;
    largest = std::max(largest, sum);
  }
  return largest;
}

bool is_all_nan(const Matrix& a) {
  return std::ranges::all_of(a.values, [](Number x) { return std::isnan(x.real()); });
}

bool is_finite(const Matrix& a) { return std::isfinite(norm(a)); }

bool is_identical(const Matrix& a, const Matrix& b) {
  const auto same = [](Real x, Real y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  };
  return a.rows == b.rows && std::ranges::equal(a.values, b.values, [&](Number x, Number y) {
           return same(x.real(), y.real()) && same(x.imag(), y.imag());
         });
}

bool is_complex(DataType type) {
  return type == DataType::complex64 || type == DataType::complex128;
}
Real epsilon(DataType type) {
  if (is_half_precision(type)) return std::ldexp(0.5L, -HalfFormat(type).fraction_bits);
  return is_single(type) ? 0x1p-24L : 0x1p-53L;
}
Real smallest_normal(DataType type) { return is_single(type) ? 0x1p-126L : 0x1p-1022L; }
Number not_a_number() { return std::numeric_limits<Real>::quiet_NaN(); }
Number infinity() { return std::numeric_limits<Real>::infinity(); }

Number read_element(DataType type, const void* from) {
  if (is_half_precision(type)) return value_of_half(type, *static_cast<const std::uint16_t*>(from));
  if (type == DataType::int32) return read_parts<std::int32_t>(type, from);
  return is_single(type) ? read_parts<float>(type, from) : read_parts<double>(type, from);
}

void write_element(DataType type, void* to, Number value) {
  if (is_half_precision(type)) {
    *static_cast<std::uint16_t*>(to) = nearest_half(type, value.real());
    return;
  }
  if (type == DataType::int32) return write_parts<std::int32_t>(type, to, value);
  is_single(type) ? write_parts<float>(type, to, value) : write_parts<double>(type, to, value);
}

Matrix rounded(Matrix a, DataType type) {
  for (Number& value : a.values) {
    alignas(16) std::array<char, 16> element{};
    write_element(type, element.data(), value);
    value = read_element(type, element.data());
  }
  return a;
}

}  // namespace manymat::test
