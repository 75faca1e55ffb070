#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(SolveTriangular);

constexpr int option_count = 24;

TriangularOptions options_numbered(int number) {
  return {static_cast<Triangle>(number % 2), static_cast<Transpose>(number / 2 % 3),
          static_cast<Diagonal>(number / 6 % 2), static_cast<Side>(number / 12)};
}

void check_solve(const Runner& runner, int n, int right_hand_sides, int option_number) {
  SCOPED_TRACE(testing::Message() << n << " x " << right_hand_sides << ", options "
                                  << option_number);
  const TriangularOptions options = options_numbered(option_number);
  const bool is_left = options.side == Side::left;
  Matrices a = triangular_types(runner.type, n, options.diagonal);
  Matrices given;
  for (Matrix& member : a) {
    if (options.triangle == Triangle::upper) member = adjoint(member);
    given.push_back(triangle_of(member, options.triangle, Diagonal::stored, not_a_number()));
    for (int i = 0; i < n && options.diagonal == Diagonal::unit; ++i)
      given.back()(i, i) = not_a_number();
  }
  const Matrices b = random_batch(runner.type, static_cast<int>(a.size()),
                                  is_left ? n : right_hand_sides, is_left ? right_hand_sides : n);
  const Results ours = runner.solve_triangular(given, b, options);
  EXPECT_EQ(ours.info, std::vector<int>(a.size()));
  const Transpose to_left = is_left ? Transpose::none : Transpose::transpose;
  expect_accurate(ours, lapack::solve_triangular(runner.type, a, b, options),
                  [&](const Results& results, std::size_t i) {
                    return solve_ratio(
                        runner.type, transformed(transformed(a[i], options.transpose), to_left),
                        transformed(results.first[i], to_left), transformed(b[i], to_left));
                  });
}

TEST_P(SolveTriangular, MeetsLapackRatiosAtEverySize) {
  for (const int n : test_sizes()) {
    check_solve({target, type}, n, n, n % 2);
    check_solve({target, type}, n, 1 + n % 3, n * 5 % option_count);
  }
}

TEST_P(SolveTriangular, MeetsLapackRatiosWithEveryOption) {
  for (int options = 0; options < option_count; ++options) {
    for (const int n : {2, 4, 11}) check_solve({target, type}, n, n, options);
    check_solve({target, type}, 9, 2, options);
  }
}

TEST_P(SolveTriangular, TakesMoreRightHandSidesThanFitOnChip) {
  const Matrices a = {triangular_types(type, 7, Diagonal::stored)[0]};
  const Matrices b = random_batch(type, 2, 7, 9500);
  const Results results = Runner{target, type}.solve_triangular(a, b, {Triangle::lower});
  for (int i = 0; i < 2; ++i) EXPECT_LT(solve_ratio(type, a[0], results.first[i], b[i]), 30);
}

TEST_P(SolveTriangular, TakesAMemberTooLargeForAnyScratch) {
  const Matrices a = {triangle_of(random_positive_definite(type, 1, 260)[0], Triangle::upper)};
  const Matrices b = random_batch(type, 1, 3, 260);
  const Runner runner{target, type, Layout::negated, Layout::spread};
  const Matrix x =
      runner.solve_triangular(a, b, {Triangle::upper, Transpose::adjoint, {}, Side::right})
          .first[0];
  EXPECT_LT(solve_ratio(type, a[0], adjoint(x), adjoint(b[0])), 30);
}

TEST_P(SolveTriangular, AnInfiniteDiagonalGivesZero) {
  const Matrix a = {{infinity(), 1}, {0, 2}};
  expect_close(type, Runner{target, type}.solve_triangular({a}, {identity(2, 2)}).first,
               {Matrix{{0, 0}, {0, 0.5}}}, 0);
}

TEST_P(SolveTriangular, InfoNamesTheFirstZeroOnTheDiagonal) {
  for (const int n : {2, 4, 13, 32, 100}) {
    Matrices a(4, identity(n, n));
    a[0](0, 0) = a[1](n - 1, n - 1) = a[2](n / 2, n / 2) = a[2](n - 1, n - 1) = 0;
    const Matrices b = random_batch(type, 4, n, n);
    for (const int number : {0, 1, 3, 4, 12, 17}) {
      const Results results = Runner{target, type}.solve_triangular(a, b, options_numbered(number));
      EXPECT_EQ(results.info, (std::vector{1, n, n / 2 + 1, 0}));
      for (int i = 0; i < 3; ++i) EXPECT_TRUE(is_all_nan(results.first[i]));
      expect_close(type, {results.first[3]}, {b[3]}, 0);
    }
  }
}

TEST_P(SolveTriangular, GivesEveryQuotientThatIsInRange) {
  const int reach = -std::ilogb(smallest_normal(type));
  Matrices a;
  Matrices b;
  Matrices x;
  for (int power = -reach; power <= reach; power += reach / 18) {
    // The largest or smallest quotient whose dividend is in range too.
    const Real quotient = std::ldexp(1.25L, power < 0 ? reach : -reach);
    a.push_back(std::ldexp(1.0L, power) * identity(2, 2));
    x.push_back(quotient * identity(2, 2));
    b.push_back(a.back() * x.back());
  }
  expect_close(type, Runner{target, type}.solve_triangular(a, b).first, x, 0);
}

TEST_P(SolveTriangular, DividesOverTheWholeRange) {
  const Number turn = is_complex(type) ? Number(0.6L, -0.8L) : 1;
  const Real tiny = smallest_normal(type);
  for (const Number s :
       {turn * tiny / 1024.0L, turn * 100.0L * tiny, turn * 2.0L / tiny, turn * 1e20L}) {
    const Matrix a = rounded(s * identity(3, 3), type);
    expect_close(type, Runner{target, type}.solve_triangular({a}, {a}).first, {identity(3, 3)}, 4);
  }
}

TEST_P(SolveTriangular, CanKeepWhatComesBeforeAZero) {
  for (const auto& [n, columns] : {std::pair{3, 1}, {3, 3}, {9, 2}, {30, 1}, {12, 30}, {40, 2}}) {
    SCOPED_TRACE(n);
    Matrix a(n, n, [](int i, int j) { return i == j ? 2 : i == j + 1 ? -2 : 0; });
    a(n - 2, n - 2) = 0;
    const Matrix b(n, columns, [](int, int) { return 2; });
    const Results results = Runner{target, type}.solve_triangular(
        {a, a}, {b, b}, {.triangle = Triangle::lower, .keeps_singular = true});
    EXPECT_EQ(results.info, (std::vector{n - 1, n - 1}));
    for (int i = 0; i < n; ++i) {
      const Number entry = results.first[1](i, columns - 1);
      EXPECT_TRUE(i < n - 2 ? entry == Number(i + 1) : !std::isfinite(std::abs(entry))) << i;
    }
  }
}

}  // namespace
}  // namespace manymat::test
