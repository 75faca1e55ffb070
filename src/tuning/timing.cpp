#include "tuning/timing.hpp"

#include <chrono>
#include <cmath>
#include <limits>

#include "routing/cost_file.hpp"
#include "routing/failure.hpp"

namespace manymat {
namespace {

/// Below this, a loop of a vendor's unbatched routine is all overhead.
constexpr int least_looped_side = 33;
constexpr double most_microseconds_for_one = 150e3;

std::vector<Offset> counts_up_to(Offset most) {
  std::vector<Offset> counts = {1};
  for (const Offset count : {most / 64, most / 8, most}) {
    if (count > counts.back()) counts.push_back(count);
  }
  return counts;
}

}  // namespace

std::vector<MemberShape> shapes_to_time(Task task) {
  std::vector<MemberShape> shapes;
  if (task == Task::matmul) {
    for (int n = 1; n <= 2048; n += n < 12 ? n : n < 80 ? 1 : n < 128 ? 8 : n) {
      shapes.push_back({n, n, n});
    }
    constexpr std::array sides = {1, 3, 10, 22, 44, 100, 300, 1500};
    for (const int rows : sides) {
      for (const int columns : sides) {
        for (const int depth : sides) {
          if (rows != columns || rows != depth) shapes.push_back({rows, columns, depth});
        }
      }
    }
    return shapes;
  }
  // Powers of two are slow or fast in ways that their neighbours are not.
  for (const int n : {2,   4,   8,   16,  24,  32,  33,  38,  43,  48,  52,   56,   60,
                      64,  65,  72,  80,  88,  96,  106, 118, 128, 134, 150,  170,  192,
                      216, 248, 256, 268, 320, 384, 490, 512, 540, 720, 1024, 1100, 2048}) {
    shapes.push_back({n, n});
  }
  if (task == Task::cholesky) return shapes;
  for (const int rows : {2, 6, 14, 28, 40, 56, 80, 120, 170, 280, 500, 520}) {
    for (const int columns : {1, 3, 10, 22, 44, 84, 150, 280, 560}) {
      if (rows != columns) shapes.push_back({rows, columns});
    }
  }
  return shapes;
}

double work_of(Task task, MemberShape shape) {
  const TrialShapes shapes(task, shape);
  const int inner = shapes.b.rows > 0 ? shapes.b.rows : std::min(shape.rows, shape.columns);
  return static_cast<double>(elements_of(shape)) * inner;
}

Offset longest_batch(Task task, DataType type, MemberShape shape, std::size_t batch_bytes) {
  const TrialShapes shapes(task, shape);
  const std::size_t member_bytes =
      std::max({elements_of(shapes.a), elements_of(shapes.b), elements_of(shapes.first)}) *
      size_of(type);
  return std::clamp<Offset>(static_cast<Offset>(batch_bytes / member_bytes), 1, 1 << 20);
}

void Timer::prepare(const Workload& workload) {
  const auto& [task, type, shape, count] = workload;
  const TrialShapes shapes(task, shape);
  const std::size_t member_bytes = elements_of(shapes.a) * size_of(type);
  std::vector<char>& noise = noise_.at(static_cast<std::size_t>(type));
  // A prime length, so that no two rows of a member are alike.
  if (noise.empty()) noise = encode(type, random_numbers(type, 65'537, 0));
  trial_.fill(trial_.b, count * elements_of(shapes.b) * size_of(type), noise);
  if (task != Task::cholesky && task != Task::lu_solve && task != Task::solve_triangular) {
    return trial_.fill(trial_.a, count * member_bytes, noise);
  }

  std::vector<char> member(member_bytes);
  for (std::size_t i = 0; i < member_bytes; ++i) member[i] = noise[i % noise.size()];
  const std::vector<char> heavy = encode(type, std::array{Number(2.0 * shape.rows)});
  for (std::size_t k = 0; k < member_bytes; k += (shape.rows + 1) * heavy.size()) {
    std::ranges::copy(heavy, &member[k]);
  }
  trial_.fill(trial_.a, count * member_bytes, member);
  const auto last_row = static_cast<std::int32_t>(shape.rows - 1);
  const std::vector<std::int32_t> pivots(4096, last_row);
  trial_.fill(trial_.pivots, count * shape.rows * sizeof last_row,
              {reinterpret_cast<const char*>(pivots.data()), pivots.size() * sizeof last_row});
}

/// By the host's clock over calls in a row, since a short call costs what it takes to queue it.
float Timer::microseconds(const Workload& workload, Route route, bool is_warm) {
  const auto time = [&](int calls) {
    trial_.card.runtime.wait_for_device();
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) throw_if_failed(trial_.call(workload, route));
    trial_.card.runtime.wait_for_device();
    const std::chrono::duration<float, std::micro> taken = std::chrono::steady_clock::now() - start;
    return taken.count() / static_cast<float>(calls);
  };
  constexpr float very_long = 2000;
  constexpr float round = 160;
  float once = time(1);
  if (is_warm && once > very_long) return once;
  once = std::min(once, time(1));
  if (once > round) return once;
  const int calls = std::clamp(static_cast<int>(round / once), 2, 24);
  return std::min(time(calls), time(calls));
}

ShapeCosts Timer::measure(Task task, DataType type, MemberShape shape,
                          const std::vector<Provider>& rejected) {
  const Offset most = longest_batch(task, type, shape, batch_bytes_);
  ShapeCosts costs{shape, counts_up_to(most), {}};
  prepare({task, type, shape, most});

  // Loops go first: they take few trials, and tell where to stop the others.
  std::vector<Route> routes = trial_.routes({task, type, shape, most});
  std::ranges::sort(routes, {},
                    [](Route route) { return std::pair(!route.one_by_one, route.provider); });
  auto& rates = microseconds_per_work_(task, type);
  const double work = work_of(task, shape);
  float best_for_most = std::numeric_limits<float>::infinity();
  for (const Route route : routes) {
    const bool is_hopeless =
        route.one_by_one
            ? shape.longest() < least_looped_side
            : !costs.curves.empty() && rates[name_of(route)] * work > most_microseconds_for_one;
    if (is_hopeless || std::ranges::count(rejected, route.provider) > 0) continue;

    ShapeCosts::Curve curve{route, {}};
    std::vector<float>& times = curve.microseconds;
    for (const Offset count : costs.counts) {
      if (route.one_by_one && count > 1) {
        const Offset few = std::min<Offset>(count, 4);
        const float for_few = microseconds({task, type, shape, few}, route, true);
        const float for_each_more =
            std::max(for_few - times[0], times[0] / 4) / static_cast<float>(few - 1);
        times.push_back(times[0] + for_each_more * static_cast<float>(count - 1));
        break;
      }
      times.push_back(microseconds({task, type, shape, count}, route, count > 1));
      if (times.back() > best_for_most) break;
    }
    best_for_most = std::min(best_for_most, costs.microseconds(curve, most));
    if (shape.rows == shape.columns && shape.rows >= 128 && task != Task::matmul) {
      rates[name_of(route)] = times[0] / work;
    }
    costs.curves.push_back(std::move(curve));
  }
  return costs;
}

}  // namespace manymat
