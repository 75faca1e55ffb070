#include "call.hpp"

#include <algorithm>
#include <optional>
#include <ranges>

#include "huge_pages.hpp"

namespace manymat::xla {
namespace {

/// In the order of `DataType`.
constexpr std::array element_types = {ffi::F32, ffi::F64,  ffi::C64, ffi::C128,
                                      ffi::F16, ffi::BF16, ffi::S32};

/// XLA's default layout, which is dense and row-major.
std::optional<View> view_of(const ffi::AnyBuffer& buffer) {
  const auto* const type = std::ranges::find(element_types, buffer.element_type());
  const auto extents = buffer.dimensions();
  if (type == element_types.end() || extents.size() > max_rank) return std::nullopt;
  View view{buffer.untyped_data(), static_cast<DataType>(type - element_types.begin()),
            static_cast<int>(extents.size())};
  std::int64_t stride = 1;
  for (int axis = view.rank - 1; axis >= 0; stride *= view.shape[axis--]) {
    view.shape[axis] = extents[axis];
    view.strides[axis] = stride;
  }
  return view;
}

bool lists(std::string_view words, std::string_view word) {
  return std::ranges::any_of(std::views::split(words, ' '),
                             [&](const auto& each) { return std::ranges::equal(each, word); });
}

ffi::Error error_of(const Status& status) {
  // In the order of `StatusCode`.
  constexpr std::array codes = {ffi::ErrorCode::kOk, ffi::ErrorCode::kInvalidArgument,
                                ffi::ErrorCode::kUnavailable, ffi::ErrorCode::kResourceExhausted,
                                ffi::ErrorCode::kInternal};
  if (status.ok()) return ffi::Error::Success();
  return {codes.at(static_cast<std::size_t>(status.code())), "manymat: " + status.message()};
}

}  // namespace

bool Call::has(std::string_view flag) const {
  return attributes.contains(flag) && *attributes.get<bool>(flag);
}

ConstView Call::oriented(std::size_t index) const {
  ConstView view = operands.at(index);
  view.conjugated = has(index == 0 ? "conjugate_a" : "conjugate_b");
  return has(index == 0 ? "transpose_a" : "transpose_b") ? view.transposed() : view;
}

ffi::Error serve(const Target& target, const Context& context, ffi::RemainingArgs operands,
                 ffi::RemainingRets results, ffi::Dictionary attributes) {
  const auto refuse = [&](const std::string& expected, const std::string& got) {
    return ffi::Error::InvalidArgument(target.name + (": expected " + expected) + ", got " + got);
  };
  const auto refuse_buffer = [&](const char* kind, std::size_t index) {
    return refuse(
        "buffers of manymat's types, with at most " + std::to_string(max_rank) + " axes",
        std::string(kind).append(" ").append(std::to_string(index)).append(" that is not"));
  };
  for (const std::string_view name : attributes) {
    if (!lists(target.flags, name) || !attributes.contains<bool>(name)) {
      return refuse("Boolean attributes among [" + std::string(target.flags) + "]",
                    std::string(name));
    }
  }
  if (operands.size() != target.operands) {
    return refuse(std::to_string(target.operands) + " operands", std::to_string(operands.size()));
  }

  Call call{context, {}, {}, attributes};
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const auto buffer = operands.get<ffi::AnyBuffer>(index);
    const auto view = buffer.has_value() ? view_of(*buffer) : std::nullopt;
    if (!view) return refuse_buffer("operand", index);
    call.operands.at(index) = *view;
  }
  std::size_t count = 0;
  for (std::size_t index = 0; index < results.size(); ++index) {
    auto buffer = results.get<ffi::AnyBuffer>(index);
    if (!buffer.has_value()) return buffer.error();
    const ffi::AnyBuffer& result = **buffer;
    if (index + 1 == results.size() && result.element_type() == ffi::U8) {
      call.context.workspace = result.untyped_data();
      call.context.workspace_bytes = result.size_bytes();
      continue;
    }
    const auto view = view_of(result);
    if (!view) return refuse_buffer("result", index);
    if (count++ < target.most_results) call.results.at(index) = *view;
    if (context.device.kind == DeviceKind::cpu) prefer_huge_pages(view->data, result.size_bytes());
  }
  if (count < target.least_results || count > target.most_results) {
    const bool has_info = target.most_results > target.least_results;
    return refuse(std::to_string(target.least_results) + " results" +
                      (has_info ? ", and info if it is wanted" : ""),
                  std::to_string(count));
  }
  return error_of(target.run(call));
}

}  // namespace manymat::xla
