/// How far the routed call is from the best provider, on random shapes that nothing was tuned to,
/// and what choosing costs. Usage: manymat_routing_bench [seconds] [seed]

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "routing/backends.hpp"
#include "routing/cost_file.hpp"
#include "routing/failure.hpp"
#include "routing/router.hpp"
#include "tuning/timing.hpp"

namespace manymat::bench {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Half are square. Sides and counts are uniform in their logarithms.
Workload random_workload(std::mt19937& engine) {
  const auto up_to = [&](double most) {
    return std::lround(std::exp(std::uniform_real_distribution(0.0, std::log(most))(engine)));
  };
  const auto task = static_cast<Task>(engine() % task_names.size());
  const auto type = static_cast<DataType>(engine() % type_names.size());
  const bool is_square = engine() % 2 == 0 || task == Task::cholesky;
  const auto side = [&] { return static_cast<int>(up_to(task == Task::matmul ? 4096 : 600)); };
  const int rows = side();
  const auto other = [&] { return is_square ? rows : side(); };
  const MemberShape shape{rows, other(), task == Task::matmul ? other() : 0};
  return {task, type, shape,
          up_to(static_cast<double>(longest_batch(task, type, shape, 256 << 20)))};
}

double nanoseconds_to_choose(Card& card, const std::vector<Workload>& workloads) {
  constexpr int rounds = 1000;
  const Context context{.device = card.device};
  const auto start = Clock::now();
  for (int round = 0; round < rounds; ++round) {
    for (const Workload& workload : workloads) choose_route(card, workload, context);
  }
  return seconds_since(start) * 1e9 / rounds / static_cast<double>(workloads.size());
}

void run(Card& card, double seconds, unsigned seed) {
  Trial trial(card);
  Timer timer(trial, 0);
  std::mt19937 engine(seed);
  std::vector<Workload> workloads;
  std::vector<double> losses;
  for (const auto start = Clock::now(); seconds_since(start) < seconds;) {
    const Workload& workload = workloads.emplace_back(random_workload(engine));
    const auto& [task, type, shape, count] = workload;
    timer.prepare(workload);
    const Route chosen = choose_route(card, workload, {.device = card.device}).route;
    const float routed = timer.microseconds(workload, {Provider::best}, false);
    Route best = chosen;
    float least = routed;
    for (const Route route : trial.routes(workload)) {
      // Each turn of a loop takes longer than this.
      constexpr float launch_microseconds = 5;
      const bool is_hopeless =
          route.one_by_one && launch_microseconds * static_cast<float>(count) > routed;
      if (route == chosen || is_hopeless) continue;
      if (const float time = timer.microseconds(workload, route, true); time < least) {
        least = time;
        best = route;
      }
    }
    losses.push_back(routed / least);
    if (losses.back() <= 1.05) continue;
    std::printf("%s %s, %ld of %d x %d x %d: %s %.1f us, %s %.1f us, %.2f\n", name_of(task),
                type_names.at(static_cast<std::size_t>(type)), count, shape.rows, shape.columns,
                shape.depth, name_of(chosen).c_str(), routed, name_of(best).c_str(), least,
                losses.back());
  }
  std::printf("%zu calls, %td within 5%% of the best provider, the worst at %.2f\n", losses.size(),
              std::ranges::count_if(losses, [](double loss) { return loss <= 1.05; }),
              std::ranges::max(losses));
  std::printf("choosing takes %.0f ns\n", nanoseconds_to_choose(card, workloads));
}

}  // namespace
}  // namespace manymat::bench

int main(int count, char** arguments) try {
  using namespace manymat;
  const Device gpu = devices().back().device;
  if (gpu.kind == DeviceKind::cpu) throw std::runtime_error("there is no GPU");
  Card& card = *find_place({.device = gpu}).card;
  card.runtime.on_device(gpu.index, [&] {
    bench::run(card, count > 1 ? std::stod(arguments[1]) : 60,
               count > 2 ? std::stoul(arguments[2]) : std::random_device()());
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
