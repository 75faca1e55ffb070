#pragma once

/// Products with SIMD along the rows of b and c, straight from the caller's memory.

#include <algorithm>
#include <array>

#include "algorithms/matmul/scaling.hpp"
#include "algorithms/team.hpp"
#include "algorithms/tile.hpp"
#include "cpu/run.hpp"

namespace manymat::MANYMAT_TARGET {

/// As much of the inner dimension as keeps a block of b in cache.
inline constexpr int deepest_slice = 256;

/// Evenly spaced members of c = alpha a b + beta c. The strides of a are free.
template <class T>
struct RowOperands {
  Matrix<T> a;
  RowMajor<T> b, c;
  Offset count = 1;
  Offset a_step = 0, b_step = 0, c_step = 0;
  /// For a lone member that has been copied: the caller's next ones.
  std::array<const void*, 3> upcoming{};
  Offset upcoming_bytes = 0;  ///< Of each, where this is only a part of a member.

  [[nodiscard]] MANYMAT_INLINE std::array<const void*, 3> next_members() const {
    if (upcoming[0] != nullptr) return upcoming;
    return {a.data + a_step, b.data + b_step, c.data + c_step};
  }

  MANYMAT_INLINE void step_on(Offset members = 1) {
    a.data += members * a_step;
    b.data += members * b_step;
    c.data += members * c_step;
  }
};

/// The runs of b, which fetch a little of each operand's next member as each is read.
template <class Runs>
struct Prefetching {
  Runs runs;
  std::array<const void*, 3> members;
  Offset first_byte;
  Offset bytes_per_row;  ///< Zero to fetch nothing.

  MANYMAT_INLINE auto operator()(int i, int j) const {
    if (sizeof(typename Runs::Value) > pack_bytes && bytes_per_row != 0) {
      MANYMAT_UNROLL
      for (const void* member : members) {
        prefetch_to_second_level(static_cast<const char*>(member) + first_byte + i * bytes_per_row);
      }
    }
    return runs(i, j);
  }

  [[nodiscard]] MANYMAT_INLINE Prefetching from(int i, int j) const {
    return {runs.from(i, j), members, first_byte + i * bytes_per_row, bytes_per_row};
  }
};

template <class T>
class RowProduct {
 public:
  /// The runs in a row of a tile.
  static constexpr int widest = pack_registers == 32 ? 4 : is_complex<T> ? 2 : 3;

  RowProduct(int m, int n, int depth, const ProductScaling<T>& scaling)
      : m_(m),
        n_(n),
        depth_(depth),
        panel_columns_(even_share(RunCount<T>(n).pieces, widest) * Run<T>::elements),
        scaling_(scaling) {}

  /// Member after member, so that memory is read in order.
  void operator()(RowOperands<T> operands) const {
    const Offset together = n_ <= panel_columns_ ? operands.count : 1;
    for (; operands.count > 0; operands.count -= together) {
      for (int column = 0; column < n_; column += panel_columns_) {
        const RunCount<T, narrow_pack_bytes> count(smaller(n_ - column, panel_columns_));
        Sizes<widest * pack_bytes / narrow_pack_bytes>::with(
            count.pieces, [&](auto pieces) MANYMAT_INLINE_LAMBDA {
              multiply_panels<pieces * narrow_pack_bytes>(operands, together, column, count.last);
            });
      }
      operands.step_on();
    }
  }

 private:
  /// How much of each operand's next member to fetch. The core's own prefetchers do better without
  /// hints, as long as members are small and read in whole rows.
  [[nodiscard]] Offset bytes_to_fetch(const RowOperands<T>& operands) const {
    if (operands.upcoming_bytes > 0) return operands.upcoming_bytes;
    constexpr Offset least_fetched_bytes = 6 << 10;
    const Offset largest = std::max(Offset{m_} * n_, Offset{std::max(m_, n_)} * depth_);
    const auto bytes = static_cast<Offset>(largest * sizeof(T));
    return bytes >= least_fetched_bytes || n_ > panel_columns_ ? bytes : 0;
  }

  /// The same `Bytes` of each row of c, in `count` members.
  template <int Bytes>
  [[gnu::noinline]] void multiply_panels(RowOperands<T> operands, Offset count, int column,
                                         PackPrefix last) const {
    constexpr int packs = (Bytes + pack_bytes - 1) / pack_bytes;
    constexpr int tallest = std::clamp(pack_registers * 9 / 16 / packs, 4, 8);
    const int height = even_share(m_, tallest);
    // Each row of each panel fetches an equal share of the next member.
    const Offset panels = (n_ + panel_columns_ - 1) / panel_columns_;
    const bool has_next = operands.count > 1 || operands.upcoming[0] != nullptr;
    const Offset per_row = has_next ? bytes_to_fetch(operands) / (m_ * panels) : 0;
    const Offset earlier_rows = Offset{column} / panel_columns_ * m_;
    const Offset per_layer = per_row * height / larger(depth_, 1);
    const auto multiply_tile = [&](int row, auto rows) MANYMAT_INLINE_LAMBDA {
      const Prefetching<RowRuns<T, Bytes>> b{{operands.b.from(0, column), last},
                                             operands.next_members(),
                                             (earlier_rows + row) * per_row,
                                             per_layer};
      Tile<Run<T, Bytes>, rows, 1> tile{};
      tile.add_in_slices(operands.a.from(row, 0), b, depth_);
      scaling_.store(tile, RowRuns<T, Bytes>{operands.c.from(row, column), last});
    };
    if constexpr (packs == 1) {
      // The smallest members are one tile each, and share the choice of its code.
      constexpr int tallest_alone = std::clamp<int>(Bytes / sizeof(T), 4, 12);
      if (m_ <= tallest_alone) {
        return Sizes<tallest_alone>::with(m_, [&](auto rows) MANYMAT_INLINE_LAMBDA {
          for (; count > 0; --count, operands.step_on()) multiply_tile(0, rows);
        });
      }
    }
    for (; count > 0; --count, operands.step_on()) {
      for (int row = 0; row < m_; row += height) {
        Sizes<tallest>::with(smaller(m_ - row, height),
                             [&](auto rows) MANYMAT_INLINE_LAMBDA { multiply_tile(row, rows); });
      }
    }
  }

  int m_, n_, depth_, panel_columns_;
  ProductScaling<T> scaling_;
};

}  // namespace manymat::MANYMAT_TARGET
