#pragma once

/// Single elements of runs. A run is rewritten whole, because a load that follows a narrower store
/// waits until that reaches the cache.

#include "cpu/run.hpp"

namespace manymat::MANYMAT_TARGET {

/// For each lane of a run, the number of its element.
template <class T, class V = Pack<RealOf<T>>>
MANYMAT_INLINE V element_numbers() {
  return []<int... Lane>(std::integer_sequence<int, Lane...>) MANYMAT_INLINE_LAMBDA {
    return V{static_cast<LaneOf<V>>(is_complex<T> ? Lane / 2 : Lane)...};
  }(lanes_of<V>);
}

/// One place in lines that start on whole runs.
template <class T>
class ElementPlace {
 public:
  explicit ElementPlace(unsigned index)
      : start_(index - index % Run<T>::elements),
        is_chosen_(element_numbers<T>() == splat<V>(index % Run<T>::elements)) {}

  MANYMAT_INLINE void set(T* line, T value) const {
    store_unaligned(line + start_,
                    select(is_chosen_, repeated(value).first, load_unaligned<V>(line + start_)));
  }

  MANYMAT_INLINE void set_to_nan(T* line) const {
    store_unaligned(line + start_, load_unaligned<IndexOf<V>>(line + start_) | is_chosen_);
  }

 private:
  using V = Pack<RealOf<T>>;

  unsigned start_;
  IndexOf<V> is_chosen_;
};

/// Zeroes the elements of one run that come before element `end`.
template <class T>
MANYMAT_INLINE void clear_before(T* run, int end) {
  using V = Pack<RealOf<T>>;
  store_unaligned(run, select(element_numbers<T>() < splat<V>(end), V{}, load_unaligned<V>(run)));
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
