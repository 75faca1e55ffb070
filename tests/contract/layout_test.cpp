#include "contract/cases.hpp"

namespace manymat::test {
namespace {

MANYMAT_ON_EVERY_TARGET(Layouts);

/// A column-major product is made as b^T a^T, which orders the terms of a complex one differently.
/// A vendor has other kernels for other layouts.
void expect_same(const Target& target, const OpCase& op, DataType type, const Results& got,
                 const Results& expected) {
  if (target.is_vendor()) return expect_alike(type, got, expected);
  if (op.name == "matmul" && is_complex(type))
    return expect_close(type, got.first, expected.first, 16);
  expect_identical(got, expected);
}

TEST_P(Layouts, EveryLayoutGivesTheSameResult) {
  for (const int n : contract_sizes) {
    const Inputs inputs = Inputs::random(type, n < 10 ? 19 : 3, n, n % 2 == 0 ? n : 5);
    for (const OpCase& op : op_cases()) {
      const Results expected = op.run({target, type}, inputs);
      for (const Layout layout : input_layouts) {
        SCOPED_TRACE(op.name + " at " + std::to_string(n) + ", layout " +
                     std::to_string(int(layout)));
        expect_same(target, op, type, op.run({target, type, layout}, inputs), expected);
        if (layout >= Layout::conjugated) continue;
        expect_same(target, op, type, op.run({target, type, layout, layout}, inputs), expected);
      }
    }
  }
}

TEST_P(Layouts, QMayOverwriteItsMatrix) {
  for (const int n : contract_sizes) {
    const Matrices values = random_batch(type, 19, n, n);
    const Array a(target, type, values, Layout::row_major);
    const Array r(target, type, 19, n, n, Layout::row_major);
    Context on = target.context;
    on.workspace_bytes = qr_workspace_bytes(a.view(), r.view(), on);
    const auto workspace = target.allocate(on.workspace_bytes);
    on.workspace = workspace.get();
    require_ok(qr(a.view(), a.view(), r.view(), on));
    expect_identical({r.read(), a.read(), {}}, Runner{target, type}.qr(values));
  }
}

TEST_P(Layouts, AnOutputMayBeItsInput) {
  for (const int n : contract_sizes) {
    const Inputs inputs = Inputs::random(type, n < 10 ? 37 : 5, n, n);
    for (const OpCase& op : op_cases()) {
      SCOPED_TRACE(op.name + " at " + std::to_string(n));
      const Results expected = op.run({target, type}, inputs);
      for (const Layout layout : {Layout::row_major, Layout::padded}) {
        expect_identical(op.run({target, type, layout, {}, true}, inputs), expected);
      }
    }
  }
}

TEST_P(Layouts, EitherOperandBroadcasts) {
  for (const int n : {1, 2, 3, 4, 6, 8, 13, 29, 32, 34}) {
    // Vectors, and enough of them for several blocks.
    const int count = n % 2 == 0 || n > 20 ? 19 : 400;
    const Inputs all = Inputs::random(type, 19, n, n % 2 == 0 ? n : 1).cycled(0, count);
    for (const OpCase& op : op_cases()) {
      if (op.name != "matmul" && op.name != "apply_q" && op.name.find("solve") == std::string::npos)
        continue;
      SCOPED_TRACE(op.name + " at " + std::to_string(n));
      const Runner runner{target, type, n % 3 == 0 ? Layout::negated : Layout::row_major};
      const Results shared = op.run(runner, {{all.a[0]}, all.b});
      const Results repeated = op.run(runner, {Matrices(count, all.a[0]), all.b});
      // A shared matrix is factored once, and so by other kernels than the fused ones.
      if (op.name == "solve" || op.name == "solve_positive") {
        expect_alike(type, shared, repeated);
      } else {
        expect_identical(shared, repeated);
      }
      expect_identical(op.run(runner, {all.a, {all.b[0]}}),
                       op.run(runner, {all.a, Matrices(count, all.b[0])}));
    }
  }
}

/// Six batch axes of two, on which a and b alternate, so that none merge.
TEST_P(Layouts, ManyBatchAxesBroadcast) {
  for (const int n : {3, 9, 70}) {
    const Inputs inputs = Inputs::random(type, 8, n, 2);
    const Array a(target, type, inputs.a, Layout::row_major);
    const Array b(target, type, inputs.b, Layout::pointers);
    const Array c(target, type, 64, n, 2, Layout::row_major);
    const auto with_axes = [](View view, const std::array<int, 6>& extents) {
      View result = view;
      result.rank = 8;
      std::copy_n(view.shape.begin() + 1, 2, result.shape.begin() + 6);
      std::copy_n(view.strides.begin() + 1, 2, result.strides.begin() + 6);
      for (int axis = 5; axis >= 0; view.strides[0] *= extents[axis--]) {
        result.shape[axis] = extents[axis];
        result.strides[axis] = view.strides[0];
      }
      return result;
    };
    require_ok(matmul(with_axes(a.view(), {2, 1, 2, 1, 2, 1}),
                      with_axes(b.view(), {1, 2, 1, 2, 1, 2}),
                      with_axes(c.view(), {2, 2, 2, 2, 2, 2}), {}, target.context));
    Matrices expected;
    for (int i = 0; i < 64; ++i) {
      const auto even_bits = [](int x) { return (x & 1) | (x >> 1 & 2) | (x >> 2 & 4); };
      expected.push_back(inputs.a[even_bits(i >> 1)] * inputs.b[even_bits(i)]);
    }
    expect_close(type, c.read(), expected, 16);
  }
}

TEST_P(Layouts, EmptyMembersGiveEmptyOrTrivialResults) {
  const Runner runner{target, type};
  for (const OpCase& op : op_cases()) {
    const Results results = op.run(runner, {Matrices(4, Matrix(0, 0)), Matrices(4, Matrix(0, 3))});
    EXPECT_EQ(results.info, std::vector<int>(results.info.size())) << op.name;
  }
  expect_identical(runner.det(Matrices(4, Matrix(0, 0))).first, Matrices(4, identity(1, 1)));
  for (const int n : {3, 20, 200}) {
    const Matrices no_columns(4, Matrix(n, 0));
    expect_identical(runner.matmul(no_columns, Matrices(4, Matrix(0, n))).first,
                     Matrices(4, Matrix(n, n)));
    expect_identical(runner.qr(no_columns, QrMode::complete).second, Matrices(4, identity(n, n)));
    EXPECT_EQ(runner.lu_factor(no_columns).info, std::vector<int>(4));
    const Matrices second_singular = {identity(n, n), Matrix(n, n)};
    EXPECT_EQ(runner.solve_triangular(second_singular, {Matrix(n, 0)}).info, (std::vector{0, 1}));
    EXPECT_EQ(runner.solve(second_singular, {Matrix(n, 0)}).info, (std::vector{0, 1}));
  }
}

}  // namespace
}  // namespace manymat::test
