#pragma once

#include <string>
#include <vector>

#include "tuning/trial.hpp"

namespace manymat {

/// Runs a workload on each route, with ordinary, ill-conditioned, scaled, singular and NaN members
/// in turn, and holds the results to LAPACK's test ratios. Returns each route's first fault, or
/// nothing.
std::vector<std::string> find_faults(Trial& trial, const Workload& workload,
                                     Arrangement arrangement, const std::vector<Route>& routes);

}  // namespace manymat
