#include "cc/decoder/batch.h"

#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "cc/simd/frame_reader.h"
#include "cc/decoder/stored_state.h"
#include "cc/decoder/transcripts.h"

namespace tf_ctc::cpu::text {
namespace {

// What a thread keeps from one row to the next.
struct Worker {
  SearchState state;
  std::optional<TextBeam> beam;
};

// Loads each row's state and calls `work(row, scorer, worker)`. `cycles` is a
// rough cost for each row, by which the rows are shared out.
template <class Work>
Status ForEachRow(const Batch& batch, const std::vector<double>& cycles,
                  Work work) {
  const std::vector<int32_t> order = CostliestFirst(cycles);
  std::vector<Worker> workers(WorkersFor(
      batch.pool, std::accumulate(cycles.begin(), cycles.end(), 0.0)));
  std::vector<Status> outcomes(order.size());
  ParallelFor(
      batch.pool, workers.size(), order.size(), [&](int64_t turn, int thread) {
        const int32_t row = order[turn];
        const lm::Scorer scorer(
            batch.guides,
            *batch.hotwords[batch.hotwords.size() == 1 ? 0 : row]);
        Worker& worker = workers[thread];
        outcomes[row] = LoadState(batch.streams[row], scorer, batch.blank,
                                  batch.options.beam_width, &worker.state);
        if (outcomes[row].ok()) outcomes[row] = work(row, scorer, &worker);
      });
  for (size_t row = 0; row < outcomes.size(); ++row)
    CTC_RETURN_IF_ERROR(InRow(row, outcomes[row]));
  return {};
}

std::vector<double> ReadingCycles(const Batch& batch) {
  std::vector<double> cycles;
  for (const StreamView& stream : batch.streams)
    cycles.push_back(stream.beam.size() + stream.history.size());
  return cycles;
}

template <class Real>
void Search(const FramesView& frames, Normalize normalize, TextBeam* beam,
            ScoreOffset* offset) {
  const Emissions row = {frames, {static_cast<int32_t>(frames.frames)}, 0};
  const bool softmax = normalize == Normalize::kSoftmax;
  FrameReader<Real> reader(row, 0, softmax);
  for (int64_t t = 0; t < frames.frames; ++t) {
    const FrameSummary<Real>& summary = reader.Next();
    if (!offset->Add(summary, normalize)) continue;
    beam->Step(Frame(summary, frames.classes, softmax));
  }
}

}  // namespace

Status Advance(const Batch& batch, const std::vector<FramesView>& rows,
               std::vector<StreamUpdate>* updates) {
  std::vector<double> cycles;
  for (const FramesView& row : rows)
    cycles.push_back(row.frames *
                     (100 + row.classes + 80 * batch.options.beam_width));
  updates->resize(rows.size());
  return ForEachRow(batch, cycles,
                    [&](int32_t row, const lm::Scorer& scorer, Worker* worker) {
                      SearchState& state = worker->state;
                      CTC_RETURN_IF_ERROR(
                          CheckAxis("frames", state.frames + rows[row].frames));
                      if (!worker->beam)
                        worker->beam.emplace(batch.options, rows[row].classes,
                                             batch.blank,
                                             batch.follows_lexicon);
                      worker->beam->Begin(scorer, &state);
                      (rows[row].dtype == DType::kFloat64
                           ? Search<double>
                           : Search<float>)(rows[row], batch.options.normalize,
                                            &*worker->beam, &state.offset);
                      (*updates)[row] = SaveState(scorer, batch.blank, state);
                      return Status();
                    });
}

Status Read(const Batch& batch, bool final,
            std::vector<Transcript>* transcripts) {
  const int64_t count = batch.options.top_paths;
  transcripts->assign(batch.streams.size() * count, {});
  return ForEachRow(batch, ReadingCycles(batch),
                    [&](int32_t row, const lm::Scorer& scorer, Worker* worker) {
                      return ReadTranscripts(scorer, worker->state, final,
                                             count,
                                             &(*transcripts)[row * count]);
                    });
}

Status Commit(const Batch& batch, const std::vector<bool>& force,
              std::vector<Transcript>* done,
              std::vector<StreamUpdate>* updates) {
  done->assign(batch.streams.size(), {});
  updates->resize(batch.streams.size());
  return ForEachRow(
      batch, ReadingCycles(batch),
      [&](int32_t row, const lm::Scorer& scorer, Worker* worker) {
        CTC_RETURN_IF_ERROR((force[row] ? CommitBest : CommitAgreed)(
            scorer, &worker->state, &(*done)[row]));
        (*updates)[row] = SaveState(scorer, batch.blank, worker->state);
        return Status();
      });
}

}  // namespace tf_ctc::cpu::text
