#include "cpu/interleave.hpp"

#include <utility>

#include "cpu/transpose.hpp"

namespace manymat::MANYMAT_TARGET {
namespace {

template <int First, class V, int... Lane>
MANYMAT_INLINE auto lanes_from(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + Lane)...);
}

/// `Total` reals: `Width` from each of `members[0]`, `members[Width]`, `members[2 * Width]` and so
/// on.
template <int Width, int Total, class Real>
MANYMAT_INLINE Vector<Real, Total> gather_pieces(Real* const* members, Offset start) {
  if constexpr (Total == Width) {
    return load_unaligned<Vector<Real, Width>>(members[0] + start);
  } else if constexpr (Width * sizeof(Real) < 16 && Total * sizeof(Real) == 16) {
    // Pieces narrower than any register go in as integers.
    using Piece = std::conditional_t<Width * sizeof(Real) == 4, std::int32_t, std::int64_t>;
    Vector<Piece, Total / Width> pieces{};
    MANYMAT_UNROLL
    for (int i = 0; i < Total / Width; ++i) {
      pieces[i] = load_unaligned<Piece>(members[i * Width] + start);
    }
    return (Vector<Real, Total>)pieces;
  } else {
    return lanes_from<0>(gather_pieces<Width, Total / 2>(members, start),
                         gather_pieces<Width, Total / 2>(members + Total / 2, start),
                         std::make_integer_sequence<int, Total>{});
  }
}

template <int Width, int Total, class Real>
MANYMAT_INLINE void scatter_pieces(Vector<Real, Total> x, Real* const* members, Offset start) {
  if constexpr (Total == Width) {
    store_unaligned(members[0] + start, x);
  } else if constexpr (Width * sizeof(Real) < 16 && Total * sizeof(Real) == 16) {
    using Piece = std::conditional_t<Width * sizeof(Real) == 4, std::int32_t, std::int64_t>;
    const auto pieces = (Vector<Piece, Total / Width>)x;
    MANYMAT_UNROLL
    for (int i = 0; i < Total / Width; ++i) store_unaligned(members[i * Width] + start, pieces[i]);
  } else {
    constexpr auto half = std::make_integer_sequence<int, Total / 2>{};
    scatter_pieces<Width, Total / 2>(lanes_from<0>(x, x, half), members, start);
    scatter_pieces<Width, Total / 2>(lanes_from<Total / 2>(x, x, half), members + Total / 2, start);
  }
}

/// Calls `move(Constant<width>, chunk, slots)` for each chunk.
template <int Widest, class Move>
MANYMAT_INLINE void for_each_chunk(const TransferPlan& plan, Traffic& traffic, Move move) {
  const auto with_width = [&]<int Width>(auto self, Constant<Width> width,
                                         TransferPlan::Chunk chunk, const std::int32_t* slots)
                              MANYMAT_INLINE_LAMBDA {
                                if constexpr (Width > 1) {
                                  if (chunk.width != Width)
                                    return self(self, Constant<Width / 2>{}, chunk, slots);
                                }
                                move(width, chunk, slots);
                              };
  const std::int32_t* slots = plan.slots.data();
  for (const TransferPlan::Chunk chunk : plan.chunks) {
    traffic.pace(3 * chunk.width);
    with_width(with_width, Constant<Widest>{}, chunk, slots);
    slots += chunk.width;
  }
}

}  // namespace

template <class Real>
void interleave(const TransferPlan& plan, Real* const* members, Pack<Real>* scratch,
                Traffic& traffic) {
  for_each_chunk<pack_lanes<Real>>(
      plan, traffic,
      [&]<int Width>(Constant<Width>, TransferPlan::Chunk chunk, const std::int32_t* slots)
          MANYMAT_INLINE_LAMBDA {
            Pack<Real> packs[Width];
            MANYMAT_UNROLL
            for (int i = 0; i < Width; ++i) {
              packs[i] = gather_pieces<Width, pack_lanes<Real>>(members + i, chunk.start);
            }
            transpose_blocks(packs);
            MANYMAT_UNROLL
            for (int i = 0; i < Width; ++i) scratch[slots[i]] = packs[i];
          });
}

template <class Real>
void deinterleave(const TransferPlan& plan, Real* const* members, const Pack<Real>* scratch,
                  Traffic& traffic) {
  for_each_chunk<pack_lanes<Real>>(
      plan, traffic,
      [&]<int Width>(Constant<Width>, TransferPlan::Chunk chunk, const std::int32_t* slots)
          MANYMAT_INLINE_LAMBDA {
            if (chunk.is_blank) {
              MANYMAT_UNROLL
              for (int lane = 0; lane < pack_lanes<Real>; ++lane) {
                const Real blank = scratch[ScratchLayout::blank_slot][lane];
                store_unaligned(members[lane] + chunk.start, blank - Vector<Real, Width>{});
              }
              return;
            }
            Pack<Real> packs[Width];
            MANYMAT_UNROLL
            for (int i = 0; i < Width; ++i) packs[i] = scratch[slots[i]];
            transpose_blocks(packs);
            MANYMAT_UNROLL
            for (int i = 0; i < Width; ++i) {
              scatter_pieces<Width, pack_lanes<Real>>(packs[i], members + i, chunk.start);
            }
          });
}

template void interleave(const TransferPlan&, float* const*, Pack<float>*, Traffic&);
template void interleave(const TransferPlan&, double* const*, Pack<double>*, Traffic&);
template void deinterleave(const TransferPlan&, float* const*, const Pack<float>*, Traffic&);
template void deinterleave(const TransferPlan&, double* const*, const Pack<double>*, Traffic&);

}  // namespace manymat::MANYMAT_TARGET
