// The ops of `Decoder`: their signatures, shapes and CPU kernels.

#include <deque>
#include <memory>
#include <mutex>

#include "cc/core/choice.h"
#include "cc/decoder/batch.h"
#include "cc/tf/frame_rows.h"
#include "cc/tf/opened_tables.h"
#include "cc/tf/search_kernels.h"
#include "cc/tf/stream_tensors.h"

namespace tf_ctc {
namespace {

// `beam` and `history` hold a StreamView in each row, and the inputs after the
// hotwords are the Guides. Empty tables stand for none. If the hotwords differ
// by row, kRowEnd follows those of each row.
#define CTC_DECODER_INPUTS             \
  Input("beam: int64")                 \
      .Input("history: int32")         \
      .Input("weights: float")         \
      .Input("hotwords: string")       \
      .Input("boosts: float")          \
      .Input("spellings: string")      \
      .Input("unit_words: string")     \
      .Input("language_model: int64")  \
      .Input("lexicon: int64")         \
      .Attr("blank_index: int = 0")    \
      .Attr("beam_width: int = 16")    \
      .Attr("top_paths: int >= 1 = 1") \
      .Attr("unit: {'word', 'character', 'token'} = 'word'")

enum Input {
  kWeights = 2,
  kHotwords,
  kBoosts,
  kSpellings,
  kUnitWords,
  kLanguageModel,
  kLexicon,
  kOwnInput
};

constexpr std::string_view kRowEnd = "\x1e";

// The logits are [B, T, C], or [sum of the lengths, C] with the rows end to
// end.
REGISTER_OP("TfCtcDecoderStep")
    .CTC_DECODER_INPUTS.Input("logits: T")
    .Input("lengths: Tlengths")
    .Attr("T: {half, bfloat16, float, double}")
    .Attr("Tlengths: list({int32, int64}) >= 0")
    .Attr("normalize: {'softmax', 'none'} = 'softmax'")
    .Attr("token_threshold: float = inf")
    .Attr("beam_threshold: float = inf")
    .Attr("follows_lexicon: bool = true")
    .Output("next_beam: int64")
    .Output("next_history: int32")
    .SetShapeFn(StepShape);

REGISTER_OP("TfCtcDecoderResult")
    .CTC_DECODER_INPUTS.Input("final: bool")
    .CTC_TRANSCRIPT_OUTPUTS.Output("trailing_blanks: int32")
    .SetShapeFn(TranscriptsShape);

// `force` is a scalar or [B]. It gives one transcript for each row, so
// `top_paths` must be 1.
REGISTER_OP("TfCtcDecoderCommit")
    .CTC_DECODER_INPUTS.Input("force: bool")
    .CTC_TRANSCRIPT_OUTPUTS.Output("trailing_blanks: int32")
    .Output("next_beam: int64")
    .Output("next_history: int32")
    .SetShapeFn([](InferenceContext* c) {
      TF_RETURN_IF_ERROR(TranscriptsShape(c));
      return StepShape(c);
    });

struct HotwordRows {
  uint64_t fingerprint;
  bool differ_by_row;
  std::deque<lm::HotwordSet> sets;
};

class TextKernel : public Kernel {
 public:
  explicit TextKernel(tf::OpKernelConstruction* c) : Kernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("blank_index", &blank_index_));
    OP_REQUIRES_OK(c, ReadOptions(c, &options_));
    std::string unit;
    OP_REQUIRES_OK(c, c->GetAttr("unit", &unit));
    OP_REQUIRES_OK(
        c, ToTf(ParseChoice("unit", unit, {"", "word", "character", "token"},
                            &unit_)));
    if (c->HasAttr("follows_lexicon"))
      OP_REQUIRES_OK(c, c->GetAttr("follows_lexicon", &follows_lexicon_));
  }

 protected:
  // A batch, with the objects that it points to.
  struct Call : cpu::text::Batch {
    std::shared_ptr<const lm::TokenTexts> tokens;
    std::shared_ptr<const OpenedModel> model;
    std::shared_ptr<const lm::Lexicon> lexicon;
    std::shared_ptr<const HotwordRows> hotword_rows;
    Spellings unit_words;
  };

