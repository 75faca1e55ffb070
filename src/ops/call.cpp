#include "ops/call.hpp"

#include <algorithm>
#include <span>

namespace manymat {
namespace {

/// Rows and columns are `int` in kernels, with room to step past the last.
constexpr std::int64_t largest_side = std::int64_t{1} << 30;

const char* name_of(DataType type) {
  constexpr std::array others = {"float16", "bfloat16", "int32"};
  const auto number = static_cast<std::size_t>(type);
  return number < type_names.size() ? type_names.at(number) : others.at(number - type_names.size());
}

std::string joined(std::span<const std::int64_t> extents) {
  std::string text;
  for (const std::int64_t extent : extents) {
    text += (text.empty() ? "" : ", ") + std::to_string(extent);
  }
  return text;
}

std::string shape_of(const ConstView& view) {
  return std::string("(").append(joined(std::span(view.shape).first(view.rank))).append(")");
}

[[noreturn]] void refuse(const char* name, const std::string& expected, const std::string& got) {
  throw ArgumentError(std::string("expected ") + name + " to " + expected + ", got " + got);
}

void check_axes(const char* name, const ConstView& view, int least) {
  if (view.rank < least || view.rank > max_rank) {
    refuse(name, "have " + std::to_string(least) + " to " + std::to_string(max_rank) + " axes",
           std::to_string(view.rank));
  }
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] < 0) refuse(name, "have no negative extent", shape_of(view));
    if (axis >= view.rank - least && view.shape[axis] > largest_side) {
      refuse(name, "have at most " + std::to_string(largest_side) + " rows and columns",
             shape_of(view));
    }
  }
}

/// Refuses a view whose offsets could not be addresses, or whose pointer is null or misaligned.
void check_memory(const char* name, const ConstView& view, DeviceKind device) {
  double reach = 0;
  for (int axis = 0; axis < view.rank; ++axis) {
    reach += static_cast<double>(view.shape[axis] - 1) *
             std::abs(static_cast<double>(view.strides[axis]));
  }
  if (reach > 0x1p58) refuse(name, "fit in the address space", "strides that reach past it");
  if (view.data == nullptr) refuse(name, "have data for shape " + shape_of(view), "a null pointer");

  // GPUs load a complex number in one instruction.
  std::size_t alignment = size_of(view.type);
  if (has_imaginary_part(view.type) && device == DeviceKind::cpu) alignment /= 2;
  if (view.indirect) alignment = alignof(void*);
  if (const auto excess = reinterpret_cast<std::uintptr_t>(view.data) & (alignment - 1)) {
    refuse(name, "be aligned to " + std::to_string(alignment) + " bytes",
           "an address " + std::to_string(excess) + " past that");
  }
}

}  // namespace

MatrixShape matrix_shape(const char* name, const ConstView& view) {
  check_axes(name, view, 2);
  return {view.shape[view.rank - 2], view.shape[view.rank - 1]};
}

std::int64_t square_order(const char* name, const ConstView& view) {
  const auto [rows, columns] = matrix_shape(name, view);
  if (rows != columns) refuse(name, "be square in its last two axes", shape_of(view));
  return rows;
}

std::int64_t vector_length(const char* name, const ConstView& view) {
  check_axes(name, view, 1);
  return view.shape[view.rank - 1];
}

Operand transformed(Operand operand, Transpose transpose) {
  return transpose == Transpose::none ? operand : operand.adjoint(transpose == Transpose::adjoint);
}

Call::Call(const Context& context, const ConstView& first_input, const char* result_name,
           const View& result, int core_rank)
    : context_(context), type_(first_input.type), rank_(result.rank - core_rank) {
  require_type(true);
  check_axes(result_name, result, core_rank);
  std::reverse_copy(result.shape.begin(), result.shape.begin() + rank_, extents_.begin());
  double members = 1;
  for (int axis = 0; axis < rank_; ++axis) {
    members *= static_cast<double>(std::max<Offset>(extents_[axis], 1));
  }
  if (members > 0x1p58) refuse(result_name, "fit in the address space", shape_of(result));
}

