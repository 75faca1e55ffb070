/// Every op at the sizes where kernels work in blocks, on the matrices that fast ones get wrong.

#include <algorithm>

#include "contract/cases.hpp"
#include "routing/backends.hpp"
#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Medium);

using Shapes = std::vector<std::pair<int, int>>;

bool is_slow(const Target& target) { return !target.is_cpu() && target.memory != Memory::cuda; }

/// The instruction sets share their source, so one stands for all at the largest sizes.
bool takes_largest(const Target& target) {
  return target.memory == Memory::cuda ||
         (target.is_cpu() && target.context.instruction_set == instruction_sets().back());
}

std::vector<int> sizes_for(const Target& target) {
  if (is_slow(target)) return {97};
  if (!takes_largest(target)) return {49, 64, 113};
  if (target.is_cpu()) return {40, 49, 64, 81, 97, 112, 130, 201};
  return {40, 49, 64, 81, 97, 112, 130, 291};
}

Shapes shapes_for(const Target& target) {
  Shapes shapes = {{101, 35}};
  if (!is_slow(target)) shapes.insert(shapes.end(), {{256, 32}, {221, 59}, {67, 190}});
  if (takes_largest(target)) shapes.emplace_back(530, 70);
  for (const int n : sizes_for(target)) shapes.emplace_back(n, n);
  return shapes;
}

/// Fewer where the residuals or the target are slow.
Matrices members_for(const Target& target, DataType type, int m, int n,
                     Structure structure = Structure::general) {
  Matrices members = hardest_types(type, m, n, structure);
  if (is_slow(target) || m * n > 100 * 100) members.resize(2);
  return members;
}

/// One, a few, and more than a tile holds.
std::vector<int> column_counts(const Target& target) {
  return is_slow(target) ? std::vector{1, 19} : std::vector{1, 5, 53};
}

bool is_identical(const Results& a, const Results& b) {
  return std::ranges::equal(a.first, b.first, test::is_identical) &&
         std::ranges::equal(a.second, b.second, test::is_identical);
}

/// Holds the op to each ratio on row-major and on column-major operands.
void check(const Target& target, DataType type, const std::function<Results(const Runner&)>& op,
           const Results& reference, const std::vector<RatioOf>& ratios, Real limit = 30) {
  Results checked;
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    SCOPED_TRACE(layout == Layout::row_major ? "row-major" : "column-major");
    const Results ours = op({target, type, layout, layout});
    EXPECT_EQ(ours.info, std::vector<int>(ours.info.size()));
    if (is_identical(ours, checked)) continue;
    for (const RatioOf& ratio : ratios) expect_accurate(ours, reference, ratio, limit);
    checked = ours;
  }
}

RatioOf solving(DataType type, const Matrices& a, const Matrices& b) {
  return [type, &a, &b](const Results& results, std::size_t i) {
    return solve_ratio(type, a[i], results.first[i], b[i]);
  };
}

Matrices each(Matrices members, const std::function<Matrix(const Matrix&)>& change) {
  for (Matrix& member : members) member = change(member);
  return members;
}

Matrices with_nan_outside(const Matrices& members, Triangle triangle) {
  return each(members, [&](const Matrix& a) {
    return triangle_of(a, triangle, Diagonal::stored, not_a_number());
  });
}

TEST_P(Medium, CholeskyMeetsLapackRatios) {
  for (const int n : sizes_for(target)) {
    SCOPED_TRACE(n);
    const Matrices a = members_for(target, type, n, n, Structure::positive_definite);
    const Matrices given = with_nan_outside(a, Triangle::lower);
    check(target, type, [&](const Runner& run) { return run.cholesky(given); },
          lapack::cholesky(type, a, Triangle::lower), {[&](const Results& results, std::size_t i) {
            return factorisation_ratio(type, results.first[i] * adjoint(results.first[i]), a[i]);
          }});
  }
}

TEST_P(Medium, LuMeetsLapackRatios) {
  Shapes shapes = shapes_for(target);
  // These reach a GPU's narrow panels.
  if (!target.is_cpu()) shapes.emplace_back(is_slow(target) ? 260 : 1000, 37);
  for (const auto& [m, n] : shapes) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    const Matrices a = members_for(target, type, m, n);
    check(target, type, [&](const Runner& run) { return run.lu_factor(a); },
          lapack::lu_factor(type, a), {[&](const Results& results, std::size_t i) {
            return factorisation_ratio(type, lu_product(results.first[i], results.second[i]), a[i]);
          }});
  }
}

