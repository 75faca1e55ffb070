#include "routing/architectures.hpp"

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

namespace manymat {
namespace {

constexpr Architecture table[] = {
#include "architectures.inc"
};

std::vector<std::string> split(std::string_view text, char separator) {
  std::istringstream stream{std::string(text)};
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

/// Code that names no setting of a feature runs with either.
bool runs_on(const std::string& target, std::string_view architecture) {
  const auto offered = split(architecture, ':');
  return !target.empty() && std::ranges::all_of(split(target, ':'), [&](const std::string& part) {
    return std::ranges::count(offered, part) > 0;
  });
}

}  // namespace

std::span<const Architecture> architectures() { return table; }

std::string_view without_features(std::string_view name) { return name.substr(0, name.find(':')); }

const Architecture* find_architecture(std::string_view name) {
  const auto* const row = std::ranges::find(table, without_features(name), &Architecture::name);
  return row != std::end(table) ? row : nullptr;
}

Status check_built_for(std::string_view card, std::string_view architecture,
                       std::string_view built) {
  for (const std::string& target : split(built, ',')) {
    if (runs_on(target, architecture)) return {};
  }
  std::ostringstream message;
  message << "this build has no kernels for " << card << " (architecture " << architecture
          << "), only for " << built << "; ";
  if (find_architecture(architecture) == nullptr) {
    message << "add its row to src/routing/architectures.csv and ";
  }
  message << "rebuild with CMAKE_HIP_ARCHITECTURES=" << without_features(architecture);
  return {StatusCode::unavailable, message.str()};
}

}  // namespace manymat
