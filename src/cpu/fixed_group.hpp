#pragma once

/// Groups of the smallest square members, where planning and loops would cost more than arithmetic.
/// With the size fixed and the batch dense, a group is a few whole packs, transposed in registers.

#include <algorithm>
#include <utility>

#include "algorithms/tile.hpp"
#include "cpu/group.hpp"

namespace manymat::MANYMAT_TARGET {

inline constexpr int largest_fixed_size = 4;

/// Blocks an N x N member as `tile_size` would, without compiling the larger tiles.
template <class T, int N>
inline constexpr int fixed_tile_size = std::min(N, tile_size<T>);

/// The lanes `Index::of(0)`, `Index::of(1)`, ... of two or three vectors laid end to end.
template <class Index, class V, int... Lane>
MANYMAT_INLINE V pick(V a, V b, V c, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int lanes = sizeof...(Lane);
  const V first =
      __builtin_shufflevector(a, b, (Index::of(Lane) < 2 * lanes ? Index::of(Lane) : -1)...);
  if constexpr (((Index::of(Lane) < 2 * lanes) && ...)) {
    return first;
  } else {
    return __builtin_shufflevector(
        first, c, (Index::of(Lane) < 2 * lanes ? Lane : Index::of(Lane) - lanes)...);
  }
}

/// Deals `Radix` vectors into as many, as cards are dealt, or with `Collect` undoes that.
template <int Radix, int Lanes, bool Collect, int Result>
struct Deal {
  static constexpr int of(int lane) {
    const int place = Result * Lanes + lane;
    return Collect ? place % Radix * Lanes + place / Radix : lane * Radix + Result;
  }
};

/// Turns `Count` vectors of consecutive members into one vector for each of a member's `Count`
/// numbers, or with `Collect` turns them back. `Count` has no prime factor but 2 and 3.
template <bool Collect, int Count, class V>
MANYMAT_INLINE void transpose_members(V (&vectors)[Count]) {
  if constexpr (Count > 1) {
    constexpr int radix = Count % 2 == 0 ? 2 : 3;
    constexpr int rest = Count / radix;
    constexpr int lanes = sizeof(V) / sizeof(LaneOf<V>);
    const auto deal = [&]() MANYMAT_INLINE_LAMBDA {
      constexpr auto all = std::make_integer_sequence<int, lanes>{};
      MANYMAT_UNROLL
      for (V* set = vectors; set < vectors + Count; set += radix) {
        const V a = set[0];
        const V b = set[1];
        const V c = set[radix - 1];
        set[0] = pick<Deal<radix, lanes, Collect, 0>>(a, b, c, all);
        set[radix - 1] = pick<Deal<radix, lanes, Collect, radix - 1>>(a, b, c, all);
        set[1] = pick<Deal<radix, lanes, Collect, 1>>(a, b, c, all);
      }
    };
    if (!Collect) deal();
    MANYMAT_UNROLL
    for (int hand = 0; hand < radix; ++hand) {
      V dealt[rest];
      MANYMAT_UNROLL
      for (int i = 0; i < rest; ++i) dealt[i] = vectors[i * radix + hand];
      transpose_members<Collect>(dealt);
      MANYMAT_UNROLL
      for (int i = 0; i < rest; ++i) vectors[i * radix + hand] = dealt[i];
    }
    if (Collect) deal();
  }
}

template <class V, int Rows, int Columns>
MANYMAT_INLINE Matrix<V, Constant<Columns>, Constant<1>> view_of(Tile<V, Rows, Columns>& tile) {
  return {&tile.at[0][0], {}, {}};
}

template <class T>
class FixedGroup {
 public:
  using Value = Packed<T>;
  using Index = IndexOf<Value>;
  static constexpr int lanes = pack_lanes<RealOf<T>>;

  FixedGroup(Offset first, Offset end)
      : first_(first), count_(smaller<Offset>(lanes, end - first)) {}

  template <int Rows, int Columns>
  [[nodiscard]] MANYMAT_INLINE Tile<Value, Rows, Columns> load(const Operand& operand) const {
    RealOf<Value> reals[Rows * Columns * parts];
    read(operand, reals);
    return Tile<Value, Rows, Columns>::load([&](int i, int j) MANYMAT_INLINE_LAMBDA {
      const auto* const element = reals + (i * Columns + j) * parts;
      return from_parts<Value>(element[0], element[parts - 1]);
    });
  }

