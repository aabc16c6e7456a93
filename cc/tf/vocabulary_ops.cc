// The ops that go between text and a vocabulary's classes without a search.

#include <vector>

#include "cc/core/emissions.h"
#include "cc/tf/derived_data.h"
#include "cc/tf/shapes.h"
#include "cc/tf/text_tensors.h"
#include "cc/tokenizer/encoder.h"

namespace tf_ctc {
namespace {

absl::Status EncodeTextShape(InferenceContext* c) {
  DimensionHandle splits;
  TF_RETURN_IF_ERROR(c->Add(c->NumElements(c->input(0)), 1, &splits));
  c->set_output(0, c->Vector(c->UnknownDim()));
  c->set_output(1, c->Vector(splits));
  return absl::OkStatus();
}

// The texts are read flat, and the inputs after them are Encoder::Parts.
#define CTC_ENCODER_ARGUMENTS                             \
  Input("steps: step_lists * uint8")                      \
      .Attr("step_lists: int >= 0 = 0")                   \
      .CTC_KEEPER_INPUT.Attr("unknown_id: int = -1")      \
      .Attr("needs_known_text: bool = false")             \
      .Attr("folding: {'none', 'lower', 'fit'} = 'none'") \
      .Output("values: int32")                            \
      .Output("row_splits: int64")                        \
      .SetShapeFn(EncodeTextShape)

REGISTER_OP("TfCtcEncodeText")
    .Input("texts: string")
    .Input("spellings: string")
    .Input("piece_ids: int32")
    .Attr("marks_first_word: bool = false")
    .CTC_ENCODER_ARGUMENTS;

// Graphs that release 0.2.0 stored set `fingerprint`, which has no effect.
REGISTER_OP("TfCtcEncodeSubwords")
    .Input("texts: string")
    .Input("spellings: string")
    .Input("roles: int32")
    .Input("scores: double")
    .Input("merges: int32")
    .Input("character_map: uint8")
    .Attr("fingerprint: string = ''")
    .Attr("is_unigram: bool = false")
    .Attr("marks_first_word: bool = true")
    .Attr("fuses_unknown: bool = true")
    .Attr("sums_in_float32: bool = true")
    .CTC_ENCODER_ARGUMENTS;

class EncodeKernel : public KeepingKernel {
 public:
  explicit EncodeKernel(tf::OpKernelConstruction* c)
      : KeepingKernel(c), has_scores_(c->HasAttr("is_unigram")) {
    OP_REQUIRES_OK(
        c, GetChoice(c, "folding", {"none", "lower", "fit"}, &folding_));
    OP_REQUIRES_OK(c, c->GetAttr("unknown_id", &options_.unknown_id));
    OP_REQUIRES_OK(c,
                   c->GetAttr("marks_first_word", &options_.marks_first_word));
    OP_REQUIRES_OK(c, c->GetAttr("needs_known_text", &needs_known_text_));
    OP_REQUIRES_OK(c, c->GetAttr("step_lists", &step_lists_));
    if (!has_scores_) return;
    OP_REQUIRES_OK(c, c->GetAttr("is_unigram", &options_.is_unigram));
    OP_REQUIRES_OK(c, c->GetAttr("fuses_unknown", &options_.fuses_unknown));
    OP_REQUIRES_OK(c, c->GetAttr("sums_in_float32", &options_.sums_in_float32));
  }

 private:
  absl::Status Run(tf::OpKernelContext* context) const override {
    std::vector<tf::Tensor> parts;
    for (int i = 1; i <= (has_scores_ ? 5 : 2) + step_lists_; ++i)
      parts.push_back(context->input(i));
    uint64_t variant = options_.unknown_id;
    for (const bool flag : {options_.marks_first_word, options_.is_unigram,
                            options_.fuses_unknown, options_.sums_in_float32})
      variant = 2 * variant + flag;
    std::shared_ptr<const Encoder> encoder;
    TF_RETURN_IF_ERROR(
        KeeperOf(context).Get(parts, variant, &encoder, [&](auto* made) {
          const auto built = std::make_shared<Encoder>();
          *made = built;
          const auto bytes = [&](int i) { return BytesOf(parts[i]); };
          Encoder::Parts given = {StringsOf(parts[0]), bytes(1)};
          if (has_scores_)
            given = {given.spellings, {},       bytes(1),
                     bytes(2),        bytes(3), bytes(4)};
          if (step_lists_ > 0) given.steps = BytesOf(parts.back());
          return built->Build(given, options_);
        }));
    std::vector<int32_t> ids;
    std::vector<int64_t> splits;
    TF_RETURN_IF_ERROR(
        ToTf(encoder->Encode(StringsOf(context->input(0)), folding_,
                             needs_known_text_, &ids, &splits)));
    TF_RETURN_IF_ERROR(SetVector(context, 0, ids));
    return SetVector(context, 1, splits);
  }

  const bool has_scores_;
  Folding folding_;
  bool needs_known_text_;
  int step_lists_;
  SubwordOptions options_;
};

// Takes the outputs of TfCtcForcedAlign. A negative `blank_index` is not
// checked.
REGISTER_OP("TfCtcAlignedWords")
    .Input("path: int32")
    .Input("start: int32")
    .Input("end: int32")
    .Input("confidence: float")
    .Input("spellings: string")
    .Attr("blank_index: int = -1")
    .Output("words: string")
    .Output("word_splits: int64")
    .Output("word_start: int32")
    .Output("word_end: int32")
    .Output("word_confidence: float")
    .SetShapeFn(VectorsShape);

class AlignedWordsKernel : public Kernel {
 public:
  explicit AlignedWordsKernel(tf::OpKernelConstruction* c) : Kernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("blank_index", &blank_));
  }

 private:
  // The path must have the blank wherever it has no label, and nowhere else.
  Status CheckBlank(const int32_t* path, int64_t frames,
                    const std::vector<TimedToken>& tokens) const {
    size_t next = 0;
    for (int64_t t = 0; blank_ >= 0 && t < frames && path[t] >= 0; ++t) {
      while (next < tokens.size() && tokens[next].end <= t) ++next;
      const bool is_label = next < tokens.size() && tokens[next].start <= t;
      if (is_label != (path[t] == blank_)) continue;
      return InvalidArgument(
          "the alignment was made with another blank than the vocabulary's; "
          "pass blank_index=",
          blank_, " to ctc_forced_align");
    }
    return {};
  }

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
      const int64_t frames = path.dimension(1);
      TF_RETURN_IF_ERROR(
          ToTf(CheckBlank(path.data() + row * frames, frames, tokens)));
      for (const TimedWord& word : GroupWords(tokens, spellings))
        words.Add(word.text, word);
      words.EndRow();
    }
    return words.SetOutputs(context, 0);
  }

  int64_t blank_;
};

REGISTER_KERNEL_BUILDER(Name("TfCtcAlignedWords").Device(tf::DEVICE_CPU),
                        AlignedWordsKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcEncodeSubwords").Device(tf::DEVICE_CPU),
                        EncodeKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcEncodeText").Device(tf::DEVICE_CPU),
                        EncodeKernel);

}  // namespace
}  // namespace tf_ctc
