#include <sstream>

#include "manymat/tuning.hpp"
#include "routing/architectures.hpp"
#include "routing/backends.hpp"
#include "routing/card.hpp"
#include "routing/failure.hpp"

namespace manymat {
namespace {

std::string describe_architecture(const std::string& name) {
  std::ostringstream text;
  text << "architecture " << name;
  if (const Architecture* const row = find_architecture(name)) {
    text << ": waves of " << row->wave_size << ", " << row->shared_kibibytes
         << " KiB of shared memory, matrix instructions " << row->matrix_instructions;
  }
  return text.str();
}

std::string describe_vendor_cholesky(Card& card) {
  const Workload batch{Task::cholesky, DataType::float64, {1, 1}, 2};
  for (const Provider provider : card.vendors_for(Task::cholesky)) {
    Vendor& vendor = *card.vendor(provider);
    if (vendor.obstacle(batch, false) == nullptr && !card.costs().rejects(batch, provider)) {
      return vendor.libraries()[1]->name();
    }
  }
  return "none";
}

}  // namespace

std::vector<std::string> describe_providers(Device device) {
  std::vector<std::string> lines;
  try {
    Card* const card = find_place({.device = device}).card;
    if (card == nullptr) return lines;
    lines.push_back(describe_architecture(card->description.architecture));
    for (const Provider provider : card->vendors_for(Task::matmul)) {
      for (Library* const library : card->vendor(provider)->libraries()) {
        lines.push_back(library->problem().empty() ? library->name() + (": " + library->path())
                                                   : library->problem());
      }
    }
    lines.push_back("vendor's Cholesky: " + describe_vendor_cholesky(*card));
    const std::string& source = card->costs().source();
    lines.push_back(source.empty() ? "no costs, so vendors come first; run `manymat tune`"
                                   : "routed by " + source);
  } catch (const Failure& failure) {
    lines.emplace_back(failure.what());
  }
  return lines;
}

}  // namespace manymat
