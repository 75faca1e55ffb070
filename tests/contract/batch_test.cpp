#include "contract/cases.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Batches);

TEST_P(Batches, AMembersBitsDoNotDependOnItsPlaceOrTheCount) {
  for (const int n : contract_sizes) {
    const Inputs inputs = Inputs::random(type, 7, n, n);
    std::vector counts = {1, 2, 3, 4, 5, 8, 9, 15, 16, 17};
    if (n < 10) counts.insert(counts.end(), {31, 32, 33, 63, 64, 65, 127, 128, 129, 257});
    for (const OpCase& op : op_cases()) {
      const Results expected = op.run({target, type}, inputs);
      for (const int count : counts) {
        SCOPED_TRACE(op.name + " at " + std::to_string(n) + ", count " + std::to_string(count));
        const Results got = op.run({target, type}, inputs.cycled(count, count));
        // A vendor has other routines for a single member.
        if (target.is_vendor() && count == 1) {
          expect_alike(type, got, cycled(expected, count, count));
        } else {
          expect_identical(got, cycled(expected, count, count));
        }
      }
    }
  }
}

TEST_P(Batches, ABadMemberHarmsNoOtherAndNaNStaysNaN) {
  for (const int n : contract_sizes) {
    const Inputs clean = Inputs::random(type, 12, n, n);
    Inputs poisoned = clean;
    poisoned.a[0] = Matrix(n, n);
    poisoned.a[2] = not_a_number() * clean.a[2];
    poisoned.a[4](n - 1, n / 2) = not_a_number();
    poisoned.a[6](n / 2, 0) = infinity();
    poisoned.a[8] = smallest_normal(type) * clean.a[8];
    poisoned.a[10] = Matrix(n, n, [](int, int) { return 1; });
    for (const OpCase& op : op_cases()) {
      SCOPED_TRACE(op.name + " at " + std::to_string(n));
      const Results expected = op.run({target, type}, clean);
      const Results got = op.run({target, type}, poisoned);
      for (int i = 1; i < 12; i += 2) expect_identical(cycled(got, i, 1), cycled(expected, i, 1));
      EXPECT_FALSE(is_finite(got.first[2]));
      EXPECT_FALSE(is_finite(got.first[4]));
    }
  }
}

TEST_P(Batches, PassesTheLimitOfAGridAxis) {
  if (target.memory == Memory::heap && type != DataType::float32)
    GTEST_SKIP() << "slow on the executor";
  if (target.context.batching == Batching::one_by_one) GTEST_SKIP() << "slow in a loop";
  const Inputs inputs = Inputs::random(type, 61, 3, 3);
  const Inputs many = inputs.cycled(0, 65537);
  for (const OpCase& op : op_cases()) {
    SCOPED_TRACE(op.name);
    expect_identical(op.run({target, type}, many),
                     cycled(op.run({target, type}, inputs), 0, 65537));
  }
}

/// Three members, the last more than 2^32 bytes and, for float32, 2^31 elements from the first.
TEST_P(Batches, OffsetsAreSixtyFourBit) {
  const auto size = static_cast<std::int64_t>(size_of(type));
  const std::int64_t stride = (std::int64_t{1} << 32) / size + 16;
  const auto memory = target.allocate(2 * stride * size + (1 << 20));
  for (const int n : {3, 16, 40}) {
    const Matrices a = Inputs::random(type, 3, n, n).a;
    const Array dense(target, type, a, Layout::row_major);
    const std::int64_t bytes = size * n * n;
    const View far_a{memory.get(), type, 3, {3, n, n}, {stride, n, 1}};
    View far_result = far_a;
    far_result.data = memory.get() + bytes;
    const auto run_far = [&](const std::function<Status()>& call) {
      const Array result(target, type, 3, n, n, Layout::row_major);
      for (int i = 0; i < 3; ++i) {
        target.copy(memory.get() + i * stride * size,
                    static_cast<char*>(dense.view().data) + i * bytes, bytes);
      }
      require_ok(call());
      for (int i = 0; i < 3; ++i) {
        target.copy(static_cast<char*>(result.view().data) + i * bytes,
                    memory.get() + i * stride * size + bytes, bytes);
      }
      return result.read();
    };
    const Runner runner{target, type};
    const Context& on = target.context;
    const Array pivots(target, DataType::int32, 3, 1, n, Layout::row_major, 1);
    const Array tau(target, type, 3, 1, n, Layout::row_major, 1);
    expect_identical(run_far([&] { return matmul(far_a, far_a, far_result, {}, on); }),
                     runner.matmul(a, a).first);
    expect_identical(run_far([&] { return cholesky(far_a, far_result, {}, {}, on); }),
                     runner.cholesky(a).first);
    expect_identical(
        run_far([&] { return lu_factor(far_a, far_result, pivots.view(), {}, {}, on); }),
        runner.lu_factor(a).first);
    expect_identical(
        run_far([&] { return solve_triangular(far_a, far_a, far_result, {}, {}, on); }),
        runner.solve_triangular(a, a).first);
    if (solve_workspace_bytes(far_a, far_result, on) == 0) {
      expect_identical(run_far([&] { return solve(far_a, far_a, far_result, {}, {}, on); }),
                       runner.solve(a, a).first);
    }
    expect_identical(run_far([&] { return qr_raw(far_a, far_result, tau.view(), on); }),
                     runner.qr(a, QrMode::raw).first);
  }
}

}  // namespace
}  // namespace manymat::test
