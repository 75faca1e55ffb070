/// The XLA handlers as a C++ host has them, through a stand-in for XLA's side of the FFI.

#include "manymat/xla.h"

#include <gmock/gmock.h>

#include <deque>
#include <map>
#include <string>

#include "support/matrix_types.hpp"
#include "support/ratios.hpp"

struct XLA_FFI_Error {
  XLA_FFI_Error_Code code;
  std::string message;
};

namespace manymat::test {
namespace {

using testing::HasSubstr;

/// Its thread pool is busy: it starts a task only when the test says so.
struct Runtime {
  std::map<std::string, XLA_FFI_Handler*> handlers;
  std::vector<XLA_FFI_ThreadPool_Schedule_Args> waiting;
  int device = 0;
} runtime;

XLA_FFI_Api make_api() {
  XLA_FFI_Api api{};
  api.XLA_FFI_Error_Create = [](XLA_FFI_Error_Create_Args* error) {
    return new XLA_FFI_Error{error->errc, error->message};
  };
  api.XLA_FFI_Handler_Register = [](XLA_FFI_Handler_Register_Args* given) -> XLA_FFI_Error* {
    runtime.handlers[{given->name.ptr, given->name.len}] = given->bundle.execute;
    return nullptr;
  };
  api.XLA_FFI_Stream_Get = [](XLA_FFI_Stream_Get_Args* asked) -> XLA_FFI_Error* {
    asked->stream = nullptr;
    return nullptr;
  };
  api.XLA_FFI_DeviceOrdinal_Get = [](XLA_FFI_DeviceOrdinal_Get_Args* asked) -> XLA_FFI_Error* {
    asked->device_ordinal = runtime.device;
    return nullptr;
  };
  api.XLA_FFI_ThreadPool_NumThreads =
      [](XLA_FFI_ThreadPool_NumThreads_Args* asked) -> XLA_FFI_Error* {
    *asked->num_threads = 4;
    return nullptr;
  };
  api.XLA_FFI_ThreadPool_Schedule = [](XLA_FFI_ThreadPool_Schedule_Args* task) -> XLA_FFI_Error* {
    runtime.waiting.push_back(*task);
    return nullptr;
  };
  return api;
}

const XLA_FFI_Api api = make_api();

void run_waiting_tasks() {
  for (const auto& task : std::exchange(runtime.waiting, {})) task.task(task.data);
}

void register_for(Device device) {
  constexpr std::array platforms = {"Host", "CUDA", "ROCM"};
  runtime = {.handlers = {}, .waiting = {}, .device = device.index};
  ASSERT_EQ(manymat_xla_register(&api, platforms.at(static_cast<int>(device.kind))), nullptr);
}

class CustomCall {
 public:
  CustomCall& operand(const View& view) { return add(operands_, view); }
  CustomCall& result(const View& view) { return add(results_, view); }

  CustomCall& workspace(void* data, std::size_t bytes) {
    result(view(static_cast<float*>(data), {static_cast<std::int64_t>(bytes)}));
    buffers_.back().dtype = XLA_FFI_DataType_U8;
    return *this;
  }

  /// Returns the error, with an empty message if there is none.
  XLA_FFI_Error run(const std::string& target, std::string_view flag = "") {
    std::vector arguments(operands_.size(), XLA_FFI_ArgType_BUFFER);
    std::vector returns(results_.size(), XLA_FFI_RetType_BUFFER);
    bool is_set = true;
    XLA_FFI_Scalar scalar{XLA_FFI_DataType_PRED, &is_set};
    XLA_FFI_ByteSpan name{flag.data(), flag.size()};
    XLA_FFI_ByteSpan* names = &name;
    void* values = &scalar;
    XLA_FFI_AttrType kind = XLA_FFI_AttrType_SCALAR;

    XLA_FFI_CallFrame frame{};
    frame.struct_size = XLA_FFI_CallFrame_STRUCT_SIZE;
    frame.api = &api;
    frame.stage = XLA_FFI_ExecutionStage_EXECUTE;
    frame.args = {0, nullptr, std::ssize(operands_), arguments.data(), operands_.data()};
    frame.rets = {0, nullptr, std::ssize(results_), returns.data(), results_.data()};
    frame.attrs = {0, nullptr, flag.empty() ? 0 : 1, &kind, &names, &values};
    const std::unique_ptr<XLA_FFI_Error> error(runtime.handlers.at(target)(&frame));
    return error ? *error : XLA_FFI_Error{};
  }

