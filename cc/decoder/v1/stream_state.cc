#include "cc/decoder/v1/stream_state.h"

#include <algorithm>
#include <cmath>

namespace tf_ctc::cpu::v1 {
namespace {

uint64_t FingerprintOf(uint64_t version, const TextScorer& scorer,
                       const TextTrail& trail) {
  return Fingerprint(version, scorer.tables_hash(), scorer.spellings_hash(),
                     trail.blank());
}

// A NaN among the scores would derail the sorting.
bool IsSound(const StoredPrefix& prefix, int64_t classes) {
  const auto moderate = [](double x) { return std::abs(x) < 1e100; };
  const auto& [scores, mark] = prefix;
  return moderate(scores.total) && moderate(mark.bias) &&
         scores.blank < 1e100 && scores.label < 1e100 && scores.last >= 0 &&
         scores.last < classes && mark.last == scores.last;
}

}  // namespace

Status LoadStream(const StreamView& stream, const TextScorer& scorer,
                  int64_t beam_width, SearchScores* scores, TextTrail* trail) {
  if (stream.is_new()) {
    trail->Begin();
    *scores = {{{0, 0, kImpossible, trail->marks()[0].last}}, {}};
    return {};
  }
  StreamHeader header;
  std::string_view body;
  CTC_RETURN_IF_ERROR(OpenStream(stream, &header, &body));
  if (header.version() > kLastV1StreamVersion) {
    return InvalidArgument(
        "the stream's state is from a newer decoder than this one, which "
        "release 0.1.0 stored");
  }
  if (header.decoder != FingerprintOf(header.version(), scorer, *trail) ||
      header.size > static_cast<uint64_t>(beam_width)) {
    return ForeignStream();
  }

  const Span<StoredPrefix> stored(body);
  const int64_t classes = scorer.spellings().size();
  std::vector<StoredPrefix> prefixes(stored.size());
  for (size_t i = 0; i < prefixes.size(); ++i) {
    auto& [prefix, mark] = prefixes[i] = stored[i];
    if (header.hotwords != scorer.hotwords().fingerprint()) {
      scorer.ForgetUnfinishedHotwords(&mark.text);
    }
    if (mark.text.hotword_node >= scorer.hotwords().size()) {
      return DamagedStream();
    }
    const double old_bias = mark.bias;
    trail->Rate(&mark);
    for (double* score : {&prefix.total, &prefix.blank, &prefix.label}) {
      *score += mark.bias - old_bias;
    }
    if (!IsSound(prefixes[i], classes)) return DamagedStream();
  }
  const auto better = [](const StoredPrefix& a, const StoredPrefix& b) {
    return a.scores.total > b.scores.total;
  };
  if (!std::is_sorted(prefixes.begin(), prefixes.end(), better)) {
    std::stable_sort(prefixes.begin(), prefixes.end(), better);
  }

  std::vector<TextMark> marks;
  marks.reserve(prefixes.size());
  *scores = {{}, header.offset};
  for (const StoredPrefix& prefix : prefixes) {
    scores->prefixes.push_back(prefix.scores);
    marks.push_back(prefix.mark);
  }
  trail->log().Reset(header.LogOf(stream), header.log_size_after_compacting);
  trail->Resume(marks, header.frames);
  return {};
}

StreamUpdate SaveStream(const TextScorer& scorer, const SearchScores& scores,
                        TextTrail* trail) {
  StreamHeader header = {};
  header.decoder = FingerprintOf(kLastV1StreamVersion, scorer, *trail);
  header.hotwords = scorer.hotwords().fingerprint();
  header.size = scores.prefixes.size();
  header.frames = trail->frames();
  header.offset = scores.offset;
  std::vector<StoredPrefix> prefixes;
  for (size_t i = 0; i < header.size; ++i)
    prefixes.push_back({scores.prefixes[i], trail->marks()[i]});
  return CloseStream(kLastV1StreamVersion, header, BytesOf(prefixes),
                     trail->log());
}

}  // namespace tf_ctc::cpu::v1
