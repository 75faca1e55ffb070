#pragma once

/// The places where the one test body runs.

#include <gtest/gtest.h>

#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "manymat/manymat.hpp"

namespace manymat::test {

enum class Memory : std::uint8_t {
  guarded,  ///< Host memory that ends at a page that faults.
  heap,     ///< Host memory, aligned as a card's is, and watched by ASan.
  cuda,
  hip,
};

struct Target {
  std::string name;
  Context context;
  Memory memory;

  /// Untouched pages of a host allocation cost nothing.
  [[nodiscard]] std::shared_ptr<char> allocate(std::size_t bytes) const;
  /// Copies to or from this target's memory, and waits.
  void copy(void* to, const void* from, std::size_t bytes) const;
  [[nodiscard]] bool is_cpu() const { return context.device.kind == DeviceKind::cpu; }
  [[nodiscard]] bool is_vendor() const { return context.provider > Provider::native; }
};

std::vector<Target> targets();

/// A test on each target in each element type. It is skipped, and says why, on a missing GPU.
class EveryTarget : public testing::TestWithParam<std::tuple<Target, DataType>> {
 protected:
  void SetUp() override;

  const Target& target = std::get<0>(GetParam());
  const DataType type = std::get<1>(GetParam());
};

std::string name_of_case(const testing::TestParamInfo<EveryTarget::ParamType>& info);
void PrintTo(const Target& target, std::ostream* stream);

}  // namespace manymat::test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define MANYMAT_ON_EVERY_TARGET(Suite)                                                            \
  using Suite = EveryTarget;                                                                      \
  INSTANTIATE_TEST_SUITE_P(                                                                       \
      Targets, Suite,                                                                             \
      testing::Combine(testing::ValuesIn(targets()),                                              \
                       testing::Values(DataType::float32, DataType::float64, DataType::complex64, \
                                       DataType::complex128)),                                    \
      name_of_case)
// NOLINTEND(bugprone-macro-parentheses)
