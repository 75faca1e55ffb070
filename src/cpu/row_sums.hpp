#pragma once

/// A matrix times a vector, with SIMD along each sum, straight from the caller's memory.

#include "algorithms/matmul/scaling.hpp"
#include "algorithms/team.hpp"
#include "algorithms/tile.hpp"
#include "cpu/rounds.hpp"
#include "cpu/run.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
struct RowSums {
  using Real = RealOf<T>;

  const MatmulProblem& problem;
  ProductScaling<T> scaling;
  int slice = slice_for(problem.a.columns / Run<T>::elements);

  /// Shorter sums would spend their time adding up lanes.
  static bool suits(const MatmulProblem& problem) {
    return problem.c.columns == 1 && problem.a.column_stride == 1 && problem.b.row_stride == 1 &&
           problem.a.columns > std::max(largest_summed_apart, Run<T>::elements / 2);
  }

  void run(const Work& work, const Context& context) const {
    const Batch& batch = problem.batch;
    for_each_member(context, batch.count, work.cycles_per_member<T>(), 0, [&](Offset index, char*) {
      const auto a = stored_member<T>(problem.a, batch, index);
      const T* const b = problem.b.member<T>(batch, index);
      const auto c = stored_member<T>(problem.c, batch, index);
      Solo solo;
      Sizes<4>::for_each_tile(solo, 0, problem.c.rows, [&](int i, auto rows) MANYMAT_INLINE_LAMBDA {
        scaling.store(sum_rows<rows>(a.from(i, 0), b), c.from(i, 0));
      });
    });
  }

 private:
  static constexpr int largest_summed_apart = 4;
  static constexpr int parts = is_complex<T> ? 2 : 1;

  template <int Rows>
  [[nodiscard]] MANYMAT_INLINE Tile<T, Rows, 1> sum_rows(Matrix<T> a, const T* b) const {
    constexpr int step = Run<T>::elements;
    const int depth = problem.a.columns;
    // With conj(b) and with i conj(b), a's lanes add up to the two parts of the product.
    const bool conjugates_b = problem.a.conjugated == problem.b.conjugated;
    Tile<Pack<Real>, Rows, parts> sums{};
    const auto add = [&](int k, auto load) MANYMAT_INLINE_LAMBDA {
      Pack<Real> right[parts] = {load(b + k)};
      if constexpr (is_complex<T>) {
        if (conjugates_b) right[0] = negate_every_other<1>(right[0]);
        right[1] = times_i(right[0]);
      }
      sums.for_each([&](int i, int part) MANYMAT_INLINE_LAMBDA {
        sums.at[i][part] =
            add_product(sums.at[i][part], load(a.data + i * a.row_stride + k), right[part]);
      });
    };
    sums.sum_in_slices(depth, step * slice, [&](int k, int end) MANYMAT_INLINE_LAMBDA {
      for (; k + step <= end; k += step) add(k, load_unaligned<Pack<Real>>);
      if (k == end) return;
      const PackPrefix last((end - k) * static_cast<int>(sizeof(T)));
      add(k, [&](const T* from) MANYMAT_INLINE_LAMBDA {
        FloatPack x;
        last.load(x, from);
        return (Pack<Real>)x;
      });
    });
    return Tile<T, Rows, 1>::load([&](int i, int) MANYMAT_INLINE_LAMBDA {
      const T sum = from_parts<T>(sum_of_lanes(sums.at[i][0]), sum_of_lanes(sums.at[i][parts - 1]));
      return with_lazy_signs(sum, problem.a.conjugated, problem.a.negated != problem.b.negated);
    });
  }
};

}  // namespace manymat::MANYMAT_TARGET
