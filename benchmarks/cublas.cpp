#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <array>
#include <memory>
#include <vector>

#include "driver.hpp"

namespace manymat::bench {
namespace {

template <class T>
struct Vendor;

#define MANYMAT_VENDOR(T, CudaType, letter)                          \
  template <>                                                        \
  struct Vendor<T> {                                                 \
    using Element = CudaType;                                        \
    static constexpr auto gemm = cublas##letter##gemmStridedBatched; \
    static constexpr auto trsm = cublas##letter##trsmBatched;        \
    static constexpr auto getrf = cublas##letter##getrfBatched;      \
    static constexpr auto getrs = cublas##letter##getrsBatched;      \
    static constexpr auto getri = cublas##letter##getriBatched;      \
    static constexpr auto matinv = cublas##letter##matinvBatched;    \
    static constexpr auto potrs = cusolverDn##letter##potrsBatched;  \
    static constexpr auto geqrf = cublas##letter##geqrfBatched;      \
    static constexpr auto potrf = cusolverDn##letter##potrfBatched;  \
  }

MANYMAT_VENDOR(float, float, S);
MANYMAT_VENDOR(double, double, D);
MANYMAT_VENDOR(std::complex<float>, cuComplex, C);
MANYMAT_VENDOR(std::complex<double>, cuDoubleComplex, Z);

struct Handles {
  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;

  Handles() {
    cublasCreate(&blas);
    cusolverDnCreate(&solver);
  }
};

/// The pointer array of one of the task's arrays, made before the clock starts.
template <class T, class Element = typename Vendor<T>::Element>
std::shared_ptr<Element*> pointer_array(const Task& task, T* Member<T>::* array) {
  std::vector<T*> members(task.count);
  for (std::int64_t i = 0; i < task.count; ++i) members[i] = Member<T>(task, i).*array;
  void* on_device = nullptr;
  cudaMalloc(&on_device, members.size() * sizeof(T*));
  cudaMemcpy(on_device, static_cast<void*>(members.data()), members.size() * sizeof(T*),
             cudaMemcpyHostToDevice);
  return {static_cast<Element**>(on_device), cudaFree};
}

/// Neither library forms Q or determinants for a batch. `matinv` is the other way to an inverse.
template <bool UsesMatinv>
Run prepare(const Task& task) {
  if (task.op == Op::qr || task.op == Op::det) return {};
  if (UsesMatinv && (task.op != Op::inv || task.n > 32)) return {};
  static const Handles handles;
  return with_type(task, [&]<class T>(T) -> Run {
    using V = Vendor<T>;
    using Element = typename V::Element;
    static constexpr auto one = __builtin_bit_cast(Element, T{1});
    static constexpr Element zero{};
    const int n = task.n;
    const auto count = static_cast<int>(task.count);
    if (task.op == Op::matmul) {
      return [=] {
        const std::int64_t stride = std::int64_t{n} * n;
        V::gemm(handles.blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one,
                static_cast<Element*>(task.a), n, stride, static_cast<Element*>(task.b), n, stride,
                &zero, static_cast<Element*>(task.result), n, stride, count);
      };
    }
    return [=, result = pointer_array(task, &Member<T>::result),
            other = pointer_array(task, task.op == Op::geqrf || task.factors_first()
                                            ? &Member<T>::second
                                            : &Member<T>::a)] {
      int refused = 0;
      if (UsesMatinv) {
        V::matinv(handles.blas, n, other.get(), n, result.get(), n, task.info, count);
      } else if (task.op == Op::inv) {
        V::getrf(handles.blas, n, other.get(), n, task.pivots, task.info, count);
        V::getri(handles.blas, n, other.get(), n, task.pivots, result.get(), n, task.info, count);
      } else if (task.op == Op::cholesky_solve || task.op == Op::solve_pos) {
        if (task.factors_first()) {
          V::potrf(handles.solver, CUBLAS_FILL_MODE_LOWER, n, other.get(), n, task.info, count);
        }
        V::potrs(handles.solver, CUBLAS_FILL_MODE_LOWER, n, 1, other.get(), n, result.get(), n,
                 task.info, count);
      } else if (task.op == Op::cholesky) {
        V::potrf(handles.solver, CUBLAS_FILL_MODE_LOWER, n, result.get(), n, task.info, count);
      } else if (task.op == Op::lu) {
        V::getrf(handles.blas, n, result.get(), n, task.pivots, task.info, count);
      } else if (task.op == Op::geqrf) {
        V::geqrf(handles.blas, n, n, result.get(), n, other.get(), &refused, count);
      } else if (task.op == Op::trsm) {
        V::trsm(handles.blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N,
                CUBLAS_DIAG_NON_UNIT, n, n, &one, other.get(), n, result.get(), n, count);
      } else {
        if (task.factors_first()) {
          V::getrf(handles.blas, n, other.get(), n, task.pivots, task.info, count);
        }
        V::getrs(handles.blas, CUBLAS_OP_N, n, task.columns, other.get(), n, task.pivots,
                 result.get(), n, &refused, count);
      }
    };
  });
}

constexpr std::array all = {Driver{"cuBLAS/cuSOLVER", false, true, true, true, prepare<false>},
                            Driver{"cuBLAS matinv", false, true, true, true, prepare<true>}};

}  // namespace

std::span<const Driver> drivers() { return all; }

}  // namespace manymat::bench
