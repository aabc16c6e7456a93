// The ops that decode labels: their signatures, shapes and CPU kernels.

#include "cc/tf/search_kernels.h"
#include "cc/tf/shapes.h"

namespace tf_ctc {
namespace {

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

absl::Status CountErrorsShape(InferenceContext* c) {
  FrameDims dims;
  TF_RETURN_IF_ERROR(GetFrameDims(c, &dims));
  TF_RETURN_IF_ERROR(RequireRank(c, "labels", 2));
  TF_RETURN_IF_ERROR(RequireRank(c, "logit_length", 1));
  for (int i : {0, 1}) c->set_output(i, c->Vector(dims.batch));
  return absl::OkStatus();
}

#define CTC_DECODER_ARGUMENTS                      \
  Input("inputs: T")                               \
      .Input("sequence_length: Tlength")           \
      .Attr("T: {half, bfloat16, float, double}")  \
      .Attr("Tlength: {int32, int64}")             \
      .Attr("Tscores: {float, double} = DT_FLOAT") \
      .Attr("time_major: bool = true")             \
      .Attr("blank_index: int = -1")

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

// See cc/ops/error_counts.h.
REGISTER_OP("TfCtcCountErrors")
    .Input("logits: T")
    .Input("labels: Tlabels")
    .Input("logit_length: int32")
    .Attr("T: {half, bfloat16, float, double}")
    .Attr("Tlabels: {int32, int64}")
    .Attr("time_major: bool = true")
    .Attr("blank_index: int = 0")
    .Attr("unit: {'label', 'character', 'word'} = 'label'")
    .Attr("spellings: string = ''")
    .Output("edits: int32")
    .Output("reference_length: int32")
    .SetShapeFn(CountErrorsShape);

REGISTER_KERNEL_BUILDER(Name("TfCtcCountErrors").Device(tf::DEVICE_CPU),
                        CountErrorsKernel<OnCpu>);
REGISTER_KERNEL_BUILDER(Name("TfCtcGreedyDecoder").Device(tf::DEVICE_CPU),
                        DecoderKernel<OnCpu, GreedyOptions>);
REGISTER_KERNEL_BUILDER(Name("TfCtcBeamSearchDecoder").Device(tf::DEVICE_CPU),
                        DecoderKernel<OnCpu, BeamOptions>);

}  // namespace
}  // namespace tf_ctc
