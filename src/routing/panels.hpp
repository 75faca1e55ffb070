#pragma once

/// A member with very many independent columns as a batch of panels, which all of a device shares.

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <optional>

#include "routing/problem.hpp"

namespace manymat {

/// Calls `run(part)` for problems that together do the work of `whole`, each with at most `width`
/// columns in the operands that are `cut`, and returns true. The `kept` ones serve every panel.
/// Returns false, having done nothing, where the batch cannot take another axis.
template <class Problem, class Run>
bool run_in_panels(const Problem& whole, int width, std::initializer_list<Operand Problem::*> cut,
                   std::initializer_list<Operand Problem::*> kept, Run run) {
  const int columns = (whole.**cut.begin()).columns;
  if (columns <= width || whole.batch.rank == max_batch_axes ||
      std::ranges::any_of(cut, [&](auto operand) { return (whole.*operand).indirect; })) {
    return false;
  }
  const int panels = (columns - 1) / width;
  const auto put_first = [&](Offset(&axes)[max_batch_axes], Offset value) {
    std::shift_right(axes, axes + max_batch_axes, 1);
    axes[0] = value;
  };

  Problem most = whole;
  Problem last = whole;
  put_first(most.batch.extents, panels);
  most.batch.rank += whole.batch.count > 1 ? 1 : 0;
  most.batch.count *= panels;
  for (const auto operand : kept) put_first((most.*operand).batch_strides, 0);
  for (const auto operand : cut) {
    const Operand& all = whole.*operand;
    (most.*operand).columns = width;
    put_first((most.*operand).batch_strides, width * all.column_stride);
    last.*operand = all.block(0, panels * width, all.rows, columns - panels * width);
  }
  if constexpr (requires { most.info; }) {
    most.info = {};  // The last panel alone writes it.
    most.steps.b_is_identity = last.steps.b_is_identity = false;
  }
  run(most);
  run(last);
  return true;
}

/// Whether each matrix serves several members. Unlike `is_shared`, this holds for every chunk of a
/// call or for none, so a kernel that rounds differently can be chosen by it.
inline bool is_broadcast(const Operand& operand, const Batch& batch) {
  for (int axis = 0; axis < batch.rank; ++axis) {
    if (operand.batch_strides[axis] == 0 && batch.extents[axis] > 1) return true;
  }
  return false;
}

/// c^T = b^T a^T
inline MatmulProblem transposed(MatmulProblem problem) {
  const Operand left = problem.b.transposed();
  problem.b = problem.a.transposed();
  problem.a = left;
  problem.c = problem.c.transposed();
  return problem;
}

/// Where each matrix serves a run of vectors, the product that has each run as a matrix.
inline std::optional<MatmulProblem> with_vectors_joined(MatmulProblem problem) {
  const bool has_rows = problem.c.rows == 1 && problem.b.batch_strides[0] == 0;
  if (has_rows) problem = transposed(problem);
  auto& [batch, a, b, c, alpha, beta] = problem;
  const Offset vectors = batch.extents[0];
  if (batch.rank == 1 || c.columns != 1 || a.batch_strides[0] != 0 || b.indirect || c.indirect ||
      vectors > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  for (Operand* joined : {&b, &c}) {
    joined->columns = static_cast<int>(vectors);
    joined->column_stride = joined->batch_strides[0];
  }
  for (Operand* each : {&a, &b, &c}) {
    *std::shift_left(each->batch_strides, each->batch_strides + max_batch_axes, 1) = 0;
  }
  *std::shift_left(batch.extents, batch.extents + max_batch_axes, 1) = 1;
  --batch.rank;
  batch.count /= vectors;
  // Complex terms round differently with their factors exchanged.
  return has_rows ? transposed(problem) : problem;
}

/// Panels for a product, across the longer side of c.
template <class Run>
bool run_in_panels(const MatmulProblem& whole, int width, Run run) {
  const bool is_tall = whole.c.rows > whole.c.columns;
  return run_in_panels(is_tall ? transposed(whole) : whole, width,
                       {&MatmulProblem::c, &MatmulProblem::b}, {&MatmulProblem::a},
                       [&](const MatmulProblem& part) { run(is_tall ? transposed(part) : part); });
}

template <class Run>
bool run_in_panels(const SolveProblem& whole, int width, Run run) {
  return run_in_panels(whole, width, {&SolveProblem::x, &SolveProblem::b},
                       {&SolveProblem::a, &SolveProblem::pivots}, run);
}

}  // namespace manymat
