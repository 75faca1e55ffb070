#include "driver.hpp"

#include "manymat/export.h"

using namespace manymat::bench;

extern "C" {

MANYMAT_API int count_drivers() { return static_cast<int>(drivers().size()); }
MANYMAT_API const Driver* describe_driver(int number) { return &drivers()[number]; }

MANYMAT_API Run* prepare_driver(int number, const Task* task) {
  Run run = drivers()[number].prepare(*task);
  return run ? new Run(std::move(run)) : nullptr;
}

MANYMAT_API void run_driver(const Run* run) { (*run)(); }
MANYMAT_API void release_driver(const Run* run) { delete run; }
}
