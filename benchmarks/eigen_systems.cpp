#include "eigen.hpp"

namespace manymat::bench {

/// Up to 4 x 4, Eigen's inverse and determinant are closed forms that do not pivot.
template <class T, int N>
Run prepare_sized(const Task& task) {
  using Matrix = Eigen::Matrix<T, N, N>;
  using Square = Eigen::Map<Matrix>;
  using Vector = Eigen::Map<Eigen::Matrix<T, N, 1>>;
  const int n = task.n;
  // The routine under PartialPivLU, which spares Eigen that class's norm and permutation.
  const auto factor = [n](const Member<T>& m) {
    int exchanges = 0;
    Eigen::internal::partial_lu_impl<T, Eigen::ColMajor, int, N>::blocked_lu(n, n, m.second, n,
                                                                             m.pivots, exchanges);
    return exchanges;
  };
  const auto solve = [&]<int Columns>() {
    return in_a_loop<T>(task, [=, columns = task.columns](const Member<T>& m) {
      constexpr int order = N == 1 && Columns != 1 ? Eigen::RowMajor : Eigen::ColMajor;
      Eigen::Map<Eigen::Matrix<T, N, Columns, order>> x(m.result, n, columns);
      factor(m);
      for (int k = 0; k < x.rows(); ++k) x.row(k).swap(x.row(m.pivots[k]));
      Square(m.second, n, n).template triangularView<Eigen::UnitLower>().solveInPlace(x);
      Square(m.second, n, n).template triangularView<Eigen::Upper>().solveInPlace(x);
    });
  };
  switch (task.op) {
    case Op::solve:
      return task.columns == 1 ? solve.template operator()<1>()
                               : solve.template operator()<Eigen::Dynamic>();
    case Op::cholesky_solve:
    case Op::solve_pos:
      return in_a_loop<T>(task, [n, factors = task.factors_first()](const Member<T>& m) {
        Square a(factors ? m.second : m.a, n, n);
        if (factors) *m.info = Eigen::internal::llt_inplace<T, Eigen::Lower>::blocked(a) + 1;
        Vector x(m.result, n);
        a.template triangularView<Eigen::Lower>().solveInPlace(x);
        a.adjoint().template triangularView<Eigen::Upper>().solveInPlace(x);
      });
    case Op::inv:
      return in_a_loop<T>(task, [n](const Member<T>& m) {
        Square(m.result, n, n) = Matrix(Square(m.result, n, n)).inverse();
      });
    case Op::det:
      return in_a_loop<T>(task, [=](const Member<T>& m) {
        const Square a(m.second, n, n);
        if constexpr (N != Eigen::Dynamic && N <= 4) {
          *m.result = a.determinant();
        } else {
          const T sign = factor(m) % 2 == 0 ? 1 : -1;
          *m.result = sign * a.diagonal().prod();
        }
      });
    default:
      return {};
  }
}

std::span<const Driver> drivers() { return eigen_drivers; }

}  // namespace manymat::bench
