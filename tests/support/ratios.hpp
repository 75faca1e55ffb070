#pragma once

/// LAPACK's test ratios, with residuals in extended precision.

#include "support/runner.hpp"

namespace manymat::test {

Real factorisation_ratio(DataType type, const Matrix& product, const Matrix& a);
/// Of the worst column of a x = b.
Real solve_ratio(DataType type, const Matrix& a, const Matrix& x, const Matrix& b);
Real inverse_ratio(DataType type, const Matrix& a, const Matrix& inverse);
Real orthogonality_ratio(DataType type, const Matrix& q);
/// The worst error in `c`, over epsilon times `bound`, the sum of its terms' sizes.
Real elementwise_ratio(DataType type, const Matrix& c, const Matrix& exact, const Matrix& bound);
Matrix absolute(Matrix a);

/// P^T L U
Matrix lu_product(const Matrix& lu, const Matrix& pivots);

using RatioOf = std::function<Real(const Results&, std::size_t member)>;

/// Every member's ratio is below `limit`, and if above 1, within 4 times the worst that LAPACK
/// gives on the same batch.
void expect_accurate(const Results& ours, const Results& lapack, const RatioOf& ratio,
                     Real limit = 30);

/// Each member is within `epsilons` of `expected`, relative to its norm.
void expect_close(DataType type, const Matrices& got, const Matrices& expected, Real epsilons);
void expect_identical(const Matrices& got, const Matrices& expected);

}  // namespace manymat::test
