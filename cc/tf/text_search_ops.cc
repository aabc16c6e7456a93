// The ops of the text search: their signatures, shapes and CPU kernels.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <mutex>

#include "cc/cpu/search/text_search.h"
#include "cc/tf/search_kernels.h"
#include "cc/tf/shapes.h"
#include "cc/tf/verified_tables.h"

namespace tf_ctc {
namespace {

absl::Status GetStreamCount(InferenceContext* c, DimensionHandle* batch) {
  TF_RETURN_IF_ERROR(RequireRank(c, "beam", 2));
  TF_RETURN_IF_ERROR(RequireRank(c, "history", 2));
  *batch = c->Dim(c->input(0), 0);
  return absl::OkStatus();
}

absl::Status SearchStepShape(InferenceContext* c) {
  DimensionHandle batch;
  TF_RETURN_IF_ERROR(GetStreamCount(c, &batch));
  TF_RETURN_IF_ERROR(RequireRank(c, "logits", 3));
  TF_RETURN_IF_ERROR(RequireRank(c, "lengths", 1));
  c->set_output(0, c->Matrix(batch, c->UnknownDim()));
  c->set_output(1, c->Matrix(batch, c->UnknownDim()));
  return absl::OkStatus();
}

absl::Status SearchResultShape(InferenceContext* c) {
  DimensionHandle batch;
  TF_RETURN_IF_ERROR(GetStreamCount(c, &batch));
  int64_t paths;
  TF_RETURN_IF_ERROR(c->GetAttr("top_paths", &paths));
  TF_RETURN_IF_ERROR(VectorsShape(c));
  for (int i = 0; i < 4; ++i) c->set_output(i, c->Matrix(batch, paths));
  return absl::OkStatus();
}

// `beam` and `history` hold a StreamView in each row, and the rest is
// ScorerParts. Empty tables stand for none. `boosts` may be one for all.
// Unless it is 0, `model_words_hash` is the WordsHash of the language model
// that `model_spellings` were chosen for.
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
      .Attr("has_word_boundary: bool = true") \
      .Attr("model_words_hash: int = 0")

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
    .SetShapeFn(SearchStepShape);

// Tokens and words are flat, with splits for the B * N transcripts.
REGISTER_OP("TfCtcTextSearchResult")
    .CTC_SEARCH_ARGUMENTS.Input("final: bool")
    .Output("text: string")
    .Output("score: float")
    .Output("acoustic_score: float")
    .Output("lm_score: float")
    .Output("tokens: int32")
    .Output("token_splits: int64")
    .Output("token_start: int32")
    .Output("token_end: int32")
    .Output("token_confidence: float")
    .Output("words: string")
    .Output("word_splits: int64")
    .Output("word_start: int32")
    .Output("word_end: int32")
    .Output("word_confidence: float")
    .SetShapeFn(SearchResultShape);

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
    OP_REQUIRES_OK(c, c->GetAttr("model_words_hash", &model_words_hash_));
    OP_REQUIRES_OK(c, c->GetAttr("tokens_are_words", &tokens_are_words_));
    OP_REQUIRES_OK(c, c->GetAttr("has_word_boundary", &has_word_boundary_));
  }

 protected:
  BeamOptions options_;
  int64_t blank_index_;

 private:
  virtual absl::Status Search(
      tf::OpKernelContext* context, const lm::TextScorer& scorer,
      const std::vector<cpu::StreamView>& streams) const = 0;

  absl::Status Run(tf::OpKernelContext* context) const final {
    VerifiedTables::Get().ReleaseUnused();
    std::vector<cpu::StreamView> streams;
    TF_RETURN_IF_ERROR(GetStreams(context, &streams));
    lm::ScorerParts parts;
    TF_RETURN_IF_ERROR(GetParts(context, &parts));
    std::shared_ptr<const lm::Hotwords> hotwords;
    TF_RETURN_IF_ERROR(GetHotwords(context, parts.spellings, &hotwords));
    parts.hotwords = hotwords.get();
    return Search(context, lm::TextScorer(std::move(parts)), streams);
  }

