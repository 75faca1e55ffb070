#pragma once

/// Elimination of a member that is held in a block's registers. Each wave has a strip of columns,
/// and each lane a few of its rows, so a pivot's search and its row both stay within a wave. The
/// wave that has the pivot's column leads. The others follow a few steps behind, from the
/// multipliers that it leaves in shared memory. Rows never move; only their positions do.

#include "algorithms/scaling.hpp"
#include "gpu/tiled/copies.hpp"
#include "gpu/unstaged.hpp"
#include "gpu/wave.hpp"
#include "routing/failure.hpp"
#include "routing/on_chip.hpp"

namespace manymat::MANYMAT_TARGET {

/// Each entry is read or written once, so any stride will do.
template <class T>
using HeldView = DeviceView<T, Offset>;

/// A member in shared memory, and where its rows belong.
template <class T>
struct HeldMember {
  int* positions;  ///< Of each row.
  int* sources;    ///< The row at each position.
  int* pivots;     ///< The position that each step's pivot came from.
  T* multipliers;  ///< Of the last few steps.
  Matrix<T, int, Constant<1>> entries;

  MANYMAT_KERNEL_CODE HeldMember(int most_rows, int columns)
      : positions(reinterpret_cast<int*>(shared_memory() + BlockTeam::shared_bytes)),
        sources(positions + most_rows),
        pivots(sources + most_rows),
        multipliers(reinterpret_cast<T*>(pivots + most_rows)),
        entries{multipliers + 2 * steps_ahead * most_rows, columns | 1, {}} {}

  /// An entry of the factors.
  MANYMAT_KERNEL_CODE T operator()(int i, int j) const { return entries(sources[i], j); }
};

/// With `Inverts`, this is Gauss-Jordan elimination in place: it also clears the rows above each
/// pivot, and keeps each step's effect on the identity in the column that it has finished.
template <class T, int Slots, bool Inverts>
class Pipeline {
 public:
  static constexpr int width = strip_width(sizeof(T), Slots);

  MANYMAT_KERNEL_CODE Pipeline(HeldView<T> a, int m, int n)
      : member_(Slots * wave_size(), n), m_(m), n_(n), start_(wave_start() / wave_size() * width) {
    for_each_entry(a, m, n, [&](HeldView<T> place, int i, int j) MANYMAT_INLINE_LAMBDA {
      start_copy<sizeof(T), true>(member_.entries.address(i, j), place.data);
    });
    finish_copies();
    block_sync();
    for_each_row([&](int slot, int row) MANYMAT_INLINE_LAMBDA {
      const auto line = member_.entries.from(smaller(row, m - 1), start_);
      MANYMAT_UNROLL
      for (int j = 0; j < width; ++j) at_[slot][j] = a.finished(line(0, j));
    });
    for (int row = thread_index(); row < Slots * wave_size(); row += block_size()) {
      member_.positions[row] = row < m ? row : -1;
      member_.sources[row] = row;
    }
    block_sync();
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE HeldMember<T> member() const { return member_; }

  /// Leaves the factors in `member()`, and returns `info`.
  MANYMAT_KERNEL_CODE int eliminate(BlockTeam& team) {
    const int steps = smaller(m_, n_);
    const int begin = smaller(start_, steps);
    const int end = smaller(start_ + width, steps);
    // A barrier follows the steps that are led together, and another wave then follows them.
    MANYMAT_NO_UNROLL
    for (int first = 0; first < steps; first += together) {
      const int last = smaller(first + together, steps);
      if (first == begin) {
        lead(begin, end);
        first = end - 1 - (end - 1) % together;
        continue;
      }
      hand_over();
      if (Inverts || first < begin) follow(first, last);
    }
    block_sync();
    if (!Inverts && n_ > steps) store_strip([](int, T x) { return x; });
    return find_first(team, steps, [&](int k) { return magnitude(member_(k, k)) == 0; });
  }

  /// Leaves entry (i, j) of the inverse at row `sources[i]` and column `positions[j]`.
  MANYMAT_KERNEL_CODE void finish_inverse() {
    Divisor<T> divisors[Slots];
    for_each_row([&](int slot, int row) MANYMAT_INLINE_LAMBDA {
      const int own = smaller(row, m_ - 1);
      divisors[slot] = Divisor<T>::of(member_.entries(own, member_.positions[own]), [](bool) {});
    });
    block_sync();
    store_strip([&](int slot, T x) MANYMAT_INLINE_LAMBDA { return divisors[slot].divide(x); });
    block_sync();
  }

 private:
  static constexpr int together = width % steps_ahead == 0 && width > 8 ? steps_ahead : 2;
  /// A wide strip's last columns are passed over once they are used up.
  static constexpr int narrow = width >= 12 && !Inverts ? width / 2 : width;

  /// What one step takes from each of a lane's rows.
  struct alignas(Slots * sizeof(T) % 16 == 0 ? 16 : alignof(T)) Multipliers {
    T at[Slots];
  };

  [[nodiscard]] MANYMAT_KERNEL_CODE Multipliers& multipliers_of(int k) const {
    const int turn = k & (2 * steps_ahead - 1);
    return reinterpret_cast<Multipliers*>(member_.multipliers)[turn * wave_size() + lane()];
  }

  /// The leader and its followers reach this from different loops, equally often.
  MANYMAT_KERNEL_CODE static void hand_over() { block_sync(); }

  template <class Visit>
  MANYMAT_KERNEL_CODE static void for_each_row(Visit visit) {
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) visit(slot, slot * wave_size() + lane());
  }