void Call::require_type(bool allows_half_precision) const {
  if (type_ == DataType::int32 || (is_half_precision(type_) && !allows_half_precision)) {
    refuse("the matrices", "be float32, float64, complex64 or complex128", name_of(type_));
  }
}

Call::Argument& Call::add(Operand& operand, const char* name, const ConstView& view, Core core,
                          DataType type) {
  const auto core_rank = static_cast<int>(core.size());
  check_axes(name, view, core_rank);
  if (view.type != type) refuse(name, std::string("be ") + name_of(type), name_of(view.type));
  const int batch_rank = view.rank - core_rank;
  if (!std::equal(core.begin(), core.end(), view.shape.begin() + batch_rank)) {
    refuse(name, "have shape (..., " + joined(core) + ")", shape_of(view));
  }
  const bool is_empty = std::count(view.shape.begin(), view.shape.begin() + view.rank, 0) > 0;
  if (!is_empty) check_memory(name, view, context_.device.kind);
  const auto stride_of = [&](int axis) {
    return is_empty || view.shape[axis] == 1 ? 0 : view.strides[axis];
  };

  Argument& argument = arguments_.at(argument_count_++);
  argument.name = name;
  argument.operand = &operand;
  argument.data = is_empty ? nullptr : const_cast<void*>(view.data);
  argument.step_bytes = static_cast<Offset>(view.indirect ? sizeof(void*) : size_of(type));
  for (int axis = 0; axis < std::max(rank_, batch_rank); ++axis) {
    const int own = batch_rank - 1 - axis;
    if (axis >= rank_ || (own >= 0 && view.shape[own] != 1 && view.shape[own] != extents_[axis])) {
      Axes shape{};
      std::reverse_copy(extents_.begin(), extents_.begin() + rank_, shape.begin());
      refuse(name,
             "broadcast to the batch shape (" +
                 joined({shape.data(), static_cast<std::size_t>(rank_)}) + ")",
             shape_of(view));
    }
    argument.batch_strides[axis] = own >= 0 ? stride_of(own) : 0;
  }

  operand.data = argument.data;
  operand.rows = core_rank == 2 ? static_cast<int>(view.shape[batch_rank]) : 1;
  operand.columns = core_rank > 0 ? static_cast<int>(view.shape[view.rank - 1]) : 1;
  operand.row_stride = core_rank == 2 ? stride_of(batch_rank) : 0;
  operand.column_stride = core_rank > 0 ? stride_of(view.rank - 1) : 0;
  operand.conjugated = view.conjugated;
  operand.negated = view.negated;
  operand.indirect = view.indirect && !is_empty;
  return argument;
}

void Call::add_output(Operand& operand, const char* name, const View& view, Core core,
                      DataType type, const Operand* may_be) {
  const Argument& added = add(operand, name, view, core, type);
  if (view.conjugated || view.negated)
    refuse(name, "be a plain output", "a conjugated or negated view");
  bool repeats = (operand.rows > 1 && operand.row_stride == 0) ||
                 (operand.columns > 1 && operand.column_stride == 0);
  for (int axis = 0; axis < rank_; ++axis) {
    repeats = repeats || (extents_[axis] > 1 && added.batch_strides[axis] == 0);
  }
  if (operand.data == nullptr) return;
  if (repeats) {
    refuse(name, "have its own place for each element of each member",
           "shape " + shape_of(view) + " that is broadcast or has a zero stride");
  }
  for (const Argument& other : std::span(arguments_).first(argument_count_ - 1)) {
    if (other.data != added.data) continue;
    const bool is_same_view =
        other.operand == may_be && may_be->row_stride == operand.row_stride &&
        may_be->column_stride == operand.column_stride &&
        std::equal(added.batch_strides.begin(), added.batch_strides.begin() + rank_,
                   other.batch_strides.begin());
    if (!is_same_view) refuse(name, std::string("be apart from ") + other.name, "the same address");
  }
}

