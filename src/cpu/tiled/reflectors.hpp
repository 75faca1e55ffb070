#pragma once

/// Blocks of as many reflectors as a tile has rows. V^H C is then one tile, which stays in
/// registers until it has been subtracted.

#include "algorithms/qr/reflector.hpp"
#include "cpu/tiled/copy.hpp"
#include "cpu/tiled/lanes.hpp"
#include "cpu/tiled/products.hpp"

namespace manymat::MANYMAT_TARGET {

/// The lanes of a pack as a team that shares one column.
struct PackTeam {
  template <class V>
  MANYMAT_INLINE static V sum(V x) {
    return across_lanes(x, [](V a, V b) { return a + b; });
  }
  template <class V>
  MANYMAT_INLINE static V max(V x) {
    return across_lanes(x, [](V a, V b) { return larger(a, b); });
  }
};

template <class T>
class TiledReflectors {
 public:
  static constexpr int size = Tiling<T>::height;
  /// For the reflectors of a block in the order of their use, v_r^H v_s below the diagonal, and on
  /// it the factor of v_r v_r^H.
  using Coupling = Tile<T, size, size>;

  TiledReflectors(ScratchPlan& plan, int m, int count)
      : m_(m),
        count_(count),
        pitch_(Tiles::pitch(m)),
        vectors_(plan.take<T>(rounded_up(count, size) * pitch_)),
        couplings_(plan.take<Coupling>(rounded_up(count, size) / size)) {}

  /// The block of reflector `first` from row `first` down, with its ones and zeros.
  [[nodiscard]] Matrix<T> vectors(char* scratch, int first) const {
    return {vectors_.in(scratch) + first * pitch_, 1, pitch_};
  }
  [[nodiscard]] int width(int first) const { return smaller(size, count_ - first); }
  [[nodiscard]] T tau(char* scratch, int k) const {
    return conjugate(coupling(scratch, k).at[k % size][k % size]);
  }

  /// Makes a block from the columns of `panel`, whose triangle of R goes to `r`.
  [[gnu::noinline]] void factor(Traffic& traffic, char* scratch, int first, Matrix<T> panel,
                                Matrix<T> r) const {
    const Runs<T> columns = load(scratch, first, as_input(panel));
    const int runs = Tiles::runs(m_ - first);
    const int count = width(first);
    Coupling& overlaps = coupling(scratch, first);
    for (int k = 0; k < count; ++k) {
      traffic.pace(Offset{3} * runs * size + 128);
      T* const column = columns.address(k, 0);
      for (int i = 0; i < k; ++i) r.set(i, k, column[i]);
      T head = column[k];
      clear_to_diagonal(column, k);
      auto reflector = reflect(columns.from(k, 0), runs, head);
      r.set(k, k, from_parts<T>(reflector.beta));
      for (int run = 0; run < runs; ++run) {
        columns.set(k, run, reflector.tail_factor * columns(k, run));
      }
      ElementPlace<T>(k).set(column, one<T>());
      project(columns, k, runs, overlaps.at[k]);
      overlaps.at[k][k] = conjugate(reflector.tau);
      for (int j = k + 1; j < count; ++j) {
        T factor = overlaps.at[k][j] * conjugate(reflector.tau);
        for (int run = 0; run < runs; ++run) {
          columns.set(j, run, subtract_product(columns(j, run), factor, columns(k, run)));
        }
      }
    }
  }

  /// Takes all blocks from LAPACK's packed form.
  void unpack(char* scratch, InputMatrix<T> packed, InputMatrix<T> tau) const {
    for (int first = 0; first < count_; first += size) {
      const Runs<T> columns = load(scratch, first, packed.from(first, first));
      Coupling& overlaps = coupling(scratch, first);
      for (int k = 0; k < width(first); ++k) {
        clear_to_diagonal(columns.address(k, 0), k);
        ElementPlace<T>(k).set(columns.address(k, 0), one<T>());
        project(columns, k, Tiles::runs(m_ - first), overlaps.at[k]);
        overlaps.at[k][k] = conjugate(tau(0, first + k));
      }
    }
  }

  /// Blocks are made to apply Q^H. After this they apply Q.
  void reverse(char* scratch) const {
    for (int first = 0; first < count_; first += size) {
      Coupling& overlaps = coupling(scratch, first);
      const Coupling forward = overlaps;
      for (int r = 0; r < size; ++r) {
        for (int s = 0; s <= r; ++s) {
          overlaps.at[r][s] = conjugate(forward.at[size - 1 - s][size - 1 - r]);
        }
      }
    }
  }

  /// Applies the blocks of reflectors [begin, end) to `runs` of c, from the last if `is_reversed`.
  void apply(Traffic& traffic, char* scratch, int begin, int end, Runs<T> c, int runs,
             bool is_reversed = false) const {
    const int span = rounded_up(end - begin, size);
    for_each_tile_of_runs(runs, Tiles::widest, [&](int j, int count) {
      for (int done = 0; done < span; done += size) {
        const int first = begin + (is_reversed ? span - size - done : done);
        Matrix<T> v = vectors(scratch, first);
        if (is_reversed) v = {v.address(0, size - 1), 1, -pitch_};
        Sizes<Tiles::widest>::with(count, [&](auto width) {
          apply_block<width>(traffic, v.data, v.column_stride, coupling(scratch, first),
                             c.from(first, j), m_ - first);
        });
      }
    });
  }

