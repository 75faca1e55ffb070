#pragma once

/// A team of up to 32 neighbouring lanes of a wave. All teams of a wave make each call together, so
/// a 64-lane wave is just more teams.

#include <cstdint>

#include "algorithms/complex.hpp"

namespace manymat::MANYMAT_TARGET {

/// A row's claim to be the pivot: the largest entry wins, and of equals the first.
template <class Real>
struct PivotBid {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, unsigned long long>;

  /// The bits of a magnitude order as it does, with NaN on top. The free sign bit marks a real bid.
  Bits size;
  int position;

  [[nodiscard]] MANYMAT_KERNEL_CODE bool beats(PivotBid other) const {
    return size > other.size || (size == other.size && position < other.position);
  }
};

template <int Lanes>
class WaveTeam {
 public:
  MANYMAT_KERNEL_CODE WaveTeam() : rank_(thread_index() & (Lanes - 1)) {}

  [[nodiscard]] MANYMAT_KERNEL_CODE int rank() const { return rank_; }
  MANYMAT_KERNEL_CODE static constexpr int size() { return Lanes; }
  /// Which team of the block this is.
  MANYMAT_KERNEL_CODE static int number() {
    return static_cast<int>(static_cast<unsigned>(thread_index()) / Lanes);
  }

  MANYMAT_KERNEL_CODE static void sync() {
    if constexpr (Lanes > 1) wave_sync();
  }

  template <class T>
  MANYMAT_KERNEL_CODE static T broadcast(T value, int lane) {
    if constexpr (Lanes == 1) {
      return value;
    } else if constexpr (is_complex<T>) {
      return {shuffle(value.re, lane, Lanes), shuffle(value.im, lane, Lanes)};
    } else {
      return shuffle(value, lane, Lanes);
    }
  }

  template <class Real>
  MANYMAT_KERNEL_CODE static PivotBid<Real> bid(Real size, int position, bool takes_part) {
    using Bits = typename PivotBid<Real>::Bits;
    constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
    return {takes_part ? __builtin_bit_cast(Bits, size) | sign : 0, position};
  }

  /// The lane with the best bid. The top 27 bits nearly always settle it, in one 32-bit reduction.
  template <class Real>
  [[nodiscard]] MANYMAT_KERNEL_CODE int winning_lane(PivotBid<Real> bid) const {
    const auto top = static_cast<std::uint32_t>(bid.size >> (8 * sizeof(bid.size) - 32));
    const std::uint32_t key = (top & ~31U) | static_cast<std::uint32_t>(rank_);
    const std::uint32_t best = max(key);
    const bool is_close_second = (key ^ best) - 1 < 31;
    if (Lanes > 1 && wave_any(is_close_second)) return exact_winning_lane(bid, rank_);
    return static_cast<int>(best & 31U);
  }

  /// True if any lane of this team says so, and perhaps if one of another team does.
  MANYMAT_KERNEL_CODE static bool any(bool condition) {
    return Lanes > 1 ? wave_any(condition) : condition;
  }

  MANYMAT_KERNEL_CODE static std::uint32_t max(std::uint32_t key) {
#ifdef MANYMAT_HAS_MAX_OF_32_LANES
    constexpr int shuffled_lanes = Lanes < 16 ? Lanes : 1;
    if constexpr (Lanes == 32) key = max_of_32_lanes(key);
    if constexpr (Lanes == 16) {
      const bool is_second = (thread_index() & 16) != 0;
      const std::uint32_t first = max_of_32_lanes(is_second ? 0 : key);
      const std::uint32_t second = max_of_32_lanes(is_second ? key : 0);
      key = is_second ? second : first;
    }
#else
    constexpr int shuffled_lanes = Lanes;
#endif
    MANYMAT_UNROLL
    for (int mask = 1; mask < shuffled_lanes; mask *= 2) key = larger(key, shuffle_xor(key, mask));
    return key;
  }

 private:
  template <class Real>
  MANYMAT_RARE_KERNEL_CODE static int exact_winning_lane(PivotBid<Real> bid, int lane) {
    bid.position = bid.position * 32 + lane;
    for (int mask = 1; mask < Lanes; mask *= 2) {
      const PivotBid<Real> other{shuffle_xor(bid.size, mask), shuffle_xor(bid.position, mask)};
      if (other.beats(bid)) bid = other;
    }
    return bid.position & 31;
  }

  int rank_;
};

}  // namespace manymat::MANYMAT_TARGET
