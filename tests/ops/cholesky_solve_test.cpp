#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(CholeskySolve);

TEST_P(CholeskySolve, MeetsLapackRatiosFromOneTriangle) {
  for (const int n : test_sizes()) {
    const Matrices a = repeated_if_tiny(positive_definite_types(type, n));
    for (const Triangle triangle : {Triangle::lower, Triangle::upper}) {
      const int columns = std::array{1, 3, n}[(n + static_cast<int>(triangle)) % 3];
      SCOPED_TRACE(testing::Message() << n << " x " << columns);
      const Matrices b = right_hand_sides(type, a, columns);
      Matrices factors = lapack::cholesky(type, a, triangle).first;
      const Results expected = lapack::cholesky_solve(type, factors, b, triangle);
      for (Matrix& x : factors) x = triangle_of(x, triangle, Diagonal::stored, not_a_number());
      const Results ours = Runner{target, type}.cholesky_solve(factors, b, triangle);
      EXPECT_EQ(ours.info, std::vector<int>(a.size()));
      expect_accurate(ours, expected, [&](const Results& results, std::size_t i) {
        return solve_ratio(type, a[i], results.first[i], b[i]);
      });
    }
  }
}

TEST_P(CholeskySolve, FlagsTheFirstZeroOnTheDiagonal) {
  for (const int n : {3, 16, 260}) {
    Matrices factors(2, identity(n, n));
    factors[0](1, 1) = factors[0](n - 1, n - 1) = 0;
    const Matrices b = random_batch(type, 2, n, 2);
    const Results results = Runner{target, type}.cholesky_solve(factors, b);
    EXPECT_EQ(results.info, (std::vector{2, 0}));
    EXPECT_TRUE(is_all_nan(results.first[0]));
    expect_close(type, {results.first[1]}, {b[1]}, 0);
  }
}

}  // namespace
}  // namespace manymat::test
