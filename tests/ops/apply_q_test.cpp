#include "support/lapack.hpp"
#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(ApplyQ);

Matrices conjugates(Matrices members) {
  for (Matrix& member : members) member = adjoint(transformed(member, Transpose::transpose));
  return members;
}

TEST_P(ApplyQ, MatchesLapackOnEachSideAndTranspose) {
  for (const auto& [m, n] :
       {std::pair{1, 1}, {3, 3}, {4, 7}, {9, 2}, {17, 17}, {40, 33}, {300, 5}}) {
    const Results qr = lapack::qr(type, random_batch(type, 5, m, n), QrMode::raw);
    for (const Side side : {Side::left, Side::right}) {
      for (const int others : {1, 6}) {
        SCOPED_TRACE(testing::Message() << m << " x " << n << ", " << others);
        const Matrices c = side == Side::left ? random_batch(type, 5, m, others, 1)
                                              : random_batch(type, 5, others, m, 1);
        const auto check = [&](Transpose transpose, const Matrices& expected) {
          expect_close(
              type, Runner{target, type}.apply_q(qr.first, qr.second, c, {transpose, side}).first,
              expected, 30);
        };
        const auto lapack = [&](const Matrices& x, Transpose transpose) {
          return lapack::apply_q(type, qr.first, qr.second, x, {transpose, side}).first;
        };
        check(Transpose::none, lapack(c, Transpose::none));
        check(Transpose::adjoint, lapack(c, Transpose::adjoint));
        check(Transpose::transpose, conjugates(lapack(conjugates(c), Transpose::adjoint)));
      }
    }
  }
}

TEST_P(ApplyQ, TurnsAMatrixIntoItsOwnR) {
  const Runner runner{target, type};
  const Matrices a = random_batch(type, 3, 12, 8);
  const Results qr = runner.qr(a, QrMode::raw);
  expect_close(type, runner.apply_q(qr.first, qr.second, a, {Transpose::adjoint}).first,
               runner.qr(a, QrMode::complete).first, 30);
}

}  // namespace
}  // namespace manymat::test
