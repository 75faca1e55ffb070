#pragma once

/// What each route was measured to cost on one kind of card.

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "routing/workload.hpp"

namespace manymat {

/// The times of a few batches of one shape.
struct ShapeCosts {
  struct Curve {
    Route route;
    std::vector<float> microseconds;  ///< For the first so many of `counts`.
  };

  MemberShape shape;
  std::vector<Offset> counts;  ///< Ascending.
  std::vector<Curve> curves;

  /// Linear between the batches that were timed, and in proportion past them.
  [[nodiscard]] float microseconds(const Curve& curve, Offset count) const;
};

/// For one task and type.
struct TaskCosts {
  std::vector<ShapeCosts> shapes;
  std::vector<Provider> rejected;  ///< Their results failed the check.
};

template <class Entry>
struct ByTaskAndType {
  std::array<std::array<Entry, type_names.size()>, task_names.size()> entries;

  Entry& operator()(Task task, DataType type) {
    return entries[static_cast<std::size_t>(task)][static_cast<std::size_t>(type)];
  }
  const Entry& operator()(Task task, DataType type) const {
    return entries[static_cast<std::size_t>(task)][static_cast<std::size_t>(type)];
  }
};

/// Calls `visit(task, type)` for every pair.
template <class Visit>
void for_each_task_and_type(Visit visit) {
  for (std::size_t task = 0; task < task_names.size(); ++task) {
    for (std::size_t type = 0; type < type_names.size(); ++type) {
      visit(static_cast<Task>(task), static_cast<DataType>(type));
    }
  }
}

struct Measurements {
  std::string device;
  ByTaskAndType<TaskCosts> tasks;
};

class Costs {
 public:
  /// `source` says where they come from, in messages.
  Costs(Measurements measurements, std::string source);

  /// The measured shape that is most like the workload's, or null if its task has none.
  [[nodiscard]] const ShapeCosts* nearest(Workload workload) const;
  [[nodiscard]] bool rejects(const Workload& workload, Provider provider) const;
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  Measurements measurements_;
  std::string source_;
  /// For each cell of shapes, one more than the index of its nearest, once that has been found.
  mutable ByTaskAndType<std::vector<std::atomic<std::uint16_t>>> nearest_;
};

}  // namespace manymat
