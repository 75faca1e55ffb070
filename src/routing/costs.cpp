#include "routing/costs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace manymat {
namespace {

/// A square has a cell of its own. Other shapes share one when each side is in the same class,
/// and native kernels hold them alike.
constexpr int longest_side = 4096;
constexpr int side_classes = 24;

/// Two classes to an octave, ending at 1, 2, 3, 4, 6, 8, 12, 16 and so on.
int class_of(int side) {
  const auto below = static_cast<unsigned>(std::clamp(side, 1, longest_side) - 1);
  if (below < 4) return static_cast<int>(below);
  const auto shift = static_cast<int>(std::bit_width(below)) - 2;
  return 2 * shift + static_cast<int>(below >> shift);
}

/// The side that stands for its class.
int middle_of_class(int side) {
  const int number = class_of(side);
  if (number < 4) return side;
  const int width = 1 << (number / 2 - 1);
  return (2 + number % 2) * width + (width + 1) / 2;
}

bool is_square(MemberShape shape) {
  return shape.rows == shape.columns && (shape.depth == 0 || shape.depth == shape.rows) &&
         shape.rows <= longest_side;
}

int cell_of(MemberShape shape) {
  if (is_square(shape)) return shape.rows - 1;
  return longest_side +
         (class_of(shape.depth) * side_classes + class_of(shape.rows)) * side_classes +
         class_of(shape.columns);
}

float distance(MemberShape a, MemberShape b) {
  const auto apart = [](int x, int y) {
    const float part =
        static_cast<float>(x - y) / (static_cast<float>(x) + static_cast<float>(y) + 1);
    return part * part;
  };
  return apart(a.rows, b.rows) + apart(a.columns, b.columns) + apart(a.depth, b.depth);
}

/// The same for every workload of a cell, so that a route never depends on earlier calls.
std::size_t find_nearest(const std::vector<ShapeCosts>& shapes, Workload workload,
                         Holding holding) {
  MemberShape shape = workload.shape;
  if (!is_square(shape)) {
    shape = {middle_of_class(shape.rows), middle_of_class(shape.columns),
             middle_of_class(shape.depth)};
  }
  std::size_t nearest = 0;
  float least = std::numeric_limits<float>::infinity();
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    workload.shape = shapes[i].shape;
    float apart = distance(shape, workload.shape);
    if (apart < least && workload.holding() != holding) apart += 3;  // Past any other.
    if (apart < least) {
      least = apart;
      nearest = i;
    }
  }
  return nearest;
}

}  // namespace

float ShapeCosts::microseconds(const Curve& curve, Offset count) const {
  const std::vector<float>& times = curve.microseconds;
  if (count <= counts[0]) return times[0];
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (count > counts[i]) continue;
    return times[i - 1] + (times[i] - times[i - 1]) * static_cast<float>(count - counts[i - 1]) /
                              static_cast<float>(counts[i] - counts[i - 1]);
  }
  return times.back() * static_cast<float>(count) / static_cast<float>(counts[times.size() - 1]);
}

Costs::Costs(Measurements measurements, std::string source)
    : measurements_(std::move(measurements)), source_(std::move(source)) {
  for_each_task_and_type([&](Task task, DataType type) {
    if (measurements_.tasks(task, type).shapes.empty()) return;
    const int depth = task == Task::matmul ? longest_side : 0;
    nearest_(task, type) = std::vector<std::atomic<std::uint16_t>>(
        holdings * (cell_of({longest_side + 1, longest_side, depth}) + 1));
  });
}

const ShapeCosts* Costs::nearest(Workload workload) const {
  workload.type = summed_as(workload.type);
  const std::vector<ShapeCosts>& shapes = measurements_.tasks(workload.task, workload.type).shapes;
  if (shapes.empty()) return nullptr;
  const Holding holding = workload.holding();
  auto& cell = nearest_(
      workload.task, workload.type)[holdings * cell_of(workload.shape) + static_cast<int>(holding)];
  std::uint16_t number = cell.load(std::memory_order_relaxed);
  if (number == 0) {
    number = static_cast<std::uint16_t>(find_nearest(shapes, workload, holding) + 1);
    cell.store(number, std::memory_order_relaxed);
  }
  return &shapes[number - 1];
}

bool Costs::rejects(const Workload& workload, Provider provider) const {
  const TaskCosts& costs = measurements_.tasks(workload.task, summed_as(workload.type));
  return std::ranges::count(costs.rejected, provider) > 0;
}

}  // namespace manymat