TEST_P(Medium, FactorisationsNameTheStepThatFails) {
  const Runner runner{target, type};
  for (const int n : sizes_for(target)) {
    SCOPED_TRACE(n);
    // Exact ties among rows that earlier steps have moved, and two columns without a pivot.
    const Matrices tied = {Matrix(n, n, [&](int i, int j) {
      return j != n / 2 && j != n - 2 && (i == (7 * j + 3) % n || (j % 3 == 0 && i == n - 1 - j));
    })};
    const Results ours = runner.lu_factor(tied);
    const Results reference = lapack::lu_factor(type, tied);
    expect_identical(ours.second, reference.second);
    EXPECT_EQ(ours.info, reference.info);

    Matrices a(2, identity(n, n));
    a[0](n / 2, n / 2) = a[0](n - 1, n - 1) = -1;
    a[1](n - 1, 0) = not_a_number();
    const Results failed = runner.cholesky(a);
    EXPECT_EQ(failed.info, (std::vector{n / 2 + 1, n}));
    EXPECT_TRUE(std::ranges::all_of(failed.first, is_all_nan));
    EXPECT_TRUE(is_all_nan(runner.det(a).first[1]));
  }
}

TEST_P(Medium, QrMeetsLapackRatios) {
  for (const auto& [m, n] : shapes_for(target)) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    const Matrices a = members_for(target, type, m, n);
    const QrMode mode = m < 128 ? QrMode::complete : QrMode::reduced;
    check(target, type, [&](const Runner& run) { return run.qr(a, mode); },
          lapack::qr(type, a, mode),
          {[&](const Results& results, std::size_t i) {
             const Matrix& r = results.first[i];
             EXPECT_TRUE(test::is_identical(r, triangle_of(r, Triangle::upper)));
             return factorisation_ratio(type, results.second[i] * r, a[i]);
           },
           [&](const Results& results, std::size_t i) {
             return orthogonality_ratio(type, results.second[i]);
           }});
  }
}

TEST_P(Medium, RawQrTurnsAMatrixIntoItsRAndBack) {
  for (const auto& [m, n] : shapes_for(target)) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    const Layout layout = n % 2 == 0 ? Layout::row_major : Layout::column_major;
    const Runner runner{target, type, layout, layout};
    const Matrices a = members_for(target, type, m, n);
    const Results packed = runner.qr(a, QrMode::raw);
    const Matrices r =
        each(packed.first, [](const Matrix& x) { return triangle_of(x, Triangle::upper); });
    const Real bound = std::max(m, n);
    expect_close(type, lapack::apply_q(type, packed.first, packed.second, r, {}).first, a, bound);
    if (is_slow(target)) continue;
    expect_close(type, runner.apply_q(packed.first, packed.second, r).first, a, bound);
    expect_identical(runner.qr(a, QrMode::r).first, each(r, [&](const Matrix& x) {
                       return resized(x, std::min(x.rows, x.columns), x.columns);
                     }));
  }
}

TEST_P(Medium, SolveTriangularMeetsLapackRatios) {
  int number = 0;
  for (const int n : sizes_for(target)) {
    // R has the singular values of its matrix.
    const Matrices r = lapack::qr(type, members_for(target, type, n, n), QrMode::reduced).first;
    for (const int columns : column_counts(target)) {
      number += 5;
      SCOPED_TRACE(testing::Message() << n << " x " << columns << ", options " << number);
      const TriangularOptions options{static_cast<Triangle>(number % 2),
                                      static_cast<Transpose>(number / 2 % 3), Diagonal::stored,
                                      static_cast<Side>(number / 6 % 2)};
      const auto to_left = [&](const Matrix& x) {
        return transformed(x, options.side == Side::left ? Transpose::none : Transpose::transpose);
      };
      const Matrices a = options.triangle == Triangle::upper ? r : each(r, adjoint);
      const Matrices given = with_nan_outside(a, options.triangle);
      const Matrices applied =
          each(a, [&](const Matrix& x) { return to_left(transformed(x, options.transpose)); });
      const Matrices left_b = right_hand_sides(type, applied, columns);
      const Matrices b = each(left_b, to_left);
      check(target, type,
            [&](const Runner& run) { return run.solve_triangular(given, b, options); },
            lapack::solve_triangular(type, a, b, options),
            {[&](const Results& results, std::size_t i) {
              return solve_ratio(type, applied[i], to_left(results.first[i]), left_b[i]);
            }});
    }
  }
}

