#pragma once

/// Moves a group of members, one per lane, between the caller's memory and interleaved scratch.

#include "cpu/pack.hpp"
#include "cpu/traffic.hpp"
#include "cpu/transfer_plan.hpp"

namespace manymat::MANYMAT_TARGET {

template <class Real>
void interleave(const TransferPlan& plan, Real* const* members, Pack<Real>* scratch,
                Traffic& traffic);

template <class Real>
void deinterleave(const TransferPlan& plan, Real* const* members, const Pack<Real>* scratch,
                  Traffic& traffic);

}  // namespace manymat::MANYMAT_TARGET
