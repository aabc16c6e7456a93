// The op of `Decoder`, and the ops that graphs of earlier releases have for it.

#include <limits>

#include "cc/decoder/decoder_file.h"
#include "cc/tf/decoder_kernel.h"
#include "cc/tf/text_tensors.h"

namespace tf_ctc {
namespace {

using decoder::Decoder;
using ngram::ModelUnit;

#define CTC_SEARCH_INPUTS               \
  CTC_STATE_INPUTS.Input("head: int64") \
      .Input("flag: bool")              \
      .Input("language_model: int64")   \
      .Input("lexicon: int64")

#define CTC_REST_OF_SEARCH                                         \
  Input("logits: Tlogits")                                         \
      .Input("lengths: Tlengths")                                  \
      .CTC_KEEPER_INPUT                                            \
      .Attr("Tlogits: list({half, bfloat16, float, double}) >= 0") \
      .Attr("Tlengths: list({int32, int64}) >= 0")                 \
      .Attr("mode: {'step', 'read', 'commit'}")                    \
      .Attr("top_paths: int >= 1")                                 \
      .CTC_TRANSCRIPT_OUTPUTS.Output("trailing_blanks: int32")     \
      .Output("token_text: string")                                \
      .Output("confidence: float")                                 \
      .CTC_STATE_OUTPUTS.Output("next_weights: float")             \
      .SetShapeFn(DecoderShape)

// Takes the streams through the logits, if there are any, and then does what
// `mode` says. Outputs that the mode does not make are empty. `head` is the
// first part of a decoder's file, and `flag` is a scalar or [B]. The logits are
// [B, T, C], or [sum of the lengths, C] with the rows end to end.
REGISTER_OP("TfCtcSearchText")
    .CTC_SEARCH_INPUTS.Input("hotword_splits: int64")
    .Input("patterns: string")
    .Input("pattern_splits: int64")
    .CTC_REST_OF_SEARCH.Output("token_spelling: string");

class DecodeKernel : public TextKernel {
 public:
  explicit DecodeKernel(tf::OpKernelConstruction* c) : TextKernel(c) {
    OP_REQUIRES_OK(c, GetChoice(c, "mode", {"step", "read", "commit"}, &mode_));
    flag_input_ = kClasses + 1;
  }

 private:
  absl::Status Configure(tf::OpKernelContext* context,
                         Decoder* decoder) const override {
    const tf::Tensor& head = context->input(kClasses);
    std::shared_ptr<const Decoder> stored;
    TF_RETURN_IF_ERROR(
        KeeperOf(context).Get({head}, 0, &stored, [&](auto* made) {
          const auto read = std::make_shared<Decoder>();
          *made = read;
          return ReadHead(BytesOf(head), read.get());
        }));
    *decoder = *stored;
    return absl::OkStatus();
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcSearchText").Device(tf::DEVICE_CPU),
                        DecodeKernel);

// The rest is only for stored graphs. This op is that of release 0.3.0.
REGISTER_OP("TfCtcDecode").CTC_SEARCH_INPUTS.CTC_REST_OF_SEARCH;
REGISTER_KERNEL_BUILDER(Name("TfCtcDecode").Device(tf::DEVICE_CPU),
                        DecodeKernel);

// The two releases before it have the head's parts as attributes,
// and an op for each mode.
#define CTC_RELEASED_OP(name, unit_words)                                     \
  REGISTER_KERNEL_BUILDER(Name(name).Device(tf::DEVICE_CPU), ReleasedKernel); \
  REGISTER_OP(name)                                                           \
      .CTC_STATE_INPUTS.Input("spellings: string")                            \
      .Input(unit_words ": string")                                           \
      .Input("language_model: int64")                                         \
      .Input("lexicon: int64")                                                \
      .Attr("blank_index: int = 0")                                           \
      .Attr("beam_width: int = 16")                                           \
      .Attr("top_paths: int >= 1 = 1")                                        \
      .SetShapeFn(DecoderShape)

#define CTC_OP_OF_0_1(name)                   \
  CTC_RELEASED_OP(name, "model_spellings")    \
      .Attr("tokens_are_words: bool = false") \
      .Attr("has_word_boundary: bool = true")

#define CTC_OP_OF_0_2(name)           \
  CTC_RELEASED_OP(name, "unit_words") \
      .Attr("unit: {'word', 'character', 'token'} = 'word'")

#define CTC_STEP_ARGUMENTS                                \
  Input("logits: T")                                      \
      .Input("lengths: Tlengths")                         \
      .Attr("T: {half, bfloat16, float, double}")         \
      .Attr("Tlengths: list({int32, int64}) >= 0")        \
      .Attr("normalize: {'softmax', 'none'} = 'softmax'") \
      .Attr("token_threshold: float = inf")               \
      .Attr("beam_threshold: float = inf")                \
      .CTC_STATE_OUTPUTS

class ReleasedKernel : public TextKernel {
 public:
  explicit ReleasedKernel(tf::OpKernelConstruction* c) : TextKernel(c) {
    is_first_release_ = !c->HasAttr("unit");
    release_ =
        is_first_release_ ? decoder::Release::k0_1 : decoder::Release::k0_2;
    const auto get = [c](const char* name, auto value) {
      if (c->HasAttr(name)) c->SetStatus(c->GetAttr(name, &value));
      return value;
    };
    constexpr float kNone = std::numeric_limits<float>::infinity();
    decoder_.options = {get("beam_width", int64_t{}), 1, Normalize::kSoftmax,
                        get("token_threshold", kNone),
                        get("beam_threshold", kNone)};
    decoder_.input_kind = get("normalize", std::string()) == "none"
                              ? InputKind::kLogProbs
                              : InputKind::kLogits;
    decoder_.blank = get("blank_index", int64_t{});
    decoder_.follows_lexicon = get("follows_lexicon", true);
    unit_ =
        get("tokens_are_words", false) ? ModelUnit::kToken : ModelUnit::kWord;
    if (!is_first_release_)
      OP_REQUIRES_OK(
          c, GetChoice(c, "unit", {"", "word", "character", "token"}, &unit_));
    mode_ = c->HasAttr("T")                         ? Mode::kStep
            : type_string() == "TfCtcDecoderCommit" ? Mode::kCommit
                                                    : Mode::kRead;
    flag_input_ = kLexicon + 1;
  }

