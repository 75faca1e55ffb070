#pragma once

/// H = I - tau v v^H with v = (1, tail / (head - beta)) and H^H (head, tail) = (beta, 0), beta
/// real, in LAPACK's conventions.

#include "algorithms/scaling.hpp"

namespace manymat::MANYMAT_TARGET {

template <class V>
struct Reflector {
  RealOf<V> beta;
  V tau;
  V tail_factor;  ///< Turns the column's tail into v's.
};

/// Two sums that take turns, which halves both the wait for each addition and the rounding error.
template <class V>
struct SumOfSquares {
  RealOf<V> next{}, other{};

  MANYMAT_KERNEL_CODE void add(V x) {
    const RealOf<V> sum = add_square(next, x);
    next = other;
    other = sum;
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE RealOf<V> total() const { return next + other; }
};

/// For a column that is scaled into range. `tail_size` is zero only if all of the tail is.
template <class V>
MANYMAT_KERNEL_CODE Reflector<V> reflector_of(V head, RealOf<V> tail_squares, RealOf<V> tail_size,
                                              RealOf<V> unscale) {
  const RealOf<V> beta = -with_sign(square_root(add_square(tail_squares, head)), real_part(head));
  V gap = head - from_parts<V>(beta);
  const auto is_identity = tail_size + absolute(imaginary_part(head)) == 0;
  return {.beta = select(is_identity, real_part(head), beta) * unscale,
          .tau = select(is_identity, V{}, quotient(gap, -beta)),
          .tail_factor = select(is_identity, V{}, reciprocal(gap))};
}

/// Makes the reflector for a column. Each lane's `for_tail(visit)` visits its entries of the tail
/// and `scale_tail(factor)` multiplies them, which only extreme columns need.
template <class Team, class V, class ForTail, class ScaleTail>
MANYMAT_KERNEL_CODE Reflector<V> make_reflector(Team& team, V head, ForTail for_tail,
                                                ScaleTail scale_tail) {
  using Real = RealOf<V>;
  const auto tail_squares = [&]() MANYMAT_INLINE_LAMBDA {
    SumOfSquares<V> sum;
    for_tail([&](V x) MANYMAT_INLINE_LAMBDA { sum.add(x); });
    return team.sum(sum.total());
  };
  constexpr auto limit = safe_limit<V> * safe_limit<V>;
  Real squares = tail_squares();
  Real tail_size = squares;
  Real unscale = splat<Real>(1);
  const auto is_extreme = (squares < 1 / limit) | (add_square(squares, head) > limit);
  if (any_lane(is_extreme)) [[unlikely]] {
    Real largest{};
    for_tail([&](V x) MANYMAT_INLINE_LAMBDA { largest = larger(magnitude(x), largest); });
    largest = team.max(largest);
    const Real scale = select(is_extreme, safe_scale(larger(largest, magnitude(head))), unscale);
    if (any_lane(scale != 1)) {
      scale_tail(scale);
      head = head * scale;
      unscale = reciprocal(scale);
      // Lanes that need no scaling keep the bits that they would have had alone.
      squares = select(scale != 1, tail_squares(), squares);
    }
    tail_size = largest + squares;  // `squares` keeps a NaN that `largest` drops.
  }
  return reflector_of(head, squares, tail_size, unscale);
}

}  // namespace manymat::MANYMAT_TARGET