TEST_P(Medium, GeneralSolvesMeetLapackRatios) {
  int number = 0;
  for (const int n : sizes_for(target)) {
    const Matrices a = members_for(target, type, n, n);
    const Results factors = lapack::lu_factor(type, a);
    const Matrices& lu = factors.first;
    const Matrices& pivots = factors.second;
    for (const int columns : column_counts(target)) {
      SCOPED_TRACE(testing::Message() << n << " x " << columns);
      const Matrices b = right_hand_sides(type, a, columns);
      check(target, type, [&](const Runner& run) { return run.solve(a, b); },
            lapack::lu_solve(type, lu, pivots, b, Transpose::none), {solving(type, a, b)});

      const auto transpose = static_cast<Transpose>((n + ++number) % 3);
      const Matrices applied = each(a, [&](const Matrix& x) { return transformed(x, transpose); });
      check(target, type,
            [&](const Runner& run) { return run.lu_solve(lu, pivots, b, {transpose}); },
            lapack::lu_solve(type, lu, pivots, b, transpose), {solving(type, applied, b)});
    }
  }
}

TEST_P(Medium, PositiveDefiniteSolvesMeetLapackRatios) {
  constexpr Structure structure = Structure::positive_definite;
  for (const int n : sizes_for(target)) {
    const Matrices a = members_for(target, type, n, n, structure);
    const Matrices given = with_nan_outside(a, Triangle::lower);
    const Triangle triangle = n % 2 == 0 ? Triangle::upper : Triangle::lower;
    const Matrices factors = with_nan_outside(lapack::cholesky(type, a, triangle).first, triangle);
    for (const int columns : column_counts(target)) {
      SCOPED_TRACE(testing::Message() << n << " x " << columns);
      const Matrices b = right_hand_sides(type, a, columns);
      const Results reference = lapack::cholesky_solve(type, factors, b, triangle);
      check(target, type, [&](const Runner& run) { return run.solve(given, b, structure); },
            reference, {solving(type, a, b)});
      check(target, type,
            [&](const Runner& run) { return run.cholesky_solve(factors, b, triangle); }, reference,
            {solving(type, a, b)});
    }
  }
}

TEST_P(Medium, ABroadcastSolveDoesNotDependOnTheNumberOfMatrices) {
  if (target.is_vendor()) GTEST_SKIP() << "a vendor's bits may depend on the batch";
  const int n = target.is_cpu() ? 100 : 40;
  const Array a(target, type, random_positive_definite(type, 2, n), Layout::row_major);
  const Array b(target, type, random_batch(type, 4, n, 1), Layout::row_major);
  // The matrices run along one of two batch axes, and repeat along the other.
  for (const int axis : {0, 1}) {
    const auto first_solution = [&](int matrices) {
      const Array x(target, type, 4, n, 1, Layout::row_major);
      std::array views{in_groups(a.view(), 2 - axis), in_groups(b.view(), 2),
                       in_groups(x.view(), 2)};
      for (View& view : views) view.shape[axis] = matrices;
      require_ok(solve_triangular(views[0], views[1], views[2], {}, {}, target.context));
      return Matrices{x.read()[0]};
    };
    expect_identical(first_solution(1), first_solution(2));
  }
}

TEST_P(Medium, InvMeetsLapackRatios) {
  std::vector<int> sizes = sizes_for(target);
  // This reaches a GPU's larger tiles.
  if (is_slow(target) && type == DataType::float32) sizes.push_back(130);
  for (const int n : sizes) {
    SCOPED_TRACE(n);
    const Matrices a = members_for(target, type, n, n);
    const Results factors = lapack::lu_factor(type, a);
    check(target, type, [&](const Runner& run) { return run.inv(a); },
          lapack::inv(type, factors.first, factors.second),
          {[&](const Results& results, std::size_t i) {
            return inverse_ratio(type, a[i], results.first[i]);
          }});
  }
}

