// The ops of release 0.1.0's text search, which the graphs that it stored run.
// New graphs have those of decoder_ops.cc.

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include "cc/decoder/v1/text_search.h"
#include "cc/tf/opened_tables.h"
#include "cc/tf/search_kernels.h"
#include "cc/tf/shapes.h"
#include "cc/tf/stream_tensors.h"

namespace tf_ctc {
namespace {

// `beam` and `history` hold a StreamView in each row, and the rest is
// ScorerParts. Empty tables stand for none. `boosts` may be one for all.
#define CTC_SEARCH_ARGUMENTS                  \
  Input("beam: int64")                        \
      .Input("history: int32")                \
      .Input("weights: float")                \
      .Input("hotwords: string")              \
      .Input("boosts: float")                 \
      .Input("spellings: string")             \
      .Input("model_spellings: string")       \
      .Input("language_model: int64")         \
      .Input("lexicon: int64")                \
      .Attr("blank_index: int = 0")           \
      .Attr("beam_width: int = 16")           \
      .Attr("top_paths: int >= 1 = 1")        \
      .Attr("tokens_are_words: bool = false") \
      .Attr("has_word_boundary: bool = true")

REGISTER_OP("TfCtcTextSearchStep")
    .CTC_SEARCH_ARGUMENTS.Input("logits: T")
    .Input("lengths: Tlengths")
    .Attr("T: {half, bfloat16, float, double}")
    .Attr("Tlengths: list({int32, int64}) >= 0")
    .Attr("normalize: {'softmax', 'none'} = 'softmax'")
    .Attr("token_threshold: float = inf")
    .Attr("beam_threshold: float = inf")
    .Output("next_beam: int64")
    .Output("next_history: int32")
    .SetShapeFn(StepShape);

REGISTER_OP("TfCtcTextSearchResult")
    .CTC_SEARCH_ARGUMENTS.Input("final: bool")
    .CTC_TRANSCRIPT_OUTPUTS.SetShapeFn(TranscriptsShape);

enum Input {
  kBeam,
  kHistory,
  kWeights,
  kHotwords,
  kBoosts,
  kSpellings,
  kModelSpellings,
  kLanguageModel,
  kLexicon,
  kOwnInput,
};

class SearchKernel : public Kernel {
 public:
  explicit SearchKernel(tf::OpKernelConstruction* c) : Kernel(c) {
    OP_REQUIRES_OK(c, c->GetAttr("blank_index", &blank_index_));
    OP_REQUIRES_OK(c, ReadOptions(c, &options_));
    OP_REQUIRES_OK(c, c->GetAttr("tokens_are_words", &tokens_are_words_));
    OP_REQUIRES_OK(c, c->GetAttr("has_word_boundary", &has_word_boundary_));
  }

 protected:
  BeamOptions options_;
  int64_t blank_index_;

 private:
  virtual absl::Status Search(
      tf::OpKernelContext* context, const cpu::v1::TextScorer& scorer,
      const std::vector<cpu::StreamView>& streams) const = 0;

  absl::Status Run(tf::OpKernelContext* context) const final {
    TensorCache::Get().ReleaseUnused();
    std::vector<cpu::StreamView> streams;
    const tf::Tensor& logits = context->input(kOwnInput);
    TF_RETURN_IF_ERROR(GetStreams(
        context, logits.dims() == 3 ? logits.dim_size(0) : kAnyRows, &streams));
    cpu::v1::ScorerParts parts;
    TF_RETURN_IF_ERROR(GetParts(context, &parts));
    std::shared_ptr<const cpu::v1::Hotwords> hotwords;
    TF_RETURN_IF_ERROR(GetHotwords(context, parts.spellings, &hotwords));
    parts.hotwords = hotwords.get();
    return Search(context, cpu::v1::TextScorer(std::move(parts)), streams);
  }

