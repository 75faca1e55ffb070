#pragma once

/// A tile in the registers of one wave, and all that the tiled algorithms do to it. Operands come
/// straight from where they are, so that no shared memory limits how many waves hide the wait.

#include "algorithms/cholesky/pivot.hpp"
#include "algorithms/scaling.hpp"
#include "algorithms/unrolled.hpp"
#include "gpu/tiled/atom.hpp"
#include "gpu/tiled/copies.hpp"
#include "gpu/tiled/panels.hpp"

namespace manymat::MANYMAT_TARGET {

/// Has a row for each lane, or with a `Down` of 2 for every other. Entries past `rows` and
/// `columns` repeat the last ones when they are read, and are not written.
template <class T, int Down = Atom::terms, int Width = panel_width<T>>
class WaveTile {
 public:
  using V = Sum<T>;

  MANYMAT_KERNEL_CODE static int height() { return Down * Atom::groups(); }

  MANYMAT_KERNEL_CODE WaveTile(int rows, int columns)
      : rows_(smaller(rows, height())), columns_(smaller(columns, Width)) {}

  /// tile += a b^T
  template <class A, class B>
  MANYMAT_KERNEL_CODE void add(A a, B b, int depth) {
    A lefts[Down];
    B rights[b_count];
    MANYMAT_UNROLL
    for (int i = 0; i < Down; ++i) lefts[i] = a.down(smaller(row(i), rows_ - 1));
    for_each_b([&](int j, int column)
                   MANYMAT_INLINE_LAMBDA { rights[j] = b.down(smaller(column, columns_ - 1)); });
    if (depth == 0) return;
    const auto term_at = [&](int first) MANYMAT_INLINE_LAMBDA {
      return smaller(first + Atom::term(), depth - 1);
    };
    const auto fetch_stretch = [&](int first) MANYMAT_INLINE_LAMBDA {
      if (first >= depth) return;
      const int k = smaller(first + fetched_column(), depth - 1);
      for_each_term(lefts, rights, k, Terms{}, [](auto place, T) MANYMAT_INLINE_LAMBDA {
        place.fetch();
        return T{};
      });
    };
    const auto load = [&](int first) MANYMAT_INLINE_LAMBDA {
      return for_each_term(lefts, rights, term_at(first), Terms{},
                           [](auto place, T) MANYMAT_INLINE_LAMBDA { return place.raw(); });
    };
    const auto finish = [&](int first, Terms raw) MANYMAT_INLINE_LAMBDA {
      return for_each_term(lefts, rights, first + Atom::term(), raw,
                           [](auto place, T x) MANYMAT_INLINE_LAMBDA { return place.finished(x); });
    };

    // Operands are a stretch ahead in the cache, and a step ahead in registers.
    fetch_stretch(0);
    Terms next = load(0);
    int first = 0;
    MANYMAT_UNROLL_SHUFFLES
    for (; first + Atom::terms < depth; first += Atom::terms) {
      if (first % stretch == 0) fetch_stretch(first + stretch);
      Terms terms = finish(first, next);
      next = load(first + Atom::terms);
      multiply(terms);
    }
    Terms terms = finish(first, next);
    if (first + Atom::term() >= depth) terms = {};
    multiply(terms);
  }

  /// tile = c - tile. The sum was made apart, so that its terms are not rounded to c's precision.
  template <class C>
  MANYMAT_KERNEL_CODE void subtract_from(C c) {
    MANYMAT_UNROLL
    for (int i = 0; i < Down; ++i) {
      const C line = c.down(smaller(row(i), rows_ - 1));
      MANYMAT_UNROLL
      for (int slot = 0; slot < slots; ++slot) {
        T entry = line.right(smaller(column_of(slot), columns_ - 1)).get();
        at_[i][slot] = converted<V>(entry) - at_[i][slot];
      }
    }
  }

