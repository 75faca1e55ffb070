/* Compiled as C, to keep manymat.h a C header. */

#include "manymat/manymat.h"

/* Overwrites `count` column-major n x n matrices with their factors, and b with the solutions. */
manymat_status solve_in_c(int64_t count, int64_t n, double* a, int32_t* pivots, double* b,
                          int32_t* info) {
  const manymat_matrices lu = manymat_column_major(a, n, n, n, n * n);
  const manymat_matrices x = manymat_column_major(b, n, 1, n, n);
  const manymat_status status =
      manymat_lu_factor(NULL, MANYMAT_FLOAT64, count, lu, lu, pivots, n, NULL);
  if (status != MANYMAT_OK) return status;
  return manymat_lu_solve(NULL, MANYMAT_FLOAT64, count, 0, lu, pivots, n, x, x, info);
}
