#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace manymat {

enum class Op : std::uint8_t { matmul, cholesky, lu_factor, lu_solve, solve_triangular, qr };

inline constexpr std::array op_names = {"matmul",   "cholesky",         "lu_factor",
                                        "lu_solve", "solve_triangular", "qr"};

constexpr const char* name_of(Op op) { return op_names.at(static_cast<std::size_t>(op)); }

void count_call(Op op);

}  // namespace manymat
