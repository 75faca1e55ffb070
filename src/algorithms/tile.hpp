#pragma once

/// A small block of a matrix in one lane's registers, and the product that updates it.

#include "algorithms/complex.hpp"

namespace manymat::MANYMAT_TARGET {

inline constexpr int terms_per_slice = 32;

/// The error of a long sum is least with as many slices as terms in each.
inline int slice_for(int terms) {
  return terms <= terms_per_slice * terms_per_slice ? terms_per_slice
                                                    : static_cast<int>(std::sqrt(terms));
}

template <class V, int Rows, int Columns>
struct Tile {
  V at[Rows][Columns];

  /// Calls `visit(i, j)` for every element, unrolled.
  template <class Visit>
  MANYMAT_KERNEL_CODE static void for_each(Visit visit) {
    MANYMAT_UNROLL
    for (int i = 0; i < Rows; ++i) {
      MANYMAT_UNROLL
      for (int j = 0; j < Columns; ++j) visit(i, j);
    }
  }

  template <class View>
  MANYMAT_KERNEL_CODE static Tile load(View a) {
    Tile tile;
    for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA { tile.at[i][j] = a(i, j); });
    return tile;
  }

  template <class View>
  MANYMAT_KERNEL_CODE void store(View a) const {
    for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA { a.set(i, j, at[i][j]); });
  }

  /// tile += a b, for a of Rows x depth and b of depth x Columns.
  template <class A, class B>
  MANYMAT_KERNEL_CODE void add(A a, B b, int depth) {
    accumulate<false>(a, b, depth);
  }

  /// Calls `add_terms(begin, end)`, which adds to this tile, for slices of `count` terms, and sums
  /// the slices apart. One long sum would lose accuracy in proportion to its length.
  template <class AddTerms>
  MANYMAT_KERNEL_CODE void sum_in_slices(int count, int slice, AddTerms add_terms) {
    Tile earlier;
    for (int begin = 0; begin == 0 || begin < count; begin += slice) {
      add_terms(begin, smaller(begin + slice, count));
      if (count <= slice) [[likely]] {
        return;
      }
      for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA {
        earlier.at[i][j] = begin == 0 ? at[i][j] : earlier.at[i][j] + at[i][j];
        at[i][j] = V{};
      });
    }
    *this = earlier;
  }

  /// tile += a b, for a depth that may be long.
  template <class A, class B>
  MANYMAT_KERNEL_CODE void add_in_slices(A a, B b, int depth) {
    sum_in_slices(depth, terms_per_slice, [&](int begin, int end) MANYMAT_INLINE_LAMBDA {
      add(a.from(0, begin), b.from(begin, 0), end - begin);
    });
  }

  /// tile -= a b
  template <class A, class B>
  MANYMAT_KERNEL_CODE void subtract(A a, B b, int depth) {
    accumulate<true>(a, b, depth);
  }

 private:
  template <bool Subtract, class A, class B>
  MANYMAT_KERNEL_CODE void accumulate(A a, B b, int depth) {
    MANYMAT_UNROLL_DEPTH
    for (int k = 0; k < depth; ++k) {
      V right[Columns];
      MANYMAT_UNROLL
      for (int j = 0; j < Columns; ++j) right[j] = b(k, j);
      MANYMAT_UNROLL
      for (int i = 0; i < Rows; ++i) {
        auto left = a(i, k);
        MANYMAT_UNROLL
        for (int j = 0; j < Columns; ++j) {
          if constexpr (Subtract) {
            at[i][j] = subtract_product(at[i][j], left, right[j]);
          } else {
            at[i][j] = add_product(at[i][j], left, right[j]);
          }
        }
      }
    }
  }
};

/// Turns a run-time size, from 1 to `Largest`, into a compile-time one.
template <int Largest, class Shortfalls = std::make_integer_sequence<int, Largest>>
struct Sizes;

template <int Largest, int... Short>
struct Sizes<Largest, std::integer_sequence<int, Short...>> {
  /// Calls `visit(Constant<min(size, Largest)>)`, for a positive size.
  template <class Visit>
  MANYMAT_KERNEL_CODE static void with(int size, Visit visit) {
    static_cast<void>(((fits<Short>(size) && (visit(Constant<Largest - Short>{}), true)) || ...));
  }

  /// Calls `visit(first, size)` for tiles that cover [begin, end), shared among the team.
  template <class Team, class Visit>
  MANYMAT_KERNEL_CODE static void for_each_tile(Team& team, int begin, int end, Visit visit) {
    for (int first = begin + team.rank() * Largest; first < end; first += team.size() * Largest) {
      with(end - first, [&](auto size) MANYMAT_INLINE_LAMBDA { visit(first, size); });
    }
  }

  /// Calls `visit(first, size)` for the blocks of [0, n) in order. The short block comes first,
  /// where a left-looking algorithm has nothing to its left, so all products run on full tiles.
  template <class Visit>
  MANYMAT_KERNEL_CODE static void for_each_block(int n, Visit visit) {
    for (int first = 0, size = (n - 1) % Largest + 1; first < n; first += size, size = Largest) {
      with(size, [&](auto fixed) MANYMAT_INLINE_LAMBDA { visit(first, fixed); });
    }
  }

 private:
  template <int Shortfall>
  MANYMAT_KERNEL_CODE static bool fits(int size) {
    return Shortfall == Largest - 1 || size >= Largest - Shortfall;
  }
};

}  // namespace manymat::MANYMAT_TARGET
