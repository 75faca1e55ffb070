#pragma once

/// The ops as functions from the tests' matrices to their results.

#include "support/array.hpp"

namespace manymat::test {

enum class QrMode : std::uint8_t { reduced, complete, r, raw };

struct Results {
  Matrices first;   ///< The factor, solution, product, R, or packed QR.
  Matrices second;  ///< Pivots, Q, tau or a logarithm.
  std::vector<int> info;
};

/// An input with one member is broadcast to the others.
struct Runner {
  const Target& target;
  DataType type;
  Layout input_layout = Layout::row_major;
  Layout output_layout = Layout::row_major;
  bool in_place = false;  ///< The result overwrites the input, in the input's layout.

  [[nodiscard]] Results matmul(const Matrices& a, const Matrices& b, MatmulOptions options = {},
                               const Matrices& c = {}) const;
  /// Each member is one row.
  [[nodiscard]] Results vecdot(const Matrices& x, const Matrices& y) const;
  [[nodiscard]] Results cholesky_solve(const Matrices& factor, const Matrices& b,
                                       Triangle triangle = Triangle::lower) const;
  [[nodiscard]] Results solve(const Matrices& a, const Matrices& b,
                              Structure structure = Structure::general) const;
  [[nodiscard]] Results inv(const Matrices& a) const;
  [[nodiscard]] Results det(const Matrices& a) const;
  [[nodiscard]] Results slogdet(const Matrices& a) const;
  [[nodiscard]] Results apply_q(const Matrices& reflectors, const Matrices& tau, const Matrices& c,
                                ApplyQOptions options = {}) const;
  [[nodiscard]] Results cholesky(const Matrices& a, Triangle triangle = Triangle::lower) const;
  [[nodiscard]] Results lu_factor(const Matrices& a, PivotBase base = PivotBase::zero) const;
  [[nodiscard]] Results lu_solve(const Matrices& lu, const Matrices& pivots, const Matrices& b,
                                 LuSolveOptions options = {}) const;
  [[nodiscard]] Results solve_triangular(const Matrices& a, const Matrices& b,
                                         TriangularOptions options = {}) const;
  [[nodiscard]] Results qr(const Matrices& a, QrMode mode = QrMode::reduced) const;
};

/// Throws, which fails the test, unless the status is ok.
void require_ok(const Status& status);

}  // namespace manymat::test
