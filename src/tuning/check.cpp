#include "tuning/check.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <sstream>

#include "manymat/manymat.hpp"
#include "routing/failure.hpp"

namespace manymat {
namespace {

struct Matrix {
  int rows, columns;
  std::vector<Number> values;

  Number& operator()(int i, int j) { return values[i * columns + j]; }
  Number operator()(int i, int j) const { return values[i * columns + j]; }
};

template <class Value>
Matrix matrix_of(int rows, int columns, Value value) {
  Matrix a{rows, columns, {}};
  a.values.reserve(elements_of({rows, columns}));
  for (int i = 0; i < rows * columns; ++i) a.values.emplace_back(value(i / columns, i % columns));
  return a;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix c{a.rows, b.columns, std::vector<Number>(elements_of({a.rows, b.columns}))};
  throw_if_failed(matmul(view(a.values.data(), {a.rows, a.columns}),
                         view(b.values.data(), {b.rows, b.columns}),
                         view(c.values.data(), {c.rows, c.columns})));
  return c;
}

Matrix adjoint(const Matrix& a) {
  return matrix_of(a.columns, a.rows, [&](int i, int j) { return std::conj(a(j, i)); });
}

Matrix lower_of(const Matrix& a, bool is_unit) {
  return matrix_of(a.rows, std::min(a.rows, a.columns), [&](int i, int j) {
    return is_unit && i == j ? 1 : i >= j ? a(i, j) : 0;
  });
}

Matrix upper_of(const Matrix& a) {
  return matrix_of(std::min(a.rows, a.columns), a.columns,
                   [&](int i, int j) { return i <= j ? a(i, j) : 0; });
}

Matrix with_rows_exchanged(Matrix a, std::span<const std::int32_t> pivots) {
  for (int k = 0; k < std::ssize(pivots); ++k) {
    const int row = std::clamp(pivots[k], 0, a.rows - 1);
    for (int j = 0; j < a.columns; ++j) std::swap(a(k, j), a(row, j));
  }
  return a;
}

/// The 1-norm, or NaN.
double norm(const Matrix& a) {
  double largest = 0;
  for (int j = 0; j < a.columns; ++j) {
    double sum = 0;
    for (int i = 0; i < a.rows; ++i) sum += std::abs(a(i, j));
    if (std::isnan(sum)) return sum;
    largest = std::max(largest, sum);
  }
  return largest;
}

double distance(const Matrix& a, const Matrix& b) {
  return norm(matrix_of(a.rows, a.columns, [&](int i, int j) { return a(i, j) - b(i, j); }));
}

enum Kind : std::uint8_t {
  ordinary,
  ill_conditioned,
  tiny,
  huge,
  singular,
  not_a_number,
  after_nan
};
constexpr std::array kind_names = {
    "an ordinary", "an ill-conditioned",  "a tiny", "a huge", "a singular",
    "a NaN",       "a NaN's neighbouring"};
constexpr int kinds = kind_names.size();

struct Member {
  Matrix a, b;
  std::vector<std::int32_t> pivots;
};

class Check {
 public:
  Check(Trial& trial, const Workload& workload, Arrangement arrangement)
      : trial_(trial),
        workload_(workload),
        arrangement_(arrangement),
        task_(workload.task),
        type_(workload.type),
        shapes_(task_, workload.shape),
        steps_(std::min(shapes_.a.rows, shapes_.a.columns)),
        is_single_(type_ == DataType::float32 || type_ == DataType::complex64),
        epsilon_(is_single_ ? 0x1p-24 : 0x1p-53) {
    for (int kind = 0; kind < kinds; ++kind) members_.push_back(make(static_cast<Kind>(kind)));
  }

  std::string find_fault(Route route) {
    upload();
    if (const Status status = trial_.call(workload_, route, arrangement_); !status.ok()) {
      // Being unable to start says nothing of its results.
      if (status.code() != StatusCode::device_error) throw_if_failed(status);
      return status.message();
    }
    trial_.card.runtime.wait_for_device();
    // Both ends of a long batch, and a sample between.
    for (Offset index = 0; index < workload_.count; ++index) {
      if (index >= kinds && index < workload_.count - kinds && index % 4999 != 0) continue;
      if (const std::string fault = fault_of(index); !fault.empty()) {
        std::ostringstream text;
        text << kind_names.at(index % kinds) << ' ' << shapes_.a.rows << " x " << shapes_.a.columns
             << " member, number " << index << ", " << fault;
        return text.str();
      }
    }
    return {};
  }

 private:
  [[nodiscard]] bool is_solve() const {
    return task_ == Task::lu_solve || task_ == Task::solve_triangular;
  }

