#pragma once

/// SIMD packs, on the compiler's vector types. Intrinsics stay in the headers under isa/.

#include <cstring>
#include <type_traits>
#include <utility>

#include "algorithms/target.hpp"

#if defined(MANYMAT_ISA_avx512)
#include "cpu/isa/avx512.hpp"
#elif defined(MANYMAT_ISA_avx2)
#include "cpu/isa/avx2.hpp"
#else
#include "cpu/isa/baseline.hpp"
#endif

namespace manymat::MANYMAT_TARGET {

template <class Lane, int Width>
struct VectorOf {
  using Type [[gnu::vector_size(Width * sizeof(Lane))]] = Lane;
};

template <class Lane, int Width>
using Vector = typename VectorOf<Lane, Width>::Type;

template <class Real>
using Pack = std::conditional_t<sizeof(Real) == 4, FloatPack, DoublePack>;

template <class Real>
inline constexpr int pack_lanes = pack_bytes / static_cast<int>(sizeof(Real));

/// The first half of a pack. Only an instruction set that has narrow packs defines it.
template <class V>
void narrowed(V x) = delete;

MANYMAT_INLINE float square_root(float x) { return __builtin_sqrtf(x); }
MANYMAT_INLINE double square_root(double x) { return __builtin_sqrt(x); }

template <class V>
  requires(!std::is_class_v<V>)
MANYMAT_INLINE V reciprocal(V x) {
  return 1 / x;
}

template <class V>
MANYMAT_INLINE V quotient(V a, V b) {
  return a / b;
}

template <class V, int... Lane>
MANYMAT_INLINE auto sum_of_halves(V x, std::integer_sequence<int, Lane...> /*half*/) {
  return __builtin_shufflevector(x, x, Lane...) +
         __builtin_shufflevector(x, x, (Lane + sizeof...(Lane))...);
}

template <class V>
MANYMAT_INLINE auto sum_of_lanes(V x) {
  constexpr int lanes = sizeof x / sizeof x[0];
  if constexpr (lanes == 2) {
    return x[0] + x[1];
  } else {
    return sum_of_lanes(sum_of_halves(x, std::make_integer_sequence<int, lanes / 2>{}));
  }
}

/// The second-level cache keeps more misses in flight than the first.
MANYMAT_INLINE void prefetch_to_second_level(const void* address) {
  __builtin_prefetch(address, 0, 2);
}

template <class V>
MANYMAT_INLINE V load_unaligned(const void* from) {
  V x;
  std::memcpy(&x, from, sizeof x);
  return x;
}

template <class V>
MANYMAT_INLINE void store_unaligned(void* to, V x) {
  std::memcpy(to, &x, sizeof x);
}

}  // namespace manymat::MANYMAT_TARGET
