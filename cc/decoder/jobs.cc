#include "cc/decoder/jobs.h"

#include <numeric>
#include <utility>

#include "cc/decoder/stored_state.h"
#include "cc/decoder/transcripts.h"
#include "cc/simd/frame_reader.h"

namespace tf_ctc::decoder {
namespace {

// It keeps its memory from one job to the next.
class Worker {
 public:
  Status Run(const cpu::ThreadPool& pool, Job* job) {
    const Decoder& decoder = *job->decoder;
    const Scorer scorer = decoder.MakeScorer();
    CTC_RETURN_IF_ERROR(LoadState(job->stream, scorer, decoder.blank,
                                  decoder.options.beam_width, &state_));
    if (const std::optional<FramesView>& frames = job->frames) {
      CTC_RETURN_IF_ERROR(CheckRow(*frames, scorer.tokens().size()));
      CTC_RETURN_IF_ERROR(CheckAxis("frames", state_.frames + frames->frames));
      if (std::exchange(decoder_, &decoder) != &decoder)
        beam_.emplace(decoder.options, frames->classes, decoder.blank,
                      decoder.follows_lexicon);
      beam_->Begin(scorer, &state_);
      frames->dtype == DType::kFloat64 ? Search<double>(pool, *frames)
                                       : Search<float>(pool, *frames);
    }
    if (job->action == Action::kReadPartial ||
        job->action == Action::kReadFinal) {
      job->transcripts.resize(decoder.options.top_paths);
      return ReadTranscripts(scorer, state_, job->action == Action::kReadFinal,
                             job->transcripts.size(), job->transcripts.data());
    }
    if (job->action != Action::kStep) {
      CTC_RETURN_IF_ERROR(
          (job->action == Action::kCommitBest ? CommitBest : CommitAgreed)(
              scorer, &state_, &job->transcripts.emplace_back()));
    }
    if (job->action == Action::kCommitBest && state_.prefixes.empty())
      AddEmptyPrefix(scorer, decoder.blank, &state_);
    job->update = SaveState(scorer, decoder.blank, state_);
    return {};
  }

 private:
  template <class Real>
  void Search(const cpu::ThreadPool& pool, const FramesView& frames) {
    const Emissions row = {frames, {static_cast<int32_t>(frames.frames)}, 0};
    cpu::FrameReader<Real> reader(row, 0, decoder_->input_kind);
    const double least_score =
        decoder_->pattern ? kLeastScoreUnderPattern : kImpossible;
    for (int64_t t = 0; t < frames.frames; ++t) {
      pool.ThrowIfStopped();
      const cpu::FrameSummary<Real>& summary = reader.Next();
      const bool is_logits = summary.kind == InputKind::kLogits;
      if (!summary.PrefersNoClass(frames.classes) &&
          state_.offset.Add(
              summary, is_logits ? Normalize::kSoftmax : Normalize::kNone)) {
        beam_->Step(Frame(summary, frames.classes, least_score));
      } else {
        ++state_.frames;
      }
    }
  }

  SearchState state_;
  const Decoder* decoder_ = nullptr;  // The beam is made for it.
  std::optional<TextBeam> beam_;
};

}  // namespace

Status RunJobs(const cpu::ThreadPool& pool, std::vector<Job>* jobs) {
  std::vector<double> cycles;
  for (const Job& job : *jobs) {
    const FramesView frames = job.frames.value_or(FramesView());
    cycles.push_back(job.stream.beam.size() + job.stream.history.size() +
                     frames.frames * (100.0 + frames.classes +
                                      80 * job.decoder->options.beam_width));
  }
  const std::vector<int32_t> order = cpu::CostliestFirst(cycles);
  std::vector<Worker> workers(cpu::WorkersFor(
      pool, std::accumulate(cycles.begin(), cycles.end(), 0.0)));
  std::vector<Status> outcomes(order.size());
  cpu::ParallelFor(pool, workers.size(), order.size(),
                   [&](int64_t turn, int thread) {
                     outcomes[order[turn]] =
                         workers[thread].Run(pool, &(*jobs)[order[turn]]);
                   });
  for (size_t row = 0; row < outcomes.size(); ++row)
    CTC_RETURN_IF_ERROR(InRow(row, outcomes.size(), outcomes[row]));
  return {};
}

}  // namespace tf_ctc::decoder
