#pragma once

/// Gaussian elimination in a team's registers, for the ops that use the factors and drop them.
///
/// Each step works on the first register of every row, and writes what it leaves one register to
/// the left. So all steps are the same code, and a loop of them stays in the instruction cache.

#include <bit>
#include <cstdint>

#include "algorithms/scaling.hpp"

namespace manymat::MANYMAT_TARGET {

template <class Real>
MANYMAT_KERNEL_CODE void compute_now(Complex<Real> x) {
  compute_now(x.re);
  compute_now(x.im);
}

/// Row i of an n x n matrix is `rows[i / lanes]` of lane i % lanes, and never moves.
template <class Team, class T, int Slots, int N>
class Elimination {
 public:
  /// In `steps`, for a slot without a row, and for a row that is yet to be the pivot's.
  static constexpr int absent = -1, waiting = N;

  T rows[Slots][N];
  int steps[Slots];  ///< At which each row had the pivot,
  T pivots[Slots];   ///< and what that was.

  MANYMAT_KERNEL_CODE Elimination(Team team, int n) : team_(team), waiting_rows_(~0U >> (32 - n)) {
    for_each_row([&](int slot, int i) MANYMAT_INLINE_LAMBDA {
      steps[slot] = i < n ? waiting : absent;
      pivots[slot] = one<T>();
    });
  }

  /// Calls `visit(slot, i)` for this lane's rows.
  template <class Visit>
  MANYMAT_KERNEL_CODE void for_each_row(Visit visit) const {
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) visit(slot, slot * Team::size() + team_.rank());
  }

  /// `value(slot)` for the slot that `row` is in. It means nothing in the other lanes.
  template <class Value>
  MANYMAT_KERNEL_CODE static auto in_slot_of(int row, Value value) {
    auto chosen = value(0);
    MANYMAT_UNROLL
    for (int slot = 1; slot < Slots; ++slot) {
      chosen = select(row >= slot * Team::size(), value(slot), chosen);
    }
    return chosen;
  }

  MANYMAT_KERNEL_CODE T from_lane_of(int row, T value) const {
    return team_.broadcast(value, row & (Team::size() - 1));
  }

  /// Finds the first pivot, once `rows` are loaded. Without `exchanges`, all are on the diagonal.
  MANYMAT_KERNEL_CODE void start(bool exchanges) {
    exchanges_ = exchanges;
    next_key_ = key_of_step(0);
    next_pivot_ = entry_of(row_of(next_key_), 0);
    next_inverse_ = reciprocal(next_pivot_);
  }

  /// Step k of P A = L U, on the first `width` registers. `column` receives that of L and U.
  /// Returns the pivot's row.
  MANYMAT_KERNEL_CODE int factor_column(int k, int width, T (&column)[Slots]) {
    const auto [row, divisor] = take_pivot(k);
    T multipliers[Slots];
    MANYMAT_UNROLL
    for (int slot = 0; slot < Slots; ++slot) {
      multipliers[slot] = select(steps[slot] == waiting, divisor.divide(rows[slot][0]), T{});
      column[slot] = select(steps[slot] == waiting, multipliers[slot], rows[slot][0]);
    }
    subtract_and_shift(k, row, multipliers, width);
    MANYMAT_UNROLL
    for (int j = 0; j + 1 < N; ++j) {
      MANYMAT_UNROLL
      for (int slot = 0; slot < Slots; ++slot) {
        if (j + 1 < width) compute_now(rows[slot][j]);
      }
    }
    return row;
  }

  /// Step k of Gauss and Jordan's inversion. Returns the pivot's row, whose column of the identity
  /// enters on the right. Each row is left to be divided by its pivot.
  MANYMAT_KERNEL_CODE int invert_column(int k) {
    const Pivot pivot = take_pivot(k);
    T multipliers[Slots];
    for_each_row([&](int slot, int i) MANYMAT_INLINE_LAMBDA {
      multipliers[slot] = select(i == pivot.row, T{}, pivot.divisor.divide(rows[slot][0]));
    });
    subtract_and_shift(k, pivot.row, multipliers, N);
    for_each_row([&](int slot, int i) MANYMAT_INLINE_LAMBDA {
      rows[slot][N - 1] = select(i == pivot.row, one<T>(), -multipliers[slot]);
    });
    return pivot.row;
  }

