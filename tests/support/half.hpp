#pragma once

/// The half-precision formats from their definitions, apart from the library's conversions.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "manymat/view.hpp"

namespace manymat::test {

struct HalfFormat {
  int fraction_bits, bias;

  explicit HalfFormat(DataType type)
      : fraction_bits(type == DataType::float16 ? 10 : 7),
        bias(type == DataType::float16 ? 15 : 127) {}

  [[nodiscard]] int infinity() const { return (2 * bias + 1) << fraction_bits; }
};

inline long double value_of_half(DataType type, std::uint16_t bits) {
  const HalfFormat format(type);
  const int size = bits & 0x7FFF;
  const int field = std::max(size >> format.fraction_bits, 1);
  long double value =
      std::ldexp(static_cast<long double>(size - ((field - 1) << format.fraction_bits)),
                 field - format.bias - format.fraction_bits);
  if (size >= format.infinity()) value = size == format.infinity() ? INFINITY : NAN;
  return bits == size ? value : -value;
}

inline std::uint16_t nearest_half(DataType type, long double value) {
  const HalfFormat format(type);
  int size = std::isnan(value) ? 0x7FFF : format.infinity();
  if (std::isfinite(value)) {
    const int exponent = std::max(std::ilogb(value), 1 - format.bias);
    const auto units = static_cast<int>(
        std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent)));
    size = std::min(size, ((exponent + format.bias - 1) << format.fraction_bits) + units);
  }
  return static_cast<std::uint16_t>(size | (std::signbit(value) ? 0x8000 : 0));
}

}  // namespace manymat::test
