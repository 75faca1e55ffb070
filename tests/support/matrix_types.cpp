#include "support/matrix_types.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <tuple>

#include "support/lapack.hpp"

namespace manymat::test {
namespace {

enum class Spectrum : std::uint8_t { even, geometric, clustered };

class Generator {
 public:
  Generator(DataType type, unsigned seed) : type_(type), engine_(seed) {}

  Matrix uniform(int rows, int columns) {
    std::uniform_real_distribution<double> part(-1, 1);
    return {rows, columns, [&](int, int) {
              const Real re = part(engine_);
              return Number(re, is_complex(type_) ? part(engine_) : 0);
            }};
  }

  /// U S V^H, or U S U^H when `hermitian`, where U and V are products of random reflectors.
  Matrix with_spectrum(int rows, int columns, Real condition, Spectrum spectrum, bool hermitian) {
    Matrix a = diagonal(rows, columns, condition, spectrum);
    for (int round = 0; round < 3; ++round) {
      const Matrix left = uniform(rows, 1);
      a = reflected(a, left);
      a = adjoint(reflected(adjoint(a), hermitian ? left : uniform(columns, 1)));
    }
    return a;
  }

  static Matrix diagonal(int rows, int columns, Real condition, Spectrum spectrum) {
    const int last = std::max(std::min(rows, columns) - 1, 1);
    return {rows, columns, [&](int i, int j) -> Number {
              if (i != j) return 0;
              const Real place = Real(i) / last;
              if (spectrum == Spectrum::even) return 1 - place * (1 - 1 / condition);
              if (spectrum == Spectrum::geometric) return std::pow(condition, -place);
              return i == last ? 1 / condition : 1;
            }};
  }

  /// Each condition with each spectrum, then a well and an ill-conditioned matrix at each end of
  /// the range.
  Matrices conditioned(int rows, int columns, bool hermitian) {
    const Real worst = worst_condition();
    Matrices batch;
    for (const Real condition : {2.0L, std::sqrt(worst), worst}) {
      for (const Spectrum spectrum : {Spectrum::even, Spectrum::geometric, Spectrum::clustered}) {
        batch.push_back(with_spectrum(rows, columns, condition, spectrum, hermitian));
      }
    }
    for (const Real scale : {small_scale(), 1 / small_scale()}) {
      for (const int member : {0, 7}) batch.push_back(scale * batch[member]);
    }
    return batch;
  }

  Matrices worst_conditioned(int rows, int columns, bool hermitian) {
    const Matrix a =
        with_spectrum(rows, columns, worst_condition(), Spectrum::geometric, hermitian);
    return {small_scale() * a, 1 / small_scale() * a,
            with_spectrum(rows, columns, worst_condition(), Spectrum::clustered, hermitian)};
  }

 private:
  [[nodiscard]] Real worst_condition() const { return 0.1L / epsilon(type_); }
  [[nodiscard]] Real small_scale() const { return smallest_normal(type_) / epsilon(type_) / 8; }

  static Matrix reflected(const Matrix& a, const Matrix& v) {
    const Matrix row = adjoint(v);
    return a - (Real(2) / (row * v)(0, 0)) * (v * (row * a));
  }

