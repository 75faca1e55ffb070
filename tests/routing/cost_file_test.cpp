#include "routing/cost_file.hpp"

#include <gmock/gmock.h>

#include <regex>

#include "routing/failure.hpp"

namespace manymat {
namespace {

using testing::HasSubstr;

/// A file of format 1, which every later release must read.
const std::string format_one =
    "manymat costs 1\n"
    "device A card (gfx942)\n"
    "matmul float32 2 3 4 counts 1 100 native 4.25 12.5 rocblas 9.00 300\n"
    "cholesky complex128 rejects hipblas\n"
    "cholesky complex128 64 64 counts 1 8 64 rocblas/single 20.0 160 native 50.0 50.0 90.0\n"
    "end\n";

std::string error_of(const std::string& text) {
  try {
    parse_costs(text, "it");
  } catch (const Failure& failure) {
    return failure.what();
  }
  return "no error";
}

std::string with(const std::string& pattern, const std::string& replacement) {
  return std::regex_replace(format_one, std::regex(pattern), replacement);
}

TEST(CostFiles, FormatOneIsReadWhole) {
  EXPECT_EQ(format_costs(parse_costs(format_one, "it")), format_one);
}

TEST(CostFiles, AnEditorsChangesMakeNoDifference) {
  for (const std::string& text :
       {with("\n", "\r\n"), with("\n", "\r"), with("\n", " \n\n"), with("\n$", ""),
        with(" counts ", "\tcounts   "), "\xEF\xBB\xBF" + format_one}) {
    EXPECT_EQ(format_costs(parse_costs(text, "it")), format_one);
  }
}

TEST(CostFiles, DamageIsNamedWithItsLine) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"costs 1", "costs 2", "line 1: its format is from another release"},
      {"manymat", "{", "line 1: it is not a cost file"},
      {"device", "card", "line 2: expected 'device', got 'card'"},
      {"matmul", "gemm", "line 3: expected an op, got 'gemm'"},
      {"float32", "f\x01", "line 3: expected a type, got 'f?'"},
      {"2 3 4", "2 0 4", "line 3: expected a size, got '0'"},
      {"1 100", "100 1", "line 3: its counts do not ascend"},
      {"4.25", "4,25", "line 3: expected a time, got '4,25'"},
      {"4.25", "nan", "line 3: expected a time, got 'nan'"},
      {"4.25", "1e99", "line 3: expected a time, got '1e99'"},
      {"4.25", "1 2", "line 3: it has more times than counts"},
      {"hipblas", "vendor", "line 4: expected a provider, got 'vendor'"},
      {"end\n", "", "line 6: it is cut short"},
      {"end\n", "end\nend\n", "line 6: text follows its end"}};
  for (const auto& [pattern, replacement, cause] : cases) {
    EXPECT_THAT(error_of(with(pattern, replacement)), HasSubstr("cannot use it, " + cause));
  }
}

TEST(CostFiles, EveryTruncationIsRefused) {
  for (std::size_t length = 0; length + 1 < format_one.size(); ++length) {
    EXPECT_THAT(error_of(format_one.substr(0, length)), HasSubstr("cannot use it")) << length;
  }
}

TEST(CostFiles, TimesAreLinearBetweenCountsAndInProportionPastThem) {
  const Costs costs(parse_costs(format_one, "it"), "it");
  const ShapeCosts& shape = *costs.nearest({Task::cholesky, DataType::complex128, {5000, 5000}, 1});
  EXPECT_EQ(shape.microseconds(shape.curves[1], 36), 70);
  EXPECT_EQ(shape.microseconds(shape.curves[0], 64), 1280);
  EXPECT_EQ(costs.nearest({Task::qr, DataType::complex128, {64, 64}, 1}), nullptr);
}

TEST(CostFiles, NvidiaCardsStartWithCostsForEveryTaskAndAmdCardsWithNone) {
  unsetenv("MANYMAT_COST_FILE");
  const auto nvidia = load_costs(DeviceKind::cuda, "no such card");
  const auto amd = load_costs(DeviceKind::hip, "no such card");
  for_each_task_and_type([&](Task task, DataType type) {
    for (const int n : {1, 32, 33, 1 << 30}) {
      const Workload square{task, type, {n, n, task == Task::matmul ? n : 0}, 1};
      ASSERT_NE(nvidia->nearest(square), nullptr);
      Workload measured = square;
      measured.shape = nvidia->nearest(square)->shape;
      EXPECT_EQ(measured.holding(), square.holding());
      EXPECT_EQ(amd->nearest(square), nullptr);
    }
  });
}

/// A gap in the measured shapes would let a far larger member decide for these.
TEST(CostFiles, TheShippedCostsKeepSmallSolvesAndFactorisationsNative) {
  unsetenv("MANYMAT_COST_FILE");
  const auto costs = load_costs(DeviceKind::cuda, "no such card");
  for_each_task_and_type([&](Task task, DataType type) {
    for (int n = 2; n <= 32 && task != Task::matmul; ++n) {
      const bool is_solve = task == Task::lu_solve || task == Task::solve_triangular;
      for (const int columns : {n, is_solve ? 1 : n}) {
        const ShapeCosts& shape = *costs->nearest({task, type, {n, columns}, 1});
        const auto time = [&](const auto& curve) { return shape.microseconds(curve, 1 << 20); };
        EXPECT_EQ(std::ranges::min(shape.curves, {}, time).route, Route{})
            << name_of(task) << ' ' << n << " x " << columns;
      }
    }
  });
}

}  // namespace
}  // namespace manymat
