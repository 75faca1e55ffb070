#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace manymat {

enum class Op : std::uint8_t {
  matmul,
  vecdot,
  cholesky,
  cholesky_solve,
  lu_factor,
  lu_solve,
  solve_triangular,
  solve,
  inv,
  det,
  slogdet,
  qr,
  apply_q
};

inline constexpr std::array op_names = {
    "matmul", "vecdot", "cholesky", "cholesky_solve", "lu_factor", "lu_solve", "solve_triangular",
    "solve",  "inv",    "det",      "slogdet",        "qr",        "apply_q"};

constexpr const char* name_of(Op op) { return op_names.at(static_cast<std::size_t>(op)); }

void count_call(Op op);

}  // namespace manymat