  static absl::Status GetStreams(tf::OpKernelContext* context,
                                 std::vector<cpu::StreamView>* streams) {
    const tf::Tensor& beam = context->input(kBeam);
    const tf::Tensor& history = context->input(kHistory);
    TF_RETURN_IF_ERROR(CheckRank(beam, "the state's beam", 2));
    TF_RETURN_IF_ERROR(CheckRank(history, "the state's history", 2));
    const int64_t batch = beam.dim_size(0);
    TF_RETURN_IF_ERROR(ToTf(CheckAxis("rows", batch)));
    if (history.dim_size(0) != batch) {
      return ToTf(InvalidArgument("the state's beam has ", batch,
                                  " rows, but its history has ",
                                  history.dim_size(0)));
    }
    // A state without columns can claim any number of rows at no cost.
    if (const tf::Tensor& logits = context->input(kOwnInput);
        logits.dims() == 3) {
      TF_RETURN_IF_ERROR(
          ToTf(CheckBatchSize("the state", batch, logits.dim_size(0))));
    }
    const auto row_of = [batch](const tf::Tensor& tensor, int64_t row) {
      const size_t size = BytesOf(tensor).size() / batch;
      return BytesOf(tensor).substr(row * size, size);
    };
    streams->resize(batch);
    for (int64_t row = 0; row < batch; ++row) {
      (*streams)[row] = {row_of(beam, row), row_of(history, row)};
    }
    return absl::OkStatus();
  }

  absl::Status GetParts(tf::OpKernelContext* context,
                        lm::ScorerParts* parts) const {
    const auto weights = context->input(kWeights).flat<float>();
    if (weights.size() != 3) {
      return ToTf(
          InvalidArgument("there must be 3 weights, not ", weights.size()));
    }
    // Other decoders write the penalty as a negative score.
    parts->weights = {weights(0), weights(1), std::abs(weights(2))};
    TF_RETURN_IF_ERROR(ToTf(lm::CheckWeights(parts->weights)));
    parts->spellings = StringsOf(context->input(kSpellings));
    const int64_t classes = parts->spellings.size();
    if (blank_index_ < 0 || blank_index_ >= classes) {
      return ToTf(InvalidArgument("blank_index ", blank_index_,
                                  " is out of range for ", classes,
                                  " classes"));
    }
    if (context->input(kLanguageModel).NumElements() > 0) {
      TF_RETURN_IF_ERROR(
          OpenModel(context->input(kLanguageModel), &parts->model.emplace()));
      TF_RETURN_IF_ERROR(CheckModelWords(*parts->model));
      parts->tokens_are_words = tokens_are_words_;
      parts->model_spellings = StringsOf(context->input(kModelSpellings));
      if (parts->model_spellings.size() != parts->spellings.size()) {
        return absl::InvalidArgumentError(
            "spellings and model_spellings differ in size");
      }
    }
    if (context->input(kLexicon).NumElements() == 0) return absl::OkStatus();
    return OpenLexicon(context->input(kLexicon), &parts->lexicon.emplace());
  }

  // A restored checkpoint can replace the tables under a graph whose constants
  // fold the tokens to the letter case of the earlier ones.
  absl::Status CheckModelWords(const lm::NgramModel& model) const {
    if (model_words_hash_ == 0 || model.checksum() == accepted_checksum_) {
      return absl::OkStatus();
    }
    if (model.WordsHash() != model_words_hash_) {
      return absl::InvalidArgumentError(
          "this graph was traced for a language model with other words than "
          "the restored one; trace it again after restoring");
    }
    accepted_checksum_ = model.checksum();
    return absl::OkStatus();
  }

  // Most calls bring the hotwords of the call before.
  absl::Status GetHotwords(tf::OpKernelContext* context,
                           const Spellings& spellings,
                           std::shared_ptr<const lm::Hotwords>* built) const {
    const auto boosts = context->input(kBoosts).flat<float>();
    const int64_t count = context->input(kHotwords).NumElements();
    if (boosts.size() != count && boosts.size() != 1) {
      return ToTf(InvalidArgument("there are ", count, " hotwords, but ",
                                  boosts.size(), " boosts"));
    }
    std::vector<lm::Hotword> hotwords;
    for (const std::string_view phrase : StringsOf(context->input(kHotwords))) {
      hotwords.push_back(
          {phrase, boosts(boosts.size() == 1 ? 0 : hotwords.size())});
    }
    TF_RETURN_IF_ERROR(ToTf(lm::CheckHotwords(hotwords, spellings)));
    const uint64_t fingerprint =
        lm::Hotwords::Fingerprint(hotwords, has_word_boundary_);
    std::unique_lock lock(mutex_);
    *built = last_hotwords_;
    if (*built && (*built)->fingerprint() == fingerprint) {
      return absl::OkStatus();
    }
    lock.unlock();
    *built = std::make_shared<lm::Hotwords>(hotwords, has_word_boundary_);
    lock.lock();
    last_hotwords_ = *built;
    return absl::OkStatus();
  }

