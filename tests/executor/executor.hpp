#pragma once

/// Runs GPU kernel source on the host, a fiber per thread. It is stricter than a card: lanes run
/// one at a time, in an order that changes from block to block; shared memory starts as NaN; copies
/// arrive only when waited for; and a launch fails if lanes disagree about reaching a shuffle or a
/// barrier, which would hang a card.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "gpu/device.hpp"
#include "manymat/status.hpp"

namespace manymat::executor {

/// While set, a launch is held to the card's limits and not run.
inline thread_local bool only_checks_launches = false;

Status run_grid(const std::function<void()>& kernel, int max_threads, const Grid& grid,
                int device_index);

int thread_index();
int block_size();
int wave_size();
int block_index();
int grid_size();
char* shared_memory();

enum class Meeting : std::uint8_t { block, wave, vote, shuffle, finished };

/// Waits for the other lanes, and returns the value that each lane of the wave brought.
std::span<const std::uint64_t> meet(Meeting kind, unsigned line, std::uint64_t value);

void queue_copy(void* shared, const void* global, int bytes);
void finish_copies();

}  // namespace manymat::executor
