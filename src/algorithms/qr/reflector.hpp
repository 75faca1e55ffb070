#pragma once

/// H = I - tau v v^H with v = (1, tail / (head - beta)) and H^H (head, tail) = (beta, 0), beta real,
/// in LAPACK's conventions.

#include "algorithms/scaling.hpp"

namespace manymat::MANYMAT_TARGET {

template <class V>
struct Reflector {
  RealOf<V> beta;
  V tau;
  Divisor<V> tail_divisor;  ///< Turns the column's tail into v's.
};

/// Makes the reflector for a column. Each lane's `for_tail(visit)` visits its entries of the tail.
template <class Team, class V, class ForTail>
MANYMAT_KERNEL_CODE Reflector<V> make_reflector(Team& team, V head, ForTail for_tail) {
  using Real = RealOf<V>;
  Real largest{};
  Real squares{};
  for_tail([&](V x) MANYMAT_INLINE_LAMBDA {
    largest = larger(magnitude(x), largest);
    squares = add_square(squares, x);
  });
  largest = team.max(largest);
  const Real scale = safe_scale(larger(largest, magnitude(head)));
  Real unscale = splat<Real>(1);
  if (any_lane(scale != 1)) {
    Real scaled{};
    for_tail([&](V x) MANYMAT_INLINE_LAMBDA { scaled = add_square(scaled, x * scale); });
    // Lanes that need no scaling keep the bits that they would have had alone.
    squares = select(scale != 1, scaled, squares);
    unscale = 1 / scale;
  }
  squares = team.sum(squares);

  const V scaled_head = head * scale;
  const Real beta = -with_sign(square_root(add_square(squares, scaled_head)), real_part(head));
  const V gap = scaled_head - from_parts<V>(beta);
  // `squares` is in the sum because it keeps a NaN that `largest` drops.
  const auto is_identity = largest + squares + absolute(imaginary_part(head)) == 0;
  return {.beta = select(is_identity, real_part(head), beta * unscale),
          .tau = select(is_identity, V{}, gap * (-1 / beta)),
          .tail_divisor = {scale, select(is_identity, V{}, reciprocal(gap))}};
}

}  // namespace manymat::MANYMAT_TARGET