  /// Starts to fetch this tile's part of a matrix in device memory.
  MANYMAT_KERNEL_CODE void fetch(DeviceView<T> c) const {
    MANYMAT_UNROLL
    for (int first = 0; first < Width; first += stretch) {
      const auto column = c.right(smaller(first + fetched_column(), columns_ - 1));
      MANYMAT_UNROLL
      for (int i = 0; i < Down; ++i) column.down(smaller(row(i), rows_ - 1)).fetch();
    }
  }

  /// With `is_lower`, zeros take the place of what is above the diagonal.
  template <class To>
  MANYMAT_KERNEL_CODE void store(To to, bool is_lower = false) const {
    MANYMAT_UNROLL
    for (int i = 0; i < Down; ++i) {
      const To line = to.down(row(i)).right(Atom::term());
      const int room = row(i) < rows_ ? columns_ - Atom::term() : 0;
      MANYMAT_UNROLL
      for (int slot = 0; slot < slots; ++slot) {
        T value = select(is_lower && column_of(slot) > row(i), T{}, converted<T>(at_[i][slot]));
        const To place = line.right(Atom::terms * slot);
        if (Atom::terms * slot < room) place.put(value);
      }
    }
  }

  /// tile = tile L^-T by substitution, four columns at a time. `divisor_of(L(j, j))` stands for
  /// each diagonal entry.
  template <class L, class DivisorOf>
  MANYMAT_KERNEL_CODE void substitute(L lower, DivisorOf divisor_of) {
    TrianglePart next = part_of(lower, 0);
    unrolled<slots>(used_slots(), [&](auto slot) MANYMAT_INLINE_LAMBDA {
      TrianglePart part = next;
      if (slot + 1 < slots) next = part_of(lower, slot + 1);
      Divisor<V> divisor = divisor_of(converted<V>(part.diagonal));
      V solved[Down];
      MANYMAT_UNROLL
      for (int i = 0; i < Down; ++i) {
        V& entry = at_[i][slot];
        MANYMAT_UNROLL
        for (int t = 0; t + 1 < Atom::terms; ++t) {
          V x = Atom::from_lane(divisor.divide(entry), Atom::group(), t);
          if (Atom::term() > t) entry = subtract_product(entry, x, converted<V>(part.left[t]));
        }
        solved[i] = entry = divisor.divide(entry);
      }
      V below[b_count];
      MANYMAT_UNROLL
      for (int j = 0; j < b_count; ++j) below[j] = flipped(converted<V>(part.below[j]));
      if (slot + 1 < used_slots()) Atom::multiply(at_, solved, below, slot + 1);
    });
  }

  /// Cholesky's factorisation of a tile that starts on the diagonal, at step `first`. What is above
  /// the diagonal has no effect.
  MANYMAT_KERNEL_CODE void factor(int first, int& info) {
    unrolled<slots>(used_slots(), [&](auto slot) MANYMAT_INLINE_LAMBDA {
      const int start = Atom::terms * slot;
      const int top = start / Atom::groups();
      const int top_group = start % Atom::groups();
      MANYMAT_NO_UNROLL
      for (int t = 0; t < smaller(Atom::terms, columns_ - start); ++t) {
        V right = Atom::from_lane(at_[top][slot], top_group + Atom::term(), t);
        V left[Down];
        MANYMAT_UNROLL
        for (int i = 0; i < Down; ++i) {
          if (i >= top) left[i] = Atom::from_lane(at_[i][slot], Atom::group(), t);
        }
        const auto [root, inverse] = cholesky_pivot(
            Atom::from_lane(real_part(at_[top][slot]), top_group + t, t), first + start + t, info);
        right = conjugate(right * inverse);
        MANYMAT_UNROLL
        for (int i = 0; i < Down; ++i) {
          if (i < top) continue;
          left[i] = left[i] * inverse;
          if (Atom::term() > t) at_[i][slot] = subtract_product(at_[i][slot], left[i], right);
          if (Atom::term() == t) at_[i][slot] = left[i];
        }
        if (Atom::term() == t && Atom::group() == top_group + t) {
          at_[top][slot] = from_parts<V>(root);
        }
      }
      if (slot + 1 >= used_slots()) return;
      V columns[Down];
      V below[b_count] = {};
      MANYMAT_UNROLL
      for (int i = 0; i < Down; ++i) columns[i] = at_[i][slot];
      for_each_b([&](int j, int) MANYMAT_INLINE_LAMBDA {
        if ((j + 1) * Atom::groups() <= start + Atom::terms) return;
        below[j] =
            flipped(Atom::from_lane(columns[j], Atom::b_column(), Atom::term()), sign_bit, 0);
      });
      Atom::multiply(at_, columns, below, slot + 1);
    });
  }

