#pragma once

/// The tests' own matrices: plain values, in more precision than any element type.

#include <complex>
#include <functional>
#include <vector>

#include "manymat/manymat.hpp"

namespace manymat::test {

using Real = long double;
using Number = std::complex<Real>;

struct Matrix {
  int rows = 0, columns = 0;
  std::vector<Number> values;

  Matrix() = default;
  Matrix(int rows, int columns);
  Matrix(int rows, int columns, const std::function<Number(int, int)>& value);
  Matrix(std::initializer_list<std::initializer_list<Number>> lines);

  Number& operator()(int i, int j) { return values[static_cast<std::size_t>(i) * columns + j]; }
  Number operator()(int i, int j) const {
    return values[static_cast<std::size_t>(i) * columns + j];
  }
};

using Matrices = std::vector<Matrix>;

Matrix identity(int rows, int columns);
Matrix operator*(const Matrix& a, const Matrix& b);
Matrix operator*(Number factor, Matrix a);
Matrix operator+(Matrix a, const Matrix& b);
Matrix operator-(const Matrix& a, const Matrix& b);
Matrix transformed(const Matrix& a, Transpose transpose);
Matrix adjoint(const Matrix& a);
/// The top left corner, with zeros where `a` is smaller.
Matrix resized(const Matrix& a, int rows, int columns);
/// `a` with `rest` outside the triangle, and ones on a unit diagonal.
Matrix triangle_of(const Matrix& a, Triangle triangle, Diagonal diagonal = Diagonal::stored,
                   Number rest = 0);

/// The 1-norm; NaN if any entry is.
Real norm(const Matrix& a);
bool is_all_nan(const Matrix& a);
bool is_finite(const Matrix& a);
/// Equal in every bit that matters: signs of zero count, and NaN equals NaN.
bool is_identical(const Matrix& a, const Matrix& b);

bool is_complex(DataType type);
/// The unit roundoff.
Real epsilon(DataType type);
Real smallest_normal(DataType type);
Number not_a_number();
Number infinity();

Number read_element(DataType type, const void* from);
void write_element(DataType type, void* to, Number value);
/// `a` as the type holds it.
Matrix rounded(Matrix a, DataType type);

}  // namespace manymat::test
