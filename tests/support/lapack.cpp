#include "support/lapack.hpp"

#include <algorithm>

#include "support/openblas.hpp"

namespace manymat::test::lapack {
namespace {

/// A row-major copy in the type T.
template <class T>
struct Typed {
  int rows, columns;
  std::vector<T> values;

  explicit Typed(const Matrix& a) : rows(a.rows), columns(a.columns), values(a.values.size()) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      write_element(data_type_of<T>(), &values[i], a.values[i]);
    }
  }

  T* data() { return values.data(); }

  [[nodiscard]] Matrix matrix() const {
    return {rows, columns, [&](int i, int j) {
              return read_element(data_type_of<T>(), &values[i * columns + j]);
            }};
  }
};

/// Calls `one(T{}, member, results)` for each member.
template <class One>
Results for_each_member(DataType type, std::size_t count, One one) {
  Results results;
  openblas::with_type(type, [&](auto zero) {
    for (std::size_t member = 0; member < count; ++member) one(zero, member, results);
  });
  return results;
}

}  // namespace

using openblas::Routines;

Results matmul(DataType type, const Matrices& a, const Matrices& b) {
  return for_each_member(type, a.size(), [&]<class T>(T zero, std::size_t i, Results& results) {
    Typed<T> left(a[i]);
    Typed<T> right(b[i]);
    Typed<T> c(Matrix(left.rows, right.columns));
    const T one = 1;
    Routines<T>::gemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, c.rows, c.columns, left.columns,
                      openblas::scalar(one), left.data(), left.columns, right.data(), right.columns,
                      openblas::scalar(zero), c.data(), c.columns);
    results.first.push_back(c.matrix());
  });
}

Results cholesky(DataType type, const Matrices& a, Triangle triangle) {
  return for_each_member(type, a.size(), [&]<class T>(T, std::size_t i, Results& results) {
    Typed<T> factor(triangle_of(a[i], triangle));
    results.info.push_back(Routines<T>::potrf(LAPACK_ROW_MAJOR,
                                              triangle == Triangle::lower ? 'L' : 'U', factor.rows,
                                              factor.data(), factor.rows));
    results.first.push_back(factor.matrix());
  });
}

Results lu_factor(DataType type, const Matrices& a) {
  return for_each_member(type, a.size(), [&]<class T>(T, std::size_t i, Results& results) {
    Typed<T> lu(a[i]);
    Typed<int> pivots(Matrix(1, std::min(lu.rows, lu.columns)));
    results.info.push_back(Routines<T>::getrf2(LAPACK_ROW_MAJOR, lu.rows, lu.columns, lu.data(),
                                               lu.columns, pivots.data()));
    for (int& pivot : pivots.values) --pivot;
    results.first.push_back(lu.matrix());
    results.second.push_back(pivots.matrix());
  });
}

Results lu_solve(DataType type, const Matrices& lu, const Matrices& pivots, const Matrices& b,
                 Transpose transpose) {
  return for_each_member(type, lu.size(), [&]<class T>(T, std::size_t i, Results& results) {
    Typed<T> factors(lu[i]);
    Typed<T> x(b[i]);
    Typed<int> rows(pivots[i]);
    for (int& row : rows.values) ++row;
    Routines<T>::getrs(LAPACK_ROW_MAJOR, "NTC"[static_cast<int>(transpose)], x.rows, x.columns,
                       factors.data(), x.rows, rows.data(), x.data(), x.columns);
    results.first.push_back(x.matrix());
  });
}

Results solve_triangular(DataType type, const Matrices& a, const Matrices& b,
                         TriangularOptions options) {
  return for_each_member(type, a.size(), [&]<class T>(T, std::size_t i, Results& results) {
    Typed<T> triangle(a[i]);
    Typed<T> x(b[i]);
    const T one = 1;
    Routines<T>::trsm(
        CblasRowMajor, options.side == Side::left ? CblasLeft : CblasRight,
        options.triangle == Triangle::lower ? CblasLower : CblasUpper,
        static_cast<CBLAS_TRANSPOSE>(CblasNoTrans + static_cast<int>(options.transpose)),
        options.diagonal == Diagonal::unit ? CblasUnit : CblasNonUnit, x.rows, x.columns,
        openblas::scalar(one), triangle.data(), triangle.rows, x.data(), x.columns);
    results.first.push_back(x.matrix());
  });
}

Results qr(DataType type, const Matrices& a, QrMode mode) {
  return for_each_member(type, a.size(), [&]<class T>(T, std::size_t i, Results& results) {
    const int m = a[i].rows;
    const int n = a[i].columns;
    const int steps = std::min(m, n);
    Typed<T> packed(a[i]);
    Typed<T> tau(Matrix(1, steps));
    Routines<T>::geqrf(LAPACK_ROW_MAJOR, m, n, packed.data(), n, tau.data());
    if (mode == QrMode::raw) {
      results.first.push_back(packed.matrix());
      results.second.push_back(tau.matrix());
      return;
    }
    const int inner = mode == QrMode::complete ? m : steps;
    Typed<T> q(resized(packed.matrix(), m, inner));
    Routines<T>::orgqr(LAPACK_ROW_MAJOR, m, inner, steps, q.data(), inner, tau.data());
    results.first.push_back(triangle_of(resized(packed.matrix(), inner, n), Triangle::upper));
    results.second.push_back(q.matrix());
  });
}

Results cholesky_solve(DataType type, const Matrices& factor, const Matrices& b,
                       Triangle triangle) {
  return for_each_member(type, b.size(), [&]<class T>(T, std::size_t i, Results& results) {
    Typed<T> x(b[i]);
    Routines<T>::potrs(LAPACK_ROW_MAJOR, triangle == Triangle::lower ? 'L' : 'U', x.rows, x.columns,
                       Typed<T>(factor[i]).data(), x.rows, x.data(), x.columns);
    results.first.push_back(x.matrix());
  });
}

Results inv(DataType type, const Matrices& lu, const Matrices& pivots) {
  return for_each_member(type, lu.size(), [&]<class T>(T, std::size_t i, Results& results) {
    Typed<T> inverse(lu[i]);
    Typed<int> rows(pivots[i]);
    for (int& row : rows.values) ++row;
    Routines<T>::getri(LAPACK_ROW_MAJOR, inverse.rows, inverse.data(), inverse.rows, rows.data());
    results.first.push_back(inverse.matrix());
  });
}

Results apply_q(DataType type, const Matrices& reflectors, const Matrices& tau, const Matrices& c,
                ApplyQOptions options) {
  const char adjoint = is_complex(type) ? 'C' : 'T';
  return for_each_member(type, c.size(), [&]<class T>(T, std::size_t i, Results& results) {
    Typed<T> product(c[i]);
    Routines<T>::ormqr(LAPACK_ROW_MAJOR, options.side == Side::left ? 'L' : 'R',
                       options.transpose == Transpose::none ? 'N' : adjoint, product.rows,
                       product.columns, tau[i].columns, Typed<T>(reflectors[i]).data(),
                       reflectors[i].columns, Typed<T>(tau[i]).data(), product.data(),
                       product.columns);
    results.first.push_back(product.matrix());
  });
}

}  // namespace manymat::test::lapack
