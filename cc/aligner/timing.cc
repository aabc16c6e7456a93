#include "cc/aligner/timing.h"

#include <algorithm>

namespace tf_ctc::aligner {
namespace {

constexpr size_t kMostMarks = 8;  // At either end of a word.
// A mark that comes more than the time of this many tokens late is not claimed.
constexpr double kMarkReach = 3;

class TimingReader {
 public:
  TimingReader(const Recording& recording, const TokenLetters& tokens,
               const WrittenText& text, const Graph& graph, const Path& path)
      : recording_(recording),
        tokens_(tokens),
        text_(text),
        graph_(graph),
        path_(path) {}

  Timings Read(const Script& script) {
    timings_.words.resize(text_.words.size());
    TimeWords(script);
    TimeExtras();
    ClaimPunctuation();
    for (const WrittenSentence& sentence : text_.sentences)
      timings_.sentences.push_back(TimeSentence(sentence));
    return std::move(timings_);
  }

 private:
  State StateAt(int32_t t) const { return graph_.states[path_.states[t]]; }

  // A wildcard's pauses belong to no token, as those inside any word do not.
  bool EmitsWord(int32_t t) const {
    const State state = StateAt(t);
    const bool enters = state.label == State::kFirstWildcard &&
                        (t == 0 || path_.states[t - 1] != path_.states[t]);
    return state.is_token() || enters ||
           (state.is_wildcard() && recording_[t].speech > 0);
  }

  // The probability of what the path emits. Extra speech has none.
  float ProbabilityAt(int32_t t) const {
    const State state = StateAt(t);
    if (state.is_extra()) return 0;
    return recording_.Probability(
        t, state.is_token()      ? recording_.Scores(t)(state.label)
           : state.is_wildcard() ? recording_[t].speech_score
                                 : recording_[t].pause_score);
  }

  void TimeWords(const Script& script) {
    std::vector<int32_t> frames(text_.words.size());
    size_t first = 0;
    for (int32_t t = 0; t < recording_.size(); ++t) {
      if (!EmitsWord(t)) continue;
      const State state = StateAt(t);
      const int32_t end =
          state.from +
          (state.is_token() ? tokens_[state.label].letters.size() : 1);
      while (script.words[first].end <= state.from) ++first;
      // Without spaces, one token may spell several words.
      for (size_t w = first;
           w < script.words.size() && script.words[w].begin < end; ++w) {
        const int32_t index = script.words[w].index;
        Timing& word = timings_.words[index];
        if (!word.spoken()) word.start = t;
        word.end = t + 1;
        word.confidence +=
            (ProbabilityAt(t) - word.confidence) / ++frames[index];
      }
    }
  }

  void TimeExtras() {
    bool is_open = false;
    for (int32_t t = 0; t < recording_.size(); ++t) {
      is_open &= !EmitsWord(t);
      if (!StateAt(t).is_extra() || recording_[t].speech == 0) continue;
      if (!is_open) timings_.extras.push_back({t});
      timings_.extras.back().end = t + 1;
      is_open = true;
    }
  }

  // Walks from frame `t` in steps of `step`, over the pauses beside a word.
  // Adds to `timing` the frames in which the model wrote one of `marks`.
  void Claim(std::vector<uint32_t> marks, int32_t t, int32_t step,
             int32_t limit, Timing* timing) const {
    for (int32_t claimed = -1; t != limit && !EmitsWord(t); t += step) {
      const int32_t c = recording_[t].best_class;
      if (c != claimed) {
        const TokenLetters::Token& token = tokens_[c];
        claimed = -1;
        const bool is_far =
            timing->spoken() && std::max(timing->start - t, t - timing->end) >
                                    kMarkReach * recording_.frames_per_token();
        if (token.is_speech || marks.empty() || is_far) return;
        if (!token.mark) continue;
        const auto found = std::find(marks.begin(), marks.end(), token.mark);
        if (found == marks.end()) return;
        marks.erase(found);
        claimed = c;
      }
      if (!timing->spoken()) *timing = {t, t, recording_.Probability(t, 0)};
      timing->start = std::min(timing->start, t);
      timing->end = std::max(timing->end, t + 1);
    }
  }

  // The search treats punctuation as a pause. If the model writes a word's own
  // punctuation, it is part of the word's time, as it is for a decoder.
  void ClaimPunctuation() {
    int32_t taken = 0;  // Earlier words hold the frames before this.
    bool follows_spoken = true;
    for (size_t i = 0; i < text_.words.size(); ++i) {
      Timing& timing = timings_.words[i];
      if (text_.words[i].is_annotation() && !timing.spoken()) continue;
      const Chunk word(text_.words[i].spoken);
      const auto marks = [&](size_t begin, size_t end) {
        std::vector<uint32_t> codes;
        for (size_t k = begin; k < std::min(end, begin + kMostMarks); ++k)
          codes.push_back(PlainMark(word.letters[k].code));
        return codes;
      };
      const auto trailing = marks(word.core_end, word.letters.size());
      if (timing.spoken()) {
        if (timing.start > taken)
          Claim(marks(0, word.core_begin), timing.start - 1, -1, taken - 1,
                &timing);
        Claim(trailing, timing.end, 1, recording_.size(), &timing);
      } else if (word.core_end == 0 && follows_spoken) {
        Claim(trailing, taken, 1, recording_.size(), &timing);
      }
      follows_spoken = timing.spoken();
      taken = std::max(taken, timing.end);
    }
  }

  Timing TimeSentence(const WrittenSentence& sentence) const {
    Timing timing;
    bool is_whole = true;
    for (size_t i = sentence.first_word; i < sentence.end_word; ++i) {
      const Timing& word = timings_.words[i];
      if (!timing.spoken()) timing.start = word.start;
      timing.end = std::max(timing.end, word.end);
      // Annotations, punctuation and symbols need not be spoken.
      is_whole &= word.spoken() || text_.words[i].is_annotation() ||
                  tokens_.Fold(text_.words[i].spoken).empty();
    }
    if (is_whole)
      timing.confidence = LowestProbability(timing.start, timing.end);
    return timing;
  }

  // Looks at the frames in which either the path or the model has speech. It
  // returns 0 if they hold nothing but wildcards, which match any speech.
  float LowestProbability(int32_t begin, int32_t end) const {
    float lowest = 1;
    bool has_token = false;
    for (int32_t t = begin; t < end; ++t) {
      if (!EmitsWord(t) && recording_[t].speech == 0) continue;
      has_token |= StateAt(t).is_token();
      lowest = std::min(lowest, ProbabilityAt(t));
    }
    return has_token ? lowest : 0;
  }

  const Recording& recording_;
  const TokenLetters& tokens_;
  const WrittenText& text_;
  const Graph& graph_;
  const Path& path_;
  Timings timings_;
};

}  // namespace

Timings ReadTimings(const Recording& recording, const TokenLetters& tokens,
                    const WrittenText& text, const Script& script,
                    const Graph& graph, const Path& path) {
  return TimingReader(recording, tokens, text, graph, path).Read(script);
}

}  // namespace tf_ctc::aligner
