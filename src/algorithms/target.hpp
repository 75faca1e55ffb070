#pragma once

/// What lets one source serve the CPU's instruction sets, CUDA and HIP. The build defines
/// MANYMAT_TARGET as the namespace of the target in hand, which keeps their inline code apart.

#if defined(__CUDACC__) || defined(__HIP__)
#define MANYMAT_INLINE __host__ __device__ inline __attribute__((always_inline))
#define MANYMAT_KERNEL_CODE __device__ inline __attribute__((always_inline))
#define MANYMAT_RARE_KERNEL_CODE __device__ inline __attribute__((noinline))
#define MANYMAT_UNROLL _Pragma("unroll")
#define MANYMAT_UNROLL_DEPTH _Pragma("unroll 4")
#define MANYMAT_UNROLL_COPY _Pragma("unroll 2")
#define MANYMAT_NO_UNROLL _Pragma("unroll 1")
#ifdef __HIP__
#define MANYMAT_UNROLL_SHUFFLES  // Clang cannot, for a count that it does not know.
#else
#define MANYMAT_UNROLL_SHUFFLES _Pragma("unroll 2")
#endif
#define MANYMAT_INLINE_LAMBDA __attribute__((always_inline))
#elif defined(MANYMAT_CHECKED_BUILD)
// Unrolling and inlining under the sanitizers would only make the build slow.
#define MANYMAT_INLINE inline
#define MANYMAT_KERNEL_CODE inline
#define MANYMAT_RARE_KERNEL_CODE inline
#define MANYMAT_UNROLL
#define MANYMAT_UNROLL_DEPTH
#define MANYMAT_UNROLL_COPY
#define MANYMAT_UNROLL_SHUFFLES
#define MANYMAT_NO_UNROLL
#define MANYMAT_INLINE_LAMBDA
#else
#define MANYMAT_INLINE inline __attribute__((always_inline))
#define MANYMAT_KERNEL_CODE inline __attribute__((always_inline))
#define MANYMAT_RARE_KERNEL_CODE MANYMAT_KERNEL_CODE
#define MANYMAT_UNROLL _Pragma("GCC unroll 32")
#define MANYMAT_UNROLL_DEPTH
#define MANYMAT_UNROLL_COPY
#define MANYMAT_UNROLL_SHUFFLES
#define MANYMAT_NO_UNROLL _Pragma("GCC unroll 1")
#define MANYMAT_INLINE_LAMBDA __attribute__((always_inline))
#endif
