// The signatures and shape functions of the ops that work on classes.
//
// SavedModels store these, so an op may only gain attributes with defaults.
// Shape functions check ranks alone: sizes that disagree are left to the
// kernels, so that the error is the same eagerly and in a graph.

#include "cc/core/loss_problem.h"
#include "cc/tf/shapes.h"

namespace tf_ctc {
namespace {

struct FrameDims {
  ShapeHandle shape;
  DimensionHandle batch, frames, classes;
};

// Input 0 of every op that reads frames is the frames.
absl::Status GetFrameDims(InferenceContext* c, FrameDims* dims) {
  bool time_major;
  TF_RETURN_IF_ERROR(c->GetAttr("time_major", &time_major));
  TF_RETURN_IF_ERROR(c->WithRank(c->input(0), 3, &dims->shape));
  dims->batch = c->Dim(dims->shape, time_major ? 1 : 0);
  dims->frames = c->Dim(dims->shape, time_major ? 0 : 1);
  dims->classes = c->Dim(dims->shape, 2);
  return absl::OkStatus();
}

// Takes an unknown batch size from the first axis of `shape`.
void RefineBatch(InferenceContext* c, ShapeHandle shape, FrameDims* dims) {
  if (!c->ValueKnown(dims->batch)) dims->batch = c->Dim(shape, 0);
}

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

absl::Status DecoderShape(InferenceContext* c) {
  FrameDims dims;
  TF_RETURN_IF_ERROR(GetFrameDims(c, &dims));
  TF_RETURN_IF_ERROR(RequireRank(c, "sequence_length", 1));
  RefineBatch(c, c->input(1), &dims);
  const int paths = c->num_outputs() / 3;
  for (int i = 0; i < paths; ++i) {
    const DimensionHandle count = c->UnknownDim();
    c->set_output(i, c->Matrix(count, 2));
    c->set_output(paths + i, c->Vector(count));
    c->set_output(2 * paths + i, c->Vector(2));
  }
  c->set_output(3 * paths, c->Matrix(dims.batch, paths));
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
      .Attr("blank_index: int = 0")                     \
      .Attr("input_kind: {'logits', 'log_probs', 'probs'} = 'logits'")

#define CTC_LOSS_ARGUMENTS                                              \
  CTC_LATTICE_ARGUMENTS.Attr("Tsaved: {float, double} = DT_FLOAT")      \
      .Attr(                                                            \
          "on_infeasible: {'inf', 'zero', 'error', 'error_if_longer', " \
          "'warn'} = "                                                  \
          "'inf'")                                                      \
      .Attr("norm_by_times: bool = false")                              \
      .Attr("merge_repeated: bool = true")                              \
      .Attr("collapse_repeated: bool = false")                          \
      .Attr("drop_trailing_blanks: bool = false")                       \
      .Attr("delay_penalty: float = 0")

#define CTC_DECODER_ARGUMENTS                      \
  Input("inputs: T")                               \
      .Input("sequence_length: Tlength")           \
      .Attr("T: {half, bfloat16, float, double}")  \
      .Attr("Tlength: {int32, int64}")             \
      .Attr("Tscores: {float, double} = DT_FLOAT") \
      .Attr("time_major: bool = true")             \
      .Attr("blank_index: int = -1")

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

REGISTER_OP("TfCtcGreedyDecoder")
    .CTC_DECODER_ARGUMENTS.Attr("merge_repeated: bool = true")
    .Attr("normalize: {'none', 'softmax'} = 'none'")
    .Output("indices: int64")
    .Output("values: int64")
    .Output("dense_shape: int64")
    .Output("scores: Tscores")
    .SetShapeFn(DecoderShape);

REGISTER_OP("TfCtcBeamSearchDecoder")
    .CTC_DECODER_ARGUMENTS.Attr("beam_width: int = 100")
    .Attr("top_paths: int >= 1")  // A default breaks loading SavedModels.
    .Attr("normalize: {'softmax', 'max', 'none'} = 'softmax'")
    .Attr("token_threshold: float = inf")
    .Attr("beam_threshold: float = inf")
    .Attr("merge_repeated: bool = false")
    .Output("indices: top_paths * int64")
    .Output("values: top_paths * int64")
    .Output("dense_shape: top_paths * int64")
    .Output("scores: Tscores")
    .SetShapeFn(DecoderShape);

}  // namespace
}  // namespace tf_ctc
