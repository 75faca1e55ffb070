#include <gtest/gtest.h>

#include <vector>

#include "executor/platform.hpp"
#include "executor/runtime.hpp"
#include "manymat/manymat.hpp"

namespace manymat::executor {
namespace {

class Executor : public testing::TestWithParam<int> {
 protected:
  static Status run(const std::function<void()>& kernel, int shared_bytes = 0) {
    return run_grid(kernel, 128, {2, 128, shared_bytes}, GetParam());
  }

  static void expect_fault(const Status& status, const std::string& text) {
    EXPECT_EQ(status.code(), StatusCode::device_error);
    EXPECT_NE(status.message().find(text), std::string::npos) << status.message();
  }
};

TEST_P(Executor, ShufflesStayWithinTheirGroup) {
  std::vector<int> got(128);
  ASSERT_TRUE(run([&] {
                const int own = thread_index();
                got[own] = shuffle(own, 3, 8) * 1000 + shuffle_xor(own, 16);
              }).ok());
  for (int i = 0; i < 128; ++i) EXPECT_EQ(got[i], (i / 8 * 8 + 3) * 1000 + (i ^ 16));
}

TEST_P(Executor, AVoteSpansOneWave) {
  int agreeing = 0;
  ASSERT_TRUE(run([&] { agreeing += wave_any(thread_index() == 5) ? 1 : 0; }).ok());
  EXPECT_EQ(agreeing, 2 * query_limits(GetParam()).wave_size);
}

TEST_P(Executor, AShuffleInADivergentBranchFails) {
  expect_fault(run([] {
                 if (thread_index() % 2 == 0) shuffle(1, 0, 2);
                 wave_sync();
               }),
               "lanes of a wave disagree");
  EXPECT_TRUE(run([] { wave_sync(); }).ok());
}

TEST_P(Executor, AHalfWaveIsAWaveOnlyAtThirtyTwoLanes) {
  const Status status = run([] {
    if (thread_index() < 32) shuffle_xor(1, 1);
  });
  EXPECT_EQ(status.ok(), query_limits(GetParam()).wave_size == 32);
}

TEST_P(Executor, ABarrierThatAWaveSkipsFails) {
  expect_fault(run([] {
                 if (thread_index() < 64) block_sync();
               }),
               "lanes of a block disagree");
}

TEST_P(Executor, ACopyArrivesOnlyWhenWaitedFor) {
  const int source = 7;
  std::vector<int> seen;
  const auto kernel = [&] {
    if (thread_index() != 0) return;
    auto* const shared = reinterpret_cast<int*>(shared_memory());
    start_copy<4, true>(shared, &source);
    seen.push_back(*shared);
    finish_copies();
    seen.push_back(*shared);
  };
  ASSERT_TRUE(run(kernel, 4).ok());
  EXPECT_EQ(seen, (std::vector{-1, 7, -1, 7}));
}

TEST_P(Executor, TooMuchSharedMemoryFails) {
  expect_fault(run([] {}, (64 << 10) + 1), "a card would refuse");
}

/// Kernels size their shared memory as they start, so no compiler's report shows it.
TEST_P(Executor, NoShapeAsksForMoreThanTheCardHas) {
  install();
  only_checks_launches = true;
  std::vector<std::complex<double>> memory(8);
  std::vector<std::int32_t> integers(1);
  const Context on{.device = {DeviceKind::hip, GetParam()},
                   .workspace = memory.data(),
                   .workspace_bytes = 1 << 30,
                   .provider = Provider::native};
  for (const DataType type :
       {DataType::float32, DataType::float64, DataType::complex64, DataType::complex128}) {
    for (std::int64_t m = 1; m <= 1100; m += m < 34 ? 1 : m < 140 ? 3 : 59) {
      for (std::int64_t n = 1; n <= 1100; n += n < 34 ? 1 : n < 140 ? 3 : 59) {
        const auto batch = [&](int number, std::int64_t rows, std::int64_t columns) {
          return View{&memory[number], type, 3, {999, rows, columns}, {rows * columns, columns, 1}};
        };
        const View a = batch(0, m, n);
        const View square = batch(1, m, m);
        View shared = square;
        shared.strides[0] = 0;
        const View result = batch(2, m, n);
        for (const Status& status :
             {matmul(shared, a, result, {}, on), solve_triangular(shared, a, a, {}, {}, on),
              matmul(square, a, result, {.beta = 1}, on), cholesky(square, square, {}, {}, on),
              lu_factor(a, a, view(integers.data(), {999, std::min(m, n)}), {}, {}, on),
              lu_solve(square, view(integers.data(), {999, m}), a, a, {}, {}, on),
              qr(a, square, result, on), inv(square, square, {}, on)}) {
          EXPECT_TRUE(status.ok()) << m << " x " << n << ": " << status.message();
        }
      }
    }
  }
  only_checks_launches = false;
}

INSTANTIATE_TEST_SUITE_P(Waves, Executor, testing::Values(0, 1));

}  // namespace
}  // namespace manymat::executor
