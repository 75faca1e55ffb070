#pragma once

/// What decides who serves a call on a GPU: the libraries that load, and the costs of each.

#include <functional>
#include <string>
#include <vector>

#include "manymat/context.hpp"
#include "manymat/export.h"
#include "manymat/status.hpp"

namespace manymat {

/// Lines of text on a GPU's architecture, vendor libraries and costs, or on why it cannot be used.
MANYMAT_API std::vector<std::string> describe_providers(Device device);

struct TuneOptions {
  /// Empty for the file that calls on this card read.
  std::string path{};
  /// Shapes are timed from small to large until this is spent.
  double seconds = 115;
  /// Called often, with the fraction that is done. An exception from it leaves the file as it was.
  std::function<void(double)> progress{};
};

struct TuneReport {
  std::string path;
  int shapes = 0, shapes_left = 0;    ///< Timed, and not reached.
  std::string stopped_by;             ///< The error that ended the timing early, if one did.
  std::vector<std::string> failures;  ///< Each check that a provider failed.
};

/// Checks each provider's results on a GPU, times those that pass, and writes a cost file. It needs
/// about 2 GiB on the card, which should otherwise be idle.
MANYMAT_API Status tune(Device device, const TuneOptions& options, TuneReport& report);

}  // namespace manymat
