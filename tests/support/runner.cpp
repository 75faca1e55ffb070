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
  const Array& rows(const Matrices& values) { return input(values, runner_.type, 1); }
  const Array& pivots(const Matrices& values) { return input(values, DataType::int32, 1); }

  const Array& output(int rows, int columns) { return output(runner_.type, rows, columns, 2); }
  const Array& vector(DataType type, int length) { return output(type, 1, length, 1); }
  const Array& numbers(DataType type) { return output(type, 1, 1, 0); }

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
    info_ = &numbers(DataType::int32);
    return info_->view();
  }

  /// Half the workspace that was asked for by `a`, so that it is reused, and full of NaN.
  Context with_workspace(std::size_t wanted, const View& a) {
    Context context = runner_.target.context;
    const std::vector<char> stale(a.shape[0] > 1 && a.shape[1] > 0 ? wanted / 2 : wanted,
                                  static_cast<char>(0xFF));
    workspace_ = runner_.target.allocate(stale.size());
    runner_.target.copy(workspace_.get(), stale.data(), stale.size());
    context.workspace = workspace_.get();
    context.workspace_bytes = stale.size();
    return context;
  }

  Context to_invert(const Array& a) {
    return with_workspace(inv_workspace_bytes(a.view(), runner_.target.context), a.view());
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
  std::shared_ptr<char> workspace_;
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

Results Runner::vecdot(const Matrices& x, const Matrices& y) const {
  Arrays arrays(*this, std::max(x.size(), y.size()));
  const Array& sums = arrays.numbers(type);
  return arrays.finish(
      manymat::vecdot(arrays.rows(x).view(), arrays.rows(y).view(), sums.view(), target.context),
      sums);
}

Results Runner::cholesky_solve(const Matrices& factor, const Matrices& b, Triangle triangle) const {
  Arrays arrays(*this, std::max(factor.size(), b.size()));
  const Array& right = arrays.input(b);
  const Array& x = arrays.result(right, b[0].rows, b[0].columns);
  return arrays.finish(manymat::cholesky_solve(arrays.input(factor).view(), right.view(), x.view(),
                                               arrays.info(), triangle, target.context),
                       x);
}

Results Runner::solve(const Matrices& a, const Matrices& b, Structure structure) const {
  Arrays arrays(*this, std::max(a.size(), b.size()));
  const View& matrices = arrays.input(a).view();
  const Array& right = arrays.input(b);
  const Array& x = arrays.result(right, b[0].rows, b[0].columns);
  const Context context =
      arrays.with_workspace(solve_workspace_bytes(matrices, x.view(), target.context), matrices);
  return arrays.finish(
      manymat::solve(matrices, right.view(), x.view(), arrays.info(), structure, context), x);
}

Results Runner::inv(const Matrices& a) const {
  Arrays arrays(*this, a.size());
  const Array& input = arrays.input(a);
  const Array& inverse = arrays.result(input, a[0].rows, a[0].rows);
  return arrays.finish(
      manymat::inv(input.view(), inverse.view(), arrays.info(), arrays.to_invert(input)), inverse);
}

Results Runner::det(const Matrices& a) const {
  Arrays arrays(*this, a.size());
  const Array& input = arrays.input(a);
  const Array& result = arrays.numbers(type);
  return arrays.finish(manymat::det(input.view(), result.view(), arrays.to_invert(input)), result);
}

Results Runner::slogdet(const Matrices& a) const {
  Arrays arrays(*this, a.size());
  const Array& input = arrays.input(a);
  const Array& sign = arrays.numbers(type);
  const Array& logarithm = arrays.numbers(real_type_of(type));
  return arrays.finish(
      manymat::slogdet(input.view(), sign.view(), logarithm.view(), arrays.to_invert(input)), sign,
      &logarithm);
}

Results Runner::apply_q(const Matrices& reflectors, const Matrices& tau, const Matrices& c,
                        ApplyQOptions options) const {
  Arrays arrays(*this, std::max(reflectors.size(), c.size()));
  const Array& other = arrays.input(c);
  const Array& result = arrays.result(other, c[0].rows, c[0].columns);
  return arrays.finish(manymat::apply_q(arrays.input(reflectors).view(), arrays.rows(tau).view(),
                                        other.view(), result.view(), options, target.context),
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

  const Context context = arrays.with_workspace(
      qr_workspace_bytes(input.view(), r.view(), target.context), input.view());
  if (mode == QrMode::r) return arrays.finish(manymat::qr(input.view(), {}, r.view(), context), r);
  const Array& q = arrays.output(m, inner);
  return arrays.finish(manymat::qr(input.view(), q.view(), r.view(), context), r, &q);
}

}  // namespace manymat::test
