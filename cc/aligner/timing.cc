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
               const WrittenText& text, const std::vector<Step>& steps)
      : recording_(recording), tokens_(tokens), text_(text), steps_(steps) {}

  Timings Read(const Script& script, const std::vector<SentenceFit>& fits) {
    timings_.words.resize(text_.words.size());
    TimeWords(script);
    TimeExtras();
    ClaimPunctuation();
    TimeTokens();
    for (const WrittenSentence& sentence : text_.sentences)
      timings_.sentences.push_back(TimeSentence(sentence));
    for (const SentenceFit& fit : fits) {
      if (IsWhole(text_.sentences[fit.sentence], fit))
        timings_.sentences[fit.sentence].confidence = fit.confidence;
    }
    return std::move(timings_);
  }

 private:
  void TimeWords(const Script& script) {
    std::vector<int32_t> frames(text_.words.size());
    for (int32_t t = 0; t < recording_.size(); ++t) {
      for (int32_t w = steps_[t].first_word; w < steps_[t].end_word; ++w) {
        const int32_t index = script.words[w].index;
        AddFrame(t, steps_[t].score, ++frames[index], &timings_.words[index]);
      }
    }
  }

  // The confidence is the mean over `frames`, which counts this one.
  void AddFrame(int32_t t, float score, int32_t frames, Timing* timing) const {
    if (!timing->spoken()) timing->start = t;
    timing->end = t + 1;
    timing->confidence +=
        (recording_.Probability(t, score) - timing->confidence) / frames;
  }

  // Where the path has a pause or a wildcard, a word has the punctuation or the
  // speech that the model wrote.
  void TimeTokens() {
    std::vector<PlacedToken>& timed = timings_.tokens;
    int32_t t = 0;
    for (const Timing& word : timings_.words) {
      for (t = std::max(t, word.start); t < word.end; ++t) {
        const Step& step = steps_[t];
        const bool is_own = step.state.is_token();
        const int32_t label =
            is_own ? step.state.label : recording_[t].best_class;
        const TokenLetters::Token& token = tokens_[label];
        if (!(token.is_speech ? step.emits_word() : token.mark != 0)) continue;
        if (timed.empty() || timed.back().end != t ||
            timed.back().label != label || step.starts_token)
          timed.push_back({{t, t, 0}, label});
        AddFrame(t, is_own ? step.score : 0, t + 1 - timed.back().start,
                 &timed.back());
      }
    }
  }

  void TimeExtras() {
    bool is_open = false;
    for (int32_t t = 0; t < recording_.size(); ++t) {
      is_open &= !steps_[t].emits_word();
      if (!IsExtra(t)) continue;
      if (!is_open) timings_.extras.push_back({t});
      timings_.extras.back().end = t + 1;
      is_open = true;
    }
  }

  bool IsExtra(int32_t t) const {
    return steps_[t].state.is_extra() && recording_[t].speech > 0;
  }

  // Walks from frame `t` in steps of `step`, over the pauses beside a word.
  // Adds to `timing` the frames in which the model wrote one of `marks`.
  void Claim(std::vector<uint32_t> marks, int32_t t, int32_t step,
             int32_t limit, Timing* timing) const {
    for (int32_t claimed = -1; t != limit && !steps_[t].emits_word();
         t += step) {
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
    for (size_t i = sentence.first_word; i < sentence.end_word; ++i) {
      const Timing& word = timings_.words[i];
      if (!timing.spoken()) timing.start = word.start;
      timing.end = std::max(timing.end, word.end);
    }
    return timing;
  }

  // Whether no word is missing, and no other speech interrupts.
  bool IsWhole(const WrittenSentence& sentence, const SentenceFit& fit) const {
    for (int32_t t = fit.start; t < fit.end; ++t) {
      if (IsExtra(t)) return false;
    }
    for (size_t i = sentence.first_word; i < sentence.end_word; ++i) {
      // Annotations, punctuation and symbols need not be spoken.
      if (!timings_.words[i].spoken() && !text_.words[i].is_annotation() &&
          !tokens_.Fold(text_.words[i].spoken).empty())
        return false;
    }
    return true;
  }

  const Recording& recording_;
  const TokenLetters& tokens_;
  const WrittenText& text_;
  const std::vector<Step>& steps_;
  Timings timings_;
};

}  // namespace

Timings ReadTimings(const Recording& recording, const TokenLetters& tokens,
                    const WrittenText& text, const Script& script,
                    const std::vector<Step>& steps,
                    const std::vector<SentenceFit>& fits) {
  return TimingReader(recording, tokens, text, steps).Read(script, fits);
}

}  // namespace tf_ctc::aligner
