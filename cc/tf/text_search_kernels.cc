// CPU kernels for the text search.

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include "cc/cpu/search/text_search.h"
#include "cc/tf/text_arguments.h"

namespace tf_ctc {
namespace {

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
    OP_REQUIRES_OK(c, c->GetAttr("beam_width", &options_.beam_width));
    OP_REQUIRES_OK(c, c->GetAttr("top_paths", &options_.top_paths));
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
    TF_RETURN_IF_ERROR(ToTf(CheckBeamOptions(options_)));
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
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const lm::Hotwords> last_hotwords_;
};

class SearchStepKernel : public SearchKernel {
 public:
  explicit SearchStepKernel(tf::OpKernelConstruction* c) : SearchKernel(c) {
    float token_threshold, beam_threshold;
    OP_REQUIRES_OK(c, c->GetAttr("token_threshold", &token_threshold));
    OP_REQUIRES_OK(c, c->GetAttr("beam_threshold", &beam_threshold));
    OP_REQUIRES_OK(
        c, GetChoice(c, "normalize", ParseNormalize, &options_.normalize));
    options_.token_threshold = token_threshold;
    options_.beam_threshold = beam_threshold;
  }

 private:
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
