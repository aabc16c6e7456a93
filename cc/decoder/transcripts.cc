#include "cc/decoder/transcripts.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <unordered_map>
#include <unordered_set>

namespace tf_ctc::decoder {
namespace {

// Many arcs lead to one text. This many are followed for each text wanted.
constexpr int64_t kTriesForEachText = 32;

// A commit waits for this many tokens at most, for agreement or for a space.
constexpr size_t kLongestWait = 128;

// The prefixes that end as one text.
struct Ending {
  // It is kImpossible if the lexicon or the pattern refuses the text.
  double score;
  double acoustic_score;
  double best_score;  // Of the one prefix whose tokens and times are reported.
  int32_t place;
  Reading reading;
  double total;  // The acoustic score without the offset.
};

bool IsGap(const Scorer& scorer, const TimedToken& token) {
  return scorer.tokens().spellings()[token.label].find_first_not_of(' ') ==
         std::string_view::npos;
}

// PathLog::Trace describes the arcs.
bool TraceVariant(const Scorer& scorer, const SearchState& state, int32_t place,
                  const std::vector<int32_t>& arcs_taken,
                  std::vector<TimedToken>* tokens,
                  std::vector<int32_t>* arcs_passed) {
  const Prefix& prefix = state.prefixes[place];
  const Path& path = prefix.BestPath();
  return path.start < 0 ||
         state.log.Trace(prefix.LastToken(path), scorer.tokens().size(), tokens,
                         arcs_taken, arcs_passed);
}

TextState Replay(const Scorer& scorer, const SearchState& state,
                 const std::vector<TimedToken>& tokens, WordTrace* trace) {
  TextState text = scorer.Continue(state.committed);
  for (const TimedToken& token : tokens)
    scorer.Extend(token.label, &text, trace);
  return text;
}

TimedWord WordOf(const Scorer& scorer, std::string_view text,
                 const std::vector<TimedToken>& tokens, size_t first,
                 size_t end) {
  TimedWord word;
  word.text = ToValidUtf8(text);
  word.start = tokens[end - 1].start;
  word.end = tokens[end - 1].end;
  word.first_token = first;
  word.end_token = end;
  for (size_t i = end; i-- > first;) {
    if (IsGap(scorer, tokens[i])) continue;
    word.start = tokens[i].start;
    word.frames += tokens[i].frames;
    word.probabilities += tokens[i].probabilities;
  }
  return word;
}

// The words of a pronouncing lexicon, up to an entry of the trace.
std::vector<TimedWord> TracedWords(const Scorer& scorer, const WordTrace& trace,
                                   int32_t last,
                                   const std::vector<TimedToken>& tokens) {
  std::vector<TimedWord> words;
  for (; last >= 0; last = trace.entries[last].previous) {
    const WordTrace::Entry& entry = trace.entries[last];
    std::vector<std::string_view> parts;
    ForEachWord<Lexicon::IsBetweenWords>(
        entry.word, [&](std::string_view part) { parts.push_back(part); });
    const size_t first =
        entry.previous < 0 ? 0 : trace.entries[entry.previous].end;
    size_t end = entry.end;
    // The words of a phrase share its tokens in proportion to their lengths.
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
      const size_t offset = part->data() - entry.word.data();
      const size_t begin = std::min<size_t>(
          first + ((entry.end - first) * offset) / entry.word.size(), end - 1);
      words.push_back(WordOf(scorer, *part, tokens, begin, end));
      end = std::max(begin, first + 1);
    }
  }
  std::reverse(words.begin(), words.end());
  return words;
}

// Sets the words and the text from the tokens. Input that stops inside an entry
// of the lexicon keeps the words before it.
void FillWords(const Scorer& scorer, const SearchState& state, bool final,
               bool is_refused, Transcript* transcript) {
  std::vector<TimedToken>& tokens = transcript->tokens;
  if (scorer.pronounces()) {
    WordTrace trace;
    TextState text = Replay(scorer, state, tokens, &trace);
    if (final && !is_refused) scorer.Finish(&text);
    const int32_t last =
        text.readings.empty() ? -1 : text.readings[0].last_word;
    transcript->words = TracedWords(scorer, trace, last, tokens);
  } else {
    transcript->words = GroupWords(tokens, scorer.tokens().spellings());
    if (is_refused && !transcript->words.empty()) {
      while (!tokens.empty() &&
             tokens.back().start >= transcript->words.back().start)
        tokens.pop_back();
      transcript->words = GroupWords(tokens, scorer.tokens().spellings());
    }
  }
  transcript->text = JoinWords(transcript->words);
}

// Best first. Refused texts come last, in the order of the beam.
Status RankEndings(const Scorer& scorer, const SearchState& state, bool final,
                   std::vector<Ending>* endings) {
  const cpu::LogAdder& log_add = cpu::LogAdder::Get();
  std::unordered_map<uint64_t, size_t> by_text;
  const double offset =
      std::isfinite(state.offset.value()) ? state.offset.value() : 0;
  for (size_t place = 0; place < state.prefixes.size(); ++place) {
    const Prefix& prefix = state.prefixes[place];
    TextState text = state.graph.StateOf(prefix.node);
    if (final) scorer.Finish(&text);
    const bool is_refused =
        text.readings.empty() || std::isnan(scorer.Bias(text.readings[0]));
    const Reading reading =
        is_refused ? *state.graph.ReadingsOf(prefix.node) : text.readings[0];
    const double acoustic = prefix.total + offset;
    const double score =
        is_refused ? kImpossible : acoustic + scorer.Bias(reading);
    uint64_t key = text.tail.text_hash;
    if (scorer.pronounces()) {
      Transcript words;
      if (!state.TraceBest(prefix, scorer.tokens().size(), &words.tokens))
        return DamagedStream();
      FillWords(scorer, state, final, is_refused, &words);
      key = HashBytes(words.text);
    }
    const Ending ending = {score,   acoustic,
                           score,   static_cast<int32_t>(place),
                           reading, prefix.total};
    const auto [entry, is_new] =
        by_text.try_emplace(key + is_refused, endings->size());
    if (is_new) {
      endings->push_back(ending);
      continue;
    }
    Ending& sum = (*endings)[entry->second];
    const Ending before =
        score > sum.best_score ? std::exchange(sum, ending) : ending;
    sum.score = log_add(sum.score, before.score);
    sum.acoustic_score = log_add(sum.acoustic_score, before.acoustic_score);
    sum.total = log_add(sum.total, before.total);
  }
  std::stable_sort(
      endings->begin(), endings->end(),
      [](const Ending& a, const Ending& b) { return a.score > b.score; });
  return {};
}

// Completes the evidence of a text's last word. Its doubt comes from how many
// of the other endings share that word. The text also claims that no further
// token follows. The log-probability of that counts against the last word,
// unless a space has ended the word. In that case it is returned, and otherwise
// 0 is.
float AddEvidenceOfEnd(const Scorer& scorer, const SearchState& state,
                       const std::vector<Ending>& endings, const Ending& ending,
                       std::vector<TimedToken>* tokens) {
  const auto tail_of = [&](const Ending& x) -> const TextTail& {
    return state.graph[state.prefixes[x.place].node].tail;
  };
  const float rest =
      ending.total + state.log_peaks - state.prefixes[ending.place].log_begun;
  if (tokens->empty()) return rest;
  float with = 0, without = 0;
  for (const Ending& other : endings) {
    if (other.score == kImpossible) break;
    (tail_of(other).HasRecentWord(tail_of(ending).recent_words[0]) ? with
                                                                   : without) +=
        std::exp(float(other.score - endings[0].score));
  }
  Evidence& last = tokens->back().evidence;
  last.doubt += DoubtOf(with, without);
  if (IsGap(scorer, tokens->back())) return rest;
  last.log_prob += rest;
  return 0;
}

// With a pronouncing lexicon, the separators are a word's own tokens already.
Rating RateWords(const Scorer& scorer, const std::vector<TimedWord>& words,
                 const std::vector<TimedToken>& tokens, float rest) {
  std::vector<WordFeatures> features;
  features.reserve(words.size());
  const auto adjoins = [&](size_t i) {
    return i < tokens.size() && !scorer.pronounces() &&
           IsGap(scorer, tokens[i]);
  };
  for (const TimedWord& word : words) {
    Evidence sum;
    for (size_t i = word.first_token - 1; adjoins(i); --i)
      sum.log_prob += tokens[i].evidence.log_prob;
    for (size_t i = word.first_token; i < word.end_token || adjoins(i); ++i) {
      sum.log_prob += tokens[i].evidence.log_prob;
      sum.doubt += tokens[i].evidence.doubt;
    }
    features.push_back(FeaturesOf(sum, scorer.model().Familiarity(word.text)));
  }
  // Without a word, nothing else accounts for the spaces.
  for (size_t i = 0; words.empty() && i < tokens.size(); ++i)
    rest += tokens[i].evidence.log_prob;
  return Rate(scorer.guides().calibration, std::move(features), rest);
}

// Two different texts cannot both be right. So the texts that rank above an
// alternative limit its confidence, and that of its words.
void LimitAlternative(const Transcript* earlier, size_t count,
                      Transcript* other) {
  const Transcript& best = earlier[0];
  float left = 1;
  for (size_t i = 0; i < count; ++i) left -= earlier[i].confidence.text;
  const Transcript& before = earlier[count - 1];
  float& text = other->confidence.text;
  text = std::min(
      {text, std::max(left, 0.f),
       before.confidence.text * std::exp(float(other->score - before.score))});
  size_t first = 0;
  for (size_t w = 0; w < other->words.size(); ++w) {
    const TimedWord& word = other->words[w];
    while (first < best.words.size() && best.words[first].end <= word.start)
      ++first;
    float rival = 0, same = -1;
    for (size_t i = first;
         i < best.words.size() && best.words[i].start < word.end; ++i) {
      float& slot = best.words[i].text == word.text ? same : rival;
      slot = std::max(slot, best.confidence.words[i]);
    }
    float& confidence = other->confidence.words[w];
    confidence = same >= 0 ? same : std::min(confidence, 1 - rival);
    text = std::min(text, confidence);
  }
}

// An ending's best path, with the other branch taken at some of its arcs.
struct Variant {
  bool operator<(const Variant& other) const {
    return score != other.score ? score < other.score : number > other.number;
  }

