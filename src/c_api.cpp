#include <algorithm>
#include <string>
#include <vector>

#include "manymat/manymat.h"
#include "manymat/manymat.hpp"
#include "manymat/ragged.hpp"
#include "ops/call.hpp"

namespace manymat {
namespace {

thread_local std::string last_error;

manymat_status report(const Status& status) {
  if (!status.ok()) last_error = status.message();
  return static_cast<manymat_status>(status.code());
}

void require(bool holds, const char* expected, std::int64_t got) {
  if (!holds)
    throw ArgumentError(std::string("expected ") + expected + ", got " + std::to_string(got));
}

/// One C call's arguments in the terms of the C++ API.
class Arguments final : public ThreadPool {
 public:
  Arguments(const manymat_context* given, int type, std::int64_t count)
      : given_(given != nullptr ? *given : manymat_context{}), count_(count) {
    require(type >= MANYMAT_FLOAT32 && type <= MANYMAT_BFLOAT16, "type from 0 to 5", type);
    require(count >= 0, "a count that is not negative", count);
    require(given_.device_kind >= MANYMAT_DEVICE_CPU && given_.device_kind <= MANYMAT_DEVICE_HIP,
            "device_kind from 0 to 2", given_.device_kind);
    type_ = static_cast<DataType>(type);
  }

  [[nodiscard]] Context context() {
    return {.device = {static_cast<DeviceKind>(given_.device_kind), given_.device_index},
            .stream = given_.stream,
            .workspace = given_.workspace,
            .workspace_bytes = given_.workspace_bytes,
            .thread_pool = given_.parallel_for != nullptr ? this : nullptr};
  }

  View operator()(const manymat_matrices& matrices) const {
    require(matrices.flags <= (MANYMAT_POINTER_ARRAY | MANYMAT_CONJUGATED),
            "only MANYMAT_POINTER_ARRAY and MANYMAT_CONJUGATED in flags", matrices.flags);
    return {.data = const_cast<void*>(matrices.data),
            .type = type_,
            .rank = 3,
            .shape = {count_, matrices.rows, matrices.columns},
            .strides = {matrices.batch_stride, matrices.row_stride, matrices.column_stride},
            .conjugated = (matrices.flags & MANYMAT_CONJUGATED) != 0,
            .indirect = (matrices.flags & MANYMAT_POINTER_ARRAY) != 0};
  }

  /// One element for each step of the factorisation of `a`.
  [[nodiscard]] View per_step(const void* data, std::int64_t stride, const manymat_matrices& a,
                              DataType type) const {
    return {const_cast<void*>(data), type, 2, {count_, std::min(a.rows, a.columns)}, {stride, 1}};
  }

  /// The one row of each member, as vectors.
  [[nodiscard]] View rows(const manymat_matrices& matrices) const {
    require(matrices.rows == 1, "vectors as one row each", matrices.rows);
    View vectors = (*this)(matrices).transposed();
    vectors.rank = 2;
    return vectors;
  }

  [[nodiscard]] View per_member(void* data, DataType type) const {
    return {data, type, 1, {count_}, {1}};
  }

  [[nodiscard]] std::vector<ragged::Member> list(const manymat_matrices* members) const {
    if (members == nullptr && count_ > 0)
      throw ArgumentError("expected a list, got a null pointer");
    std::vector<ragged::Member> result;
    result.reserve(count_);
    for (const manymat_matrices& each : std::span(members, count_)) {
      require((each.flags & ~unsigned{MANYMAT_CONJUGATED}) == 0,
              "no flag but MANYMAT_CONJUGATED in a list", each.flags);
      result.push_back({each.data, each.rows, each.columns, each.row_stride, each.column_stride,
                        each.flags != 0});
    }
    return result;
  }

  [[nodiscard]] View info(std::int32_t* data) const {
    return data != nullptr ? view(data, {count_}) : View{};
  }

  [[nodiscard]] DataType type() const { return type_; }

  [[nodiscard]] std::complex<double> scalar(const void* element, double if_null) const {
    if (element == nullptr) return if_null;
    const bool is_single = real_type_of(type_) != DataType::float64;
    const auto part = [&](int i) {
      return is_single ? static_cast<const float*>(element)[i]
                       : static_cast<const double*>(element)[i];
    };
    return {part(0), has_imaginary_part(type_) ? part(1) : 0};
  }

  [[nodiscard]] int size() const override { return given_.pool_size; }

