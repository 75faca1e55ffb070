#include "support/runner.hpp"

#include <algorithm>
#include <deque>
#include <stdexcept>

namespace manymat::test {
namespace {

/// The arrays of one call.
class Arrays {
 public:
  Arrays(const Runner& runner, std::size_t count)
      : runner_(runner), count_(static_cast<int>(count)) {}

  const Array& input(const Matrices& values) { return input(values, runner_.type, 2); }
  const Array& pivots(const Matrices& values) { return input(values, DataType::int32, 1); }

  const Array& output(int rows, int columns) { return output(runner_.type, rows, columns, 2); }
  const Array& vector(DataType type, int length) { return output(type, 1, length, 1); }

  /// `input` itself where the runner works in place and the shapes allow it.
  const Array& result(const Array& input, int rows, int columns) {
    const auto& shape = input.view().shape;
    if (!runner_.in_place || shape[0] != count_ || shape[1] != rows || shape[2] != columns) {
      return output(rows, columns);
    }
    std::erase(must_not_change_, &input);
    return input;  // NOLINT(bugprone-return-const-ref-from-parameter): `arrays_` owns it.
  }

  const View& info() {
    info_ = &output(DataType::int32, 1, 1, 0);
    return info_->view();
  }

  Results finish(const Status& status, const Array& first, const Array* second = nullptr) const {
    require_ok(status);
    for (const Array* input : must_not_change_) input->expect_unchanged();
    Results results{first.read(), second != nullptr ? second->read() : Matrices{}, {}};
    if (info_ == nullptr) return results;
    for (const Matrix& code : info_->read())
      results.info.push_back(static_cast<int>(code(0, 0).real()));
    return results;
  }

 private:
  const Array& input(const Matrices& values, DataType type, int core_rank) {
    return *must_not_change_.emplace_back(
        &arrays_.emplace_back(runner_.target, type, values, runner_.input_layout, core_rank));
  }

  const Array& output(DataType type, int rows, int columns, int core_rank) {
    return arrays_.emplace_back(runner_.target, type, count_, rows, columns, runner_.output_layout,
                                core_rank);
  }

  const Runner& runner_;
  int count_;
  std::deque<Array> arrays_;
  std::vector<const Array*> must_not_change_;
  const Array* info_ = nullptr;
};

}  // namespace

void require_ok(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

Results Runner::matmul(const Matrices& a, const Matrices& b, MatmulOptions options,
                       const Matrices& c) const {
  Arrays arrays(*this, std::max(a.size(), b.size()));
  const Array result =
      c.empty() ? arrays.output(a[0].rows, b[0].columns) : Array(target, type, c, output_layout);
  return arrays.finish(manymat::matmul(arrays.input(a).view(), arrays.input(b).view(),
                                       result.view(), options, target.context),
                       result);
}

Results Runner::cholesky(const Matrices& a, Triangle triangle) const {
  Arrays arrays(*this, a.size());
  const Array& input = arrays.input(a);
  const Array& factor = arrays.result(input, a[0].rows, a[0].rows);
  return arrays.finish(
      manymat::cholesky(input.view(), factor.view(), arrays.info(), triangle, target.context),
      factor);
}

Results Runner::lu_factor(const Matrices& a, PivotBase base) const {
  Arrays arrays(*this, a.size());
  const Array& input = arrays.input(a);
  const Array& lu = arrays.result(input, a[0].rows, a[0].columns);
  const Array& pivots = arrays.vector(DataType::int32, std::min(a[0].rows, a[0].columns));
  return arrays.finish(manymat::lu_factor(input.view(), lu.view(), pivots.view(), arrays.info(),
                                          base, target.context),
                       lu, &pivots);
}

Results Runner::lu_solve(const Matrices& lu, const Matrices& pivots, const Matrices& b,
                         LuSolveOptions options) const {
  Arrays arrays(*this, std::max(lu.size(), b.size()));
  const Array& right = arrays.input(b);
  const Array& x = arrays.result(right, b[0].rows, b[0].columns);
  return arrays.finish(
      manymat::lu_solve(arrays.input(lu).view(), arrays.pivots(pivots).view(), right.view(),
                        x.view(), arrays.info(), options, target.context),
      x);
}

Results Runner::solve_triangular(const Matrices& a, const Matrices& b,
                                 TriangularOptions options) const {
  Arrays arrays(*this, std::max(a.size(), b.size()));
  const Array& right = arrays.input(b);
  const Array& x = arrays.result(right, b[0].rows, b[0].columns);
  return arrays.finish(manymat::solve_triangular(arrays.input(a).view(), right.view(), x.view(),
                                                 arrays.info(), options, target.context),
                       x);
}

Results Runner::qr(const Matrices& a, QrMode mode) const {
  const int m = a[0].rows;
  const int n = a[0].columns;
  Arrays arrays(*this, a.size());
  const Array& input = arrays.input(a);
  const int inner = mode == QrMode::complete || mode == QrMode::raw ? m : std::min(m, n);
  const Array& r = arrays.result(input, inner, n);
  if (mode == QrMode::raw) {
    const Array& tau = arrays.vector(type, std::min(m, n));
    return arrays.finish(qr_raw(input.view(), r.view(), tau.view(), target.context), r, &tau);
  }

  // Half the workspace that was asked for, so that blocks reuse theirs, and full of NaN.
  Context context = target.context;
  const std::size_t wanted = qr_workspace_bytes(input.view(), r.view(), context);
  const std::vector<char> stale(a.size() > 1 ? wanted / 2 : wanted, static_cast<char>(0xFF));
  const auto workspace = target.allocate(stale.size());
  target.copy(workspace.get(), stale.data(), stale.size());
  context.workspace = workspace.get();
  context.workspace_bytes = stale.size();
  if (mode == QrMode::r) return arrays.finish(manymat::qr(input.view(), {}, r.view(), context), r);
  const Array& q = arrays.output(m, inner);
  return arrays.finish(manymat::qr(input.view(), q.view(), r.view(), context), r, &q);
}

}  // namespace manymat::test
