#pragma once

#include <functional>

#include "algorithms/complex.hpp"
#include "routing/problem.hpp"

namespace manymat::MANYMAT_TARGET {

/// The alpha and beta of c = alpha a b + beta c, for elements of type T.
template <class T>
struct ProductScaling {
  T alpha, beta;
  bool scales, reads_c;
  bool scales_c;  ///< Apart from `reads_c`, since a complex 1 times an infinity is NaN.

  static ProductScaling of(const MatmulProblem& problem) {
    const auto element = [](Coefficient x) {
      if constexpr (is_complex<T>) {
        return T{static_cast<RealOf<T>>(x.re), static_cast<RealOf<T>>(x.im)};
      } else {
        return static_cast<T>(x.re);
      }
    };
    return {element(problem.alpha), element(problem.beta),
            problem.alpha.re != 1 || problem.alpha.im != 0,
            problem.beta.re != 0 || problem.beta.im != 0,
            problem.beta.re != 1 || problem.beta.im != 0};
  }

  /// Calls `visit(first, layers, scaling)` for slices of the inner dimension, each after the first
  /// adding to c.
  template <class Visit>
  MANYMAT_KERNEL_CODE void for_each_slice(int depth, int slice, Visit visit) const {
    ProductScaling step = *this;
    const int end = larger(depth, 1);  // An empty sum still has a result.
    MANYMAT_NO_UNROLL
    for (int first = 0; first < end; first += slice) {
      visit(first, smaller(slice, depth - first), step);
      step.reads_c = true;
      step.scales_c = false;
    }
  }

  /// Stores the scaled tile of products. `spread` turns an element into a factor for its values.
  template <class Products, class C, class Spread = std::identity>
  MANYMAT_KERNEL_CODE void store(Products products, C c, Spread spread = {}) const {
    if (scales) {
      products.for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA {
        products.at[i][j] = spread(alpha) * products.at[i][j];
      });
    }
    if (reads_c) {
      products.for_each([&](int i, int j) MANYMAT_INLINE_LAMBDA {
        products.at[i][j] = scales_c ? add_product(products.at[i][j], spread(beta), c(i, j))
                                     : products.at[i][j] + c(i, j);
      });
    }
    products.store(c);
  }
};

}  // namespace manymat::MANYMAT_TARGET