  void run(int count, const std::function<void(int)>& task) override {
    using Task = std::function<void(int)>;
    given_.parallel_for(
        given_.pool, count, [](int index, void* data) { (*static_cast<const Task*>(data))(index); },
        const_cast<Task*>(&task));
  }

 private:
  manymat_context given_;
  DataType type_{};
  std::int64_t count_;
};

template <class Body>
manymat_status translate(Op op, const manymat_context* context, int type, std::int64_t count,
                         Body body) {
  try {
    Arguments arguments(context, type, count);
    return report(body(arguments));
  } catch (const ArgumentError& error) {
    return report({StatusCode::invalid_argument, std::string(name_of(op)) + ": " + error.what()});
  } catch (const std::bad_alloc&) {
    return report(
        {StatusCode::out_of_memory, std::string(name_of(op)) + ": could not copy its lists"});
  }
}

/// Answers a question for a workspace's size with `query(arguments)`.
template <class Query>
manymat_status answer(Op op, const manymat_context* context, int type, std::int64_t count,
                      std::size_t* bytes, Query query) {
  return translate(op, context, type, count, [&](Arguments& as) {
    if (bytes == nullptr) throw ArgumentError("expected a place for bytes, got a null pointer");
    *bytes = query(as);
    return Status();
  });
}

Transpose transpose_in(unsigned options) {
  if ((options & MANYMAT_ADJOINT) != 0) return Transpose::adjoint;
  return (options & MANYMAT_TRANSPOSE) != 0 ? Transpose::transpose : Transpose::none;
}

Triangle triangle_in(unsigned options) {
  return (options & MANYMAT_UPPER) != 0 ? Triangle::upper : Triangle::lower;
}

Side side_in(unsigned options) { return (options & MANYMAT_RIGHT) != 0 ? Side::right : Side::left; }

Triangle only_triangle_in(unsigned options) {
  require(options <= MANYMAT_UPPER, "no option but MANYMAT_UPPER", options);
  return triangle_in(options);
}

LuSolveOptions lu_solve_options_in(unsigned options) {
  require((options & ~unsigned{MANYMAT_TRANSPOSE | MANYMAT_ADJOINT}) == 0,
          "no option but MANYMAT_TRANSPOSE or MANYMAT_ADJOINT", options);
  return {transpose_in(options), PivotBase::one};
}

Structure only_structure_in(unsigned options) {
  require((options & ~unsigned{MANYMAT_POSITIVE_DEFINITE}) == 0,
          "no option but MANYMAT_POSITIVE_DEFINITE", options);
  return options != 0 ? Structure::positive_definite : Structure::general;
}

}  // namespace
}  // namespace manymat

using namespace manymat;

manymat_matrices manymat_column_major(const void* data, int64_t rows, int64_t columns, int64_t ld,
                                      int64_t batch_stride) {
  return {data, rows, columns, 1, ld, batch_stride, 0};
}

manymat_matrices manymat_row_major(const void* data, int64_t rows, int64_t columns, int64_t ld,
                                   int64_t batch_stride) {
  return {data, rows, columns, ld, 1, batch_stride, 0};
}

manymat_matrices manymat_transposed(manymat_matrices matrices) {
  std::swap(matrices.rows, matrices.columns);
  std::swap(matrices.row_stride, matrices.column_stride);
  return matrices;
}

manymat_status manymat_gemm(const manymat_context* context, int type, int64_t count,
                            const void* alpha, manymat_matrices a, manymat_matrices b,
                            const void* beta, manymat_matrices c) {
  return translate(Op::matmul, context, type, count, [&](Arguments& as) {
    return matmul(as(a), as(b), as(c), {as.scalar(alpha, 1), as.scalar(beta, 0)}, as.context());
  });
}

manymat_status manymat_vecdot(const manymat_context* context, int type, int64_t count,
                              manymat_matrices x, manymat_matrices y, void* result) {
  return translate(Op::vecdot, context, type, count, [&](Arguments& as) {
    return vecdot(as.rows(x), as.rows(y), as.per_member(result, as.type()), as.context());
  });
}

manymat_status manymat_cholesky(const manymat_context* context, int type, int64_t count,
                                unsigned options, manymat_matrices a, manymat_matrices factor,
                                int32_t* info) {
  return translate(Op::cholesky, context, type, count, [&](Arguments& as) {
    return cholesky(as(a), as(factor), as.info(info), only_triangle_in(options), as.context());
  });
}

