#include <algorithm>
#include <cmath>

#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Det);

/// Rows of L U in a member's own order, whose determinant is known. The entries are small dyadic
/// numbers, so that every type holds the product exactly.
std::pair<Matrix, Number> with_known_determinant(DataType type, int n, int seed) {
  Matrix parts = random_batch(type, 1, n, n, seed)[0];
  for (Number& x : parts.values)
    x = Number(std::round(2 * x.real()), std::round(2 * x.imag())) / 64.0L;
  Number determinant = 1;
  for (int k = 0; k < n; ++k) {
    parts(k, k) = 16.0L * parts(k, k) + Number((k + seed) % 3 == 0 ? -1.25 : 1.25);
    determinant *= parts(k, k);
  }
  Matrix a =
      triangle_of(parts, Triangle::lower, Diagonal::unit) * triangle_of(parts, Triangle::upper);
  for (int k = 0; k < n; ++k) {
    const int other = (k * k + seed) % n;
    if (other != k) determinant = -determinant;
    for (int j = 0; j < n; ++j) std::swap(a(k, j), a(other, j));
  }
  return {a, determinant};
}

Matrices numbers(std::initializer_list<Number> values) {
  Matrices result;
  for (const Number value : values) result.push_back(Matrix{{value}});
  return result;
}

TEST_P(Det, IsTheProductOfThePivotsWithTheSignOfTheExchanges) {
  std::vector<int> sizes = test_sizes();
  sizes.push_back(95);
  for (const int n : sizes) {
    SCOPED_TRACE(n);
    Matrices a;
    Matrices determinants;
    for (int seed = 0; seed < 6; ++seed) {
      const auto [matrix, determinant] = with_known_determinant(type, n, seed);
      a.push_back(matrix);
      determinants.push_back(Matrix{{determinant}});
    }
    expect_close(type, Runner{target, type}.det(a).first, determinants, 4 * n);
    const Results parts = Runner{target, type}.slogdet(a);
    for (std::size_t i = 0; i < a.size(); ++i) {
      const Number determinant = determinants[i](0, 0);
      expect_close(type, {parts.first[i]}, numbers({determinant / std::abs(determinant)}), 4 * n);
      EXPECT_LE(std::abs(parts.second[i](0, 0) - std::log(std::abs(determinant))),
                4 * n * epsilon(type));
    }
  }
}

TEST_P(Det, IsZeroForASingularMember) {
  for (const int n : {2, 3, 10, 40}) {
    const Matrices a = {Matrix(n, n), Matrix(n, n, [](int, int j) { return 1 << j % 4; })};
    expect_identical(Runner{target, type}.det(a).first, numbers({0, 0}));
    const Results parts = Runner{target, type}.slogdet(a);
    expect_identical(parts.first, numbers({0, 0}));
    expect_identical(parts.second, numbers({-infinity().real(), -infinity().real()}));
  }
  const Matrix equal = rounded(Matrix(3, 3, [](int, int) { return 0.8909L; }), type);
  EXPECT_LT(norm(Runner{target, type}.det({equal}).first[0]), epsilon(type));
}

TEST_P(Det, LeavesTheRangeOnlyIfItsValueDoes) {
  const Real huge = 0.25L / smallest_normal(type);
  for (const int n : {4, 12, 32, 36}) {
    const auto diagonal = [&](Real first_half, Real second_half) {
      return Matrix(n, n, [&](int i, int j) {
        return i != j ? 0 : i < n / 2 ? first_half : second_half;
      });
    };
    const Matrices a = {diagonal(huge, 1 / huge), diagonal(1 / huge, huge), diagonal(huge, huge),
                        diagonal(1 / huge, 1 / huge)};
    expect_identical(Runner{target, type}.det(a).first, numbers({1, 1, infinity(), 0}));
    const Results parts = Runner{target, type}.slogdet(a);
    expect_identical(parts.first, numbers({1, 1, 1, 1}));
    expect_close(type, {parts.second[2], parts.second[3]},
                 numbers({n * std::log(huge), -n * std::log(huge)}), 4);
  }
}

TEST_P(Det, TakesLogarithmsToAFewEpsilons) {
  Matrices a;
  Matrices logarithms;
  for (int i = -400; i < 400; ++i) {
    const Real size = std::exp(i * i * i * 1e-6L);
    a.push_back(rounded(Matrix{{size}}, type));
    logarithms.push_back(Matrix{{std::log(a.back()(0, 0).real())}});
  }
  const Matrices got = Runner{target, type}.slogdet(a).second;
  for (std::size_t i = 0; i < a.size(); ++i) {
    ASSERT_LE(norm(got[i] - logarithms[i]),
              4 * epsilon(type) * std::max(norm(logarithms[i]), 1.0L));
  }
  expect_identical(Runner{target, type}.slogdet({Matrix{{infinity()}}}).second,
                   numbers({infinity()}));
}

TEST_P(Det, PivotsOnTheSmallestSubnormalNumber) {
  const Real least = 2 * epsilon(type) * smallest_normal(type);
  const Results parts = Runner{target, type}.slogdet({Matrix{{0, 1}, {least, 0}}});
  expect_identical(parts.first, numbers({-1}));
  expect_close(type, parts.second, numbers({std::log(least)}), 4);
}

TEST_P(Det, KeepsANaNBesideAZeroPivot) {
  for (const int n : {2, 4, 9, 34}) {
    for (const auto& [i, j] : {std::pair{0, n - 1}, {n - 1, 0}, {n - 1, n - 1}}) {
      Matrices a = {identity(n, n), Matrix(n, n)};
      a[0](i, j) = a[1](i, j) = not_a_number();
      EXPECT_TRUE(std::ranges::all_of(Runner{target, type}.det(a).first, is_all_nan))
          << n << ": " << i << ", " << j;
    }
  }
}

}  // namespace
}  // namespace manymat::test
