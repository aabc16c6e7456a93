// The kernels that read or make text without a search.

#include <algorithm>
#include <vector>

#include "cc/core/emissions.h"
#include "cc/lm/lexicon.h"
#include "cc/lm/ngram_model.h"
#include "cc/text/segmenter.h"
#include "cc/tf/text_arguments.h"

namespace tf_ctc {
namespace {

class EncodeTextKernel : public Kernel {
 public:
  explicit EncodeTextKernel(tf::OpKernelConstruction* c) : Kernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("unknown_id", &options_.unknown_id));
    OP_REQUIRES_OK(c,
                   c->GetAttr("marks_first_word", &options_.marks_first_word));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    const auto texts = context->input(0).flat<tf::tstring>();
    const auto spellings = context->input(1).flat<tf::tstring>();
    const tf::Tensor& piece_ids = context->input(2);
    if (piece_ids.NumElements() != spellings.size()) {
      return absl::InvalidArgumentError(
          "spellings and piece_ids differ in size");
    }
    Pieces pieces = options_;
    pieces.spelling = [&](int64_t i) {
      return std::string_view(spellings(i).data(), spellings(i).size());
    };
    pieces.ids = static_cast<const int32_t*>(piece_ids.data());
    pieces.count = spellings.size();

    tf::Tensor *values, *row_splits;
    TF_RETURN_IF_ERROR(
        AllocateOutput(context, 1, {texts.size() + 1}, &row_splits));
    auto splits = row_splits->vec<int64_t>();
    std::vector<int32_t> ids;
    splits(0) = 0;
    for (int64_t i = 0; i < texts.size(); ++i) {
      const Status status =
          Segment(pieces, {texts(i).data(), texts(i).size()}, &ids);
      if (!status.ok())
        return ToTf(InvalidArgument("in text ", i, ", ", status.message));
      splits(i + 1) = ids.size();
    }
    TF_RETURN_IF_ERROR(
        AllocateOutput(context, 0, {splits(texts.size())}, &values));
    std::copy(ids.begin(), ids.end(), static_cast<int32_t*>(values->data()));
    return absl::OkStatus();
  }

  Pieces options_;
};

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

class AlignedWordsKernel : public Kernel {
  using Kernel::Kernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    const tf::TensorShape& spans = context->input(1).shape();
    if (context->input(0).dims() != 2 || spans.dims() != 2 ||
        context->input(0).dim_size(0) != spans.dim_size(0) ||
        context->input(2).shape() != spans ||
        context->input(3).shape() != spans) {
      return absl::InvalidArgumentError(
          "path must be [B, T], and start, end and confidence [B, L]");
    }
    TF_RETURN_IF_ERROR(ToTf(CheckAxis("path", spans.dim_size(0))));
    const auto path = context->input(0).matrix<int32_t>();
    const auto starts = context->input(1).matrix<int32_t>();
    const auto ends = context->input(2).matrix<int32_t>();
    const auto confidences = context->input(3).matrix<float>();
    const Spellings spellings = StringsOf(context->input(4));
    TimedRows<tf::tstring> words;
    for (int64_t row = 0; row < spans.dim_size(0); ++row) {
      std::vector<TimedToken> tokens;
      for (int64_t u = 0; u < spans.dim_size(1) && starts(row, u) >= 0; ++u) {
        const int32_t start = starts(row, u), end = ends(row, u);
        if (start >= end || end > path.dimension(1)) {
          return ToTf(InvalidArgument("label ", u, " of row ", row,
                                      " spans frames ", start, " to ", end,
                                      " of ", path.dimension(1)));
        }
        const int32_t label = path(row, start);
        if (static_cast<size_t>(label) >= spellings.size()) {
          return ToTf(InvalidArgument("label ", u, " of row ", row, " is ",
                                      label, ", but the vocabulary has ",
                                      spellings.size(), " classes"));
        }
        tokens.push_back({{start, end, end - start,
                           double{confidences(row, u)} * (end - start)},
                          label});
      }
      for (const TimedWord& word : GroupWords(tokens, spellings))
        words.Add(word.text, word);
      words.EndRow();
    }
    return words.SetOutputs(context, 0);
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcAlignedWords").Device(tf::DEVICE_CPU),
                        AlignedWordsKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcBuildLexicon").Device(tf::DEVICE_CPU),
                        BuildLexiconKernel);
REGISTER_KERNEL_BUILDER(
    Name("TfCtcDescribeLanguageModel").Device(tf::DEVICE_CPU),
    DescribeModelKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcScoreText").Device(tf::DEVICE_CPU),
                        ScoreTextKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcEncodeText").Device(tf::DEVICE_CPU),
                        EncodeTextKernel);

}  // namespace
}  // namespace tf_ctc