manymat_status manymat_cholesky_solve(const manymat_context* context, int type, int64_t count,
                                      unsigned options, manymat_matrices factor, manymat_matrices b,
                                      manymat_matrices x, int32_t* info) {
  return translate(Op::cholesky_solve, context, type, count, [&](Arguments& as) {
    return cholesky_solve(as(factor), as(b), as(x), as.info(info), only_triangle_in(options),
                          as.context());
  });
}

manymat_status manymat_lu_factor(const manymat_context* context, int type, int64_t count,
                                 manymat_matrices a, manymat_matrices lu, int32_t* pivots,
                                 int64_t pivots_stride, int32_t* info) {
  return translate(Op::lu_factor, context, type, count, [&](Arguments& as) {
    return lu_factor(as(a), as(lu), as.per_step(pivots, pivots_stride, a, DataType::int32),
                     as.info(info), PivotBase::one, as.context());
  });
}

manymat_status manymat_lu_solve(const manymat_context* context, int type, int64_t count,
                                unsigned options, manymat_matrices lu, const int32_t* pivots,
                                int64_t pivots_stride, manymat_matrices b, manymat_matrices x,
                                int32_t* info) {
  return translate(Op::lu_solve, context, type, count, [&](Arguments& as) {
    return lu_solve(as(lu), as.per_step(pivots, pivots_stride, lu, DataType::int32), as(b), as(x),
                    as.info(info), lu_solve_options_in(options), as.context());
  });
}

manymat_status manymat_solve_triangular(const manymat_context* context, int type, int64_t count,
                                        unsigned options, manymat_matrices a, manymat_matrices b,
                                        manymat_matrices x, int32_t* info) {
  return translate(Op::solve_triangular, context, type, count, [&](Arguments& as) {
    require(options < 2 * MANYMAT_RIGHT, "only the options of a triangular solve", options);
    const TriangularOptions chosen{
        triangle_in(options), transpose_in(options),
        (options & MANYMAT_UNIT_DIAGONAL) != 0 ? Diagonal::unit : Diagonal::stored,
        side_in(options)};
    return solve_triangular(as(a), as(b), as(x), as.info(info), chosen, as.context());
  });
}

manymat_status manymat_solve(const manymat_context* context, int type, int64_t count,
                             unsigned options, manymat_matrices a, manymat_matrices b,
                             manymat_matrices x, int32_t* info) {
  return translate(Op::solve, context, type, count, [&](Arguments& as) {
    return solve(as(a), as(b), as(x), as.info(info), only_structure_in(options), as.context());
  });
}

manymat_status manymat_solve_workspace_bytes(const manymat_context* context, int type,
                                             int64_t count, manymat_matrices a, manymat_matrices x,
                                             size_t* bytes) {
  return answer(Op::solve, context, type, count, bytes,
                [&](Arguments& as) { return solve_workspace_bytes(as(a), as(x), as.context()); });
}

manymat_status manymat_inv(const manymat_context* context, int type, int64_t count,
                           manymat_matrices a, manymat_matrices inverse, int32_t* info) {
  return translate(Op::inv, context, type, count, [&](Arguments& as) {
    return inv(as(a), as(inverse), as.info(info), as.context());
  });
}

manymat_status manymat_det(const manymat_context* context, int type, int64_t count,
                           manymat_matrices a, void* determinant) {
  return translate(Op::det, context, type, count, [&](Arguments& as) {
    return det(as(a), as.per_member(determinant, as.type()), as.context());
  });
}

manymat_status manymat_slogdet(const manymat_context* context, int type, int64_t count,
                               manymat_matrices a, void* sign, void* logarithm) {
  return translate(Op::slogdet, context, type, count, [&](Arguments& as) {
    return slogdet(as(a), as.per_member(sign, as.type()),
                   as.per_member(logarithm, real_type_of(as.type())), as.context());
  });
}

manymat_status manymat_inv_workspace_bytes(const manymat_context* context, int type, int64_t count,
                                           manymat_matrices a, size_t* bytes) {
  return answer(Op::inv, context, type, count, bytes,
                [&](Arguments& as) { return inv_workspace_bytes(as(a), as.context()); });
}

manymat_status manymat_qr(const manymat_context* context, int type, int64_t count,
                          manymat_matrices a, const manymat_matrices* q, manymat_matrices r) {
  return translate(Op::qr, context, type, count, [&](Arguments& as) {
    return qr(as(a), q != nullptr ? as(*q) : View{}, as(r), as.context());
  });
}

