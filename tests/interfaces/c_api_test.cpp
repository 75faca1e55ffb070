#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <complex>
#include <vector>

#include "manymat/manymat.h"

extern "C" manymat_status solve_in_c(int64_t count, int64_t n, double* a, int32_t* pivots,
                                     double* b, int32_t* info);

namespace {

using Square = std::array<double, 4>;

manymat_matrices square(const void* data) { return manymat_row_major(data, 2, 2, 2, 4); }

TEST(CApi, SolvesColumnMajorBatchesWithLapacksPivotsAndInfo) {
  std::array<double, 8> a = {0, -4, 2, 0, 1, 2, 2, 4};
  std::array<double, 4> b = {1, -4, 1, 1};
  std::array<int32_t, 4> pivots{};
  std::array<int32_t, 2> info{};
  ASSERT_EQ(solve_in_c(2, 2, a.data(), pivots.data(), b.data(), info.data()), MANYMAT_OK);
  EXPECT_EQ(pivots, (std::array{2, 2, 2, 2}));
  EXPECT_EQ(info, (std::array{0, 2}));
  EXPECT_EQ(b[0], 1);
  EXPECT_EQ(b[1], 0.5);
  EXPECT_TRUE(std::isnan(b[2]) && std::isnan(b[3]));
}

TEST(CApi, GemmTakesPointerArraysConjugatesAndCoefficients) {
  using Z = std::complex<float>;
  const std::array<Z, 2> first = {Z(1, 2), Z(0, 1)};
  const std::array<Z, 2> second = {Z(3, 0), Z(0, -4)};
  const std::array members = {second.data(), first.data()};
  manymat_matrices column =
      manymat_column_major(static_cast<const void*>(members.data()), 2, 1, 2, 1);
  column.flags = MANYMAT_POINTER_ARRAY;
  manymat_matrices row = manymat_transposed(column);
  row.flags |= MANYMAT_CONJUGATED;
  std::array<Z, 2> c = {1, 2};
  const Z alpha(0, 1);
  const Z beta = 3;
  ASSERT_EQ(manymat_gemm(nullptr, MANYMAT_COMPLEX64, 2, &alpha, row, column, &beta,
                         manymat_row_major(c.data(), 1, 1, 1, 1)),
            MANYMAT_OK);
  EXPECT_EQ(c, (std::array{Z(3, 25), Z(6, 6)}));
}

TEST(CApi, OptionsReachTheOps) {
  const Square a = {4, 2, 99, 17};
  Square factor{};
  ASSERT_EQ(manymat_cholesky(nullptr, MANYMAT_FLOAT64, 1, MANYMAT_UPPER, square(a.data()),
                             square(factor.data()), nullptr),
            MANYMAT_OK);
  EXPECT_EQ(factor, (Square{2, 1, 0, 4}));

  const Square b = {1, 2, 3, 4};
  const auto solved = [&](unsigned options) {
    Square x{};
    EXPECT_EQ(manymat_solve_triangular(nullptr, MANYMAT_FLOAT64, 1, options, square(factor.data()),
                                       square(b.data()), square(x.data()), nullptr),
              MANYMAT_OK);
    return x;
  };
  EXPECT_EQ(solved(0), (Square{0.5, 1, 0.75, 1}));
  EXPECT_EQ(solved(MANYMAT_UPPER | MANYMAT_UNIT_DIAGONAL), (Square{-2, -2, 3, 4}));
  EXPECT_EQ(solved(MANYMAT_UPPER | MANYMAT_UNIT_DIAGONAL | MANYMAT_TRANSPOSE),
            (Square{1, 2, 2, 2}));
  EXPECT_EQ(solved(MANYMAT_UPPER | MANYMAT_UNIT_DIAGONAL | MANYMAT_RIGHT), (Square{1, 1, 3, 1}));
}

TEST(CApi, QrGivesEachForm) {
  const Square a = {0, 1, 2, 3};
  Square q{};
  Square r{};
  const manymat_matrices q_matrices = square(q.data());
  ASSERT_EQ(
      manymat_qr(nullptr, MANYMAT_FLOAT64, 1, square(a.data()), &q_matrices, square(r.data())),
      MANYMAT_OK);
  EXPECT_EQ(q, (Square{0, -1, -1, 0}));
  EXPECT_EQ(r, (Square{-2, -3, 0, -1}));
  std::array<double, 2> tau{};
  ASSERT_EQ(manymat_qr_raw(nullptr, MANYMAT_FLOAT64, 1, square(a.data()), square(r.data()),
                           tau.data(), 2),
            MANYMAT_OK);
  EXPECT_EQ(r, (Square{-2, -3, 1, -1}));
  EXPECT_EQ(tau, (std::array<double, 2>{1, 0}));

  manymat_context gpu{};
  gpu.device_kind = MANYMAT_DEVICE_CUDA;
  size_t bytes = 0;
  ASSERT_EQ(manymat_qr_workspace_bytes(&gpu, MANYMAT_FLOAT32, 1LL << 40, 512, 512, &bytes),
            MANYMAT_OK);
  EXPECT_GE(bytes, 512 * 513 * 4);
  EXPECT_LE(bytes, 256 << 20);
}

TEST(CApi, SolvesInvertsAndFindsDeterminants) {
  const Square a = {4, 99, 2, 5};
  const Square b = {6, 4, 7, 2};
  Square x{};
  int32_t info = -1;
  ASSERT_EQ(manymat_solve(nullptr, MANYMAT_FLOAT64, 1, MANYMAT_POSITIVE_DEFINITE, square(a.data()),
                          square(b.data()), square(x.data()), &info),
            MANYMAT_OK);
  EXPECT_EQ(x, (Square{1, 1, 1, 0}));
  EXPECT_EQ(info, 0);
  const Square factor = {2, 1, 99, 2};
  x = b;
  ASSERT_EQ(
      manymat_cholesky_solve(nullptr, MANYMAT_FLOAT64, 1, MANYMAT_UPPER, square(factor.data()),
                             square(x.data()), square(x.data()), nullptr),
      MANYMAT_OK);
  EXPECT_EQ(x, (Square{1, 1, 1, 0}));

  const Square crossed = {0, 2, 4, 0};
  ASSERT_EQ(
      manymat_inv(nullptr, MANYMAT_FLOAT64, 1, square(crossed.data()), square(x.data()), nullptr),
      MANYMAT_OK);
  EXPECT_EQ(x, (Square{0, 0.25, 0.5, 0}));
  ASSERT_EQ(manymat_det(nullptr, MANYMAT_FLOAT64, 1, square(crossed.data()), x.data()), MANYMAT_OK);
  EXPECT_EQ(x[0], -8);
  ASSERT_EQ(manymat_slogdet(nullptr, MANYMAT_FLOAT64, 1, square(crossed.data()), x.data(), &x[1]),
            MANYMAT_OK);
  EXPECT_EQ(x[0], -1);
  EXPECT_DOUBLE_EQ(x[1], std::log(8));

  manymat_context gpu{};
  gpu.device_kind = MANYMAT_DEVICE_CUDA;
  const manymat_matrices large = manymat_row_major(a.data(), 100, 100, 100, 10000);
  std::array<size_t, 2> bytes{};
  ASSERT_EQ(manymat_inv_workspace_bytes(&gpu, MANYMAT_FLOAT32, 2, large, bytes.data()), MANYMAT_OK);
  ASSERT_EQ(manymat_solve_workspace_bytes(&gpu, MANYMAT_FLOAT32, 2, large, large, &bytes[1]),
            MANYMAT_OK);
  EXPECT_EQ(bytes, (std::array<size_t, 2>{80808, 80808}));
}

TEST(CApi, MultipliesVectorsHalvesAndReflectors) {
  const Square values = {1, 2, 3, 4};
  const manymat_matrices rows = manymat_row_major(values.data(), 1, 2, 2, 2);
  Square result{};
  ASSERT_EQ(manymat_vecdot(nullptr, MANYMAT_FLOAT64, 2, rows, rows, result.data()), MANYMAT_OK);
  EXPECT_EQ(result, (Square{5, 25}));

  const std::array<uint16_t, 2> two_and_four = {0x4000, 0x4400};
  uint16_t product = 0;
  const float alpha = 0.25;
  const manymat_matrices row = manymat_row_major(two_and_four.data(), 1, 2, 2, 2);
  ASSERT_EQ(manymat_gemm(nullptr, MANYMAT_FLOAT16, 1, &alpha, row, manymat_transposed(row), nullptr,
                         manymat_row_major(&product, 1, 1, 1, 1)),
            MANYMAT_OK);
  EXPECT_EQ(product, 0x4500);  // Five.

  const Square reflectors = {-2, -3, 1, -1};
  const std::array<double, 2> tau = {1, 0};
  ASSERT_EQ(manymat_apply_q(nullptr, MANYMAT_FLOAT64, 1, MANYMAT_RIGHT, square(reflectors.data()),
                            tau.data(), 2, square(values.data()), square(result.data())),
            MANYMAT_OK);
  EXPECT_EQ(result, (Square{-2, -1, -4, -3}));
}

TEST(CApi, TakesMembersOfDifferentSizes) {
  using Five = std::array<double, 5>;
  const auto list = [](const Five& data) {
    return std::array{square(data.data()), manymat_row_major(&data[4], 1, 1, 1, 0)};
  };
  const Five a = {1, 2, 2, 8, 4};
  Five product{};
  Five factors{};
  Five x{};
  std::array<int32_t, 3> rows{};
  const std::array pivots = {manymat_row_major(rows.data(), 1, 2, 2, 0),
                             manymat_row_major(&rows[2], 1, 1, 1, 0)};
  std::array<int32_t, 2> info = {-1, -1};
  constexpr int type = MANYMAT_FLOAT64;
  ASSERT_EQ(manymat_ragged_gemm(nullptr, type, 2, nullptr, list(a).data(), list(a).data(), nullptr,
                                list(product).data()),
            MANYMAT_OK);
  EXPECT_EQ(product, (Five{5, 18, 18, 68, 16}));
  ASSERT_EQ(manymat_ragged_cholesky(nullptr, type, 2, 0, list(a).data(), list(factors).data(),
                                    info.data()),
            MANYMAT_OK);
  EXPECT_EQ(factors, (Five{1, 0, 2, 2, 2}));
  EXPECT_EQ(info, (std::array{0, 0}));
  ASSERT_EQ(manymat_ragged_lu_factor(nullptr, type, 2, list(a).data(), list(factors).data(),
                                     pivots.data(), nullptr),
            MANYMAT_OK);
  EXPECT_EQ(rows, (std::array{2, 2, 1}));
  ASSERT_EQ(manymat_ragged_lu_solve(nullptr, type, 2, 0, list(factors).data(), pivots.data(),
                                    list(product).data(), list(x).data(), nullptr),
            MANYMAT_OK);
  EXPECT_EQ(x, a);
  ASSERT_EQ(manymat_ragged_solve(nullptr, type, 2, 0, list(a).data(), list(product).data(),
                                 list(product).data(), nullptr),
            MANYMAT_OK);
  EXPECT_EQ(product, a);
  size_t bytes = 1;
  ASSERT_EQ(manymat_ragged_workspace_bytes(nullptr, type, 2, nullptr, nullptr, &bytes), MANYMAT_OK);
  EXPECT_EQ(bytes, 0);
}

TEST(CApi, RunsOnTheCallersThreads) {
  int tasks = 0;
  manymat_context context{};
  context.pool = &tasks;
  context.pool_size = 4;
  context.parallel_for = [](void* pool, int count, void (*task)(int, void*), void* data) {
    for (int i = 0; i < count; ++i, ++*static_cast<int*>(pool)) task(i, data);
  };
  std::vector<float> a(1 << 20, 9);
  const manymat_matrices all = manymat_row_major(a.data(), 1, 1, 1, 1);
  ASSERT_EQ(manymat_cholesky(&context, MANYMAT_FLOAT32, 1 << 20, 0, all, all, nullptr), MANYMAT_OK);
  EXPECT_EQ(tasks, 4);
  EXPECT_EQ(a, std::vector<float>(1 << 20, 3));
}

TEST(CApi, ExplainsBadArguments) {
  Square a{};
  const auto error = [&](int type, int64_t count, unsigned options, manymat_matrices input) {
    EXPECT_EQ(manymat_cholesky(nullptr, type, count, options, input, square(a.data()), nullptr),
              MANYMAT_INVALID_ARGUMENT);
    return std::string(manymat_last_error());
  };
  EXPECT_EQ(error(7, 1, 0, square(a.data())), "cholesky: expected type from 0 to 5, got 7");
  EXPECT_EQ(error(1, -1, 0, square(a.data())),
            "cholesky: expected a count that is not negative, got -1");
  EXPECT_EQ(error(1, 1, MANYMAT_RIGHT, square(a.data())),
            "cholesky: expected no option but MANYMAT_UPPER, got 16");
  EXPECT_EQ(error(1, 1, 0, square(nullptr)),
            "cholesky: expected a to have data for shape (1, 2, 2), got a null pointer");
  EXPECT_EQ(manymat_set_num_threads(0), MANYMAT_INVALID_ARGUMENT);
}

}  // namespace