 private:
  using Tiles = Tiling<T>;
  using V = Pack<RealOf<T>>;

  [[nodiscard]] Coupling& coupling(char* scratch, int k) const {
    return couplings_.in(scratch)[k / size];
  }

  /// A short block is filled up with reflectors that do nothing.
  Runs<T> load(char* scratch, int first, InputMatrix<T> panel) const {
    const Matrix<T> block = vectors(scratch, first);
    const Runs<T> columns = runs_of(block.transposed());
    const int rows = m_ - first;
    columns.fill_column(Tiles::runs(rows) - 1, size);
    copy_matrix(panel, block, rows, width(first));
    if (width(first) < size) {
      fill_matrix(block.from(0, width(first)), rows, size - width(first));
      coupling(scratch, first) = {};
    }
    return columns;
  }

  MANYMAT_INLINE static void clear_to_diagonal(T* column, int k) {
    for (int i = 0; i <= k; i += Tiles::run) clear_before(column + i, k + 1 - i);
  }

  MANYMAT_INLINE static Reflector<T> reflect(Runs<T> tail, int runs, T head) {
    // To a norm, the parts of complex elements are so many real ones.
    using Wide = std::conditional_t<is_complex<T>, Complex<V>, V>;
    PackTeam team;
    auto wide = make_reflector(
        team, from_parts<Wide>(splat<V>(real_part(head)), splat<V>(imaginary_part(head))),
        [&](auto visit) MANYMAT_INLINE_LAMBDA {
          for (int run = 0; run < runs; ++run) visit(from_parts<Wide>(tail(0, run).first));
        },
        [&](V scale) MANYMAT_INLINE_LAMBDA {
          for (int run = 0; run < runs; ++run) tail.set(0, run, scale[0] * tail(0, run));
        });
    const auto narrow = [](Wide x) MANYMAT_INLINE_LAMBDA {
      return from_parts<T>(real_part(x)[0], imaginary_part(x)[0]);
    };
    return {wide.beta[0], narrow(wide.tau), narrow(wide.tail_factor)};
  }

  /// products[j] = v_k^H c_j, for each of the block's columns c.
  [[gnu::noinline]] static void project(Runs<T> columns, int k, int runs, T* products) {
    constexpr int parts = is_complex<T> ? 2 : 1;
    Tile<V, size, parts> sums{};
    for (int run = 0; run < runs; ++run) {
      // With v and with i v, a column's lanes add up to the two parts of the product.
      V left[parts] = {columns(k, run).first};
      if constexpr (is_complex<T>) left[1] = times_i(left[0]);
      sums.for_each([&](int j, int part) MANYMAT_INLINE_LAMBDA {
        sums.at[j][part] = add_product(sums.at[j][part], left[part], columns(j, run).first);
      });
    }
    MANYMAT_UNROLL
    for (int j = 0; j < size; ++j) {
      products[j] = from_parts<T>(sum_of_lanes(sums.at[j][0]), sum_of_lanes(sums.at[j][parts - 1]));
    }
  }

  template <int Width>
  [[gnu::noinline]] static void apply_block(Traffic& traffic, T* vectors, Offset pitch,
                                            const Coupling& overlaps, Runs<T> c, int rows) {
    const Matrix<T> v{vectors, 1, pitch};
    traffic.pace(Offset{2} * size * Width * rows);
    Tile<Run<T>, size, Width> w{};
    w.add(conjugated(v.transposed()), c, rows);
    // Each reflector meets c as the earlier ones left it.
    MANYMAT_UNROLL
    for (int s = 0; s < size; ++s) {
      MANYMAT_UNROLL
      for (int j = 0; j < Width; ++j) w.at[s][j] = overlaps.at[s][s] * w.at[s][j];
      w.for_each([&](int r, int j) MANYMAT_INLINE_LAMBDA {
        if (r > s) w.at[r][j] = subtract_product(w.at[r][j], overlaps.at[r][s], w.at[s][j]);
      });
    }
    for (int i = 0; i < rows; ++i) {
      // The imaginary parts of v have sums of their own, since i w would not fit in registers.
      auto row = Tile<Run<T>, 1, Width>::load(c.from(i, 0));
      V turned[Width] = {};
      w.for_each([&](int r, int j) MANYMAT_INLINE_LAMBDA {
        V& sum = row.at[0][j].first;
        sum = subtract_product(sum, splat<V>(real_part(v(i, r))), w.at[r][j].first);
        if constexpr (is_complex<T>) {
          turned[j] = add_product(turned[j], splat<V>(v(i, r).im), w.at[r][j].first);
        }
      });
      MANYMAT_UNROLL
      for (int j = 0; j < Width; ++j) {
        if constexpr (is_complex<T>) row.at[0][j].first -= times_i(turned[j]);
      }
      row.store(c.from(i, 0));
    }
  }

  int m_, count_;
  Offset pitch_;
  ScratchPlan::Array<T> vectors_;
  ScratchPlan::Array<Coupling> couplings_;
};

}  // namespace manymat::MANYMAT_TARGET
