#pragma once

/// Calls on dense batches that the tuner makes up. Errors are thrown as `Failure`.

#include <complex>
#include <span>
#include <vector>

#include "routing/card.hpp"
#include "routing/workload.hpp"

namespace manymat {

using Number = std::complex<double>;

/// Uniform in (-1, 1), in both parts for a complex type, and the same on every run.
std::vector<Number> random_numbers(DataType type, std::size_t count, unsigned seed);

/// The elements of a type, as bytes, and back.
std::vector<char> encode(DataType type, std::span<const Number> numbers);
std::vector<Number> decode(DataType type, std::span<const char> bytes);

/// The matrices of a task's member. Those that it does not have are empty.
struct TrialShapes {
  MemberShape a, b;
  MemberShape first;   ///< The product, factor, solution or R.
  MemberShape second;  ///< Q.

  TrialShapes(Task task, MemberShape shape);
};

inline std::size_t elements_of(MemberShape shape) {
  return static_cast<std::size_t>(shape.rows) * shape.columns;
}

/// How the matrices of a call lie in memory, which decides the routines and options that it takes.
enum class Arrangement : std::uint8_t {
  by_rows,
  adjoint_a,             ///< `a` holds the adjoint, and the call gets an adjoint view of that.
  backwards_by_columns,  ///< Batch strides are negative, and the first result is column-major.
};

/// The card must be the current device for as long as this lives.
class Trial {
 public:
  explicit Trial(Card& card);

  /// The routes that the card's libraries offer for a workload.
  [[nodiscard]] std::vector<Route> routes(const Workload& workload) const;

  /// Makes `memory` hold `bytes` of `pattern`, over and over.
  void fill(DeviceMemory& memory, std::size_t bytes, std::span<const char> pattern);

  /// Queues the call, with Cholesky and the triangular solve on the lower triangle.
  Status call(const Workload& workload, Route route,
              Arrangement arrangement = Arrangement::by_rows);

  Card& card;
  DeviceMemory a, b, first, second, pivots, info, workspace;
};

}  // namespace manymat
