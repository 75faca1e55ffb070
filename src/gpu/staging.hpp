#pragma once

/// A block's members in shared memory. Staging makes every access to device memory coalesced,
/// whatever the layout and however the lanes then share the work.

#include <algorithm>
#include <cstdint>

#include "algorithms/matrix.hpp"
#include "routing/on_chip.hpp"

namespace manymat::MANYMAT_TARGET {

/// Division as one multiplication, exact while dividend times divisor is below 2^31.
struct FastDivisor {
  std::uint32_t magic = 0;

  FastDivisor() = default;
  explicit FastDivisor(int divisor) : magic((0x7FFFFFFFU + divisor) / divisor) {}

  [[nodiscard]] MANYMAT_KERNEL_CODE int divide(int x) const {
    return static_cast<int>(std::uint64_t{2U * x} * magic >> 32);
  }
};

/// The members of the block in hand.
struct BlockMembers {
  Offset first;
  int count;
};

/// Where a matrix of each of a block's members lies in shared memory.
template <class T>
struct SharedTile {
  static constexpr int per_chunk = chunk_bytes / sizeof(T);

  int byte_offset = 0;
  int member_stride = 0, row_stride = 0, column_stride = 0;
  int common_bytes = 0;  ///< Of the one matrix, where all members have the same.

  /// The layout of `operand`'s own members, so that they can move in chunks.
  static SharedTile like(const Operand& operand) {
    const Operand lines = operand.by_lines();
    const PaddedLayout layout(lines.rows, lines.columns, sizeof(T));
    const auto pitch = static_cast<int>(layout.pitch);
    const auto member = static_cast<int>(layout.elements);
    return operand.lines_are_rows() ? SharedTile{0, member, pitch, 1}
                                    : SharedTile{0, member, 1, pitch};
  }

  /// The same for an operand that is only read, which a block holds once if the batch shares it.
  static SharedTile for_reading(const Operand& operand, const Batch& batch) {
    SharedTile tile = like(operand);
    if (operand.is_shared(batch)) {
      tile.common_bytes = tile.member_bytes();
      tile.member_stride = 0;
    }
    return tile;
  }

  [[nodiscard]] int member_bytes() const { return member_stride * static_cast<int>(sizeof(T)); }

  [[nodiscard]] MANYMAT_KERNEL_CODE T* data() const {
    return reinterpret_cast<T*>(shared_memory() + byte_offset);
  }

  MANYMAT_KERNEL_CODE Matrix<T, int> operator[](int member) const {
    return {data() + member * member_stride, row_stride, column_stride};
  }
};

/// Gives tiles their places, one after another from byte `bytes`, and returns where they end.
template <class... T>
int place_tiles(int bytes, int members, SharedTile<T>&... tiles) {
  const auto place = [&](auto& tile) {
    tile.byte_offset = bytes;
    bytes += (members * tile.member_bytes() + tile.common_bytes + chunk_bytes - 1) / chunk_bytes *
             chunk_bytes;
  };
  (place(tiles), ...);
  return bytes;
}

/// Copies a block's members of one operand to or from a tile, with all the block's threads.
template <class T>
class Transfer {
 public:
  Transfer() = default;

  Transfer(const Operand& operand, const Batch& batch, SharedTile<T> tile, int members_per_block)
      : lines_(operand.by_lines()), tile_(tile), elements_(static_cast<int>(operand.elements())) {
    if (elements_ == 0) return;
    if (!operand.lines_are_rows()) std::swap(tile_.row_stride, tile_.column_stride);
    constexpr int per_chunk = SharedTile<T>::per_chunk;
    const bool is_common = tile.common_bytes > 0;
    if (is_common) tile_.member_stride = tile.common_bytes / static_cast<int>(sizeof(T));
    const int line_gap = lines_.rows > 1 ? tile_.row_stride - lines_.columns : 0;
    const int member_gap = tile_.member_stride - lines_.rows * (lines_.columns + line_gap);
    const auto in_chunks = [](int run, int gap) {
      return gap == 0 || (run % per_chunk == 0 && gap % per_chunk == 0);
    };
    in_chunks_ = operand.is_dense(is_common ? Batch{} : batch) &&
                 (tile_.column_stride == 1 || lines_.columns == 1) &&
                 reinterpret_cast<std::uintptr_t>(operand.data) % chunk_bytes == 0 &&
                 (is_common || members_per_block * elements_ % per_chunk == 0) &&
                 in_chunks(lines_.columns, line_gap) && in_chunks(elements_, member_gap);
    if (in_chunks_) {
      if (line_gap != 0) per_line_ = FastDivisor(lines_.columns / per_chunk);
      if (member_gap != 0) per_member_ = FastDivisor(elements_ / per_chunk);
      // Short runs between gaps load up to a fifth faster through L1, but large tiles leave it no
      // room.
      through_l1_ = line_gap + member_gap > 0 && elements_ * sizeof(T) <= 2048;
      line_gap_ = line_gap / per_chunk;
      member_gap_ = member_gap / per_chunk;
    } else {
      plan_pieces(line_gap);
    }
  }

