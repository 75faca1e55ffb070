#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Matmul);

constexpr Real ratio_limit = 16;

void check_product(const Runner& runner, int count, int m, int depth, int n) {
  // The worst of a handful of elements would say little about either library.
  count = std::max(count, 500 / (m * n));
  SCOPED_TRACE(testing::Message() << m << " x " << depth << " x " << n);
  const Matrices a = random_batch(runner.type, count, m, depth, 1);
  const Matrices b = random_batch(runner.type, count, depth, n, 2);
  expect_accurate(
      runner.matmul(a, b), lapack::matmul(runner.type, a, b),
      [&](const Results& results, std::size_t i) {
        return elementwise_ratio(runner.type, results.first[i], a[i] * b[i],
                                 absolute(a[i]) * absolute(b[i]));
      },
      ratio_limit);
}

TEST_P(Matmul, MeetsTheRatioAtEverySize) {
  for (const int n : test_sizes()) check_product({target, type}, n < 12 ? 19 : 5, n, n, n);
}

TEST_P(Matmul, MeetsTheRatioOnRectanglesAndVectors) {
  for (const auto& [m, n] : rectangular_shapes()) {
    check_product({target, type}, 5, m, n, 1);
    check_product({target, type}, 5, 1, m, n);
    check_product({target, type}, 5, m, 1, n);
    check_product({target, type}, 5, m, 5, n);
  }
}

TEST_P(Matmul, TakesTransposedRectangles) {
  for (const Layout layout : {Layout::column_major, Layout::negated_adjoint}) {
    for (const auto& [m, depth, n] : {std::array{5, 3, 7}, {3, 37, 9}, {18, 2, 35}, {7, 21, 70}}) {
      check_product({target, type, layout}, 11, m, depth, n);
    }
  }
}

TEST_P(Matmul, TakesMembersOfManyBlocks) {
  check_product({target, type}, 1, 70, 300, 131);
  check_product({target, type, Layout::conjugated, Layout::spread}, 1, 70, 300, 67);
}

TEST_P(Matmul, TakesVerySkinnyMembers) {
  for (const auto& [m, depth, n] : {std::tuple{3, 3, 9001},
                                    {9001, 4, 2},
                                    {999, 4, 3},
                                    {999, 2, 3},
                                    {3, 4, 1},
                                    {300, 60, 1},
                                    {1, 60, 300},
                                    {2, 9001, 3},
                                    {1, 300, 1},
                                    {200, 1, 200}}) {
    for (const Layout layout : {Layout::row_major, Layout::column_major}) {
      if (depth < 1000 || !target.is_vendor())
        check_product({target, type, layout}, 2, m, depth, n);
    }
  }
}

/// a (3, 1) meets vectors (3, count), as columns on its right and as rows on its left.
TEST_P(Matmul, TakesARunOfVectorsForEachMatrix) {
  for (const auto& [n, count] : {std::pair{3, 7}, {3, 3001}, {6, 50}}) {
    const Matrices matrices = random_batch(type, 3, n, n, 1);
    const Matrices vectors = random_batch(type, 3 * count, n, 1, 2);
    const Array a(target, type, matrices, Layout::row_major);
    const Array b(target, type, vectors, Layout::row_major);
    Matrices expected;
    for (int i = 0; i < 3 * count; ++i) expected.push_back(matrices[i / count] * vectors[i]);
    for (const bool is_turned : {false, true}) {
      const Array c(target, type, 3 * count, n, 1, Layout::row_major);
      const auto view = [&](const Array& x) {
        const View grouped = in_groups(x.view(), 3);
        return is_turned ? grouped.transposed() : grouped;
      };
      require_ok(
          matmul(view(is_turned ? b : a), view(is_turned ? a : b), view(c), {}, target.context));
      const Matrices got = c.read();
      if (!target.is_vendor() && !target.is_cpu()) {
        const auto turned = [&](const Matrix& x) {
          return transformed(x, is_turned ? Transpose::transpose : Transpose::none);
        };
        const Matrix left = turned(is_turned ? vectors[0] : matrices[0]);
        const Matrix right = turned(is_turned ? matrices[0] : vectors[0]);
        expect_identical({turned(got[0])}, Runner{target, type}.matmul({left}, {right}).first);
      }
      for (int i = 0; i < 3 * count; ++i) {
        const Matrix bound = absolute(matrices[i / count]) * absolute(vectors[i]);
        ASSERT_LT(elementwise_ratio(type, got[i], expected[i], bound), ratio_limit) << i;
      }
    }
  }
}

