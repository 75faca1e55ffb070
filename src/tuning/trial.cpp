#include "tuning/trial.hpp"

#include <cstring>
#include <random>

#include "manymat/manymat.hpp"

namespace manymat {
namespace {

template <class Visit>
auto with_element(DataType type, Visit visit) {
  if (type == DataType::float32) return visit(float{});
  if (type == DataType::float64) return visit(double{});
  return type == DataType::complex64 ? visit(std::complex<float>{}) : visit(Number{});
}

}  // namespace

std::vector<Number> random_numbers(DataType type, std::size_t count, unsigned seed) {
  std::mt19937_64 engine(seed);
  const auto next = [&] { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; };
  std::vector<Number> numbers(count);
  for (Number& number : numbers) number = Number{next(), has_imaginary_part(type) ? next() : 0};
  return numbers;
}

std::vector<char> encode(DataType type, std::span<const Number> numbers) {
  return with_element(type, [&]<class T>(T element) {
    std::vector<char> bytes(numbers.size() * sizeof(T));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if constexpr (std::is_floating_point_v<T>) {
        element = static_cast<T>(numbers[i].real());
      } else {
        element = static_cast<T>(numbers[i]);
      }
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
    return bytes;
  });
}

std::vector<Number> decode(DataType type, std::span<const char> bytes) {
  return with_element(type, [&]<class T>(T element) {
    std::vector<Number> numbers(bytes.size() / sizeof(T));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      std::memcpy(&element, &bytes[i * sizeof(T)], sizeof(T));
      numbers[i] = element;
    }
    return numbers;
  });
}

TrialShapes::TrialShapes(Task task, MemberShape shape)
    : a{shape.rows, shape.columns}, b{0, 0}, first(a), second{0, 0} {
  const int steps = std::min(shape.rows, shape.columns);
  if (task == Task::matmul) {
    a.columns = shape.depth;
    b = {shape.depth, shape.columns};
  } else if (task == Task::lu_solve || task == Task::solve_triangular) {
    a.columns = shape.rows;
    b = first;
  } else if (task == Task::qr_r || task == Task::qr) {
    first.rows = steps;
    if (task == Task::qr) second = {shape.rows, steps};
  }
}

Trial::Trial(Card& card)
    : card(card),
      a(card.runtime),
      b(card.runtime),
      first(card.runtime),
      second(card.runtime),
      pivots(card.runtime),
      info(card.runtime),
      workspace(card.runtime) {}

std::vector<Route> Trial::routes(const Workload& workload) const {
  std::vector<Route> found = {{}};
  for (const Provider provider : card.vendors_for(workload.task)) {
    for (const bool one_by_one : {false, true}) {
      if (one_by_one && workload.task == Task::matmul) continue;
      if (card.vendor(provider)->obstacle(workload, one_by_one) == nullptr) {
        found.push_back({provider, one_by_one});
      }
    }
  }
  return found;
}

void Trial::fill(DeviceMemory& memory, std::size_t bytes, std::span<const char> pattern) {
  if (bytes == 0) return;
  char* const data = memory.at_least(bytes);
  card.runtime.copy(data, pattern.data(), std::min(bytes, pattern.size()));
  for (std::size_t done = pattern.size(); done < bytes; done *= 2) {
    card.runtime.copy(data + done, data, std::min(done, bytes - done));
  }
}

Status Trial::call(const Workload& workload, Route route, Arrangement arrangement) {
  const Task task = workload.task;
  const bool is_backwards = arrangement == Arrangement::backwards_by_columns;
  const auto batch = [&](DeviceMemory& memory, DataType element, int rank, MemberShape member) {
    const auto elements = static_cast<Offset>(elements_of(member));
    const std::size_t bytes = elements * size_of(element);
    return View{
        memory.at_least(workload.count * bytes) + (is_backwards ? (workload.count - 1) * bytes : 0),
        element,
        rank,
        {workload.count, member.rows, member.columns},
        {is_backwards ? -elements : elements, member.columns, 1}};
  };
  const auto matrices = [&](DeviceMemory& memory, MemberShape member, bool by_columns = false) {
    if (!by_columns) return batch(memory, workload.type, 3, member);
    return batch(memory, workload.type, 3, {member.columns, member.rows}).transposed();
  };
  const TrialShapes shapes(task, workload.shape);
  View left = matrices(a, shapes.a, arrangement == Arrangement::adjoint_a);
  left.conjugated = arrangement == Arrangement::adjoint_a;
  const View right = matrices(b, shapes.b);
  const View result = matrices(first, shapes.first, is_backwards);
  const View codes = batch(info, DataType::int32, 1, {1, 1});
  const int steps = std::min(shapes.a.rows, shapes.a.columns);
  const View rows = batch(pivots, DataType::int32, 2, {steps, 1});
  Context on{.device = card.device,
             .provider = route.provider,
             .batching = route.one_by_one ? Batching::one_by_one : Batching::together};
  switch (task) {
    case Task::matmul:
      return matmul(left, right, result, {}, on);
    case Task::cholesky:
      return cholesky(left, result, codes, Triangle::lower, on);
    case Task::lu_factor:
      return lu_factor(left, result, rows, codes, PivotBase::zero, on);
    case Task::lu_solve:
      return lu_solve(left, rows, right, result, codes, {}, on);
    case Task::solve_triangular:
      return solve_triangular(left, right, result, codes, {Triangle::lower}, on);
    default:
      on.workspace_bytes = qr_workspace_bytes(left, result, on);
      on.workspace = workspace.at_least(on.workspace_bytes);
      return qr(left, task == Task::qr ? matrices(second, shapes.second) : View{}, result, on);
  }
}

}  // namespace manymat