  double score, acoustic_score, lm_score;
  int64_t number;  // In the order of making, which breaks ties.
  const Ending* ending;
  std::vector<int32_t> arcs_taken;  // From the latest to the earliest.
};

// Counts the leading tokens that both of a prefix's paths share with `others`.
// A shared token has the same class, times and evidence. The last one counted
// needs only the same class, because it may still grow longer. A space needs
// the same evidence even then, since that counts towards the word before it.
Status CountShared(const Scorer& scorer, const SearchState& state,
                   const Prefix& prefix, const std::vector<TimedToken>& others,
                   size_t* shared) {
  *shared = others.size();
  for (const Path* path : {&prefix.to_blank, &prefix.to_label}) {
    if (path->score == kImpossible) continue;
    std::vector<TimedToken> tokens;
    if (path->start >= 0 && !state.log.Trace(prefix.LastToken(*path),
                                             scorer.tokens().size(), &tokens)) {
      return DamagedStream();
    }
    size_t count = 0;
    while (count < std::min(*shared, tokens.size()) &&
           others[count].label == tokens[count].label) {
      const TimedToken &a = others[count], &b = tokens[count];
      const bool has_same_evidence = a.evidence == b.evidence;
      if (!has_same_evidence && IsGap(scorer, a)) break;
      ++count;
      if (!has_same_evidence || a.start != b.start || a.end != b.end) break;
    }
    *shared = count;
  }
  return {};
}

// Lists the leading tokens that all prefixes share, which no further frame can
// change. The last of them may still grow longer. It also drops the prefixes
// that left the best one more than kLongestWait tokens ago.
Status AgreeOnTokens(const Scorer& scorer, SearchState* state,
                     std::vector<TimedToken>* agreed) {
  if (state->prefixes.empty()) return {};
  if (!state->TraceBest(state->prefixes[0], scorer.tokens().size(), agreed))
    return DamagedStream();
  size_t least = agreed->size(), kept = 0;
  for (const Prefix& prefix : state->prefixes) {
    size_t shared;
    CTC_RETURN_IF_ERROR(CountShared(scorer, *state, prefix, *agreed, &shared));
    if (kept > 0 && agreed->size() - shared > kLongestWait) continue;
    least = std::min(least, shared);
    state->prefixes[kept++] = prefix;
  }
  state->prefixes.resize(kept);
  agreed->resize(least);
  return {};
}

// The index of the last token that starts a word, or 0. In a script without
// spaces, and in an endless word, any whole character does.
size_t LastWordStart(const Scorer& scorer,
                     const std::vector<TimedToken>& tokens) {
  size_t last_character = 0;
  for (size_t i = tokens.size(); i-- > 1;) {
    const std::string_view spelling =
        scorer.tokens().spellings()[tokens[i].label];
    if (spelling.empty() || IsContinuationByte(spelling[0])) continue;
    const uint32_t code = FirstCharacter(spelling).code;
    if (IsCombining(code)) continue;
    if (code == ' ' || IsUnspacedScript(code)) return i;
    last_character = std::max(last_character, i);
  }
  return last_character > kLongestWait ? last_character : 0;
}

}  // namespace