  absl::Status Prepare(tf::OpKernelContext* context, int64_t rows,
                       Call* call) const {
    TensorCache::Get().ReleaseUnused();
    TF_RETURN_IF_ERROR(GetStreams(context, rows, &call->streams));
    TF_RETURN_IF_ERROR(GetGuides(context, call));
    TF_RETURN_IF_ERROR(ToTf(GetHotwords(context, call)));
    call->options = options_;
    call->follows_lexicon = follows_lexicon_;
    call->blank = blank_index_;
    call->pool = IntraOpPool(context);
    return absl::OkStatus();
  }

 private:
  absl::Status GetGuides(tf::OpKernelContext* context, Call* call) const {
    lm::Guides& guides = call->guides;
    TF_RETURN_IF_ERROR(GetWeights(context->input(kWeights), &guides.weights));
    const tf::Tensor& spellings = context->input(kSpellings);
    const int64_t classes = spellings.NumElements();
    if (blank_index_ < 0 || blank_index_ >= classes) {
      return ToTf(InvalidArgument("blank_index ", blank_index_,
                                  " is out of range for ", classes,
                                  " classes"));
    }
    TF_RETURN_IF_ERROR(ToTf(
        TensorCache::Get().Find({spellings}, 0, &call->tokens, [&](auto* made) {
          *made = std::make_shared<lm::TokenTexts>(StringsOf(spellings));
          return Status();
        })));
    guides.tokens = call->tokens.get();
    if (context->input(kLexicon).NumElements() > 0) {
      TF_RETURN_IF_ERROR(OpenTables(context->input(kLexicon), &call->lexicon));
      guides.lexicon = call->lexicon.get();
    }
    if (context->input(kLanguageModel).NumElements() == 0)
      return absl::OkStatus();
    TF_RETURN_IF_ERROR(
        OpenTables(context->input(kLanguageModel), &call->model));
    guides.model = call->model.get();
    guides.unit = unit_;
    if (unit_ == lm::ModelUnit::kWord)
      guides.word_model = &call->model->word_model();
    guides.unit_words =
        &(call->unit_words = StringsOf(context->input(kUnitWords)));
    const size_t wanted = unit_ == lm::ModelUnit::kToken
                              ? classes
                              : unit_ == lm::ModelUnit::kCharacter;
    if (call->unit_words.size() == wanted) return absl::OkStatus();
    return ToTf(InvalidArgument("there must be ", wanted, " unit_words, not ",
                                call->unit_words.size()));
  }

  // A server gets the same hotwords in a new tensor with each chunk, so the
  // last ones are also recognised by their content.
  Status BuildHotwords(tf::OpKernelContext* context, bool whole_words,
                       std::shared_ptr<const HotwordRows>* built) const {
    std::vector<lm::Hotword> all, row;
    CTC_RETURN_IF_ERROR(
        ListHotwords(context->input(kHotwords), context->input(kBoosts), &all));
    const uint64_t fingerprint = lm::HotwordSet::Fingerprint(all, whole_words);
    if (const std::lock_guard lock(mutex_);
        last_hotwords_ && last_hotwords_->fingerprint == fingerprint) {
      *built = last_hotwords_;
      return {};
    }
    const auto rows = std::make_shared<HotwordRows>();
    rows->fingerprint = fingerprint;
    for (const lm::Hotword& hotword : all) {
      if (hotword.phrase != kRowEnd) {
        row.push_back(hotword);
        continue;
      }
      rows->sets.emplace_back(row, whole_words);
      row.clear();
    }
    rows->differ_by_row = !rows->sets.empty();
    if (!rows->differ_by_row) rows->sets.emplace_back(row, whole_words);
    const std::lock_guard lock(mutex_);
    *built = last_hotwords_ = rows;
    return {};
  }

