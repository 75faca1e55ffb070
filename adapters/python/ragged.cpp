#include "manymat/ragged.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "arrays.hpp"
#include "ops.hpp"

namespace manymat::python {
namespace {

using ragged::Member;
using Members = std::vector<Member>;

/// How a list takes an array with one axis.
enum class Vectors : std::uint8_t { refused, rows, columns };

Member member_of(const View& view, Vectors vectors) {
  Member member{view.data, 1, 1, 0, 0, view.conjugated, view.negated};
  if (view.rank == 2 || (view.rank == 1 && vectors == Vectors::columns)) {
    member.rows = view.shape[0];
    member.row_stride = view.strides[0];
  }
  if (view.rank == 2 || (view.rank == 1 && vectors == Vectors::rows)) {
    member.columns = view.shape[view.rank - 1];
    member.column_stride = view.strides[view.rank - 1];
  }
  return member;
}

struct Results {
  std::vector<Output> outputs;
  Members members;
};

/// The lists of one call. Python has checked that they are of one length.
class Lists {
 public:
  struct Named {
    const char* name;
    const nb::list& arrays;
  };

  Lists(const char* op, std::initializer_list<Named> lists)
      : count(lists.begin()->arrays.size()), arrays(op, flattened(lists)) {}

  /// List `number`, where any pivots come last.
  [[nodiscard]] Members members(std::size_t number, Vectors vectors = Vectors::refused) const {
    Members result;
    for (std::size_t index = number * count; result.size() < count; ++index) {
      const View& view = arrays.input(index, 0);
      if (view.rank != 2 && (view.rank != 1 || vectors == Vectors::refused)) {
        arrays.refuse_shape(index, vectors == Vectors::refused ? "2 axes" : "1 or 2 axes");
      }
      result.push_back(member_of(view, vectors));
    }
    return result;
  }

  [[nodiscard]] Shape shape_of(std::size_t number, std::size_t i) const {
    const View& view = arrays.input(number * count + i, 0);
    return Shape().with({view.shape[0], view.rank == 2 ? view.shape[1] : no_axis});
  }

  /// `describe(i)` gives each result's shape, and how to take it if that has one axis.
  template <class Describe>
  [[nodiscard]] Results results(DataType type, Describe describe) const {
    Results made;
    made.outputs.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      const auto [shape, vectors] = describe(i);
      made.members.push_back(
          member_of(made.outputs.emplace_back(arrays.output(shape, type)).view, vectors));
    }
    return made;
  }

  [[nodiscard]] Results results_like(std::size_t number) const {
    return results(arrays.type(),
                   [&](std::size_t i) { return std::pair{shape_of(number, i), Vectors::columns}; });
  }

  [[nodiscard]] Output new_info() const {
    return arrays.output(Shape().with({static_cast<std::int64_t>(count)}), DataType::int32);
  }

  /// `workspace_bytes` is for an op that needs more than the others.
  template <class Op>
  void run(const Op& op, std::size_t workspace_bytes = 0) {
    arrays.provide_workspace(
        std::max(workspace_bytes, ragged::workspace_bytes(count, arrays.context())));
    arrays.run(op);
  }

  [[nodiscard]] nb::list finish(const Results& results) const {
    nb::list list;
    for (const Output& output : results.outputs) list.append(arrays.finish_as_scalar(output));
    return list;
  }

  const std::size_t count;
  Arrays arrays;

