#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace manymat {

/// Asks for huge pages behind a large new result in host memory, as NumPy does for its arrays.
/// Faulting in small ones takes several times as long as most kernels.
inline void prefer_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  // Below this, malloc hands out pages again, and would keep the advice for whatever comes next.
  constexpr std::size_t least_fresh_bytes = 32 << 20;
  if (bytes >= least_fresh_bytes && std::align(huge_page, huge_page, data, bytes) != nullptr) {
    madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

}  // namespace manymat
