#include <complex>

#define MKL_Complex8 std::complex<float>
#define MKL_Complex16 std::complex<double>
#include <mkl_compact.h>

#include "lapack_loop.hpp"

namespace manymat::bench {

MANYMAT_LAPACK(float, s, orgqr);
MANYMAT_LAPACK(double, d, orgqr);
MANYMAT_LAPACK(std::complex<float>, c, ungqr);
MANYMAT_LAPACK(std::complex<double>, z, ungqr);

namespace {

template <class T>
struct Compact;

#define MANYMAT_COMPACT(T, letter)                                 \
  template <>                                                      \
  struct Compact<T> {                                              \
    static constexpr auto pack = mkl_##letter##gepack_compact;     \
    static constexpr auto unpack = mkl_##letter##geunpack_compact; \
    static constexpr auto gemm = mkl_##letter##gemm_compact;       \
    static constexpr auto trsm = mkl_##letter##trsm_compact;       \
    static constexpr auto potrf = mkl_##letter##potrf_compact;     \
    static constexpr auto geqrf = mkl_##letter##geqrf_compact;     \
  }

MANYMAT_COMPACT(float, s);
MANYMAT_COMPACT(double, d);
MANYMAT_COMPACT(std::complex<float>, c);
MANYMAT_COMPACT(std::complex<double>, z);

/// Packs, computes and unpacks `count` members from `first`, through `scratch`.
template <class T, class Real>
void run_compact(const Task& task, std::int64_t first, int count,
                 const std::array<Real*, 3>& scratch) {
  using C = Compact<T>;
  static const MKL_COMPACT_PACK format = mkl_get_format_compact();
  thread_local std::vector<T*> members;
  const int n = task.n;
  const auto list = [&](T* Member<T>::* array) {
    members.resize(count);
    for (int i = 0; i < count; ++i) members[i] = Member<T>(task, first + i).*array;
    return members.data();
  };
  const auto pack = [&](T* Member<T>::* array, Real* to) {
    C::pack(MKL_COL_MAJOR, n, n, list(array), n, to, n, format, count);
  };
  T one = 1;
  T zero = 0;
  // Real coefficients go by value, and complex ones by address.
  const auto coefficient = [](T& x) {
    if constexpr (std::is_same_v<T, Real>) {
      return x;
    } else {
      return &x;
    }
  };
  const auto [result, a, b] = scratch;
  MKL_INT info = 0;
  if (task.op == Op::matmul || task.op == Op::trsm) pack(&Member<T>::a, a);
  pack(task.op == Op::matmul ? &Member<T>::b : &Member<T>::result,
       task.op == Op::matmul ? b : result);
  if (task.op == Op::matmul) {
    C::gemm(MKL_COL_MAJOR, MKL_NOTRANS, MKL_NOTRANS, n, n, n, coefficient(one), a, n, b, n,
            coefficient(zero), result, n, format, count);
  } else if (task.op == Op::trsm) {
    C::trsm(MKL_COL_MAJOR, MKL_LEFT, MKL_LOWER, MKL_NOTRANS, MKL_NONUNIT, n, n, coefficient(one), a,
            n, result, n, format, count);
  } else if (task.op == Op::cholesky) {
    C::potrf(MKL_COL_MAJOR, MKL_LOWER, n, result, n, &info, format, count);
  } else {
    C::geqrf(MKL_COL_MAJOR, n, n, result, n, a, b, count * n * n, &info, format, count);
    C::unpack(MKL_COL_MAJOR, n, 1, list(&Member<T>::second), n, a, n, format, count);
  }
  C::unpack(MKL_COL_MAJOR, n, n, list(&Member<T>::result), n, result, n, format, count);
}

/// Compact LU does not pivot, and there is no compact Q or solver.
Run prepare_compact(const Task& task) {
  if (task.op == Op::lu || task.op == Op::qr || task.op >= Op::lu_solve) return {};
  // Past this a pack of members leaves the cache, and the loop is several times as fast.
  if (task.n > 128) return {};
  return with_type(task, [&]<class T>(T) -> Run {
    using Real = decltype(std::real(T{}));
    // Chunks that stay in cache between packing and unpacking are MKL's best case.
    const int elements = task.n * task.n;
    const int chunk = 16 * std::max(1, 1024 / elements / static_cast<int>(sizeof(T)));
    return [=] {
#pragma omp parallel num_threads(task.threads)
      {
        struct alignas(64) Line {
          std::array<char, 64> bytes;
        };
        const std::size_t lines = sizeof(T) * chunk * elements / 64;
        std::vector<Line> memory(3 * lines);
        const auto part = [&](int i) { return reinterpret_cast<Real*>(&memory[i * lines]); };
#pragma omp for schedule(static)
        for (std::int64_t first = 0; first < task.count; first += chunk) {
          const auto count = static_cast<int>(std::min<std::int64_t>(chunk, task.count - first));
          run_compact<T, Real>(task, first, count, {part(0), part(1), part(2)});
        }
      }
    };
  });
}

Run prepare_loop(const Task& task) {
  return with_type(task, [&]<class T>(T) { return lapack_loop<T>(task); });
}

constexpr std::array all = {Driver{"MKL", true, false, true, true, prepare_loop},
                            Driver{"MKL compact", true, false, true, true, prepare_compact}};

}  // namespace

std::span<const Driver> drivers() { return all; }

}  // namespace manymat::bench
