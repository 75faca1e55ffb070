#pragma once

/// One call of an ATen op. Whatever is unusual or wrong about it declines it, and leaves it to
/// PyTorch, which has its own errors.

#include <array>
#include <optional>
#include <string_view>

#include "manymat/manymat.hpp"
#include "torch/dlpack.hpp"
#include "views.hpp"

namespace manymat::python {

/// What calls use of PyTorch. manymat/torch/_hooks.py finds each.
struct Torch {
  explicit Torch(nb::handle found);

  const ExchangeApi* exchange;
  nb::object empty_strided, empty_strided_on_host, bits_of, dtypes, keys_of, set_conj;
  nb::object get_num_threads, is_grad_enabled, forward_ad, redo_failed, warn;
  std::uint64_t plain_keys, conjugate_key, negative_key;
};

enum class Order : std::uint8_t { rows, columns };

class TorchCall {
 public:
  struct Settings {
    nb::tuple outs;  ///< The names of the `out=` arguments, if this overload has them.
    bool is_forced;
  };

  /// The op's own arguments start at `first`.
  TorchCall(const Torch& torch, const Settings& settings, const nb::tuple& arguments,
            std::size_t first, nb::handle keywords)
      : torch_(torch),
        settings_(settings),
        arguments_(arguments),
        first_(first),
        keywords_(keywords) {}

  /// Describes the first arguments, which have at least these many axes and some elements.
  bool read(std::initializer_list<int> least_ranks);
  [[nodiscard]] const View& input(std::size_t index) const { return inputs_.at(index); }
  [[nodiscard]] nb::handle argument(std::size_t index) const { return arguments_[first_ + index]; }
  /// A positional argument, unless it has its default.
  [[nodiscard]] std::optional<nb::handle> positional(std::size_t index) const;
  [[nodiscard]] bool flag(const char* name, bool by_default) const;

  /// Whether to serve `op` on the matrices `a`. Only after this do the inputs have their lazy
  /// conjugation and negation.
  bool accept(std::string_view op, const View& a, const Shape& batch, std::int64_t vectors = 0);

  /// The next result: the caller's `out`, which may be exactly `may_be`, or a new tensor.
  View result(const Shape& shape, DataType type, Order order = Order::rows,
              const View* may_be = nullptr);
  /// In the inputs' type, and column-major like most of PyTorch's.
  View matrices(const Shape& shape, const View* may_be = nullptr) {
    return result(shape, inputs_[0].type, Order::columns, may_be);
  }
  void provide_workspace(std::size_t bytes);

  /// Runs `op(context)` without the GIL. False if the call is declined after all.
  template <class Op>
  bool run(const Op& op) {
    if (is_declined_) return false;
    Threads threads(nb::cast<int>(torch_.get_num_threads()));
    Context context = context_;
    context.thread_pool = &threads;
    Status status;
    {
      const nb::gil_scoped_release unlocked;
      status = op(context);
    }
    return has_run(status);
  }

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const Torch& torch() const { return torch_; }
  [[nodiscard]] bool has_outs() const { return !settings_.outs.empty(); }
  [[nodiscard]] nb::handle made(std::size_t index) const { return results_.at(index).tensor; }
  /// What the op returns.
  [[nodiscard]] nb::object results() const;

 private:
  /// OpenMP's, as many as PyTorch may use.
  class Threads final : public ThreadPool {
   public:
    explicit Threads(int most) : most_(most) {}
    [[nodiscard]] int size() const override;
    void run(int count, const std::function<void(int)>& task) override;

   private:
    int most_;
  };

  struct Result {
    nb::object tensor;
    View view;
  };

  bool describe(nb::handle tensor, View& view);
  bool read_keys(nb::handle tensor, View& view) const;
  [[nodiscard]] Result allocate(const View& wanted);
  bool are_where_they_were();
  bool adopt_out(Result& out, const View& wanted, const View* may_be);
  [[nodiscard]] bool has_run(const Status& status) const;

  const Torch& torch_;
  const Settings& settings_;
  const nb::tuple& arguments_;
  std::size_t first_;
  nb::handle keywords_;  ///< A dictionary, or absent.

  nb::dlpack::device device_;  ///< That of the first tensor.
  nb::object torch_device_, workspace_;
  Context context_;
  std::array<View, 3> inputs_;
  std::array<Result, 3> results_;
  std::size_t input_count_ = 0, result_count_ = 0;
  bool is_declined_ = false;
};

}  // namespace manymat::python
