/// The CPU's limits are fitted to random shapes timed through each framework. The GPU's are
/// fitted to square ones on an H100. `manymat bench --frameworks --force` times both sides of them.

#include "stock.hpp"

#include <algorithm>

namespace manymat::python {
namespace {

struct Case : Members {
  bool is_torch;
  std::string_view op;

  [[nodiscard]] std::int64_t side() const { return std::max(rows, columns); }
  [[nodiscard]] std::int64_t shortest() const { return std::min({rows, columns, vectors}); }
  [[nodiscard]] bool is_complex() const { return has_imaginary_part(type); }
};

bool cpu_product_wins(const Case& product) {
  const std::int64_t longest = std::max(product.side(), product.vectors);
  const bool is_dot = product.rows == 1 && product.vectors == 1;
  const bool is_large_complex = product.is_complex() && product.shortest() > 32;
  if (longest > (product.is_torch   ? 32
                 : is_large_complex ? 512
                                    : 64) ||
      product.count < 16 || is_dot)
    return false;
  if (product.is_torch) {
    // PyTorch starts a product in a microsecond, and then spends this on each member.
    const auto terms = static_cast<double>(product.rows * product.columns * product.vectors);
    return product.count * (terms + 40) >= 12'000;
  }
  // XLA fuses outer products, and real products with a vector, into their neighbours.
  return product.shortest() > 1 || (product.is_complex() && product.columns > 1);
}

/// A member takes one SIMD lane, so a lone one costs as much as a whole pack of them.
bool few_members_win(const Case& call) {
  if (!call.is_torch && call.op == "solve_triangular" && call.vectors >= 16) {
    return call.side() <= 32;  // The lanes go to the right-hand sides.
  }
  if (call.vectors > std::max<std::int64_t>(call.side(), 12)) return false;
  // The framework's own code for these has several steps.
  const bool is_fused = call.op == "solve" || call.op == "inv" || call.op == "det";
  if (!is_fused) return call.side() <= 12;
  return call.side() <= (!call.is_complex() ? 32 : call.is_torch ? 24 : 16);
}

bool cpu_wins(const Case& call) {
  if (call.op == "permutation") return true;
  if (call.op == "matmul") return cpu_product_wins(call);
  const std::int64_t shorter = std::min(call.rows, call.columns);
  if (call.side() > 4096 || shorter > 1024) return false;
  if (call.rows == 1 && call.columns > 12) return false;
  // MKL solves for a few vectors, or a great many, without copying.
  if (call.is_torch && call.vectors > 256 && call.side() < 64) return false;
  if (call.is_torch && call.op == "solve_triangular") {
    if (call.vectors == 1 && call.side() > 18) return false;
    if (call.vectors <= 4 && call.side() >= 64 && !call.is_complex()) return false;
  }
  // The framework spreads large members over its threads one by one.
  const int threads = call.side() > 32 ? get_num_threads() : 1;
  // From this order, every op takes one member at a time too.
  constexpr std::int64_t order = 112;
  if (call.rows * call.columns >= order * order && 2 * shorter >= order)
    return call.count >= threads;
  return call.count >= (call.side() > 256 ? 16 : 8) * threads || few_members_win(call);
}

bool gpu_product_wins(const Case& product) {
  const std::int64_t longest = std::max(product.side(), product.vectors);
  if (product.count < 4096) return false;
  if (product.is_torch) return longest <= (product.type == DataType::complex128 ? 12 : 16);
  // XLA fuses the smallest products into their neighbours, and in single precision does it well.
  const bool is_single = !product.is_complex() && product.type != DataType::float64;
  return longest <= (product.is_complex() ? 16 : 12) && product.shortest() >= (is_single ? 4 : 2);
}

bool gpu_wins(const Case& call) {
  if (call.op == "matmul") return gpu_product_wins(call);
  // A member has one block, and the vendors spread a lone large one over the card.
  return call.side() <= (call.count >= 4 ? 512 : 128);
}

}  // namespace

bool beats_stock(Framework framework, std::string_view op, DeviceKind device,
                 const Members& members) {
  const Case call{members, framework == Framework::torch, op == "slogdet" ? "det" : op};
  return device == DeviceKind::cpu ? cpu_wins(call) : gpu_wins(call);
}

}  // namespace manymat::python
