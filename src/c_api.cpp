#include <algorithm>
#include <string>

#include "manymat/manymat.h"
#include "manymat/manymat.hpp"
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
    require(type >= MANYMAT_FLOAT32 && type <= MANYMAT_COMPLEX128, "type from 0 to 3", type);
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

  [[nodiscard]] View info(std::int32_t* data) const {
    return data != nullptr ? view(data, {count_}) : View{};
  }

  [[nodiscard]] DataType type() const { return type_; }

  [[nodiscard]] std::complex<double> scalar(const void* element, double if_null) const {
    if (element == nullptr) return if_null;
    const bool is_single = type_ == DataType::float32 || type_ == DataType::complex64;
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
  }
}

Transpose transpose_in(unsigned options) {
  if ((options & MANYMAT_ADJOINT) != 0) return Transpose::adjoint;
  return (options & MANYMAT_TRANSPOSE) != 0 ? Transpose::transpose : Transpose::none;
}

Triangle triangle_in(unsigned options) {
  return (options & MANYMAT_UPPER) != 0 ? Triangle::upper : Triangle::lower;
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

manymat_status manymat_cholesky(const manymat_context* context, int type, int64_t count,
                                unsigned options, manymat_matrices a, manymat_matrices factor,
                                int32_t* info) {
  return translate(Op::cholesky, context, type, count, [&](Arguments& as) {
    require(options <= MANYMAT_UPPER, "no option but MANYMAT_UPPER", options);
    return cholesky(as(a), as(factor), as.info(info), triangle_in(options), as.context());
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
    require((options & ~unsigned{MANYMAT_TRANSPOSE | MANYMAT_ADJOINT}) == 0,
            "no option but MANYMAT_TRANSPOSE or MANYMAT_ADJOINT", options);
    return lu_solve(as(lu), as.per_step(pivots, pivots_stride, lu, DataType::int32), as(b), as(x),
                    as.info(info), {transpose_in(options), PivotBase::one}, as.context());
  });
}

manymat_status manymat_solve_triangular(const manymat_context* context, int type, int64_t count,
                                        unsigned options, manymat_matrices a, manymat_matrices b,
                                        manymat_matrices x, int32_t* info) {
  return translate(Op::solve_triangular, context, type, count, [&](Arguments& as) {
    require(options < 2 * MANYMAT_RIGHT, "only the options of manymat.h", options);
    const TriangularOptions chosen{
        triangle_in(options), transpose_in(options),
        (options & MANYMAT_UNIT_DIAGONAL) != 0 ? Diagonal::unit : Diagonal::stored,
        (options & MANYMAT_RIGHT) != 0 ? Side::right : Side::left};
    return solve_triangular(as(a), as(b), as(x), as.info(info), chosen, as.context());
  });
}

manymat_status manymat_qr(const manymat_context* context, int type, int64_t count,
                          manymat_matrices a, const manymat_matrices* q, manymat_matrices r) {
  return translate(Op::qr, context, type, count, [&](Arguments& as) {
    return qr(as(a), q != nullptr ? as(*q) : View{}, as(r), as.context());
  });
}

manymat_status manymat_qr_workspace_bytes(const manymat_context* context, int type, int64_t count,
                                          int64_t rows, int64_t columns, size_t* bytes) {
  return translate(Op::qr, context, type, count, [&](Arguments& as) {
    if (bytes == nullptr) throw ArgumentError("expected a place for bytes, got a null pointer");
    const View a = as(manymat_row_major(nullptr, rows, columns, 0, 0));
    matrix_shape("a", a);
    *bytes = qr_workspace_bytes(a, a, as.context());
    return Status();
  });
}

manymat_status manymat_qr_raw(const manymat_context* context, int type, int64_t count,
                              manymat_matrices a, manymat_matrices reflectors, void* tau,
                              int64_t tau_stride) {
  return translate(Op::qr, context, type, count, [&](Arguments& as) {
    return qr_raw(as(a), as(reflectors), as.per_step(tau, tau_stride, a, as.type()), as.context());
  });
}

manymat_status manymat_set_num_threads(int count) { return report(set_num_threads(count)); }
int manymat_get_num_threads() { return get_num_threads(); }
const char* manymat_last_error() { return last_error.c_str(); }
const char* manymat_version() { return version(); }