 private:
  std::shared_ptr<decoder::Classes> MakeClasses(const Spellings& spellings,
                                                Spellings words) const {
    ModelUnit unit = unit_;
    if (is_first_release_ && unit == ModelUnit::kWord) words.clear();
    // That release read a model of characters as one of tokens.
    if (is_first_release_ && unit == ModelUnit::kToken &&
        !Alphabet(spellings).has_subwords()) {
      const size_t space = std::find(spellings.begin(), spellings.end(), " ") -
                           spellings.begin();
      words = {space < std::min(words.size(), spellings.size()) ? words[space]
                                                                : ""};
      unit = ModelUnit::kCharacter;
    }
    return std::make_shared<decoder::Classes>(spellings, Spellings(), unit,
                                              words);
  }

  absl::Status Configure(tf::OpKernelContext* context,
                         Decoder* decoder) const override {
    const tf::Tensor &spellings = context->input(kClasses),
                     &words = context->input(kClasses + 1);
    *decoder = decoder_;
    return KeeperOf(context).Get(
        {spellings, words}, 2 * int(unit_) + is_first_release_,
        &decoder->classes, [&](auto* made) {
          *made = MakeClasses(StringsOf(spellings), StringsOf(words));
          return Status();
        });
  }

  Decoder decoder_;
  ModelUnit unit_;
  bool is_first_release_;
};

CTC_OP_OF_0_1("TfCtcTextSearchStep").CTC_STEP_ARGUMENTS;
CTC_OP_OF_0_1("TfCtcTextSearchResult")
    .Input("final: bool")
    .CTC_TRANSCRIPT_OUTPUTS;
CTC_OP_OF_0_2("TfCtcDecoderStep")
    .Attr("follows_lexicon: bool = true")
    .CTC_STEP_ARGUMENTS;
CTC_OP_OF_0_2("TfCtcDecoderResult")
    .Input("final: bool")
    .CTC_TRANSCRIPT_OUTPUTS.Output("trailing_blanks: int32");
CTC_OP_OF_0_2("TfCtcDecoderCommit")
    .Input("force: bool")
    .CTC_TRANSCRIPT_OUTPUTS.Output("trailing_blanks: int32")
    .CTC_STATE_OUTPUTS;

}  // namespace
}  // namespace tf_ctc
