// Reads the decoders' attributes and inputs, and writes their SparseTensors.
#ifndef CC_TF_DECODER_ARGUMENTS_H_
#define CC_TF_DECODER_ARGUMENTS_H_

#include <algorithm>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/tf/adapter.h"

namespace tf_ctc {

class DecoderKernel : public Kernel {
 public:
  explicit DecoderKernel(tf::OpKernelConstruction* context) : Kernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("time_major", &time_major_));
    OP_REQUIRES_OK(context, context->GetAttr("blank_index", &blank_index_));
  }

 protected:
  absl::Status GetEmissions(tf::OpKernelContext* context,
                            Emissions* emissions) const {
    FramesView inputs;
    TF_RETURN_IF_ERROR(
        GetFrames(context->input(0), "inputs", time_major_, &inputs));
    std::optional<IndexView> lengths;
    TF_RETURN_IF_ERROR(GetLengths(context, "sequence_length", &lengths));
    return ToTf(CheckEmissions(inputs, lengths, "sequence_length", blank_index_,
                               emissions));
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

 private:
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
};

class GreedyKernelBase : public DecoderKernel {
 public:
  explicit GreedyKernelBase(tf::OpKernelConstruction* c) : DecoderKernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("merge_repeated", &options_.merge_repeated));
    OP_REQUIRES_OK(
        c, GetChoice(c, "normalize", ParseNormalize, &options_.normalize));
  }

 protected:
  GreedyOptions options_;
};

class BeamKernelBase : public DecoderKernel {
 public:
  explicit BeamKernelBase(tf::OpKernelConstruction* c) : DecoderKernel(c) {
    float token_threshold, beam_threshold;
    OP_REQUIRES_OK(c, c->GetAttr("beam_width", &options_.beam_width));
    OP_REQUIRES_OK(c, c->GetAttr("top_paths", &options_.top_paths));
    OP_REQUIRES_OK(c, c->GetAttr("token_threshold", &token_threshold));
    OP_REQUIRES_OK(c, c->GetAttr("beam_threshold", &beam_threshold));
    OP_REQUIRES_OK(c, c->GetAttr("merge_repeated", &options_.merge_repeated));
    OP_REQUIRES_OK(
        c, GetChoice(c, "normalize", ParseNormalize, &options_.normalize));
    options_.token_threshold = token_threshold;
    options_.beam_threshold = beam_threshold;
    OP_REQUIRES_OK(c, ToTf(CheckBeamOptions(options_)));
  }

 protected:
  BeamOptions options_;
};

}  // namespace tf_ctc

#endif  // CC_TF_DECODER_ARGUMENTS_H_
