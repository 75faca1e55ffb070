#pragma once

/// The kernels that take one member at a time. They share much code, so the build compiles them
/// together, in a unit for each type.

#include "algorithms/complex.hpp"
#include "cpu/rounds.hpp"

namespace manymat::MANYMAT_TARGET {

/// The order from which an op takes one member at a time. Lanes are faster while their members stay
/// in the second-level cache, but a lone member costs them as much as a pack of members.
struct Crossover {
  int float32, float64, complex;

  /// Skinny members fill few tiles, and stay in lanes as long as scratch holds them.
  template <class T>
  [[nodiscard]] bool is_reached_by(int rows, int columns) const {
    const Offset order = is_complex<T> ? complex : sizeof(T) == 4 ? float32 : float64;
    return Offset{rows} * columns >= order * order && smaller(rows, columns) >= order / 2;
  }
};

inline constexpr Crossover cholesky_crossover{112, 96, 96};
inline constexpr Crossover lu_crossover{96, 96, 64};
inline constexpr Crossover qr_crossover{112, 96, 80};

template <class T>
void run_tiled(const CholeskyProblem& problem, const Work& work, const Context& context);
template <class T>
void run_tiled(const LuProblem& problem, const Work& work, const Context& context);
template <class T>
void run_tiled(const SolveProblem& problem, const Work& work, const Context& context);
template <class T>
void run_tiled(const SystemProblem& problem, const Work& work, const Context& context);
template <class T>
void run_tiled(const QrProblem& problem, const Work& work, const Context& context);
template <class T>
void run_tiled(const ApplyQProblem& problem, const Work& work, const Context& context);

}  // namespace manymat::MANYMAT_TARGET
