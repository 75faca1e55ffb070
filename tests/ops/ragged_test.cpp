#include "manymat/ragged.hpp"

#include <deque>

#include "contract/cases.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Ragged);

constexpr std::array sizes = {3, 9, 3, 0, 1, 35, 9, 3, 20, 9, 35};

/// Each member in its own allocation, and every fifth by columns.
class List {
 public:
  List(const Target& target, DataType type, const Matrices& values) {
    for (const Matrix& value : values) {
      const View& view =
          arrays_
              .emplace_back(target, type, Matrices{value},
                            arrays_.size() % 5 == 2 ? Layout::column_major : Layout::row_major)
              .view();
      members.push_back({view.data, value.rows, value.columns, view.strides[1], view.strides[2]});
    }
  }

  [[nodiscard]] Matrix read(std::size_t index) const { return arrays_[index].read()[0]; }

  std::vector<ragged::Member> members;

 private:
  std::deque<Array> arrays_;
};

/// A batch of systems of `sizes`, of which member 6 is singular.
struct Systems {
  Systems(const Target& target, DataType type)
      : info(target, DataType::int32, sizes.size(), 1, 1, Layout::row_major, 0),
        workspace(target.allocate(1 << 20)),
        on(target.context) {
    for (const int n : sizes) {
      const auto seed = static_cast<int>(a.size());
      a.push_back(seed == 6 ? Matrix(n, n) : random_positive_definite(type, seed + 1, n).back());
      a.back() = rounded(Number(seed + 1) * a.back(), type);
      b.push_back(random_batch(type, 1, n, 1 + seed % 2, seed)[0]);
      rows.emplace_back(1, n);
    }
    on.workspace = workspace.get();
    on.workspace_bytes = 1 << 20;
  }

  [[nodiscard]] std::int32_t* codes() const { return static_cast<std::int32_t*>(info.view().data); }

  /// Each member is what the op gives for it alone.
  void expect_like(DataType type, const List& got,
                   const std::function<Results(std::size_t)>& alone) const {
    for (std::size_t i = 0; i < a.size(); ++i) {
      SCOPED_TRACE(i);
      const Results expected = alone(i);
      if (!expected.info.empty()) {
        EXPECT_EQ(info.read()[i](0, 0).real(), expected.info[0]);
      }
      if (is_finite(expected.first[0])) {
        expect_close(type, {got.read(i)}, expected.first, 30 * a[i].rows);
      } else {
        EXPECT_TRUE(is_all_nan(got.read(i)));
      }
    }
  }

  Matrices a, b, rows;
  Array info;
  std::shared_ptr<char> workspace;
  Context on;
};

TEST_P(Ragged, EachOpGivesWhatItDoesForAMemberAlone) {
  const Runner run{target, type};
  const Systems in(target, type);
  const List a(target, type, in.a);
  const List b(target, type, in.b);
  const List x(target, type, in.b);
  const List factors(target, type, in.a);
  const List pivots(target, DataType::int32, in.rows);

  require_ok(ragged::matmul(type, a.members, b.members, x.members, {2, -1}, in.on));
  in.expect_like(type, x,
                 [&](auto i) { return run.matmul({in.a[i]}, {in.b[i]}, {2, -1}, {in.b[i]}); });

  require_ok(
      ragged::cholesky(type, factors.members, factors.members, in.codes(), Triangle::upper, in.on));
  in.expect_like(type, factors, [&](auto i) { return run.cholesky({in.a[i]}, Triangle::upper); });

  require_ok(
      ragged::lu_factor(type, a.members, factors.members, pivots.members, in.codes(), {}, in.on));
  in.expect_like(type, factors, [&](auto i) { return run.lu_factor({in.a[i]}); });

  require_ok(ragged::lu_solve(type, factors.members, pivots.members, b.members, x.members,
                              in.codes(), {}, in.on));
  in.expect_like(type, x, [&](auto i) { return run.solve({in.a[i]}, {in.b[i]}); });

  Context exact = in.on;
  exact.workspace_bytes = ragged::solve_workspace_bytes(type, a.members, b.members, exact);
  for (const Structure structure : {Structure::general, Structure::positive_definite}) {
    const List sides(target, type, in.b);
    require_ok(
        ragged::solve(type, a.members, sides.members, sides.members, in.codes(), structure, exact));
    in.expect_like(type, sides, [&](auto i) { return run.solve({in.a[i]}, {in.b[i]}, structure); });
  }
}

TEST_P(Ragged, NamesABadMemberBeforeItWritesAny) {
  Systems in(target, type);
  in.b[8] = Matrix(19, 1);
  const List a(target, type, in.a);
  const List b(target, type, in.b);
  EXPECT_EQ(ragged::solve(type, a.members, b.members, b.members, in.codes(), {}, in.on).message(),
            "solve: member 8: expected b to have shape (..., 20, 1), got (1, 19, 1)");
  EXPECT_EQ(ragged::matmul(type, a.members, a.members, std::span(b.members).first(2), {}, in.on)
                .message(),
            "matmul: expected c to have the 11 members of a, got 2");
  expect_identical({b.read(0)}, {in.b[0]});
  in.info.expect_unchanged();
}

TEST_P(Ragged, TakesMoreMembersThanOneLaunch) {
  if (type != DataType::float32 || target.is_vendor()) GTEST_SKIP() << "the same for all";
  constexpr int count = 70000;
  const Array a(target, type,
                {Matrix(count, 1, [](int i, int) { return (i % 999 + 1) * (i % 999 + 1); })},
                Layout::row_major);
  std::vector<ragged::Member> members;
  members.reserve(count);
  for (int i = 0; i < count; ++i) members.push_back({static_cast<float*>(a.view().data) + i, 1, 1});
  Context on = target.context;
  on.workspace_bytes = ragged::workspace_bytes(count, on);
  const auto workspace = target.allocate(on.workspace_bytes);
  on.workspace = workspace.get();
  require_ok(ragged::cholesky(type, members, members, nullptr, {}, on));
  expect_close(type, a.read(), {Matrix(count, 1, [](int i, int) { return i % 999 + 1; })}, 2);
}

}  // namespace
}  // namespace manymat::test
