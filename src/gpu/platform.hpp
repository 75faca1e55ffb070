#pragma once

/// Every difference between CUDA and HIP in kernels. The tests' host executor supplies the same
/// names.

#ifdef MANYMAT_PLATFORM_HEADER
#include MANYMAT_PLATFORM_HEADER
#else

#include <cstddef>
#include <cstdint>

#include "algorithms/target.hpp"
#include "gpu/device.hpp"

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define MANYMAT_RUNTIME(name) hip##name
#define MANYMAT_KERNEL_ARGUMENT
#else
#include <cuda_runtime.h>
#define MANYMAT_RUNTIME(name) cuda##name
#define MANYMAT_KERNEL_ARGUMENT __grid_constant__
#endif

namespace manymat::MANYMAT_TARGET {

using RuntimeError = MANYMAT_RUNTIME(Error_t);
inline constexpr RuntimeError runtime_success = MANYMAT_RUNTIME(Success);

#ifdef __HIP__

using DeviceProperties = hipDeviceProp_t;
inline constexpr auto wave_size_attribute = hipDeviceAttributeWarpSize;
inline constexpr auto shared_bytes_attribute = hipDeviceAttributeMaxSharedMemoryPerBlock;
inline constexpr auto processors_attribute = hipDeviceAttributeMultiprocessorCount;
inline constexpr int shared_bytes_without_asking = 160 << 10;
/// The most that a member can have of a lane's registers, beside the work on it.
inline constexpr int most_member_registers = 100;

#else

using DeviceProperties = cudaDeviceProp;
inline constexpr auto wave_size_attribute = cudaDevAttrWarpSize;
inline constexpr auto shared_bytes_attribute = cudaDevAttrMaxSharedMemoryPerBlockOptin;
inline constexpr auto processors_attribute = cudaDevAttrMultiProcessorCount;
inline constexpr int shared_bytes_without_asking = 48 << 10;
inline constexpr int most_member_registers = 144;

#endif

MANYMAT_KERNEL_CODE int thread_index() { return static_cast<int>(threadIdx.x); }
MANYMAT_KERNEL_CODE int block_size() { return static_cast<int>(blockDim.x); }
MANYMAT_KERNEL_CODE int block_index() { return static_cast<int>(blockIdx.x); }
MANYMAT_KERNEL_CODE int grid_size() { return static_cast<int>(gridDim.x); }

/// The block's dynamic shared memory, aligned to 16 bytes.
MANYMAT_KERNEL_CODE char* shared_memory() {
  extern __shared__ __attribute__((aligned(16))) char memory[];
  return memory;
}

MANYMAT_KERNEL_CODE float square_root(float x) { return sqrtf(x); }
MANYMAT_KERNEL_CODE double square_root(double x) { return sqrt(x); }

#ifdef __CUDA_ARCH__

// For normal numbers with normal reciprocals. A division would add a check, and a branch that
// nothing can be scheduled across.
MANYMAT_KERNEL_CODE float reciprocal(float x) {
  float guess;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(guess) : "f"(x));
  return fmaf(guess, fmaf(-x, guess, 1), guess);
}

MANYMAT_KERNEL_CODE double reciprocal(double x) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = fma(-x, guess, 1.0);
  guess = fma(guess, fma(error, error, error), guess);
  return fma(guess, fma(-x, guess, 1.0), guess);
}

#else

MANYMAT_KERNEL_CODE float reciprocal(float x) { return 1 / x; }
MANYMAT_KERNEL_CODE double reciprocal(double x) { return 1 / x; }

#endif

#ifdef __HIP__

MANYMAT_KERNEL_CODE float widen_float16(std::uint16_t bits) {
  return __builtin_bit_cast(_Float16, bits);
}
MANYMAT_KERNEL_CODE std::uint16_t round_to_float16(float x) {
  return __builtin_bit_cast(std::uint16_t, static_cast<_Float16>(x));
}

