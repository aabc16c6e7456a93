#include "cc/decoder/jobs.h"

#include <memory>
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
      beam_.Begin(decoder, scorer, &state_);
      frames->dtype == DType::kFloat64 ? Search<double>(pool, decoder, *frames)
                                       : Search<float>(pool, decoder, *frames);
    }
    if (job->action != Action::kStep) state_.log.Verify();
    if (state_.log.is_damaged()) return DamagedStream();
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

  bool IsSmall() const {
    return state_.graph.bytes() + state_.log.bytes() < kMostKeptBytes;
  }

 private:
  static constexpr size_t kMostKeptBytes = 2 << 20;

  template <class Real>
  void Search(const cpu::ThreadPool& pool, const Decoder& decoder,
              const FramesView& frames) {
    const Emissions row = {frames, {static_cast<int32_t>(frames.frames)}, 0};
    cpu::FrameReader<Real> reader(row, 0, decoder.input_kind);
    const double least_score =
        decoder.pattern ? kLeastScoreUnderPattern : kImpossible;
    for (int64_t t = 0; t < frames.frames; ++t) {
      pool.ThrowIfStopped();
      const cpu::FrameSummary<Real>& summary = reader.Next();
      const bool is_logits = summary.kind == InputKind::kLogits;
      if (!summary.PrefersNoClass(frames.classes) &&
          state_.offset.Add(
              summary, is_logits ? Normalize::kSoftmax : Normalize::kNone)) {
        beam_.Step(Frame(summary, frames.classes, least_score));
      } else {
        ++state_.frames;
      }
    }
  }

  SearchState state_;
  TextBeam beam_;
};

// Each thread keeps its worker, since growing its arrays anew would add a tenth
// to a short request. A worker that has grown large is let go.
Status RunOnThisThread(const cpu::ThreadPool& pool, Job* job) {
  thread_local std::unique_ptr<Worker> kept;
  std::unique_ptr<Worker> worker =
      kept ? std::move(kept) : std::make_unique<Worker>();
  const Status status = worker->Run(pool, job);
  if (worker->IsSmall()) kept = std::move(worker);
  return status;
}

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
  const int workers =
      cpu::WorkersFor(pool, std::accumulate(cycles.begin(), cycles.end(), 0.0));
  std::vector<Status> outcomes(order.size());
  cpu::ParallelFor(pool, workers, order.size(), [&](int64_t turn, int) {
    outcomes[order[turn]] = RunOnThisThread(pool, &(*jobs)[order[turn]]);
  });
  for (size_t row = 0; row < outcomes.size(); ++row)
    CTC_RETURN_IF_ERROR(InRow(row, outcomes.size(), outcomes[row]));
  return {};
}

}  // namespace tf_ctc::decoder
