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
            problem.beta.re != 0 || problem.beta.im != 0};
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
        products.at[i][j] = add_product(products.at[i][j], spread(beta), c(i, j));
      });
    }
    products.store(c);
  }
};

}  // namespace manymat::MANYMAT_TARGET