#else

MANYMAT_KERNEL_CODE float widen_float16(std::uint16_t bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

MANYMAT_KERNEL_CODE std::uint16_t round_to_float16(float x) {
  std::uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

#endif
#define MANYMAT_HAS_FLOAT16

/// a / b, for a `b` that `reciprocal` takes.
template <class T>
MANYMAT_KERNEL_CODE T quotient(T a, T b) {
  return a * reciprocal(b);
}

/// Every thread of the block must arrive.
MANYMAT_KERNEL_CODE void block_sync() { __syncthreads(); }

// Every lane of the wave must arrive at each of the calls below.
#ifdef __HIP__

MANYMAT_KERNEL_CODE void wave_sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

MANYMAT_KERNEL_CODE void hold_back_loads() { __builtin_amdgcn_sched_barrier(0); }
template <class Real>
MANYMAT_KERNEL_CODE void compute_now(Real x) {
  asm volatile("" ::"v"(x) : "memory");
}
MANYMAT_KERNEL_CODE bool wave_any(bool condition) { return __any(condition) != 0; }

template <class T>
MANYMAT_KERNEL_CODE T shuffle_xor(T value, int lane_mask) {
  return __shfl_xor(value, lane_mask);
}

template <class T>
MANYMAT_KERNEL_CODE T shuffle(T value, int lane, int width) {
  return __shfl(value, lane, width);
}

#else

MANYMAT_KERNEL_CODE void wave_sync() { __syncwarp(); }
/// Stops the compiler from moving later loads above this point, where it would spill to do so.
MANYMAT_KERNEL_CODE void hold_back_loads() {}
/// Stops it from putting off the work for `x`, and keeping all that it takes until then.
template <class Real>
MANYMAT_KERNEL_CODE void compute_now(Real /*x*/) {}
MANYMAT_KERNEL_CODE bool wave_any(bool condition) { return __any_sync(~0U, condition) != 0; }

/// The `value`, of 4 or 8 bytes, of the lane whose number is this one's xor `lane_mask` (below 32).
template <class T>
MANYMAT_KERNEL_CODE T shuffle_xor(T value, int lane_mask) {
  return __shfl_xor_sync(~0U, value, lane_mask);
}

/// The `value` of `lane`, counted within this lane's group of `width`.
template <class T>
MANYMAT_KERNEL_CODE T shuffle(T value, int lane, int width) {
  return __shfl_sync(~0U, value, lane, width);
}

#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

#define MANYMAT_HAS_MAX_OF_32_LANES
MANYMAT_KERNEL_CODE std::uint32_t max_of_32_lanes(std::uint32_t value) {
  return __reduce_max_sync(~0U, value);
}

/// Starts a copy of 4, 8 or 16 bytes to shared memory; both addresses are aligned to that size. The
/// data may be missing until this thread calls `finish_copies`.
template <int Bytes, bool ThroughL1>
MANYMAT_KERNEL_CODE void start_copy(void* shared, const void* global) {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(shared));
  if constexpr (Bytes == 16 && !ThroughL1) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(global),
                 "n"(Bytes));
  }
}

MANYMAT_KERNEL_CODE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

#else

template <int Bytes, bool ThroughL1>
MANYMAT_KERNEL_CODE void start_copy(void* shared, const void* global) {
  *static_cast<Word<Bytes>*>(shared) = *static_cast<const Word<Bytes>*>(global);
}

MANYMAT_KERNEL_CODE void finish_copies() {}

#endif

#if defined(__HIP_DEVICE_COMPILE__) && defined(__GFX9__)
MANYMAT_KERNEL_CODE constexpr int wave_size() { return 64; }
#else
MANYMAT_KERNEL_CODE constexpr int wave_size() { return 32; }
#endif

// `multiply_on_matrix_units` adds a product of four terms to c, in the layout of tiled/atom.hpp.
// Cards whose double precision is slow are left out.
#if defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)

