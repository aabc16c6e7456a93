#include "cc/tf/decoder_kernel.h"

#include "cc/decoder/migrations.h"
#include "cc/tf/frame_rows.h"
#include "cc/tf/row_settings.h"
#include "cc/tf/text_tensors.h"

namespace tf_ctc {
namespace {

using decoder::Action;
using decoder::Decoder;
using decoder::Job;
using decoder::Release;

std::string_view RowOf(const tf::Tensor& tensor, int64_t row) {
  const size_t size = BytesOf(tensor).size() / tensor.dim_size(0);
  return BytesOf(tensor).substr(row * size, size);
}

}  // namespace

absl::Status DecoderShape(InferenceContext* c) {
  TF_RETURN_IF_ERROR(RequireRank(c, "beam", 2));
  TF_RETURN_IF_ERROR(RequireRank(c, "history", 2));
  TF_RETURN_IF_ERROR(VectorsShape(c));
  const DimensionHandle batch = c->Dim(c->input(0), 0);
  int64_t paths;
  TF_RETURN_IF_ERROR(c->GetAttr("top_paths", &paths));
  // Setting an output that the op lacks has no effect.
  for (const char* name :
       {"text", "score", "acoustic_score", "lm_score", "confidence"})
    c->set_output(name, {c->Matrix(batch, paths)}).IgnoreError();
  for (const char* name : {"next_beam", "next_history"})
    c->set_output(name, {c->Matrix(batch, c->UnknownDim())}).IgnoreError();
  c->set_output("trailing_blanks", {c->Vector(batch)}).IgnoreError();
  c->set_output("next_weights", {c->input(2)}).IgnoreError();
  return absl::OkStatus();
}

TextKernel::TextKernel(tf::OpKernelConstruction* c) : KeepingKernel(c) {
  OP_REQUIRES_OK(c, c->GetAttr("top_paths", &top_paths_));
  int end;
  if (!InputRange("logits", &logits_, &end).ok() || logits_ == end)
    logits_ = -1;
  if (!InputRange("hotword_splits", &hotword_splits_, &end).ok())
    hotword_splits_ = -1;
  for (const auto& [name, index] : {std::pair{"text", &text_},
                                    {"trailing_blanks", &trailing_blanks_},
                                    {"token_text", &token_text_},
                                    {"token_spelling", &token_spelling_},
                                    {"confidence", &confidence_},
                                    {"next_beam", &next_beam_},
                                    {"next_weights", &next_weights_}}) {
    if (!OutputRange(name, index, &end).ok()) *index = -1;
  }
}

absl::Status TextKernel::Run(tf::OpKernelContext* context) const {
  Decoder common;
  TF_RETURN_IF_ERROR(Configure(context, &common));
  std::string_view weights = BytesOf(context->input(kWeights));
  if (!Take(&weights, &common.weights) || !weights.empty())
    return absl::InvalidArgumentError("there must be 3 weights");
  TF_RETURN_IF_ERROR(
      KeeperOf(context).GetTables(context->input(kModel), &common.model));
  TF_RETURN_IF_ERROR(
      KeeperOf(context).GetTables(context->input(kLexicon), &common.lexicon));
  common.options.top_paths = top_paths_;
  TF_RETURN_IF_ERROR(ToTf(common.Check()));
  std::vector<Job> jobs;
  TF_RETURN_IF_ERROR(MakeJobs(context, common.classes->texts.size(), &jobs));
  for (const auto& [release, stream_version] :
       {std::pair{Release::k0_1, 1u}, {Release::k0_2, 4u}}) {
    const auto is_old = [version = stream_version](const Job& job) {
      return job.stream.version() == version;
    };
    if (release_ == release || std::any_of(jobs.begin(), jobs.end(), is_old))
      MigrateWeights(release, &common);
  }
  if (next_weights_ >= 0)
    TF_RETURN_IF_ERROR(
        SetVector(context, next_weights_,
                  Span<float>(BytesOf(&common.weights, 1)).Copy()));
  std::vector<Decoder> decoders;
  TF_RETURN_IF_ERROR(ApplySettings(context, common, jobs.size(), &decoders));
  for (size_t row = 0; row < jobs.size(); ++row)
    jobs[row].decoder = &decoders[row % decoders.size()];
  TF_RETURN_IF_ERROR(ToTf(RunJobs(IntraOpPool(context), &jobs)));
  if (text_ >= 0) TF_RETURN_IF_ERROR(SetTranscripts(context, jobs));
  return next_beam_ >= 0 ? SetStreams(context, jobs) : absl::OkStatus();
}

absl::Status TextKernel::MakeJobs(tf::OpKernelContext* context, int64_t classes,
                                  std::vector<Job>* jobs) const {
  const tf::Tensor &beam = context->input(kBeam),
                   &history = context->input(kHistory);
  TF_RETURN_IF_ERROR(CheckRank(beam, "the state's beam", 2));
  TF_RETURN_IF_ERROR(CheckRank(history, "the state's history", 2));
  const int64_t batch = beam.dim_size(0);
  TF_RETURN_IF_ERROR(ToTf(CheckAxis("rows", batch)));
  if (history.dim_size(0) != batch) {
    return ToTf(InvalidArgument("the state's beam has ", batch,
                                " rows, but its history has ",
                                history.dim_size(0)));
  }
  // A state without columns can claim any number of rows, so this comes first.
  std::vector<FramesView> rows;
  if (logits_ >= 0) {
    TF_RETURN_IF_ERROR(
        GetRows(context, context->input(logits_), classes, &rows));
    TF_RETURN_IF_ERROR(ToTf(CheckBatchSize("the state", batch, rows.size())));
  }
  const tf::Tensor* const flags =
      mode_ == Mode::kStep ? nullptr : &context->input(flag_input_);
  if (flags && flags->dims() > 0 &&
      flags->shape() != tf::TensorShape({batch})) {
    return ToTf(InvalidArgument(mode_ == Mode::kRead ? "final" : "force",
                                " must be one boolean or one for each of the ",
                                batch, " rows"));
  }
  for (int64_t row = 0; row < batch; ++row) {
    const bool flag = flags && flags->flat<bool>()(flags->dims() ? row : 0);
    const Action action =
        mode_ == Mode::kStep ? Action::kStep
        : mode_ == Mode::kRead
            ? (flag ? Action::kReadFinal : Action::kReadPartial)
            : (flag ? Action::kCommitBest : Action::kCommitAgreed);
    jobs->push_back(
        {nullptr, action, {}, {RowOf(beam, row), RowOf(history, row)}});
    if (logits_ >= 0) jobs->back().frames = rows[row];
  }
  return absl::OkStatus();
}

absl::Status TextKernel::ApplySettings(tf::OpKernelContext* context,
                                       const Decoder& common, size_t rows,
                                       std::vector<Decoder>* decoders) const {
  const bool is_released = hotword_splits_ < 0;
  const tf::Tensor &strings = context->input(kHotwords),
                   &boosts = context->input(kBoosts);
  const auto later = [&](int number) -> const tf::Tensor& {
    return is_released ? boosts : context->input(hotword_splits_ + number);
  };
  const tf::Tensor &hotword_splits = later(0), &patterns = later(1),
                   &pattern_splits = later(2);
  const auto build = [&](std::shared_ptr<const RowSettings>* made) {
    StoredSettings stored;
    const Span<float> numbers(BytesOf(boosts));
    if (is_released) {
      CTC_RETURN_IF_ERROR(stored.ReadReleased(StringsOf(strings), numbers));
    } else {
      CTC_RETURN_IF_ERROR(
          ListHotwords(StringsOf(strings), numbers, &stored.hotwords.entries));
      stored.hotwords.splits = Span<int64_t>(BytesOf(hotword_splits)).Copy();
      stored.patterns = {StringsOf(patterns),
                         Span<int64_t>(BytesOf(pattern_splits)).Copy()};
    }
    const auto built = std::make_shared<RowSettings>();
    *made = built;
    std::vector<std::string_view> skipped;
    CTC_RETURN_IF_ERROR(built->Build(stored, common, &skipped));
    if (!skipped.empty()) {
      LOG_EVERY_N_SEC(WARNING, 60)
          << "The tokens cannot spell " << skipped.size()
          << " of the hotwords, such as '" << ToValidUtf8(skipped[0])
          << "'. They are skipped.";
    }
    return Status();
  };
  std::shared_ptr<const RowSettings> settings;
  TF_RETURN_IF_ERROR(KeeperOf(context).Get(
      {strings, boosts, hotword_splits, patterns, pattern_splits},
      reinterpret_cast<uintptr_t>(common.classes.get()) + common.pronounces(),
      &settings, build));
  return ToTf(settings->Apply(common, rows, decoders));
}

absl::Status TextKernel::SetTranscripts(tf::OpKernelContext* context,
                                        const std::vector<Job>& jobs) const {
  tf::Tensor* matrices[4];
  for (int i = 0; i < 4; ++i)
    TF_RETURN_IF_ERROR(AllocateOutput(
        context, i, {int64_t(jobs.size()), top_paths_}, &matrices[i]));
  tf::Tensor* confidences = nullptr;
  if (confidence_ >= 0)
    TF_RETURN_IF_ERROR(AllocateOutput(context, confidence_,
                                      {int64_t(jobs.size()), top_paths_},
                                      &confidences));
  TimedRows<int32_t> tokens;
  TimedRows<tf::tstring> words;
  std::vector<tf::tstring> token_text, token_spelling;
  std::vector<int32_t> trailing_blanks;
  const decoder::Transcript missing;
  for (size_t i = 0; i < jobs.size() * top_paths_; ++i) {
    const Job& job = jobs[i / top_paths_];
    const size_t path = i % top_paths_;
    const decoder::Transcript& found =
        path < job.transcripts.size() ? job.transcripts[path] : missing;
    matrices[0]->flat<tf::tstring>()(i) = found.text;
    matrices[1]->flat<float>()(i) = found.score;
    matrices[2]->flat<float>()(i) = found.acoustic_score;
    matrices[3]->flat<float>()(i) = found.lm_score;
    if (confidences) confidences->flat<float>()(i) = found.confidence.text;
    for (const TimedToken& token : found.tokens) {
      tokens.Add(token.label, token);
      token_text.emplace_back(job.decoder->classes->names[token.label]);
      const std::string_view spelling =
          job.decoder->classes->texts.spellings()[token.label];
      token_spelling.emplace_back(spelling.data(), spelling.size());
    }
    for (size_t w = 0; w < found.words.size(); ++w)
      words.Add(found.words[w].text, found.words[w], found.confidence.words[w]);
    tokens.EndRow();
    words.EndRow();
    if (path == 0) trailing_blanks.push_back(found.trailing_blanks);
  }
  TF_RETURN_IF_ERROR(tokens.SetOutputs(context, 4));
  TF_RETURN_IF_ERROR(words.SetOutputs(context, 9));
  if (token_text_ >= 0)
    TF_RETURN_IF_ERROR(SetVector(context, token_text_, token_text));
  if (token_spelling_ >= 0)
    TF_RETURN_IF_ERROR(SetVector(context, token_spelling_, token_spelling));
  return trailing_blanks_ >= 0
             ? SetVector(context, trailing_blanks_, trailing_blanks)
             : absl::OkStatus();
}

// Each row of the beams and of the histories is padded with zeros.
absl::Status TextKernel::SetStreams(tf::OpKernelContext* context,
                                    const std::vector<Job>& jobs) const {
  for (const bool is_beam : {true, false}) {
    const auto parts_of = [is_beam](const Job& job) {
      using Parts = std::pair<std::string_view, std::string_view>;
      return is_beam ? Parts(job.update.beam, {})
                     : Parts(job.update.inherited, BytesOf(job.update.added));
    };
    int64_t size = 0;
    for (const Job& job : jobs)
      size = std::max<int64_t>(
          size, parts_of(job).first.size() + parts_of(job).second.size());
    tf::Tensor* output;
    TF_RETURN_IF_ERROR(AllocateOutput(
        context, next_beam_ + !is_beam,
        {int64_t(jobs.size()), size / (is_beam ? 8 : 4)}, &output));
    char* row = static_cast<char*>(output->data());
    for (const Job& job : jobs) {
      const auto [start, rest] = parts_of(job);
      char* const end = std::copy(rest.begin(), rest.end(),
                                  std::copy(start.begin(), start.end(), row));
      std::fill(end, row += size, 0);
    }
  }
  return absl::OkStatus();
}

}  // namespace tf_ctc
