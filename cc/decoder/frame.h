// One frame of float32 or float64 values, as the text search reads it.
#ifndef CC_DECODER_FRAME_H_
#define CC_DECODER_FRAME_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/simd/kernels.h"

namespace tf_ctc::decoder {

// A score is the log of a class's probability over that of the frame's best, so
// it is never above 0. None is below `least_score`.
class Frame {
 public:
  template <class Real>
  Frame(const cpu::FrameSummary<Real>& summary, int32_t classes,
        double least_score)
      : least_score_(least_score),
        peak_(summary.peak),
        classes_(classes),
        is_probs_(summary.kind == InputKind::kProbs),
        peak_probability_(summary.PeakProbability()),
        most_other_odds_(summary.kind == InputKind::kLogProbs
                             ? 2
                             : summary.sum - (1 - kSumRounding)) {
    if constexpr (sizeof(Real) == 4) {
      narrow_ = summary.values;
    } else {
      wide_ = summary.values;
    }
  }

  int32_t best_class() const { return peak_.index; }

  // No other class is more probable than the best one times this. It comes from
  // the softmax sum, and often saves a call to Select.
  double most_other_odds() const { return most_other_odds_; }

  // The model's own number for a class. It rises with the score.
  double Value(int32_t c) const { return narrow_ ? narrow_[c] : wide_[c]; }

  // It is slightly below the value that has this score.
  double ValueAt(double score) const {
    return is_probs_
               ? peak_.value * std::exp(score - 1e-12)
               : peak_.value + score - 1e-12 * (std::abs(peak_.value) - score);
  }

  double Score(int32_t c) const {
    return std::max(least_score_, is_probs_ ? std::log(Value(c) / peak_.value)
                                            : Value(c) - peak_.value);
  }

  // The score, or kImpossible if it is below `floor`.
  double Score(int32_t c, double floor) const {
    const double score = Score(c);
    return score >= floor ? score : kImpossible;
  }

  // What turns a score into a log-probability.
  float LogPeakProbability() const {
    return std::log(std::clamp(peak_probability_, 1e-30f, 1.f));
  }

  float Probability(double score) const {
    return peak_probability_ *
           (score == 0 ? 1 : std::exp(static_cast<float>(score)));
  }

  // Lists the classes that score at least `floor`, and perhaps a few just
  // below, and returns their number.
  int32_t Select(double floor, int32_t* classes) const {
    const double cutoff = ValueAt(floor);
    const cpu::Kernels& kernels = cpu::ActiveKernels();
    return narrow_ ? kernels.float32.select_classes(narrow_, classes_, cutoff,
                                                    classes)
                   : kernels.float64.select_classes(wide_, classes_, cutoff,
                                                    classes);
  }

  // Sorts classes best first, keeps at most `count`, and returns their end.
  int32_t* KeepBest(int32_t* begin, int32_t* end, int64_t count) const {
    const auto better = [this](int32_t a, int32_t b) {
      return Value(a) != Value(b) ? Value(a) > Value(b) : a < b;
    };
    if (end - begin > count) {
      std::partial_sort(begin, begin + count, end, better);
      return begin + count;
    }
    std::sort(begin, end, better);
    return end;
  }

 private:
  static constexpr double kSumRounding = 1e-4;

  double least_score_;
  const float* narrow_ = nullptr;
  const double* wide_ = nullptr;
  cpu::FramePeak peak_;
  int32_t classes_;
  bool is_probs_;
  float peak_probability_;
  double most_other_odds_;
};

}  // namespace tf_ctc::decoder

#endif  // CC_DECODER_FRAME_H_
