#pragma once

#include <string>
#include <utility>

namespace manymat {

enum class StatusCode {
  ok,
  invalid_argument,  ///< A shape, type, stride or option is wrong. Nothing was written.
  unavailable,       ///< The back end, device or kernel is not in this build or on this machine.
  out_of_memory,
  device_error,  ///< The GPU runtime or a vendor's routine refused the work.
};

/// The outcome of a call as a whole. Members that fail numerically are reported through `info`.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(StatusCode code, std::string message) : code_(code), message_(std::move(message)) {}

  [[nodiscard]] bool ok() const { return code_ == StatusCode::ok; }
  [[nodiscard]] StatusCode code() const { return code_; }
  /// Starts with the op's name. Empty on success.
  [[nodiscard]] const std::string& message() const { return message_; }

 private:
  StatusCode code_ = StatusCode::ok;
  std::string message_;
};

}  // namespace manymat
