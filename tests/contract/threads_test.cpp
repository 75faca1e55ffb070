#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <latch>
#include <thread>

#include "contract/cases.hpp"

namespace manymat::test {
namespace {

class CountingPool final : public ThreadPool {
 public:
  [[nodiscard]] int size() const override { return 3; }

  void run(int count, const std::function<void(int)>& task) override {
    tasks += count;
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (int i = 0; i < count; ++i) threads.emplace_back(task, i);
  }

  int tasks = 0;
};

class Threads : public testing::Test {
 protected:
  void TearDown() override { require_ok(set_num_threads(initial_threads)); }

  static Results run_with(int threads, const OpCase& op, const Runner& runner,
                          const Inputs& inputs) {
    require_ok(set_num_threads(threads));
    return op.run(runner, inputs);
  }

  const int initial_threads = get_num_threads();
  const Target cpu{"cpu", {}, Memory::guarded};
  const DataType type = DataType::float64;
  const Inputs inputs = Inputs::random(type, 301, 17, 17);
};

TEST_F(Threads, TheCountChangesNoBit) {
  for (const OpCase& op : op_cases()) {
    SCOPED_TRACE(op.name);
    const Results expected = run_with(1, op, {cpu, type}, inputs);
    for (const int threads : {2, 5})
      expect_identical(run_with(threads, op, {cpu, type}, inputs), expected);
  }
}

TEST_F(Threads, EveryThreadRoundsAsTheCallerDoes) {
  const OpCase& op = op_cases()[0];
  const Results to_nearest = run_with(2, op, {cpu, type}, inputs);
  std::fesetround(FE_UPWARD);
  const Results threaded = run_with(2, op, {cpu, type}, inputs);
  const Results alone = run_with(1, op, {cpu, type}, inputs);
  std::fesetround(FE_TONEAREST);
  expect_identical(threaded, alone);
  EXPECT_FALSE(is_identical(threaded.first.back(), to_nearest.first.back()));
}

TEST_F(Threads, TheCallersPoolDoesTheWork) {
  for (const OpCase& op : op_cases()) {
    CountingPool pool;
    const Target pooled{"cpu", {.thread_pool = &pool}, Memory::guarded};
    expect_identical(op.run({pooled, type}, inputs), op.run({cpu, type}, inputs));
    EXPECT_EQ(pool.tasks, 3) << op.name;
  }
}

TEST_F(Threads, CallsFromManyThreadsAtOnceAreRight) {
  require_ok(set_num_threads(2));
  for (const OpCase& op : op_cases()) {
    std::vector<Results> results(4);
    std::latch start(4);
    std::vector<std::jthread> callers;
    callers.reserve(results.size());
    for (Results& result : results) {
      callers.emplace_back([&] {
        start.arrive_and_wait();
        result = op.run({cpu, type}, inputs);
      });
    }
    callers.clear();
    for (const Results& result : results) expect_identical(result, op.run({cpu, type}, inputs));
  }
}

TEST_F(Threads, AForkedChildCanUseThreadsAfterItsParent) {
  const OpCase& op = op_cases()[0];
  const Results expected = run_with(2, op, {cpu, type}, inputs);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(is_identical(op.run({cpu, type}, inputs).first.back(), expected.first.back()) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  expect_identical(op.run({cpu, type}, inputs), expected);
}

/// Outputs this large go past the cache through buffers, whose edges fall anywhere in a line.
TEST_F(Threads, StreamedOutputsAreWhole) {
  for (const InstructionSet set : instruction_sets()) {
    const Target target{"cpu", {.instruction_set = set}, Memory::guarded};
    const Inputs few = Inputs::random(DataType::complex128, 5, 7, 7);
    const int count = (16 << 20) / (7 * 7 * 16) + 12;
    const Inputs many = few.cycled(0, count);
    for (const OpCase& op : op_cases()) {
      SCOPED_TRACE(op.name);
      const Runner runner{target, DataType::complex128, {}, Layout::shifted};
      expect_identical(run_with(3, op, runner, many), cycled(op.run(runner, few), 0, count));
    }
  }
}

}  // namespace
}  // namespace manymat::test
