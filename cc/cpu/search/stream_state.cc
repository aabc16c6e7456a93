#include "cc/cpu/search/stream_state.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tf_ctc::cpu {
namespace {

// A state starts with "CTCBEAM" and a byte for the format's version, which
// covers every struct stored here.
constexpr uint64_t kMagic = 0x4d414542435443;
constexpr int kMagicBits = 56;
constexpr uint64_t kVersion = 2;

struct Header {
  uint64_t format;
  uint64_t checksum;  // Of all that follows it, up to the last prefix.
  uint64_t scorer;    // Fingerprints.
  uint64_t hotwords;
  uint64_t prefixes;
  uint64_t frames;
  uint64_t log_size;
  uint64_t log_size_after_compacting;
  ScoreOffset offset;
};

struct StoredPrefix {
  PrefixScores scores;
  TextMark mark;
};

static_assert(sizeof(Header) == 80 && sizeof(StoredPrefix) == 240);

uint64_t Checksum(std::string_view beam) { return HashBytes(beam.substr(16)); }

// Identifies the decoder that wrote a state. That is all that version 2
// changed: version 1 knew the vocabulary only by its size.
uint64_t Fingerprint(uint64_t version, const lm::TextScorer& scorer,
                     const TextTrail& trail) {
  if (version == 1) return scorer.tables_hash();
  return Mix(Mix(scorer.tables_hash(), scorer.spellings_hash()), trail.blank());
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

Status DamagedStream() {
  return InvalidArgument("the stream's state is damaged");
}

Status LoadStream(const StreamView& stream, const lm::TextScorer& scorer,
                  int64_t beam_width, SearchScores* scores, TextTrail* trail) {
  if (stream.beam.find_first_not_of('\0') == std::string_view::npos) {
    trail->Begin();
    *scores = {{{0, 0, kImpossible, trail->marks()[0].last}}, {}};
    return {};
  }
  if (stream.beam.size() < sizeof(Header)) return DamagedStream();
  const Header header = Span<Header>(stream.beam)[0];
  const Span<StoredPrefix> stored(stream.beam.substr(sizeof header));
  const uint64_t version = header.format >> kMagicBits;
  if (header.format != (kMagic | version << kMagicBits) || version == 0) {
    return DamagedStream();
  }
  if (version > kVersion) {
    return InvalidArgument(
        "the stream's state is stored in format ", version,
        ", and this release of tf_ctc_ops reads formats up to ", kVersion,
        "; upgrade tf_ctc_ops");
  }
  if (header.prefixes > stored.size() ||
      header.checksum !=
          Checksum(stream.beam.substr(
              0, sizeof header + header.prefixes * sizeof(StoredPrefix))) ||
      header.frames > kMaxAxis ||
      header.log_size > stream.history.size() / sizeof(PathEntry) ||
      header.log_size > (1u << 30) + (1u << 20) ||
      header.log_size_after_compacting >
          std::min<uint64_t>(header.log_size, 1u << 29)) {
    return DamagedStream();
  }
  if (header.scorer != Fingerprint(version, scorer, *trail) ||
      header.prefixes > static_cast<uint64_t>(beam_width)) {
    return InvalidArgument(
        "the stream's state is from a decoder with another vocabulary, "
        "language model, lexicon or beam width");
  }

  const int64_t classes = scorer.spellings().size();
  std::vector<StoredPrefix> prefixes(header.prefixes);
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
  trail->log().Reset(Span<PathEntry>(stream.history.substr(
                         0, header.log_size * sizeof(PathEntry))),
                     header.log_size_after_compacting);
  trail->Resume(marks, header.frames);
  return {};
}

StreamUpdate SaveStream(const lm::TextScorer& scorer,
                        const SearchScores& scores, TextTrail* trail) {
  const PathLog& log = trail->log();
  const Header header = {kMagic | kVersion << kMagicBits,
                         0,
                         Fingerprint(kVersion, scorer, *trail),
                         scorer.hotwords().fingerprint(),
                         scores.prefixes.size(),
                         static_cast<uint64_t>(trail->frames()),
                         static_cast<uint64_t>(log.size()),
                         static_cast<uint64_t>(log.size_after_compacting()),
                         scores.offset};
  std::string beam(BytesOf(&header, 1));
  beam.reserve(beam.size() + header.prefixes * sizeof(StoredPrefix));
  for (size_t i = 0; i < header.prefixes; ++i) {
    const StoredPrefix prefix = {scores.prefixes[i], trail->marks()[i]};
    beam += BytesOf(&prefix, 1);
  }
  SealStream(&beam);
  return {std::move(beam), log.inherited(), log.added()};
}

void SealStream(std::string* beam) {
  const uint64_t checksum = Checksum(*beam);
  std::memcpy(beam->data() + 8, &checksum, sizeof checksum);
}

}  // namespace tf_ctc::cpu
