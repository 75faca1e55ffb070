#include "support/ratios.hpp"

#include <algorithm>
#include <cmath>

namespace manymat::test {
namespace {

/// No error passes even against a bound of zero.
Real over(Real error, Real bound) { return error == 0 ? 0 : error / bound; }

/// The larger, where NaN is largest.
Real worse(Real a, Real b) { return std::isnan(a) || a > b ? a : b; }

Matrix column(const Matrix& a, int j) {
  return {a.rows, 1, [&](int i, int) { return a(i, j); }};
}

}  // namespace

Real factorisation_ratio(DataType type, const Matrix& product, const Matrix& a) {
  return over(norm(product - a), std::max(a.rows, a.columns) * norm(a) * epsilon(type));
}

Real solve_ratio(DataType type, const Matrix& a, const Matrix& x, const Matrix& b) {
  const Matrix residual = b - a * x;
  const Real scale = norm(a) * epsilon(type);
  Real worst = 0;
  for (int j = 0; j < x.columns; ++j) {
    worst = worse(worst, over(norm(column(residual, j)), scale * norm(column(x, j))));
  }
  return worst;
}

Real inverse_ratio(DataType type, const Matrix& a, const Matrix& inverse) {
  return over(norm(identity(a.rows, a.rows) - inverse * a),
              a.rows * norm(a) * norm(inverse) * epsilon(type));
}

Real orthogonality_ratio(DataType type, const Matrix& q) {
  return over(norm(identity(q.columns, q.columns) - adjoint(q) * q), q.rows * epsilon(type));
}

Real elementwise_ratio(DataType type, const Matrix& c, const Matrix& exact, const Matrix& bound) {
  Real worst = 0;
  for (std::size_t i = 0; i < c.values.size(); ++i) {
    worst = worse(worst, over(std::abs(c.values[i] - exact.values[i]),
                              epsilon(type) * bound.values[i].real()));
  }
  return worst;
}

Matrix absolute(Matrix a) {
  for (Number& value : a.values) value = std::abs(value);
  return a;
}

Matrix lu_product(const Matrix& lu, const Matrix& pivots) {
  const int steps = pivots.columns;
  Matrix product = triangle_of(resized(lu, lu.rows, steps), Triangle::lower, Diagonal::unit) *
                   triangle_of(resized(lu, steps, lu.columns), Triangle::upper);
  for (int k = steps - 1; k >= 0; --k) {
    const auto row = static_cast<int>(pivots(0, k).real());
    if (row < k || row >= lu.rows) return not_a_number() * product;
    for (int j = 0; j < lu.columns; ++j) std::swap(product(k, j), product(row, j));
  }
  return product;
}

void expect_accurate(const Results& ours, const Results& lapack, const RatioOf& ratio, Real limit) {
  Real worst = 0;
  for (std::size_t member = 0; member < ours.first.size(); ++member) {
    const Real got = ratio(ours, member);
    EXPECT_LT(got, limit) << "member " << member;
    worst = std::max(worst, got);
  }
  if (worst <= 1) return;
  Real lapack_worst = 0;
  for (std::size_t member = 0; member < lapack.first.size(); ++member) {
    // Where LAPACK itself overflows, it sets no bar.
    if (const Real got = ratio(lapack, member); std::isfinite(got)) {
      lapack_worst = std::max(lapack_worst, got);
    }
  }
  EXPECT_LE(worst, 4 * lapack_worst);
}

void expect_close(DataType type, const Matrices& got, const Matrices& expected, Real epsilons) {
  ASSERT_EQ(got.size(), expected.size());
  for (std::size_t member = 0; member < got.size(); ++member) {
    ASSERT_LE(norm(got[member] - expected[member]),
              epsilons * epsilon(type) * norm(expected[member]))
        << "member " << member;
  }
}

void expect_identical(const Matrices& got, const Matrices& expected) {
  ASSERT_EQ(got.size(), expected.size());
  for (std::size_t member = 0; member < got.size(); ++member) {
    ASSERT_TRUE(is_identical(got[member], expected[member])) << "member " << member;
  }
}

}  // namespace manymat::test
