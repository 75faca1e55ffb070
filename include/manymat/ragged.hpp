#pragma once

/// Batches whose members differ in size. Each op is the one of manymat.hpp, on lists of equal
/// length. Members of one shape and layout are served together, by that op's kernels.
///
/// The lists are in host memory, and need not outlast the call. What they point at is on the
/// context's device, as is `info`: an int32 for each member, or null. A GPU call needs a workspace.

#include <cstddef>
#include <cstdint>
#include <span>

#include "manymat/manymat.hpp"

namespace manymat::ragged {

/// One matrix. Pivots are one row of int32.
struct Member {
  const void* data = nullptr;  ///< An output is written through it.
  std::int64_t rows = 0, columns = 0;
  std::int64_t row_stride = columns, column_stride = 1;  ///< In elements.
  bool conjugated = false, negated = false;              ///< Inputs only.
};

using Members = std::span<const Member>;

MANYMAT_API Status matmul(DataType type, Members a, Members b, Members c,
                          const MatmulOptions& options = {}, const Context& context = {});

MANYMAT_API Status cholesky(DataType type, Members a, Members factor, std::int32_t* info,
                            Triangle triangle = Triangle::lower, const Context& context = {});

MANYMAT_API Status lu_factor(DataType type, Members a, Members lu, Members pivots,
                             std::int32_t* info, PivotBase pivot_base = PivotBase::zero,
                             const Context& context = {});

MANYMAT_API Status lu_solve(DataType type, Members lu, Members pivots, Members b, Members x,
                            std::int32_t* info, const LuSolveOptions& options = {},
                            const Context& context = {});

MANYMAT_API Status solve(DataType type, Members a, Members b, Members x, std::int32_t* info,
                         Structure structure = Structure::general, const Context& context = {});

/// The workspace of every op but `solve`, for `count` members: none on the CPU, and at most 2.5
/// MiB.
MANYMAT_API std::size_t workspace_bytes(std::size_t count, const Context& context);

/// That, and the most that `solve` needs for the members of any one shape.
MANYMAT_API std::size_t solve_workspace_bytes(DataType type, Members a, Members x,
                                              const Context& context);

}  // namespace manymat::ragged