  MANYMAT_KERNEL_CODE void start_load(const Batch& batch, BlockMembers members) const {
    for_each_piece(batch, loaded(members),
                   [](auto* shared, const auto* global, bool through_l1) MANYMAT_INLINE_LAMBDA {
                     if constexpr (sizeof *shared < 4) {
                       *shared = *global;
                     } else if (through_l1) {
                       start_copy<sizeof *shared, true>(shared, global);
                     } else {
                       start_copy<sizeof *shared, false>(shared, global);
                     }
                   });
  }

  MANYMAT_KERNEL_CODE void store(const Batch& batch, BlockMembers members) const {
    for_each_piece(batch, members,
                   [](const auto* shared, auto* global, bool)
                       MANYMAT_INLINE_LAMBDA { *global = *shared; });
  }

  /// Applies lazy conjugation and negation to a loaded tile.
  MANYMAT_KERNEL_CODE void resolve_signs(BlockMembers members) const {
    if (!lines_.conjugated && !lines_.negated) return;
    T* const data = tile_.data();
    MANYMAT_NO_UNROLL
    for (int i = thread_index(); i < loaded(members).count * tile_.member_stride;
         i += block_size()) {
      data[i] = with_lazy_signs(data[i], lines_.conjugated, lines_.negated);
    }
    block_sync();
  }

 private:
  [[nodiscard]] MANYMAT_KERNEL_CODE BlockMembers loaded(BlockMembers members) const {
    return tile_.common_bytes > 0 ? BlockMembers{0, 1} : members;
  }

  /// For members that are not one run: each moves in chunks if its lines do, or else in elements.
  void plan_pieces(int line_gap) {
    constexpr int per_chunk = SharedTile<T>::per_chunk;
    const bool are_lines_runs =
        lines_.columns == 1 || (lines_.column_stride == 1 && tile_.column_stride == 1);
    if (are_lines_runs && line_gap == 0 && lines_.has_dense_members()) {
      lines_.rows = 1;
      lines_.columns = elements_;
      lines_.column_stride = tile_.column_stride = 1;
    }
    Offset steps = lines_.columns | lines_.origin | tile_.member_stride;
    if (lines_.rows > 1) steps |= lines_.row_stride | tile_.row_stride;
    for (const Offset stride : lines_.batch_strides) steps |= stride;
    const bool is_aligned = steps % per_chunk == 0 && !lines_.indirect &&
                            reinterpret_cast<std::uintptr_t>(lines_.data) % chunk_bytes == 0;
    piece_ = are_lines_runs && is_aligned ? per_chunk : 1;
    per_line_ = FastDivisor(lines_.columns);
    per_member_ = FastDivisor(elements_);
  }

  template <class Move>
  MANYMAT_KERNEL_CODE void for_each_piece(const Batch& batch, BlockMembers members,
                                          Move move) const {
    if (elements_ == 0) return;
    using Element = Word<sizeof(T)>;
    using Chunk = Word<chunk_bytes>;
    auto* const tile = reinterpret_cast<Element*>(tile_.data());
    if (in_chunks_) {
      constexpr unsigned per_chunk = SharedTile<T>::per_chunk;
      Element* const global = static_cast<Element*>(lines_.data) + members.first * elements_;
      const int total = members.count * elements_;
      const auto chunks = static_cast<int>(total / per_chunk);
      MANYMAT_UNROLL_COPY
      for (int i = thread_index(); i < chunks; i += block_size()) {
        const int place = i + per_line_.divide(i) * line_gap_ + per_member_.divide(i) * member_gap_;
        move(reinterpret_cast<Chunk*>(tile) + place, reinterpret_cast<Chunk*>(global) + i,
             through_l1_);
      }
      // Only tiles without gaps can end inside a chunk.
      const int rest = chunks * static_cast<int>(per_chunk) + thread_index();
      if (per_chunk > 1 && rest < total) move(tile + rest, global + rest, true);
      return;
    }
    if (sizeof(T) < chunk_bytes && piece_ > 1) {
      for_each_scattered_piece<Chunk>(batch, members, move);
    } else {
      for_each_scattered_piece<Element>(batch, members, move);
    }
  }

