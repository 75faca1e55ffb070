#pragma once

/// A whole wave, of 32 or 64 lanes, as one team.

#include "algorithms/determinant.hpp"
#include "gpu/wave_team.hpp"

namespace manymat::MANYMAT_TARGET {

/// The first thread of this one's wave.
MANYMAT_KERNEL_CODE int wave_start() { return wave_uniform(thread_index() & -wave_size()); }

MANYMAT_KERNEL_CODE int lane() { return thread_index() & (wave_size() - 1); }

template <class V>
MANYMAT_KERNEL_CODE V from_lane(V x, int number) {
  if constexpr (is_complex<V>) {
    return {from_lane(x.re, number), from_lane(x.im, number)};
  } else {
    return shuffle(x, number, wave_size());
  }
}

MANYMAT_KERNEL_CODE std::uint32_t wave_max(std::uint32_t key) {
  key = WaveTeam<32>::max(key);
  return wave_size() == 32 ? key : larger(key, shuffle_xor(key, 32));
}

/// From P A = L U, where step k exchanged rows k and `pivot_of(k)`. Every lane has the result.
template <class View, class Pivots>
MANYMAT_KERNEL_CODE auto determinant_by_wave(View lu, Pivots pivot_of, int n) {
  using Product = ScaledProduct<decltype(lu(0, 0))>;
  Product product{one<decltype(lu(0, 0))>()};
  MANYMAT_NO_UNROLL
  for (int k = lane(); k < n; k += wave_size()) {
    product = product * Product::of(select(pivot_of(k) != k, -lu(k, k), lu(k, k)));
  }
  MANYMAT_NO_UNROLL
  for (int distance = 1; distance < wave_size(); distance *= 2) {
    product = product * Product{from_lane(product.mantissa, lane() ^ distance),
                                from_lane(product.exponent, lane() ^ distance)};
  }
  return product;
}

}  // namespace manymat::MANYMAT_TARGET
