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
enum class Structure { general, positive_definite };

struct MatmulOptions {
  std::complex<double> alpha = 1;  ///< With zero, `a` and `b` are not read.
  std::complex<double> beta = 0;   ///< With zero, `c` is not read.
};

/// c = alpha a b + beta c, for a (..., m, k), b (..., k, n) and c (..., m, n). In half precision
/// it is worked out in float32 and rounded once.
MANYMAT_API Status matmul(const ConstView& a, const ConstView& b, const View& c,
                          const MatmulOptions& options = {}, const Context& context = {});

/// The sum of conj(x) y over the last axis of x and y (..., k). `result` has the batch's shape.
MANYMAT_API Status vecdot(const ConstView& x, const ConstView& y, const View& result,
                          const Context& context = {});

/// a = L L^H or U^H U. Reads only `triangle` of `a` and zeroes the other triangle of `factor`,
/// which may be `a`. `info` is the first pivot that is not positive and finite.
MANYMAT_API Status cholesky(const ConstView& a, const View& factor, const View& info,
                            Triangle triangle = Triangle::lower, const Context& context = {});

/// Solves a x = b from `triangle` of a's Cholesky factor, for b (..., n, k); `x` may be `b`.
/// `info` is the first zero on the factor's diagonal.
MANYMAT_API Status cholesky_solve(const ConstView& factor, const ConstView& b, const View& x,
                                  const View& info, Triangle triangle = Triangle::lower,
                                  const Context& context = {});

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
  /// As in BLAS, a singular member keeps what was solved before its zero; the rest is NaN.
  bool keeps_singular = false;
};

/// Solves op(a) x = b, or x op(a) = b on the right; `x` may be `b`. Only `triangle` of `a` has an
/// effect. `info` is the first zero on the diagonal.
MANYMAT_API Status solve_triangular(const ConstView& a, const ConstView& b, const View& x,
                                    const View& info, const TriangularOptions& options = {},
                                    const Context& context = {});

/// Solves a x = b, for b (..., n, k); `x` may be `b`. A positive definite `a` is read from its
/// lower triangle. `info` is that of `lu_factor` or `cholesky`. A matrix that is broadcast is
/// factored once.
MANYMAT_API Status solve(const ConstView& a, const ConstView& b, const View& x, const View& info,
                         Structure structure = Structure::general, const Context& context = {});

/// `inverse` may be `a`. `info` is that of `lu_factor`.
MANYMAT_API Status inv(const ConstView& a, const View& inverse, const View& info,
                       const Context& context = {});

/// `determinant` has the batch's shape. The product of the pivots is scaled, so that it
/// leaves the type's range only if the whole does.
MANYMAT_API Status det(const ConstView& a, const View& determinant, const Context& context = {});

/// The determinant is `sign` times e to the `logarithm`, which has the real type of `a`. They are
/// zero and minus infinity for a singular member.
MANYMAT_API Status slogdet(const ConstView& a, const View& sign, const View& logarithm,
                           const Context& context = {});

/// The workspace that `solve` needs for a call that gives `x`. There is none on the CPU, nor where
/// the factors stay on chip. It is never more than 256 MiB or one member, whichever is larger, and
/// a smaller one works if it holds one member.
MANYMAT_API std::size_t solve_workspace_bytes(const ConstView& a, const ConstView& x,
                                              const Context& context);

/// The same for `inv`, `det` and `slogdet`.
MANYMAT_API std::size_t inv_workspace_bytes(const ConstView& a, const Context& context);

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

struct ApplyQOptions {
  Transpose transpose = Transpose::none;
  Side side = Side::left;
};

/// result = op(Q) c, or c op(Q) on the right, without forming the m x m Q that `qr_raw` gave as
/// `reflectors` (..., m, n) and `tau`. `result` may be `c`.
MANYMAT_API Status apply_q(const ConstView& reflectors, const ConstView& tau, const ConstView& c,
                           const View& result, const ApplyQOptions& options = {},
                           const Context& context = {});

}  // namespace manymat
