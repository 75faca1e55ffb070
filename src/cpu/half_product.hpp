#pragma once

/// Products in half precision: blocks are widened into the cache, multiplied there by the float32
/// kernels, and rounded on their way out.

#include <algorithm>

#include "algorithms/half.hpp"
#include "cpu/rounds.hpp"

namespace manymat::MANYMAT_TARGET {

/// Converts `count` neighbouring elements, to or from float.
template <class From, class To>
void convert_run(const From* from, To* to, Offset count) {
  constexpr int lanes = pack_lanes<float>;
  using Bits = Vector<std::uint32_t, lanes>;
  using Halves = Vector<std::uint16_t, lanes>;
  const auto convert_pack = [&](Offset i) MANYMAT_INLINE_LAMBDA {
    if constexpr (Half<From>) {
      const Bits bits = __builtin_convertvector(load_unaligned<Halves>(from + i), Bits);
      store_unaligned(to + i, widen_bits<From, FloatPack>(bits));
    } else {
      const Bits bits = round_to_bits<To, Bits>(load_unaligned<FloatPack>(from + i));
      store_unaligned(to + i, __builtin_convertvector(bits, Halves));
    }
  };
  if (count < lanes) {
    std::transform(from, from + count, to, [](From x) { return rounded_to<To>(widened(x)); });
    return;
  }
  for (Offset i = 0; i < count - lanes; i += lanes) convert_pack(i);
  convert_pack(count - lanes);
}

template <Half H>
class HalfProduct {
 public:
  using Multiply = void (*)(const MatmulProblem&, const Context&);

  HalfProduct(const MatmulProblem& problem, Multiply multiply)
      : problem_(problem),
        multiply_(multiply),
        m_(std::min(problem.c.rows, side)),
        n_(std::min(problem.c.columns, side)),
        depth_(std::min(problem.a.columns, side * side / std::max(m_, n_))),
        together_(std::max(1, round_floats / floats_per_member())) {}

  void run(const Context& context) const {
    const Batch& batch = problem_.batch;
    const Work work{batch,
                    {&problem_.a, &problem_.b},
                    {&problem_.c},
                    static_cast<double>(problem_.c.elements()) * problem_.a.columns};
    const std::size_t bytes = sizeof(float) * together_ * floats_per_member();
    for_each_range(context, {batch.count, together_, work.cycles_per_member<float>(), bytes},
                   [&](Offset first, Offset end, char* scratch) {
                     for (; first < end; first += together_) {
                       multiply_round(first,
                                      static_cast<int>(smaller<Offset>(together_, end - first)),
                                      reinterpret_cast<float*>(scratch));
                     }
                   });
  }

 private:
  static constexpr int side = 128;
  static constexpr int round_floats = 6 << 10;  ///< Stays in the first-level cache.

  struct OneThread final : ThreadPool {
    [[nodiscard]] int size() const override { return 1; }
    void run(int count, const std::function<void(int)>& task) override {
      for (int i = 0; i < count; ++i) task(i);
    }
  };

  [[nodiscard]] int floats_per_member() const { return (m_ + n_) * depth_ + m_ * n_; }

  /// Dense floats in the order of `halves`, once for all members if they share it.
  [[nodiscard]] Operand floats_like(const Operand& halves, float* data) const {
    const Operand lines = halves.by_lines();
    const Operand floats{
        .data = data,
        .rows = lines.rows,
        .columns = lines.columns,
        .row_stride = lines.rows > 1 ? lines.columns : 0,
        .column_stride = 1,
        .batch_strides = {halves.is_shared(problem_.batch) ? 0 : halves.elements()},
        .negated = halves.negated};
    return halves.lines_are_rows() ? floats : floats.transposed();
  }

  /// Calls `convert(halves, floats, count)` on the longest runs that the members have.
  template <class Convert>
  void for_each_run(const Operand& halves, const Operand& floats, Offset first, int count,
                    Convert convert) const {
    const Batch& batch = problem_.batch;
    const Operand lines = halves.by_lines();
    const Offset elements = halves.elements();
    auto* wide = static_cast<float*>(floats.data);
    if (elements == 0) return;
    if (halves.is_dense(batch))
      return convert(halves.member<H>(batch, first), wide, count * elements);
    const Offset run = halves.has_dense_members() ? elements
                       : lines.column_stride == 1 ? lines.columns
                                                  : 1;
    halves.for_each_member<H>(batch, first, halves.is_shared(batch) ? 1 : count,
                              [&](int, H* member) {
                                for (Offset done = 0; done < elements; done += run, wide += run) {
                                  convert(member + done / lines.columns * lines.row_stride +
                                              done % lines.columns * lines.column_stride,
                                          wide, run);
                                }
                              });
  }

  void multiply_round(Offset first, int count, float* scratch) const {
    const auto widen = [&](const Operand& halves, float* room) {
      const Operand floats = floats_like(halves, room);
      for_each_run(halves, floats, first, count, convert_run<H, float>);
      return floats;
    };
    OneThread pool;
    const Context alone{.thread_pool = &pool};
    const auto& [batch, a, b, c, alpha, beta] = problem_;
    float* const b_room = scratch + together_ * m_ * depth_;
    float* const c_room = b_room + together_ * depth_ * n_;
    for (int i = 0; i < c.rows; i += m_) {
      for (int j = 0; j < c.columns; j += n_) {
        const Operand result = c.block(i, j, smaller(m_, c.rows - i), smaller(n_, c.columns - j));
        MatmulProblem block{{count, 1, {count}},
                            {},
                            {},
                            beta.re != 0 ? widen(result, c_room) : floats_like(result, c_room),
                            alpha,
                            beta};
        int k = 0;
        do {
          const int layers = smaller(depth_, a.columns - k);
          block.a = widen(a.block(i, k, result.rows, layers), scratch);
          block.b = widen(b.block(k, j, layers, result.columns), b_room);
          multiply_(block, alone);
          block.beta = {1};
          k += layers;
        } while (k < a.columns);
        for_each_run(result, block.c, first, count, [](H* to, const float* from, Offset length) {
          convert_run(from, to, length);
        });
      }
    }
  }

  const MatmulProblem& problem_;
  Multiply multiply_;
  int m_, n_, depth_;  ///< Of a block.
  int together_;       ///< Members in a round.
};

}  // namespace manymat::MANYMAT_TARGET
