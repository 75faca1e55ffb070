#pragma once

/// What each custom call does.

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "call.hpp"

namespace manymat::xla {

inline Triangle triangle_of(const Call& call) {
  return call.has("upper") ? Triangle::upper : Triangle::lower;
}

/// The order of the rows after LU's exchanges. On a GPU, JAX's own kernel for it is as good.
inline Status permutation(const Call& call) {
  const ConstView& pivots = call.operands[0];
  const View& order = call.results[0];
  const int last = order.rank - 1;
  if (pivots.type != DataType::int32 || order.type != DataType::int32 || last < 0 ||
      pivots.rank != order.rank || pivots.shape[last] > order.shape[last] ||
      !std::equal(order.shape.begin(), order.shape.begin() + last, pivots.shape.begin())) {
    return {StatusCode::invalid_argument,
            "permutation: expected int32 pivots (..., k) and a result (..., m), with k <= m"};
  }
  const std::int64_t steps = pivots.shape[last];
  const std::int64_t rows = order.shape[last];
  const std::int64_t members = std::reduce(order.shape.begin(), order.shape.begin() + last,
                                           std::int64_t{1}, std::multiplies());
  for (std::int64_t member = 0; member < members; ++member) {
    const auto* const exchanges = static_cast<const std::int32_t*>(pivots.data) + member * steps;
    auto* const row = static_cast<std::int32_t*>(order.data) + member * rows;
    std::iota(row, row + rows, 0);
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::int32_t other = exchanges[step];
      if (other >= 0 && other < rows) std::swap(row[step], row[other]);
    }
  }
  return {};
}

inline constexpr std::array targets = {
    Target{"manymat_matmul", 2, 1, 1, "transpose_a conjugate_a transpose_b conjugate_b",
           [](const Call& call) {
             return matmul(call.oriented(0), call.oriented(1), call.results[0], {}, call.context);
           }},
    Target{"manymat_cholesky", 1, 1, 2, "upper",
           [](const Call& call) {
             return cholesky(call.operands[0], call.results[0], call.results[1], triangle_of(call),
                             call.context);
           }},
    Target{"manymat_cholesky_solve", 2, 1, 2, "upper",
           [](const Call& call) {
             return cholesky_solve(call.operands[0], call.operands[1], call.results[0],
                                   call.results[1], triangle_of(call), call.context);
           }},
    Target{"manymat_lu_factor", 1, 2, 3, "",
           [](const Call& call) {
             return lu_factor(call.operands[0], call.results[0], call.results[1], call.results[2],
                              PivotBase::zero, call.context);
           }},
    Target{"manymat_lu_solve", 3, 1, 2, "transpose_a conjugate_a",
           [](const Call& call) {
             ConstView lu = call.operands[0];
             lu.conjugated = call.has("conjugate_a");
             return lu_solve(
                 lu, call.operands[1], call.operands[2], call.results[0], call.results[1],
                 {call.has("transpose_a") ? Transpose::transpose : Transpose::none}, call.context);
           }},
    Target{"manymat_solve_triangular", 2, 1, 2,
           "upper transpose_a conjugate_a unit_diagonal right_side keeps_singular",
           [](const Call& call) {
             const TriangularOptions options{
                 .triangle = call.has("upper") != call.has("transpose_a") ? Triangle::upper
                                                                          : Triangle::lower,
                 .diagonal = call.has("unit_diagonal") ? Diagonal::unit : Diagonal::stored,
                 .side = call.has("right_side") ? Side::right : Side::left,
                 .keeps_singular = call.has("keeps_singular")};
             return solve_triangular(call.oriented(0), call.operands[1], call.results[0],
                                     call.results[1], options, call.context);
           }},
    Target{"manymat_solve", 2, 1, 2, "transpose_a positive_definite",
           [](const Call& call) {
             return solve(
                 call.oriented(0), call.operands[1], call.results[0], call.results[1],
                 call.has("positive_definite") ? Structure::positive_definite : Structure::general,
                 call.context);
           }},
    Target{"manymat_inv", 1, 1, 2, "",
           [](const Call& call) {
             return inv(call.operands[0], call.results[0], call.results[1], call.context);
           }},
    Target{"manymat_det", 1, 1, 1, "",
           [](const Call& call) { return det(call.operands[0], call.results[0], call.context); }},
    Target{"manymat_slogdet", 1, 2, 2, "",
           [](const Call& call) {
             return slogdet(call.operands[0], call.results[0], call.results[1], call.context);
           }},
    Target{"manymat_qr", 1, 2, 2, "",
           [](const Call& call) {
             return qr(call.operands[0], call.results[0], call.results[1], call.context);
           }},
    Target{"manymat_qr_raw", 1, 2, 2, "",
           [](const Call& call) {
             return qr_raw(call.operands[0], call.results[0], call.results[1], call.context);
           }},
    Target{"manymat_permutation", 1, 1, 1, "", permutation, false},
};

}  // namespace manymat::xla
