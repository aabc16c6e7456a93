// The kernels of the ops that decode labels, for the CPU and the GPU alike.
#ifndef CC_TF_SEARCH_KERNELS_H_
#define CC_TF_SEARCH_KERNELS_H_

#include <algorithm>
#include <string>
#include <vector>

#include "cc/ops/error_counts.h"
#include "cc/ops/search.h"
#include "cc/tf/device.h"

namespace tf_ctc {

inline absl::Status ReadOptions(tf::OpKernelConstruction* c,
                                GreedyOptions* options) {
  TF_RETURN_IF_ERROR(c->GetAttr("merge_repeated", &options->merge_repeated));
  return GetChoice(c, "normalize", ParseNormalize, &options->normalize);
}

inline absl::Status ReadOptions(tf::OpKernelConstruction* c,
                                BeamOptions* options) {
  TF_RETURN_IF_ERROR(c->GetAttr("beam_width", &options->beam_width));
  TF_RETURN_IF_ERROR(c->GetAttr("top_paths", &options->top_paths));
  TF_RETURN_IF_ERROR(c->GetAttr("merge_repeated", &options->merge_repeated));
  TF_RETURN_IF_ERROR(
      GetChoice(c, "normalize", ParseNormalize, &options->normalize));
  float token_threshold, beam_threshold;
  TF_RETURN_IF_ERROR(c->GetAttr("token_threshold", &token_threshold));
  TF_RETURN_IF_ERROR(c->GetAttr("beam_threshold", &beam_threshold));
  options->token_threshold = token_threshold;
  options->beam_threshold = beam_threshold;
  return ToTf(CheckBeamOptions(*options));
}

template <class Placement, class Options>
class DecoderKernel : public Kernel {
 public:
  explicit DecoderKernel(tf::OpKernelConstruction* context) : Kernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("time_major", &time_major_));
    OP_REQUIRES_OK(context, context->GetAttr("blank_index", &blank_index_));
    OP_REQUIRES_OK(context, ReadOptions(context, &options_));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    FramesView inputs;
    TF_RETURN_IF_ERROR(
        GetFrames(context->input(0), "inputs", time_major_, &inputs));
    std::optional<IndexView> lengths;
    TF_RETURN_IF_ERROR(GetLengths(context, "sequence_length", &lengths));
    Emissions emissions;
    TF_RETURN_IF_ERROR(ToTf(CheckEmissions(inputs, lengths, "sequence_length",
                                           blank_index_, &emissions)));
    const OpDevice device(context, Placement::StreamOf(context));
    std::vector<Hypothesis> results;
    TF_RETURN_IF_ERROR(
        ToTf(ops::Decode(device, emissions, options_, &results)));
    return SetOutputs(context, results);
  }

  // `results` is [B, paths].
  static absl::Status SetOutputs(tf::OpKernelContext* context,
                                 const std::vector<Hypothesis>& results) {
    const int paths = context->num_outputs() / 3;
    const int64_t batch = results.size() / paths;
    for (int path = 0; path < paths; ++path) {
      TF_RETURN_IF_ERROR(SetSparseOutput(context, results, path, paths));
    }
    tf::Tensor* scores;
    TF_RETURN_IF_ERROR(
        AllocateOutput(context, 3 * paths, {batch, paths}, &scores));
    for (size_t i = 0; i < results.size(); ++i) {
      StoreScalar(scores->data(), DTypeOf(scores->dtype()), i,
                  results[i].score);
    }
    return absl::OkStatus();
  }

  static absl::Status SetSparseOutput(tf::OpKernelContext* context,
                                      const std::vector<Hypothesis>& results,
                                      int path, int paths) {
    const int64_t batch = results.size() / paths;
    int64_t count = 0;
    int64_t longest = 0;
    for (int64_t row = 0; row < batch; ++row) {
      const int64_t length = results[row * paths + path].labels.size();
      count += length;
      longest = std::max(longest, length);
    }
    tf::Tensor *indices, *values, *shape;
    TF_RETURN_IF_ERROR(AllocateOutput(context, path, {count, 2}, &indices));
    TF_RETURN_IF_ERROR(AllocateOutput(context, paths + path, {count}, &values));
    TF_RETURN_IF_ERROR(AllocateOutput(context, 2 * paths + path, {2}, &shape));
    auto* index = static_cast<int64_t*>(indices->data());
    auto* value = static_cast<int64_t*>(values->data());
    for (int64_t row = 0; row < batch; ++row) {
      int64_t column = 0;
      for (const int32_t label : results[row * paths + path].labels) {
        *index++ = row;
        *index++ = column++;
        *value++ = label;
      }
    }
    shape->vec<int64_t>().setValues({batch, longest});
    return absl::OkStatus();
  }

  bool time_major_;
  int64_t blank_index_;
  Options options_;
};

template <class Placement>
class CountErrorsKernel : public Kernel {
 public:
  explicit CountErrorsKernel(tf::OpKernelConstruction* context)
      : Kernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("time_major", &time_major_));
    OP_REQUIRES_OK(context, context->GetAttr("blank_index", &blank_index_));
    OP_REQUIRES_OK(context, context->GetAttr("unit", &unit_));
    OP_REQUIRES_OK(context, context->GetAttr("spellings", &spellings_));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    const tf::Tensor &labels = context->input(1), &lengths = context->input(2);
    LossInputs inputs;
    TF_RETURN_IF_ERROR(
        GetFrames(context->input(0), "logits", time_major_, &inputs.logits));
    TF_RETURN_IF_ERROR(CheckRank(labels, "labels", 2));
    TF_RETURN_IF_ERROR(CheckRank(lengths, "logit_length", 1));
    inputs.labels = {IndicesOf(labels), labels.dim_size(0), labels.dim_size(1),
                     std::nullopt};
    inputs.logit_length = IndicesOf(lengths);
    inputs.options.blank_index = blank_index_;
    tf::Tensor *edits, *reference_lengths;
    TF_RETURN_IF_ERROR(context->allocate_output(0, lengths.shape(), &edits));
    TF_RETURN_IF_ERROR(
        context->allocate_output(1, lengths.shape(), &reference_lengths));
    return ToTf(ops::CountErrors(
        OpDevice(context, Placement::StreamOf(context)), inputs,
        {unit_, spellings_}, edits->flat<int32_t>().data(),
        reference_lengths->flat<int32_t>().data()));
  }

  bool time_major_;
  int64_t blank_index_;
  std::string unit_, spellings_;
};

}  // namespace tf_ctc

#endif  // CC_TF_SEARCH_KERNELS_H_
