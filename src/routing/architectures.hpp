#pragma once

/// The GPU architectures of architectures.csv, and how their names are read.

#include <span>
#include <string_view>

#include "manymat/status.hpp"

namespace manymat {

struct Architecture {
  std::string_view name;
  int wave_size;
  int shared_kibibytes;  ///< The most that one block can have.
  std::string_view matrix_instructions;
};

std::span<const Architecture> architectures();

/// A name such as gfx942:sramecc+:xnack- without the features, which follow its first colon.
std::string_view without_features(std::string_view name);

/// Null for an architecture that is not in the table.
const Architecture* find_architecture(std::string_view name);

/// Whether an AMD card runs code for one of the `built` targets, which commas separate.
Status check_built_for(std::string_view card, std::string_view architecture,
                       std::string_view built);

}  // namespace manymat
