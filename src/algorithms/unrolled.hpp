#pragma once

#include <utility>

#include "algorithms/value.hpp"

namespace manymat::MANYMAT_TARGET {

template <class Step, int... K>
MANYMAT_KERNEL_CODE void run_steps(int count, Step step, std::integer_sequence<int, K...> /*all*/) {
  static_cast<void>(((K < count && (step(Constant<K>{}), true)) && ...));
}

/// Calls `step(k)` for each k below `count`, which is at most `Most`, with k known at compile time.
/// A pragma is not enough: it gives up on a large body, and registers indexed by k then go to
/// memory.
template <int Most, class Step>
MANYMAT_KERNEL_CODE void unrolled(int count, Step step) {
#ifdef MANYMAT_CHECKED_BUILD
  for (int k = 0; k < smaller(count, Most); ++k) step(k);
#else
  run_steps(count, step, std::make_integer_sequence<int, Most>{});
#endif
}

}  // namespace manymat::MANYMAT_TARGET
