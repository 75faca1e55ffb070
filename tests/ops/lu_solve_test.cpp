#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(LuSolve);

constexpr std::array transposes = {Transpose::none, Transpose::transpose, Transpose::adjoint};

TEST_P(LuSolve, MeetsLapackRatios) {
  for (const int n : test_sizes()) {
    const Matrices a = nonsingular_types(type, n);
    const auto [lu, pivots, info] = lapack::lu_factor(type, a);
    for (const Transpose transpose : transposes) {
      const int columns = std::array{1, 3, n}[(n + static_cast<int>(transpose)) % 3];
      SCOPED_TRACE(testing::Message()
                   << n << " x " << columns << ", " << static_cast<int>(transpose));
      Matrices b = random_batch(type, static_cast<int>(a.size()), n, columns);
      for (std::size_t i = 0; i < a.size(); ++i) {
        b[i] = rounded(transformed(a[i], transpose) * b[i], type);
      }
      const Results ours = Runner{target, type}.lu_solve(lu, pivots, b, {transpose});
      EXPECT_EQ(ours.info, std::vector<int>(a.size()));
      expect_accurate(ours, lapack::lu_solve(type, lu, pivots, b, transpose),
                      [&](const Results& results, std::size_t i) {
                        return solve_ratio(type, transformed(a[i], transpose), results.first[i],
                                           b[i]);
                      });
    }
  }
}

TEST_P(LuSolve, PivotsAtTwoByTwo) {
  const Runner runner{target, type};
  const Results factors = runner.lu_factor({Matrix{{0, 2}, {-3, 0}}}, PivotBase::one);
  const Matrix b(2, 1, [](int i, int) { return i == 0 ? 1 : -4; });
  const Matrix x(2, 1, [](int i, int) { return i == 0 ? 4.0L / 3 : 0.5L; });
  expect_close(type,
               runner.lu_solve(factors.first, factors.second, {b}, {{}, PivotBase::one}).first, {x},
               2);
}

TEST_P(LuSolve, FlagsASingularFactorAndAPivotThatIsNoRow) {
  for (const int n : {3, 16, 30, 33, 260}) {
    Results factors = lapack::lu_factor(type, random_batch(type, 5, n, n));
    factors.first[0](1, 1) = factors.first[0](n - 1, n - 1) = 0;
    factors.second[1](0, 2) = n;
    factors.second[2](0, 0) = factors.second[2](0, 1) = -1;
    factors.second[3](0, 1) = std::numeric_limits<std::int32_t>::min();
    for (const Transpose transpose : transposes) {
      const Results results = Runner{target, type}.lu_solve(
          factors.first, factors.second, random_batch(type, 5, n, 1 + n % 2), {transpose});
      EXPECT_EQ(results.info, (std::vector{2, -3, -1, -2, 0})) << n;
      for (int i = 0; i < 4; ++i) EXPECT_TRUE(is_all_nan(results.first[i]));
      EXPECT_TRUE(is_finite(results.first[4]));
    }
  }
}

TEST_P(LuSolve, AppliesPivotsThatPointUpwards) {
  for (const int n : {3, 20}) {
    const Matrices lu(2, identity(n, n));
    const Matrices pivots = {Matrix(1, n),
                             Matrix(1, n, [&](int, int k) { return (k * 7 + 1) % n; })};
    const Matrices b = random_batch(type, 2, n, 3);
    for (const Transpose transpose : transposes) {
      expect_close(type, Runner{target, type}.lu_solve(lu, pivots, b, {transpose}).first,
                   lapack::lu_solve(type, lu, pivots, b, transpose).first, 0);
    }
  }
}

}  // namespace
}  // namespace manymat::test
