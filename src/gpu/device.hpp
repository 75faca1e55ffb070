#pragma once

/// The host side of a GPU: what a card allows, and how a kernel is started on it. Errors are
/// thrown as `Failure`.

#include <cstdint>

#include "manymat/context.hpp"

namespace manymat::MANYMAT_TARGET {

struct DeviceLimits {
  int wave_size = 0;
  int shared_bytes = 0;  ///< The most that one block can have.
  int processors = 0;    ///< Multiprocessors, or compute units.
};

/// HIP counts a grid's threads in 32 bits.
inline constexpr int most_grid_blocks = 1 << 22;

struct Grid {
  int blocks = 0;
  int threads = 0;  ///< A multiple of the wave size, and at most the kernel's `max_threads`.
  int shared_bytes = 0;
};

/// Untyped data that moves in one instruction.
template <int Bytes>
struct __attribute__((aligned(Bytes), may_alias)) Word {
  std::uint32_t parts[Bytes / 4];
};

template <>
struct __attribute__((aligned(2), may_alias)) Word<2> {
  std::uint16_t part;
};

DeviceLimits query_limits(int device_index);
void launch_entry(const void* entry, const void* argument, const Grid& grid,
                  const Context& context);

}  // namespace manymat::MANYMAT_TARGET