Status ReadTranscripts(const Scorer& scorer, const SearchState& state,
                       bool final, int64_t count, Transcript* transcripts) {
  std::vector<Ending> endings;
  CTC_RETURN_IF_ERROR(RankEndings(scorer, state, final, &endings));
  std::priority_queue<Variant> variants;
  int64_t made = 0;
  for (const Ending& ending : endings) {
    variants.push({ending.score,
                   ending.acoustic_score,
                   ending.reading.log_prob,
                   made++,
                   &ending,
                   {}});
  }
  std::unordered_set<std::string_view> texts;
  for (int64_t tries = kTriesForEachText * count + endings.size();
       tries > 0 && !variants.empty(); --tries) {
    const Variant variant = variants.top();
    variants.pop();
    const bool is_refused = variant.score == kImpossible;
    if (is_refused && (!texts.empty() || scorer.pattern())) break;
    Transcript transcript = {
        {}, {}, {}, variant.score, variant.acoustic_score, variant.lm_score};
    if (const double offset = state.offset.value(); !std::isfinite(offset))
      transcript.score = transcript.acoustic_score = offset;
    std::vector<int32_t> arcs;
    if (!TraceVariant(scorer, state, variant.ending->place, variant.arcs_taken,
                      &transcript.tokens, &arcs)) {
      return DamagedStream();
    }
    const float rest = AddEvidenceOfEnd(scorer, state, endings, *variant.ending,
                                        &transcript.tokens);
    FillWords(scorer, state, final, is_refused, &transcript);
    transcript.confidence =
        RateWords(scorer, transcript.words, transcript.tokens, rest);
    transcript.trailing_blanks =
        state.frames -
        std::max(state.prefixes[variant.ending->place].BestPath().end, 0);
    if (is_refused) transcript.confidence.text = 0;
    // Nobody can say what a frame with bad values held.
    if (std::isnan(transcript.score)) transcript.confidence.text = NAN;
    if (!texts.count(transcript.text)) {
      if (!texts.empty())
        LimitAlternative(transcripts, texts.size(), &transcript);
      texts.insert((transcripts[texts.size()] = std::move(transcript)).text);
      if (static_cast<int64_t>(texts.size()) == count) break;
    }
    for (const int32_t entry : arcs) {
      const LatticeArc arc = state.log.ArcAt(entry);
      if (!(arc.score <= 0)) continue;
      Variant other = {variant.score + arc.score,
                       variant.acoustic_score + arc.acoustic_score,
                       variant.lm_score + arc.lm_score,
                       made++,
                       variant.ending,
                       variant.arcs_taken};
      other.arcs_taken.push_back(entry);
      variants.push(std::move(other));
    }
  }
  return {};
}

