#pragma once

/// OpenBLAS from the scipy-openblas32 wheel, by element type.

#include <complex>

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <cblas.h>
#include <lapacke.h>

#include "manymat/view.hpp"

namespace manymat::test::openblas {

template <class T>
struct Routines;

#define MANYMAT_ROUTINES(T, letter, form_q, apply_q)               \
  template <>                                                      \
  struct Routines<T> {                                             \
    static constexpr auto gemm = scipy_cblas_##letter##gemm;       \
    static constexpr auto trsm = scipy_cblas_##letter##trsm;       \
    static constexpr auto potrf = scipy_LAPACKE_##letter##potrf;   \
    static constexpr auto getrf2 = scipy_LAPACKE_##letter##getrf2; \
    static constexpr auto getrs = scipy_LAPACKE_##letter##getrs;   \
    static constexpr auto getri = scipy_LAPACKE_##letter##getri;   \
    static constexpr auto potrs = scipy_LAPACKE_##letter##potrs;   \
    static constexpr auto ormqr = scipy_LAPACKE_##letter##apply_q; \
    static constexpr auto geqrf = scipy_LAPACKE_##letter##geqrf;   \
    static constexpr auto orgqr = scipy_LAPACKE_##letter##form_q;  \
  }

MANYMAT_ROUTINES(float, s, orgqr, ormqr);
MANYMAT_ROUTINES(double, d, orgqr, ormqr);
MANYMAT_ROUTINES(std::complex<float>, c, ungqr, unmqr);
MANYMAT_ROUTINES(std::complex<double>, z, ungqr, unmqr);

/// CBLAS takes a real alpha by value and a complex one by address.
template <class T>
auto scalar(const T& x) {
  if constexpr (std::is_floating_point_v<T>) {
    return x;
  } else {
    return &x;
  }
}

template <class Visit>
void with_type(DataType type, Visit visit) {
  if (type == DataType::float32) visit(float{});
  if (type == DataType::float64) visit(double{});
  if (type == DataType::complex64) visit(std::complex<float>{});
  if (type == DataType::complex128) visit(std::complex<double>{});
}

}  // namespace manymat::test::openblas
