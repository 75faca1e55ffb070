#include <fstream>

#include "routing/backends.hpp"
#include "routing/cost_file.hpp"
#include "routing/failure.hpp"
#include "tuning/check.hpp"
#include "tuning/tune.hpp"
#include "vendor/fixture.hpp"

namespace manymat::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Routing : public OnDoubles {
 protected:
  void write(const std::string& text) const {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  void write_costs(const std::string& lines) const {
    write("manymat costs 1\ndevice Executor 64 (gfx942)\n" + lines + "end\n");
  }

  [[nodiscard]] std::string read() const {
    return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  }

  /// The checks at one small size, and the timing of `shapes`.
  [[nodiscard]] TuneReport tune_briefly(int shapes) const {
    TuneOptions options{.seconds = shapes > 0 ? 1e9 : 0};
    options.progress = [&](double fraction) {
      if (fraction > 0 && --shapes == 0) options.seconds = 0;
    };
    return tune_card(*find_place(card.context).card, options, {{4}, 9, 256});
  }

  const std::filesystem::path path = folder / "manymat" / "Executor-64--gfx942-.costs";
};

TEST_F(Routing, TheCheapestProviderForTheShapeAndCountRuns) {
  write_costs(
      "cholesky float64 4 4 counts 1 100 native 9 9 rocblas 1 100 hipblas 50 50\n"
      "cholesky float64 32 32 counts 1 native 1 rocblas 2\n"
      "cholesky float64 64 64 counts 1 8 native 90 90 hipblas/single 20 160\n");
  static_cast<void>(Runner{card, type}.cholesky(inputs.a));
  EXPECT_THAT(routines(), ElementsAre("roc_potrf_strided"));
  EXPECT_EQ(explain_cholesky(card, 50),
            "native (manymat's hip kernel): it is the cheapest by the "
            "cost file " +
                path.string() +
                ", for 50 of 4 x 4; native "
                "9.0 us; rocblas 50.0 us; hipblas 50.0 us");
  EXPECT_THAT(explain_cholesky(card, 2, 32), StartsWith("native"));
  EXPECT_THAT(explain_cholesky(card, 2, 33), StartsWith("hipblas (hipsolverDpotrf in a loop)"));
  EXPECT_THAT(explain_cholesky(card, 6, 900), StartsWith("native"));
  EXPECT_THAT(routines(), ElementsAre()) << "explaining runs nothing";
}

TEST_F(Routing, AProviderThatIsMissingOrFailedItsCheckIsPassedOver) {
  write_costs(
      "cholesky float64 rejects hipblas\n"
      "cholesky float64 3 3 counts 1 cublas 1 hipblas 1 native 4 rocblas 3\n"
      "lu_factor float64 rejects rocblas\n"
      "matmul float64 rejects native rocblas hipblas\n");
  EXPECT_THAT(explain_cholesky(card), StartsWith("rocblas"));
  EXPECT_THAT(explain_cholesky(card), HasSubstr("hipblas 5.0 us, but it failed the check"));
  static_cast<void>(Runner{card, type}.lu_factor(inputs.a));
  EXPECT_THAT(routines(), ElementsAre("getrf_batched"));
  EXPECT_THAT(error_of(card, "matmul"), StartsWith("matmul: no provider is left"));
}

TEST_F(Routing, AnUnusableFileIsAnErrorThatNamesItUntilItIsMended) {
  const std::string start = "cholesky: cannot use the cost file " + path.string();
  write("");
  EXPECT_THAT(error_of(card, "cholesky"), StartsWith(start + ": it is empty"));
  write("manymat costs 1\ndevice Executor 64 (gfx942)\ncholesky flo");
  EXPECT_THAT(error_of(card, "cholesky"), StartsWith(start + ", line 3: expected a type"));
  write("manymat costs 1\ndevice Radeon (gfx1100)\nend\n");
  EXPECT_THAT(
      error_of(card, "cholesky"),
      StartsWith(start + ": it was measured on Radeon (gfx1100), and this card is Executor 64"));
  EXPECT_THAT(describe_providers(card.context.device).back(), HasSubstr(path.string()));
  EXPECT_EQ(error_of(native, "cholesky"), "no error");
  setenv("MANYMAT_COST_FILE", (folder / "absent").c_str(), 1);
  EXPECT_THAT(error_of(card, "cholesky"), HasSubstr("/absent: No such file or directory"));
  setenv("MANYMAT_COST_FILE", folder.c_str(), 1);
  EXPECT_THAT(error_of(card, "cholesky"), HasSubstr("Is a directory"));
  unsetenv("MANYMAT_COST_FILE");
  write_costs("");
  EXPECT_EQ(error_of(card, "cholesky"), "no error");
}

TEST_F(Routing, TuningWritesAFileThatTheNextCallUses) {
  EXPECT_THAT(explain_cholesky(card), HasSubstr("without costs"));
  const TuneReport report = tune_briefly(100);
  EXPECT_THAT(report.failures, ElementsAre());
  EXPECT_EQ(report.path, path);
  EXPECT_EQ(report.shapes, 100);
  EXPECT_THAT(
      read(),
      testing::ContainsRegex(
          "\ncholesky float64 2 2 counts 1 8 native [0-9. ]+ hipblas [0-9. ]+ rocblas [0-9. ]+\n"));
  EXPECT_THAT(explain_cholesky(card), HasSubstr("the cheapest by the cost file"));
}

TEST_F(Routing, TheChecksIllConditionedTrianglesDoNotOverflow) {
  Trial trial(*find_place(card.context).card);
  const int n = TuneScale{}.checked_sizes.back();
  for (const Task task : {Task::lu_solve, Task::solve_triangular}) {
    for (const DataType single : {DataType::float32, DataType::complex64}) {
      EXPECT_THAT(find_faults(trial, {task, single, {n, 3}, 7}, Arrangement::by_rows, {Route{}}),
                  ElementsAre(""));
    }
  }
}

TEST_F(Routing, TuningRejectsAProviderThatIsWrongOrFails) {
  const std::vector<std::array<const char*, 2>> faults = {
      {"gemm_strided", "matmul float32 rejects rocblas"},
      {"gemm", "matmul float64 rejects hipblas"},
      {"gemm_batched", "matmul complex64 rejects rocblas"},
      {"hip_potrf", "cholesky float64 rejects hipblas"},
      {"roc_getrf_strided", "lu_factor complex64 rejects rocblas"},
      {"trsm_batched", "lu_solve complex128 rejects hipblas"},
      {"trsm_strided", "solve_triangular float32 rejects rocblas"},
      {"geqrf_batched", "qr_r float32 rejects hipblas"},
      {"roc_geqrf", "qr float32 rejects rocblas"}};
  for (const auto& [routine, line] : faults) {
    spy().wrong = routine;
    EXPECT_THAT(tune_briefly(0).failures.at(0), HasSubstr("has a test ratio of"));
    EXPECT_THAT(read(), HasSubstr(line));
  }
  spy().wrong = "";
  spy().failing = "hip_potrf_batched";
  EXPECT_EQ(tune_briefly(0).failures.at(0),
            "hipblas, cholesky in float32: cholesky: hipsolverSpotrfBatched failed with status 6");
  EXPECT_THAT(explain_cholesky(card), StartsWith("rocblas"));
}

TEST_F(Routing, AnErrorWhileTimingKeepsTheChecksVerdicts) {
  spy().wrong = "hip_potrf_batched";
  const TuneOptions options{.progress = [](double fraction) {
    if (fraction > 0) spy().failing = "gemm";
  }};
  const TuneReport report = tune_card(*find_place(card.context).card, options, {{4}, 9, 256});
  EXPECT_THAT(report.stopped_by, HasSubstr("gemm failed with status 6"));
  card.context.provider = Provider::vendor;
  EXPECT_THAT(explain_cholesky(card), StartsWith("rocblas"));
  EXPECT_THAT(describe_providers(card.context.device),
              testing::Contains("vendor's Cholesky: rocSOLVER"));
}

TEST_F(Routing, TuningThatStopsEarlyLeavesTheOldFileAndNoOther) {
  write_costs("");
  const std::string before = read();
  const TuneOptions interrupted{.progress = [](double) { throw std::range_error("interrupted"); }};
  TuneReport report;
  EXPECT_THROW(static_cast<void>(tune(card.context.device, interrupted, report)), std::range_error);
  runtime.allocation_limit = 0;
  EXPECT_EQ(tune(card.context.device, {}, report).message(), "tune: the card is full");
  EXPECT_EQ(tune(card.context.device, {.path = path / "below"}, report).message(),
            "tune: cannot write " + path.string() + "/below: Not a directory");
  EXPECT_EQ(read(), before);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 1);
}

}  // namespace
}  // namespace manymat::test
