#pragma once

/// What every op does between the caller's views and a kernel: check them, broadcast them, and
/// reduce the batch to a few axes.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <new>
#include <string>
#include <type_traits>

#include "manymat/manymat.hpp"
#include "ops/call_counts.hpp"
#include "routing/backends.hpp"
#include "routing/failure.hpp"
#include "routing/router.hpp"

namespace manymat {

struct MatrixShape {
  std::int64_t rows, columns;
};

/// The last two axes of an argument.
MatrixShape matrix_shape(const char* name, const ConstView& view);
/// The order of an argument that must be square.
std::int64_t square_order(const char* name, const ConstView& view);

/// The length of an argument's last axis.
std::int64_t vector_length(const char* name, const ConstView& view);

inline bool is_absent(const View& view) { return view.data == nullptr && view.rank == 0; }

/// Folds op(a) into an operand.
Operand transformed(Operand operand, Transpose transpose);

class Call {
 public:
  /// An argument's axes after the batch: two for matrices, one for vectors and none for `info`.
  using Core = std::initializer_list<std::int64_t>;

  /// The call takes its element type from `first_input` and its batch shape from `result`,
  /// which has `core_rank` more axes.
  Call(const Context& context, const ConstView& first_input, const char* result_name,
       const View& result, int core_rank = 2);

  // Each of these describes a view in `operand`, which must stay where it is until `run`.
  void input(Operand& operand, const char* name, const ConstView& view, Core core);
  void index_input(Operand& operand, const char* name, const ConstView& view, Core core);
  /// `may_be` is the input that this output may overwrite.
  void output(Operand& operand, const char* name, const View& view, Core core,
              const Operand* may_be = nullptr);
  void index_output(Operand& operand, const char* name, const View& view, Core core);
  void real_output(Operand& operand, const char* name, const View& view, Core core);
  void info(Operand& operand, const View& view);

  /// Runs the kernel on `problem`, which holds the operands.
  template <class Problem>
  void run(Problem& problem) {
    require_type(std::is_same_v<Problem, MatmulProblem>);
    const Place place = find_place(context_);
    const Kernels<Problem>& kernels = place.backend.kernels<Problem>(type_);
    if (kernels.native == nullptr) refuse_as_left_out();
    const Offset launches = merge_axes(problem.batch);
    if (launches == 0) return;
    Choice choice;
    if constexpr (requires { workload_of(problem, type_); }) {
      choice = choose(place, workload_of(problem, type_));
    } else {
      choose_native(place);
    }
    if (context_.explanation != nullptr) return;

    const auto around_vendor = [&](VendorRoutines& vendor) {
      kernels.around_vendor(problem, vendor);
    };
    for (Offset launch = 0; launch < launches; ++launch) {
      if (launches > 1) move_to_launch(launch, problem.batch.rank);
      if (choice.route.provider == Provider::native ||
          !run_on_vendor(*place.card, choice, context_, around_vendor)) {
        kernels.native(problem, context_);
      }
    }
  }

  void require_type(bool allows_half_precision) const;

 private:
  using Axes = std::array<Offset, max_rank>;

  struct Argument {
    const char* name;
    Operand* operand;
    void* data;
    Offset step_bytes;  ///< Of one unit of batch stride.
    Axes batch_strides;
  };

  Argument& add(Operand& operand, const char* name, const ConstView& view, Core core,
                DataType type);
  void add_output(Operand& operand, const char* name, const View& view, Core core, DataType type,
                  const Operand* may_be);
  /// Merges batch axes that every argument steps through evenly, and gives the innermost to the
  /// kernel. Returns the number of launches that the rest need.
  Offset merge_axes(Batch& batch);
  void move_to_launch(Offset launch, int inner_rank);
  [[nodiscard]] Choice choose(const Place& place, const Workload& workload) const;
  void choose_native(const Place& place) const;
  [[noreturn]] void refuse_as_left_out() const;

  const Context& context_;
  DataType type_;
  int rank_;
  Axes extents_;  ///< The fastest axis first, as in each argument's strides.
  std::array<Argument, 5> arguments_;
  int argument_count_ = 0;
};

/// Runs the body of an op, and gives its errors the op's name.
template <class Body>
Status serve(Op op, const Context& context, Body body) {
  if (context.explanation != nullptr) *context.explanation = "none: the result is empty";
  Status status;
  try {
    body();
  } catch (const Failure& failure) {
    status = failure.status();
  } catch (const std::bad_alloc&) {
    status = {StatusCode::out_of_memory, "could not allocate its workspace"};
  }
  if (!status.ok()) return {status.code(), name_of(op) + (": " + status.message())};
  if (context.explanation == nullptr) count_call(op);
  return status;
}

}  // namespace manymat