  bool tokens_are_words_;
  bool has_word_boundary_;
  int64_t model_words_hash_;
  mutable std::atomic<uint64_t> accepted_checksum_{0};
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const lm::Hotwords> last_hotwords_;
};

class SearchStepKernel : public SearchKernel {
  using SearchKernel::SearchKernel;

  absl::Status Search(
      tf::OpKernelContext* context, const lm::TextScorer& scorer,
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
    TF_RETURN_IF_ERROR(ToTf(cpu::AdvanceStreams(
        emissions, options_, scorer, streams, IntraOpPool(context), &updates)));
    std::vector<Pair> beams, histories;
    for (const cpu::StreamUpdate& update : updates) {
      beams.push_back({update.beam, {}});
      histories.push_back({update.inherited, BytesOf(update.added)});
    }
    TF_RETURN_IF_ERROR(SetPaddedRows(context, 0, sizeof(int64_t), beams));
    return SetPaddedRows(context, 1, sizeof(int32_t), histories);
  }

  using Pair = std::pair<std::string_view, std::string_view>;

  // Each row is the two parts of its pair, and then zeros.
  static absl::Status SetPaddedRows(tf::OpKernelContext* context, int index,
                                    int64_t item_size,
                                    const std::vector<Pair>& rows) {
    int64_t size = 0;
    for (const auto& [first, second] : rows) {
      size = std::max<int64_t>(size, first.size() + second.size());
    }
    tf::Tensor* output;
    TF_RETURN_IF_ERROR(AllocateOutput(
        context, index, {static_cast<int64_t>(rows.size()), size / item_size},
        &output));
    char* row = static_cast<char*>(output->data());
    for (const auto& [first, second] : rows) {
      char* end = std::copy(first.begin(), first.end(), row);
      end = std::copy(second.begin(), second.end(), end);
      std::fill(end, row += size, 0);
    }
    return absl::OkStatus();
  }
};

class SearchResultKernel : public SearchKernel {
  using SearchKernel::SearchKernel;

  absl::Status Search(
      tf::OpKernelContext* context, const lm::TextScorer& scorer,
      const std::vector<cpu::StreamView>& streams) const override {
    TF_RETURN_IF_ERROR(CheckRank(context->input(kOwnInput), "final", 0));
    std::vector<cpu::Transcript> transcripts;
    TF_RETURN_IF_ERROR(ToTf(cpu::ReadStreams(
        options_, scorer, blank_index_, streams,
        context->input(kOwnInput).scalar<bool>()(), &transcripts)));
    tf::Tensor* matrices[4];
    for (int i = 0; i < 4; ++i) {
      TF_RETURN_IF_ERROR(AllocateOutput(
          context, i,
          {static_cast<int64_t>(streams.size()), options_.top_paths},
          &matrices[i]));
    }
    TimedRows<int32_t> tokens;
    TimedRows<tf::tstring> words;
    for (size_t i = 0; i < transcripts.size(); ++i) {
      const cpu::Transcript& transcript = transcripts[i];
      matrices[0]->flat<tf::tstring>()(i) = transcript.text;
      matrices[1]->flat<float>()(i) = transcript.score;
      matrices[2]->flat<float>()(i) = transcript.acoustic_score;
      matrices[3]->flat<float>()(i) = transcript.lm_score;
      for (const TimedToken& token : transcript.tokens) {
        tokens.Add(token.label, token);
      }
      for (const TimedWord& word : transcript.words) words.Add(word.text, word);
      tokens.EndRow();
      words.EndRow();
    }
    TF_RETURN_IF_ERROR(tokens.SetOutputs(context, 4));
    return words.SetOutputs(context, 9);
  }
};

REGISTER_KERNEL_BUILDER(Name("TfCtcTextSearchStep").Device(tf::DEVICE_CPU),
                        SearchStepKernel);
REGISTER_KERNEL_BUILDER(Name("TfCtcTextSearchResult").Device(tf::DEVICE_CPU),
                        SearchResultKernel);

}  // namespace
}  // namespace tf_ctc
