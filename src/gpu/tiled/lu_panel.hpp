#pragma once

/// LU of a panel with a row in each thread's registers. Rows stay with their threads and only their
/// positions are exchanged. Each step shifts the registers, so that all steps are the same code.

#include "algorithms/lu/pivot.hpp"
#include "gpu/tiled/wave_tile.hpp"
#include "gpu/wave_team.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, int Width>
class LuPanel {
 public:
  static constexpr int width = Width;
  using Entries = PanelView<T, Width + 3>;

  static int shared_bytes(int threads) {
    return static_cast<int>(common_shared_bytes + sizeof(Fixed) +
                            2 * threads / lanes * sizeof(Claim) +
                            threads * (sizeof(int) + Entries::pitch * sizeof(T)));
  }

  /// The panel comes in here, and its factors go out, with no row moved.
  MANYMAT_KERNEL_CODE static Entries entries() {
    return {reinterpret_cast<T*>(sources() + block_size())};
  }
  /// The row that ends at each position.
  MANYMAT_KERNEL_CODE static int* sources() {
    return reinterpret_cast<int*>(claims() + 2 * block_size() / lanes);
  }
  MANYMAT_KERNEL_CODE static int* pivots() { return fixed().pivots; }

  MANYMAT_KERNEL_CODE LuPanel(int rows, int columns)
      : rows_(rows), columns_(columns), position_(thread_index()), is_busy_(wave_start() < rows) {}

  /// `first` is the number of the first step, for `info`.
  MANYMAT_KERNEL_CODE void factor(int first, int& info) {
    // What lies outside the panel reaches nothing that is kept.
    MANYMAT_UNROLL
    for (int j = 0; j < width; ++j) row_[j] = entries()(thread_index(), j);
    // The row narrows a quarter at a time.
    constexpr int quarter = width / 4;
    int k = 0;
    unrolled<4>(4, [&](auto phase) MANYMAT_INLINE_LAMBDA {
      const int length = width - phase * quarter;
      MANYMAT_NO_UNROLL
      for (; columns_ - k > length - quarter; ++k) step(k, length, first, info);
    });
    sources()[position_] = thread_index();
    block_sync();
  }

 private:
  static constexpr int lanes = 32;
  using Team = WaveTeam<lanes>;
  using Bid = PivotBid<RealOf<T>>;

  /// A team's best row. Steps use two sets in turn, which saves a barrier.
  struct alignas(16) Claim {
    T row[width];
    Bid bid;
  };

  struct alignas(16) Fixed {
    int pivots[width];
  };

  MANYMAT_KERNEL_CODE static Fixed& fixed() {
    return *reinterpret_cast<Fixed*>(shared_memory() + common_shared_bytes);
  }
  MANYMAT_KERNEL_CODE static Claim* claims() { return reinterpret_cast<Claim*>(&fixed() + 1); }

  MANYMAT_KERNEL_CODE void step(int k, int length, int first, int& info) {
    const Team team;
    Claim* const all = claims() + (k & 1) * (block_size() / lanes);
    const bool is_open = position_ >= k && thread_index() < rows_;
    if (is_busy_) {
      const Bid bid = Team::bid(magnitude(row_[0]), position_, is_open);
      if (team.winning_lane(bid) == team.rank()) {
        Claim& own = all[Team::number()];
        own.bid = bid;
        MANYMAT_UNROLL
        for (int j = 0; j < length; ++j) own.row[j] = row_[j];
      }
    }
    block_sync();
    if (!is_busy_) return;

    int winner = 0;
    if (rows_ > lanes) {
      winner = team.winning_lane(team.rank() * lanes < rows_ ? all[team.rank()].bid : Bid{});
    }
    const Claim& pivot = all[winner];
    const int pivot_position = pivot.bid.position;
    const bool is_pivot = position_ == pivot_position;
    if (position_ == k) position_ = pivot_position;
    if (is_pivot) position_ = k;
    if (thread_index() == 0) pivots()[k] = pivot_position;

    T multiplier = lu_divisor(pivot.row[0], first + k, info).divide(row_[0]);
    const bool is_below = is_open && !is_pivot;
    entries().set(thread_index(), k, select(is_below, multiplier, row_[0]));
    multiplier = select(is_below, multiplier, T{});
    MANYMAT_UNROLL
    for (int j = 1; j < length; ++j)
      row_[j - 1] = subtract_product(row_[j], multiplier, pivot.row[j]);
  }

  T row_[width];
  int rows_, columns_, position_;
  bool is_busy_;
};

}  // namespace manymat::MANYMAT_TARGET
