#pragma once

/// Groups of the smallest members, where planning and loops would cost more than arithmetic. With
/// the size fixed, a group is a few whole packs, transposed in registers.

#include <algorithm>
#include <utility>

#include "algorithms/tile.hpp"
#include "cpu/group.hpp"

namespace manymat::MANYMAT_TARGET {

inline constexpr int largest_fixed_size = 4;

/// Of a factorisation or a solve. A complex 4 x 4 one spills, and is faster interleaved.
template <class T>
inline constexpr int largest_fixed_order = is_complex<T> ? 3 : largest_fixed_size;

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

  /// `is_dense` says that all operands are.
  FixedGroup(const Batch& batch, Offset first, Offset end, bool is_dense)
      : batch_(batch),
        first_(first),
        count_(static_cast<int>(smaller<Offset>(lanes, end - first))),
        is_in_place_(is_dense && count_ == lanes),
        is_on_one_axis_(!is_dense && count_ == lanes &&
                        first % batch.extents[0] + lanes <= batch.extents[0]) {}

  template <int Rows, int Columns>
  [[nodiscard]] MANYMAT_INLINE Tile<Value, Rows, Columns> load(const Operand& operand) const {
    using Members = Tile<Value, Rows, Columns>;
    Members members;
    if (is_on_one_axis_ && operand.batch_strides[0] == 0) [[unlikely]] {
      const auto member = stored_member<T>(operand, batch_, first_);
      members = Members::load([&](int i, int j)
                                  MANYMAT_INLINE_LAMBDA { return in_every_lane(member(i, j)); });
    } else {
      RealOf<Value> reals[Rows * Columns * parts];
      read<T>(operand, reals);
      in_order_of<Rows, Columns>(operand, [&](int i, int j, int place) MANYMAT_INLINE_LAMBDA {
        members.at[i][j] = from_parts<Value>(reals[place * parts], reals[(place + 1) * parts - 1]);
      });
    }
    if (is_complex<T> && operand.conjugated) {
      Members::for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA {
        members.at[i][j] = conjugate(members.at[i][j]);
      });
    }
    return members;
  }

  template <int Rows, int Columns, class View>
  MANYMAT_INLINE void store(const Operand& operand, View matrix) const {
    const auto members = Tile<Value, Rows, Columns>::load(matrix);
    RealOf<Value> reals[Rows * Columns * parts];
    in_order_of<Rows, Columns>(operand, [&](int i, int j, int place) MANYMAT_INLINE_LAMBDA {
      reals[(place + 1) * parts - 1] = imaginary_part(members.at[i][j]);
      reals[place * parts] = real_part(members.at[i][j]);
    });
    write<T>(operand, reals);
  }

  /// Writes each member's one element, which is a T or a real number.
  template <class V>
  MANYMAT_INLINE void store_elements(const Operand& operand, V x) const {
    RealOf<Value> reals[is_complex<V> ? 2 : 1] = {real_part(x)};
    if constexpr (is_complex<V>) reals[1] = x.im;
    write<std::conditional_t<is_complex<V>, T, RealOf<T>>>(operand, reals);
  }

  template <int Count>
  MANYMAT_INLINE void load_indices(const Operand& operand, Index (&indices)[Count]) const {
    Narrow narrow[Count];
    read<std::int32_t>(operand, narrow);
    MANYMAT_UNROLL
    for (int k = 0; k < Count; ++k) indices[k] = __builtin_convertvector(narrow[k], Index);
  }

  template <int Count>
  MANYMAT_INLINE void store_indices(const Operand& operand, const Index (&indices)[Count]) const {
    if (operand.data == nullptr) return;
    Narrow narrow[Count];
    MANYMAT_UNROLL
    for (int k = 0; k < Count; ++k) narrow[k] = __builtin_convertvector(indices[k], Narrow);
    write<std::int32_t>(operand, narrow);
  }

 private:
  static constexpr int parts = parts_of<T>;
  using Narrow = Vector<std::int32_t, lanes>;

  /// Calls `visit(i, j, place in memory)`. Columns cost no more than rows: only names change.
  template <int Rows, int Columns, class Visit>
  MANYMAT_INLINE static void in_order_of(const Operand& operand, Visit visit) {
    using Members = Tile<Value, Rows, Columns>;
    if (Rows > 1 && Columns > 1 && operand.row_stride == 1) {
      Members::for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA { visit(i, j, j * Rows + i); });
    } else {
      Members::for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA { visit(i, j, i * Columns + j); });
    }
  }

  /// Where the group's members lie one after another, or else null.
  template <class Element, int MemberBytes>
  [[nodiscard]] MANYMAT_INLINE char* run_of(const Operand& operand) const {
    char* start = nullptr;
    if (is_in_place_) [[likely]] {
      start = static_cast<char*>(operand.data) + first_ * MemberBytes;
    } else if (is_on_one_axis_ && !operand.indirect &&
               operand.batch_strides[0] == MemberBytes / sizeof(Element)) {
      start = reinterpret_cast<char*>(operand.member<Element>(batch_, first_));
    } else {
      return nullptr;
    }
    prefetch_ahead<lanes * MemberBytes>(start);
    return start;
  }

  template <class Element, class V, int Count>
  MANYMAT_INLINE void read(const Operand& operand, V (&vectors)[Count]) const {
    constexpr int member_bytes = sizeof vectors / lanes;
    const char* from = run_of<Element, member_bytes>(operand);
    // Other members go through the same code, so that they get the same bits.
    char gathered[sizeof vectors];
    if (from == nullptr) [[unlikely]] {
      from = gather<Element, member_bytes>(operand, batch_, first_, count_, gathered);
    }
    MANYMAT_UNROLL
    for (int i = 0; i < Count; ++i) vectors[i] = load_unaligned<V>(from + i * sizeof(V));
    transpose_members<false>(vectors);
  }

  template <class Element, class V, int Count>
  MANYMAT_INLINE void write(const Operand& operand, V (&vectors)[Count]) const {
    constexpr int member_bytes = sizeof vectors / lanes;
    char* const to = run_of<Element, member_bytes>(operand);
    char gathered[sizeof vectors];
    char* const whole = to == nullptr ? gathered : to;
    transpose_members<true>(vectors);
    MANYMAT_UNROLL
    for (int i = 0; i < Count; ++i) store_unaligned(whole + i * sizeof(V), vectors[i]);
    if (to == nullptr) [[unlikely]] {
      scatter<Element, member_bytes>(operand, batch_, first_, count_, gathered);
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

  template <class Element, int Bytes>
  [[gnu::noinline]] static const char* gather(const Operand& operand, const Batch& batch,
                                              Offset first, int count, char* to) {
    operand.for_each_member<Element>(batch, first, count, [&](int lane, const Element* member) {
      std::memcpy(to + lane * Bytes, member, Bytes);
    });
    if (count < lanes) std::fill(to + count * Bytes, to + lanes * Bytes, 0);
    return to;
  }

  template <class Element, int Bytes>
  [[gnu::noinline]] static void scatter(const Operand& operand, const Batch& batch, Offset first,
                                        int count, const char* from) {
    operand.for_each_member<Element>(batch, first, count, [&](int lane, Element* member) {
      std::memcpy(static_cast<void*>(member), from + lane * Bytes, Bytes);
    });
  }

  const Batch& batch_;
  Offset first_;
  int count_;
  bool is_in_place_;
  bool is_on_one_axis_;  ///< Not that, but whole, and evenly spaced in each operand.
};

/// The operands of a call, if fixed groups can take them.
struct FixedWork {
  const Work& work;
  bool is_dense = true;
  /// Whether each operand that is present has dense members, and no lazy negation.
  bool is_plain = true;

  FixedWork(const Work& work, std::initializer_list<const Operand*> operands) : work(work) {
    for (const Operand* operand : operands) {
      if (operand->data == nullptr) continue;
      is_dense &= operand->is_dense(work.batch);
      is_plain &= operand->has_dense_members() && !operand->negated;
    }
  }

  template <class T>
  [[nodiscard]] bool suits(const Operand& square) const {
    return is_plain && square.rows == square.columns && square.rows >= 1 &&
           square.rows <= largest_fixed_order<T>;
  }
};

/// Calls `body(group)` for every group of the batch, on as many threads as pay.
template <class T, class Body>
void for_each_fixed_group(const Context& context, const FixedWork& fixed, const Body& body) {
  constexpr int lanes = FixedGroup<T>::lanes;
  const Batch& batch = fixed.work.batch;
  for_each_range(context, {batch.count, lanes, fixed.work.cycles_per_member<T>(), 0},
                 [&, is_dense = fixed.is_dense](Offset begin, Offset end, char*) {
                   for (; begin < end; begin += lanes)
                     body(FixedGroup<T>(batch, begin, end, is_dense));
                 });
}

}  // namespace manymat::MANYMAT_TARGET