TEST_P(Matmul, VecdotConjugatesItsFirstOperand) {
  for (const int length : {0, 1, 2, 3, 4, 7, 16, 33, 300}) {
    const Matrices x = random_batch(type, 37, 1, length, 1);
    const Matrices y = random_batch(type, 37, 1, length, 2);
    for (const Layout layout : {Layout::row_major, Layout::conjugated, Layout::reversed}) {
      const Matrices sums = Runner{target, type, layout}.vecdot(x, y).first;
      for (std::size_t i = 0; i < x.size(); ++i) {
        EXPECT_LT(elementwise_ratio(type, sums[i], y[i] * adjoint(x[i]),
                                    absolute(y[i]) * absolute(adjoint(x[i]))),
                  ratio_limit)
            << length;
      }
    }
  }
}

TEST_P(Matmul, MeetsTheRatioOnLongSumsOfOneSign) {
  for (const auto& [n, depth] : {std::pair{1, 512}, {3, 2000}, {12, 512}}) {
    const Matrix a = rounded(Matrix(n, depth, [](int, int) { return 0.1L; }), type);
    const Matrix b(depth, n, [](int, int) { return 1; });
    // Native kernels sum in slices. A vendor may add term after term, which half the depth bounds.
    EXPECT_LT(elementwise_ratio(type, Runner{target, type}.matmul({a}, {b}).first[0], a * b, a * b),
              target.is_vendor() ? depth / 2.0L : ratio_limit)
        << n;
  }
}

TEST_P(Matmul, AppliesAlphaAndBeta) {
  const Number alpha = is_complex(type) ? Number(0.5, -2) : -1.5;
  const Number beta = is_complex(type) ? Number(-1, 0.25) : 0.75;
  for (const auto& [n, depth] : {std::pair{1, 1}, {3, 3}, {9, 4}, {32, 32}, {40, 270}}) {
    for (const Layout layout : {Layout::row_major, Layout::column_major, Layout::spread}) {
      const Matrices a = random_batch(type, 3, n, depth, 1);
      const Matrices b = random_batch(type, 3, depth, n, 2);
      const Matrices c = random_batch(type, 3, n, n, 3);
      const MatmulOptions options{std::complex<double>(alpha), std::complex<double>(beta)};
      const Results results = Runner{target, type, {}, layout}.matmul(a, b, options, c);
      for (int i = 0; i < 3; ++i) {
        const Matrix bound = absolute(alpha * a[i]) * absolute(b[i]) + absolute(beta * c[i]);
        EXPECT_LT(
            elementwise_ratio(type, results.first[i], alpha * (a[i] * b[i]) + beta * c[i], bound),
            ratio_limit);
      }
    }
  }
}

TEST_P(Matmul, DoesNotReadWhatAZeroCoefficientDrops) {
  for (const int n : {2, 10, 100}) {
    const Matrices nan = {not_a_number() * identity(n, n)};
    const Matrices c = random_batch(type, 1, n, n);
    const Runner runner{target, type};
    expect_close(type, runner.matmul({identity(n, n)}, c, {2, 0}, nan).first, {Number(2) * c[0]},
                 0);
    expect_close(type, runner.matmul(nan, nan, {0, 1}, c).first, c, 0);
  }
}

TEST_P(Matmul, TakesAnAdjointViewOfItsOtherOperand) {
  if (!is_complex(type)) GTEST_SKIP() << "the example is complex";
  const Array t(target, type, {Matrix{{1, {2, 3}}, {{2, 3}, {0, 1}}}}, Layout::row_major);
  const Array c(target, type, 1, 2, 2, Layout::row_major);
  require_ok(matmul(t.view(), t.view().adjoint(), c.view(), {}, target.context));
  expect_close(type, c.read(), {Matrix{{14, {5, -5}}, {{5, 5}, 14}}}, 0);
}

}  // namespace
}  // namespace manymat::test
