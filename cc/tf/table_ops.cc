// The ops that build, describe and query language models and lexicons.

#include <vector>

#include "cc/unicode/unicode.h"
#include "cc/unicode/utf8.h"
#include "cc/tf/opened_tables.h"
#include "cc/tf/shapes.h"

namespace tf_ctc {
namespace {

REGISTER_OP("TfCtcBuildLexicon")
    .Input("words: string")
    .Output("lexicon: int64")
    .SetShapeFn(VectorsShape);

// Word i is spelled by the classes from `splits[i]` up to `splits[i + 1]`.
REGISTER_OP("TfCtcBuildPronouncingLexicon")
    .Input("words: string")
    .Input("classes: int32")
    .Input("splits: int64")
    .Attr("needs_separator: bool = false")
    .Output("lexicon: int64")
    .SetShapeFn(VectorsShape);

// The n-grams of each order, and the likeliest words.
REGISTER_OP("TfCtcDescribeLanguageModel")
    .Input("language_model: int64")
    .Output("counts: int64")
    .Output("common_words: string")
    .Output("log_probs: float")
    .SetShapeFn(VectorsShape);

// A word that the model lacks is looked up again in the letter case `fold_to`.
REGISTER_OP("TfCtcScoreText")
    .Input("texts: string")
    .Input("language_model: int64")
    .Attr("fold_to: {'same', 'upper', 'lower'} = 'same'")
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

class BuildPronouncingLexiconKernel : public Kernel {
 public:
  explicit BuildPronouncingLexiconKernel(tf::OpKernelConstruction* c)
      : Kernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("needs_separator", &needs_separator_));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    const std::vector<std::string_view> words = StringsOf(context->input(0));
    const auto classes = context->input(1).flat<int32_t>();
    const IndexView splits = IndicesOf(context->input(2));
    std::vector<lm::Pronunciation> entries;
    for (int64_t i = 0; i < static_cast<int64_t>(words.size()); ++i) {
      if (i + 1 >= splits.size() || splits[i] < 0 ||
          splits[i] > splits[i + 1] || splits[i + 1] > classes.size()) {
        return absl::InvalidArgumentError(
            "splits must give each word a range of classes");
      }
      entries.push_back(
          {words[i],
           {classes.data() + splits[i], classes.data() + splits[i + 1]}});
    }
    return SetVector(context, 0, lm::Lexicon::Build(entries, needs_separator_));
  }

  bool needs_separator_;
};

class DescribeModelKernel : public Kernel {
  using Kernel::Kernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    constexpr size_t kCommonWords = 1000;
    std::shared_ptr<const OpenedModel> model;
    TF_RETURN_IF_ERROR(OpenTables(context->input(0), &model));
    std::vector<int64_t> counts;
    for (int n = 1; n <= model->order(); ++n) counts.push_back(model->count(n));
    std::vector<tf::tstring> words;
    std::vector<float> log_probs;
    for (const lm::ScoredWord& word : model->CommonWords(kCommonWords)) {
      words.emplace_back(ToValidUtf8(word.text));
      log_probs.push_back(word.log_prob);
    }
    TF_RETURN_IF_ERROR(SetVector(context, 0, counts));
    TF_RETURN_IF_ERROR(SetVector(context, 1, words));
    return SetVector(context, 2, log_probs);
  }
};

class ScoreTextKernel : public Kernel {
 public:
  explicit ScoreTextKernel(tf::OpKernelConstruction* c) : Kernel(c) {
    std::string fold_to;
    OP_REQUIRES_OK(c, c->GetAttr("fold_to", &fold_to));
    if (fold_to != "same")
      change_case_ = fold_to == "upper" ? ToUpper : ToLower;
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    std::shared_ptr<const OpenedModel> model;
    TF_RETURN_IF_ERROR(OpenTables(context->input(1), &model));
    tf::Tensor* scores;
    TF_RETURN_IF_ERROR(
        context->allocate_output(0, context->input(0).shape(), &scores));
    float* score = scores->flat<float>().data();
    for (const std::string_view text : StringsOf(context->input(0))) {
      *score++ = model->ScoreSentence(text, change_case_);
    }
    return absl::OkStatus();
  }

  uint32_t (*change_case_)(uint32_t) = nullptr;
};

REGISTER_KERNEL_BUILDER(
    Name("TfCtcBuildPronouncingLexicon").Device(tf::DEVICE_CPU),
    BuildPronouncingLexiconKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcBuildLexicon").Device(tf::DEVICE_CPU),
                        BuildLexiconKernel);
REGISTER_KERNEL_BUILDER(
    Name("TfCtcDescribeLanguageModel").Device(tf::DEVICE_CPU),
    DescribeModelKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcScoreText").Device(tf::DEVICE_CPU),
                        ScoreTextKernel);

}  // namespace
}  // namespace tf_ctc
