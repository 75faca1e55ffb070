#include <algorithm>

#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Solve);

constexpr std::array structures = {Structure::general, Structure::positive_definite};

void check_solutions(const Runner& runner, const Matrices& members, int columns,
                     Structure structure) {
  const Matrices a = repeated_if_tiny(members);
  SCOPED_TRACE(testing::Message() << a[0].rows << " x " << columns);
  const DataType type = runner.type;
  const Matrices b = right_hand_sides(type, a, columns);
  Matrices given = a;
  Results expected;
  if (structure == Structure::general) {
    const Results factors = lapack::lu_factor(type, a);
    expected = lapack::lu_solve(type, factors.first, factors.second, b, Transpose::none);
  } else {
    for (Matrix& x : given) x = triangle_of(x, Triangle::lower, Diagonal::stored, not_a_number());
    const Results factors = lapack::cholesky(type, a, Triangle::lower);
    expected = lapack::cholesky_solve(type, factors.first, b, Triangle::lower);
  }
  const Results ours = runner.solve(given, b, structure);
  EXPECT_EQ(ours.info, std::vector<int>(a.size()));
  expect_accurate(ours, expected, [&](const Results& results, std::size_t i) {
    return solve_ratio(type, a[i], results.first[i], b[i]);
  });
}

TEST_P(Solve, MeetsLapackRatios) {
  for (const int n : test_sizes()) {
    for (const int columns : {1, 3, n}) {
      check_solutions({target, type}, nonsingular_types(type, n), columns, Structure::general);
    }
    check_solutions({target, type}, positive_definite_types(type, n), std::array{n, 1, 3}[n % 3],
                    Structure::positive_definite);
  }
}

TEST_P(Solve, TakesMoreRightHandSidesThanRows) {
  for (const auto& [n, columns] : {std::pair{1, 4}, {2, 4}, {3, 17}, {7, 8}, {20, 45}, {5, 3001}}) {
    for (const Structure structure : structures) {
      check_solutions({target, type}, random_positive_definite(type, 5, n), columns, structure);
    }
  }
}

TEST_P(Solve, FlagsTheFirstPivotThatFails) {
  for (const int n : {1, 2, 3, 4, 7, 16, 32, 33, 100}) {
    Matrices a(4, identity(n, n));
    a[0](n - 1, n - 1) = 0;
    a[2](n / 2, n / 2) = a[2](n - 1, n - 1) = 0;
    a[3](0, 0) = -1;
    for (const int columns : {1, n}) {
      const Matrices b = random_batch(type, 4, n, columns);
      for (const Structure structure : structures) {
        const int negative = structure == Structure::general ? 0 : 1;
        const Results results = Runner{target, type}.solve(a, b, structure);
        EXPECT_EQ(results.info, (std::vector{n, 0, n / 2 + 1, negative})) << n;
        EXPECT_TRUE(is_all_nan(results.first[0]) && is_all_nan(results.first[2])) << n;
        expect_close(type, {results.first[1]}, {b[1]}, 0);

        const Results shared = Runner{target, type}.solve({a[0]}, b, structure);
        EXPECT_EQ(shared.info, std::vector<int>(4, n));
        EXPECT_TRUE(std::ranges::all_of(shared.first, is_all_nan));
      }
    }
  }
}

TEST_P(Solve, DividesAtTheEndsOfTheRange) {
  const Real tiny = 128 * smallest_normal(type);
  const Number turn = is_complex(type) ? Number(0, 1) : -1;
  for (const int n : {2, 9}) {
    for (const Number scale : {Number(tiny), turn / tiny, turn * tiny / 1024.0L}) {
      const Matrices a = {scale * identity(n, n)};
      expect_close(type, Runner{target, type}.solve(a, a).first, {identity(n, n)}, 2);
    }
  }
}

/// a (3, 1) serves b (3, 50) through a workspace of two matrices, which it must not pass.
TEST_P(Solve, FactorsSharedMatricesInChunks) {
  for (const int n : {4, 35}) {
    const Matrices values = random_positive_definite(type, 3, n);
    const Matrices sides = random_batch(type, 150, n, 1);
    const Array a(target, type, values, Layout::pointers);
    const Array b(target, type, sides, Layout::row_major);
    const auto in_three = [](const View& view) { return in_groups(view, 3); };
    for (const Structure structure : structures) {
      const Array x(target, type, 150, n, 1, Layout::row_major);
      const Array info(target, DataType::int32, 150, 1, 1, Layout::row_major, 0);
      Context on = target.context;
      on.workspace_bytes =
          solve_workspace_bytes(in_three(a.view()), in_three(x.view()), on) / 3 * 2;
      EXPECT_LE(on.workspace_bytes, 2 * (n + 1) * (n + 1) * size_of(type));
      const auto workspace = target.allocate(on.workspace_bytes);
      on.workspace = workspace.get();
      require_ok(solve(in_three(a.view()), in_three(b.view()), in_three(x.view()),
                       in_three(info.view()), structure, on));
      const Matrices solutions = x.read();
      for (int i = 0; i < 150; ++i) {
        ASSERT_LT(solve_ratio(type, values[i / 50], solutions[i], sides[i]), 30) << i;
      }
      expect_identical(info.read(), Matrices(150, Matrix(1, 1)));
    }
  }
}

TEST_P(Solve, HasABoundedWorkspaceAndRefusesOneThatIsMissing) {
  const View huge{nullptr, type, 3, {std::int64_t{1} << 40, 200, 200}, {40000, 200, 1}};
  EXPECT_LE(solve_workspace_bytes(huge, huge, target.context), target.is_cpu() ? 0 : 256 << 20);
  if (target.is_cpu()) return;
  const Array a(target, type, {identity(40, 40)}, Layout::row_major);
  const Array x(target, type, 1, 40, 40, Layout::row_major);
  const Status status = solve(a.view(), a.view(), x.view(), {}, {}, target.context);
  EXPECT_TRUE(status.message().starts_with("solve: expected a workspace")) << status.message();
  x.expect_unchanged();
}

}  // namespace
}  // namespace manymat::test