  Status GetHotwords(tf::OpKernelContext* context, Call* call) const {
    const bool pronounces = call->lexicon && call->lexicon->is_pronouncing();
    const bool whole_words = call->tokens->has_space() || pronounces;
    CTC_RETURN_IF_ERROR(TensorCache::Get().Find(
        {context->input(kHotwords), context->input(kBoosts)}, whole_words,
        &call->hotword_rows,
        [&](auto* made) { return BuildHotwords(context, whole_words, made); }));
    const HotwordRows& rows = *call->hotword_rows;
    if (rows.differ_by_row && rows.sets.size() != call->streams.size()) {
      return InvalidArgument("there are hotwords for ", rows.sets.size(),
                             " rows, but the batch size is ",
                             call->streams.size());
    }
    for (const lm::HotwordSet& set : rows.sets) {
      for (const auto& [letter, phrase] : set.letters()) {
        if (pronounces || call->tokens->CanWrite(letter)) continue;
        const Status status = InvalidArgument(
            "hotword ", phrase, " has a character that no token spells");
        return rows.differ_by_row ? cpu::InRow(call->hotwords.size(), status)
                                  : status;
      }
      call->hotwords.push_back(&set);
    }
    return {};
  }

  BeamOptions options_;
  int64_t blank_index_;
  lm::ModelUnit unit_;
  bool follows_lexicon_ = true;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const HotwordRows> last_hotwords_;
};

class StepKernel : public TextKernel {
  using TextKernel::TextKernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    std::vector<FramesView> rows;
    TF_RETURN_IF_ERROR(GetRows(context, context->input(kOwnInput),
                               context->input(kSpellings).NumElements(),
                               &rows));
    Call call;
    TF_RETURN_IF_ERROR(Prepare(context, rows.size(), &call));
    std::vector<cpu::StreamUpdate> updates;
    TF_RETURN_IF_ERROR(ToTf(cpu::text::Advance(call, rows, &updates)));
    return SetStreams(context, 0, updates);
  }
};

class ResultKernel : public TextKernel {
  using TextKernel::TextKernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    TF_RETURN_IF_ERROR(CheckRank(context->input(kOwnInput), "final", 0));
    Call call;
    TF_RETURN_IF_ERROR(Prepare(context, kAnyRows, &call));
    std::vector<cpu::Transcript> transcripts;
    TF_RETURN_IF_ERROR(ToTf(cpu::text::Read(
        call, context->input(kOwnInput).scalar<bool>()(), &transcripts)));
    return SetTranscripts(context, transcripts, call.options.top_paths);
  }
};

class CommitKernel : public TextKernel {
  using TextKernel::TextKernel;

  absl::Status Run(tf::OpKernelContext* context) const override {
    Call call;
    TF_RETURN_IF_ERROR(Prepare(context, kAnyRows, &call));
    const tf::Tensor& given = context->input(kOwnInput);
    const int64_t rows = call.streams.size();
    if (call.options.top_paths != 1 ||
        (given.dims() > 0 && given.shape() != tf::TensorShape({rows}))) {
      return ToTf(
          InvalidArgument("force must be one boolean or one for each of the ",
                          rows, " rows, and top_paths must be 1"));
    }
    std::vector<bool> force(rows);
    for (int64_t row = 0; row < rows; ++row)
      force[row] = given.flat<bool>()(given.dims() ? row : 0);
    std::vector<cpu::Transcript> done;
    std::vector<cpu::StreamUpdate> updates;
    TF_RETURN_IF_ERROR(ToTf(cpu::text::Commit(call, force, &done, &updates)));
    TF_RETURN_IF_ERROR(SetTranscripts(context, done, 1));
    return SetStreams(context, kTranscriptOutputs + 1, updates);
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcDecoderStep").Device(tf::DEVICE_CPU),
                        StepKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcDecoderResult").Device(tf::DEVICE_CPU),
                        ResultKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcDecoderCommit").Device(tf::DEVICE_CPU),
                        CommitKernel);

}  // namespace
}  // namespace tf_ctc
