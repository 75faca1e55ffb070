#pragma once

/// Every op as one kind of thing, so that each clause of the contract is tested on all of them.

#include <string>

#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

namespace manymat::test {

/// An n x n matrix that suits every op, and an n x `columns` one for those that take two.
struct Inputs {
  Matrices a, b;

  static Inputs random(DataType type, int count, int n, int columns);
  /// The members `first`, `first + 1`, ... and round again, `count` in all.
  [[nodiscard]] Inputs cycled(int first, int count) const;
};

struct OpCase {
  std::string name;
  std::function<Results(const Runner&, const Inputs&)> run;
};

const std::vector<OpCase>& op_cases();

/// The results for `Inputs::cycled`.
Results cycled(const Results& results, int first, int count);
void expect_identical(const Results& got, const Results& expected);
/// The same `info` and pivots, and results within LAPACK's ratio of 30 n epsilons.
void expect_alike(DataType type, const Results& got, const Results& expected);

/// A size for each way that a kernel holds a member.
inline constexpr std::array contract_sizes = {1, 2, 3, 4, 6, 8, 13, 32, 34};

}  // namespace manymat::test
