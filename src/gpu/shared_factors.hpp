#pragma once

#include "algorithms/scaling.hpp"
#include "gpu/resident_team.hpp"

namespace manymat::MANYMAT_TARGET {

/// A team's L and U at the start of shared memory, in the order in which a solve reads them.
template <class T, class Class>
class SharedFactors {
  static constexpr int size = Class::size;
  static constexpr int per_chunk = chunk_bytes / sizeof(T);
  /// Lanes write different rows at once, and teams read the same one: odd strides keep their banks
  /// apart.
  static constexpr int pitch = (size + per_chunk - 1) / per_chunk | 1;
  static constexpr int scale_chunks = (size * sizeof(RealOf<T>) - 1) / chunk_bytes + 1;

 public:
  static constexpr int bytes = ((size * pitch + scale_chunks) | 1) * chunk_bytes;

  MANYMAT_KERNEL_CODE SharedFactors()
      : lines_(reinterpret_cast<ChunkOf<T>*>(shared_memory() + Class::Team::number() * bytes)) {}

  /// Off the diagonal, for a j that is known at compile time.
  MANYMAT_KERNEL_CODE T operator()(int i, int j) const {
    return read_chunks(lines_ + i * pitch, j);
  }

  MANYMAT_KERNEL_CODE void set_row(int i, const T (&row)[size], T pivot) const {
    write_chunks<size>(lines_ + i * pitch, 0, [&](int j) MANYMAT_INLINE_LAMBDA { return row[j]; });
    const auto divisor = Divisor<T>::of(pivot, [](bool) {});
    reinterpret_cast<T*>(lines_ + i * pitch)[i] = divisor.inverse;
    scales()[i] = divisor.scale;
  }

  [[nodiscard]] MANYMAT_KERNEL_CODE Divisor<T> divisor(int i) const {
    return {scales()[i], (*this)(i, i)};
  }

 private:
  [[nodiscard]] MANYMAT_KERNEL_CODE RealOf<T>* scales() const {
    return reinterpret_cast<RealOf<T>*>(lines_ + size * pitch);
  }

  ChunkOf<T>* lines_;
};

}  // namespace manymat::MANYMAT_TARGET
