#pragma once

#include "gpu/staging.hpp"
#include "gpu/wave_team.hpp"

namespace manymat::MANYMAT_TARGET {

template <class T>
struct __attribute__((aligned(chunk_bytes), may_alias)) ChunkOf {
  T at[chunk_bytes / sizeof(T)];
};

/// Writes `value(j)`, for j from `first` to N, to its place in a line of chunks.
template <int N, class T, class Value>
MANYMAT_KERNEL_CODE void write_chunks(ChunkOf<T>* line, int first, Value value) {
  constexpr int per_chunk = chunk_bytes / sizeof(T);
  MANYMAT_UNROLL
  for (int index = first / per_chunk; index * per_chunk < N; ++index) {
    ChunkOf<T> chunk;
    MANYMAT_UNROLL
    for (int i = 0; i < per_chunk; ++i) chunk.at[i] = value(smaller(index * per_chunk + i, N - 1));
    line[index] = chunk;
  }
}

/// With j known, neighbouring reads become one.
template <class T>
MANYMAT_KERNEL_CODE T read_chunks(const ChunkOf<T>* line, int j) {
  constexpr int per_chunk = chunk_bytes / sizeof(T);
  const ChunkOf<T> chunk = line[j / per_chunk];
  return chunk.at[j % per_chunk];
}

/// A team that holds an N x N member in its registers, and passes lines of it between its lanes:
/// by shuffles, or through a board in shared memory, which is read 16 bytes at a time.
template <class T, int N, int Lanes, bool HasBoard>
class ResidentTeam : public WaveTeam<Lanes> {
  static constexpr int per_chunk = chunk_bytes / sizeof(T);
  static constexpr int slots = (N + Lanes - 1) / Lanes;
  static constexpr int chunks = (N + per_chunk - 1) / per_chunk;

  static constexpr std::size_t most_lane_bytes = 800;

  using Chunk = ChunkOf<T>;

 public:
  /// An odd number of chunks keeps the boards of a wave's teams in different banks.
  static constexpr int board_bytes = HasBoard ? (chunks | 1) * chunk_bytes : 0;

  /// The boards are the first thing in shared memory.
  MANYMAT_KERNEL_CODE ResidentTeam()
      : board_(reinterpret_cast<Chunk*>(shared_memory() + this->number() * board_bytes)) {}

  /// Returns a function that gives every lane `value(j)` of lane `owner`, for j from `first`.
  template <class Value>
  MANYMAT_KERNEL_CODE auto share(int owner, int first, Value value) const {
    if constexpr (!HasBoard) {
      return [=](int j)
                 MANYMAT_INLINE_LAMBDA { return WaveTeam<Lanes>::broadcast(value(j), owner); };
    } else {
      this->sync();
      if (this->rank() == owner) write_chunks<N>(board_, first, value);
      return read_board();
    }
  }

  /// Returns a function that gives every lane `value(j / Lanes)` of lane j % Lanes, for j from
  /// `first`.
  template <class Value>
  MANYMAT_KERNEL_CODE auto gather(int first, Value value) const {
    if constexpr (!HasBoard) {
      return [=](int j) MANYMAT_INLINE_LAMBDA {
        return WaveTeam<Lanes>::broadcast(value(j / Lanes), j % Lanes);
      };
    } else {
      this->sync();
      MANYMAT_UNROLL
      for (int slot = first / Lanes; slot < slots; ++slot) {
        const int j = slot * Lanes + this->rank();
        if (j < N) reinterpret_cast<T*>(board_)[j] = value(slot);
      }
      return read_board();
    }
  }

 private:
  [[nodiscard]] MANYMAT_KERNEL_CODE auto read_board() const {
    this->sync();
    return [board = board_](int j) MANYMAT_INLINE_LAMBDA {
      // A whole line of loads in flight beside the member would not fit in a lane's registers.
      if ((slots + 1) * N * sizeof(T) > most_lane_bytes && j % 8 == 0) hold_back_loads();
      return read_chunks(board, j);
    };
  }

  Chunk* board_;
};

}  // namespace manymat::MANYMAT_TARGET
