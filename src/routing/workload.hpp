#pragma once

/// A call as the router sees it.

#include <algorithm>
#include <array>
#include <cstdint>

#include "manymat/context.hpp"
#include "manymat/view.hpp"
#include "routing/on_chip.hpp"
#include "routing/problem.hpp"

namespace manymat {

/// The ops, told apart where their costs are. `qr_r` is QR without Q, raw or not, and
/// `lu_solve` stands for `cholesky_solve` too.
enum class Task : std::uint8_t {
  matmul,
  cholesky,
  lu_factor,
  lu_solve,
  solve_triangular,
  qr_r,
  qr
};

/// These are also the words of the cost file.
inline constexpr std::array task_names = {"matmul",           "cholesky", "lu_factor", "lu_solve",
                                          "solve_triangular", "qr_r",     "qr"};
inline constexpr std::array type_names = {"float32", "float64", "complex64", "complex128"};
inline constexpr std::array provider_names = {"best",   "native",  "vendor",
                                              "cublas", "hipblas", "rocblas"};

/// Half precision is summed in float32, and goes by its costs and checks.
constexpr DataType summed_as(DataType type) {
  return is_half_precision(type) ? DataType::float32 : type;
}

inline const char* name_of(Task task) { return task_names.at(static_cast<std::size_t>(task)); }

struct MemberShape {
  int rows, columns;  ///< Of the product, the factored matrix, or the right-hand sides.
  int depth = 0;      ///< Of a product; zero otherwise.

  [[nodiscard]] int longest() const { return std::max({rows, columns, depth}); }
  bool operator==(const MemberShape&) const = default;
};

/// The ranges between which the cost of native kernels jumps. `in_tiles` is all of the medium
/// range, as a card with room for the tallest panels has it.
enum class Holding : std::uint8_t { on_chip, in_tiles, in_memory };
inline constexpr int holdings = 3;

struct Workload {
  Task task;
  DataType type;
  MemberShape shape;
  Offset count;

  [[nodiscard]] bool is_empty() const {
    return shape.rows == 0 || shape.columns == 0 || (task == Task::matmul && shape.depth == 0);
  }

  /// Whether native kernels spread one long side over the card. Costs are measured for no such
  /// shape.
  [[nodiscard]] bool is_skinny() const {
    constexpr int long_side = 4096;
    const auto [m, n, k] = shape;
    const bool has_panels =
        std::max(std::min(m, n), k) <= largest_resident_size && std::max(m, n) > long_side;
    if (task == Task::lu_solve || task == Task::solve_triangular) return has_panels && n > m;
    // A sum has at most a block, so the longest need company.
    const Offset sums = Offset{m} * n;
    const bool has_long_sums =
        sums <= most_long_sums && k >= 256 && (k <= 8 * long_side || count >= 128 / sums);
    return task == Task::matmul && (has_panels || has_long_sums);
  }

  /// In native kernels, if it is row-major.
  [[nodiscard]] Holding holding() const {
    const auto [m, n, k] = shape;
    const auto bytes = static_cast<int>(size_of(type));
    const auto on_chip_if = [](bool fits) { return fits ? Holding::on_chip : Holding::in_memory; };
    if (task == Task::matmul)
      return on_chip_if(fits_on_chip({{m, k, bytes}, {k, n, bytes}, {m, n, bytes}}));
    if (task == Task::lu_solve || task == Task::solve_triangular) {
      if (m > largest_resident_size) return Holding::in_tiles;
      return on_chip_if(
          fits_on_chip({{m, m, bytes}, {m, n, bytes}, {1, task == Task::lu_solve ? m : 0, 4}}));
    }
    if (shape.longest() <= largest_resident_size) return Holding::on_chip;
    const int tallest = (task == Task::lu_factor ? 2 : 1) * most_block_threads;
    return task == Task::cholesky || m <= tallest ? Holding::in_tiles : Holding::in_memory;
  }
};

/// Who serves a call, and for a vendor, whether through its unbatched routines.
struct Route {
  Provider provider = Provider::native;
  bool one_by_one = false;

  bool operator==(const Route&) const = default;
};

inline Workload workload_of(const MatmulProblem& problem, DataType type) {
  return {Task::matmul,
          type,
          {problem.c.rows, problem.c.columns, problem.a.columns},
          problem.batch.count};
}

inline Workload workload_of(const CholeskyProblem& problem, DataType type) {
  return {Task::cholesky, type, {problem.a.rows, problem.a.columns}, problem.batch.count};
}

inline Workload workload_of(const LuProblem& problem, DataType type) {
  return {Task::lu_factor, type, {problem.a.rows, problem.a.columns}, problem.batch.count};
}

inline Workload workload_of(const SolveProblem& problem, DataType type) {
  const bool has_two_sweeps = problem.steps.lower != SolveSteps::Sweep::skip &&
                              problem.steps.upper != SolveSteps::Sweep::skip;
  return {has_two_sweeps ? Task::lu_solve : Task::solve_triangular,
          type,
          {problem.b.rows, problem.b.columns},
          problem.batch.count};
}

inline Workload workload_of(const QrProblem& problem, DataType type) {
  return {problem.q.data != nullptr ? Task::qr : Task::qr_r,
          type,
          {problem.a.rows, problem.a.columns},
          problem.batch.count};
}

}  // namespace manymat
