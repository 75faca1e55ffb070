#pragma once

/// The cost file, whose format is in docs/routing.md. Errors are thrown as `Failure`.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "routing/costs.hpp"

namespace manymat {

/// `native`, `cublas` or `cublas/single`, and so on.
std::string name_of(Route route);

std::string format_costs(const Measurements& measurements);
/// `source` names the text in messages.
Measurements parse_costs(std::string_view text, const std::string& source);

/// `MANYMAT_COST_FILE`, or a file named after the card in the user's configuration folder.
std::filesystem::path cost_file_path(const std::string& device);

/// The card's own file if there is one, else the costs that ship for its kind, which may be none.
std::unique_ptr<Costs> load_costs(DeviceKind kind, const std::string& device);

}  // namespace manymat
