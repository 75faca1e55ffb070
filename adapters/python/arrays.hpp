#pragma once

/// The arrays of one call from Python. NumPy's are read and made here, since a small call has no
/// time for Python code; everything else goes through a `Framework` of manymat/_frameworks.py.

#include <nanobind/nanobind.h>

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "manymat/manymat.hpp"
#include "views.hpp"

namespace manymat::python {

void import_numpy();

/// While this is set, the thread's next call explains itself here and raises `StopIteration`.
inline thread_local std::string* wanted_explanation = nullptr;

struct Array {
  nb::object object;
  View view;
};

/// A result, and the caller's `out` where that has to be filled by a copy.
struct Output : Array {
  nb::object copy_to;
  bool is_callers = false;
};

/// What `info` is of, which words the error.
enum class Method : std::uint8_t { substitution, lu, cholesky };

class Arrays {
 public:
  struct Named {
    const char* name;
    nb::handle array;
    int core_rank = 2;          ///< The axes after the batch.
    std::ptrdiff_t place = -1;  ///< In its list, if it is in one.

    [[nodiscard]] std::string label() const;
  };

  /// Brings the matrices to one framework, device and type.
  Arrays(const char* op, std::span<const Named> matrices);
  Arrays(const char* op, std::initializer_list<Named> matrices)
      : Arrays(op, std::span(matrices.begin(), matrices.size())) {}

  /// Input `index`, which has at least `least_rank` axes.
  [[nodiscard]] const View& input(std::size_t index, int least_rank = 2) const;
  /// Adds an input of pivots, and returns its index.
  std::size_t add_pivots(nb::handle given, std::ptrdiff_t place = -1);
  [[nodiscard]] DataType type() const;
  /// What the inputs' batch axes broadcast to.
  [[nodiscard]] Shape batch_shape() const;

  [[nodiscard]] Output output(const Shape& shape, DataType type) const;
  /// `out`, or a new array if it is None. The kernel may overwrite `may_be` as it goes.
  [[nodiscard]] Output output(const Shape& shape, nb::handle out = nb::none(),
                              const View* may_be = nullptr) const;
  /// Gives the context a workspace that lasts as long as this object.
  void provide_workspace(std::size_t bytes);

  /// Runs `op(context)` without the GIL, and raises its error.
  template <class Op>
  void run(const Op& op) const {
    Status status;
    {
      const nb::gil_scoped_release unlocked;
      status = op(context_);
    }
    raise_if_failed(status);
    if (context_.explanation != nullptr) throw nb::stop_iteration();
  }

  [[nodiscard]] nb::object finish(const Output& output) const;
  /// The same, and NumPy's scalar in place of a new array without axes.
  [[nodiscard]] nb::object finish_as_scalar(const Output& output) const;
  /// `(result, info)`, or the result alone after raising if a member failed.
  [[nodiscard]] nb::object with_info(nb::object result, const Output& info, bool return_info,
                                     Method method) const;

  [[nodiscard]] const Context& context() const { return context_; }
  static void raise_if_failed(const Status& status);
  /// Raises that input `index` is not as `expected`.
  [[noreturn]] void refuse_shape(std::size_t index, const std::string& expected) const;

 private:
  struct Input : Array {
    Named named;
  };

  [[noreturn]] void refuse(const std::string& message) const;
  [[nodiscard]] View describe(const Named& named, nb::handle array) const;

  const char* op_;
  nb::object framework_;  ///< Absent for NumPy.
  Context context_;
  std::vector<Input> inputs_;
  nb::object workspace_;
};

}  // namespace manymat::python
