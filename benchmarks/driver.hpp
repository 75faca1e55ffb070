#pragma once

/// A native driver: a library that `manymat bench --native` loads to time code that Python cannot
/// reach. The timing, the checks and the report are in python/manymat/bench.

#include <complex>
#include <cstdint>
#include <functional>
#include <span>

#include "manymat/view.hpp"

namespace manymat::bench {

enum class Op {
  matmul,
  cholesky,
  lu,
  geqrf,
  qr,
  trsm,
  lu_solve,
  cholesky_solve,
  solve,
  solve_pos,
  inv,
  det
};

/// `count` dense n x n members, and as many n x `columns` ones in `b` and `result`. An op that
/// reads one triangle reads the lower.
struct Task {
  Op op;
  DataType type;
  int n, columns, threads, on_gpu;
  std::int64_t count;
  void *a, *b;
  void* result;  ///< The factor, solution, product, inverse, determinant or Q.
  void* second;  ///< Tau, R, or the factors on the way to the result.
  int* pivots;   ///< Counted from 1.
  int* info;

  [[nodiscard]] bool factors_first() const { return op >= Op::solve; }
};

using Run = std::function<void()>;

struct Driver {
  const char* name;
  bool on_cpu, on_gpu;
  /// A peer gets the layout that it likes, at no charge,
  bool column_major;
  /// and if it overwrites its input, finds that copied, also at no charge: `b` to `result`, and `a`
  /// to where its factors will be.
  bool in_place;
  /// Empty where the peer lacks the op.
  Run (*prepare)(const Task&);
};

/// Each library defines this.
std::span<const Driver> drivers();

/// Returns `prepare(T{})` for the task's element type.
template <class Prepare>
Run with_type(const Task& task, Prepare prepare) {
  if (task.type == DataType::float32) return prepare(float{});
  if (task.type == DataType::float64) return prepare(double{});
  if (task.type == DataType::complex64) return prepare(std::complex<float>{});
  return prepare(std::complex<double>{});
}

/// One member's arrays.
template <class T>
struct Member {
  T *a, *b, *result, *second;
  int *pivots, *info;

  Member(const Task& task, std::int64_t index) {
    const std::int64_t vector = index * task.n;
    const std::int64_t matrix = vector * task.n;
    a = static_cast<T*>(task.a) + matrix;
    b = static_cast<T*>(task.b) + vector * task.columns;
    result = static_cast<T*>(task.result) + (task.op == Op::det ? index : vector * task.columns);
    second = static_cast<T*>(task.second) + (task.op == Op::geqrf ? vector : matrix);
    pivots = task.pivots + vector;
    info = task.info + index;
  }
};

/// A loop of `call(member)` over the batch, on the task's threads.
template <class T, class Call>
Run in_a_loop(const Task& task, Call call) {
  return [=] {
#pragma omp parallel for num_threads(task.threads) schedule(static)
    for (std::int64_t index = 0; index < task.count; ++index) call(Member<T>(task, index));
  };
}

}  // namespace manymat::bench
