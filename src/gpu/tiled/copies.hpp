#pragma once

/// Copies to and from device memory, by a whole block.

#include "algorithms/unrolled.hpp"
#include "gpu/tiled/views.hpp"

namespace manymat::MANYMAT_TARGET {

/// Calls `visit(place, i, j)` for each entry of `a`, with neighbouring lanes along its lines.
template <class View, class Visit>
MANYMAT_KERNEL_CODE void for_each_entry(View a, int rows, int columns, Visit visit) {
  const auto walk = [](View lines, int count, int length, auto visit_place) MANYMAT_INLINE_LAMBDA {
    const int shift = length <= 16 ? 4 : 5;
    MANYMAT_NO_UNROLL
    for (int k = thread_index() & ((1 << shift) - 1); k < length; k += 1 << shift) {
      const auto top = lines.right(k);
      MANYMAT_UNROLL_DEPTH
      for (int line = thread_index() >> shift; line < count; line += block_size() >> shift) {
        visit_place(top.down(line), line, k);
      }
    }
  };
  if (a.has_row_lines()) return walk(a, rows, columns, visit);
  walk(a.transposed(), columns, rows,
       [&](View place, int j, int i) MANYMAT_INLINE_LAMBDA { visit(place, i, j); });
}

/// to(i, j) = value(i, j). The caller syncs.
template <class View, class Value>
MANYMAT_KERNEL_CODE void spread(View to, int rows, int columns, Value value) {
  for_each_entry(to, rows, columns,
                 [&](View place, int i, int j) MANYMAT_INLINE_LAMBDA { place.put(value(i, j)); });
}

/// `spread` from device memory, with many loads in flight.
template <class T>
MANYMAT_KERNEL_CODE void copy_member(DeviceView<T> from, DeviceView<T> to, int rows, int columns) {
  constexpr int held = 128 / sizeof(T);
  const bool by_rows = to.has_row_lines();
  // A patch of 4 x 8 suits both sides of a transposing copy.
  const int shift = from.has_row_lines() == by_rows ? 5 : 3;
  const int down = block_size() >> shift;
  const int count = by_rows ? rows : columns;
  MANYMAT_NO_UNROLL
  for (int first = thread_index() >> shift; first < count; first += held * down) {
    MANYMAT_NO_UNROLL
    for (int k = thread_index() & ((1 << shift) - 1); k < (by_rows ? columns : rows);
         k += 1 << shift) {
      const auto source = (by_rows ? from : from.transposed()).right(k);
      const auto target = (by_rows ? to : to.transposed()).right(k);
      T values[held];
      MANYMAT_UNROLL
      for (int each = 0; each < held; ++each) {
        values[each] = source.down(smaller(first + each * down, count - 1)).get();
      }
      MANYMAT_UNROLL
      for (int each = 0; each < held; ++each) {
        const int line = first + each * down;
        const auto place = target.down(line);
        if (line < count) place.put(values[each]);
      }
    }
  }
}

struct alignas(8) RowMove {
  int from, to;
};

/// How many rows `move_rows` can take for each thread.
template <class T>
inline constexpr int moved_rows = sizeof(T) == 16 ? 16 : 32;

/// Makes `count` moves at once, in some `columns`. The two views may be one.
/// The caller syncs.
template <class T>
MANYMAT_RARE_KERNEL_CODE void move_rows(DeviceView<T> from, DeviceView<T> to, const RowMove* moves,
                                        int count, int columns) {
  constexpr int held = moved_rows<T>;
  const bool by_rows = to.has_row_lines();
  const int least_down = larger((count + held - 1) / held, by_rows ? 1 : 8);
  const int across = wave_uniform(smaller(block_size() / least_down, columns));
  const int down = block_size() / across;
  const int turns = wave_uniform((count - 1) / (4 * down) + 1);
  const int own_move = by_rows ? thread_index() / across : thread_index() % down;
  const int own_column = by_rows ? thread_index() % across : thread_index() / down;
  MANYMAT_NO_UNROLL
  for (int first = 0; first < columns; first += across) {
    // Threads and turns that are left over repeat the last move or column.
    const int j = smaller(first + smaller(own_column, across - 1), columns - 1);
    const auto source = from.right(j);
    const auto target = to.right(j);
    const auto move = [&](int each) MANYMAT_INLINE_LAMBDA {
      return moves[smaller(own_move + each * down, count - 1)];
    };
    T values[held];
    unrolled<held / 4>(turns, [&](auto turn) MANYMAT_INLINE_LAMBDA {
      MANYMAT_UNROLL
      for (int k = 4 * turn; k < 4 * turn + 4; ++k) values[k] = source.down(move(k).from).raw();
    });
    block_sync();
    unrolled<held / 4>(turns, [&](auto turn) MANYMAT_INLINE_LAMBDA {
      MANYMAT_UNROLL
      for (int k = 4 * turn; k < 4 * turn + 4; ++k)
        target.down(move(k).to).put(from.finished(values[k]));
    });
  }
}

}  // namespace manymat::MANYMAT_TARGET