  DataType type_;
  std::mt19937 engine_;
};

Matrices all_rounded(Matrices batch, DataType type) {
  for (Matrix& member : batch) member = rounded(member, type);
  return batch;
}

Matrix hermitian_part(const Matrix& a) { return Number(0.5) * (a + adjoint(a)); }

/// Each kind of batch is made once, since every back end asks for it.
template <class Make>
const Matrices& remembered(DataType type, int first, int second, Make make) {
  static std::map<std::tuple<DataType, int, int>, Matrices> made;
  Matrices& batch = made[{type, first, second}];
  if (batch.empty()) batch = all_rounded(make(Generator(type, 1000 * first + second)), type);
  return batch;
}

}  // namespace

Matrices random_batch(DataType type, int count, int rows, int columns, unsigned seed) {
  Generator generator(type, seed);
  Matrices batch(count);
  for (Matrix& member : batch) member = generator.uniform(rows, columns);
  return all_rounded(batch, type);
}

Matrices random_positive_definite(DataType type, int count, int n) {
  Matrices batch = random_batch(type, count, n, n);
  for (Matrix& member : batch) {
    member = hermitian_part(member) + Number(2 * std::sqrt(Real(n))) * identity(n, n);
  }
  return all_rounded(batch, type);
}

const Matrices& general_types(DataType type, int rows, int columns) {
  return remembered(type, rows, columns, [&](Generator generator) {
    Matrices batch = generator.conditioned(rows, columns, false);
    const Matrix plain = identity(rows, columns);
    const Matrix random = generator.uniform(rows, columns);
    batch.push_back(plain);
    batch.push_back(Generator::diagonal(rows, columns, 2, Spectrum::even));
    batch.push_back(triangle_of(batch[0], Triangle::lower) + Number(2) * plain);
    batch.push_back(triangle_of(batch[0], Triangle::upper) + Number(2) * plain);
    batch.push_back(random);
    batch.emplace_back(rows, columns,
                       [&](int i, int j) { return random(i, j).real() < 0 ? -1 : 1; });
    return batch;
  });
}

const Matrices& positive_definite_types(DataType type, int n) {
  return remembered(type, n, 0, [&](Generator generator) {
    Matrices batch = generator.conditioned(n, n, true);
    batch.push_back(identity(n, n));
    batch.push_back(Generator::diagonal(n, n, 2, Spectrum::even));
    for (Matrix& member : batch) member = hermitian_part(member);
    return batch;
  });
}

const Matrices& hardest_types(DataType type, int rows, int columns, Structure structure) {
  const bool hermitian = structure == Structure::positive_definite;
  return remembered(type, rows, hermitian ? 0 : columns, [&](Generator generator) {
    Matrices batch = hermitian ? random_positive_definite(type, 1, rows)
                               : Matrices{generator.uniform(rows, columns)};
    for (const Matrix& member : generator.worst_conditioned(rows, columns, hermitian)) {
      batch.push_back(hermitian ? hermitian_part(member) : member);
    }
    return batch;
  });
}

const Matrices& triangular_types(DataType type, int n, Diagonal diagonal) {
  return remembered(type, n, static_cast<int>(diagonal), [&](Generator generator) {
    // Gram-Schmidt on the rows gives a triangle with the singular values of the matrix.
    Matrices batch = generator.conditioned(n, n, false);
    for (Matrix& member : batch) {
      Matrix rest = member;
      for (int k = 0; k < n; ++k) {
        const Matrix row(1, n, [&](int, int j) { return rest(k, j); });
        const Matrix unit = (Real(1) / std::sqrt((row * adjoint(row))(0, 0))) * row;
        const Matrix weights = rest * adjoint(unit);
        rest = rest - weights * unit;
        const Number phase = generator.uniform(1, 1)(0, 0);
        const Number factor = diagonal == Diagonal::unit
                                  ? Real(1) / std::max(norm(weights), std::abs(weights(k, 0)))
                                  : phase / std::abs(phase);
        for (int i = 0; i < n; ++i) member(i, k) = i >= k ? weights(i, 0) * factor : 0;
      }
      member = triangle_of(member, Triangle::lower, diagonal);
    }
    // Its solution would overflow.
    batch.erase(batch.begin() + 10);
    batch.push_back(identity(n, n));
    return batch;
  });
}

Matrices nonsingular_types(DataType type, int n) {
  const Matrices& all = general_types(type, n, n);
  const std::vector<int> info = lapack::lu_factor(type, all).info;
  Matrices kept;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (info[i] == 0) kept.push_back(all[i]);
  }
  return kept;
}

Matrices repeated_if_tiny(const Matrices& members) {
  Matrices all = members;
  while (all.size() * all[0].rows < 100) all.insert(all.end(), members.begin(), members.end());
  return all;
}

Matrices right_hand_sides(DataType type, const Matrices& a, int columns) {
  Matrices b = random_batch(type, static_cast<int>(a.size()), a[0].rows, columns);
  for (std::size_t i = 0; i < a.size(); ++i) b[i] = rounded(a[i] * b[i], type);
  return b;
}

std::vector<int> test_sizes() {
  std::vector<int> sizes(33);
  std::iota(sizes.begin(), sizes.end(), 1);
  sizes.insert(sizes.end(), {47, 66});
  return sizes;
}

std::vector<std::pair<int, int>> rectangular_shapes() {
  std::vector<std::pair<int, int>> shapes;
  for (const auto& [low, high] : {std::pair{1, 2},
                                  {1, 7},
                                  {2, 3},
                                  {3, 8},
                                  {4, 16},
                                  {5, 6},
                                  {7, 19},
                                  {8, 32},
                                  {24, 31},
                                  {3, 60},
                                  {34, 41},
                                  {6, 300}}) {
    shapes.insert(shapes.end(), {{low, high}, {high, low}});
  }
  return shapes;
}

std::vector<std::pair<int, int>> test_shapes() {
  std::vector<std::pair<int, int>> shapes = rectangular_shapes();
  for (const int n : test_sizes()) shapes.emplace_back(n, n);
  return shapes;
}

}  // namespace manymat::test
