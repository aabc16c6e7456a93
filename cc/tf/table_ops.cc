// The ops that build, describe and query language models and lexicons.

#include <vector>

#include "cc/tf/shapes.h"
#include "cc/tf/verified_tables.h"

namespace tf_ctc {
namespace {

REGISTER_OP("TfCtcBuildLexicon")
    .Input("words: string")
    .Output("lexicon: int64")
    .SetShapeFn(VectorsShape);

// The n-grams of each order, and the likeliest words.
REGISTER_OP("TfCtcDescribeLanguageModel")
    .Input("language_model: int64")
    .Output("counts: int64")
    .Output("common_words: string")
    .Output("log_probs: float")
    .SetShapeFn(VectorsShape);

REGISTER_OP("TfCtcScoreText")
    .Input("texts: string")
    .Input("language_model: int64")
    .Output("log_probs: float")
    .SetShapeFn([](InferenceContext* c) {
      c->set_output(0, c->input(0));
      return absl::OkStatus();
    });

class BuildLexiconKernel : public Kernel {
  using Kernel::Kernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    return SetVector(context, 0,
                     lm::Lexicon::Build(StringsOf(context->input(0))));
  }
};

class DescribeModelKernel : public Kernel {
  using Kernel::Kernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    constexpr size_t kCommonWords = 1000;
    lm::NgramModel model;
    TF_RETURN_IF_ERROR(OpenModel(context->input(0), &model));
    std::vector<int64_t> counts;
    for (int n = 1; n <= model.order(); ++n) counts.push_back(model.count(n));
    std::vector<tf::tstring> words;
    std::vector<float> log_probs;
    for (const lm::ScoredWord& word : model.CommonWords(kCommonWords)) {
      words.emplace_back(word.text);
      log_probs.push_back(word.log_prob);
    }
    TF_RETURN_IF_ERROR(SetVector(context, 0, counts));
    TF_RETURN_IF_ERROR(SetVector(context, 1, words));
    return SetVector(context, 2, log_probs);
  }
};

class ScoreTextKernel : public Kernel {
  using Kernel::Kernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    lm::NgramModel model;
    TF_RETURN_IF_ERROR(OpenModel(context->input(1), &model));
    tf::Tensor* scores;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, context->input(0).shape(), &scores));
    float* score = scores->flat<float>().data();
    for (const std::string_view text : StringsOf(context->input(0))) {
      *score++ = model.ScoreSentence(text);
    }
    return absl::OkStatus();
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcBuildLexicon").Device(tf::DEVICE_CPU),
                        BuildLexiconKernel);
REGISTER_KERNEL_BUILDER(
    Name("TfCtcDescribeLanguageModel").Device(tf::DEVICE_CPU),
    DescribeModelKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcScoreText").Device(tf::DEVICE_CPU),
                        ScoreTextKernel);

}  // namespace
}  // namespace tf_ctc
