#include <cuda_runtime_api.h>

#include <deque>

#include "contract/cases.hpp"
#include "manymat/ragged.hpp"

namespace manymat::test {
namespace {

/// Capture fails on any allocation, wait or use of another stream, and nothing runs until the
/// replay.
TEST(Streams, EveryCallCanBeCapturedInAGraph) {
  const Target gpu = targets().back();
  if (const Status status = check_device(gpu.context.device); !status.ok())
    GTEST_SKIP() << status.message();
  const DataType type = DataType::complex128;
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  for (const int n : {4, 32, 70}) {
    const Matrices values = Inputs::random(type, 9, n, n).a;
    const Array a(gpu, type, values, Layout::row_major);
    const auto output = [&] { return Array(gpu, type, 9, n, n, Layout::row_major); };
    const std::array out = {output(), output(), output(), output(), output(),
                            output(), output(), output(), output(), output()};
    const Array pivots(gpu, DataType::int32, 9, 1, n, Layout::row_major, 1);
    Context on = gpu.context;
    on.stream = stream;
    on.provider = Provider::best;  // Native kernels stand in for a vendor.
    on.workspace_bytes = 1 << 20;
    const auto workspace = gpu.allocate(on.workspace_bytes);
    on.workspace = workspace.get();

    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    require_ok(matmul(a.view(), a.view(), out[0].view(), {}, on));
    require_ok(cholesky(a.view(), out[1].view(), {}, {}, on));
    require_ok(lu_factor(a.view(), out[2].view(), pivots.view(), {}, {}, on));
    require_ok(lu_solve(out[2].view(), pivots.view(), a.view(), out[3].view(), {}, {}, on));
    require_ok(solve_triangular(a.view(), a.view(), out[4].view(), {}, {}, on));
    require_ok(qr(a.view(), out[5].view(), out[6].view(), on));
    require_ok(solve(a.view(), a.view(), out[7].view(), {}, {}, on));
    require_ok(inv(a.view(), out[8].view(), {}, on));
    const std::array first = {ragged::Member{a.view().data, n, n}};
    require_ok(ragged::cholesky(type, first, std::array{ragged::Member{out[9].view().data, n, n}},
                                nullptr, {}, on));
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    for (const Array& array : out) array.expect_unchanged();

    cudaGraphExec_t replay = nullptr;
    ASSERT_EQ(cudaGraphInstantiate(&replay, graph, 0), cudaSuccess);
    ASSERT_EQ(cudaGraphLaunch(replay, stream), cudaSuccess);
    const Runner direct{gpu, type};
    const Results lu = direct.lu_factor(values);
    expect_identical(out[0].read(), direct.matmul(values, values).first);
    expect_identical(out[1].read(), direct.cholesky(values).first);
    expect_identical(out[3].read(), direct.lu_solve(lu.first, lu.second, values).first);
    expect_identical(out[4].read(), direct.solve_triangular(values, values).first);
    expect_identical(out[5].read(), direct.qr(values).second);
    expect_identical(out[7].read(), direct.solve(values, values).first);
    expect_identical(out[8].read(), direct.inv(values).first);
    expect_identical({out[9].read()[0]}, {out[1].read()[0]});
    cudaGraphExecDestroy(replay);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

/// More streams than the vendor has workspaces, so that some wait for others.
TEST(Streams, VendorCallsOnManyStreamsKeepOutOfEachOthersWay) {
  Target gpu = targets().back();
  if (const Status status = check_device(gpu.context.device); !status.ok())
    GTEST_SKIP() << status.message();
  gpu.context.provider = Provider::cublas;
  const DataType type = DataType::float32;
  constexpr int count = 8;
  constexpr int n = 200;
  std::array<cudaStream_t, 7> streams{};
  std::deque<Array> factors;
  std::deque<Array> pivots;
  std::vector<Matrices> expected;
  for (cudaStream_t& stream : streams) {
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    const Matrices values = random_batch(type, count, n, n, expected.size());
    factors.emplace_back(gpu, type, values, Layout::row_major);
    pivots.emplace_back(gpu, DataType::int32, count, 1, n, Layout::row_major, 1);
    const Runner runner{gpu, type};
    expected.push_back(runner.lu_factor(runner.lu_factor(values).first).first);
  }
  for (std::size_t turn = 0; turn < 2 * streams.size(); ++turn) {
    const std::size_t i = turn % streams.size();
    Context on = gpu.context;
    on.stream = streams.at(i);
    require_ok(lu_factor(factors[i].view(), factors[i].view(), pivots[i].view(), {}, {}, on));
  }
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  for (std::size_t i = 0; i < streams.size(); ++i) {
    expect_identical(factors[i].read(), expected[i]);
    cudaStreamDestroy(streams.at(i));
  }
  // The handles still name the streams that are gone.
  EXPECT_EQ((Runner{gpu, type}.lu_factor({identity(n, n)}).info), std::vector{0});
}

}  // namespace
}  // namespace manymat::test
