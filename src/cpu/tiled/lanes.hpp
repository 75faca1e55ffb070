#pragma once

/// Single elements of runs. A run is rewritten whole, because a load that follows a narrower store
/// waits until that reaches the cache.

#include <algorithm>
#include <array>

#include "cpu/run.hpp"

namespace manymat::MANYMAT_TARGET {

/// For each lane of a run, the number of its element.
template <class T, class V>
MANYMAT_INLINE V element_numbers() {
  return []<int... Lane>(std::integer_sequence<int, Lane...>) MANYMAT_INLINE_LAMBDA {
    return V{static_cast<LaneOf<V>>(is_complex<T> ? Lane / 2 : Lane)...};
  }(lanes_of<V>);
}

/// All bits of a run's elements from `first` on, which is at most their number.
template <class T>
MANYMAT_INLINE auto mask_from(int first) {
  // From memory, because GCC 12 fails on a select between 64-bit lanes once its mask is constant.
  alignas(pack_bytes) static constexpr auto step = [] {
    std::array<signed char, 2 * pack_bytes> bytes{};
    std::fill(bytes.begin() + pack_bytes, bytes.end(), -1);
    return bytes;
  }();
  return load_unaligned<IndexOf<Pack<RealOf<T>>>>(step.data() + pack_bytes - first * sizeof(T));
}

/// One place in lines that start on whole runs.
template <class T>
class ElementPlace {
 public:
  explicit ElementPlace(unsigned index)
      : start_(index - index % Run<T>::elements),
        chosen_(mask_from<T>(index - start_) ^ mask_from<T>(index - start_ + 1)) {}

  MANYMAT_INLINE void set(T* line, T value) const {
    const Bits others = load_unaligned<Bits>(line + start_) & ~chosen_;
    store_unaligned(line + start_, others | ((Bits)repeated(value).first & chosen_));
  }

  MANYMAT_INLINE void set_to_nan(T* line) const {
    store_unaligned(line + start_, load_unaligned<Bits>(line + start_) | chosen_);
  }

 private:
  using Bits = IndexOf<Pack<RealOf<T>>>;

  unsigned start_;
  Bits chosen_;
};

/// Zeroes the elements of one run that come before element `end`.
template <class T>
MANYMAT_INLINE void clear_before(T* run, int end) {
  const auto kept = mask_from<T>(std::clamp(end, 0, Run<T>::elements));
  store_unaligned(run, load_unaligned<std::remove_const_t<decltype(kept)>>(run) & kept);
}

/// Each complex element's real part, or for `Part` 1 its imaginary part, in both of its lanes.
template <int Part, class V>
MANYMAT_INLINE V part_in_both_lanes(V x) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) MANYMAT_INLINE_LAMBDA {
    return __builtin_shufflevector(x, x, (Lane / 2 * 2 + Part)...);
  }(lanes_of<V>);
}

/// Combines the lanes whose numbers agree below the bit `Distance`, and gives each the result.
template <int Distance = 1, class V, class Combine>
MANYMAT_INLINE V across_lanes(V x, Combine combine) {
  if constexpr (Distance * sizeof(x[0]) < sizeof(V)) {
    return across_lanes<2 * Distance>(combine(x, from_partner<Distance>(x)), combine);
  } else {
    return x;
  }
}

}  // namespace manymat::MANYMAT_TARGET
