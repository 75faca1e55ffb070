#pragma once

/// The names of src/gpu/platform.hpp, on the host executor.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <source_location>

#include "algorithms/target.hpp"
#include "executor/executor.hpp"
#include "gpu/device.hpp"
#include "routing/failure.hpp"

namespace manymat::executor {

using Place = std::source_location;

inline float square_root(float x) { return std::sqrt(x); }
inline double square_root(double x) { return std::sqrt(x); }

inline float reciprocal(float x) { return 1 / x; }
inline double reciprocal(double x) { return 1 / x; }

template <class T>
T quotient(T a, T b) {
  return a / b;
}

inline void block_sync(Place place = Place::current()) { meet(Meeting::block, place.line(), 0); }
inline void wave_sync(Place place = Place::current()) { meet(Meeting::wave, place.line(), 0); }

inline constexpr int most_member_registers = 100;

/// Reads the address, as a card would.
inline void prefetch(const void* address, char* sink) { queue_copy(sink, address, 4); }
inline void hold_back_loads() {}
template <class Real>
void compute_now(Real /*x*/) {}

inline bool wave_any(bool condition, Place place = Place::current()) {
  const auto values = meet(Meeting::vote, place.line(), condition ? 1 : 0);
  return std::ranges::any_of(values, [](std::uint64_t value) { return value != 0; });
}

/// `source` maps this lane's number in the wave to the one that it reads. The sanitizers' checks
/// here would take longer than all of a kernel's own work.
template <class T, class Source>
[[gnu::no_sanitize("address", "undefined")]] T exchange(T value, Place place, Source source) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  const auto values = meet(Meeting::shuffle, place.line(), bits);
  std::memcpy(&value, values.data() + source(thread_index() & (wave_size() - 1)), sizeof value);
  return value;
}

template <class T>
T shuffle_xor(T value, int lane_mask, Place place = Place::current()) {
  return exchange(value, place, [&](auto own) { return own ^ lane_mask; });
}

template <class T>
T shuffle(T value, int lane, int width, Place place = Place::current()) {
  return exchange(value, place, [&](auto own) { return own / width * width + lane % width; });
}

inline int wave_uniform(int value) { return value; }
inline std::uint32_t opaque_xor(std::uint32_t a, std::uint32_t b) { return a ^ b; }

template <class T, class Stride>
T* stepped(T* place, int count, Stride bytes) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(place) + std::int64_t{count} * bytes);
}

template <class T>
T* in_device_memory(T* place) {
  return place;
}

template <int Bytes, bool ThroughL1>
void start_copy(void* shared, const void* global) {
  queue_copy(shared, global, Bytes);
}

template <class Kernel>
void launch(const Kernel& kernel, const Grid& grid, const Context& context) {
  throw_if_failed(run_grid([&] { kernel(); }, Kernel::max_threads, grid, context.device.index));
}

}  // namespace manymat::executor
