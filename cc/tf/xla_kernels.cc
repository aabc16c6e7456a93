// Compiles the ops that take logits and labels to calls of the FFI handlers.

#include <string>
#include <vector>

#include "absl/base/casts.h"
#include "absl/strings/str_cat.h"
#include "cc/ops/error_counts.h"
#include "cc/ops/lattice.h"
#include "cc/tf/adapter.h"
#include "cc/xla/handlers.h"
#include "tensorflow/compiler/tf2xla/xla_op_kernel.h"
#include "xla/ffi/api/ffi.h"
#include "xla/hlo/builder/xla_builder.h"

// Unlike XLA_FFI_GetApi, this exists in every supported TensorFlow.
namespace xla::ffi {
const XLA_FFI_Api* GetXlaFfiApi();
}

namespace tf_ctc {
namespace {

// A tensor whose size depends on data arrives padded to a bound, with garbage.
// The handlers see all of it: here the labels and lengths make it harmless.
class Operands {
 public:
  explicit Operands(xla::XlaBuilder* builder) : builder_(builder) {}

  absl::Status Add(xla::XlaOp operand, std::optional<int> fill = std::nullopt) {
    const absl::StatusOr<xla::Shape> shape = builder_->GetShape(operand);
    TF_RETURN_IF_ERROR(shape.status());
    const xla::PrimitiveType type = shape->element_type();
    const auto dims = shape->dimensions();
    xla::XlaOp padded = operand;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (shape->is_dynamic_dimension(axis))
        padded = xla::RemoveDynamicDimension(padded, axis);
    }
    for (size_t axis = 0; fill && axis < dims.size(); ++axis) {
      if (!shape->is_dynamic_dimension(axis)) continue;
      const xla::XlaOp real =
          xla::Lt(xla::Iota(builder_, Dense(xla::S32, dims), axis),
                  xla::GetDimensionSize(operand, axis));
      const xla::XlaOp value =
          xla::ConvertElementType(xla::ConstantR0(builder_, *fill), type);
      padded = xla::Select(real, padded, xla::Broadcast(value, dims));
    }
    values.push_back(padded);
    shapes.push_back(Dense(type, dims));
    return absl::OkStatus();
  }

  static xla::Shape Dense(xla::PrimitiveType type,
                          absl::Span<const int64_t> dims) {
    return xla::ShapeUtil::MakeShapeWithDescendingLayout(type, dims);
  }

  std::vector<xla::XlaOp> values;
  std::vector<xla::Shape> shapes;

 private:
  xla::XlaBuilder* builder_;
};

class HandlerCallKernel : public tf::XlaOpKernel {
 public:
  explicit HandlerCallKernel(tf::OpKernelConstruction* context)
      : XlaOpKernel(context),
        is_on_gpu_(context->device_type() == tf::DeviceType("XLA_GPU_JIT")) {
    OP_REQUIRES_OK(context, context->GetAttr("time_major", &time_major_));
    if (context->HasAttr("for_gradient")) {
      OP_REQUIRES_OK(context, context->GetAttr("for_gradient", &for_gradient_));
    }
    OP_REQUIRES_OK(context, InputRange("logit_length", &logit_length_, &rest_));
    // The op's options go on under their own names, as an MLIR dictionary.
    config_ = absl::StrCat("{has_label_length = ",
                           logit_length_ > kLabelLength ? "true" : "false");
    for (const auto& option :
         tf::OpRegistry::Global()->LookUp(type_string())->op_def.attr()) {
      const tf::AttrValue& value = def().attr().at(option.name());
      const std::string start = absl::StrCat(", ", option.name(), " = ");
      if (option.type() == "bool")
        absl::StrAppend(&config_, start, value.b() ? "true" : "false");
      if (option.type() == "int")
        absl::StrAppend(&config_, start, value.i(), " : i64");
      if (option.type() == "float") {
        // As bits, which no locale or rounding changes.
        absl::StrAppend(
            &config_, start, "0x",
            absl::Hex(absl::bit_cast<uint32_t>(value.f()), absl::kZeroPad8),
            " : f32");
      }
      if (option.type() == "string") {
        absl::StrAppend(&config_, start, "\"");
        for (const uint8_t byte : value.s())
          absl::StrAppend(&config_, "\\", absl::Hex(byte, absl::kZeroPad2));
        config_ += '"';
      }
    }
    config_ += "}";
  }

  void Compile(tf::XlaOpKernelContext* context) override {
    OP_REQUIRES_OK(context, Emit(context));
  }

