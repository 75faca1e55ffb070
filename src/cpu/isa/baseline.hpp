#pragma once

/// No intrinsics: the compiler maps these 16-byte packs to SSE2, NEON or whatever the target has.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace manymat::MANYMAT_TARGET {

inline constexpr int pack_bytes = 16;
#ifdef __aarch64__
inline constexpr int pack_registers = 32;
#else
inline constexpr int pack_registers = 16;
#endif
inline constexpr int narrow_pack_bytes = pack_bytes;

using FloatPack [[gnu::vector_size(pack_bytes)]] = float;
using DoublePack [[gnu::vector_size(pack_bytes)]] = double;

MANYMAT_INLINE FloatPack square_root(FloatPack x) {
  return FloatPack{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]),
                   __builtin_sqrtf(x[3])};
}
MANYMAT_INLINE DoublePack square_root(DoublePack x) {
  return DoublePack{__builtin_sqrt(x[0]), __builtin_sqrt(x[1])};
}

template <class V>
  requires(std::is_same_v<V, FloatPack> || std::is_same_v<V, DoublePack>)
MANYMAT_INLINE V add_product(V c, V a, V b) {
#ifdef __FP_FAST_FMA
  MANYMAT_UNROLL
  for (unsigned lane = 0; lane < sizeof c / sizeof c[0]; ++lane)
    c[lane] = std::fma(a[lane], b[lane], c[lane]);
  return c;
#else
  return c + a * b;
#endif
}

template <class V>
  requires(std::is_same_v<V, FloatPack> || std::is_same_v<V, DoublePack>)
MANYMAT_INLINE V subtract_product(V c, V a, V b) {
#ifdef __FP_FAST_FMA
  return add_product(c, -a, b);
#else
  return c - a * b;
#endif
}

template <class Mask>
  requires(sizeof(Mask) == pack_bytes)
MANYMAT_INLINE bool any_lane(Mask condition) {
  using Halves [[gnu::vector_size(pack_bytes)]] = std::int64_t;
  return (((Halves)condition)[0] | ((Halves)condition)[1]) != 0;
}

class PackPrefix {
 public:
  explicit PackPrefix(int bytes) : words_(bytes / 4) {}
  MANYMAT_INLINE void load(FloatPack& x, const void* from) const {
    x = FloatPack{};
    copy(&x, from);
  }
  MANYMAT_INLINE void store(void* to, FloatPack x) const { copy(to, &x); }

 private:
  /// Constant sizes, so that each becomes a move or two.
  MANYMAT_INLINE void copy(void* to, const void* from) const {
    if (words_ == 4) {
      std::memcpy(to, from, 16);
    } else if (words_ == 3) {
      std::memcpy(to, from, 12);
    } else if (words_ == 2) {
      std::memcpy(to, from, 8);
    } else {
      std::memcpy(to, from, 4);
    }
  }

  int words_;
};

MANYMAT_INLINE void stream_pack(void* to, FloatPack x) { std::memcpy(to, &x, sizeof x); }
MANYMAT_INLINE void finish_streaming() {}
inline constexpr bool can_stream = false;

}  // namespace manymat::MANYMAT_TARGET