  [[nodiscard]] Matrix random(int rows, int columns, unsigned seed) const {
    return {rows, columns, random_numbers(type_, elements_of({rows, columns}), seed)};
  }

  [[nodiscard]] Matrix rounded(Matrix a) const {
    a.values = decode(type_, encode(type_, a.values));
    return a;
  }

  [[nodiscard]] Matrix make_a(Kind kind) const {
    const int m = shapes_.a.rows;
    const int n = shapes_.a.columns;
    Matrix a = random(m, n, kind);
    // A random triangle's inverse grows by a factor in each row, here to about 1 / epsilon in all.
    if (is_solve()) {
      const double steep = 0.4 * std::sqrt(std::pow(epsilon_, -2.0 / n) - 1);
      const double damping = kind == ill_conditioned ? std::min(steep, 1.0) : 1.0 / n;
      a = matrix_of(
          m, n, [&](int i, int j) { return i == j ? 0.25 + a(i, j) / 8.0 : a(i, j) * damping; });
      if (task_ == Task::lu_solve) {
        a = matrix_of(m, n, [&](int i, int j) { return i > j ? a(i, j) / 4.0 : a(i, j); });
      }
    } else if (kind == ill_conditioned) {
      const Matrix right = random(n, n, kinds);
      a = a * matrix_of(n, n, [&](int i, int j) {
            return right(i, j) * std::pow(epsilon_, static_cast<double>(i) / n);
          });
    }
    if (task_ == Task::cholesky) {
      a = a * adjoint(a);
      const double shift = norm(a) * 4 * n * epsilon_;
      for (int k = 0; k < n; ++k) a(k, k) = a(k, k).real() + shift;
    }

    // Past where squares overflow, for single precision.
    const double large = is_single_ ? 0x1p80 : 0x1p480;
    const double scale = kind == tiny ? 1 / large : kind == huge ? large : 1;
    return matrix_of(m, n, [&](int i, int j) -> Number {
      if (kind == not_a_number && i == m - 1 && j == 0) {
        return std::numeric_limits<double>::quiet_NaN();
      }
      if (kind == singular && (j == steps_ / 2 || (task_ == Task::cholesky && i == steps_ / 2))) {
        return 0;
      }
      return task_ == Task::lu_solve && i > j ? a(i, j) : a(i, j) * scale;
    });
  }

  [[nodiscard]] Member make(Kind kind) const {
    Member member{
        rounded(make_a(kind)), random(shapes_.b.rows, shapes_.b.columns, kinds + kind), {}};
    for (int k = 0; k < steps_; ++k) member.pivots.push_back(k + (5 * k + kind) % (steps_ - k));
    // A solution of ordinary size shows up an inverted block.
    if (task_ == Task::solve_triangular) member.b = lower_of(member.a, false) * member.b;
    if (task_ == Task::lu_solve) {
      member.b = lower_of(member.a, true) * (upper_of(member.a) * member.b);
      for (int k = steps_ - 1; k >= 0; --k) {
        for (int j = 0; j < member.b.columns; ++j) {
          std::swap(member.b(k, j), member.b(member.pivots[k], j));
        }
      }
    }
    if (kind == not_a_number) member.b = random(member.b.rows, member.b.columns, 0);
    member.b = rounded(member.b);
    return member;
  }

  void upload() {
    std::vector<Number> a;
    std::vector<Number> b;
    std::vector<std::int32_t> pivots;
    for (const Member& member : members_) {
      const Matrix stored = arrangement_ == Arrangement::adjoint_a ? adjoint(member.a) : member.a;
      a.insert(a.end(), stored.values.begin(), stored.values.end());
      b.insert(b.end(), member.b.values.begin(), member.b.values.end());
      pivots.insert(pivots.end(), member.pivots.begin(), member.pivots.end());
    }
    const std::size_t count = workload_.count;
    const auto bytes = [&](MemberShape shape) {
      return count * elements_of(shape) * size_of(type_);
    };
    trial_.fill(trial_.a, bytes(shapes_.a), encode(type_, a));
    trial_.fill(trial_.b, bytes(shapes_.b), encode(type_, b));
    trial_.fill(
        trial_.pivots, count * steps_ * sizeof(std::int32_t),
        {reinterpret_cast<const char*>(pivots.data()), pivots.size() * sizeof(std::int32_t)});
    // Neither right nor NaN, in case a result is never written.
    const std::vector<char> stale(4096, 0x41);
    trial_.fill(trial_.first, bytes(shapes_.first), stale);
    trial_.fill(trial_.second, bytes(shapes_.second), stale);
    trial_.fill(trial_.info, count * sizeof(std::int32_t), stale);
  }

