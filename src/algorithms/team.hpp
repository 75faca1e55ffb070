#pragma once

/// A team is the group of lanes that works on one member. Every lane makes the same calls:
///
///   rank(), size(), sync()
///   sum(x), max(x)       the same result in every lane
///   best(candidate)      the pivot candidate that wins across the team
///   pace(work)           about `work` multiply-adds are next: a chance to overlap memory traffic

#include "algorithms/complex.hpp"

namespace manymat::MANYMAT_TARGET {

template <class Real>
struct PivotCandidate {
  Real size;
  IndexOf<Real> row;
};

/// One lane alone: a CPU thread, or a GPU thread with work of its own.
struct Solo {
  MANYMAT_KERNEL_CODE static constexpr int rank() { return 0; }
  MANYMAT_KERNEL_CODE static constexpr int size() { return 1; }
  MANYMAT_KERNEL_CODE static void sync() {}
  MANYMAT_KERNEL_CODE static void pace(int /*work*/) {}

  template <class V>
  MANYMAT_KERNEL_CODE static V sum(V x) {
    return x;
  }
  template <class V>
  MANYMAT_KERNEL_CODE static V max(V x) {
    return x;
  }
  template <class Real>
  MANYMAT_KERNEL_CODE static PivotCandidate<Real> best(PivotCandidate<Real> candidate) {
    return candidate;
  }
};

}  // namespace manymat::MANYMAT_TARGET