 private:
  static std::vector<Arrays::Named> flattened(std::initializer_list<Named> lists) {
    std::vector<Arrays::Named> all;
    for (const auto& [name, list] : lists) {
      for (std::ptrdiff_t place = 0; const nb::handle array : list)
        all.push_back({name, array, 2, place++});
    }
    return all;
  }
};

std::int32_t* codes_of(const Output& info) { return static_cast<std::int32_t*>(info.view.data); }

nb::object matmul(const nb::list& a, const nb::list& b) {
  Lists lists("matmul", {{"a", a}, {"b", b}});
  const DataType type = lists.arrays.type();
  const Members left = lists.members(0, Vectors::rows);
  const Members right = lists.members(1, Vectors::columns);
  const Results c = lists.results(type, [&](std::size_t i) {
    const bool is_row = lists.shape_of(0, i).rank == 1;
    const bool is_column = lists.shape_of(1, i).rank == 1;
    return std::pair{
        Shape().with({is_row ? no_axis : left[i].rows, is_column ? no_axis : right[i].columns}),
        is_row ? Vectors::rows : Vectors::columns};
  });
  lists.run(
      [&](const Context& on) { return ragged::matmul(type, left, right, c.members, {}, on); });
  return lists.finish(c);
}

nb::object cholesky(const nb::list& a, bool upper, bool return_info) {
  Lists lists("cholesky", {{"a", a}});
  const Members matrices = lists.members(0);
  const Results factors = lists.results_like(0);
  const Output info = lists.new_info();
  lists.run([&](const Context& on) {
    return ragged::cholesky(lists.arrays.type(), matrices, factors.members, codes_of(info),
                            upper ? Triangle::upper : Triangle::lower, on);
  });
  return lists.arrays.with_info(lists.finish(factors), info, return_info, Method::cholesky);
}

nb::object lu_factor(const nb::list& a, bool return_info) {
  Lists lists("lu_factor", {{"a", a}});
  const Members matrices = lists.members(0);
  const Results lu = lists.results_like(0);
  const Results pivots = lists.results(DataType::int32, [&](std::size_t i) {
    return std::pair{Shape().with({std::min(matrices[i].rows, matrices[i].columns)}),
                     Vectors::rows};
  });
  const Output info = return_info ? lists.new_info() : Output{};
  lists.run([&](const Context& on) {
    return ragged::lu_factor(lists.arrays.type(), matrices, lu.members, pivots.members,
                             codes_of(info), PivotBase::zero, on);
  });
  nb::object factors = nb::make_tuple(lists.finish(lu), lists.finish(pivots));
  return return_info ? nb::make_tuple(factors, lists.arrays.finish(info)) : factors;
}

nb::object lu_solve(const nb::list& lu, const nb::list& pivots, const nb::list& b, int transpose,
                    bool return_info) {
  Lists lists("lu_solve", {{"lu", lu}, {"b", b}});
  for (std::ptrdiff_t place = 0; const nb::handle each : pivots)
    lists.arrays.add_pivots(each, place++);
  const Members factors = lists.members(0);
  const Members right = lists.members(1, Vectors::columns);
  const Members exchanges = lists.members(2, Vectors::rows);
  const Results x = lists.results_like(1);
  const Output info = lists.new_info();
  lists.run([&](const Context& on) {
    return ragged::lu_solve(lists.arrays.type(), factors, exchanges, right, x.members,
                            codes_of(info), {static_cast<Transpose>(transpose)}, on);
  });
  return lists.arrays.with_info(lists.finish(x), info, return_info, Method::substitution);
}

nb::object solve(const nb::list& a, const nb::list& b, bool is_positive, bool return_info) {
  Lists lists("solve", {{"a", a}, {"b", b}});
  const DataType type = lists.arrays.type();
  const Members matrices = lists.members(0);
  const Members right = lists.members(1, Vectors::columns);
  const Results x = lists.results_like(1);
  const Output info = lists.new_info();
  lists.run(
      [&](const Context& on) {
        return ragged::solve(type, matrices, right, x.members, codes_of(info),
                             is_positive ? Structure::positive_definite : Structure::general, on);
      },
      ragged::solve_workspace_bytes(type, matrices, x.members, lists.arrays.context()));
  return lists.arrays.with_info(lists.finish(x), info, return_info,
                                is_positive ? Method::cholesky : Method::lu);
}

}  // namespace

void define_ragged_ops(nb::module_& module) {
  module.def("ragged_matmul", &matmul);
  module.def("ragged_cholesky", &cholesky);
  module.def("ragged_lu_factor", &lu_factor);
  module.def("ragged_lu_solve", &lu_solve);
  module.def("ragged_solve", &solve);
}

}  // namespace manymat::python
