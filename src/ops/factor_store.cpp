#include "ops/factor_store.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>

#include "ops/call.hpp"
#include "ops/steps.hpp"

namespace manymat {
namespace {

/// The factors, the pivots and `info`, in whole elements.
double member_bytes(const ConstView& a) {
  const auto n = static_cast<double>(square_order("a", a));
  const auto size = static_cast<double>(size_of(a.type));
  return (n * n + std::ceil((n + 1) * sizeof(std::int32_t) / size)) * size;
}

/// A dense array with the batch axes of `matrices`, and `core_rank` of their other two.
View dense_like(const ConstView& matrices, void* data, DataType type, int core_rank) {
  View result{data, type, matrices.rank - 2 + core_rank, matrices.shape};
  std::int64_t stride = 1;
  for (int axis = result.rank - 1; axis >= 0; stride *= result.shape[axis--]) {
    result.strides[axis] = stride;
  }
  return result;
}

}  // namespace

ConstView without_repeats(ConstView matrices) {
  for (int axis = 0; axis < matrices.rank - 2; ++axis) {
    if (matrices.strides[axis] == 0)
      matrices.shape[axis] = std::min<std::int64_t>(matrices.shape[axis], 1);
  }
  return matrices;
}

double count_members(const ConstView& matrices) {
  double count = 1;
  for (int axis = 0; axis < matrices.rank - 2; ++axis)
    count *= static_cast<double>(matrices.shape[axis]);
  return count;
}

std::size_t FactorStore::wanted_bytes(const ConstView& a, const Context& context) {
  // A CPU's factors are best used while they are in its cache; a card needs many to be busy.
  const double most_bytes = context.device.kind == DeviceKind::cpu ? 16 << 20 : 256 << 20;
  const double each = member_bytes(a);
  const double members =
      std::min(std::max(std::floor(most_bytes / each), 1.0), count_members(without_repeats(a)));
  return static_cast<std::size_t>(std::clamp(members * each, 0.0, 0x1p62));
}

void FactorStore::factor(FactorChunk& chunk, char* memory) const {
  const ConstView a = chunk.part_of(a_, 2);
  const auto n = a.shape[a.rank - 1];
  const auto count = static_cast<std::int64_t>(count_members(a));
  auto* const integers = reinterpret_cast<std::int32_t*>(memory + count * n * n * size_of(a.type));
  chunk.factors = dense_like(a, memory, a.type, 2);
  if (std::abs(a.strides[a.rank - 2]) < std::abs(a.strides[a.rank - 1])) {
    chunk.factors = chunk.factors.transposed();  // As `a` is, so that nothing is transposed.
  }
  chunk.info = dense_like(a, integers, DataType::int32, 0);
  chunk.pivots = dense_like(a, integers + count, DataType::int32, 1);
  if (structure_ == Structure::general) {
    steps::lu_factor(a, chunk.factors, chunk.pivots, {}, PivotBase::zero, context_);
  } else {
    steps::cholesky(a, chunk.factors, chunk.info, Triangle::lower, context_);
  }
}

void FactorStore::for_each_chunk(const std::function<void(const FactorChunk&)>& use) const {
  if (count_members(a_) == 0) return;
  std::size_t bytes = wanted_bytes(a_, context_);
  std::unique_ptr<char[]> own;
  auto* memory = static_cast<char*>(context_.workspace);
  if (context_.device.kind == DeviceKind::cpu) {
    own = std::make_unique_for_overwrite<char[]>(bytes);
    memory = own.get();
  } else if (memory == nullptr ||
             reinterpret_cast<std::uintptr_t>(memory) % size_of(a_.type) != 0) {
    bytes = 0;
  } else {
    bytes = std::min(bytes, context_.workspace_bytes);
  }
  auto fitting = static_cast<std::int64_t>(static_cast<double>(bytes) / member_bytes(a_));
  if (fitting == 0) {
    throw ArgumentError(
        "expected a workspace of at least " +
        std::to_string(static_cast<std::size_t>(std::min(member_bytes(a_), 0x1p62))) +
        " bytes, aligned as an element (see solve_workspace_bytes and "
        "inv_workspace_bytes), got " +
        std::to_string(bytes));
  }

  // A chunk has all of the faster axes, as much as fits of the next, and one index of the others.
  const int axes = a_.rank - 2;
  const auto extent = [&](int axis) { return a_.shape[axes - 1 - axis]; };
  std::array<std::int64_t, max_rank> lengths{};
  std::int64_t chunks = 1;
  for (int axis = 0; axis < axes; ++axis) {
    lengths[axis] = std::min(extent(axis), fitting);
    fitting /= lengths[axis];
    const std::int64_t pieces = (extent(axis) - 1) / lengths[axis] + 1;
    // On a card, a last chunk of a few members would take as long as a full one.
    lengths[axis] = (extent(axis) - 1) / pieces + 1;
    chunks *= pieces;
  }

  std::string second_step;
  FactorChunk chunk{{}, {}, {}, context_};
  if (context_.explanation != nullptr) chunk.context.explanation = &second_step;
  for (std::int64_t number = 0; number < chunks; ++number) {
    for (std::int64_t rest = number, axis = 0; axis < axes; ++axis) {
      const std::int64_t whole = extent(static_cast<int>(axis));
      const std::int64_t pieces = (whole - 1) / lengths[axis] + 1;
      const std::int64_t first = rest % pieces * lengths[axis];
      if (pieces > 1) chunk.ranges[axis] = {first, std::min(lengths[axis], whole - first)};
      rest /= pieces;
    }
    factor(chunk, memory);
    use(chunk);
    if (context_.explanation != nullptr) {
      *context_.explanation += ". That factors each distinct matrix once; then " + second_step;
      return;
    }
  }
}

}  // namespace manymat
