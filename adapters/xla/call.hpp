#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "manymat/manymat.hpp"
#include "xla/ffi/api/ffi.h"

namespace manymat::xla {

namespace ffi = ::xla::ffi;

/// One custom call's buffers as views, and its attributes.
struct Call {
  Context context;
  std::array<ConstView, 3> operands;
  std::array<View, 3> results;  ///< Absent where the call leaves an optional one out.
  ffi::Dictionary attributes;

  /// Whether an attribute is there and true.
  [[nodiscard]] bool has(std::string_view flag) const;
  /// Operand `index`, as the flags `transpose_a` and `conjugate_a`, or those of b, make it.
  [[nodiscard]] ConstView oriented(std::size_t index) const;
};

struct Target {
  const char* name;
  std::size_t operands, least_results, most_results;
  std::string_view flags;  ///< Separated by spaces.
  Status (*run)(const Call&);
  bool is_for_gpus = true;
};

/// Checks the call against the target, and runs it. A last result of bytes is the workspace.
ffi::Error serve(const Target& target, const Context& context, ffi::RemainingArgs operands,
                 ffi::RemainingRets results, ffi::Dictionary attributes);

}  // namespace manymat::xla