manymat_status manymat_qr_workspace_bytes(const manymat_context* context, int type, int64_t count,
                                          int64_t rows, int64_t columns, size_t* bytes) {
  return answer(Op::qr, context, type, count, bytes, [&](Arguments& as) {
    const View a = as(manymat_row_major(nullptr, rows, columns, 0, 0));
    matrix_shape("a", a);
    return qr_workspace_bytes(a, a, as.context());
  });
}

manymat_status manymat_qr_raw(const manymat_context* context, int type, int64_t count,
                              manymat_matrices a, manymat_matrices reflectors, void* tau,
                              int64_t tau_stride) {
  return translate(Op::qr, context, type, count, [&](Arguments& as) {
    return qr_raw(as(a), as(reflectors), as.per_step(tau, tau_stride, a, as.type()), as.context());
  });
}

manymat_status manymat_apply_q(const manymat_context* context, int type, int64_t count,
                               unsigned options, manymat_matrices reflectors, const void* tau,
                               int64_t tau_stride, manymat_matrices c, manymat_matrices result) {
  return translate(Op::apply_q, context, type, count, [&](Arguments& as) {
    require((options & ~unsigned{MANYMAT_TRANSPOSE | MANYMAT_ADJOINT | MANYMAT_RIGHT}) == 0,
            "no option but MANYMAT_TRANSPOSE, MANYMAT_ADJOINT or MANYMAT_RIGHT", options);
    return apply_q(as(reflectors), as.per_step(tau, tau_stride, reflectors, as.type()), as(c),
                   as(result), {transpose_in(options), side_in(options)}, as.context());
  });
}

manymat_status manymat_ragged_gemm(const manymat_context* context, int type, int64_t count,
                                   const void* alpha, const manymat_matrices* a,
                                   const manymat_matrices* b, const void* beta,
                                   const manymat_matrices* c) {
  return translate(Op::matmul, context, type, count, [&](Arguments& as) {
    return ragged::matmul(as.type(), as.list(a), as.list(b), as.list(c),
                          {as.scalar(alpha, 1), as.scalar(beta, 0)}, as.context());
  });
}

manymat_status manymat_ragged_cholesky(const manymat_context* context, int type, int64_t count,
                                       unsigned options, const manymat_matrices* a,
                                       const manymat_matrices* factor, int32_t* info) {
  return translate(Op::cholesky, context, type, count, [&](Arguments& as) {
    return ragged::cholesky(as.type(), as.list(a), as.list(factor), info, only_triangle_in(options),
                            as.context());
  });
}

manymat_status manymat_ragged_lu_factor(const manymat_context* context, int type, int64_t count,
                                        const manymat_matrices* a, const manymat_matrices* lu,
                                        const manymat_matrices* pivots, int32_t* info) {
  return translate(Op::lu_factor, context, type, count, [&](Arguments& as) {
    return ragged::lu_factor(as.type(), as.list(a), as.list(lu), as.list(pivots), info,
                             PivotBase::one, as.context());
  });
}

manymat_status manymat_ragged_lu_solve(const manymat_context* context, int type, int64_t count,
                                       unsigned options, const manymat_matrices* lu,
                                       const manymat_matrices* pivots, const manymat_matrices* b,
                                       const manymat_matrices* x, int32_t* info) {
  return translate(Op::lu_solve, context, type, count, [&](Arguments& as) {
    return ragged::lu_solve(as.type(), as.list(lu), as.list(pivots), as.list(b), as.list(x), info,
                            lu_solve_options_in(options), as.context());
  });
}

manymat_status manymat_ragged_solve(const manymat_context* context, int type, int64_t count,
                                    unsigned options, const manymat_matrices* a,
                                    const manymat_matrices* b, const manymat_matrices* x,
                                    int32_t* info) {
  return translate(Op::solve, context, type, count, [&](Arguments& as) {
    return ragged::solve(as.type(), as.list(a), as.list(b), as.list(x), info,
                         only_structure_in(options), as.context());
  });
}

manymat_status manymat_ragged_workspace_bytes(const manymat_context* context, int type,
                                              int64_t count, const manymat_matrices* a,
                                              const manymat_matrices* x, size_t* bytes) {
  return answer(Op::solve, context, type, count, bytes, [&](Arguments& as) {
    if (a == nullptr && x == nullptr) return ragged::workspace_bytes(count, as.context());
    return ragged::solve_workspace_bytes(as.type(), as.list(a), as.list(x), as.context());
  });
}

manymat_status manymat_set_num_threads(int count) { return report(set_num_threads(count)); }
int manymat_get_num_threads() { return get_num_threads(); }
const char* manymat_last_error() { return last_error.c_str(); }
const char* manymat_version() { return version(); }
