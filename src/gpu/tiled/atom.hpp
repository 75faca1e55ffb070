#pragma once

/// The one multiply of the tiled kernels: a wave adds four terms of a product to its tile.
///
/// A wave is `groups()` groups of four lanes. Lane (g, t) holds
///   of the tile   rows g, g + groups, ... in columns t, t + 4, ..., which are its slots;
///   of a          the same rows in column t;
///   of b          row t in columns `b_column()`, `b_column()` + groups, ...
/// which is how both makers' FP64 matrix units take them.

#include "algorithms/tile.hpp"
#include "gpu/tiled/views.hpp"
#include "gpu/wave.hpp"

namespace manymat::MANYMAT_TARGET {

/// What a tile holds. The matrix units outrun float32 arithmetic, so they serve it too.
#ifdef MANYMAT_HAS_MATRIX_UNITS
template <class T>
using Sum = std::conditional_t<is_complex<T>, Complex<double>, double>;
#else
template <class T>
using Sum = T;
#endif

template <class To, class From>
MANYMAT_KERNEL_CODE To converted(From x) {
  return from_parts<To>(static_cast<RealOf<To>>(real_part(x)),
                        static_cast<RealOf<To>>(imaginary_part(x)));
}

struct Atom {
  static constexpr int terms = 4;
  static constexpr int fewest_groups = 8;

  MANYMAT_KERNEL_CODE static int groups() { return wave_size() / terms; }
  MANYMAT_KERNEL_CODE static int group() { return is_wide() ? lane() & 15 : lane() >> 2; }
  MANYMAT_KERNEL_CODE static int term() { return is_wide() ? lane() >> 4 : lane() & 3; }
  MANYMAT_KERNEL_CODE static int b_column() {
    return is_wide() ? group() : (group() >> 1) + 4 * (group() & 1);
  }

  /// The `x` of lane (g, t).
  template <class V>
  MANYMAT_KERNEL_CODE static V from_lane(V x, int g, int t) {
    return MANYMAT_TARGET::from_lane(x, is_wide() ? 16 * t + g : 4 * g + t);
  }

  /// tile += a b, in the slots from `first`. The others keep their bits.
  template <class V, int Down, int Slots>
  MANYMAT_KERNEL_CODE static void multiply(V (&tile)[Down][Slots], const V (&a)[Down],
                                           const V (&b)[Slots / 2], int first = 0) {
#ifdef MANYMAT_HAS_MATRIX_UNITS
    constexpr int across = wave_size() / 16;
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; slot += across) {
      if (slot + across <= first) continue;
      MANYMAT_UNROLL
      for (int i = 0; i < Down; i += 2) {
        double re[2][across];
        double im[2][across];
        Tile<V, 2, across>::for_each([&](int r, int c) MANYMAT_INLINE_LAMBDA {
          // A tile may be narrower than the instruction.
          re[r][c] = real_part(tile[i + r][(slot + c) % Slots]);
          im[r][c] = imaginary_part(tile[i + r][(slot + c) % Slots]);
        });
        V right = b[slot / across];
        multiply_on_matrix_units(re, {real_part(a[i]), real_part(a[i + 1])}, real_part(right));
        if constexpr (is_complex<V>) {
          multiply_on_matrix_units(im, {a[i].re, a[i + 1].re}, right.im);
          multiply_on_matrix_units(re, {a[i].im, a[i + 1].im}, flipped(right.im));
          multiply_on_matrix_units(im, {a[i].im, a[i + 1].im}, right.re);
        }
        Tile<V, 2, across>::for_each([&](int r, int c) MANYMAT_INLINE_LAMBDA {
          if (slot + c >= first && slot + c < Slots)
            tile[i + r][slot + c] = from_parts<V>(re[r][c], im[r][c]);
        });
      }
    }
#else
    MANYMAT_NO_UNROLL
    for (int t = 0; t < terms; ++t) {
      V left[Down];
      MANYMAT_UNROLL
      for (int i = 0; i < Down; ++i) left[i] = from_lane(a[i], group(), t);
      MANYMAT_UNROLL
      for (int slot = 0; slot < Slots; ++slot) {
        if (slot < first) continue;
        const int holder = is_wide() ? term() + 4 * (slot % 4) : 2 * term() + slot % 2;
        V right = from_lane(b[terms * slot / groups()], holder, t);
        MANYMAT_UNROLL
        for (int i = 0; i < Down; ++i) tile[i][slot] = add_product(tile[i][slot], left[i], right);
      }
    }
#endif
  }

 private:
  MANYMAT_KERNEL_CODE static bool is_wide() { return wave_size() == 64; }
};

}  // namespace manymat::MANYMAT_TARGET
