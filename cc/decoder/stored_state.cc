#include "cc/decoder/stored_state.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>
#include <utility>

#include "cc/decoder/hotword_matching.h"
#include "cc/decoder/migrations.h"

namespace tf_ctc::decoder {
namespace {

// After the StreamHeader comes a BodyStart, and then each prefix: a Prefix
// whose `node` counts its readings, a TextTail, and those readings.
static_assert(sizeof(Prefix) == 112);

struct BodyStart {
  uint64_t pattern;  // Its fingerprint, or 0.
  double log_peaks;
  Reading committed;
};

uint64_t PatternOf(const Scorer& scorer) {
  return scorer.pattern() ? scorer.pattern()->fingerprint() : 0;
}

uint64_t ChecksumOf(const ngram::NgramModel* model) {
  return model ? model->checksum() : 0;
}
uint64_t ChecksumOf(const Lexicon* lexicon) {
  return lexicon ? lexicon->checksum() : 0;
}

// It covers all that the numbers in a TextState refer to, except the hotwords.
uint64_t Fingerprint(const Scorer& scorer, int32_t blank) {
  const Guides& guides = scorer.guides();
  const uint64_t tables =
      Mix(Mix(ChecksumOf(guides.model), 0), ChecksumOf(guides.lexicon));
  return Mix(Mix(tables, scorer.tokens().fingerprint()),
             uint64_t(guides.unit) << 32 | blank);
}

// A score that is not a number would derail the sorting.
bool IsSound(const Prefix& prefix, int64_t classes) {
  const auto is_live = [](double score, const Path& path) {
    return score < 1e100 && path.score < 1e100 &&
           (score == kImpossible) == (path.score == kImpossible);
  };
  return std::abs(prefix.total) < 1e100 &&
         is_live(prefix.blank, prefix.to_blank) &&
         is_live(prefix.label, prefix.to_label) &&
         std::max(prefix.blank, prefix.label) > -1e100 && prefix.last >= 0 &&
         prefix.last < classes;
}

// The scorer can take any numbers but these.
bool IsSound(const TextState& text, const Scorer& scorer,
             bool has_same_hotwords) {
  const size_t model_nodes = scorer.guides().word_model
                                 ? scorer.guides().word_model->cores().size()
                                 : 1;
  return text.tail.mark_count <= TextTail::kMostMarks &&
         (!scorer.pattern() ||
          scorer.pattern()->Has(text.tail.pattern_position)) &&
         std::all_of(text.readings.begin(), text.readings.end(),
                     [&](const Reading& reading) {
                       return (!has_same_hotwords ||
                               reading.hotword_node <
                                   scorer.hotwords().automaton().size()) &&
                              (reading.word.model_node < model_nodes ||
                               reading.word.model_node == kAbsent);
                     });
}

// Traces at most `most` tokens back from the end of the prefix's best path.
bool TraceEnd(const SearchState& state, const Prefix& prefix, size_t classes,
              size_t most, std::vector<TimedToken>* tokens) {
  const Path& path = prefix.BestPath();
  return path.start < 0 || state.log.Trace(prefix.LastToken(path), classes,
                                           tokens, {}, nullptr, most);
}

bool Rematch(const Scorer& scorer, const SearchState& state,
             const Prefix& prefix, TextState* text) {
  // Silent tokens and repeated spaces take up some of these.
  const size_t most = 2 * scorer.hotwords().longest_phrase_bytes() + 8;
  std::vector<TimedToken> tokens;
  if (!TraceEnd(state, prefix, scorer.tokens().size(), most, &tokens))
    return false;
  std::string ending;
  for (const TimedToken& token : tokens)
    ending += scorer.tokens().spellings()[token.label];
  RematchHotwords(scorer.guides(), ending, /*is_whole=*/tokens.size() < most,
                  text);
  return true;
}

Status LatePattern() {
  return InvalidArgument(
      "a stream's pattern cannot change once it has read text; give it at the "
      "start, or after a forced commit");
}

Status ReadPrefixes(const StreamHeader& header, std::string_view bytes,
                    const Scorer& scorer, SearchState* state) {
  const bool has_same_hotwords =
      header.hotwords == scorer.hotwords().fingerprint();
  BodyStart start;
  if (!Take(&bytes, &start)) return DamagedStream();
  state->committed = start.committed;
  state->log_peaks = start.log_peaks;
  const bool has_same_pattern = start.pattern == PatternOf(scorer);
  if (!has_same_hotwords)
    state->committed.hotword_node = scorer.hotwords().Start();
  if (!IsSound({{}, {state->committed}}, scorer, true)) return DamagedStream();
  TextState text;
  while (!bytes.empty()) {
    Prefix prefix;
    if (!Take(&bytes, &prefix) || !Take(&bytes, &text.tail) ||
        prefix.node < 1 ||
        static_cast<size_t>(prefix.node) > bytes.size() / sizeof(Reading)) {
      return DamagedStream();
    }
    text.readings.resize(prefix.node);
    for (Reading& reading : text.readings) Take(&bytes, &reading);
    if (!has_same_pattern) {
      if (text.tail.text_hash != 0) return LatePattern();
      text.tail.pattern_position = Pattern::kStart;
      bytes = {};  // The other prefixes were chosen for the old pattern.
    }
    if (!IsSound(prefix, scorer.tokens().size()) ||
        !IsSound(text, scorer, has_same_hotwords) ||
        (!has_same_hotwords && !Rematch(scorer, *state, prefix, &text))) {
      return DamagedStream();
    }
    scorer.Rank(&text);
    if ((prefix.node = state->graph.Add(text)) == kRefused)
      return DamagedStream();
    state->prefixes.push_back(prefix);
  }
  return {};
}

// Scores each prefix anew from its tokens. Those that are now one prefix add
// up.
Status Rescore(const std::vector<Prefix>& stored, const Scorer& scorer,
               SearchState* state) {
  std::unordered_map<uint64_t, size_t> places;
  for (Prefix prefix : stored) {
    std::vector<TimedToken> tokens;
    if (!IsSound(prefix, scorer.tokens().size()) ||
        !TraceEnd(*state, prefix, scorer.tokens().size(), SIZE_MAX, &tokens)) {
      return DamagedStream();
    }
    TextState text = scorer.Continue(state->committed);
    for (const TimedToken& token : tokens) {
      prefix.parent_hash = text.tail.text_hash;
      scorer.Extend(token.label, &text);
    }
    if ((prefix.node = state->graph.Add(text)) == kRefused) continue;
    prefix.log_begun = prefix.parent_log_begun = prefix.total;
    const auto [entry, is_new] =
        places.try_emplace(Mix(state->graph[prefix.node].identity, prefix.last),
                           state->prefixes.size());
    if (is_new) {
      state->prefixes.push_back(prefix);
      continue;
    }
    Prefix& sum = state->prefixes[entry->second];
    for (const auto part : {&Prefix::blank, &Prefix::label, &Prefix::total}) {
      sum.*part = cpu::LogAdder::Get()(sum.*part, prefix.*part);
    }
    for (const auto path : {&Prefix::to_blank, &Prefix::to_label}) {
      if ((prefix.*path).score > (sum.*path).score) sum.*path = prefix.*path;
    }
  }
  return {};
}

// The tokens of committed words are gone, so those words keep their stored
// `lm_score` and bonuses, and the rest is scored anew.
Status MigrateFormat4(std::string_view body, const Scorer& scorer,
                      SearchState* state) {
  std::vector<Prefix> stored;
  ReadingOfFormat4 committed, best;
  CTC_RETURN_IF_ERROR(ReadFormat4(body, &stored, &committed, &best));
  Reading& start = state->committed;
  start.context = committed.context;
  if (stored.empty()) return {};
  std::vector<TimedToken> tokens;
  if (!IsSound(stored[0], scorer.tokens().size()) ||
      !TraceEnd(*state, stored[0], scorer.tokens().size(), SIZE_MAX, &tokens))
    return DamagedStream();
  TextState text = scorer.Continue(start);
  for (const TimedToken& token : tokens) scorer.Extend(token.label, &text);
  if (!text.readings.empty() && best.words > text.readings[0].words) {
    start.log_prob = best.log_prob - text.readings[0].log_prob;
    start.boost = best.boost - text.readings[0].boost;
    start.words = best.words - text.readings[0].words;
    start.boundary = Boundary::kSentence;
  }
  return Rescore(stored, scorer, state);
}

}  // namespace

void AddEmptyPrefix(const Scorer& scorer, int32_t blank, SearchState* state) {
  const Path path = {0, kNoEntry, -1, state->frames, 0};
  state->prefixes.push_back({0, kImpossible, 0, path, kNoPath, 0, blank,
                             state->graph.Add(scorer.Start()),
                             state->log_peaks});
}

Status LoadState(const StreamView& stream, const Scorer& scorer, int32_t blank,
                 int64_t beam_width, SearchState* state) {
  state->graph.Reset(scorer);
  state->prefixes.clear();
  state->committed = scorer.Start().readings[0];
  StreamHeader header = {};
  std::string_view body;
  if (!stream.is_new()) CTC_RETURN_IF_ERROR(OpenStream(stream, &header, &body));
  if (header.version() < kStreamVersion) {
    state->log.Reset(ReadOldHistory(header.LogOf(stream)));
  } else {
    state->log.Reset(Span<PathEntry>(header.LogOf(stream)),
                     header.log_size_after_compacting);
  }
  state->log_peaks = 0;
  state->offset = header.offset;
  state->frames = header.frames;
  if (stream.is_new()) {
    AddEmptyPrefix(scorer, blank, state);
    return {};
  }
  if (header.version() < kStreamVersion && scorer.pattern())
    return LatePattern();
  if (header.version() == 1) {
    std::vector<Prefix> stored;
    CTC_RETURN_IF_ERROR(
        ReadFormat1(header.decoder, body, scorer.guides(), &stored));
    CTC_RETURN_IF_ERROR(Rescore(stored, scorer, state));
  } else {
    if (header.version() < 4) return DamagedStream();
    if (header.decoder != Fingerprint(scorer, blank)) return ForeignStream();
    CTC_RETURN_IF_ERROR(header.version() == 4
                            ? MigrateFormat4(body, scorer, state)
                            : ReadPrefixes(header, body, scorer, state));
  }
  // A lexicon and a pattern may add prefixes to the width.
  const size_t most = beam_width + (scorer.guides().lexicon != nullptr) +
                      (scorer.pattern() ? MatchFront::kMostKept : 0);
  return state->prefixes.size() <= most ? Status() : ForeignStream();
}

StreamUpdate SaveState(const Scorer& scorer, int32_t blank,
                       const SearchState& state) {
  const BodyStart start = {PatternOf(scorer), state.log_peaks, state.committed};
  std::string body(BytesOf(&start, 1));
  for (Prefix prefix : state.prefixes) {
    const TextNode& text = state.graph[prefix.node];
    const Reading* const readings =
        state.graph.ReadingsOf(std::exchange(prefix.node, text.reading_count));
    body.append(BytesOf(&prefix, 1))
        .append(BytesOf(&text.tail, 1))
        .append(BytesOf(readings, text.reading_count));
  }
  StreamHeader header = {};
  header.decoder = Fingerprint(scorer, blank);
  header.hotwords = scorer.hotwords().fingerprint();
  header.size = body.size();
  header.frames = state.frames;
  header.offset = state.offset;
  return CloseStream(header, body, state.log);
}

}  // namespace tf_ctc::decoder
