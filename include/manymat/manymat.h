#ifndef MANYMAT_MANYMAT_H
#define MANYMAT_MANYMAT_H

/* Dense linear algebra on many matrices at once: the C interface.
 *
 * Every op works on `count` members of one element type. Pivots and `info` are LAPACK's, counted
 * from 1. `info` is `count` integers on the matrices' device, or NULL; a failed member's result is
 * NaN. A NULL context is the CPU. The rules of overlap and of streams are those of manymat.hpp. */

#include <stddef.h>
#include <stdint.h>

#include "manymat/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  MANYMAT_OK = 0,
  MANYMAT_INVALID_ARGUMENT = 1,
  MANYMAT_UNAVAILABLE = 2,
  MANYMAT_OUT_OF_MEMORY = 3,
  MANYMAT_DEVICE_ERROR = 4
} manymat_status;

/* Element types. A complex number is its real part, then its imaginary part. The two half-precision
 * types are for products, which are worked out in float32. */
enum {
  MANYMAT_FLOAT32 = 0,
  MANYMAT_FLOAT64 = 1,
  MANYMAT_COMPLEX64 = 2,
  MANYMAT_COMPLEX128 = 3,
  MANYMAT_FLOAT16 = 4,
  MANYMAT_BFLOAT16 = 5
};

enum { MANYMAT_DEVICE_CPU = 0, MANYMAT_DEVICE_CUDA = 1, MANYMAT_DEVICE_HIP = 2 };

/* Flags of `manymat_matrices`. */
enum {
  MANYMAT_POINTER_ARRAY =
      1,                 /* `data` is an array of pointers, and `batch_stride` steps through it. */
  MANYMAT_CONJUGATED = 2 /* Inputs only: read the conjugate. */
};

/* Options of the ops, to be or-ed. Zero is lower, as stored, with its diagonal, on the left. */
enum {
  MANYMAT_UPPER = 1,
  MANYMAT_TRANSPOSE = 2,
  MANYMAT_ADJOINT = 4,
  MANYMAT_UNIT_DIAGONAL = 8,
  MANYMAT_RIGHT = 16,
  MANYMAT_POSITIVE_DEFINITE = 32
};

/* Strides are in elements, and may be zero (in an input) or negative. */
typedef struct {
  const void* data;
  int64_t rows, columns;
  int64_t row_stride, column_stride, batch_stride;
  uint32_t flags;
} manymat_matrices;

/* Calls `task(i, task_data)` for each i below `count`, on any threads, and waits for them. */
typedef void (*manymat_parallel_for)(void* pool, int count, void (*task)(int, void*),
                                     void* task_data);

/* All zeros is the CPU with manymat's own threads. */
typedef struct {
  int32_t device_kind, device_index;
  void* stream;
  void* workspace;
  size_t workspace_bytes;
  manymat_parallel_for parallel_for; /* The caller's threads, or NULL. */
  void* pool;
  int32_t pool_size;
} manymat_context;

/* A strided batch with leading dimension `ld`, in BLAS's layout or C's. */
MANYMAT_API manymat_matrices manymat_column_major(const void* data, int64_t rows, int64_t columns,
                                                  int64_t ld, int64_t batch_stride);
MANYMAT_API manymat_matrices manymat_row_major(const void* data, int64_t rows, int64_t columns,
                                               int64_t ld, int64_t batch_stride);
MANYMAT_API manymat_matrices manymat_transposed(manymat_matrices matrices);

/* c = alpha a b + beta c. `alpha` and `beta` point at one element each, in host memory, or
 * for half precision at a float; NULL is 1 and 0. */
MANYMAT_API manymat_status manymat_gemm(const manymat_context* context, int type, int64_t count,
                                        const void* alpha, manymat_matrices a, manymat_matrices b,
                                        const void* beta, manymat_matrices c);

/* `x` and `y` are one row each, and `result` is `count` elements: the sums of conj(x) y. */
MANYMAT_API manymat_status manymat_vecdot(const manymat_context* context, int type, int64_t count,
                                          manymat_matrices x, manymat_matrices y, void* result);

/* Options: MANYMAT_UPPER. */
MANYMAT_API manymat_status manymat_cholesky(const manymat_context* context, int type, int64_t count,
                                            unsigned options, manymat_matrices a,
                                            manymat_matrices factor, int32_t* info);

/* Options: MANYMAT_UPPER. */
MANYMAT_API manymat_status manymat_cholesky_solve(const manymat_context* context, int type,
                                                  int64_t count, unsigned options,
                                                  manymat_matrices factor, manymat_matrices b,
                                                  manymat_matrices x, int32_t* info);

/* Each member has min(rows, columns) pivots, `pivots_stride` after those of the one before. */
MANYMAT_API manymat_status manymat_lu_factor(const manymat_context* context, int type,
                                             int64_t count, manymat_matrices a, manymat_matrices lu,
                                             int32_t* pivots, int64_t pivots_stride, int32_t* info);

/* Options: MANYMAT_TRANSPOSE or MANYMAT_ADJOINT. */
MANYMAT_API manymat_status manymat_lu_solve(const manymat_context* context, int type, int64_t count,
                                            unsigned options, manymat_matrices lu,
                                            const int32_t* pivots, int64_t pivots_stride,
                                            manymat_matrices b, manymat_matrices x, int32_t* info);

