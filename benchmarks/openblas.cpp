#include "lapack_loop.hpp"

namespace manymat::bench {

MANYMAT_LAPACK(float, scipy_s, orgqr);
MANYMAT_LAPACK(double, scipy_d, orgqr);
MANYMAT_LAPACK(std::complex<float>, scipy_c, ungqr);
MANYMAT_LAPACK(std::complex<double>, scipy_z, ungqr);

extern "C" void scipy_openblas_set_num_threads(int count);

namespace {

Run prepare(const Task& task) {
  scipy_openblas_set_num_threads(1);
  return with_type(task, [&]<class T>(T) { return lapack_loop<T>(task); });
}

constexpr std::array all = {Driver{"OpenBLAS", true, false, true, true, prepare}};

}  // namespace

std::span<const Driver> drivers() { return all; }

}  // namespace manymat::bench