TEST_P(Medium, DeterminantsAreThoseOfTheFactors) {
  for (const int n : sizes_for(target)) {
    SCOPED_TRACE(n);
    // Near the identity with its rows in another order, so that any sound factors agree.
    const Matrix noise = random_batch(type, 1, n, n)[0];
    const Matrices a = {rounded(
        Matrix(n, n,
               [&](int i, int j) { return noise(i, j) / Real(n) + Real((i + n / 3) % n == j); }),
        type)};
    const Results factors = lapack::lu_factor(DataType::complex128, a);
    Number exact = 1;
    for (int k = 0; k < n; ++k) {
      exact *= factors.first[0](k, k) * Real(factors.second[0](0, k) == Number(k) ? 1 : -1);
    }
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      expect_close(type, Runner{target, type, layout}.det(a).first, {Matrix{{exact}}}, 4 * n);
    }
  }
}

TEST_P(Medium, MatmulIsAccurateInEveryElement) {
  for (const int n : sizes_for(target)) {
    SCOPED_TRACE(n);
    const int count = n < 100 ? 2 : 1;
    const Matrices a = random_batch(type, count, n < 200 ? n : 77, n);
    const Matrices b = random_batch(type, count, n, n, 1);
    check(
        target, type, [&](const Runner& run) { return run.matmul(a, b); },
        lapack::matmul(type, a, b), {[&](const Results& results, std::size_t i) {
          return elementwise_ratio(type, results.first[i], a[i] * b[i],
                                   absolute(a[i]) * absolute(b[i]));
        }},
        16);
  }
}

TEST_P(Medium, VectorsShareAMatrix) {
  constexpr int n = 97;
  const int count = is_slow(target) ? 3 : 205;
  const Matrices a = {hardest_types(type, n, n, Structure::general)[0]};
  const Results factors = lapack::lu_factor(type, a);
  const Matrices b = random_batch(type, count, n, 1);
  const Runner runner{target, type};
  const Results results = runner.lu_solve(factors.first, factors.second, b);
  EXPECT_EQ(results.info, std::vector<int>(count));
  for (int i = 0; i < count; ++i) EXPECT_LT(solve_ratio(type, a[0], results.first[i], b[i]), 30);
  if (target.is_vendor()) return;
  expect_identical(runner.lu_solve(factors.first, factors.second, {b.back(), b[0]}).first,
                   {results.first.back(), results.first[0]});
  EXPECT_EQ(runner.solve_triangular({Matrix(n, n)}, b).info, std::vector<int>(count, 1));
}

/// The sizes in tests/contract are too small to reach these kernels.
TEST_P(Medium, NeitherLayoutNorNeighboursChangeACpuResult) {
  if (!target.is_cpu()) GTEST_SKIP() << "a GPU's kernels may differ by layout";
  constexpr int n = 115;
  for (const int columns : {1, n}) {
    const Inputs lone = Inputs::random(type, 1, n, columns);
    const Inputs behind_nan{{not_a_number() * lone.a[0], lone.a[0]}, {lone.b[0], lone.b[0]}};
    for (const OpCase& op : op_cases()) {
      if (columns == 1 && op.name.find("solve") == std::string::npos) continue;
      SCOPED_TRACE(op.name + " with " + std::to_string(columns));
      const Results expected = op.run({target, type}, lone);
      const Results both = op.run({target, type, Layout::padded, {}, true}, behind_nan);
      EXPECT_FALSE(is_finite(both.first[0]));
      expect_identical(cycled(both, 1, 1), expected);
      for (const auto& [input, output] : {std::pair{Layout::negated_adjoint, Layout::row_major},
                                          {Layout::conjugated, Layout::reversed},
                                          {Layout::spread, Layout::pointers}}) {
        const Results got = op.run({target, type, input, output}, lone);
        // A lone vector's sums run along the lines of its matrix.
        const bool is_turned = columns == 1 && input == Layout::negated_adjoint;
        is_turned ? expect_alike(type, got, expected) : expect_identical(got, expected);
      }
    }
  }
}

}  // namespace
}  // namespace manymat::test
