#pragma once

/// Products with few results and many terms for each: lanes share the terms of one sum, and read
/// them straight from device memory.

#include "algorithms/matmul/scaling.hpp"
#include "algorithms/tile.hpp"
#include "gpu/unstaged.hpp"
#include "routing/on_chip.hpp"

namespace manymat::MANYMAT_TARGET {

/// Lanes are neighbours along the sum, so that is how the larger operand must lie in memory.
inline bool suits_long_sums(const MatmulProblem& problem, bool is_on_chip) {
  const auto& [batch, a, b, c, alpha, beta] = problem;
  if (a.columns < (!is_on_chip ? 48 : c.elements() == 1 ? 64 : 256)) return false;
  if (c.elements() <= most_long_sums) return true;
  return (c.columns == 1 && a.lines_are_rows()) || (c.rows == 1 && !b.lines_are_rows());
}

template <class T>
struct LongSums {
  static constexpr int max_threads = BlockTeam::max_threads;
  /// Loads in flight in each lane, of each operand.
  static constexpr int ways = sizeof(T) == 16 ? 2 : sizeof(T) == 8 ? 4 : 8;
  using Sum = SumOf<T>;

  MatmulProblem problem;
  ProductScaling<Sum> scaling;
  int lanes;  ///< Of a team: up to 32, or the block.
  int slice;
  Offset sums_per_member, sums;

  MANYMAT_KERNEL_CODE void operator()() const {
    const int teams = block_size() / lanes;
    const int rank = thread_index() & (lanes - 1);
    // A team past the end repeats the last sum, since every lane takes part in a shuffle.
    for (Offset first = Offset{block_index()} * teams; first < sums;
         first += Offset{grid_size()} * teams) {
      const Offset own = first + thread_index() / lanes;
      const Offset number = smaller(own, sums - 1);
      const Offset index = sums_per_member == 1 ? number : number / sums_per_member;
      const auto place = static_cast<int>(number - index * sums_per_member);
      const int i = problem.c.columns == 1 ? place : place / problem.c.columns;
      const int j = place - i * problem.c.columns;
      Sum sum = add_terms(stored_member<T>(problem.a, problem.batch, index).from(i, 0),
                          stored_member<T>(problem.b, problem.batch, index).from(0, j), rank);
      sum = lanes > 32 ? BlockTeam::sum(sum) : BlockTeam::sum_within(lanes, sum);
      if (rank == 0 && own < sums) {
        scaling.store(Tile<Sum, 1, 1>{{{sum}}},
                      Rounding{stored_member<T>(problem.c, problem.batch, index).address(i, j)});
      }
    }
  }

 private:
  struct Rounding {
    T* element;

    MANYMAT_KERNEL_CODE Sum operator()(int /*i*/, int /*j*/) const { return widened(*element); }
    MANYMAT_KERNEL_CODE void set(int /*i*/, int /*j*/, Sum x) const { *element = rounded_to<T>(x); }
  };

  [[nodiscard]] MANYMAT_KERNEL_CODE Sum add_terms(Matrix<T> a, Matrix<T> b, int rank) const {
    const bool conjugates_a = problem.a.conjugated != problem.b.conjugated;
    const Offset a_step = lanes * a.column_stride;
    const Offset b_step = lanes * b.row_stride;
    Tile<Sum, 1, ways> parts{};
    parts.sum_in_slices(
        problem.a.columns, lanes * ways * slice, [&](int begin, int end) MANYMAT_INLINE_LAMBDA {
          Offset left = (begin + rank) * a.column_stride;
          Offset right = (begin + rank) * b.row_stride;
          MANYMAT_NO_UNROLL
          for (int k = begin + rank; k < end; k += lanes * ways) {
            T x[ways] = {};
            T y[ways] = {};
            MANYMAT_UNROLL
            for (int way = 0; way < ways; ++way, left += a_step, right += b_step) {
              if (k + way * lanes >= end) continue;
              x[way] = a.data[left];
              y[way] = b.data[right];
            }
            parts.for_each([&](int, int way) MANYMAT_INLINE_LAMBDA {
              parts.at[0][way] = add_product(parts.at[0][way],
                                             with_lazy_signs(widened(x[way]), conjugates_a, false),
                                             widened(y[way]));
            });
          }
        });
    Sum sum = parts.at[0][0];
    MANYMAT_UNROLL
    for (int way = 1; way < ways; ++way) sum = sum + parts.at[0][way];
    return with_lazy_signs(sum, problem.b.conjugated, problem.a.negated != problem.b.negated);
  }
};

/// The size of a team follows from the shape alone, since it fixes the order of the sum.
template <class T>
void run_long_sums(const MatmulProblem& problem, const Context& context) {
  constexpr int threads = LongSums<T>::max_threads;
  const int depth = problem.a.columns;
  const int lanes = depth >= 8192 ? threads : depth >= 512 ? 32 : depth >= 128 ? 16 : 8;
  const Offset sums = problem.batch.count * problem.c.elements();
  const Offset blocks = (sums - 1) / (threads / lanes) + 1;
  launch(LongSums<T>{problem, ProductScaling<SumOf<T>>::of(problem), lanes,
                     slice_for(depth / lanes / LongSums<T>::ways), problem.c.elements(), sums},
         {static_cast<int>(std::min<Offset>(blocks, most_grid_blocks)), threads,
          BlockTeam::shared_bytes},
         context);
}

}  // namespace manymat::MANYMAT_TARGET