  /// An address takes divisions. So each of a team's lanes finds one member's, and they pass them
  /// round. A lane moves the same piece of each member, and so finds that once too.
  template <class Piece, class Move>
  MANYMAT_KERNEL_CODE void for_each_scattered_piece(const Batch& batch, BlockMembers members,
                                                    Move move) const {
    constexpr int lanes = 32;
    constexpr int width = sizeof(Piece) / sizeof(T);
    const int lane = thread_index() & (lanes - 1);
    const int teams = block_size() / lanes;
    const int share = smaller(lanes, (members.count + teams - 1) / teams);
    const int together = larger(per_member_.divide(lanes * width), 1);
    const int lane_member = per_member_.divide(lane * width);
    MANYMAT_NO_UNROLL
    for (int round = 0; round < members.count; round += teams * share) {
      const int first = round + thread_index() / lanes * share;
      const auto own = reinterpret_cast<unsigned long long>(
          lines_.member<T>(batch, members.first + smaller(first + lane, members.count - 1)));
      MANYMAT_NO_UNROLL
      for (int start = 0; start < elements_; start += lanes * width) {
        const int i = start + lane * width - lane_member * elements_;
        const int line = per_line_.divide(i);
        const int position = i - line * lines_.columns;
        const Offset bytes =
            (line * lines_.row_stride + position * lines_.column_stride) * Offset{sizeof(T)};
        T* shared = tile_[first + lane_member].address(line, position);
        const bool has_piece = i < elements_ && lane_member < together;
        const int end = has_piece ? smaller(share, members.count - first) : 0;
        MANYMAT_UNROLL_SHUFFLES
        for (int member = 0; member < share;
             member += together, shared += together * tile_.member_stride) {
          const auto global = shuffle(own, (member + lane_member) & (lanes - 1), lanes) + bytes;
          if (member + lane_member >= end) continue;
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          move(reinterpret_cast<Piece*>(shared), reinterpret_cast<Piece*>(global), true);
        }
      }
    }
  }

  Operand lines_;       ///< The operand, transposed if that makes its lines rows,
  SharedTile<T> tile_;  ///< and the tile likewise.
  int elements_ = 0;
  bool in_chunks_ = false;
  bool through_l1_ = false;
  FastDivisor per_line_, per_member_;
  int line_gap_ = 0, member_gap_ = 0;  ///< In chunks.
  int piece_ = 1;                      ///< In elements.
};

/// How a launch shares the batch among blocks.
struct StagedBatch {
  Batch batch;
  Offset first = 0;
  int members_per_block = 0;

  [[nodiscard]] MANYMAT_KERNEL_CODE BlockMembers members() const {
    const Offset start = first + Offset{block_index()} * members_per_block;
    return {start, static_cast<int>(smaller<Offset>(members_per_block, batch.count - start))};
  }

  template <class... T>
  MANYMAT_KERNEL_CODE void load(const Transfer<T>&... transfers) const {
    (transfers.start_load(batch, members()), ...);
    finish_copies();
    block_sync();
    (transfers.resolve_signs(members()), ...);
  }

  template <class... T>
  MANYMAT_KERNEL_CODE void store(const Transfer<T>&... transfers) const {
    block_sync();
    (transfers.store(batch, members()), ...);
  }

  MANYMAT_KERNEL_CODE void write_info(const Operand& info, int member, int value) const {
    if (member < members().count) {
      MANYMAT_TARGET::write_info(info, batch, members().first + member, value);
    }
  }
};

/// Launches a kernel whose `staged` has its batch and members per block.
template <class Kernel>
void launch_staged(Kernel kernel, int threads, int shared_bytes, const Context& context) {
  StagedBatch& staged = kernel.staged;
  for (; staged.first < staged.batch.count;
       staged.first += Offset{most_grid_blocks} * staged.members_per_block) {
    const Offset left = staged.batch.count - staged.first;
    const Offset blocks = (left + staged.members_per_block - 1) / staged.members_per_block;
    const Grid grid{static_cast<int>(std::min<Offset>(blocks, most_grid_blocks)), threads,
                    shared_bytes};
    launch(kernel, grid, context);
  }
}

}  // namespace manymat::MANYMAT_TARGET
