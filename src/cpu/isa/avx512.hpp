#pragma once

#include <immintrin.h>

namespace manymat::MANYMAT_TARGET {

inline constexpr int pack_bytes = 64;
inline constexpr int pack_registers = 32;
/// Some cores take a pack in two halves, and so a half in half the time.
inline constexpr int narrow_pack_bytes = 32;

using FloatPack [[gnu::vector_size(pack_bytes)]] = float;
using DoublePack [[gnu::vector_size(pack_bytes)]] = double;

// The zero-masked forms, because GCC warns of the undefined source in the plain ones.
MANYMAT_INLINE FloatPack square_root(FloatPack x) { return _mm512_maskz_sqrt_ps(0xFFFF, x); }
MANYMAT_INLINE DoublePack square_root(DoublePack x) { return _mm512_maskz_sqrt_pd(0xFF, x); }

MANYMAT_INLINE FloatPack add_product(FloatPack c, FloatPack a, FloatPack b) {
  return _mm512_fmadd_ps(a, b, c);
}
MANYMAT_INLINE DoublePack add_product(DoublePack c, DoublePack a, DoublePack b) {
  return _mm512_fmadd_pd(a, b, c);
}
MANYMAT_INLINE FloatPack subtract_product(FloatPack c, FloatPack a, FloatPack b) {
  return _mm512_fnmadd_ps(a, b, c);
}
MANYMAT_INLINE DoublePack subtract_product(DoublePack c, DoublePack a, DoublePack b) {
  return _mm512_fnmadd_pd(a, b, c);
}

MANYMAT_INLINE __m256 narrowed(FloatPack x) { return _mm512_castps512_ps256(x); }
MANYMAT_INLINE __m256d narrowed(DoublePack x) { return _mm512_castpd512_pd256(x); }
MANYMAT_INLINE __m256 add_product(__m256 c, __m256 a, __m256 b) { return _mm256_fmadd_ps(a, b, c); }
MANYMAT_INLINE __m256d add_product(__m256d c, __m256d a, __m256d b) {
  return _mm256_fmadd_pd(a, b, c);
}

template <class Mask>
  requires(sizeof(Mask) == pack_bytes)
MANYMAT_INLINE bool any_lane(Mask condition) {
  return _mm512_test_epi32_mask((__m512i)condition, (__m512i)condition) != 0;
}

/// Loads and stores the first bytes of a pack, and does not touch the memory after them.
class PackPrefix {
 public:
  explicit PackPrefix(int bytes) : mask_(static_cast<__mmask16>((1U << bytes / 4) - 1)) {}
  MANYMAT_INLINE void load(FloatPack& x, const void* from) const {
    x = _mm512_maskz_loadu_ps(mask_, from);
  }
  MANYMAT_INLINE void load(__m256& x, const void* from) const {
    x = _mm256_maskz_loadu_ps(mask_, from);
  }
  MANYMAT_INLINE void store(void* to, __m256 x) const { _mm256_mask_storeu_ps(to, mask_, x); }
  MANYMAT_INLINE void store(void* to, FloatPack x) const { _mm512_mask_storeu_ps(to, mask_, x); }

 private:
  __mmask16 mask_;
};

/// Writes an aligned pack past the cache, without first reading the line that it replaces.
MANYMAT_INLINE void stream_pack(void* to, FloatPack x) { _mm512_stream_ps((float*)to, x); }
MANYMAT_INLINE void finish_streaming() { _mm_sfence(); }
inline constexpr bool can_stream = true;

}  // namespace manymat::MANYMAT_TARGET
