#include "manymat/ragged.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ops/call.hpp"
#include "ops/steps.hpp"

namespace manymat::ragged {
namespace {

constexpr std::size_t most_lists = 4;
constexpr std::size_t pointers_per_member = most_lists + 1;  // With `info`.
constexpr std::size_t most_members_per_launch = 1 << 16;

struct List {
  const char* name;
  Members members;
  DataType type;
  int core_rank = 2;
};

using Lists = std::initializer_list<List>;
using Bucket = std::vector<std::size_t>;
/// A view of each list, then of `info`.
using Views = std::array<View, pointers_per_member>;

/// `count` members like `member`, of which `data` is the first, or the array of pointers.
View view_of(const List& list, const Member& member, const void* data, std::int64_t count) {
  View view{const_cast<void*>(data), list.type,      1 + list.core_rank, {count}, {1},
            member.conjugated,       member.negated, data != member.data};
  if (list.core_rank == 2) {
    view.shape[1] = member.rows;
    view.strides[1] = member.row_stride;
  } else if (member.rows != 1) {
    throw ArgumentError(std::string("expected ") + list.name + " to be one row, got " +
                        std::to_string(member.rows));
  }
  view.shape[list.core_rank] = member.columns;
  view.strides[list.core_rank] = member.column_stride;
  return view;
}

/// The members that have one shape and layout in every list. All that an op checks of a member is
/// the same throughout a bucket.
std::vector<Bucket> sort_into_buckets(Lists lists) {
  const List& first = *lists.begin();
  for (const List& list : lists) {
    if (list.members.size() == first.members.size()) continue;
    throw ArgumentError(std::string("expected ") + list.name + " to have the " +
                        std::to_string(first.members.size()) + " members of " + first.name +
                        ", got " + std::to_string(list.members.size()));
  }
  using Key = std::array<std::array<std::int64_t, 5>, most_lists>;
  const auto hash = [](const Key& key) {
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(&key), sizeof key});
  };
  std::unordered_map<Key, std::size_t, decltype(hash)> numbers;
  std::vector<Bucket> buckets;
  for (std::size_t index = 0; index < first.members.size(); ++index) {
    Key key{};
    for (auto* part = key.begin(); const List& list : lists) {
      const Member& member = list.members[index];
      auto traits = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(member.data) %
                                              size_of(list.type));
      for (const bool trait : {member.conjugated, member.negated, member.data == nullptr}) {
        traits = 2 * traits + (trait ? 1 : 0);
      }
      for (const List* earlier = lists.begin(); earlier != &list; ++earlier) {
        traits = 2 * traits + (earlier->members[index].data == member.data ? 1 : 0);
      }
      *part++ = {member.rows, member.columns, member.row_stride, member.column_stride, traits};
    }
    const auto [found, is_new] = numbers.try_emplace(key, buckets.size());
    if (is_new) buckets.emplace_back();
    buckets[found->second].push_back(index);
  }
  return buckets;
}

/// Takes the room for lists of pointers from the front of a GPU call's workspace.
void** take_pointer_room(std::size_t count, Context& context) {
  const std::size_t bytes = workspace_bytes(count, context);
  if (bytes == 0) return nullptr;
  const bool is_usable = context.workspace != nullptr &&
                         reinterpret_cast<std::uintptr_t>(context.workspace) % alignof(void*) == 0;
  if (!is_usable || context.workspace_bytes < bytes) {
    throw ArgumentError("expected a workspace of at least " + std::to_string(bytes) +
                        " bytes, aligned to 16 (see ragged::workspace_bytes), got " +
                        std::to_string(is_usable ? context.workspace_bytes : 0));
  }
  auto* const room = static_cast<char*>(context.workspace);
  context.workspace = room + bytes;
  context.workspace_bytes -= bytes;
  return reinterpret_cast<void**>(room);
}

/// Checks a bucket by its first member, and says who would serve that.
template <class Step>
std::string check_bucket(Lists lists, std::size_t index, Context context, Step step) {
  std::string explanation;
  context.explanation = &explanation;
  try {
    Views views;
    std::ranges::transform(lists, views.begin(), [&](const List& list) {
      return view_of(list, list.members[index], list.members[index].data, 1);
    });
    step(views, context);
  } catch (const ArgumentError& error) {
    throw ArgumentError("member " + std::to_string(index) + ": " + error.what());
  }
  return explanation;
}

