#pragma once

#include "algorithms/scaling.hpp"

namespace manymat::MANYMAT_TARGET {

/// What divides the column below the pivot of step `k`. A zero pivot is noted in `info`; its column
/// is all zero then, and is left as it is.
template <class V>
MANYMAT_KERNEL_CODE Divisor<V> lu_divisor(V pivot, int k, IndexOf<V>& info) {
  return Divisor<V>::of(
      pivot, [&](auto is_zero) MANYMAT_INLINE_LAMBDA { note_failure(info, is_zero, k + 1); });
}

}  // namespace manymat::MANYMAT_TARGET