void Call::input(Operand& operand, const char* name, const ConstView& view, Core core) {
  add(operand, name, view, core, type_);
}

void Call::index_input(Operand& operand, const char* name, const ConstView& view, Core core) {
  add(operand, name, view, core, DataType::int32);
  if (view.negated) refuse(name, "be plain integers", "a negated view");
}

void Call::output(Operand& operand, const char* name, const View& view, Core core,
                  const Operand* may_be) {
  add_output(operand, name, view, core, type_, may_be);
}

void Call::index_output(Operand& operand, const char* name, const View& view, Core core) {
  add_output(operand, name, view, core, DataType::int32, nullptr);
}

void Call::real_output(Operand& operand, const char* name, const View& view, Core core) {
  add_output(operand, name, view, core, real_type_of(type_), nullptr);
}

void Call::info(Operand& operand, const View& view) {
  if (!is_absent(view)) index_output(operand, "info", view, {});
}

Offset Call::merge_axes(Batch& batch) {
  const auto arguments = std::span(arguments_).first(argument_count_);
  int merged = 0;
  for (int axis = 0; axis < rank_; ++axis) {
    if (extents_[axis] == 0) return 0;
    if (extents_[axis] == 1) continue;
    const bool continues =
        merged > 0 && std::ranges::all_of(arguments, [&](const Argument& each) {
          return each.batch_strides[axis] == each.batch_strides[merged - 1] * extents_[merged - 1];
        });
    if (continues) {
      extents_[merged - 1] *= extents_[axis];
      continue;
    }
    extents_[merged] = extents_[axis];
    for (Argument& each : arguments) each.batch_strides[merged] = each.batch_strides[axis];
    ++merged;
  }
  rank_ = merged;

  batch.rank = std::clamp(rank_, 1, max_batch_axes);
  Offset launches = 1;
  for (int axis = 0; axis < rank_; ++axis) {
    if (axis >= batch.rank) {
      launches *= extents_[axis];
      continue;
    }
    batch.count *= batch.extents[axis] = extents_[axis];
    for (const Argument& each : arguments)
      each.operand->batch_strides[axis] = each.batch_strides[axis];
  }
  for (const Argument& each : arguments) each.operand->conjugated &= has_imaginary_part(type_);
  return launches;
}

void Call::move_to_launch(Offset launch, int inner_rank) {
  for (const Argument& each : std::span(arguments_).first(argument_count_)) {
    Offset offset = 0;
    Offset rest = launch;
    for (int axis = inner_rank; axis < rank_; rest /= extents_[axis++]) {
      offset += rest % extents_[axis] * each.batch_strides[axis];
    }
    each.operand->data = static_cast<char*>(each.data) + offset * each.step_bytes;
  }
}

Choice Call::choose(const Place& place, const Workload& workload) const {
  if (place.card != nullptr) return choose_route(*place.card, workload, context_);
  choose_native(place);
  return {};
}

void Call::choose_native(const Place& place) const {
  wanted_provider(context_);  // A misspelt name is refused here too.
  if (context_.explanation == nullptr) return;
  const bool is_cpu = place.card == nullptr;
  *context_.explanation =
      std::string("native (manymat's ") +
      (is_cpu ? name_of(place.instruction_set) : name_of(context_.device.kind)) + " kernel): " +
      (is_cpu ? "the CPU has no other provider"
              : "no vendor has a batched routine that does it all");
}

void Call::refuse_as_left_out() const {
  throw Failure(StatusCode::unavailable, std::string("this build left out its ") + name_of(type_) +
                                             " kernel; see MANYMAT_OPS and MANYMAT_TYPES");
}

}  // namespace manymat
