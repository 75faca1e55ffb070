#include "eigen.hpp"

namespace manymat::bench {

template <class T, int N>
Run prepare_sized(const Task& task) {
  using Square = Eigen::Map<Eigen::Matrix<T, N, N>>;
  using Vector = Eigen::Map<Eigen::Matrix<T, N, 1>>;
  const int n = task.n;
  if (task.op > Op::lu_solve) return {};
  switch (task.op) {
    case Op::matmul:
      return in_a_loop<T>(task, [n](const Member<T>& m) {
        Square(m.result, n, n).noalias() = Square(m.a, n, n) * Square(m.b, n, n);
      });
    case Op::cholesky:
      return in_a_loop<T>(task, [n](const Member<T>& m) {
        Square a(m.result, n, n);
        *m.info = Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(a) + 1;
      });
    case Op::lu:
      // The routine under PartialPivLU, which spares Eigen that class's norm and permutation.
      return in_a_loop<T>(task, [n](const Member<T>& m) {
        Square a(m.result, n, n);
        int exchanges = 0;
        Eigen::internal::partial_lu_impl<T, Eigen::ColMajor, int, N>::blocked_lu(
            n, n, m.result, n, m.pivots, exchanges);
        for (int k = 0; k < a.rows(); ++k) ++m.pivots[k];
      });
    case Op::trsm:
      return in_a_loop<T>(task, [n](const Member<T>& m) {
        Square x(m.result, n, n);
        Square(m.a, n, n).template triangularView<Eigen::Lower>().solveInPlace(x);
      });
    case Op::lu_solve:
      return in_a_loop<T>(task, [n](const Member<T>& m) {
        Vector x(m.result, n);
        for (int k = 0; k < x.size(); ++k) std::swap(x[k], x[m.pivots[k] - 1]);
        Square(m.a, n, n).template triangularView<Eigen::UnitLower>().solveInPlace(x);
        Square(m.a, n, n).template triangularView<Eigen::Upper>().solveInPlace(x);
      });
    default:
      return in_a_loop<T>(task, [n, forms_q = task.op == Op::qr](const Member<T>& m) {
        thread_local Eigen::Matrix<T, N, 1> scratch;
        thread_local Eigen::Matrix<T, N, 1> coefficients;
        scratch.resize(n);
        coefficients.resize(n);
        Square a(m.result, n, n);
        Eigen::internal::householder_qr_inplace_unblocked(a, coefficients, scratch.data());
        if (!forms_q) return static_cast<void>(Vector(m.second, n) = coefficients.conjugate());
        Square packed(m.second, n, n);
        packed = a;
        Eigen::householderSequence(packed, coefficients.conjugate()).evalTo(a, scratch);
      });
  }
}

std::span<const Driver> drivers() { return eigen_drivers; }

}  // namespace manymat::bench
