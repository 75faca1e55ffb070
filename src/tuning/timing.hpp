#pragma once

#include <map>
#include <string>
#include <vector>

#include "tuning/trial.hpp"

namespace manymat {

/// What the tuner times for a task: squares closely, where routes cross, and other shapes on a
/// grid.
std::vector<MemberShape> shapes_to_time(Task task);

/// About how many multiply-adds a member takes.
double work_of(Task task, MemberShape shape);

/// The count at which the largest operand has about `batch_bytes`.
Offset longest_batch(Task task, DataType type, MemberShape shape, std::size_t batch_bytes);

class Timer {
 public:
  Timer(Trial& trial, std::size_t batch_bytes) : trial_(trial), batch_bytes_(batch_bytes) {}

  /// Times the routes that are not `rejected`. Shapes must come in order of their work, by which
  /// it foresees routes that would take too long.
  ShapeCosts measure(Task task, DataType type, MemberShape shape,
                     const std::vector<Provider>& rejected);

  /// Fills the inputs of a workload, and of any shorter batch.
  void prepare(const Workload& workload);
  /// A long call is timed only once if its code `is_warm`.
  float microseconds(const Workload& workload, Route route, bool is_warm);

 private:
  Trial& trial_;
  std::size_t batch_bytes_;
  std::array<std::vector<char>, type_names.size()> noise_;
  /// For one member, at the last square that was timed on each route.
  ByTaskAndType<std::map<std::string, double>> microseconds_per_work_;
};

}  // namespace manymat