 private:
  absl::Status Emit(tf::XlaOpKernelContext* context) const {
    const absl::StatusOr<xla::Shape> shape = context->InputXlaShape(0);
    TF_RETURN_IF_ERROR(shape.status());
    if (shape->dimensions().size() != 3 ||
        context->InputXlaShape(1)->dimensions().size() != 2) {
      return absl::InvalidArgumentError(
          "logits must have rank 3, and labels rank 2");
    }
    if (shape->is_dynamic_dimension(2)) {
      return absl::InvalidArgumentError(
          "under XLA, the number of classes cannot depend on data");
    }
    const xla::XlaOp logits = context->Input(0);
    const int batch_axis = time_major_ ? 1 : 0;
    const auto with_size_of = [&](xla::XlaOp result, int axis,
                                  int logits_axis) {
      if (!shape->is_dynamic_dimension(logits_axis)) return result;
      return xla::SetDimensionSize(
          result, xla::GetDimensionSize(logits, logits_axis), axis);
    };
    const int64_t batch = shape->dimensions(batch_axis);
    const xla::XlaOp all_frames = with_size_of(
        xla::Broadcast(xla::GetDimensionSize(logits, 1 - batch_axis), {batch}),
        0, batch_axis);
    const auto lengths = [&](int begin, int end) {
      return begin < end ? context->Input(begin) : all_frames;
    };

    Operands operands(context->builder());
    TF_RETURN_IF_ERROR(operands.Add(logits));
    TF_RETURN_IF_ERROR(operands.Add(context->Input(1), -1));
    TF_RETURN_IF_ERROR(operands.Add(lengths(kLabelLength, logit_length_), 0));
    TF_RETURN_IF_ERROR(operands.Add(lengths(logit_length_, rest_), 0));
    for (int i = rest_; i < num_inputs(); ++i)
      TF_RETURN_IF_ERROR(operands.Add(context->Input(i)));

    const auto call = [&](const xla::Shape& result) {
      return xla::CustomCallWithLayout(
          context->builder(), type_string(), operands.values, result,
          operands.shapes, config_, false, {}, nullptr,
          xla::CustomCallSchedule::SCHEDULE_NONE,
          xla::CustomCallApiVersion::API_VERSION_TYPED_FFI);
    };
    const xla::PrimitiveType type = shape->element_type();
    if (type_string() == "TfCtcCountErrors") {
      const xla::Shape counts = Operands::Dense(xla::S32, {batch});
      const int64_t bytes = is_on_gpu_
                                ? ops::GpuErrorWorkspaceBytes(
                                      batch, shape->dimensions(1 - batch_axis))
                                : 0;
      const xla::XlaOp results = call(xla::ShapeUtil::MakeTupleShape(
          {counts, counts, Operands::Dense(xla::U8, {bytes})}));
      for (int i : {0, 1}) {
        context->SetOutput(
            i, with_size_of(xla::GetTupleElement(results, i), 0, batch_axis));
      }
      return absl::OkStatus();
    }
    const int64_t width = operands.shapes[1].dimensions(1);
    const auto workspace = [&](Saving saving) {
      const FrameLayout layout =
          FrameLayout::Of(type == xla::F64 ? DType::kFloat64 : DType::kFloat32,
                          shape->dimensions(0), shape->dimensions(1),
                          shape->dimensions(2), time_major_);
      return Operands::Dense(
          xla::U8,
          {is_on_gpu_ ? ops::GpuWorkspaceBytes(layout, width, saving) : 0});
    };
    if (num_outputs() == 1) {
      const xla::XlaOp result =
          type_string() != "TfCtcPosteriors"
              ? call(operands.shapes[0])
              : xla::GetTupleElement(
                    call(xla::ShapeUtil::MakeTupleShape(
                        {operands.shapes[0], workspace(Saving::kPosteriors)})),
                    0);
      context->SetOutput(0, with_size_of(with_size_of(result, 0, 0), 1, 1));
      return absl::OkStatus();
    }
    const xla::PrimitiveType saved = type == xla::F64 ? xla::F64 : xla::F32;
    const int64_t frames =
        for_gradient_ ? shape->dimensions(1 - batch_axis) : 0;
    const int64_t slots = SlotCount(shape->dimensions(2), width);
    const xla::XlaOp results = call(xla::ShapeUtil::MakeTupleShape(
        {Operands::Dense(type, {batch}),
         Operands::Dense(saved, {batch, frames, slots}),
         Operands::Dense(saved, {batch, 2, frames}),
         workspace(for_gradient_ ? Saving::kForGradient : Saving::kNothing)}));
    context->SetOutput(
        0, with_size_of(xla::GetTupleElement(results, 0), 0, batch_axis));
    for (int i : {1, 2})
      context->SetOutput(i, xla::GetTupleElement(results, i));
    return absl::OkStatus();
  }

  const bool is_on_gpu_;
  bool time_major_ = true;
  bool for_gradient_ = false;
  // Where these inputs start. Either length may be absent.
  static constexpr int kLabelLength = 2;
  int logit_length_, rest_;
  std::string config_;
};

// REGISTER_XLA_OP would do nothing once TensorFlow has run its first op.
#define CTC_REGISTER_XLA(op, device, platform, handler)                \
  REGISTER_KERNEL_BUILDER(Name(op).Device(device), HandlerCallKernel); \
  XLA_FFI_REGISTER_HANDLER(xla::ffi::GetXlaFfiApi(), op, platform, handler)

CTC_REGISTER_XLA("TfCtcLoss", "XLA_CPU_JIT", "Host", TfCtcLossCpu);
CTC_REGISTER_XLA("TfCtcLossGrad", "XLA_CPU_JIT", "Host", TfCtcLossGradCpu);
CTC_REGISTER_XLA("TfCtcLossHessianProduct", "XLA_CPU_JIT", "Host",
                 TfCtcLossHessianProductCpu);
CTC_REGISTER_XLA("TfCtcPosteriors", "XLA_CPU_JIT", "Host", TfCtcPosteriorsCpu);
CTC_REGISTER_XLA("TfCtcCountErrors", "XLA_CPU_JIT", "Host",
                 TfCtcCountErrorsCpu);

#ifdef CTC_WITH_CUDA
CTC_REGISTER_XLA("TfCtcLoss", "XLA_GPU_JIT", "CUDA", TfCtcLossCuda);
CTC_REGISTER_XLA("TfCtcLossGrad", "XLA_GPU_JIT", "CUDA", TfCtcLossGradCuda);
CTC_REGISTER_XLA("TfCtcPosteriors", "XLA_GPU_JIT", "CUDA", TfCtcPosteriorsCuda);
CTC_REGISTER_XLA("TfCtcCountErrors", "XLA_GPU_JIT", "CUDA",
                 TfCtcCountErrorsCuda);
#endif

}  // namespace
}  // namespace tf_ctc