  template <class Element>
  std::vector<Element> download(DeviceMemory& memory, Offset index, std::size_t length) const {
    std::vector<Element> elements(length);
    const std::size_t bytes = length * sizeof(Element);
    trial_.card.runtime.copy(elements.data(), memory.at_least(0) + index * bytes, bytes);
    return elements;
  }

  Matrix download(DeviceMemory& memory, Offset index, MemberShape shape) const {
    return {shape.rows, shape.columns,
            decode(type_, download<char>(memory, index, elements_of(shape) * size_of(type_)))};
  }

  [[nodiscard]] std::string fault_of(Offset index) const {
    const auto kind = static_cast<Kind>(index % kinds);
    Matrix result = download(trial_.first, index, shapes_.first);
    if (arrangement_ == Arrangement::backwards_by_columns) {
      result = matrix_of(result.rows, result.columns,
                         [&](int i, int j) { return result.values[j * result.rows + i]; });
    }
    bool fails = kind == not_a_number;
    if (!fails && (is_solve() || task_ == Task::cholesky || task_ == Task::lu_factor)) {
      const int expected = kind == singular ? steps_ / 2 + 1 : 0;
      const int info = download<std::int32_t>(trial_.info, index, 1)[0];
      if (info != expected) {
        return "has info " + std::to_string(info) + ", not " + std::to_string(expected);
      }
      fails = info != 0 && task_ != Task::lu_factor;
    }
    if (fails) return std::isnan(norm(result)) ? "" : "is not NaN";
    if (task_ == Task::lu_factor && !has_lapacks_pivots(result))
      return "has other pivots than LAPACK";
    const double ratio = error_of(members_[kind], result, index) / epsilon_;
    if (ratio < (task_ == Task::matmul ? 16 : 30)) return {};
    std::ostringstream text;
    text << "has a test ratio of " << ratio;
    return text.str();
  }

  /// Whether each pivot was the largest in its column by |re| + |im|.
  [[nodiscard]] bool has_lapacks_pivots(const Matrix& lu) const {
    const auto size = [](Number x) { return std::abs(x.real()) + std::abs(x.imag()); };
    for (int k = 0; k < steps_; ++k) {
      for (int i = k + 1; i < lu.rows; ++i) {
        if (size(lu(i, k) * lu(k, k)) > size(lu(k, k)) * (1 + 16 * epsilon_)) return false;
      }
    }
    return true;
  }

  [[nodiscard]] double error_of(const Member& member, const Matrix& result, Offset index) const {
    const Matrix& a = member.a;
    const double size = std::max(a.rows, a.columns);
    const auto factoring = [&](const Matrix& product, const Matrix& exact) {
      const double error = distance(product, exact);
      return error == 0 ? 0 : error / (size * norm(exact));
    };
    switch (task_) {
      case Task::matmul:
        return distance(result, a * member.b) / (norm(a) * norm(member.b));
      case Task::cholesky:
        return factoring(result * adjoint(result), a);
      case Task::lu_factor:
        return factoring(
            lower_of(result, true) * upper_of(result),
            with_rows_exchanged(a, download<std::int32_t>(trial_.pivots, index, steps_)));
      case Task::lu_solve: {
        const Matrix product = lower_of(a, true) * upper_of(a);
        return distance(product * result, with_rows_exchanged(member.b, member.pivots)) /
               (norm(product) * norm(result));
      }
      case Task::solve_triangular:
        return distance(lower_of(a, false) * result, member.b) /
               (norm(lower_of(a, false)) * norm(result));
      case Task::qr_r:
        return factoring(adjoint(result) * result, adjoint(a) * a);
      default: {
        const Matrix q = download(trial_.second, index, shapes_.second);
        const Matrix unit =
            matrix_of(steps_, steps_, [](int i, int j) { return i == j ? 1.0 : 0.0; });
        return factoring(q * result, a) + distance(adjoint(q) * q, unit) / size;
      }
    }
  }

  Trial& trial_;
  Workload workload_;
  Arrangement arrangement_;
  Task task_;
  DataType type_;
  TrialShapes shapes_;
  int steps_;
  bool is_single_;
  double epsilon_;
  std::vector<Member> members_;
};

}  // namespace

std::vector<std::string> find_faults(Trial& trial, const Workload& workload,
                                     Arrangement arrangement, const std::vector<Route>& routes) {
  Check check(trial, workload, arrangement);
  std::vector<std::string> faults;
  faults.reserve(routes.size());
  for (const Route route : routes) faults.push_back(check.find_fault(route));
  return faults;
}

}  // namespace manymat
