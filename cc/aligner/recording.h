// One row of emissions, with what a greedy decoder hears in it. A frame that
// prefers no class counts as silence.
#ifndef CC_ALIGNER_RECORDING_H_
#define CC_ALIGNER_RECORDING_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cc/aligner/costs.h"
#include "cc/aligner/token_letters.h"
#include "cc/core/loss_problem.h"
#include "cc/cpu/parallel.h"

namespace tf_ctc::aligner {

// A score is the log of a class's probability over that of the frame's best, so
// it is never above 0.
struct HeardFrame {
  double ScoreOf(double value) const {
    return is_probs ? std::log(value / peak) : value - peak;
  }

  double peak;
  bool is_probs;
  float peak_probability;
  int32_t best_class;
  float pause_score = 0;   // That of the best pause.
  float speech_score = 0;  // That of the best speech token.
  // A heard token counts as 1, shared equally by its frames. Pauses count as 0.
  float speech = 0;
  bool starts_word = false;
  bool has_digit = false;        // Whether the best class has one.
  bool is_deep_silence = false;  // See costs.h.
};

class Recording {
 public:
  // `values` has one row.
  Recording(const FramesView& values, InputKind kind,
            const TokenLetters& tokens, const cpu::ThreadPool& pool = {});

  // Whether a frame has NaN or +inf. If so, ask nothing else.
  bool has_bad_values() const { return has_bad_values_; }

  int32_t size() const { return frames_.size(); }
  const HeardFrame& operator[](int32_t t) const { return frames_[t]; }
  bool StartsToken(int32_t t) const {
    return t == 0 || frames_[t].best_class != frames_[t - 1].best_class;
  }

  // Returns a function that gives each class's score in frame `t`. The search
  // asks for the same few classes in the next frames, so it prefetches them.
  auto Scores(int32_t t) const {
    pool_.ThrowIfStopped();
    return [frame = values_.at(0, t),
            later = values_.at(0, std::min(t + 3, size() - 1)),
            dtype = values_.dtype, heard = frames_[t]](int32_t c) {
      __builtin_prefetch(later + c * SizeOf(dtype));
      const double value = dtype == DType::kFloat32
                               ? reinterpret_cast<const float*>(frame)[c]
                               : LoadScalar(frame, dtype, c);
      return std::max<double>(heard.ScoreOf(value), kLowestScore);
    };
  }

  float Probability(int32_t t, float score) const {
    return std::min(1.0f, frames_[t].peak_probability * std::exp(score));
  }

  double contrast() const { return contrast_; }  // See costs.h.
  double frames_per_token() const { return frames_per_token_; }

 private:
  template <class Real>
  void ReadFrames(InputKind kind, const TokenLetters& tokens);
  void FindTokens(const TokenLetters& tokens);
  void MeasureContrast(const TokenLetters& tokens);
  void FindDeepSilence();

  const FramesView values_;
  const cpu::ThreadPool pool_;
  std::vector<HeardFrame> frames_;
  bool has_bad_values_ = false;
  double contrast_ = 10;
  double frames_per_token_ = 4;
};

}  // namespace tf_ctc::aligner

#endif  // CC_ALIGNER_RECORDING_H_