 private:
  CustomCall& add(std::vector<void*>& list, const View& view) {
    constexpr std::array types = {
        XLA_FFI_DataType_F32, XLA_FFI_DataType_F64,  XLA_FFI_DataType_C64, XLA_FFI_DataType_C128,
        XLA_FFI_DataType_F16, XLA_FFI_DataType_BF16, XLA_FFI_DataType_S32};
    list.push_back(&buffers_.emplace_back(
        XLA_FFI_Buffer{XLA_FFI_Buffer_STRUCT_SIZE, nullptr, types.at(static_cast<int>(view.type)),
                       view.data, view.rank, views_.emplace_back(view).shape.data()}));
    return *this;
  }

  std::deque<View> views_;
  std::deque<XLA_FFI_Buffer> buffers_;
  std::vector<void*> operands_, results_;
};

MANYMAT_ON_EVERY_TARGET(Xla);

TEST_P(Xla, SolvesInPlaceWithInfoAndAWorkspace) {
  if (target.is_vendor()) GTEST_SKIP() << "a custom call cannot ask for a provider";
  register_for(target.context.device);
  for (const int n : {5, 40}) {
    const Matrix shift(n, n, [&](int i, int j) { return (i + 1) % n == j ? 2 : 0; });
    const Matrix b(n, 2, [](int i, int j) { return i - 3 * j; });
    const Array a(target, type, {shift, Matrix(n, n)}, Layout::row_major);
    const Array x(target, type, {b, b}, Layout::row_major);
    const Array info(target, DataType::int32, 2, 1, 1, Layout::row_major, 0);
    const std::size_t bytes = solve_workspace_bytes(a.view(), x.view(), {target.context.device});
    const auto workspace = target.allocate(bytes + 16);
    CustomCall call;
    call.operand(a.view()).operand(x.view()).result(x.view()).result(info.view());
    EXPECT_EQ(call.workspace(workspace.get(), bytes).run("manymat_solve", "transpose_a").message,
              "");
    run_waiting_tasks();
    expect_close(type, {x.read()[0]}, {Number(0.25) * (shift * b)}, 0);
    EXPECT_TRUE(is_all_nan(x.read()[1]));
    EXPECT_EQ(info.read()[0](0, 0), Number(0));
    EXPECT_EQ(info.read()[1](0, 0), Number(1));
  }
}

TEST(XlaHost, FinishesWhileThePoolIsBusy) {
  register_for({});
  const int threads = get_num_threads();
  require_ok(set_num_threads(4));
  constexpr std::int64_t count = 1'000'000;
  std::vector<float> values(count, 4);
  const View a = view(values.data(), {count, 1, 1});
  EXPECT_EQ(CustomCall().operand(a).result(a).run("manymat_cholesky").message, "");
  require_ok(set_num_threads(threads));
  EXPECT_EQ(runtime.waiting.size(), 3);
  run_waiting_tasks();
  EXPECT_EQ(std::ranges::count(values, 2), count);
}

TEST(XlaHost, ReturnsErrorsThatNameTheCause) {
  register_for({});
  std::array<float, 12> values{};
  const View wide = view(values.data(), {2, 3});
  const View other = view(&values[6], {2, 3});
  const XLA_FFI_Error error = CustomCall().operand(wide).result(other).run("manymat_inv");
  EXPECT_EQ(error.code, XLA_FFI_Error_Code_INVALID_ARGUMENT);
  EXPECT_THAT(error.message, HasSubstr("inv: expected a to be square"));
  EXPECT_THAT(CustomCall().operand(wide).result(other).run("manymat_solve").message,
              HasSubstr("manymat_solve: expected 2 operands, got 1"));
  EXPECT_THAT(CustomCall().operand(wide).result(other).run("manymat_qr").message,
              HasSubstr("expected 2 results, got 1"));
  EXPECT_THAT(CustomCall().operand(wide).result(other).run("manymat_cholesky", "lower").message,
              HasSubstr("attributes among [upper], got lower"));
  EXPECT_THAT(CustomCall().operand(wide).result(other).run("manymat_permutation").message,
              HasSubstr("expected int32 pivots"));
  const std::unique_ptr<XLA_FFI_Error> refusal(manymat_xla_register(&api, "TPU"));
  EXPECT_THAT(refusal->message, HasSubstr("got TPU"));
  EXPECT_EQ(manymat_xla_handler("manymat_nothing", "Host"), nullptr);
}

}  // namespace
}  // namespace manymat::test