 private:
  static constexpr int slots = Width / Atom::terms;
  static constexpr int b_count = Width / Atom::fewest_groups;

  static constexpr int per_fetch = prefetch_bytes / sizeof(T);
  /// The columns that a wave fetches at once.
  static constexpr int stretch = Atom::terms * per_fetch;

  struct Terms {
    T left[Down], right[b_count];
  };

  /// What a lane needs of a triangle for one slot.
  struct TrianglePart {
    T diagonal, left[Atom::terms - 1], below[b_count];
  };

  MANYMAT_KERNEL_CODE static int row(int i) { return Atom::group() + i * Atom::groups(); }
  MANYMAT_KERNEL_CODE static int column_of(int slot) { return Atom::terms * slot + Atom::term(); }
  /// Within a stretch. The lanes cover it whichever way the lines of a matrix run.
  MANYMAT_KERNEL_CODE static int fetched_column() {
    return Atom::term() * per_fetch + Atom::group() % per_fetch;
  }
  [[nodiscard]] MANYMAT_KERNEL_CODE int used_slots() const {
    return smaller((columns_ + Atom::terms - 1) / Atom::terms, slots);
  }

  template <class Visit>
  MANYMAT_KERNEL_CODE static void for_each_b(Visit visit) {
    MANYMAT_UNROLL
    for (int j = 0; j < b_count; ++j) {
      if (j * Atom::groups() < Width) visit(j, j * Atom::groups() + Atom::b_column());
    }
  }

  /// Replaces each of this lane's `terms`, of column k, by `visit(place, term)`.
  template <class A, class B, class Visit>
  MANYMAT_KERNEL_CODE static Terms for_each_term(const A (&a)[Down], const B (&b)[b_count], int k,
                                                 Terms terms, Visit visit) {
    MANYMAT_UNROLL
    for (int i = 0; i < Down; ++i) terms.left[i] = visit(a[i].right(k), terms.left[i]);
    for_each_b([&](int j, int) MANYMAT_INLINE_LAMBDA {
      terms.right[j] = visit(b[j].right(k), terms.right[j]);
    });
    return terms;
  }

  MANYMAT_KERNEL_CODE void multiply(const Terms& terms) {
    V left[Down];
    V right[b_count];
    MANYMAT_UNROLL
    for (int i = 0; i < Down; ++i) left[i] = converted<V>(terms.left[i]);
    MANYMAT_UNROLL
    for (int j = 0; j < b_count; ++j) right[j] = converted<V>(terms.right[j]);
    Atom::multiply(at_, left, right);
  }

  /// What a lane reads from outside the triangle reaches only entries that are not kept.
  template <class L>
  [[nodiscard]] MANYMAT_KERNEL_CODE TrianglePart part_of(L lower, int slot) const {
    const int last = columns_ - 1;
    const int own = smaller(column_of(slot), last);
    const L line = lower.down(own);
    const L column = lower.right(own);
    TrianglePart part{line.right(own).get(), {}, {}};
    MANYMAT_UNROLL
    for (int t = 0; t + 1 < Atom::terms; ++t) {
      part.left[t] = line.right(smaller(Atom::terms * slot + t, own)).get();
    }
    for_each_b([&](int j, int i) MANYMAT_INLINE_LAMBDA {
      if ((j + 1) * Atom::groups() > Atom::terms * (slot + 1)) {
        part.below[j] = column.down(smaller(i, last)).get();
      }
    });
    return part;
  }

  V at_[Down][slots] = {};
  int rows_, columns_;
};

}  // namespace manymat::MANYMAT_TARGET