Status CommitAgreed(const Scorer& scorer, SearchState* state,
                    Transcript* done) {
  CTC_RETURN_IF_ERROR(
      ReadTranscripts(scorer, *state, /*final=*/false, 1, done));
  std::vector<TimedToken> tokens;
  CTC_RETURN_IF_ERROR(AgreeOnTokens(scorer, state, &tokens));
  const std::vector<TimedToken> agreed = tokens;
  if (scorer.pronounces()) {
    if (!tokens.empty()) tokens.pop_back();
    WordTrace trace;
    const TextState text = Replay(scorer, *state, tokens, &trace);
    int32_t shared = text.readings.empty() ? -1 : text.readings[0].last_word;
    for (const Reading& reading : text.readings) {
      for (int32_t other = reading.last_word; other != shared;) {
        int32_t& later = other > shared ? other : shared;
        later = trace.entries[later].previous;
      }
    }
    done->words = TracedWords(scorer, trace, shared, tokens);
    tokens.resize(shared < 0 ? 0 : trace.entries[shared].end);
    if (shared >= 0) state->committed = trace.entries[shared].reading;
  } else {
    // The token that starts the next word stays in the state.
    tokens.resize(LastWordStart(scorer, tokens));
    done->words = GroupWords(tokens, scorer.tokens().spellings());
  }
  done->text = JoinWords(done->words);
  done->confidence = RateWords(scorer, done->words, agreed, 0);
  done->tokens = std::move(tokens);
  state->log.ForgetFirstTokens(done->tokens.size(), LinksOf(&state->prefixes));
  return {};
}

Status CommitBest(const Scorer& scorer, SearchState* state, Transcript* done) {
  CTC_RETURN_IF_ERROR(ReadTranscripts(scorer, *state, /*final=*/true, 1, done));
  if (!std::isfinite(state->offset.value())) state->offset = {};
  if (state->prefixes.empty()) return {};
  std::vector<Ending> endings;
  CTC_RETURN_IF_ERROR(RankEndings(scorer, *state, /*final=*/true, &endings));
  state->committed = endings[0].reading;
  if (scorer.pronounces()) state->committed.owes_space = false;
  // The prefix keeps its token, so that one which spans the cut is not read
  // twice.
  Prefix best = state->prefixes[endings[0].place];
  for (Path* path : {&best.to_blank, &best.to_label})
    *path = {path->score, kNoEntry, -1, path->end, 0};
  best.parent_hash = Prefix::kNoParent;
  best.log_begun = best.total + state->log_peaks;
  best.node = state->graph.Add(scorer.Continue(state->committed));
  if (best.node == kRefused) return DamagedStream();
  state->prefixes = {best};
  state->log.Reset({}, 0, 0);
  return {};
}

}  // namespace tf_ctc::decoder
