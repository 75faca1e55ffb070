#pragma once

#include "manymat/tuning.hpp"
#include "routing/card.hpp"

namespace manymat {

/// How much the tuner does. The defaults are those of `tune`.
struct TuneScale {
  /// One for each way that kernels hold a member, and one past where rocSOLVER works in blocks.
  std::vector<int> checked_sizes = {3, 20, 70, 190};
  /// Past where vendors have gone wrong, at the first of those sizes.
  Offset long_batch = 70'000;
  /// Well past any card's cache.
  std::size_t batch_bytes = 256 << 20;
};

/// Errors are thrown as `Failure`.
TuneReport tune_card(Card& card, const TuneOptions& options, const TuneScale& scale);

}  // namespace manymat
