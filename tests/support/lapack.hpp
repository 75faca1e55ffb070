#pragma once

/// LAPACK in the element type under test, with results in the form that `Runner` gives.

#include "support/runner.hpp"

namespace manymat::test::lapack {

Results matmul(DataType type, const Matrices& a, const Matrices& b);
Results cholesky(DataType type, const Matrices& a, Triangle triangle);
Results lu_factor(DataType type, const Matrices& a);
Results lu_solve(DataType type, const Matrices& lu, const Matrices& pivots, const Matrices& b,
                 Transpose transpose);
Results solve_triangular(DataType type, const Matrices& a, const Matrices& b,
                         TriangularOptions options);
Results qr(DataType type, const Matrices& a, QrMode mode);
Results cholesky_solve(DataType type, const Matrices& factor, const Matrices& b, Triangle triangle);
Results inv(DataType type, const Matrices& lu, const Matrices& pivots);
/// For no transpose or the adjoint.
Results apply_q(DataType type, const Matrices& reflectors, const Matrices& tau, const Matrices& c,
                ApplyQOptions options);

}  // namespace manymat::test::lapack
