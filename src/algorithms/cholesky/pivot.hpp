#pragma once

#include "algorithms/complex.hpp"

namespace manymat::MANYMAT_TARGET {

template <class Real>
struct CholeskyPivot {
  Real root;
  Real inverse;  ///< A square root is never so small or large that this needs scaling.
};

/// The diagonal entry of column `k` from its updated value, whose imaginary part is ignored.
template <class V>
MANYMAT_KERNEL_CODE CholeskyPivot<RealOf<V>> cholesky_pivot(V updated, int k, IndexOf<V>& info) {
  using Real = RealOf<V>;
  const Real square = real_part(updated);
  // NaN fails both comparisons.
  const Real finite = select(square <= std::numeric_limits<LaneOf<V>>::max(), square, Real{});
  note_failure(info, finite <= 0, k + 1);
  const Real root = square_root(square);
  return {root, reciprocal(root)};
}

}  // namespace manymat::MANYMAT_TARGET
