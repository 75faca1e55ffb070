#pragma once

/// QR and the uses of Q, left-looking: each strip of columns is read once, meets the reflectors
/// while it is in cache, and is written once.

#include "cpu/tiled/reflectors.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
class TiledQr {
 public:
  /// For `count` reflectors of `m` rows, and matrices of up to `columns`.
  TiledQr(ScratchPlan& plan, int m, int count, int columns)
      : m_(m),
        count_(count),
        reflectors_(plan, m, count),
        strip_(plan.take<T>(Offset{m} * smaller(rounded_up(columns, Tiles::run), Tiles::strip))) {}

  [[nodiscard]] const TiledReflectors<T>& reflectors() const { return reflectors_; }

  /// `r` receives `rows` of R, or of the packed form.
  void factor(Traffic& traffic, char* scratch, InputMatrix<T> a, int n, Matrix<T> r, int rows,
              bool wants_packed) const {
    for_each_strip(scratch, n, [&](int begin, int columns, Runs<T> runs) {
      const Matrix<T> strip = runs.elements();
      const int end = smaller(begin + columns, count_);
      load(traffic, a.from(0, begin), runs, columns);
      reflectors_.apply(traffic, scratch, 0, smaller(begin, count_), runs, Tiles::runs(columns));
      // A block also meets the finished columns that share a run with the next, so R waits here.
      T triangles[Tiles::strip * size];
      for (int first = begin; first < end; first += size) {
        const int j = first - begin;
        const int next = j + reflectors_.width(first);
        reflectors_.factor(traffic, scratch, first, strip.from(first, j),
                           {triangles + j * size, size, 1});
        if (next == columns) break;
        reflectors_.apply(traffic, scratch, first, first + 1, runs.from(0, next / Tiles::run),
                          Tiles::runs(columns) - next / Tiles::run);
      }
      const int kept = wants_packed ? m_ : end;
      for (int first = begin; first < end; first += size) {
        const int width = reflectors_.width(first);
        const Matrix<T> corner = strip.from(first, first - begin);
        if (wants_packed) {
          store_matrix(reflectors_.vectors(scratch, first), corner, m_ - first, width);
        } else {
          fill_matrix(corner, kept - first, width);
        }
        for (int i = 0; i < width; ++i) {
          for (int j = i; j < width; ++j)
            corner.set(i, j, triangles[(first - begin + i) * size + j]);
        }
      }
      store_matrix(strip, r.from(0, begin), kept, columns);
      fill_matrix(r.from(kept, begin), rows - kept, columns);
    });
  }

  /// The first `n` columns of Q.
  void form_q(Traffic& traffic, char* scratch, Matrix<T> q, int n) const {
    reflectors_.reverse(scratch);
    for_each_strip(scratch, n, [&](int begin, int columns, Runs<T> runs) {
      fill_matrix(runs.elements(), m_, static_cast<int>(runs.row_stride));
      for (int j = 0; j < columns; ++j) runs.elements().set(begin + j, j, one<T>());
      // A reflector leaves the identity's earlier columns alone.
      for (int first = rounded_up(smaller(begin + columns, count_), size) - size; first >= begin;
           first -= size) {
        const int left = (first - begin) / Tiles::run;
        reflectors_.apply(traffic, scratch, first, first + 1, runs.from(0, left),
                          Tiles::runs(columns) - left, true);
      }
      reflectors_.apply(traffic, scratch, 0, smaller(begin, count_), runs, Tiles::runs(columns),
                        true);
      store_matrix(runs.elements(), q.from(0, begin), m_, columns);
    });
  }

  /// x = Q^H c or Q c, for `n` columns.
  void apply_q(Traffic& traffic, char* scratch, InputMatrix<T> c, Matrix<T> x, int n,
               bool is_adjoint) const {
    if (!is_adjoint) reflectors_.reverse(scratch);
    for_each_strip(scratch, n, [&](int begin, int columns, Runs<T> runs) {
      load(traffic, c.from(0, begin), runs, columns);
      reflectors_.apply(traffic, scratch, 0, count_, runs, Tiles::runs(columns), !is_adjoint);
      store_matrix(runs.elements(), x.from(0, begin), m_, columns);
    });
  }

 private:
  using Tiles = Tiling<T>;
  static constexpr int size = TiledReflectors<T>::size;

  template <class Visit>
  void for_each_strip(char* scratch, int n, Visit visit) const {
    for (int begin = 0; begin < n; begin += Tiles::strip) {
      const int columns = smaller(Tiles::strip, n - begin);
      visit(begin, columns, Runs<T>{strip_.in(scratch), rounded_up(columns, Tiles::run)});
    }
  }

  void load(Traffic& traffic, InputMatrix<T> from, Runs<T> strip, int columns) const {
    traffic.pace(Offset{4} * Tiles::runs(columns) * m_);
    if (columns % Tiles::run != 0) strip.fill_column(columns / Tiles::run, m_);
    copy_matrix(from, strip.elements(), m_, columns);
  }

  int m_, count_;
  TiledReflectors<T> reflectors_;
  ScratchPlan::Array<T> strip_;
};

template <class T>
void run_tiled(const QrProblem& problem, const Work& work, const Context& context) {
  const Batch& batch = problem.batch;
  const int m = problem.a.rows;
  const int n = problem.a.columns;
  const bool wants_packed = problem.tau.data != nullptr;
  ScratchPlan plan;
  const TiledQr<T> qr(plan, m, smaller(m, n), larger(n, problem.q.columns));
  for_each_paced_member<T>(context, work, plan, [&](Traffic& traffic, Offset index, char* scratch) {
    qr.factor(traffic, scratch, input_member<T>(problem.a, batch, index), n,
              stored_member<T>(traffic.output(0), batch, index), problem.r.rows, wants_packed);
    if (traffic.output(1).data == nullptr) return;
    const auto second = stored_member<T>(traffic.output(1), batch, index);
    if (!wants_packed) return qr.form_q(traffic, scratch, second, problem.q.columns);
    for (int k = 0; k < smaller(m, n); ++k) second.set(0, k, qr.reflectors().tau(scratch, k));
  });
}

template <class T>
void run_tiled(const ApplyQProblem& problem, const Work& work, const Context& context) {
  const Batch& batch = problem.batch;
  ScratchPlan plan;
  const TiledQr<T> qr(plan, problem.x.rows, problem.tau.columns, problem.x.columns);
  for_each_paced_member<T>(context, work, plan, [&](Traffic& traffic, Offset index, char* scratch) {
    qr.reflectors().unpack(scratch, input_member<T>(problem.reflectors, batch, index),
                           input_member<T>(problem.tau, batch, index));
    qr.apply_q(traffic, scratch, input_member<T>(problem.c, batch, index),
               stored_member<T>(traffic.output(0), batch, index), problem.x.columns,
               problem.is_adjoint);
  });
}

}  // namespace manymat::MANYMAT_TARGET
