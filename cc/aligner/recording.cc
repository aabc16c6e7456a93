#include "cc/aligner/recording.h"

#include "cc/simd/frame_reader.h"

namespace tf_ctc::cpu::transcript {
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

Recording::Recording(const FramesView& values, Normalize normalize,
                     const TokenLetters& tokens)
    : values_(values) {
  if (values.dtype == DType::kFloat64) {
    ReadFrames<double>(normalize, tokens);
  } else {
    ReadFrames<float>(normalize, tokens);
  }
  if (has_bad_values_) return;
  FindTokens(tokens);
  MeasureContrast(tokens);
}

template <class Real>
void Recording::ReadFrames(Normalize normalize, const TokenLetters& tokens) {
  const Emissions row = {values_, {static_cast<int32_t>(values_.frames)}, 0};
  const bool softmax = normalize == Normalize::kSoftmax;
  FrameReader<Real> reader(row, 0, softmax);
  std::vector<int32_t> selected(values_.classes);
  frames_.reserve(values_.frames);
  for (int64_t t = 0; t < values_.frames; ++t) {
    const auto& [values, peak, sum] = reader.Next();
    has_bad_values_ = !std::isfinite(peak.value);
    if (has_bad_values_) return;
    double pause = kLowestScore, speech = 0;
    for (const int32_t c : tokens.pauses())
      pause = std::max(pause, values[c] - peak.value);
    if (!tokens[peak.index].is_speech) {
      speech = -INFINITY;
      const int32_t count = ActiveKernels().in<Real>().select_classes(
          values, values_.classes, peak.value + kFaintestSpeech,
          selected.data());
      for (int32_t i = 0; i < count; ++i) {
        if (tokens[selected[i]].is_speech)
          speech = std::max(speech, values[selected[i]] - peak.value);
      }
    }
    const float probability = softmax ? 1 / sum : std::exp(peak.value);
    frames_.push_back({peak.value, std::min(probability, 1.0f), peak.index,
                       static_cast<float>(pause), static_cast<float>(speech)});
  }
}

void Recording::FindTokens(const TokenLetters& tokens) {
  std::vector<int32_t> intervals;
  int32_t last_start = -1;
  bool follows_space = true;
  for (int32_t start = 0, end; start < size(); start = end) {
    for (end = start + 1; end < size() && !StartsToken(end);) ++end;
    const TokenLetters::Token& token = tokens[frames_[start].best_class];
    follows_space |= token.has_leading_space;
    if (!token.is_speech) continue;
    const bool is_unspaced =
        !token.letters.empty() && IsUnspacedScript(token.letters[0]);
    frames_[start].starts_word = follows_space || is_unspaced;
    follows_space = token.has_trailing_space;
    for (int32_t t = start; t < end; ++t)
      frames_[t].speech = 1.0f / (end - start);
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

}  // namespace tf_ctc::cpu::transcript
