#pragma once

/// The CPU's way with larger matrices: one member at a time, in tiles of runs. What is written
/// goes through the same scratch from every layout, so that one kernel serves all.

#include <numeric>

#include "algorithms/tile.hpp"
#include "cpu/run.hpp"
#include "cpu/tiled/run_tiled.hpp"

namespace manymat::MANYMAT_TARGET {

constexpr int rounded_up(int count, int unit) { return (count + unit - 1) / unit * unit; }

template <class T>
struct Tiling {
  static constexpr int run = Run<T>::elements;
  /// A tile's rows and runs. The other registers hold a row of the right factor, and i times it.
  static constexpr int height = pack_registers / 4;
  static constexpr int widest = is_complex<T> ? 2 : 3;
  /// The side of the smallest square of whole tiles.
  static constexpr int panel = std::max(run, height);
  /// The columns that stay in cache while a factor passes by.
  static constexpr int strip = std::lcm(widest * run, panel);

  static constexpr int runs(int elements) { return (elements + run - 1) / run; }

  /// An odd number of runs, which spreads a column over all cache sets.
  static constexpr Offset pitch(int elements) { return Offset{runs(elements) | 1} * run; }
};

/// Scratch as a matrix of runs. Its rows have room for whole ones.
template <class T>
struct Runs {
  using Value = Run<T>;

  T* data;
  Offset row_stride;

  [[nodiscard]] MANYMAT_INLINE T* address(int i, int j) const {
    return data + (i * row_stride + Offset{j} * Value::elements);
  }
  MANYMAT_INLINE Value operator()(int i, int j) const {
    return {load_unaligned<Pack<RealOf<T>>>(address(i, j)), {}};
  }
  MANYMAT_INLINE void set(int i, int j, Value x) const { store_unaligned(address(i, j), x.first); }
  [[nodiscard]] MANYMAT_INLINE Runs from(int i, int j) const { return {address(i, j), row_stride}; }
  [[nodiscard]] MANYMAT_INLINE Matrix<T> elements() const { return {data, row_stride, 1}; }

  void fill_column(int j, int rows, Value x = Value{}) const {
    for (int i = 0; i < rows; ++i) set(i, j, x);
  }
};

template <class T>
MANYMAT_INLINE Runs<T> runs_of(Matrix<T> rows) {
  return {rows.data, rows.row_stride};
}

/// Shares out a thread's scratch before there is any.
class ScratchPlan {
 public:
  template <class Element>
  struct Array {
    std::size_t offset;

    [[nodiscard]] Element* in(char* scratch) const {
      return reinterpret_cast<Element*>(scratch + offset);
    }
  };

  template <class Element>
  Array<Element> take(Offset count) {
    return {std::exchange(bytes_, bytes_ + whole_lines(count * sizeof(Element)))};
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

/// Calls `body(traffic, index, scratch)` for each member.
template <class T, class Body>
void for_each_paced_member(const Context& context, const Work& work, const ScratchPlan& plan,
                           const Body& body) {
  for_each_round<T>(context, work, 1, plan.bytes(),
                    [&](Traffic& traffic, char* scratch, Offset first, Offset last) {
                      for (; first < last; ++first) body(traffic, first, scratch);
                    });
}

}  // namespace manymat::MANYMAT_TARGET
