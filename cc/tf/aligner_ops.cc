// The op of `Aligner`: its signature, shape and CPU kernel.

#include <memory>
#include <vector>

#include "cc/aligner/aligner.h"
#include "cc/tf/derived_data.h"
#include "cc/tf/frame_rows.h"
#include "cc/tf/shapes.h"
#include "cc/tf/text_tensors.h"

namespace tf_ctc {
namespace {

enum Input { kLogits, kTexts, kTextSplits, kSpellings };
constexpr int kFirstTokenOutput = 13;

absl::Status AlignShape(InferenceContext* c) {
  TF_RETURN_IF_ERROR(RequireRank(c, "text_splits", 1));
  TF_RETURN_IF_ERROR(VectorsShape(c));
  for (const int splits : {1, 6, 10, kFirstTokenOutput + 1}) {
    if (splits < c->num_outputs()) c->set_output(splits, c->input(kTextSplits));
  }
  return absl::OkStatus();
}

// Row `b` has the texts from `text_splits[b]` up to `text_splits[b + 1]`. With
// `texts_are_sentences`, each of them is one sentence. `romanised` is for
// WrittenText::Romanise. The outputs are flat, with row splits for the words,
// the sentences, the extra speech and the tokens.
#define CTC_ALIGN_ARGUMENTS                                                \
  Input("logits: T")                                                       \
      .Input("texts: string")                                              \
      .Input("text_splits: int64")                                         \
      .Input("spellings: string")                                          \
      .Input("lengths: Tlengths")                                          \
      .Input("romanised: romanised_lists * string")                        \
      .Attr("romanised_lists: int >= 0 = 0")                               \
      .CTC_KEEPER_INPUT.Attr("T: {half, bfloat16, float, double}")         \
      .Attr("Tlengths: list({int32, int64}) >= 0")                         \
      .Attr("normalize: {'softmax', 'none', 'probs', 'auto'} = 'softmax'") \
      .Attr("texts_are_sentences: bool = false")                           \
      .Output("words: string")                                             \
      .Output("word_splits: int64")                                        \
      .Output("word_start: int32")                                         \
      .Output("word_end: int32")                                           \
      .Output("word_confidence: float")                                    \
      .Output("sentences: string")                                         \
      .Output("sentence_splits: int64")                                    \
      .Output("sentence_start: int32")                                     \
      .Output("sentence_end: int32")                                       \
      .Output("sentence_confidence: float")                                \
      .Output("extra_splits: int64")                                       \
      .Output("extra_start: int32")                                        \
      .Output("extra_end: int32")

// The SavedModels of release 0.3.0 and before have this op, whose number of
// outputs cannot change.
REGISTER_OP("TfCtcAlignText").CTC_ALIGN_ARGUMENTS.SetShapeFn(AlignShape);

REGISTER_OP("TfCtcAlignTokens")
    .CTC_ALIGN_ARGUMENTS.Output("tokens: int32")
    .Output("token_splits: int64")
    .Output("token_start: int32")
    .Output("token_end: int32")
    .Output("token_confidence: float")
    .SetShapeFn(AlignShape);

class AlignTextKernel : public KeepingKernel {
 public:
  explicit AlignTextKernel(tf::OpKernelConstruction* c) : KeepingKernel(c) {
    OP_REQUIRES_OK(
        c, GetChoice(c, "normalize", {"softmax", "none", "probs", "auto"},
                     &input_kind_));
    OP_REQUIRES_OK(c, c->GetAttr("texts_are_sentences", &are_sentences_));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    const tf::Tensor& spellings = context->input(kSpellings);
    std::vector<FramesView> rows;
    TF_RETURN_IF_ERROR(GetRows(context, context->input(kLogits),
                               spellings.NumElements(), &rows));
    std::vector<WrittenText> texts(rows.size());
    TF_RETURN_IF_ERROR(ToTf(ReadTexts(context, &texts)));
    tf::OpInputList romanised;
    TF_RETURN_IF_ERROR(context->input_list("romanised", &romanised));
    for (const tf::Tensor& pairs : romanised) {
      for (WrittenText& text : texts) text.Romanise(StringsOf(pairs));
    }
    std::shared_ptr<const aligner::TokenLetters> tokens;
    TF_RETURN_IF_ERROR(
        KeeperOf(context).Get({spellings}, 0, &tokens, [&](auto* made) {
          *made = std::make_shared<aligner::TokenLetters>(StringsOf(spellings));
          return Status();
        }));
    return SetOutputs(context, texts,
                      aligner::AlignTexts(rows, texts, *tokens, input_kind_,
                                          IntraOpPool(context)));
  }

  Status ReadTexts(tf::OpKernelContext* context,
                   std::vector<WrittenText>* texts) const {
    const std::vector<std::string_view> strings =
        StringsOf(context->input(kTexts));
    const auto splits = context->input(kTextSplits).flat<int64_t>();
    CTC_RETURN_IF_ERROR(
        CheckBatchSize("texts", splits.size() - 1, texts->size()));
    for (size_t row = 0; row < texts->size(); ++row) {
      const uint64_t begin = splits(row), end = splits(row + 1);
      if (begin > end || end > strings.size())
        return InvalidArgument("text_splits is not a partition of the texts");
      for (uint64_t i = begin; i < end; ++i) {
        CTC_RETURN_IF_ERROR(InRow(
            row, texts->size(), (*texts)[row].Add(strings[i], are_sentences_)));
      }
    }
    return {};
  }

  static absl::Status SetOutputs(tf::OpKernelContext* context,
                                 const std::vector<WrittenText>& texts,
                                 const std::vector<aligner::Timings>& timings) {
    TimedRows<tf::tstring> words, sentences;
    TimedRows<int32_t> tokens;
    const auto add_row = [](const auto& written, const auto& times,
                            auto* rows) {
      for (size_t i = 0; i < written.size(); ++i) {
        const std::string_view text = written[i].text;
        rows->Add({text.data(), text.size()},
                  {times[i].start, times[i].end, 1, times[i].confidence});
      }
      rows->EndRow();
    };
    std::vector<int64_t> extra_splits = {0};
    std::vector<int32_t> extra_starts, extra_ends;
    for (size_t row = 0; row < texts.size(); ++row) {
      add_row(texts[row].words, timings[row].words, &words);
      add_row(texts[row].sentences, timings[row].sentences, &sentences);
      for (const aligner::Timing& extra : timings[row].extras) {
        extra_starts.push_back(extra.start);
        extra_ends.push_back(extra.end);
      }
      extra_splits.push_back(extra_starts.size());
      for (const aligner::PlacedToken& x : timings[row].tokens)
        tokens.Add(x.label, {x.start, x.end, 1, x.confidence});
      tokens.EndRow();
    }
    TF_RETURN_IF_ERROR(words.SetOutputs(context, 0));
    TF_RETURN_IF_ERROR(sentences.SetOutputs(context, 5));
    TF_RETURN_IF_ERROR(SetVector(context, 10, extra_splits));
    TF_RETURN_IF_ERROR(SetVector(context, 11, extra_starts));
    TF_RETURN_IF_ERROR(SetVector(context, 12, extra_ends));
    return context->num_outputs() > kFirstTokenOutput
               ? tokens.SetOutputs(context, kFirstTokenOutput)
               : absl::OkStatus();
  }

  InputKind input_kind_;
  bool are_sentences_;
};

REGISTER_KERNEL_BUILDER(Name("TfCtcAlignText").Device(tf::DEVICE_CPU),
                        AlignTextKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcAlignTokens").Device(tf::DEVICE_CPU),
                        AlignTextKernel);

}  // namespace
}  // namespace tf_ctc
