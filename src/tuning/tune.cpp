#include "tuning/tune.hpp"

#include <algorithm>
#include <chrono>

#include "routing/backends.hpp"
#include "routing/cost_file.hpp"
#include "routing/failure.hpp"
#include "tuning/check.hpp"
#include "tuning/replacement.hpp"
#include "tuning/timing.hpp"

namespace manymat {
namespace {

class Tuner {
 public:
  Tuner(Card& card, const TuneOptions& options, const TuneScale& scale, TuneReport& report)
      : trial_(card), options_(options), scale_(scale), report_(report) {
    measurements_.device = card.model();
  }

  Measurements run() {
    for_each_task_and_type([&](Task task, DataType type) { check(task, type); });
    try {
      time_shapes();
    } catch (const Failure& failure) {
      // The checks' verdicts must not be lost with it.
      report_.stopped_by = failure.what();
    }
    return std::move(measurements_);
  }

 private:
  struct Case {
    Workload workload;
    Arrangement arrangement = Arrangement::by_rows;
  };

  [[nodiscard]] std::vector<Case> cases(Task task, DataType type) const {
    constexpr Offset one_of_each_kind = 7;
    const auto workload = [&](int rows, int columns, Offset count) {
      const int depth = task == Task::matmul ? rows + 1 : 0;
      return Workload{task, type, {rows, task == Task::cholesky ? rows : columns, depth}, count};
    };
    const int smallest = scale_.checked_sizes.front();
    const int largest = scale_.checked_sizes.back();
    std::vector<Case> all = {{workload(smallest, smallest, scale_.long_batch)},
                             {workload(largest, largest, 1)}};
    for (const int n : scale_.checked_sizes) {
      all.push_back({workload(n, n, one_of_each_kind)});
      if (n == largest && n != smallest) continue;
      all.push_back({workload(n + 1, n / 2, one_of_each_kind), Arrangement::adjoint_a});
      all.push_back({workload(n, n, one_of_each_kind), Arrangement::backwards_by_columns});
    }
    return all;
  }

  void check(Task task, DataType type) {
    std::vector<Provider>& rejected = measurements_.tasks(task, type).rejected;
    const auto is_rejected = [&](Route route) {
      return std::ranges::count(rejected, route.provider) > 0;
    };
    for (const Case& each : cases(task, type)) {
      tell_progress(0);
      std::vector<Route> routes = trial_.routes(each.workload);
      std::erase_if(routes, [&](Route route) {
        return is_rejected(route) || (route.one_by_one && each.workload.count == scale_.long_batch);
      });
      const auto faults = find_faults(trial_, each.workload, each.arrangement, routes);
      for (std::size_t i = 0; i < routes.size(); ++i) {
        if (faults[i].empty() || is_rejected(routes[i])) continue;
        rejected.push_back(routes[i].provider);
        report_.failures.push_back(name_of(routes[i]) + ", " + name_of(task) + " in " +
                                   type_names.at(static_cast<std::size_t>(type)) + ": " +
                                   faults[i]);
      }
    }
  }

  void time_shapes() {
    std::vector<Workload> jobs;
    for_each_task_and_type([&](Task task, DataType type) {
      for (const MemberShape shape : shapes_to_time(task)) jobs.push_back({task, type, shape, 0});
    });
    std::ranges::sort(jobs, {}, [](const Workload& job) { return work_of(job.task, job.shape); });
    Timer timer(trial_, scale_.batch_bytes);
    report_.shapes_left = static_cast<int>(jobs.size());
    for (const auto& [task, type, shape, count] : jobs) {
      if (seconds_spent() >= options_.seconds) break;
      TaskCosts& costs = measurements_.tasks(task, type);
      ShapeCosts measured = timer.measure(task, type, shape, costs.rejected);
      if (!measured.curves.empty()) costs.shapes.push_back(std::move(measured));
      --report_.shapes_left;
      tell_progress(++report_.shapes / static_cast<double>(jobs.size()));
    }
  }

  [[nodiscard]] double seconds_spent() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void tell_progress(double fraction) const {
    if (options_.progress) options_.progress(fraction);
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Trial trial_;
  const TuneOptions& options_;
  const TuneScale& scale_;
  TuneReport& report_;
  Measurements measurements_;
};

}  // namespace

TuneReport tune_card(Card& card, const TuneOptions& options, const TuneScale& scale) {
  TuneReport report;
  report.path = options.path.empty() ? cost_file_path(card.model()).string() : options.path;
  if (report.path.empty()) {
    throw Failure(StatusCode::invalid_argument,
                  "expected a path, or MANYMAT_COST_FILE, XDG_CONFIG_HOME or HOME to be set");
  }
  Replacement file(report.path);
  card.runtime.on_device(card.device.index, [&] {
    file.commit(format_costs(Tuner(card, options, scale, report).run()));
  });
  card.forget_costs();
  return report;
}

Status tune(Device device, const TuneOptions& options, TuneReport& report) {
  try {
    Card* const card = find_place({.device = device}).card;
    if (card == nullptr) {
      throw Failure(StatusCode::invalid_argument, "expected a GPU: the CPU has one provider");
    }
    report = tune_card(*card, options, {});
  } catch (const Failure& failure) {
    return {failure.code, std::string("tune: ") + failure.what()};
  }
  return {};
}

}  // namespace manymat
