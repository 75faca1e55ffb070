#pragma once

#include <string>

#include "tuning/trial.hpp"

namespace manymat {

/// Runs a workload on a route, with ordinary, ill-conditioned, scaled, singular and NaN members in
/// turn, and holds the results to LAPACK's test ratios. Returns the first fault, or nothing.
std::string find_fault(Trial& trial, const Workload& workload, Arrangement arrangement,
                       Route route);

}  // namespace manymat
