#pragma once

/// The ops that others are made of. Unlike the public ones they throw, and are not counted.

#include "manymat/manymat.hpp"

namespace manymat::steps {

void matmul(const ConstView& a, const ConstView& b, const View& c, const MatmulOptions& options,
            const Context& context);
void cholesky(const ConstView& a, const View& factor, const View& info, Triangle triangle,
              const Context& context);
void cholesky_solve(const ConstView& factor, const ConstView& b, const View& x, const View& info,
                    Triangle triangle, const Context& context);
void lu_factor(const ConstView& a, const View& lu, const View& pivots, const View& info,
               PivotBase pivot_base, const Context& context);
void lu_solve(const ConstView& lu, const ConstView& pivots, const ConstView& b, const View& x,
              const View& info, const LuSolveOptions& options, const Context& context,
              bool b_is_identity = false);
void solve(const ConstView& a, const ConstView& b, const View& x, const View& info,
           Structure structure, const Context& context);

}  // namespace manymat::steps
