#pragma once

/// The choice of who serves a call on a GPU. Errors are thrown as `Failure`.

#include <functional>

#include "routing/card.hpp"
#include "routing/workload.hpp"

namespace manymat {

struct Choice {
  Route route;
  /// Whether the native kernel may stand in, if the vendor turns out unable to start.
  bool allows_native = true;
};

/// The context's provider, or else the one that `MANYMAT_PROVIDER` names.
Provider wanted_provider(const Context& context);

/// Also writes the context's explanation, if it has one.
Choice choose_route(Card& card, const Workload& workload, const Context& context);

/// Runs `work` with the chosen vendor's routines. Returns false, with the inputs as they were,
/// where the native kernel has to stand in.
bool run_on_vendor(Card& card, Choice choice, const Context& context,
                   const std::function<void(VendorRoutines&)>& work);

}  // namespace manymat
