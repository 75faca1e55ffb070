#pragma once

/// Householder QR of a panel in registers. The panel is cut into square segments, and a thread
/// holds one column of one, so that a step's products with all columns take a single sum over
/// segments. Each step rotates the registers, so that all steps are the same code, and the top
/// segment's first row is finished and leaves.

#include "algorithms/qr/reflector.hpp"
#include "gpu/tiled/wave_tile.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
class QrPanel {
 public:
  static constexpr int width = panel_width<T>;

  static constexpr int work_elements(int threads) { return 3 * threads + 2 * width; }

  /// `work` is in shared memory, and aligned to 16 bytes.
  MANYMAT_KERNEL_CODE QrPanel(T* work, int rows, int columns)
      : work_(work), rows_(rows), columns_(columns), is_busy_(wave_start() < rows) {}

  /// Leaves the packed form of `panel` in `result`, and returns the tau of this thread's column.
  MANYMAT_KERNEL_CODE T factor(DeviceView<T> panel, PanelView<T> result) {
    const auto own = panel.right(smaller(column(), columns_ - 1));
    MANYMAT_UNROLL
    for (int i = 0; i < width; ++i) {
      x_[i] = select(start() + i < rows_, own.down(smaller(start() + i, rows_ - 1)).get(), T{});
    }
    MANYMAT_NO_UNROLL
    for (int k = 0; k < columns_; ++k) step(k, result);
    MANYMAT_UNROLL
    for (int i = 0; i < width; ++i) {
      const int row = start() + (i + columns_) % width;
      if (row >= columns_) result.set(row, column(), x_[i] * factor_);
    }
    block_sync();
    return tau_;
  }

 private:
  using Real = RealOf<T>;

  struct alignas(16) Segment {
    T at[width];
  };

  /// What threads leave for each other across a barrier. Two sets take turns, which saves another.
  struct Board {
    T* heads;
    T* parts;
  };

  MANYMAT_KERNEL_CODE static int column() { return thread_index() & (width - 1); }
  MANYMAT_KERNEL_CODE static int start() { return thread_index() & -width; }

  /// Posts this thread's `part` and the top row, and waits for all others.
  MANYMAT_KERNEL_CODE Board post(T part) {
    turn_ = block_size() + width - turn_;
    const Board board{work_ + block_size() + turn_, work_ + block_size() + turn_ + width};
    board.parts[thread_index()] = part;
    if (start() == 0) board.heads[column()] = x_[0];
    block_sync();
    return board;
  }

  /// Scales the columns from k into the range where products of two are safe. Returns the largest
  /// entry that this thread's column had below the top row.
  MANYMAT_KERNEL_CODE Real balance(int k) {
    Real largest = start() == 0 ? Real{} : magnitude(x_[0]);
    MANYMAT_UNROLL
    for (int i = 1; i < width; ++i) largest = larger(magnitude(x_[i]), largest);
    const Board board = post(from_parts<T>(largest));
    MANYMAT_NO_UNROLL
    for (int i = column(); i - column() < rows_; i += width) {
      largest = larger(real_part(board.parts[i]), largest);
    }
    const Real scale = safe_scale(larger(largest, magnitude(board.heads[column()])));
    if (column() >= k && scale != 1) {
      MANYMAT_UNROLL
      for (T& entry : x_) entry = entry * scale;
      factor_ = factor_ * reciprocal(scale);
    }
    return largest;
  }

  /// Posts the product of the tail of column k, which it leaves in `pivot`, with each column.
  MANYMAT_KERNEL_CODE Board project(int k, Segment& pivot) {
    T sums[2] = {};
    if (is_busy_) {
      wave_sync();
      if (column() == k) {
        MANYMAT_UNROLL
        for (int i = 0; i < width; ++i) pivot.at[i] = i == 0 && start() == 0 ? T{} : x_[i];
      }
      wave_sync();
      MANYMAT_UNROLL
      for (int i = 0; i < width; ++i) {
        sums[i % 2] = add_product(sums[i % 2], conjugate(pivot.at[i]), x_[i]);
      }
    }
    return post(sums[0] + sums[1]);
  }

  MANYMAT_KERNEL_CODE void step(int k, PanelView<T> result) {
    Segment& pivot = *static_cast<Segment*>(__builtin_assume_aligned(work_ + start(), 16));
    Board board{};
    T product{};
    Real squares{};
    Real largest{};
    MANYMAT_NO_UNROLL
    for (bool balances = k == 0;; balances = true) {
      if (balances) largest = shuffle(balance(k), k, width);
      board = project(k, pivot);
      product = T{};
      MANYMAT_UNROLL_DEPTH
      for (int top = 0; top < rows_; top += width) product = product + board.parts[top + column()];
      squares = shuffle(real_part(product), k, width);
      if (balances || !wave_any(squares < 1 / (safe_limit<T> * safe_limit<T>))) break;
    }
    if (!is_busy_) return;

    auto reflector = reflector_of(board.heads[k], squares, largest + squares, Real{1});
    T multiple = conjugate(reflector.tau) *
                 add_product(board.heads[column()], conjugate(reflector.tail_factor), product);
    multiple = select(column() > k, multiple, T{});
    if (start() == 0) {
      T entry = select(column() == k, from_parts<T>(reflector.beta), x_[0] - multiple);
      result.set(k, column(), entry * factor_);
    }
    if (column() == k) {
      factor_ = reflector.tail_factor;
      tau_ = reflector.tau;
    }
    multiple = multiple * reflector.tail_factor;
    T last = select(start() == 0, T{}, subtract_product(x_[0], pivot.at[0], multiple));
    MANYMAT_UNROLL
    for (int i = 1; i < width; ++i) x_[i - 1] = subtract_product(x_[i], pivot.at[i], multiple);
    x_[width - 1] = last;
  }

  T x_[width];
  T factor_ = one<T>();  ///< From the registers to the result: it undoes a scaling, or makes v.
  T tau_{};
  T* work_;
  int rows_, columns_;
  bool is_busy_;
  int turn_ = 0;
};

}  // namespace manymat::MANYMAT_TARGET
