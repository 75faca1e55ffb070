#pragma once

#include <stdexcept>
#include <string>

#include "manymat/status.hpp"

namespace manymat {

/// A status on its way up to the public function that returns it.
struct Failure : std::runtime_error {
  Failure(StatusCode code, const std::string& message) : std::runtime_error(message), code(code) {}

  [[nodiscard]] Status status() const { return {code, what()}; }

  StatusCode code;
};

/// A shape, type, stride or option is wrong.
struct ArgumentError : Failure {
  explicit ArgumentError(const std::string& message)
      : Failure(StatusCode::invalid_argument, message) {}
};

inline void throw_if_failed(const Status& status) {
  if (!status.ok()) throw Failure(status.code(), status.message());
}

}  // namespace manymat
