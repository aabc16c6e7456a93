#include "cc/aligner/recording.h"

#include "cc/simd/frame_reader.h"

namespace tf_ctc::aligner {
namespace {

// A wildcard cannot start on a token that scores lower than this.
constexpr double kFaintestSpeech = -12;
constexpr size_t kContrastSamples = 15;

template <class T>
T Median(std::vector<T>* values) {
  const auto middle = values->begin() + values->size() / 2;
  std::nth_element(values->begin(), middle, values->end());
  return *middle;
}

}  // namespace

Recording::Recording(const FramesView& values, InputKind kind,
                     const TokenLetters& tokens, const cpu::ThreadPool& pool)
    : values_(values), pool_(pool) {
  if (values.dtype == DType::kFloat64) {
    ReadFrames<double>(kind, tokens);
  } else {
    ReadFrames<float>(kind, tokens);
  }
  if (has_bad_values_) return;
  FindTokens(tokens);
  MeasureContrast(tokens);
  FindDeepSilence();
}

template <class Real>
void Recording::ReadFrames(InputKind kind, const TokenLetters& tokens) {
  const Emissions row = {values_, {static_cast<int32_t>(values_.frames)}, 0};
  cpu::FrameReader<Real> reader(row, 0, kind);
  std::vector<int32_t> selected(values_.classes);
  frames_.reserve(values_.frames);
  for (int64_t t = 0; t < values_.frames; ++t) {
    pool_.ThrowIfStopped();
    const cpu::FrameSummary<Real>& summary = reader.Next();
    if (summary.PrefersNoClass(values_.classes)) {
      // Below an infinite peak, every token has the lowest score.
      frames_.push_back({INFINITY, false, 1, tokens.blank(), 0, -INFINITY});
      continue;
    }
    has_bad_values_ = !std::isfinite(summary.LogPeak());
    if (has_bad_values_) return;
    const auto [peak, best_class] = summary.peak;
    HeardFrame frame = {peak, summary.kind == InputKind::kProbs,
                        std::min(summary.PeakProbability(), 1.0f), best_class};
    Real pause = frame.is_probs ? 0 : -INFINITY, speech = pause;
    for (const int32_t c : tokens.pauses())
      pause = std::max(pause, summary.values[c]);
    frame.pause_score = std::max<double>(kLowestScore, frame.ScoreOf(pause));
    if (!tokens[best_class].is_speech) {
      const int32_t count = cpu::ActiveKernels().in<Real>().select_classes(
          summary.values, values_.classes,
          frame.is_probs ? peak * std::exp(kFaintestSpeech)
                         : peak + kFaintestSpeech,
          selected.data());
      for (int32_t i = 0; i < count; ++i) {
        if (tokens[selected[i]].is_speech)
          speech = std::max(speech, summary.values[selected[i]]);
      }
      frame.speech_score = frame.ScoreOf(speech);
    }
    frames_.push_back(frame);
  }
}

void Recording::FindTokens(const TokenLetters& tokens) {
  std::vector<int32_t> intervals;
  int32_t last_start = -1, word_letters = 0;
  bool follows_space = true;
  for (int32_t start = 0, end; start < size(); start = end) {
    for (end = start + 1; end < size() && !StartsToken(end);) ++end;
    const TokenLetters::Token& token = tokens[frames_[start].best_class];
    follows_space |= token.has_leading_space;
    if (!token.is_speech) continue;
    const bool is_unspaced =
        !token.letters.empty() && IsUnspacedScript(token.letters[0]);
    frames_[start].starts_word =
        follows_space || is_unspaced || word_letters >= kLongestHeardWord;
    if (frames_[start].starts_word) word_letters = 0;
    word_letters += token.letters.size();
    follows_space = token.has_trailing_space;
    for (int32_t t = start; t < end; ++t) {
      frames_[t].speech = 1.0f / (end - start);
      frames_[t].has_digit = token.has_digit;
    }
    if (last_start >= 0) intervals.push_back(start - last_start);
    last_start = start;
  }
  if (!intervals.empty()) frames_per_token_ = Median(&intervals);
}

// The median of a few speech tokens stands for a wrong one.
void Recording::MeasureContrast(const TokenLetters& tokens) {
  const std::vector<int32_t>& classes = tokens.speech();
  std::vector<double> samples;
  double sum = 0, count = 0;
  for (int32_t t = 0; t < size(); ++t) {
    if (frames_[t].speech == 0 || !StartsToken(t)) continue;
    const auto score = Scores(t);
    const size_t wanted = std::min(kContrastSamples, classes.size());
    samples.clear();
    for (size_t i = 0; i < wanted; ++i) {
      const int32_t c = classes[i * classes.size() / wanted];
      if (c != frames_[t].best_class) samples.push_back(score(c));
    }
    sum -= samples.empty() ? frames_[t].pause_score : Median(&samples);
    ++count;
  }
  if (count > 0) contrast_ = std::max(1.0, sum / count);
}

void Recording::FindDeepSilence() {
  const int64_t shallow = kShallowSilenceTokens * frames_per_token_;
  for (int64_t begin = 0, end; begin < size(); begin = end + 1) {
    for (end = begin;
         end < size() && frames_[end].speech_score < -contrast_ / 3;)
      ++end;
    for (int64_t t = begin + shallow; t < end - shallow; ++t)
      frames_[t].is_deep_silence = true;
  }
}

}  // namespace tf_ctc::aligner