  template <int Rows, int Columns, class View>
  MANYMAT_INLINE void store(const Operand& operand, View matrix) const {
    RealOf<Value> reals[Rows * Columns * parts];
    Tile<Value, Rows, Columns>::for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA {
      Value x = matrix(i, j);
      reals[(i * Columns + j + 1) * parts - 1] = imaginary_part(x);
      reals[(i * Columns + j) * parts] = real_part(x);
    });
    write(operand, reals);
  }

  template <int Count>
  MANYMAT_INLINE void load_indices(const Operand& operand, Index (&indices)[Count]) const {
    Narrow narrow[Count];
    read(operand, narrow);
    MANYMAT_UNROLL
    for (int k = 0; k < Count; ++k) indices[k] = __builtin_convertvector(narrow[k], Index);
  }

  template <int Count>
  MANYMAT_INLINE void store_indices(const Operand& operand, const Index (&indices)[Count]) const {
    if (operand.data == nullptr) return;
    Narrow narrow[Count];
    MANYMAT_UNROLL
    for (int k = 0; k < Count; ++k) narrow[k] = __builtin_convertvector(indices[k], Narrow);
    write(operand, narrow);
  }

 private:
  static constexpr int parts = parts_of<T>;
  using Narrow = Vector<std::int32_t, lanes>;

  template <class V, int Count>
  MANYMAT_INLINE void read(const Operand& operand, V (&vectors)[Count]) const {
    constexpr Offset member_bytes = sizeof vectors / lanes;
    const char* from = static_cast<const char*>(operand.data) + first_ * member_bytes;
    prefetch_ahead<sizeof vectors>(from);
    // A short last group goes through the same code, so that its members get the same bits.
    char padded[sizeof vectors];
    if (count_ < lanes) [[unlikely]] {
      from = pad_with_zeros(padded, sizeof padded, from, count_ * member_bytes);
    }
    MANYMAT_UNROLL
    for (int i = 0; i < Count; ++i) vectors[i] = load_unaligned<V>(from + i * sizeof(V));
    transpose_members<false>(vectors);
  }

  template <class V, int Count>
  MANYMAT_INLINE void write(const Operand& operand, V (&vectors)[Count]) const {
    constexpr Offset member_bytes = sizeof vectors / lanes;
    char* const to = static_cast<char*>(operand.data) + first_ * member_bytes;
    char padded[sizeof vectors];
    prefetch_ahead<sizeof vectors>(to);
    char* const whole = count_ < lanes ? padded : to;
    transpose_members<true>(vectors);
    MANYMAT_UNROLL
    for (int i = 0; i < Count; ++i) store_unaligned(whole + i * sizeof(V), vectors[i]);
    if (count_ < lanes) [[unlikely]] {
      std::copy_n(padded, count_ * member_bytes, to);
    }
  }

  /// A group's arithmetic is too long for the core to see the next one's loads.
  template <int Bytes>
  MANYMAT_INLINE static void prefetch_ahead(const char* address) {
    // Not whole pages, by which arrays often lie apart: their lines would evict each other.
    constexpr int distance = 2048;
    MANYMAT_UNROLL
    for (int line = 0; line < Bytes; line += cache_line)
      __builtin_prefetch(address + distance + line);
  }

  [[gnu::noinline]] static const char* pad_with_zeros(char* to, Offset size, const char* from,
                                                      Offset bytes) {
    std::fill(std::copy_n(from, bytes, to), to + size, 0);
    return to;
  }

  Offset first_, count_;
};

/// Whether `a` is square and small enough, and it and the other operands that are present are
/// dense, row-major and without lazy signs.
inline bool suits_fixed_groups(const Batch& batch, const Operand& a,
                               std::initializer_list<const Operand*> others) {
  const auto is_plain = [&](const Operand* operand) {
    return operand->data == nullptr ||
           (operand->is_dense(batch) && (operand->lines_are_rows() || operand->columns == 1) &&
            !operand->conjugated && !operand->negated);
  };
  return a.rows == a.columns && a.rows >= 1 && a.rows <= largest_fixed_size && is_plain(&a) &&
         std::ranges::all_of(others, is_plain);
}

/// Calls `body(group)` for every group of the batch, on as many threads as pay.
template <class T, class Body>
void for_each_fixed_group(const Context& context, const Work& work, const Body& body) {
  constexpr int lanes = FixedGroup<T>::lanes;
  for_each_range(context, {work.batch.count, lanes, work.cycles_per_member<T>(), 0},
                 [&](Offset begin, Offset end, char*) {
                   for (; begin < end; begin += lanes) body(FixedGroup<T>(begin, end));
                 });
}

}  // namespace manymat::MANYMAT_TARGET
