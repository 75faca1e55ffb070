#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "manymat/export.h"
#include "manymat/status.hpp"

namespace manymat {

enum class DeviceKind { cpu, cuda, hip };

struct Device {
  DeviceKind kind = DeviceKind::cpu;
  int index = 0;

  bool operator==(const Device&) const = default;
};

enum class InstructionSet { best, baseline, avx2, avx512 };

/// Who serves a call on a GPU. Each vendor is a BLAS library and the solver that goes with it, and
/// `vendor` is the first of them that can serve the call.
enum class Provider { best, native, vendor, cublas, hipblas, rocblas };

/// Whether a vendor factors and solves with its batched routines or its unbatched ones.
enum class Batching { best, together, one_by_one };

/// The caller's own threads, used in place of OpenMP's.
class MANYMAT_API ThreadPool {
 public:
  virtual ~ThreadPool() = default;
  [[nodiscard]] virtual int size() const = 0;
  /// Calls `task(0)` to `task(count - 1)`, in any order and on any threads, and waits for them.
  virtual void run(int count, const std::function<void(int)>& task) = 0;
};

/// Where and how a call runs. Every array of the call must live on `device`.
struct Context {
  Device device{};
  void* stream = nullptr;     ///< A `cudaStream_t` or `hipStream_t`.
  void* workspace = nullptr;  ///< GPU memory for the ops that have a workspace query.
  std::size_t workspace_bytes = 0;
  ThreadPool* thread_pool = nullptr;
  /// `best` is the widest that the CPU has, or the one that `MANYMAT_INSTRUCTION_SET` names.
  InstructionSet instruction_set = InstructionSet::best;
  /// `best` is the router's choice, or the one that `MANYMAT_PROVIDER` names.
  Provider provider = Provider::best;
  /// For a vendor that was asked for or has no costs, as far as it has both kinds.
  Batching batching = Batching::best;
  /// If set, the call checks its arguments, writes here who would serve it and why, and returns.
  std::string* explanation = nullptr;
};

struct DeviceDescription {
  Device device;
  std::string name;  ///< The card's name, or the instruction set in use.
};

/// The CPU, then each GPU whose back end is installed and finds its driver.
MANYMAT_API std::vector<DeviceDescription> devices();

/// Whether calls can run on `device`, and if not, why.
MANYMAT_API Status check_device(Device device);

/// The instruction sets that this build has and this CPU runs, narrowest first.
MANYMAT_API std::vector<InstructionSet> instruction_sets();

MANYMAT_API const char* name_of(DeviceKind kind);
MANYMAT_API const char* name_of(InstructionSet instruction_set);
MANYMAT_API const char* name_of(Provider provider);

/// The most threads that a CPU call uses. It starts as OpenMP's default (`OMP_NUM_THREADS`).
MANYMAT_API Status set_num_threads(int count);
MANYMAT_API int get_num_threads();

/// Calls served so far, by op name. Ops that have not been called are left out.
MANYMAT_API std::map<std::string, std::int64_t> call_counts();
MANYMAT_API void reset_call_counts();

MANYMAT_API const char* version();

}  // namespace manymat
