#pragma once

#include "gpu/elimination.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T, class Class>
struct ResidentInverse {
  static constexpr int max_threads = resident_threads;
  static constexpr int size = Class::size;

  StagedBatch staged;
  SharedTile<T> tile;
  Transfer<T> a, inverse;
  Operand info;
  int pivot_rows_offset;

  MANYMAT_KERNEL_CODE void operator()() const {
    staged.load(a);
    MANYMAT_NO_UNROLL
    for (int turn = 0; turn < Class::turns; ++turn) invert_member(member_of_turn<Class>(turn));
    staged.store(inverse);
  }

 private:
  MANYMAT_KERNEL_CODE void invert_member(int member) const {
    const typename Class::Team team;
    const auto matrix = tile[member];
    EliminationOf<T, Class> work(team, size);
    load_square(team, work.rows, matrix, size);
    work.start(true);
    PivotRows<Class> columns(pivot_rows_offset);
    columns.for_each_step(size, [&](int k) MANYMAT_INLINE_LAMBDA {
      columns.set_pivot_row(k, work.invert_column(k));
    });
    const int failure =
        work.first_failure([](T x) MANYMAT_INLINE_LAMBDA { return magnitude(x) == 0; });
    if (team.rank() == 0) staged.write_info(info, member, failure);

    Divisor<T> divisors[Class::slots];
    work.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
      divisors[slot] = Divisor<T>::of(work.pivots[slot], [](bool) {});
      divisors[slot].inverse = select(failure != 0, not_a_number<T>(), divisors[slot].inverse);
    });
    MANYMAT_UNROLL
    for (int j = 0; j < size; ++j) {
      const auto column = matrix.from(0, columns.pivot_row(j));
      work.for_each_row([&](int slot, int) MANYMAT_INLINE_LAMBDA {
        if (work.steps[slot] != work.absent) {
          column.set(work.steps[slot], 0, divisors[slot].divide(work.rows[slot][j]));
        }
      });
    }
  }
};

template <class T, class Class>
void run_resident_inverse(const SystemProblem& problem, const Context& context) {
  const Batch& batch = problem.batch;
  auto tile = SharedTile<T>::like(problem.x);
  int pivot_rows_offset = 0;
  const auto [members, threads, shared_bytes] = shape_resident_block_with<Class>(
      query_limits(context.device.index), [&](int start, int count) {
        pivot_rows_offset = place_tiles(start, count, tile);
        return pivot_rows_offset + count * PivotRows<Class>::bytes;
      });
  const ResidentInverse<T, Class> kernel{{batch, 0, members},
                                         tile,
                                         {problem.a, batch, tile, members},
                                         {problem.x, batch, tile, members},
                                         problem.info,
                                         pivot_rows_offset};
  launch_staged(kernel, threads, shared_bytes, context);
}

}  // namespace manymat::MANYMAT_TARGET
