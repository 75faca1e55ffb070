#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Inv);

TEST_P(Inv, MeetsLapackRatios) {
  for (const int n : test_sizes()) {
    SCOPED_TRACE(n);
    const Matrices a = nonsingular_types(type, n);
    const Results factors = lapack::lu_factor(type, a);
    const Results ours = Runner{target, type}.inv(a);
    EXPECT_EQ(ours.info, std::vector<int>(a.size()));
    expect_accurate(ours, lapack::inv(type, factors.first, factors.second),
                    [&](const Results& results, std::size_t i) {
                      return inverse_ratio(type, a[i], results.first[i]);
                    });
  }
}

TEST_P(Inv, FlagsASingularMemberAndGivesTheOthersExactly) {
  for (const int n : {1, 3, 8, 21, 40, 100}) {
    Matrices a(3, identity(n, n));
    a[0](n - 1, n - 1) = 0;
    a[2] = Matrix(n, n, [&](int i, int j) { return (i + 1) % n == j ? 4 : 0; });
    const Results results = Runner{target, type}.inv(a);
    EXPECT_EQ(results.info, (std::vector{n, 0, 0}));
    EXPECT_TRUE(is_all_nan(results.first[0]));
    expect_close(type, {results.first[1], results.first[2]}, {a[1], Number(0.0625) * adjoint(a[2])},
                 0);
  }
}

}  // namespace
}  // namespace manymat::test
