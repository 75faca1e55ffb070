#pragma once

/// What an op hands to a kernel: validated, broadcast, at least one member, and with every side and
/// transpose option folded into strides. Plain data, so that it can be a GPU kernel's argument.

#include <cstdint>
#include <cstdlib>

#include "algorithms/target.hpp"

namespace manymat {

using Offset = std::int64_t;

/// A batch with more axes that do not merge takes several launches.
inline constexpr int max_batch_axes = 4;

struct Batch {
  Offset count = 1;
  int rank = 1;
  Offset extents[max_batch_axes] = {1, 1, 1, 1};  ///< The fastest axis first.
};

/// One matrix per member. A vector per member is one row, and `info` is 1 x 1.
struct Operand {
  void* data = nullptr;  ///< Null for an absent or empty operand.
  int rows = 0;
  int columns = 0;
  Offset row_stride = 0;
  Offset column_stride = 0;
  Offset batch_strides[max_batch_axes] = {};
  Offset origin = 0;  ///< From a member's address to its element (0, 0).
  bool conjugated = false;
  bool negated = false;
  bool indirect = false;

  /// From `data` to a member, or to its pointer.
  [[nodiscard]] MANYMAT_INLINE Offset offset_of(const Batch& batch, Offset index) const {
    Offset offset = 0;
    MANYMAT_NO_UNROLL
    for (int axis = 0; axis + 1 < batch.rank; ++axis) {
      const Offset outer = index / batch.extents[axis];
      offset += (index - outer * batch.extents[axis]) * batch_strides[axis];
      index = outer;
    }
    return offset + index * batch_strides[batch.rank - 1];
  }

  template <class T>
  [[nodiscard]] MANYMAT_INLINE T* at_offset(Offset offset) const {
    if (indirect) return static_cast<T* const*>(data)[offset] + origin;
    return static_cast<T*>(data) + (offset + origin);
  }

  /// The address of element (0, 0) of a member.
  template <class T>
  [[nodiscard]] MANYMAT_INLINE T* member(const Batch& batch, Offset index) const {
    return at_offset<T>(offset_of(batch, index));
  }

  /// Calls `visit(number, address)` for `count` members from `first`, with few divisions.
  template <class T, class Visit>
  void for_each_member(const Batch& batch, Offset first, int count, Visit visit) const {
    Offset offset = 0;
    Offset left_on_axis = 0;
    for (int number = 0; number < count; ++number, --left_on_axis, offset += batch_strides[0]) {
      if (left_on_axis == 0) {
        offset = offset_of(batch, first + number);
        left_on_axis = batch.extents[0] - (first + number) % batch.extents[0];
      }
      visit(number, at_offset<T>(offset));
    }
  }

  [[nodiscard]] bool has_signs() const { return conjugated || negated; }
  [[nodiscard]] Offset elements() const { return Offset{rows} * columns; }

  /// Whether memory runs along rows, so that a "line" of neighbouring elements is a row.
  [[nodiscard]] bool lines_are_rows() const {
    if (rows <= 1 || columns <= 1) return rows <= 1;
    return std::abs(column_stride) <= std::abs(row_stride);
  }

  /// The same memory, transposed if that makes its lines rows.
  [[nodiscard]] Operand by_lines() const { return lines_are_rows() ? *this : transposed(); }

  /// Whether a member is one forward run of memory, by rows or by columns.
  [[nodiscard]] bool has_dense_members() const {
    const Operand lines = by_lines();
    return (lines.columns == 1 || lines.column_stride == 1) &&
           (lines.rows == 1 || lines.row_stride == lines.columns);
  }

  /// Whether the first batch stride leads from each member to the next, across all axes.
  [[nodiscard]] bool has_one_stride(const Batch& batch) const {
    for (int axis = 1; axis < batch.rank; ++axis) {
      if (batch_strides[axis] != batch_strides[axis - 1] * batch.extents[axis - 1]) return false;
    }
    return !indirect;
  }

  /// Whether several members are all one matrix.
  [[nodiscard]] bool is_shared(const Batch& batch) const {
    return batch.count > 1 && batch_strides[0] == 0 && has_one_stride(batch);
  }

