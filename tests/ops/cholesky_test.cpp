#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Cholesky);

void check_factors(const Runner& runner, const Matrices& a, Triangle triangle) {
  Matrices given = a;
  for (Matrix& member : given) {
    member = triangle_of(member, triangle, Diagonal::stored, not_a_number());
  }
  const Results ours = runner.cholesky(given, triangle);
  const Results reference = lapack::cholesky(runner.type, a, triangle);
  for (std::size_t i = 0; i < a.size(); ++i) {
    EXPECT_EQ(ours.info[i], 0) << "member " << i;
    EXPECT_TRUE(is_identical(ours.first[i], triangle_of(ours.first[i], triangle)));
  }
  expect_accurate(ours, reference, [&](const Results& results, std::size_t i) {
    const Matrix& factor = results.first[i];
    const Matrix lower = triangle == Triangle::lower ? factor : adjoint(factor);
    return factorisation_ratio(runner.type, lower * adjoint(lower), a[i]);
  });
}

TEST_P(Cholesky, MeetsLapackRatiosAndIgnoresTheOtherTriangle) {
  for (const int n : test_sizes()) {
    SCOPED_TRACE(n);
    check_factors({target, type}, positive_definite_types(type, n), Triangle::lower);
    check_factors({target, type}, positive_definite_types(type, n), Triangle::upper);
  }
}

TEST_P(Cholesky, TakesAMemberTooLargeForAnyScratch) {
  check_factors({target, type}, random_positive_definite(type, 1, 258), Triangle::lower);
}

TEST_P(Cholesky, InfoNamesTheFirstBadPivotAndTheMemberIsNaN) {
  for (const int n : test_sizes()) {
    SCOPED_TRACE(n);
    Matrices a = random_positive_definite(type, 7, n);
    const int middle = n / 2;
    for (int i = 0; i < n; ++i) {
      a[0](i, 0) = a[0](0, i) = 0;
      a[1](i, middle) = a[1](middle, i) = 0;
      a[2](i, n - 1) = a[2](n - 1, i) = 0;
    }
    a[3](middle, middle) = a[3](n - 1, n - 1) = -1;
    a[4](n - 1, 0) = not_a_number();
    a[5](middle, middle) = infinity();
    const Results results = Runner{target, type}.cholesky(a);
    EXPECT_EQ(results.info, (std::vector{1, middle + 1, n, middle + 1, n, middle + 1, 0}));
    for (int i = 0; i < 6; ++i) EXPECT_TRUE(is_all_nan(results.first[i])) << "member " << i;
    EXPECT_TRUE(is_finite(results.first[6]));
  }
}

TEST_P(Cholesky, GivesNoFalseSuccess) {
  const Number nan = not_a_number();
  const Matrices a = {{{nan, nan}, {nan, nan}}, {{1, 1}, {1, 1}}};
  EXPECT_EQ((Runner{target, type}.cholesky(a).info), (std::vector{1, 2}));
}

TEST_P(Cholesky, IgnoresTheImaginaryPartOfTheDiagonal) {
  const Matrix a = {{{4, 7}, 2}, {2, {10, -3}}};
  expect_close(type, Runner{target, type}.cholesky({a}).first, {Matrix{{2, 0}, {1, 3}}}, 0);
}

}  // namespace
}  // namespace manymat::test
