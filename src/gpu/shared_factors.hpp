#pragma once

#include "algorithms/scaling.hpp"
#include "gpu/resident_team.hpp"

namespace manymat::MANYMAT_TARGET {

/// A team's two triangles in shared memory, in the order in which a solve reads them.
template <class T, class Class>
class SharedFactors {
  static constexpr int size = Class::size;
  static constexpr int per_chunk = chunk_bytes / sizeof(T);
  /// Lanes read different rows at once, and teams the same one: odd strides keep their banks apart.
  static constexpr int pitch = (size + per_chunk - 1) / per_chunk | (Class::lanes > 1 ? 1 : 0);

  struct RowNote {
    RealOf<T> scale;
    int source;
  };

 public:
  static constexpr int bytes =
      (size * pitch + (size * static_cast<int>(sizeof(RowNote)) - 1) / chunk_bytes + 1 | 1) *
      chunk_bytes;

  MANYMAT_KERNEL_CODE explicit SharedFactors(int byte_offset)
      : lines_(reinterpret_cast<ChunkOf<T>*>(shared_memory() + byte_offset +
                                             Class::Team::number() * bytes)) {}

  /// For a j that is known at compile time.
  MANYMAT_KERNEL_CODE T operator()(int i, int j) const {
    return read_chunks(lines_ + i * pitch, j);
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE T& at(int i, int j) const {
    return reinterpret_cast<T*>(lines_)[i * pitch * per_chunk + j];
  }

  MANYMAT_KERNEL_CODE void set_row(int i, const T (&row)[size]) const {
    write_chunks<size>(lines_ + i * pitch, 0, [&](int j) MANYMAT_INLINE_LAMBDA { return row[j]; });
  }

  /// The row of the matrix that became row i of its factors.
  [[nodiscard]] MANYMAT_KERNEL_CODE int& source(int i) const { return notes()[i].source; }

  MANYMAT_KERNEL_CODE void invert_diagonal(int i) const {
    const auto divisor = Divisor<T>::of(at(i, i), [](bool) {});
    at(i, i) = divisor.inverse;
    notes()[i].scale = divisor.scale;
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE Divisor<T> divisor(int i) const {
    return {notes()[i].scale, at(i, i)};
  }

 private:
  [[nodiscard]] MANYMAT_KERNEL_CODE RowNote* notes() const {
    return reinterpret_cast<RowNote*>(lines_ + size * pitch);
  }

  ChunkOf<T>* lines_;
};

}  // namespace manymat::MANYMAT_TARGET
