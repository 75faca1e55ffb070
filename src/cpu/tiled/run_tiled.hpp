#pragma once

/// The kernels that take one member at a time. They share much code, so the build compiles them
/// together, in a unit for each type.

#include "cpu/rounds.hpp"

namespace manymat::MANYMAT_TARGET {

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