#define MANYMAT_HAS_MATRIX_UNITS
MANYMAT_KERNEL_CODE void multiply_on_matrix_units(double (&c)[2][4], const double (&a)[2],
                                                  double b) {
  using Four __attribute__((ext_vector_type(4))) = double;
  for (int i = 0; i < 2; ++i) {
    // The transposed product, which leaves a lane in one row.
    Four sum = {c[i][0], c[i][1], c[i][2], c[i][3]};
    sum = __builtin_amdgcn_mfma_f64_16x16x4f64(b, a[i], sum, 0, 0, 0);
    for (int j = 0; j < 4; ++j) c[i][j] = sum[j];
  }
}

#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000

#define MANYMAT_HAS_MATRIX_UNITS
MANYMAT_KERNEL_CODE void multiply_on_matrix_units(double (&c)[2][2], const double (&a)[2],
                                                  double b) {
#if __CUDA_ARCH__ == 800
  for (int i = 0; i < 2; ++i) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(c[i][0]), "+d"(c[i][1])
                 : "d"(a[i]), "d"(b));
  }
#else
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
      " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(c[0][0]), "+d"(c[0][1]), "+d"(c[1][0]), "+d"(c[1][1])
      : "d"(a[0]), "d"(a[1]), "d"(b));
#endif
}

#endif

/// `value`, which is the same in all lanes. Told so, the compiler keeps it in a scalar register,
/// and knows that a branch on it keeps the wave together.
MANYMAT_KERNEL_CODE int wave_uniform(int value) {
#ifdef __HIP__
  return __builtin_amdgcn_readfirstlane(value);
#else
  return __shfl_sync(~0U, value, 0);
#endif
}

/// `place`, moved on `count` times by `bytes`. Left to itself, nvcc takes five instructions for
/// this, and keeps their parts in registers across loops.
template <class T, class Stride>
MANYMAT_KERNEL_CODE T* stepped(T* place, int count, Stride bytes) {
#ifdef __CUDA_ARCH__
  if (sizeof bytes == 4) {
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(place) : "r"(count), "r"(static_cast<int>(bytes)));
    return place;
  }
#endif
  return reinterpret_cast<T*>(reinterpret_cast<char*>(place) + std::int64_t{count} * bytes);
}

/// a ^ b, which nvcc does not take for a negation. Its assembler, in CUDA 13.0, can negate a
/// spilled operand of the matrix units twice.
MANYMAT_KERNEL_CODE std::uint32_t opaque_xor(std::uint32_t a, std::uint32_t b) {
#ifdef __CUDA_ARCH__
  asm("xor.b32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return a ^ b;
#endif
}

template <class T>
MANYMAT_KERNEL_CODE T* in_device_memory(T* place) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(place));
#endif
  return place;
}

/// Brings 32 bytes of device memory to the first-level cache, and holds no register meanwhile. The
/// instruction for that stops at the second level, so this is a copy to a `sink` of 128 bytes of
/// shared memory, and the thread must call `finish_copies` before it ends.
MANYMAT_KERNEL_CODE void prefetch([[maybe_unused]] const void* address,
                                  [[maybe_unused]] char* sink) {
#if __CUDA_ARCH__ >= 800
  start_copy<4, true>(sink + 4 * (thread_index() & 31), address);
#endif
}

template <class Kernel>
__global__ void __launch_bounds__(Kernel::max_threads)
    kernel_entry(const MANYMAT_KERNEL_ARGUMENT Kernel kernel) {
  kernel();
}

/// Queues `kernel()` on every thread of a grid, on the context's device and stream.
template <class Kernel>
void launch(const Kernel& kernel, const Grid& grid, const Context& context) {
  launch_entry(reinterpret_cast<const void*>(&kernel_entry<Kernel>), &kernel, grid, context);
}

}  // namespace manymat::MANYMAT_TARGET

#endif
