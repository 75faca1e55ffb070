#include <gtest/gtest.h>

#include <vector>

#include "manymat/manymat.hpp"

namespace manymat {
namespace {

class Errors : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(y, std::vector<double>(64, 5)) << "a refused call wrote"; }

  static void expect_refused(const Status& status, const std::string& message) {
    EXPECT_EQ(status.code(), StatusCode::invalid_argument);
    EXPECT_EQ(status.message(), message);
  }

  std::vector<double> x = std::vector<double>(64, 1);
  std::vector<double> y = std::vector<double>(64, 5);
  std::vector<std::int32_t> integers = std::vector<std::int32_t>(64);
  View a = view(x.data(), {4, 3, 3});
  View out = view(y.data(), {4, 3, 3});
};

TEST_F(Errors, NameTheShapeThatWasExpected) {
  expect_refused(cholesky(view(x.data(), {4, 3, 2}), out, {}),
                 "cholesky: expected a to be square in its last two axes, got (4, 3, 2)");
  expect_refused(cholesky(view(x.data(), {9}), out, {}),
                 "cholesky: expected a to have 2 to 16 axes, got 1");
  expect_refused(matmul(a, view(x.data(), {4, 2, 3}), out),
                 "matmul: expected b to have shape (..., 3, 3), got (4, 2, 3)");
  expect_refused(solve_triangular(view(x.data(), {5, 3, 3}), a, out, {}),
                 "solve_triangular: expected a to broadcast to the batch shape (4), got (5, 3, 3)");
  expect_refused(lu_factor(a, out, view(integers.data(), {4, 2}), {}),
                 "lu_factor: expected pivots to have shape (..., 3), got (4, 2)");
  expect_refused(qr(a, {}, view(y.data(), {4, 2, 3})),
                 "qr: expected r to have shape (..., 3, 3), got (4, 2, 3)");
  expect_refused(solve(a, view(x.data(), {4, 2, 3}), out, {}),
                 "solve: expected b to have shape (..., 3, 3), got (4, 2, 3)");
  expect_refused(det(view(x.data(), {4, 3, 2}), view(y.data(), {4})),
                 "det: expected a to be square in its last two axes, got (4, 3, 2)");
  expect_refused(vecdot(a, view(x.data(), {4, 3, 2}), view(y.data(), {4, 3})),
                 "vecdot: expected y to have shape (..., 3), got (4, 3, 2)");
  expect_refused(apply_q(a, view(x.data(), {4, 2}), a, out),
                 "apply_q: expected tau to have shape (..., 3), got (4, 2)");
  expect_refused(cholesky(view(x.data(), {-4, 3, 3}), out, {}),
                 "cholesky: expected a to have no negative extent, got (-4, 3, 3)");
}

TEST_F(Errors, NameTheTypeThatWasExpected) {
  expect_refused(lu_solve(a, view(x.data(), {4, 3}), a, out, {}),
                 "lu_solve: expected pivots to be int32, got float64");
  expect_refused(
      cholesky(view(integers.data(), {3, 3}), out, {}),
      "cholesky: expected the matrices to be float32, float64, complex64 or complex128, got int32");
  expect_refused(matmul(a, a, out, {.alpha = {0, 1}}),
                 "matmul: expected real alpha and beta for real matrices, got an imaginary part");
}

TEST_F(Errors, RefuseOutputsThatWouldCollide) {
  expect_refused(matmul(out, a, out),
                 "matmul: expected c to be apart from a, got the same address");
  expect_refused(solve(out, a, out, {}),
                 "solve: expected x to be apart from a, got the same address");
  expect_refused(cholesky(out.transposed(), out, {}),
                 "cholesky: expected factor to be apart from a, got the same address");
  expect_refused(cholesky(a, view(y.data(), {4, 3, 3}, {0, 3, 1}), {}),
                 "cholesky: expected factor to have its own place for each element of each member, "
                 "got shape (4, 3, 3) that is broadcast or has a zero stride");
  expect_refused(
      cholesky(a, out.adjoint(), {}),
      "cholesky: expected factor to be a plain output, got a conjugated or negated view");
}

TEST_F(Errors, RefuseAddressesThatCannotBeRead) {
  View shifted = a;
  shifted.data = reinterpret_cast<char*>(x.data()) + 4;
  expect_refused(cholesky(shifted, out, {}),
                 "cholesky: expected a to be aligned to 8 bytes, got an address 4 past that");
  expect_refused(
      cholesky(view(x.data(), {4, 3, 3}, {INT64_MIN, 3, 1}), out, {}),
      "cholesky: expected a to fit in the address space, got strides that reach past it");
}

TEST_F(Errors, AnEmptyBatchIsNoErrorAndIsCounted) {
  reset_call_counts();
  const View none = view<double>(nullptr, {0, 3, 3});
  EXPECT_TRUE(cholesky(a.transposed(), none, {}).code() == StatusCode::invalid_argument);
  EXPECT_TRUE(cholesky(none, none, {}).ok());
  EXPECT_EQ(call_counts(), (std::map<std::string, std::int64_t>{{"cholesky", 1}}));
}

TEST_F(Errors, AMissingDeviceIsAStatus) {
  const Status status = cholesky(a, out, {}, {}, {.device = {DeviceKind::cuda, 99}});
  EXPECT_EQ(status.code(), StatusCode::unavailable);
  EXPECT_TRUE(status.message().starts_with("cholesky: ")) << status.message();
}

}  // namespace
}  // namespace manymat