  absl::Status GetParts(tf::OpKernelContext* context,
                        cpu::v1::ScorerParts* parts) const {
    TF_RETURN_IF_ERROR(GetWeights(context->input(kWeights), &parts->weights));
    parts->spellings = StringsOf(context->input(kSpellings));
    const int64_t classes = parts->spellings.size();
    if (blank_index_ < 0 || blank_index_ >= classes) {
      return ToTf(InvalidArgument("blank_index ", blank_index_,
                                  " is out of range for ", classes,
                                  " classes"));
    }
    if (context->input(kLanguageModel).NumElements() > 0) {
      std::shared_ptr<const OpenedModel> model;
      TF_RETURN_IF_ERROR(OpenTables(context->input(kLanguageModel), &model));
      parts->model = *model;
      parts->tokens_are_words = tokens_are_words_;
      parts->model_spellings = StringsOf(context->input(kModelSpellings));
      if (parts->model_spellings.size() != parts->spellings.size()) {
        return absl::InvalidArgumentError(
            "spellings and model_spellings differ in size");
      }
    }
    if (context->input(kLexicon).NumElements() == 0) return absl::OkStatus();
    std::shared_ptr<const lm::Lexicon> lexicon;
    TF_RETURN_IF_ERROR(OpenTables(context->input(kLexicon), &lexicon));
    parts->lexicon = *lexicon;
    return absl::OkStatus();
  }

  // Most calls bring the hotwords of the call before.
  absl::Status GetHotwords(
      tf::OpKernelContext* context, const Spellings& spellings,
      std::shared_ptr<const cpu::v1::Hotwords>* built) const {
    std::vector<lm::Hotword> hotwords;
    TF_RETURN_IF_ERROR(ToTf(ListHotwords(context->input(kHotwords),
                                         context->input(kBoosts), &hotwords)));
    TF_RETURN_IF_ERROR(ToTf(cpu::v1::CheckHotwords(hotwords, spellings)));
    const uint64_t fingerprint =
        lm::HotwordSet::Fingerprint(hotwords, has_word_boundary_);
    std::unique_lock lock(mutex_);
    *built = last_hotwords_;
    if (*built && (*built)->fingerprint() == fingerprint) {
      return absl::OkStatus();
    }
    lock.unlock();
    *built = std::make_shared<cpu::v1::Hotwords>(hotwords, has_word_boundary_);
    lock.lock();
    last_hotwords_ = *built;
    return absl::OkStatus();
  }

  bool tokens_are_words_;
  bool has_word_boundary_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const cpu::v1::Hotwords> last_hotwords_;
};

class SearchStepKernel : public SearchKernel {
  using SearchKernel::SearchKernel;

  absl::Status Search(
      tf::OpKernelContext* context, const cpu::v1::TextScorer& scorer,
      const std::vector<cpu::StreamView>& streams) const override {
    FramesView logits;
    TF_RETURN_IF_ERROR(
        GetFrames(context->input(kOwnInput), "logits", false, &logits));
    std::optional<IndexView> lengths;
    TF_RETURN_IF_ERROR(GetLengths(context, "lengths", &lengths));
    Emissions emissions;
    TF_RETURN_IF_ERROR(ToTf(
        CheckEmissions(logits, lengths, "lengths", blank_index_, &emissions)));
    std::vector<cpu::StreamUpdate> updates;
    TF_RETURN_IF_ERROR(ToTf(cpu::v1::AdvanceStreams(
        emissions, options_, scorer, streams, IntraOpPool(context), &updates)));
    return SetStreams(context, 0, updates);
  }
};

class SearchResultKernel : public SearchKernel {
  using SearchKernel::SearchKernel;

  absl::Status Search(
      tf::OpKernelContext* context, const cpu::v1::TextScorer& scorer,
      const std::vector<cpu::StreamView>& streams) const override {
    TF_RETURN_IF_ERROR(CheckRank(context->input(kOwnInput), "final", 0));
    std::vector<cpu::Transcript> transcripts;
    TF_RETURN_IF_ERROR(ToTf(cpu::v1::ReadStreams(
        options_, scorer, blank_index_, streams,
        context->input(kOwnInput).scalar<bool>()(), &transcripts)));
    return SetTranscripts(context, transcripts, options_.top_paths);
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcTextSearchStep").Device(tf::DEVICE_CPU),
                        SearchStepKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcTextSearchResult").Device(tf::DEVICE_CPU),
                        SearchResultKernel);

}  // namespace
}  // namespace tf_ctc
