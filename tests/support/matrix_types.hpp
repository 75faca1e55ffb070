#pragma once

/// The matrix types of LAPACK's test suite. All are rounded to the element type, and the same on
/// every run.

#include "support/matrices.hpp"

namespace manymat::test {

/// Entries uniform in (-1, 1).
Matrices random_batch(DataType type, int count, int rows, int columns, unsigned seed = 0);
Matrices random_positive_definite(DataType type, int count, int n);

/// Identity, diagonal, triangular, random and tied; conditions 2, sqrt(0.1 / eps) and 0.1 / eps
/// with even, geometric and clustered spectra; and scaled near underflow and overflow.
const Matrices& general_types(DataType type, int rows, int columns);
const Matrices& positive_definite_types(DataType type, int n);
/// For sizes at which all of those would take too long: random, and the worst condition near
/// underflow, near overflow and with a clustered spectrum.
const Matrices& hardest_types(DataType type, int rows, int columns, Structure structure);
/// The members of `general_types` in which LAPACK finds no zero pivot.
Matrices nonsingular_types(DataType type, int n);
/// Lower triangles, with a solution that does not overflow for entries of size 1 on the right.
const Matrices& triangular_types(DataType type, int n, Diagonal diagonal);

/// The members several times over, if they are tiny. The worst of a handful of numbers would say
/// little about any library.
Matrices repeated_if_tiny(const Matrices& members);
/// For each matrix, right-hand sides whose solutions have entries of size 1.
Matrices right_hand_sides(DataType type, const Matrices& a, int columns);

/// Every n to 33, and some past the on-chip kernels.
std::vector<int> test_sizes();
/// Tall and wide, on both sides of that limit.
std::vector<std::pair<int, int>> rectangular_shapes();
/// Both of the above.
std::vector<std::pair<int, int>> test_shapes();

}  // namespace manymat::test
