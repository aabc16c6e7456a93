#include "cc/aligner/sentence_fit.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cc/core/hash.h"

namespace tf_ctc::aligner {
namespace {

constexpr int kRotations = 4;
// Other text is aligned in pieces of at most this many tokens, which keeps the
// time linear. It may also use the pauses of this many tokens on either side.
constexpr int64_t kPieceTokens = 40;
constexpr double kMarginTokens = 2;
// An unread passage says no more against the rest of its sentence than this
// many letters do.
constexpr int32_t kMostUnplacedLetters = 30;
// Nor does an interruption say more than this many of its tokens do.
constexpr double kMostExtraTokens = 3;
// A text that repeats itself, such as "no, no, no", fits its own rotations. So
// a wrong token is taken to cost at least this share of the contrast.
constexpr double kLeastShareOfContrast = 0.25;

// The least deficit with which the frames can emit the labels.
double Deficit(const Recording& recording, const int32_t* frames,
               const int32_t* frames_end, const std::vector<int32_t>& labels) {
  const size_t count = labels.size();
  // These are the best scores on a label, and in the pause after it, from 1 on.
  double on_label[kPieceTokens + 1], in_pause[kPieceTokens + 1];
  std::fill_n(on_label, count + 1, -INFINITY);
  std::fill_n(in_pause, count + 1, -INFINITY);
  in_pause[0] = 0;
  for (; frames < frames_end; ++frames) {
    const auto score_of = recording.Scores(*frames);
    const double pause = recording[*frames].pause_score;
    for (size_t u = count; u > 0; --u) {
      in_pause[u] = std::max(in_pause[u], on_label[u]) + pause;
      on_label[u] = std::max({on_label[u], on_label[u - 1], in_pause[u - 1]}) +
                    score_of(labels[u - 1]);
    }
    in_pause[0] += pause;
  }
  return -std::max(in_pause[count], on_label[count]);
}

class SentenceMeter {
 public:
  SentenceMeter(const Recording& recording, const TokenLetters& tokens,
                const Script& script, const std::vector<Step>& steps)
      : recording_(recording),
        tokens_(tokens),
        script_(script),
        steps_(steps) {}

  // Fills in the letters, the fit and the confidence. The sentence's words in
  // the script are those from `first_word` up to `end_word`.
  void Measure(int32_t first_word, int32_t end_word, SentenceFit* sentence) {
    ReadPath(sentence->start, sentence->end);
    if (labels_.empty()) return;
    int32_t placed = 0, unplaced = 0;
    for (const int32_t label : labels_)
      placed += LetterWeight(tokens_[label].letters);
    for (int32_t t = sentence->start, next = first_word; next < end_word; ++t) {
      const bool is_end = t == sentence->end;
      for (; next < (is_end ? end_word : steps_[t].first_word); ++next)
        unplaced += LetterWeight(script_.LettersOf(script_.words[next]));
      if (!is_end) next = std::max(next, steps_[t].end_word);
    }
    sentence->letters = placed + std::min(unplaced, kMostUnplacedLetters);
    double deficit = 0;
    for (const int32_t t : frames_) deficit -= steps_[t].score;
    const double chance = DeficitOfOtherText();
    sentence->fit = std::max(chance - deficit, 0.0) / (chance + 1) * placed /
                    std::max(sentence->letters, 1);
    const double wrong_token = std::max(
        chance / labels_.size(), kLeastShareOfContrast * recording_.contrast());
    if (HasItsNumbers(sentence->start, sentence->end))
      sentence->confidence = std::max(1 - WorstDeficit() / wrong_token, 0.0);
  }

 private:
  void ReadPath(int32_t start, int32_t end) {
    const auto is_free = [&](int32_t t) {
      return t >= 0 && t < recording_.size() && !steps_[t].emits_word() &&
             recording_[t].speech == 0;
    };
    const int32_t margin = kMarginTokens * recording_.frames_per_token();
    for (int32_t i = 0; i < margin && is_free(start - 1); ++i) --start;
    for (int32_t i = 0; i < margin && is_free(end); ++i) ++end;
    frames_.clear();
    labels_.clear();
    label_starts_.clear();
    double interrupting = 0;
    for (int32_t t = start; t < end; ++t) {
      const bool is_extra = steps_[t].state.is_extra();
      interrupting = is_extra ? interrupting + recording_[t].speech : 0;
      if (steps_[t].state.is_wildcard() || interrupting > kMostExtraTokens)
        continue;
      if (steps_[t].starts_token) {
        labels_.push_back(steps_[t].state.label);
        label_starts_.push_back(frames_.size());
      }
      frames_.push_back(t);
    }
    label_starts_.push_back(frames_.size());
    label_starts_[0] = 0;
  }

