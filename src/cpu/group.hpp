#pragma once

/// The CPU's way with small matrices: a member per SIMD lane, interleaved inside the call.

#include <algorithm>
#include <array>
#include <cstdint>

#include "algorithms/matrix.hpp"
#include "cpu/interleave.hpp"
#include "cpu/rounds.hpp"

namespace manymat::MANYMAT_TARGET {

/// An element of type T from each member of a group.
template <class T>
using Packed = std::conditional_t<is_complex<T>, Complex<Pack<RealOf<T>>>, Pack<RealOf<T>>>;

template <class T>
inline constexpr int parts_of = is_complex<T> ? 2 : 1;

template <class T>
MANYMAT_INLINE Packed<T> in_every_lane(T x) {
  using V = Pack<RealOf<T>>;
  return from_parts<Packed<T>>(splat<V>(real_part(x)), splat<V>(imaginary_part(x)));
}

/// The largest square tile whose accumulators and operands stay in registers.
template <class T>
inline constexpr int tile_size = (pack_registers == 32 ? 5 : 4) - parts_of<T>;

template <class T>
TransferPlan plan_load(const Operand& operand, Placement placement, Part part = Part::all) {
  return {operand, placement, Direction::load, part, pack_lanes<RealOf<T>>};
}

template <class T>
TransferPlan plan_store(const Operand& operand, Placement placement, Part part = Part::all) {
  return {operand, placement, Direction::store, part, pack_lanes<RealOf<T>>};
}

/// The members in the lanes. A short last group repeats its last member, so no lane is ever idle,
/// nothing is masked, and nothing past the batch is touched.
template <class T>
class Group {
 public:
  using Real = RealOf<T>;
  using Value = Packed<T>;
  using Index = IndexOf<Value>;
  using View = Matrix<Value, Offset, Constant<1>>;
  static constexpr int lanes = pack_lanes<Real>;

  Group(const Batch& batch, Traffic& traffic, char* scratch)
      : batch_(batch), traffic_(traffic), scratch_(reinterpret_cast<Pack<Real>*>(scratch)) {
    set_blank(Value{});
  }

  void move_to(Offset first, Offset end) {
    first_ = first;
    count_ = static_cast<int>(smaller<Offset>(lanes, end - first));
  }

  Traffic& team() { return traffic_; }

  [[nodiscard]] View at(Placement placement) const {
    return {reinterpret_cast<Value*>(scratch_ + placement.first_slot), placement.pitch, {}};
  }

  /// What a store writes outside its part.
  void set_blank(Value blank) {
    *reinterpret_cast<Value*>(scratch_ + ScratchLayout::blank_slot) = blank;
  }

  View load(const Operand& operand, const TransferPlan& plan) {
    interleave(plan, members<T, Real>(operand).data(), scratch_, traffic_);
    const View matrix = at(plan.placement);
    if (operand.has_signs()) [[unlikely]] {
      fill(traffic_, matrix, operand.rows, operand.columns, [&](int i, int j) {
        return with_lazy_signs(matrix(i, j), operand.conjugated, operand.negated);
      });
    }
    return matrix;
  }

  /// Whether the batch shares an operand, which this thread's first group has then loaded.
  [[nodiscard]] bool still_has(const Operand& operand) const {
    return first_ > traffic_.first_member() && operand.is_shared(batch_);
  }

  /// `load`, for a matrix that is only read.
  View load_for_reading(const Operand& operand, const TransferPlan& plan) {
    return still_has(operand) ? at(plan.placement) : load(operand, plan);
  }

  void store(const Operand& operand, const TransferPlan& plan) {
    deinterleave(plan, members<T, Real>(operand).data(), scratch_, traffic_);
  }

  /// Reads a row of int32 per member into `indices`.
  void load_indices(const Operand& operand, Index* indices) const {
    const auto rows = members<std::int32_t>(operand);
    for (int k = 0; k < operand.columns; ++k) {
      Index index;
      MANYMAT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) index[lane] = rows[lane][k * operand.column_stride];
      indices[k] = index;
    }
  }

  void store_indices(const Operand& operand, const Index* indices) const {
    if (operand.data == nullptr) return;
    const auto rows = members<std::int32_t>(operand);
    const int columns = operand.columns;
    const Offset stride = operand.column_stride;
    if (columns == 1 && count_ == lanes && operand.has_one_stride(batch_) &&
        operand.batch_strides[0] == 1) {
      using Narrow = Vector<std::int32_t, lanes>;
      return store_unaligned(rows[0], __builtin_convertvector(*indices, Narrow));
    }
    for (int k = 0; k < columns; ++k) {
      MANYMAT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        rows[lane][k * stride] = static_cast<std::int32_t>(indices[k][lane]);
      }
    }
  }

  /// Writes each member's one element, which is a T or a real number.
  template <class V>
  void store_elements(const Operand& operand, V x) const {
    using Element = std::conditional_t<is_complex<V>, T, Real>;
    const auto places = members<Element>(operand);
    for (int lane = 0; lane < lanes; ++lane) {
      *places[lane] = from_parts<Element>(real_part(x)[lane], imaginary_part(x)[lane]);
    }
  }

 private:
  template <class Element, class As = Element>
  [[nodiscard]] MANYMAT_INLINE std::array<As*, lanes> members(const Operand& operand) const {
    std::array<As*, lanes> addresses;
    if (count_ == lanes && operand.has_one_stride(batch_)) [[likely]] {
      const Offset stride = operand.batch_strides[0];
      Element* const first =
          static_cast<Element*>(operand.data) + (first_ * stride + operand.origin);
      for (int lane = 0; lane < lanes; ++lane) {
        addresses[lane] = reinterpret_cast<As*>(first + lane * stride);
      }
    } else {
      operand.for_each_member<Element>(batch_, first_, count_, [&](int lane, Element* address) {
        addresses[lane] = reinterpret_cast<As*>(address);
      });
      std::fill(addresses.begin() + count_, addresses.end(), addresses[count_ - 1]);
    }
    return addresses;
  }

  const Batch& batch_;
  Traffic& traffic_;
  Pack<Real>* scratch_;
  Offset first_ = 0;
  int count_ = 0;
};

/// Calls `body(group)` for every group of the batch.
template <class T, class Body>
void for_each_group(const Context& context, const Work& work, const ScratchLayout& layout,
                    const Body& body) {
  for_each_round<T>(context, work, Group<T>::lanes, layout.slots() * pack_bytes,
                    [&](Traffic& traffic, char* scratch, Offset first, Offset last) {
                      Group<T> group(work.batch, traffic, scratch);
                      for (; first < last; first += Group<T>::lanes) {
                        group.move_to(first, last);
                        body(group);
                      }
                    });
}

}  // namespace manymat::MANYMAT_TARGET