  /// Whether the whole batch is one forward run from `data`.
  [[nodiscard]] bool is_dense(const Batch& batch) const {
    return data != nullptr && origin == 0 && has_one_stride(batch) && has_dense_members() &&
           (batch.count == 1 || batch_strides[0] == elements());
  }

  /// The `height` x `width` part of each member that starts at (i, j).
  [[nodiscard]] Operand block(int i, int j, int height, int width) const {
    Operand result = *this;
    result.rows = height;
    result.columns = width;
    result.origin += i * row_stride + j * column_stride;
    return result;
  }

  [[nodiscard]] Operand transposed() const {
    Operand result = *this;
    result.rows = columns;
    result.columns = rows;
    result.row_stride = column_stride;
    result.column_stride = row_stride;
    return result;
  }

  /// The transpose, conjugated too if `conjugates`.
  [[nodiscard]] Operand adjoint(bool conjugates) const {
    Operand result = transposed();
    result.conjugated = conjugated != conjugates;
    return result;
  }
};

struct Coefficient {
  double re = 0, im = 0;
};

/// c = alpha a b + beta c. The inner dimension is zero when alpha is.
struct MatmulProblem {
  Batch batch;
  Operand a, b, c;
  Coefficient alpha, beta;
};

/// a = factor factor^H, from the lower triangle.
struct CholeskyProblem {
  Batch batch;
  Operand a, factor, info;
};

struct LuProblem {
  Batch batch;
  Operand a, lu, pivots, info;
  int pivot_base = 0;
};

/// Which triangles of `a` a solve goes through, and when it exchanges rows.
struct SolveSteps {
  enum class Sweep : std::uint8_t { skip, unit, stored };
  enum class Pivoting : std::uint8_t { none, before, after };

  Sweep lower = Sweep::skip;  ///< Runs first.
  Sweep upper = Sweep::skip;
  Pivoting pivoting = Pivoting::none;
  bool is_mirrored = false;  ///< The upper triangle is the adjoint of the lower, and is not read.
  int pivot_base = 0;
  bool keeps_singular = false;  ///< A member that fails is not made NaN.
  bool b_is_identity = false;   ///< b is x and holds I, whose zeros can be passed over.
};

/// a x = b, where `a` is one triangle, both of an LU factorisation, or a Cholesky factor.
struct SolveProblem {
  Batch batch;
  Operand a, pivots, b, x, info;
  SolveSteps steps;
};

/// What a matrix is factored for. A positive definite one is read from its lower triangle.
enum class Goal : std::uint8_t { solution, positive_solution, inverse, determinant };

/// Factors `a` and uses the factors at once. `x` is the solution, inverse or determinant, or beside
/// a `logarithm`, the determinant's sign. An inverse has no `b`.
struct SystemProblem {
  Batch batch;
  Operand a, b, x, logarithm, info;
  Goal goal = Goal::solution;

  [[nodiscard]] int right_hand_sides() const { return goal == Goal::determinant ? 0 : x.columns; }
};

/// What a goal takes beside a factorisation and a solve, when the factors are in a workspace.
struct FollowUpProblem {
  enum class Kind : std::uint8_t {
    identity,     ///< x = I
    determinant,  ///< `x` and `logarithm`, from the LU factors in `a` and `pivots`.
    spread_info,  ///< x = a, both int32.
  };

  Batch batch;
  Operand a, pivots, x, logarithm;
  Kind kind = Kind::identity;
};

/// x = Q c, or Q^H c, where Q is the product of the `reflectors`.
struct ApplyQProblem {
  Batch batch;
  Operand reflectors, tau, c, x;
  bool is_adjoint = false;
};

/// With `tau`, `r` receives LAPACK's packed form. Without, it receives R, and `q`, if present, Q.
struct QrProblem {
  Batch batch;
  Operand a, r, tau, q;

  /// Where a member is not worked on on chip, this holds its packed form unless `r` does.
  [[nodiscard]] Offset workspace_elements_per_member() const {
    const Offset steps = a.rows < a.columns ? a.rows : a.columns;
    return tau.data != nullptr ? 0 : a.elements() + steps;
  }
};

}  // namespace manymat
