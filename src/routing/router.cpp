#include "routing/router.hpp"

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <optional>
#include <sstream>

#include "routing/cost_file.hpp"
#include "routing/failure.hpp"

namespace manymat {
namespace {

/// Without costs: whether members are so few and large that each fills the card by itself.
bool suits_one_by_one(const Workload& workload) {
  constexpr int side_for_each_member = 64;
  return workload.count <= workload.shape.longest() / side_for_each_member;
}

class Router {
 public:
  Router(Card& card, const Workload& workload, const Context& context)
      : card_(card), workload_(workload), context_(context) {}

  Choice choose() {
    const Provider wanted = wanted_provider(context_);
    if (workload_.is_empty()) return explained({}, "the members are empty");
    if (wanted == Provider::best || wanted == Provider::vendor) costs_ = &card_.costs();
    if (wanted != Provider::best) {
      return explained({forced(wanted), false}, context_.provider == wanted
                                                    ? "the context asks for it"
                                                    : "MANYMAT_PROVIDER asks for it");
    }

    const bool allows_native = !costs_->rejects(workload_, Provider::native);
    if (allows_native && workload_.is_skinny()) {
      return explained({}, "it spreads a member's one long side over the card");
    }
    const ShapeCosts* const measured = costs_->nearest(workload_);
    if (const auto route = measured != nullptr ? cheapest(*measured) : std::nullopt) {
      return explained({*route, allows_native}, "it is the cheapest", measured);
    }
    for (const Provider provider : card_.vendors_for(workload_.task)) {
      const Route route{provider, is_one_by_one()};
      if (obstacle(route) != nullptr) continue;
      return explained({route, allows_native},
                       "without costs for it, a vendor comes first; `manymat tune` measures them");
    }
    if (allows_native) return explained({}, "no vendor can serve it");
    throw Failure(StatusCode::unavailable,
                  "no provider is left: the native kernel failed its check, "
                  "as " +
                      costs_->source() + " records" + passed_over());
  }

 private:
  [[nodiscard]] bool is_one_by_one() const {
    if (workload_.task == Task::matmul) return false;
    if (context_.batching == Batching::best) return suits_one_by_one(workload_);
    return context_.batching == Batching::one_by_one;
  }

  /// Why a route cannot be taken, or null. This is what loads a vendor's libraries.
  [[nodiscard]] const char* obstacle(Route route) const {
    if (costs_ != nullptr && costs_->rejects(workload_, route.provider)) {
      return "it failed the check of `manymat tune`";
    }
    if (route.provider == Provider::native) return nullptr;
    Vendor* const vendor = card_.vendor(route.provider);
    return vendor != nullptr ? vendor->obstacle(workload_, route.one_by_one)
                             : "it is for another maker's cards";
  }

  [[nodiscard]] Route forced(Provider wanted) const {
    if (wanted == Provider::native) return {};
    const auto providers =
        wanted == Provider::vendor ? card_.vendors_for(workload_.task) : std::span(&wanted, 1);
    for (const bool one_by_one : {is_one_by_one(), !is_one_by_one()}) {
      for (const Provider provider : providers) {
        if (obstacle({provider, one_by_one}) == nullptr) return {provider, one_by_one};
      }
    }
    std::string message = "the provider that was asked for cannot serve this call";
    for (const Provider provider : providers) {
      message.append("; ").append(name_of(provider)).append(": ");
      message.append(obstacle({provider, is_one_by_one()}));
    }
    throw Failure(StatusCode::unavailable, message);
  }

  /// Asks only whether the cheapest can be taken, so that a dearer vendor is never loaded.
  [[nodiscard]] std::optional<Route> cheapest(const ShapeCosts& measured) const {
    std::pair<float, const ShapeCosts::Curve*> refused{0, nullptr};
    for (;;) {
      auto best = refused;
      for (const ShapeCosts::Curve& curve : measured.curves) {
        const std::pair candidate{measured.microseconds(curve, workload_.count), &curve};
        if (candidate > refused && (best == refused || candidate < best)) best = candidate;
      }
      if (best == refused) break;
      if (obstacle(best.second->route) == nullptr) return best.second->route;
      refused = best;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string passed_over() const {
    std::string text;
    for (const Provider provider : card_.vendors_for(workload_.task)) {
      if (const char* const why = obstacle({provider, is_one_by_one()})) {
        text.append("; not ").append(name_of(provider)).append(": ").append(why);
      }
    }
    return text;
  }

  Choice explained(Choice choice, const char* reason, const ShapeCosts* measured = nullptr) const {
    if (context_.explanation != nullptr) explain(choice.route, reason, measured);
    return choice;
  }

  void explain(Route route, const char* reason, const ShapeCosts* measured) const {
    std::ostringstream text;
    text << name_of(route.provider) << " (";
    if (route.provider == Provider::native) {
      text << "manymat's " << name_of(card_.device.kind) << " kernel";
    } else {
      text << card_.vendor(route.provider)->describe(workload_, route.one_by_one);
    }
    text << "): " << reason;
    if (measured != nullptr) {
      const MemberShape shape = measured->shape;
      text << " by " << costs_->source() << ", for " << workload_.count << " of " << shape.rows
           << " x " << shape.columns;
      if (shape.depth > 0) text << " with " << shape.depth << " terms";
      for (const ShapeCosts::Curve& curve : measured->curves) {
        text << "; " << name_of(curve.route) << ' ' << std::fixed << std::setprecision(1)
             << measured->microseconds(curve, workload_.count) << " us";
        if (const char* const why = obstacle(curve.route)) text << ", but " << why;
      }
    } else if (costs_ != nullptr) {
      text << passed_over();
    }
    *context_.explanation = text.str();
  }

  Card& card_;
  const Workload& workload_;
  const Context& context_;
  const Costs* costs_ = nullptr;  ///< Not read for a provider that was named.
};

}  // namespace

Provider wanted_provider(const Context& context) {
  static const Provider from_environment = [] {
    const char* const value = std::getenv("MANYMAT_PROVIDER");
    if (value == nullptr || *value == '\0') return Provider::best;
    const auto* const found = std::ranges::find(provider_names, std::string_view(value));
    if (found != provider_names.end()) return static_cast<Provider>(found - provider_names.begin());
    std::string message = "expected MANYMAT_PROVIDER to be one of ";
    for (const char* const name : provider_names) message.append(name).append(", ");
    throw Failure(StatusCode::invalid_argument, message.append("got '").append(value).append("'"));
  }();
  return context.provider != Provider::best ? context.provider : from_environment;
}

Choice choose_route(Card& card, const Workload& workload, const Context& context) {
  return Router(card, workload, context).choose();
}

bool run_on_vendor(Card& card, Choice choice, const Context& context,
                   const std::function<void(VendorRoutines&)>& work) {
  try {
    card.runtime.on_device(card.device.index, [&] {
      // A graph would keep using the workspace after the next call has taken it.
      if (card.runtime.is_capturing(context.stream)) {
        throw Failure(StatusCode::unavailable, std::string(name_of(choice.route.provider)) +
                                                   " cannot be captured in a graph");
      }
      card.vendor(choice.route.provider)->serve(context, choice.route.one_by_one, work);
    });
  } catch (const Failure& failure) {
    // Handles and memory are taken before anything is overwritten.
    if (choice.allows_native && failure.code != StatusCode::device_error) return false;
    throw;
  }
  return true;
}

const char* name_of(Provider provider) {
  return provider_names.at(static_cast<std::size_t>(provider));
}

}  // namespace manymat
