#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Qr);

Results check_factors(const Runner& runner, const Matrices& a, QrMode mode) {
  const Results ours = runner.qr(a, mode);
  const Results reference = lapack::qr(runner.type, a, mode);
  expect_accurate(ours, reference, [&](const Results& results, std::size_t i) {
    return factorisation_ratio(runner.type, results.second[i] * results.first[i], a[i]);
  });
  expect_accurate(ours, reference, [&](const Results& results, std::size_t i) {
    return orthogonality_ratio(runner.type, results.second[i]);
  });
  for (const Matrix& r : ours.first) EXPECT_TRUE(is_identical(r, triangle_of(r, Triangle::upper)));
  return ours;
}

Matrices with_deficient_members(DataType type, int m, int n) {
  Matrices a = general_types(type, m, n);
  a.emplace_back(m, n);
  a.emplace_back(m, n, [](int, int) { return 1; });
  a.emplace_back(m, n, [&](int i, int j) { return j == n / 2 ? 0 : a[0](i, j); });
  return a;
}

TEST_P(Qr, ReducedMeetsLapackRatios) {
  for (const auto& [m, n] : test_shapes()) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    check_factors({target, type}, with_deficient_members(type, m, n), QrMode::reduced);
  }
}

TEST_P(Qr, CompleteMeetsLapackRatiosAndRAloneIsTheSame) {
  for (const auto& [m, n] : rectangular_shapes()) {
    if (m > 100) continue;
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    const Matrices a = with_deficient_members(type, m, n);
    Matrices r = check_factors({target, type}, a, QrMode::complete).first;
    for (Matrix& member : r) member = resized(member, std::min(m, n), n);
    expect_identical(Runner{target, type}.qr(a, QrMode::r).first, r);
  }
}

TEST_P(Qr, TakesAMemberTooLargeForAnyScratch) {
  check_factors({target, type}, random_batch(type, 2, 9500, 7), QrMode::reduced);
  const Matrices wide = {resized(general_types(type, 7, 7)[0], 7, 9500)};
  expect_close(type, Runner{target, type}.qr(wide, QrMode::raw).first,
               lapack::qr(type, wide, QrMode::raw).first, 30 * 7);
}

TEST_P(Qr, RawIsLapacksPackedForm) {
  for (const auto& [m, n] : test_shapes()) {
    SCOPED_TRACE(testing::Message() << m << " x " << n);
    // Only well-conditioned members have factors that any two sound methods agree on.
    const Matrices a = {general_types(type, m, n)[0], general_types(type, m, n)[1], identity(m, n),
                        Matrix(m, n)};
    const Results ours = Runner{target, type}.qr(a, QrMode::raw);
    const Results reference = lapack::qr(type, a, QrMode::raw);
    expect_close(type, ours.first, reference.first, 30 * std::max(m, n));
    expect_close(type, ours.second, reference.second, 30 * std::max(m, n));
  }
}

TEST_P(Qr, ScalingAColumnLeavesQAlone) {
  for (const int n : {3, 12, 34}) {
    const Matrix a = general_types(type, n, n)[0];
    const Real large = epsilon(type) > 1e-10 ? 1e25L : 1e250L;
    const Matrix graded(n, n, [&](int i, int j) { return a(i, j) * std::pow(large, j % 3 - 1); });
    const Matrices q = Runner{target, type}.qr({a, large * a, 1 / large * a, graded}).second;
    expect_close(type, q, Matrices(4, q[0]), 30 * n);
  }
}

TEST_P(Qr, NeedsItsWorkspaceOnAGpu) {
  const Array a(target, type, random_batch(type, 2, 40, 3), Layout::row_major);
  const Array r(target, type, 2, 3, 3, Layout::row_major);
  const Status status = qr(a.view(), {}, r.view(), target.context);
  const bool has_its_own = target.is_cpu() || target.is_vendor();
  EXPECT_EQ(status.ok(), has_its_own);
  EXPECT_EQ(status.message().starts_with("qr: expected a workspace of at least"), !has_its_own);
}

}  // namespace
}  // namespace manymat::test
