#include "contract/cases.hpp"

#include <algorithm>

namespace manymat::test {
namespace {

template <class Member>
std::vector<Member> cycle(const std::vector<Member>& members, int first, int count) {
  std::vector<Member> result;
  for (int i = 0; i < count && !members.empty(); ++i) {
    result.push_back(members[(first + i) % members.size()]);
  }
  return result;
}

/// Near a shift of the rows, which differs among the members: well conditioned, but only with
/// exchanges.
Matrices near_shifts(const Matrices& members) {
  Matrices result;
  for (const Matrix& member : members) {
    const int n = member.rows;
    const auto shift = std::ranges::count_if(member.values, [](Number x) { return x.real() > 0; });
    result.push_back(Number(0x1p-13) * member +
                     Matrix(n, n, [&](int i, int j) { return (i + shift) % n == j ? 2 : 0; }));
  }
  return result;
}

}  // namespace

Inputs Inputs::random(DataType type, int count, int n, int columns) {
  Inputs inputs{random_positive_definite(type, count, n), random_batch(type, count, n, columns, 1)};
  // Large entries above the diagonal make LU exchange rows, and Cholesky does not read them.
  const Matrices noise = random_batch(type, count, n, n, 2);
  for (int i = 0; i < count; ++i) {
    const Matrix upper = triangle_of(noise[i], Triangle::upper, Diagonal::unit) - identity(n, n);
    inputs.a[i] = rounded(inputs.a[i] + Number(16 * n) * upper, type);
  }
  return inputs;
}

Inputs Inputs::cycled(int first, int count) const {
  return {cycle(a, first, count), cycle(b, first, count)};
}

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> cases = {
      {"matmul", [](const Runner& run, const Inputs& in) { return run.matmul(in.a, in.b); }},
      {"cholesky", [](const Runner& run, const Inputs& in) { return run.cholesky(in.a); }},
      {"lu_factor", [](const Runner& run, const Inputs& in) { return run.lu_factor(in.a); }},
      {"lu_solve",
       [](const Runner& run, const Inputs& in) {
         const int n = in.a[0].rows;
         Matrices lu;
         Matrices pivots;
         for (const Matrix& member : in.a) {
           lu.push_back(Number(0x1p-10) * member + identity(n, n));
           pivots.emplace_back(1, n,
                               [&](int, int k) { return member(k, 0).real() > 0 ? n - 1 : k; });
         }
         return run.lu_solve(lu, pivots, in.b);
       }},
      {"solve_triangular",
       [](const Runner& run, const Inputs& in) {
         return run.solve_triangular(in.a, in.b, {Triangle::lower});
       }},
      {"cholesky_solve",
       [](const Runner& run, const Inputs& in) { return run.cholesky_solve(in.a, in.b); }},
      {"solve",
       [](const Runner& run, const Inputs& in) { return run.solve(near_shifts(in.a), in.b); }},
      {"solve_positive",
       [](const Runner& run, const Inputs& in) {
         return run.solve(in.a, in.b, Structure::positive_definite);
       }},
      {"inv", [](const Runner& run, const Inputs& in) { return run.inv(near_shifts(in.a)); }},
      {"slogdet",
       [](const Runner& run, const Inputs& in) { return run.slogdet(near_shifts(in.a)); }},
      {"apply_q",
       [](const Runner& run, const Inputs& in) {
         Matrices tau;
         for (const Matrix& member : in.a) {
           tau.emplace_back(1, member.rows, [&](int, int k) { return member(k, k) / 1024.0L; });
         }
         return run.apply_q(in.a, tau, in.b);
       }},
      {"qr", [](const Runner& run, const Inputs& in) { return run.qr(in.a); }},
      {"qr_raw", [](const Runner& run, const Inputs& in) { return run.qr(in.a, QrMode::raw); }},
  };
  return cases;
}

Results cycled(const Results& results, int first, int count) {
  return {cycle(results.first, first, count), cycle(results.second, first, count),
          cycle(results.info, first, count)};
}

void expect_alike(DataType type, const Results& got, const Results& expected) {
  const int n = expected.first[0].rows;
  expect_close(type, got.first, expected.first, 30 * n);
  expect_close(type, got.second, expected.second, 30 * n);
  EXPECT_TRUE(got.info == expected.info);
}

void expect_identical(const Results& got, const Results& expected) {
  expect_identical(got.first, expected.first);
  expect_identical(got.second, expected.second);
  EXPECT_TRUE(got.info == expected.info);
}

}  // namespace manymat::test
