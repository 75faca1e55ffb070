#pragma once

/// What the Eigen drivers share. Each is built for one type, and defines `prepare_sized`.

#include <Eigen/Dense>
#include <array>

#include "driver.hpp"

namespace manymat::bench {

template <class T, int N>
Run prepare_sized(const Task& task);

/// Each fixed size takes seconds to compile, and past 8 Eigen runs much the same code as for a
/// dynamic one.
template <class T, int... Sizes>
Run prepare_fixed_or_dynamic(const Task& task) {
  Run run;
  ((run = task.n == Sizes ? prepare_sized<T, Sizes>(task) : run), ...);
  return run ? run : prepare_sized<T, Eigen::Dynamic>(task);
}

inline Run prepare_eigen(const Task& task) {
  using T = MANYMAT_EIGEN_TYPE;
  if (task.type != data_type_of<T>()) return {};
  return prepare_fixed_or_dynamic<T, 1, 2, 3, 4, 5, 6, 7, 8, 16>(task);
}

inline constexpr std::array eigen_drivers = {
    Driver{"Eigen", true, false, true, true, prepare_eigen}};

}  // namespace manymat::bench