/// Calls `step(views, context)` for each bucket, once all have passed its checks.
template <class Step>
Status serve_buckets(Op op, Lists lists, std::int32_t* info, const Context& given, Step step) {
  return serve(op, given, [&] {
    const std::vector<Bucket> buckets = sort_into_buckets(lists);
    Context context = given;
    GpuRuntime* const runtime = find_place(context).backend.runtime;
    void** const room = take_pointer_room(lists.begin()->members.size(), context);
    for (const Bucket& bucket : buckets) {
      const std::string explanation = check_bucket(lists, bucket[0], context, step);
      if (given.explanation != nullptr && bucket[0] == 0) *given.explanation = explanation;
    }
    if (given.explanation != nullptr) return;

    std::vector<const void*> pointers;
    for (const Bucket& bucket : buckets) {
      for (std::span rest = bucket; !rest.empty();) {
        const auto indices = rest.first(std::min(rest.size(), most_members_per_launch));
        rest = rest.subspan(indices.size());
        pointers.clear();
        for (const List& list : lists) {
          for (const std::size_t index : indices) pointers.push_back(list.members[index].data);
        }
        if (info != nullptr) {
          for (const std::size_t index : indices) pointers.push_back(info + index);
        }
        // The stream's order keeps the last launch's pointers until it is done.
        if (runtime != nullptr) runtime->upload(room, pointers, context);

        const void* const* next = runtime != nullptr ? room : pointers.data();
        const auto count = std::ssize(indices);
        Views views;
        std::ranges::transform(lists, views.begin(), [&](const List& list) {
          return view_of(list, list.members[bucket[0]],
                         static_cast<const void*>(std::exchange(next, next + count)), count);
        });
        if (info != nullptr) {
          views.back() = {.data = static_cast<void*>(const_cast<const void**>(next)),
                          .type = DataType::int32,
                          .rank = 1,
                          .shape = {count},
                          .strides = {1},
                          .indirect = true};
        }
        step(views, context);
      }
    }
  });
}

}  // namespace

Status matmul(DataType type, Members a, Members b, Members c, const MatmulOptions& options,
              const Context& context) {
  return serve_buckets(Op::matmul, {{"a", a, type}, {"b", b, type}, {"c", c, type}}, nullptr,
                       context, [&](const Views& views, const Context& on) {
                         steps::matmul(views[0], views[1], views[2], options, on);
                       });
}

Status cholesky(DataType type, Members a, Members factor, std::int32_t* info, Triangle triangle,
                const Context& context) {
  return serve_buckets(Op::cholesky, {{"a", a, type}, {"factor", factor, type}}, info, context,
                       [&](const Views& views, const Context& on) {
                         steps::cholesky(views[0], views[1], views.back(), triangle, on);
                       });
}

Status lu_factor(DataType type, Members a, Members lu, Members pivots, std::int32_t* info,
                 PivotBase pivot_base, const Context& context) {
  return serve_buckets(
      Op::lu_factor, {{"a", a, type}, {"lu", lu, type}, {"pivots", pivots, DataType::int32, 1}},
      info, context, [&](const Views& views, const Context& on) {
        steps::lu_factor(views[0], views[1], views[2], views.back(), pivot_base, on);
      });
}

Status lu_solve(DataType type, Members lu, Members pivots, Members b, Members x, std::int32_t* info,
                const LuSolveOptions& options, const Context& context) {
  return serve_buckets(
      Op::lu_solve,
      {{"lu", lu, type}, {"pivots", pivots, DataType::int32, 1}, {"b", b, type}, {"x", x, type}},
      info, context, [&](const Views& views, const Context& on) {
        steps::lu_solve(views[0], views[1], views[2], views[3], views.back(), options, on);
      });
}

Status solve(DataType type, Members a, Members b, Members x, std::int32_t* info,
             Structure structure, const Context& context) {
  return serve_buckets(Op::solve, {{"a", a, type}, {"b", b, type}, {"x", x, type}}, info, context,
                       [&](const Views& views, const Context& on) {
                         steps::solve(views[0], views[1], views[2], views.back(), structure, on);
                       });
}

std::size_t workspace_bytes(std::size_t count, const Context& context) {
  if (context.device.kind == DeviceKind::cpu) return 0;
  // An even count keeps what follows aligned for any element.
  return (std::min(count, most_members_per_launch) + 1) / 2 * 2 * pointers_per_member *
         sizeof(void*);
}

std::size_t solve_workspace_bytes(DataType type, Members a, Members x, const Context& context) {
  if (context.device.kind == DeviceKind::cpu || a.size() != x.size()) return 0;
  const Lists lists = {{"a", a, type}, {"x", x, type}};
  std::size_t most = 0;
  for (const Bucket& bucket : sort_into_buckets(lists)) {
    const auto all = [&](const List& list) {
      return view_of(list, list.members[bucket[0]], nullptr, std::ssize(bucket));
    };
    most = std::max(most, manymat::solve_workspace_bytes(all(lists.begin()[0]),
                                                         all(lists.begin()[1]), context));
  }
  return workspace_bytes(a.size(), context) + most;
}

}  // namespace manymat::ragged