  /// The first step, counted from 1, whose pivot `fails`, or zero.
  template <class Fails>
  MANYMAT_KERNEL_CODE int first_failure(Fails fails) const {
    int steps_left = 0;
    for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
      if (fails(pivots[slot])) steps_left = larger(steps_left, N - steps[slot]);
    });
    steps_left = static_cast<int>(team_.max(steps_left));
    return steps_left > 0 ? N + 1 - steps_left : 0;
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE bool is_odd_permutation() const {
    return std::popcount(passed_over_) % 2 != 0;
  }

 private:
  struct Pivot {
    int row;
    Divisor<T> divisor;
  };

  MANYMAT_KERNEL_CODE static int row_of(std::uint32_t key) { return static_cast<int>(~key & 31U); }

  [[nodiscard]] MANYMAT_KERNEL_CODE std::uint32_t key_of_step(int k) const {
    const std::uint32_t best = best_key(1);
    return exchanges_ ? best : ~static_cast<std::uint32_t>(k);
  }

  /// The largest first entry of a waiting row, with the row's number in place of its last bits. So
  /// entries that agree to 11 bits or more may count as equal, and the first then wins.
  [[nodiscard]] MANYMAT_KERNEL_CODE std::uint32_t best_key(RealOf<T> scale) const {
    using Bits = std::conditional_t<sizeof scale == 4, std::uint32_t, std::uint64_t>;
    std::uint32_t best = 0;
    for_each_row([&](int slot, int i) MANYMAT_INLINE_LAMBDA {
      const auto bits = __builtin_bit_cast(Bits, scale * magnitude(rows[slot][0]));
      const auto top = static_cast<std::uint32_t>(bits >> (8 * sizeof bits - 32));
      if (steps[slot] == waiting) best = larger(best, (top & ~31U) | (31U - i));
    });
    return team_.max(best);
  }

  MANYMAT_KERNEL_CODE T entry_of(int row, int j) const {
    return from_lane_of(
        row, in_slot_of(row, [&](int slot) MANYMAT_INLINE_LAMBDA { return rows[slot][j]; }));
  }

  MANYMAT_KERNEL_CODE Pivot take_pivot(int k) {
    Divisor<T> divisor{1, next_inverse_};
    const RealOf<T> size = magnitude(next_pivot_);
    if (team_.any((size < 1 / safe_limit<T>) | (size > safe_limit<T>))) [[unlikely]] {
      constexpr std::uint32_t least_exact_key = 1 << 16;
      const std::uint32_t magnified = best_key(safe_limit<T>);
      if (next_key_ < least_exact_key) next_key_ = magnified;
      next_pivot_ = entry_of(row_of(next_key_), 0);
      divisor = Divisor<T>::of(next_pivot_, [](bool) {});
    }
    const int row = row_of(next_key_);
    for_each_row([&](int slot, int i) MANYMAT_INLINE_LAMBDA {
      steps[slot] = i == row ? k : steps[slot];
      pivots[slot] = select(i == row, next_pivot_, pivots[slot]);
    });
    waiting_rows_ ^= 1U << row;
    passed_over_ ^= waiting_rows_ << (31 - row);
    return {row, divisor};
  }

  /// The search for the next pivot is a chain of waits, so it is spread among the columns.
  MANYMAT_KERNEL_CODE void subtract_and_shift(int k, int row, const T (&multipliers)[Slots],
                                              int width) {
    MANYMAT_UNROLL
    for (int j = 1; j < N; ++j) {
      if (j >= width) continue;
      const T upper = entry_of(row, j);
      for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
        rows[slot][j - 1] = subtract_product(rows[slot][j], multipliers[slot], upper);
      });
      if (j == (width + 2) / 4) next_key_ = key_of_step(k + 1);
      if (j == width / 2) {
        next_pivot_ = entry_of(row_of(next_key_), 0);
        next_inverse_ = reciprocal(next_pivot_);
      }
    }
  }

  Team team_;
  bool exchanges_ = true;
  std::uint32_t next_key_ = 0;
  T next_pivot_{}, next_inverse_{};
  std::uint32_t waiting_rows_;
  std::uint32_t passed_over_ = 0;  ///< Its parity is that of the rows that pivots came ahead of.
};

}  // namespace manymat::MANYMAT_TARGET