  /// Each step that this wave led has shifted its registers by a column.
  template <class Finish>
  MANYMAT_KERNEL_CODE void store_strip(Finish finish) const {
    const int led = larger(smaller(smaller(m_, n_) - start_, width), 0);
    for_each_row([&](int slot, int row) MANYMAT_INLINE_LAMBDA {
      MANYMAT_UNROLL
      for (int j = 0; j < width; ++j) {
        const bool has_wrapped = j + led >= width;
        const int column = start_ + j + led - (has_wrapped ? width : 0);
        if (row < m_ && column < n_ && (Inverts || !has_wrapped)) {
          member_.entries.set(row, column, finish(slot, at_[slot][j]));
        }
      }
    });
  }

  /// Columns [Begin, End) of `row`, in every lane.
  template <int Begin, int End>
  MANYMAT_KERNEL_CODE void broadcast(int row, T (&to)[width]) const {
    const auto from_slot = [&](auto self, auto slot) MANYMAT_INLINE_LAMBDA {
      if constexpr (slot > 0) {
        if (row < slot * wave_size()) return self(self, Constant<slot - 1>{});
      }
      MANYMAT_UNROLL
      for (int j = Begin; j < End; ++j) to[j] = from_lane(at_[slot][j], row & (wave_size() - 1));
    };
    from_slot(from_slot, Constant<Slots - 1>{});
  }

  /// Subtracts multiples of `pivot_row` from columns [Begin, End), and moves them left by `Shift`.
  template <int Begin, int End, int Shift>
  MANYMAT_KERNEL_CODE void subtract(const Multipliers& multipliers, const T (&pivot_row)[width]) {
    MANYMAT_UNROLL
    for (int j = Begin; j < End; ++j) {
      MANYMAT_UNROLL
      for (int slot = 0; slot < Slots; ++slot) {
        at_[slot][j - Shift] = subtract_product(at_[slot][j], multipliers.at[slot], pivot_row[j]);
      }
    }
  }

  MANYMAT_KERNEL_CODE void follow(int first, int end) {
    const int sources = member_.sources[first + lane() % together];
    MANYMAT_NO_UNROLL
    for (int k = first; k < end; ++k) {
      Multipliers multipliers = multipliers_of(k);
      T pivot_row[width];
      broadcast<0, width>(from_lane(sources, k - first), pivot_row);
      subtract<0, width, 0>(multipliers, pivot_row);
    }
  }

  MANYMAT_KERNEL_CODE void lead(int begin, int end) {
    std::uint32_t masks[Slots];
    T* lines[Slots];
    for_each_row([&](int slot, int row) MANYMAT_INLINE_LAMBDA {
      masks[slot] = member_.positions[row] >= begin ? size_bits : 0;
      lines[slot] = member_.entries.address(smaller(row, m_), 0);  // There is a spare row.
    });
    int k = begin;
    const auto step = [&](auto length) MANYMAT_INLINE_LAMBDA {
      const int source = find_pivot(masks);
      const int position = member_.positions[source];
      const int displaced = member_.sources[k];
      T pivot_row[width];
      broadcast<0, length>(source, pivot_row);
      Divisor<T> divisor = Divisor<T>::of(pivot_row[0], [](bool) {});
      Multipliers multipliers{};
      for_each_row([&](int slot, int row) MANYMAT_INLINE_LAMBDA {
        if (row == source) masks[slot] = 0;
        T entry = at_[slot][0];
        if (Inverts ? row != source : masks[slot] != 0) {
          multipliers.at[slot] = entry = divisor.divide(entry);
        }
        lines[slot][k] = entry;
      });
      multipliers_of(k) = multipliers;
      subtract<1, length, 1>(multipliers, pivot_row);
      for_each_row([&](int slot, int row) MANYMAT_INLINE_LAMBDA {
        if (Inverts) at_[slot][width - 1] = select(row == source, one<T>(), -multipliers.at[slot]);
      });
      wave_sync();
      if (lane() == 0) {
        member_.positions[displaced] = member_.pivots[k] = position;
        member_.sources[position] = displaced;
        member_.positions[source] = k;
        member_.sources[k] = source;
      }
      ++k;
      k % together == 0 || k == end ? hand_over() : wave_sync();
    };
    if constexpr (narrow < width) {
      MANYMAT_NO_UNROLL
      while (k < smaller(end, smaller(start_ + width, n_) - narrow)) step(Constant<width>{});
    }
    MANYMAT_NO_UNROLL
    while (k < end) step(Constant<narrow>{});  // NOLINT(bugprone-infinite-loop): it raises k.
  }

