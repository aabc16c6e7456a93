#include "cc/decoder/stored_state.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "cc/decoder/hotword_matching.h"
#include "cc/decoder/migrations.h"
#include "cc/decoder/rebuilding.h"

namespace tf_ctc::decoder {
namespace {

// After the StreamHeader come a BodyStart and the StoredPrefixes.
//
// The rest of the body is a snapshot of the scorer's own state, which lets the
// search go on with the same bits and without reading the log. It has the
// committed Reading, and for each prefix a Snapshot and its readings. A release
// with another kTextStateVersion ignores it, and rebuilds the texts.
struct BodyStart {
  uint64_t log_checksum;
  uint64_t text_state_version;
  uint64_t pattern;
  double log_peaks;
  ngram::Context start;
  uint32_t prefixes;
};

static_assert(sizeof(BodyStart) == 72);

struct Snapshot {
  uint64_t parent_hash, readings;
  TextTail tail;
};

uint64_t PatternOf(const Scorer& scorer) {
  return scorer.pattern() ? scorer.pattern()->fingerprint() : 0;
}

// It covers all that a state's numbers refer to, except the hotwords and the
// pattern.
uint64_t Fingerprint(const Scorer& scorer, int32_t blank) {
  return Mix(scorer.fingerprint(),
             uint64_t(scorer.guides().unit) << 32 | blank);
}

// The scorer can take any numbers but these.
bool IsSound(const TextState& text, const Scorer& scorer) {
  const WordModel* const words = scorer.guides().word_model;
  const size_t model_nodes = words ? words->cores().size() : 1;
  const auto is_sound = [&](const Reading& reading) {
    const Reading::Word& word = reading.word;
    return reading.hotword_node < scorer.hotwords().automaton().size() &&
           (word.model_node < model_nodes || word.model_node == kAbsent);
  };
  return text.tail.mark_count <= TextTail::kMostMarks &&
         std::all_of(text.readings.begin(), text.readings.end(), is_sound);
}

Status Rematch(const Scorer& scorer, const SearchState& state,
               const Prefix& prefix, TextState* text) {
  // Silent tokens and repeated spaces take up some of these.
  const size_t most = 2 * scorer.hotwords().longest_phrase_bytes() + 8;
  std::vector<TimedToken> tokens;
  if (!state.TraceBest(prefix, scorer.tokens().size(), &tokens, most))
    return DamagedStream();
  std::string ending;
  for (const TimedToken& token : tokens)
    ending += scorer.tokens().spellings()[token.label];
  RematchHotwords(scorer.guides(), ending, /*is_whole=*/tokens.size() < most,
                  text);
  return {};
}

// Leaves the snapshot in `body`, or nothing if this release cannot use it.
Status ReadBody(const StreamHeader& header, const StreamView& view,
                std::string_view* body, StoredStream* stream, PathLog* log) {
  BodyStart start;
  if (!Take(body, &start) ||
      start.prefixes > body->size() / sizeof(StoredPrefix))
    return DamagedStream();
  *stream = {start.pattern, start.log_peaks, start.start,
             std::vector<StoredPrefix>(start.prefixes)};
  for (StoredPrefix& prefix : stream->prefixes) Take(body, &prefix);
  log->Reset(Span<PathEntry>(header.LogOf(view)),
             header.log_size_after_compacting, start.log_checksum);
  if (start.text_state_version != kTextStateVersion) *body = {};
  return {};
}

Status ReadSnapshot(std::string_view bytes, bool has_same_hotwords,
                    const Scorer& scorer, SearchState* state,
                    std::vector<Prefix>* prefixes,
                    std::vector<TextState>* texts) {
  if (!Take(&bytes, &state->committed)) return DamagedStream();
  if (!has_same_hotwords)
    state->committed.hotword_node = scorer.hotwords().Start();
  if (!IsSound({{}, {state->committed}}, scorer)) return DamagedStream();
  for (Prefix& prefix : *prefixes) {
    Snapshot snapshot;
    if (!Take(&bytes, &snapshot) || snapshot.readings == 0 ||
        snapshot.readings > bytes.size() / sizeof(Reading))
      return DamagedStream();
    prefix.parent_hash = snapshot.parent_hash;
    TextState& text = texts->emplace_back();
    text.tail = snapshot.tail;
    text.readings.resize(snapshot.readings);
    for (Reading& reading : text.readings) Take(&bytes, &reading);
    if (!has_same_hotwords)
      CTC_RETURN_IF_ERROR(Rematch(scorer, *state, prefix, &text));
    if (!IsSound(text, scorer)) return DamagedStream();
    scorer.Rank(&text);  // The weights may have changed.
  }
  return {};
}

// Rebuilt prefixes that are now the same add up.
void AddPrefixes(const std::vector<Prefix>& prefixes,
                 const std::vector<TextState>& texts, bool are_rebuilt,
                 SearchState* state) {
  std::unordered_map<uint64_t, size_t> places;
  for (size_t i = 0; i < texts.size(); ++i) {
    Prefix prefix = prefixes[i];
    if ((prefix.node = state->graph.Add(texts[i])) == kRefused) continue;
    const uint64_t key = Mix(state->graph[prefix.node].identity, prefix.last);
    if (!are_rebuilt || places.emplace(key, state->prefixes.size()).second) {
      state->prefixes.push_back(prefix);
      continue;
    }
    Prefix& sum = state->prefixes[places[key]];
    for (const auto part : {&Prefix::blank, &Prefix::label, &Prefix::total})
      sum.*part = cpu::LogAdder::Get()(sum.*part, prefix.*part);
    for (const auto path : {&Prefix::to_blank, &Prefix::to_label}) {
      if ((prefix.*path).score > (sum.*path).score) sum.*path = prefix.*path;
    }
  }
}

// A new pattern keeps only the best text, since the old one chose the others.
Status CheckPattern(uint64_t stored, const Scorer& scorer,
                    std::vector<TextState>* texts) {
  if (stored != PatternOf(scorer) && !texts->empty()) {
    texts->resize(1);
    if (texts->front().tail.text_hash != 0)
      return InvalidArgument(
          "a stream's pattern cannot change once it has read text; give it at "
          "the start, or after a forced commit");
    texts->front().tail.pattern_position = Pattern::kStart;
  }
  for (const TextState& text : *texts) {
    if (scorer.pattern() && !scorer.pattern()->Has(text.tail.pattern_position))
      return DamagedStream();
  }
  return {};
}

}  // namespace

void AddEmptyPrefix(const Scorer& scorer, int32_t blank, SearchState* state) {
  const Path path = {0, kNoEntry, -1, state->frames, 0};
  state->prefixes.push_back({0, kImpossible, 0, path, kNoPath, 0, blank,
                             state->graph.Add(scorer.Start()),
                             state->log_peaks});
}

Status LoadState(const StreamView& view, const Scorer& scorer, int32_t blank,
                 int64_t beam_width, SearchState* state) {
  state->graph.Reset(scorer);
  state->prefixes.clear();
  state->log.Reset({}, 0, 0);
  state->committed = scorer.Start().readings[0];
  StreamHeader header = {};
  std::string_view body;
  if (!view.is_new()) CTC_RETURN_IF_ERROR(OpenStream(view, &header, &body));
  state->log_peaks = 0;
  state->offset = header.offset;
  state->frames = header.frames;
  if (view.is_new()) {
    AddEmptyPrefix(scorer, blank, state);
    return {};
  }
  if (header.version() == 1 ? !FitsFormat1(header, scorer.guides())
                            : header.decoder != Fingerprint(scorer, blank))
    return ForeignStream();

  StoredStream stream;
  stream.start = state->committed.context;
  if (header.version() == kStreamVersion) {
    CTC_RETURN_IF_ERROR(ReadBody(header, view, &body, &stream, &state->log));
  } else {
    CTC_RETURN_IF_ERROR(
        MigrateStream(header, std::exchange(body, {}), &stream));
    state->log.Reset(MigrateLog(header, view));
  }
  state->log_peaks = stream.log_peaks;
  std::vector<Prefix> prefixes(stream.prefixes.size());
  for (size_t i = 0; i < prefixes.size(); ++i)
    CTC_RETURN_IF_ERROR(
        ToPrefix(stream.prefixes[i], scorer.tokens().size(), &prefixes[i]));
  std::vector<TextState> texts;
  const bool rebuilds = body.empty();
  const bool has_same_hotwords =
      header.hotwords == scorer.hotwords().fingerprint();
  CTC_RETURN_IF_ERROR(
      rebuilds ? RebuildTexts(stream, scorer, state, &prefixes, &texts)
               : ReadSnapshot(body, has_same_hotwords, scorer, state, &prefixes,
                              &texts));
  CTC_RETURN_IF_ERROR(CheckPattern(stream.pattern, scorer, &texts));
  AddPrefixes(prefixes, texts, rebuilds, state);
  // A lexicon and a pattern may add prefixes to the width.
  const size_t most = WidthUnder(scorer.pattern(), beam_width) +
                      (scorer.guides().lexicon != nullptr) +
                      (scorer.pattern() ? MatchFront::kMostKept : 0);
  return state->prefixes.size() <= most ? Status() : ForeignStream();
}

StreamUpdate SaveState(const Scorer& scorer, int32_t blank,
                       const SearchState& state) {
  const BodyStart start = {
      state.log.Checksum(),    kTextStateVersion,
      PatternOf(scorer),       state.log_peaks,
      state.committed.context, uint32_t(state.prefixes.size())};
  std::string body(BytesOf(&start, 1));
  for (const Prefix& prefix : state.prefixes) {
    const Reading& best = *state.graph.ReadingsOf(prefix.node);
    const StoredText text = {best.log_prob,
                             best.sums.modelled,
                             best.boost,
                             best.words,
                             best.unknown_words,
                             best.context,
                             state.graph[prefix.node].tail.pattern_position};
    const StoredPrefix stored = {prefix.blank,
                                 prefix.label,
                                 prefix.total,
                                 prefix.to_blank,
                                 prefix.to_label,
                                 prefix.log_begun,
                                 prefix.parent_log_begun,
                                 prefix.rival_odds,
                                 prefix.last,
                                 text};
    body.append(BytesOf(&stored, 1));
  }
  body.append(BytesOf(&state.committed, 1));
  for (const Prefix& prefix : state.prefixes) {
    const TextNode& text = state.graph[prefix.node];
    const Snapshot snapshot = {prefix.parent_hash, text.reading_count,
                               text.tail};
    body.append(BytesOf(&snapshot, 1))
        .append(
            BytesOf(state.graph.ReadingsOf(prefix.node), text.reading_count));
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
