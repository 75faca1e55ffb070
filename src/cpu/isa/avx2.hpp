#pragma once

#include <immintrin.h>

namespace manymat::MANYMAT_TARGET {

inline constexpr int pack_bytes = 32;
inline constexpr int pack_registers = 16;
inline constexpr int narrow_pack_bytes = pack_bytes;

using FloatPack [[gnu::vector_size(pack_bytes)]] = float;
using DoublePack [[gnu::vector_size(pack_bytes)]] = double;

MANYMAT_INLINE FloatPack square_root(FloatPack x) { return _mm256_sqrt_ps(x); }
MANYMAT_INLINE DoublePack square_root(DoublePack x) { return _mm256_sqrt_pd(x); }

MANYMAT_INLINE FloatPack add_product(FloatPack c, FloatPack a, FloatPack b) {
  return _mm256_fmadd_ps(a, b, c);
}
MANYMAT_INLINE DoublePack add_product(DoublePack c, DoublePack a, DoublePack b) {
  return _mm256_fmadd_pd(a, b, c);
}
MANYMAT_INLINE FloatPack subtract_product(FloatPack c, FloatPack a, FloatPack b) {
  return _mm256_fnmadd_ps(a, b, c);
}
MANYMAT_INLINE DoublePack subtract_product(DoublePack c, DoublePack a, DoublePack b) {
  return _mm256_fnmadd_pd(a, b, c);
}

template <class Mask>
  requires(sizeof(Mask) == pack_bytes)
MANYMAT_INLINE bool any_lane(Mask condition) {
  return _mm256_movemask_ps((__m256)condition) != 0;
}

class PackPrefix {
 public:
  explicit PackPrefix(int bytes)
      : mask_(_mm256_cmpgt_epi32(_mm256_set1_epi32(bytes),
                                 _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28))) {}
  MANYMAT_INLINE void load(FloatPack& x, const void* from) const {
    x = _mm256_maskload_ps((const float*)from, mask_);
  }
  MANYMAT_INLINE void store(void* to, FloatPack x) const {
    _mm256_maskstore_ps((float*)to, mask_, x);
  }

 private:
  __m256i mask_;
};

MANYMAT_INLINE void stream_pack(void* to, FloatPack x) { _mm256_stream_ps((float*)to, x); }
MANYMAT_INLINE void finish_streaming() { _mm_sfence(); }
inline constexpr bool can_stream = true;

}  // namespace manymat::MANYMAT_TARGET
