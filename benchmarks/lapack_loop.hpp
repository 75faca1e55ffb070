#pragma once

/// A loop over one library's Fortran BLAS and LAPACK.

#include <algorithm>
#include <array>
#include <vector>

#include "driver.hpp"

/// Declares the routines of one type under a library's names, and gathers them in `Lapack<T>`.
#define MANYMAT_LAPACK(T, prefix, form_q)                                                       \
  extern "C" {                                                                                  \
  void prefix##gemm_(Text, Text, Int, Int, Int, const T*, T*, Int, T*, Int, const T*, T*, Int); \
  void prefix##trsm_(Text, Text, Text, Text, Int, Int, const T*, T*, Int, T*, Int);             \
  void prefix##potrf_(Text, Int, T*, Int, int*);                                                \
  void prefix##getrf_(Int, Int, T*, Int, int*, int*);                                           \
  void prefix##getrs_(Text, Int, Int, T*, Int, int*, T*, Int, int*);                            \
  void prefix##potrs_(Text, Int, Int, T*, Int, T*, Int, int*);                                  \
  void prefix##gesv_(Int, Int, T*, Int, int*, T*, Int, int*);                                   \
  void prefix##posv_(Text, Int, Int, T*, Int, T*, Int, int*);                                   \
  void prefix##getri_(Int, T*, Int, int*, T*, Int, int*);                                       \
  void prefix##geqrf_(Int, Int, T*, Int, T*, T*, Int, int*);                                    \
  void prefix##form_q##_(Int, Int, Int, T*, Int, T*, T*, Int, int*);                            \
  }                                                                                             \
  template <>                                                                                   \
  struct Lapack<T> {                                                                            \
    static constexpr auto gemm = prefix##gemm_;                                                 \
    static constexpr auto trsm = prefix##trsm_;                                                 \
    static constexpr auto potrf = prefix##potrf_;                                               \
    static constexpr auto getrf = prefix##getrf_;                                               \
    static constexpr auto getrs = prefix##getrs_;                                               \
    static constexpr auto potrs = prefix##potrs_;                                               \
    static constexpr auto gesv = prefix##gesv_;                                                 \
    static constexpr auto posv = prefix##posv_;                                                 \
    static constexpr auto getri = prefix##getri_;                                               \
    static constexpr auto geqrf = prefix##geqrf_;                                               \
    static constexpr auto orgqr = prefix##form_q##_;                                            \
  }

namespace manymat::bench {

using Text = const char*;
using Int = const int*;

template <class T>
struct Lapack;

template <class T>
Run lapack_loop(const Task& task) {
  return in_a_loop<T>(task, [op = task.op, n = task.n, k = task.columns](const Member<T>& m) {
    using L = Lapack<T>;
    const T one = 1;
    const T zero = 0;
    if (op == Op::matmul)
      return L::gemm("N", "N", &n, &n, &n, &one, m.a, &n, m.b, &n, &zero, m.result, &n);
    if (op == Op::cholesky) return L::potrf("L", &n, m.result, &n, m.info);
    if (op == Op::lu) return L::getrf(&n, &n, m.result, &n, m.pivots, m.info);
    if (op == Op::trsm) return L::trsm("L", "L", "N", "N", &n, &n, &one, m.a, &n, m.result, &n);
    if (op == Op::lu_solve) return L::getrs("N", &n, &k, m.a, &n, m.pivots, m.result, &n, m.info);
    if (op == Op::cholesky_solve) return L::potrs("L", &n, &k, m.a, &n, m.result, &n, m.info);
    if (op == Op::solve) return L::gesv(&n, &k, m.second, &n, m.pivots, m.result, &n, m.info);
    if (op == Op::solve_pos) return L::posv("L", &n, &k, m.second, &n, m.result, &n, m.info);
    if (op == Op::det) {
      L::getrf(&n, &n, m.second, &n, m.pivots, m.info);
      T product = 1;
      for (int i = 0; i < n; ++i)
        product *= m.second[i * (n + 1)] * (m.pivots[i] == i + 1 ? one : -one);
      *m.result = product;
      return;
    }

    thread_local std::vector<T> scratch;
    const int size = 64 * n;
    scratch.resize(size + n);
    if (op == Op::inv) {
      L::getrf(&n, &n, m.result, &n, m.pivots, m.info);
      return L::getri(&n, m.result, &n, m.pivots, scratch.data(), &size, m.info);
    }
    T* const tau = op == Op::qr ? &scratch[size] : m.second;
    L::geqrf(&n, &n, m.result, &n, tau, scratch.data(), &size, m.info);
    if (op == Op::geqrf) return;
    std::copy_n(m.result, n * n, m.second);
    L::orgqr(&n, &n, &n, m.result, &n, tau, scratch.data(), &size, m.info);
  });
}

}  // namespace manymat::bench