  // Where rotating changes too little, tokens that stay are replaced at random.
  std::vector<int32_t> OtherText(int rotation) const {
    const int64_t count = labels_.size();
    std::vector<int32_t> other = labels_;
    const int64_t shift =
        std::max<int64_t>(count * (rotation + 2) / (kRotations + 3), 1);
    std::rotate(other.begin(), other.end() - shift, other.end());
    if (count >= kRotations && other != labels_) return other;
    const std::vector<int32_t>& classes = tokens_.speech();
    for (int64_t u = 0; u < count; ++u) {
      if (other[u] == labels_[u])
        other[u] = classes[ScaleHash(Mix(Mix(0, rotation), u), classes.size())];
    }
    return other;
  }

  double DeficitOfOtherText() const {
    const int64_t count = labels_.size();
    const int64_t pieces = DivideUp(count, kPieceTokens);
    double sum = 0;
    for (int rotation = 0; rotation < kRotations; ++rotation) {
      const std::vector<int32_t> other = OtherText(rotation);
      for (int64_t piece = 0; piece < pieces; ++piece) {
        const int64_t first = piece * count / pieces;
        const int64_t end = (piece + 1) * count / pieces;
        sum += Deficit(recording_, frames_.data() + label_starts_[first],
                       frames_.data() + label_starts_[end],
                       {other.begin() + first, other.begin() + end});
      }
    }
    return sum / kRotations;
  }

  // The largest deficit for each token, in any word with the pauses after it.
  // A word counts half a token more, since its other letters tell a slip from
  // another word. Nothing does so for a digit, so that stands alone.
  double WorstDeficit() const {
    double worst = 0, deficit = 0, count = 1;
    int32_t word = -1;
    bool is_digit = false;
    for (const int32_t t : frames_) {
      const Step& step = steps_[t];
      if (step.starts_token) {
        const bool has_digit = tokens_[step.state.label].has_digit;
        if (step.first_word != word || is_digit || has_digit) {
          worst = std::max(worst, deficit / count);
          deficit = 0;
          count = has_digit ? 0 : 0.5;
        }
        word = step.first_word;
        is_digit = has_digit;
        ++count;
      }
      deficit -= step.score;
    }
    return std::max(worst, deficit / count);
  }

  // Whether the model wrote each number that it could have in digits, with its
  // points and commas in the right places. The search ignores those.
  bool HasItsNumbers(int32_t start, int32_t end) const {
    int32_t word = -1, digits = 0;
    bool heard_point = false;
    for (int32_t t = start; t < end; ++t) {
      const Step& step = steps_[t];
      if (!step.emits_word()) {
        heard_point |= tokens_[recording_[t].best_class].has_point;
        continue;
      }
      const ScriptWord& own = script_.words[step.first_word];
      if (!own.has_spelled_digits) continue;
      if (step.state.is_wildcard()) return false;
      if (!step.starts_token) continue;
      if (std::exchange(word, step.first_word) != word) digits = 0;
      const TokenLetters::Token& token = tokens_[step.state.label];
      // Where a token has both digits and a point, their order is not known.
      if (token.has_point) digits = kMostCheckedDigits;
      for (const char32_t letter : token.letters) {
        const bool is_checked = tokens_.has_points() && IsNumeral(letter) &&
                                digits > 0 && digits < kMostCheckedDigits;
        if (is_checked && (own.points >> digits & 1) != heard_point)
          return false;
        digits += IsNumeral(letter);
        heard_point = false;
      }
    }
    return true;
  }

  const Recording& recording_;
  const TokenLetters& tokens_;
  const Script& script_;
  const std::vector<Step>& steps_;
  // The sentence's frames that count, its tokens, and where
  // each token starts among those frames.
  std::vector<int32_t> frames_, labels_, label_starts_;
};

}  // namespace

std::vector<SentenceFit> MeasureFits(const Recording& recording,
                                     const TokenLetters& tokens,
                                     const Script& script,
                                     const std::vector<Step>& steps) {
  const std::vector<ScriptWord>& words = script.words;
  const int32_t count = words.size();
  SentenceMeter meter(recording, tokens, script, steps);
  std::vector<SentenceFit> fits;
  int32_t t = 0, rank = 0;
  for (int32_t first = 0, end = 0; first < count; first = end, ++rank) {
    while (end < count && words[end].sentence == words[first].sentence) ++end;
    SentenceFit fit = {words[first].sentence,
                       rank,
                       words[first].begin,
                       words[end - 1].end,
                       -1,
                       -1,
                       0,
                       0,
                       0};
    // Without spaces, one token may end a sentence and start the next.
    if (t > 0 && steps[t - 1].end_word > first) --t;
    for (; t < recording.size() && steps[t].first_word < end; ++t) {
      if (!steps[t].emits_word()) continue;
      if (fit.start < 0) fit.start = t;
      fit.end = t + 1;
    }
    if (fit.start < 0) continue;
    t = fit.end;
    meter.Measure(first, end, &fit);
    fits.push_back(fit);
  }
  return fits;
}

}  // namespace tf_ctc::aligner
