#include "result_memory.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

namespace manymat::python {
namespace {

namespace nb = nanobind;

constexpr std::size_t least_kept_bytes = 4 << 20;
constexpr std::size_t most_kept_bytes = 256 << 20;

struct Block {
  void* data = nullptr;
  std::size_t bytes = 0;
};

/// Guarded by the GIL, which NumPy holds while it makes or drops an array.
std::array<Block, 4> kept;

const PyDataMemAllocator& numpys() {
  return static_cast<PyDataMem_Handler*>(
             PyCapsule_GetPointer(PyDataMem_DefaultHandler, "mem_handler"))
      ->allocator;
}

void* take(void* context, std::size_t bytes) {
  auto* const match = std::ranges::find(kept, bytes, &Block::bytes);
  if (match != kept.end() && match->data != nullptr) return std::exchange(*match, {}).data;
  // The program has moved on to other sizes, and what is kept must not add to its peak.
  for (Block& block : kept) {
    if (block.data != nullptr) numpys().free(context, block.data, block.bytes);
    block = {};
  }
  return numpys().malloc(context, bytes);
}

void keep(void* context, void* data, std::size_t bytes) {
  auto* const place = std::ranges::find(kept, nullptr, &Block::data);
  std::size_t total = bytes;
  for (const Block& block : kept) total += block.bytes;
  if (place == kept.end() || bytes < least_kept_bytes || total > most_kept_bytes) {
    return numpys().free(context, data, bytes);
  }
  *place = {data, bytes};
  // The system may take the pages back whenever it needs them.
  const auto page = static_cast<std::size_t>(getpagesize());
  std::align(page, page, data, bytes);
  madvise(data, bytes / page * page, MADV_FREE);
}

PyObject* keeping_handler() {
  static PyDataMem_Handler handler{
      "manymat", 1, {numpys().ctx, take, numpys().calloc, numpys().realloc, keep}};
  static PyObject* const capsule = PyCapsule_New(&handler, "mem_handler", nullptr);
  return capsule;
}

/// Makes `keeping_handler` NumPy's allocator for a while, unless the program has chosen its own.
class KeepingScope {
 public:
  explicit KeepingScope(bool is_wanted) {
    if (is_wanted && nb::steal(PyDataMem_GetHandler()).is(PyDataMem_DefaultHandler)) {
      previous_ = nb::steal(PyDataMem_SetHandler(keeping_handler()));
    }
  }
  ~KeepingScope() {
    if (previous_.is_valid()) Py_XDECREF(PyDataMem_SetHandler(previous_.ptr()));
  }

 private:
  nb::object previous_;
};

}  // namespace

nb::object new_numpy_array(std::span<const std::int64_t> extents, int numpy_type,
                           std::size_t element_bytes) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  std::size_t bytes = element_bytes;
  for (const std::int64_t extent : extents) bytes *= extent;
  const KeepingScope scope(bytes >= least_kept_bytes);
  PyObject* const array =
      PyArray_SimpleNew(static_cast<int>(extents.size()), extents.data(), numpy_type);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

}  // namespace manymat::python
