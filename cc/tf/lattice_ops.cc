// The ops on the CTC lattice: their signatures, shapes and CPU kernels.

#include <algorithm>
#include <cstring>

#include "cc/tf/lattice_kernels.h"
#include "cc/tf/shapes.h"

namespace tf_ctc {
namespace {

absl::Status GetLossDims(InferenceContext* c, FrameDims* dims) {
  TF_RETURN_IF_ERROR(RequireRank(c, "labels", 2));
  TF_RETURN_IF_ERROR(RequireRank(c, "label_length", 1));
  TF_RETURN_IF_ERROR(RequireRank(c, "logit_length", 1));
  return GetFrameDims(c, dims);
}

absl::Status LossShape(InferenceContext* c) {
  FrameDims dims;
  TF_RETURN_IF_ERROR(GetLossDims(c, &dims));
  RefineBatch(c, c->input(1), &dims);
  bool for_gradient;
  TF_RETURN_IF_ERROR(c->GetAttr("for_gradient", &for_gradient));
  const DimensionHandle width = c->Dim(c->input(1), 1);
  const DimensionHandle slots =
      c->ValueKnown(dims.classes) && c->ValueKnown(width)
          ? c->MakeDim(SlotCount(c->Value(dims.classes), c->Value(width)))
          : c->UnknownDim();
  const DimensionHandle frames = for_gradient ? dims.frames : c->MakeDim(0);
  c->set_output(0, c->Vector(dims.batch));
  c->set_output(1, c->MakeShape({dims.batch, frames, slots}));
  c->set_output(2, c->MakeShape({dims.batch, 2, frames}));
  return absl::OkStatus();
}

absl::Status LikeLogitsShape(InferenceContext* c) {
  FrameDims dims;
  TF_RETURN_IF_ERROR(GetLossDims(c, &dims));
  c->set_output(0, dims.shape);
  return absl::OkStatus();
}

absl::Status ForcedAlignShape(InferenceContext* c) {
  FrameDims dims;
  TF_RETURN_IF_ERROR(GetLossDims(c, &dims));
  RefineBatch(c, c->input(1), &dims);
  c->set_output(0, c->Matrix(dims.batch, dims.frames));
  for (int i : {1, 2, 3})
    c->set_output(i, c->Matrix(dims.batch, c->Dim(c->input(1), 1)));
  c->set_output(4, c->Vector(dims.batch));
  return absl::OkStatus();
}

absl::Status DenseLabelsShape(InferenceContext* c) {
  TF_RETURN_IF_ERROR(RequireRank(c, "indices", 2));
  TF_RETURN_IF_ERROR(RequireRank(c, "values", 1));
  TF_RETURN_IF_ERROR(RequireRank(c, "dense_shape", 1));
  TF_RETURN_IF_ERROR(RequireRank(c, "logits_shape", 1));
  const DimensionHandle batch = c->UnknownDim();
  c->set_output(0, c->Matrix(batch, c->UnknownDim()));
  c->set_output(1, c->Vector(batch));
  return absl::OkStatus();
}

#define CTC_OPTION_ATTRIBUTE(name, definition) .Attr(#name ": " definition)

// The lengths are optional: lists of no tensor or one.
#define CTC_LATTICE_ARGUMENTS                           \
  Input("logits: T")                                    \
      .Input("labels: Tlabels")                         \
      .Input("label_length: Tlabel_length")             \
      .Input("logit_length: Tlogit_length")             \
      .Attr("T: {half, bfloat16, float, double}")       \
      .Attr("Tlabels: {int32, int64}")                  \
      .Attr("Tlabel_length: list({int32, int64}) >= 0") \
      .Attr("Tlogit_length: list({int32, int64}) >= 0") \
      .Attr("time_major: bool = true")                  \
          CTC_LATTICE_OPTIONS(CTC_OPTION_ATTRIBUTE)

#define CTC_LOSS_ARGUMENTS                                         \
  CTC_LATTICE_ARGUMENTS.Attr("Tsaved: {float, double} = DT_FLOAT") \
      CTC_LOSS_OPTIONS(CTC_OPTION_ATTRIBUTE)

// The last two outputs are a SavedState, of no frames unless `for_gradient`.
REGISTER_OP("TfCtcLoss")
    .CTC_LOSS_ARGUMENTS.Attr("for_gradient: bool = true")
    .Output("loss: T")
    .Output("saved_posteriors: Tsaved")
    .Output("saved_normalizers: Tsaved")
    .SetShapeFn(LossShape);

REGISTER_OP("TfCtcLossGrad")
    .CTC_LOSS_ARGUMENTS.Input("upstream: T")
    .Input("saved_posteriors: Tsaved")
    .Input("saved_normalizers: Tsaved")
    .Output("gradient: T")
    .SetShapeFn(LikeLogitsShape);

// The derivative of TfCtcLossGrad's result, as the logits move along
// `direction`.
REGISTER_OP("TfCtcLossHessianProduct")
    .CTC_LOSS_ARGUMENTS.Input("upstream: T")
    .Input("saved_posteriors: Tsaved")
    .Input("saved_normalizers: Tsaved")
    .Input("direction: T")
    .Output("product: T")
    .SetShapeFn(LikeLogitsShape);

REGISTER_OP("TfCtcForcedAlign")
    .CTC_LATTICE_ARGUMENTS.Attr("Tscores: {float, double} = DT_FLOAT")
    .Output("path: int32")
    .Output("start: int32")
    .Output("end: int32")
    .Output("confidence: Tscores")
    .Output("log_prob: Tscores")
    .SetShapeFn(ForcedAlignShape);

REGISTER_OP("TfCtcPosteriors")
    .CTC_LATTICE_ARGUMENTS.Output("posteriors: T")
    .SetShapeFn(LikeLogitsShape);

// Sparse labels as rows padded with -1. The logits' shape vouches for the batch
// size before anything that large is allocated.
REGISTER_OP("TfCtcDenseLabels")
    .Input("indices: int64")
    .Input("values: Tlabels")
    .Input("dense_shape: int64")
    .Input("logits_shape: int64")
    .Attr("Tlabels: {int32, int64}")
    .Attr("time_major: bool = true")
    .Output("labels: Tlabels")
    .Output("label_length: int64")
    .SetShapeFn(DenseLabelsShape);

class DenseLabelsKernel : public Kernel {
 public:
  explicit DenseLabelsKernel(tf::OpKernelConstruction* context)
      : Kernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("time_major", &time_major_));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    const tf::Tensor& indices = context->input(0);
    const tf::Tensor& values = context->input(1);
    const IndexView dense_shape = IndicesOf(context->input(2));
    const IndexView logits_shape = IndicesOf(context->input(3));
    const int64_t count = values.NumElements();
    TF_RETURN_IF_ERROR(CheckRank(values, "labels.values", 1));
    TF_RETURN_IF_ERROR(CheckRank(indices, "labels.indices", 2));
    if (dense_shape.size() != 2 || logits_shape.size() != 3 ||
        indices.dim_size(1) != 2) {
      return absl::InvalidArgumentError(
          "sparse labels must have rank 2, and the logits rank 3");
    }
    if (indices.dim_size(0) != count) {
      return ToTf(InvalidArgument("labels has ", indices.dim_size(0),
                                  " indices for ", count, " values"));
    }
    const int64_t rows = logits_shape[time_major_ ? 1 : 0];
    TF_RETURN_IF_ERROR(ToTf(CheckBatchSize("labels", dense_shape[0], rows)));
    TF_RETURN_IF_ERROR(ToTf(CheckAxis("labels", rows)));

