#include "support/half.hpp"

#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

using HalfPrecision = EveryTarget;

std::vector<Target> targets_with_half_precision() {
  std::vector<Target> all = targets();
  std::erase_if(all, [](const Target& each) { return each.context.provider == Provider::hipblas; });
  return all;
}

INSTANTIATE_TEST_SUITE_P(Half, HalfPrecision,
                         testing::Combine(testing::ValuesIn(targets_with_half_precision()),
                                          testing::Values(DataType::float16, DataType::bfloat16)),
                         name_of_case);

/// One rounding to the type, of a sum with float32's error.
void expect_rounded_once(DataType type, const Matrix& got, const Matrix& exact,
                         const Matrix& bound) {
  const Real smallest = value_of_half(type, 1);
  for (std::size_t i = 0; i < got.values.size(); ++i) {
    ASSERT_LE(std::abs(got.values[i] - exact.values[i]),
              epsilon(type) * std::abs(exact.values[i]) + smallest +
                  16 * epsilon(DataType::float32) * bound.values[i].real());
  }
}

TEST_P(HalfPrecision, ProductsAreRoundedOnce) {
  for (const auto& [m, depth, n] : {std::tuple{1, 1, 1},
                                    {2, 2, 2},
                                    {3, 3, 1},
                                    {4, 4, 4},
                                    {5, 7, 3},
                                    {8, 8, 8},
                                    {16, 16, 16},
                                    {16, 32, 8},
                                    {24, 8, 40},
                                    {1, 700, 1},
                                    {9, 1, 9},
                                    {32, 32, 32},
                                    {33, 40, 35},
                                    {130, 300, 70}}) {
    SCOPED_TRACE(testing::Message() << m << " x " << depth << " x " << n);
    const int count = m > 100 ? 1 : 19;
    const Matrices a = random_batch(type, count, m, depth, 1);
    const Matrices b = random_batch(type, count, depth, n, 2);
    const Matrices c = random_batch(type, count, m, n, 3);
    for (const Layout layout : {Layout::row_major, Layout::column_major, Layout::shifted,
                                Layout::spread, Layout::negated}) {
      const Runner runner{target, type, layout, layout == Layout::negated ? Layout{} : layout};
      const Matrices plain = runner.matmul(a, b).first;
      const Matrices shared = runner.matmul({a[0]}, b).first;
      const Matrices scaled = runner.matmul(a, b, {-1.5, 0.25}, c).first;
      for (int i = 0; i < count; ++i) {
        const Matrix product = a[i] * b[i];
        const Matrix bound = absolute(a[i]) * absolute(b[i]);
        expect_rounded_once(type, plain[i], product, bound);
        expect_rounded_once(type, shared[i], a[0] * b[i], absolute(a[0]) * absolute(b[i]));
        expect_rounded_once(type, scaled[i], Number(-1.5) * product + Number(0.25) * c[i],
                            Number(1.5) * bound + absolute(c[i]));
      }
    }
  }
}

TEST_P(HalfPrecision, SumsPassWhatTheTypeCouldCount) {
  const Matrices ones(3, Matrix(1, 4096, [](int, int) { return 1; }));
  expect_identical(Runner{target, type}.vecdot(ones, ones).first, Matrices(3, Matrix{{4096}}));
}

TEST_P(HalfPrecision, EveryNumberIsWidenedAndRoundedToTheNearestEven) {
  if (target.is_vendor()) GTEST_SKIP() << "the conversions are the vendor's";
  const Matrix all(1, 1 << 16, [&](int, int j) { return value_of_half(type, j); });
  const Real above_one = 1 + 2 * epsilon(type);
  for (const Real factor : {1.0L, 1.5L, above_one, 0.25L * above_one}) {
    const Matrix got = Runner{target, type}.matmul({Matrix{{factor}}}, {all}).first[0];
    const Matrix expected(1, 1 << 16, [&](int, int j) {
      return 0.0F + static_cast<float>(factor) * static_cast<float>(all(0, j).real());
    });
    const Matrix nearest = rounded(expected, type);
    for (int j = 0; j < 1 << 16; ++j) {
      const Real x = got(0, j).real();
      ASSERT_TRUE(std::isnan(x) ? std::isnan(all(0, j).real()) : x == nearest(0, j).real())
          << factor << " times the bits " << j;
    }
  }
}

TEST_P(HalfPrecision, ABadMemberHarmsNoOther) {
  for (const int n : {4, 8, 16, 20}) {
    Matrices a = random_batch(type, 9, n, n);
    const Matrices clean = Runner{target, type}.matmul(a, a).first;
    for (int i = 0; i < 9; i += 2) a[i] = (i % 4 == 0 ? infinity() : not_a_number()) * a[i];
    const Matrices got = Runner{target, type}.matmul(a, a).first;
    for (int i = 1; i < 9; i += 2) expect_identical({got[i]}, {clean[i]});
    EXPECT_TRUE(is_all_nan(got[2]));
  }
}

}  // namespace
}  // namespace manymat::test
