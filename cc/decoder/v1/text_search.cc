#include "cc/decoder/v1/text_search.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <unordered_set>

#include "cc/labels/beam.h"
#include "cc/simd/frame_reader.h"

namespace tf_ctc::cpu::v1 {
namespace {

template <class Real>
Status AdvanceRow(const Emissions& emissions, const BeamOptions& options,
                  const TextScorer& scorer, int64_t row,
                  const StreamView& stream, Beam<Real, TextTrail>* beam,
                  StreamUpdate* update) {
  TextTrail& trail = beam->trail();
  SearchScores scores;
  CTC_RETURN_IF_ERROR(
      LoadStream(stream, scorer, options.beam_width, &scores, &trail));
  CTC_RETURN_IF_ERROR(
      CheckAxis("frames", int64_t{trail.frames()} + emissions.lengths[row]));
  beam->Resume(scores.prefixes);
  const bool softmax = options.normalize == Normalize::kSoftmax;
  FrameReader<Real> reader(emissions, row, softmax);
  for (int32_t t = 0; t < emissions.lengths[row]; ++t) {
    const FrameSummary<Real>& frame = reader.Next();
    if (!scores.offset.Add(frame, options.normalize)) continue;
    trail.set_peak_probability(softmax ? 1 / frame.sum
                                       : std::exp(frame.peak.value));
    beam->Step(frame);
  }
  scores.prefixes = beam->Prefixes();
  *update = SaveStream(scorer, scores, &trail);
  return {};
}

template <class Real>
Status AdvanceRows(const Emissions& emissions, const BeamOptions& options,
                   const TextScorer& scorer,
                   const std::vector<StreamView>& streams,
                   const ThreadPool& pool, std::vector<StreamUpdate>* updates) {
  const int64_t classes = emissions.values.classes;
  const std::vector<double> frames(emissions.lengths.begin(),
                                   emissions.lengths.end());
  const std::vector<int32_t> order = CostliestFirst(frames);
  const int workers =
      WorkersFor(pool, std::accumulate(frames.begin(), frames.end(), 0.0) *
                           (100 + classes + 80 * options.beam_width));
  updates->resize(streams.size());
  std::vector<Status> outcomes(streams.size());
  std::vector<std::unique_ptr<Beam<Real, TextTrail>>> beams(workers);
  ParallelFor(pool, workers, order.size(), [&](int64_t turn, int worker) {
    if (!beams[worker]) {
      beams[worker] = std::make_unique<Beam<Real, TextTrail>>(
          options, classes, emissions.blank,
          TextTrail(scorer, emissions.blank, options.top_paths));
    }
    const int64_t row = order[turn];
    outcomes[row] = AdvanceRow(emissions, options, scorer, row, streams[row],
                               beams[worker].get(), &(*updates)[row]);
  });
  for (size_t row = 0; row < outcomes.size(); ++row) {
    CTC_RETURN_IF_ERROR(InRow(row, outcomes[row]));
  }
  return {};
}

struct Ending {
  double score;
  double acoustic_score;
  double lm_score;
  int32_t place;
};

// Best first. A text that the lexicon refuses at its end scores -inf.
std::vector<Ending> RankEndings(const TextScorer& scorer,
                                const SearchScores& scores,
                                const TextTrail& trail, bool final) {
  std::vector<Ending> endings;
  for (size_t place = 0; place < scores.prefixes.size(); ++place) {
    const TextMark& mark = trail.marks()[place];
    TextState text = mark.text;
    const bool allowed = !final || scorer.End(&text);
    const double acoustic =
        scores.prefixes[place].total - mark.bias + scores.offset.value();
    const double score = acoustic + (scorer.active() ? scorer.Bias(text) : 0);
    endings.push_back({allowed && !std::isnan(score) ? score : kImpossible,
                       acoustic, text.log_prob, static_cast<int32_t>(place)});
  }
  std::stable_sort(
      endings.begin(), endings.end(),
      [](const Ending& a, const Ending& b) { return a.score > b.score; });
  return endings;
}

void DropLastWord(const Spellings& spellings, std::vector<TimedToken>* tokens) {
  const std::vector<TimedWord> words = GroupWords(*tokens, spellings);
  while (!words.empty() && !tokens->empty() &&
         tokens->back().start >= words.back().start) {
    tokens->pop_back();
  }
}

Status ReadRow(const BeamOptions& options, const TextScorer& scorer,
               const StreamView& stream, bool final, TextTrail* trail,
               Transcript* transcripts) {
  SearchScores scores;
  CTC_RETURN_IF_ERROR(
      LoadStream(stream, scorer, options.beam_width, &scores, trail));
  if (const double offset = scores.offset.value(); !std::isfinite(offset)) {
    std::fill_n(transcripts, options.top_paths,
                Transcript{{}, {}, {}, offset, offset, offset});
    return {};
  }
  std::unordered_set<std::string_view> texts;
  for (const Ending& ending : RankEndings(scorer, scores, *trail, final)) {
    const bool refused = ending.score == kImpossible;
    if (refused && !texts.empty()) break;
    Transcript transcript = {
        {}, {}, {}, ending.score, ending.acoustic_score, ending.lm_score};
    const TextMark& mark = trail->marks()[ending.place];
    if (mark.BestPath().start >= 0 &&
        !trail->log().Trace(mark.LastToken(mark.BestPath()),
                            scorer.spellings().size(), &transcript.tokens)) {
      return DamagedStream();
    }
    // Input that stops within a word should not lose the words before it.
    if (refused) DropLastWord(scorer.spellings(), &transcript.tokens);
    transcript.words = GroupWords(transcript.tokens, scorer.spellings());
    transcript.text = JoinWords(transcript.words);
    if (texts.count(transcript.text)) continue;
    texts.insert((transcripts[texts.size()] = std::move(transcript)).text);
    if (static_cast<int64_t>(texts.size()) == options.top_paths) break;
  }
  return {};
}

}  // namespace

Status AdvanceStreams(const Emissions& emissions, const BeamOptions& options,
                      const TextScorer& scorer,
                      const std::vector<StreamView>& streams,
                      const ThreadPool& pool,
                      std::vector<StreamUpdate>* updates) {
  if (static_cast<size_t>(emissions.values.classes) !=
      scorer.spellings().size()) {
    return InvalidArgument("the logits have ", emissions.values.classes,
                           " classes, but the vocabulary has ",
                           scorer.spellings().size(), ", counting the blank");
  }
  CTC_RETURN_IF_ERROR(
      CheckBatchSize("the state", streams.size(), emissions.values.batch));
  return emissions.values.dtype == DType::kFloat64
             ? AdvanceRows<double>(emissions, options, scorer, streams, pool,
                                   updates)
             : AdvanceRows<float>(emissions, options, scorer, streams, pool,
                                  updates);
}

Status ReadStreams(const BeamOptions& options, const TextScorer& scorer,
                   int32_t blank, const std::vector<StreamView>& streams,
                   bool final, std::vector<Transcript>* transcripts) {
  transcripts->assign(streams.size() * options.top_paths, {});
  TextTrail trail(scorer, blank, options.top_paths);
  for (size_t row = 0; row < streams.size(); ++row) {
    CTC_RETURN_IF_ERROR(
        InRow(row, ReadRow(options, scorer, streams[row], final, &trail,
                           &(*transcripts)[row * options.top_paths])));
  }
  return {};
}

}  // namespace tf_ctc::cpu::v1
