#include <algorithm>

#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(LuFactor);

Results check_factors(const Runner& runner, const Matrices& a) {
  const Results ours = runner.lu_factor(a);
  expect_accurate(ours, lapack::lu_factor(runner.type, a),
                  [&](const Results& results, std::size_t i) {
                    return factorisation_ratio(
                        runner.type, lu_product(results.first[i], results.second[i]), a[i]);
                  });
  // The pivot is largest by |re| + |im|, which is within sqrt(2) of the modulus.
  const Real bound =
      (is_complex(runner.type) ? std::sqrt(2.0L) : 1) * (1 + 8 * epsilon(runner.type));
  for (const Matrix& lu : ours.first) {
    const Matrix lower = absolute(triangle_of(lu, Triangle::lower, Diagonal::unit));
    EXPECT_TRUE(std::ranges::all_of(lower.values, [&](Number x) { return x.real() <= bound; }));
  }
  return ours;
}

TEST_P(LuFactor, MeetsLapackRatios) {
  for (const auto& [m, n] : test_shapes()) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    check_factors({target, type}, general_types(type, m, n));
  }
}

TEST_P(LuFactor, TakesAMemberTooLargeForAnyScratch) {
  check_factors({target, type}, random_batch(type, 2, 7, 9500));
  check_factors({target, type}, random_batch(type, 2, 9500, 7));
}

TEST_P(LuFactor, ChoosesLapacksPivots) {
  for (const auto& [m, n] : test_shapes()) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    Matrices a = random_batch(type, 3, m, n);
    // Exact ties, among rows that earlier steps have moved; and a lead of one unit in the last
    // place.
    a.emplace_back(m, n, [&](int i, int j) { return i == m - 1 - j ? 2 : 0; });
    a.emplace_back(m, n, [&](int i, int j) { return j == 0 ? i == m - 1 : j == 1 && i < m - 1; });
    a.emplace_back(m, n,
                   [&](int i, int j) { return j > 0 ? 0 : 1 + (i == m / 2) * 2 * epsilon(type); });
    expect_identical(Runner{target, type}.lu_factor(a).second, lapack::lu_factor(type, a).second);
  }
}

TEST_P(LuFactor, InfoNamesAZeroColumnAndTheFactorsHold) {
  for (const auto& [m, n] : test_shapes()) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    const int steps = std::min(m, n);
    Matrices a = random_batch(type, 5, m, n);
    for (int i = 0; i < m; ++i) a[0](i, 0) = a[1](i, steps / 2) = a[2](i, steps - 1) = 0;
    a[3] = Matrix(m, n);
    EXPECT_EQ(check_factors({target, type}, a).info, (std::vector{1, steps / 2 + 1, steps, 1, 0}));
  }
}

TEST_P(LuFactor, CountsPivotsFromOneOnRequest) {
  for (const int n : {2, 35}) {
    const Matrices a = random_batch(type, 3, n, n);
    Matrices expected = Runner{target, type}.lu_factor(a).second;
    for (Matrix& pivots : expected) pivots = pivots + Matrix(1, n, [](int, int) { return 1; });
    expect_identical(Runner{target, type}.lu_factor(a, PivotBase::one).second, expected);
  }
}

TEST_P(LuFactor, DividesBySubnormalAndHugePivots) {
  for (const Real scale : {smallest_normal(type) / 64, 1 / smallest_normal(type)}) {
    const Results results = Runner{target, type}.lu_factor({scale * Matrix{{1, 1}, {2, 0}}});
    expect_close(type, results.first, {Matrix{{2 * scale, 0}, {0.5, scale}}}, 0);
  }
}

}  // namespace
}  // namespace manymat::test
