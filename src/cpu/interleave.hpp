#pragma once

/// Moves a group of members, one per lane, between the caller's memory and interleaved scratch.

#include "cpu/pack.hpp"
#include "cpu/traffic.hpp"
#include "cpu/transfer_plan.hpp"

namespace manymat::MANYMAT_TARGET {

/// Half-pack chunks let loads and stores do the widest stage of the transpose.
template <class Real>
inline constexpr int widest_chunk = pack_bytes > 16 ? pack_lanes<Real> / 2 : pack_lanes<Real>;

template <class Real>
void interleave(const TransferPlan& plan, Real* const* members, Pack<Real>* scratch,
                Traffic& traffic);

template <class Real>
void deinterleave(const TransferPlan& plan, Real* const* members, const Pack<Real>* scratch,
                  Traffic& traffic);

}  // namespace manymat::MANYMAT_TARGET