    tf::Tensor *labels, *label_length;
    TF_RETURN_IF_ERROR(AllocateOutput(context, 1, {rows}, &label_length));
    auto* lengths = static_cast<int64_t*>(label_length->data());
    TF_RETURN_IF_ERROR(
        ToTf(SparseRowLengths(static_cast<const int64_t*>(indices.data()),
                              count, rows, dense_shape[1], lengths)));
    const int64_t width = rows ? *std::max_element(lengths, lengths + rows) : 0;
    TF_RETURN_IF_ERROR(AllocateOutput(context, 0, {rows, width}, &labels));
    if (width == 0) return absl::OkStatus();

    const int64_t size = tf::DataTypeSize(values.dtype());
    const auto* source = static_cast<const char*>(values.data());
    auto* target = static_cast<char*>(labels->data());
    std::memset(target, -1, rows * width * size);
    for (int64_t row = 0; row < rows; source += lengths[row++] * size) {
      std::memcpy(target + row * width * size, source, lengths[row] * size);
    }
    return absl::OkStatus();
  }

  bool time_major_;
};

#define CTC_REGISTER_LATTICE(op, operation)                \
  REGISTER_KERNEL_BUILDER(Name(op).Device(tf::DEVICE_CPU), \
                          LatticeKernel<OnCpu, &LatticeCall::operation>)

CTC_REGISTER_LATTICE("TfCtcLoss", Loss);
CTC_REGISTER_LATTICE("TfCtcLossGrad", Gradient);
CTC_REGISTER_LATTICE("TfCtcLossHessianProduct", HessianProduct);
CTC_REGISTER_LATTICE("TfCtcForcedAlign", Align);
CTC_REGISTER_LATTICE("TfCtcPosteriors", Posteriors);
REGISTER_KERNEL_BUILDER(Name("TfCtcDenseLabels").Device(tf::DEVICE_CPU),
                        DenseLabelsKernel);

}  // namespace
}  // namespace tf_ctc