  using Bits = std::conditional_t<sizeof(RealOf<T>) == 4, std::uint32_t, std::uint64_t>;
  static constexpr std::uint32_t row_bits = 255;
  static constexpr std::uint32_t size_bits = ~row_bits >> 1 & ~row_bits;

  /// The open row with the largest entry, and of equals the first. Bits order as magnitudes do, and
  /// the top ones nearly always settle it. A closed row's mask is zero.
  [[nodiscard]] MANYMAT_KERNEL_CODE int find_pivot(const std::uint32_t (&masks)[Slots]) const {
    Bits sizes[Slots];
    std::uint32_t keys[Slots];
    std::uint32_t best = 0;
    for_each_row([&](int slot, int row) MANYMAT_INLINE_LAMBDA {
      const RealOf<T> size = is_complex<T> ? magnitude(at_[slot][0]) : real_part(at_[slot][0]);
      sizes[slot] = __builtin_bit_cast(Bits, size);
      keys[slot] =
          (static_cast<std::uint32_t>(sizes[slot] >> (8 * sizeof(Bits) - 32)) & masks[slot]) | row;
      best = larger(keys[slot], best);
    });
    best = wave_max(best);
    std::uint32_t nearest = ~0U;
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) nearest = smaller((keys[slot] ^ best) - 1, nearest);
    if (!wave_any(nearest < row_bits)) [[likely]] {
      return static_cast<int>(best & row_bits);
    }

    bool is_running[Slots];
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) is_running[slot] = masks[slot] != 0;
    MANYMAT_NO_UNROLL
    for (int shift = 8 * sizeof(Bits) - 32; shift >= -32; shift -= 32) {
      best = 0;
      for_each_row([&](int slot, int row) MANYMAT_INLINE_LAMBDA {
        keys[slot] = shift < 0 ? ~static_cast<std::uint32_t>(member_.positions[row] * 1024 + row)
                               : static_cast<std::uint32_t>(sizes[slot] << 1 >> shift);
        best = larger(is_running[slot] ? keys[slot] : 0, best);
      });
      best = wave_max(best);
      MANYMAT_UNROLL
      for (int slot = 0; slot < Slots; ++slot) is_running[slot] &= keys[slot] == best;
    }
    return static_cast<int>(~best % 1024);
  }

  T at_[Slots][width];
  HeldMember<T> member_;
  int m_, n_, start_;
};

/// Launches `Kernel<T, Slots>` for a problem whose matrix `held_slots` has room for.
template <template <class, int> class Kernel, class T, bool Inverts, class Problem>
void run_on_chip(const Problem& problem, const DeviceLimits& limits, const Context& context) {
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  const int slots = held_slots({m, n, sizeof(T), Inverts}, limits.wave_size, limits.shared_bytes);
  if (slots == 0) {
    throw Failure(StatusCode::unavailable,
                  "this card has less shared memory than its row in architectures.csv");
  }
  static_assert(held_member_bytes(0, 0, 0, 0) == BlockTeam::shared_bytes);
  const Grid grid{most_grid_blocks, pieces(n, strip_width(sizeof(T), slots)) * limits.wave_size,
                  held_member_bytes(m, n, sizeof(T), slots * limits.wave_size)};
  const auto launch_class = [&]<int Slots>(Constant<Slots>) {
    if constexpr (Slots <= most_held_slots(sizeof(T), Inverts)) {
      if (slots == Slots)
        launch_blocks(Kernel<T, Slots>{problem}, members_of(problem.batch), grid, context);
    }
  };
  launch_class(Constant<2>{});
  launch_class(Constant<3>{});
  launch_class(Constant<4>{});
}

}  // namespace manymat::MANYMAT_TARGET