/* Options: any but MANYMAT_POSITIVE_DEFINITE. */
MANYMAT_API manymat_status manymat_solve_triangular(const manymat_context* context, int type,
                                                    int64_t count, unsigned options,
                                                    manymat_matrices a, manymat_matrices b,
                                                    manymat_matrices x, int32_t* info);

/* Options: MANYMAT_POSITIVE_DEFINITE, which reads the lower triangle. */
MANYMAT_API manymat_status manymat_solve(const manymat_context* context, int type, int64_t count,
                                         unsigned options, manymat_matrices a, manymat_matrices b,
                                         manymat_matrices x, int32_t* info);
MANYMAT_API manymat_status manymat_solve_workspace_bytes(const manymat_context* context, int type,
                                                         int64_t count, manymat_matrices a,
                                                         manymat_matrices x, size_t* bytes);

MANYMAT_API manymat_status manymat_inv(const manymat_context* context, int type, int64_t count,
                                       manymat_matrices a, manymat_matrices inverse, int32_t* info);
/* `determinant` and `sign` are `count` elements, and `logarithm` as many real numbers. */
MANYMAT_API manymat_status manymat_det(const manymat_context* context, int type, int64_t count,
                                       manymat_matrices a, void* determinant);
MANYMAT_API manymat_status manymat_slogdet(const manymat_context* context, int type, int64_t count,
                                           manymat_matrices a, void* sign, void* logarithm);
/* For all three. */
MANYMAT_API manymat_status manymat_inv_workspace_bytes(const manymat_context* context, int type,
                                                       int64_t count, manymat_matrices a,
                                                       size_t* bytes);

/* The rows of `r` choose reduced or complete. With `q` NULL, only R is made. */
MANYMAT_API manymat_status manymat_qr(const manymat_context* context, int type, int64_t count,
                                      manymat_matrices a, const manymat_matrices* q,
                                      manymat_matrices r);
MANYMAT_API manymat_status manymat_qr_workspace_bytes(const manymat_context* context, int type,
                                                      int64_t count, int64_t rows, int64_t columns,
                                                      size_t* bytes);

/* LAPACK's `geqrf`. Each member has min(rows, columns) elements of `tau`. */
MANYMAT_API manymat_status manymat_qr_raw(const manymat_context* context, int type, int64_t count,
                                          manymat_matrices a, manymat_matrices reflectors,
                                          void* tau, int64_t tau_stride);

/* LAPACK's `ormqr` or `unmqr`. Options: MANYMAT_TRANSPOSE or MANYMAT_ADJOINT, and MANYMAT_RIGHT. */
MANYMAT_API manymat_status manymat_apply_q(const manymat_context* context, int type, int64_t count,
                                           unsigned options, manymat_matrices reflectors,
                                           const void* tau, int64_t tau_stride, manymat_matrices c,
                                           manymat_matrices result);

/* Members that differ in size. Each list is `count` entries in host memory, and each entry is one
 * matrix, whose `batch_stride` is not used. Pivots are a row of int32_t. See ragged.hpp. */
MANYMAT_API manymat_status manymat_ragged_gemm(const manymat_context* context, int type,
                                               int64_t count, const void* alpha,
                                               const manymat_matrices* a, const manymat_matrices* b,
                                               const void* beta, const manymat_matrices* c);
MANYMAT_API manymat_status manymat_ragged_cholesky(const manymat_context* context, int type,
                                                   int64_t count, unsigned options,
                                                   const manymat_matrices* a,
                                                   const manymat_matrices* factor, int32_t* info);
MANYMAT_API manymat_status manymat_ragged_lu_factor(const manymat_context* context, int type,
                                                    int64_t count, const manymat_matrices* a,
                                                    const manymat_matrices* lu,
                                                    const manymat_matrices* pivots, int32_t* info);
MANYMAT_API manymat_status manymat_ragged_lu_solve(const manymat_context* context, int type,
                                                   int64_t count, unsigned options,
                                                   const manymat_matrices* lu,
                                                   const manymat_matrices* pivots,
                                                   const manymat_matrices* b,
                                                   const manymat_matrices* x, int32_t* info);
MANYMAT_API manymat_status manymat_ragged_solve(const manymat_context* context, int type,
                                                int64_t count, unsigned options,
                                                const manymat_matrices* a,
                                                const manymat_matrices* b,
                                                const manymat_matrices* x, int32_t* info);
/* For `manymat_ragged_solve` with its `a` and `x`, and for the others with both NULL. */
MANYMAT_API manymat_status manymat_ragged_workspace_bytes(const manymat_context* context, int type,
                                                          int64_t count, const manymat_matrices* a,
                                                          const manymat_matrices* x, size_t* bytes);

MANYMAT_API manymat_status manymat_set_num_threads(int count);
MANYMAT_API int manymat_get_num_threads(void);

/* Why this thread's last failed call failed. Valid until its next one. */
MANYMAT_API const char* manymat_last_error(void);
MANYMAT_API const char* manymat_version(void);

#ifdef __cplusplus
}
#endif

#endif
