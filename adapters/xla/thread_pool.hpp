#pragma once

#include "manymat/context.hpp"
#include "xla/ffi/api/ffi.h"

namespace manymat::xla {

namespace ffi = ::xla::ffi;

/// XLA's threads. The handler may itself be on one of them, and the others may all be in handlers,
/// so it takes tasks too, and waits only for those that have started.
class SharedThreads final : public ThreadPool {
 public:
  explicit SharedThreads(const ffi::ThreadPool& threads) : threads_(threads) {}

  [[nodiscard]] int size() const override;
  void run(int count, const std::function<void(int)>& task) override;

 private:
  ffi::ThreadPool threads_;
};

}  // namespace manymat::xla
