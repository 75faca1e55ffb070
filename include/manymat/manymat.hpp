#pragma once

/// Dense linear algebra on many matrices at once.
///
/// The batch shape of a call is that of its outputs; inputs broadcast to it as in NumPy. An output
/// may be exactly the input that its op names, and must not otherwise overlap any array of the
/// call. `info` is int32 with the batch's shape, or `{}` to skip it. It receives 0 or LAPACK's
/// 1-based index, and a failed member's result is NaN. GPU calls are queued on the context's
/// stream. Native kernels neither allocate nor wait; a vendor does while its pool grows.

#include <complex>
#include <cstddef>

#include "manymat/context.hpp"
#include "manymat/export.h"
#include "manymat/status.hpp"
#include "manymat/tuning.hpp"
#include "manymat/view.hpp"

namespace manymat {

enum class Triangle { lower, upper };
enum class Side { left, right };
enum class Transpose { none, transpose, adjoint };
enum class Diagonal { stored, unit };
/// The number of the first row in pivots: zero as in SciPy, one as in LAPACK.
enum class PivotBase { zero, one };

struct MatmulOptions {
  std::complex<double> alpha = 1;  ///< With zero, `a` and `b` are not read.
  std::complex<double> beta = 0;   ///< With zero, `c` is not read.
};

/// c = alpha a b + beta c, for a (..., m, k), b (..., k, n) and c (..., m, n).
MANYMAT_API Status matmul(const ConstView& a, const ConstView& b, const View& c,
                          const MatmulOptions& options = {}, const Context& context = {});

/// a = L L^H or U^H U. Reads only `triangle` of `a` and zeroes the other triangle of `factor`,
/// which may be `a`. `info` is the first pivot that is not positive and finite.
MANYMAT_API Status cholesky(const ConstView& a, const View& factor, const View& info,
                            Triangle triangle = Triangle::lower, const Context& context = {});

/// P a = L U with partial pivoting, for a (..., m, n); `lu` may be `a`. Step i exchanged row i with
/// row `pivots[i]`, int32 (..., min(m, n)). `info` is the first zero pivot; the factors are kept.
MANYMAT_API Status lu_factor(const ConstView& a, const View& lu, const View& pivots,
                             const View& info, PivotBase pivot_base = PivotBase::zero,
                             const Context& context = {});

struct LuSolveOptions {
  Transpose transpose = Transpose::none;
  PivotBase pivot_base = PivotBase::zero;
};

/// Solves op(a) x = b from the factors of a, for b (..., n, k); `x` may be `b`. `info` is the first
/// zero on U's diagonal, or -i when the i-th pivot (counting from 1) is not a row of the matrix.
MANYMAT_API Status lu_solve(const ConstView& lu, const ConstView& pivots, const ConstView& b,
                            const View& x, const View& info, const LuSolveOptions& options = {},
                            const Context& context = {});

struct TriangularOptions {
  Triangle triangle = Triangle::upper;
  Transpose transpose = Transpose::none;
  Diagonal diagonal = Diagonal::stored;
  Side side = Side::left;
};

/// Solves op(a) x = b, or x op(a) = b on the right; `x` may be `b`. Only `triangle` of `a` has an
/// effect. `info` is the first zero on the diagonal.
MANYMAT_API Status solve_triangular(const ConstView& a, const ConstView& b, const View& x,
                                    const View& info, const TriangularOptions& options = {},
                                    const Context& context = {});

/// a = q r by Householder reflections, for a (..., m, n), q (..., m, k) and r (..., k, n). The
/// shapes choose the mode: k = min(m, n) is reduced and k = m is complete. With `q` as `{}`, only r
/// is made. Either factor may be `a`, if it has that shape.
MANYMAT_API Status qr(const ConstView& a, const View& q, const View& r,
                      const Context& context = {});

/// The workspace that `qr` needs for a call that gives `r`: none on the CPU or up to 32 x 32, and
/// never more than 256 MiB or one member, whichever is larger.
MANYMAT_API std::size_t qr_workspace_bytes(const ConstView& a, const ConstView& r,
                                           const Context& context);

/// QR in LAPACK's `geqrf` form: `reflectors` (..., m, n), which may be `a`, holds R on and above
/// the diagonal and the Householder vectors below it, and `tau` is (..., min(m, n)).
MANYMAT_API Status qr_raw(const ConstView& a, const View& reflectors, const View& tau,
                          const Context& context = {});

}  // namespace manymat
