// A beam's scores are relative to each frame's peak, its largest value. This
// accumulates the offset that turns them into log-probabilities.
#ifndef CC_LABELS_SCORE_OFFSET_H_
#define CC_LABELS_SCORE_OFFSET_H_

#include <cmath>
#include <limits>
#include <utility>

#include "cc/core/decoding.h"
#include "cc/simd/kernels.h"

namespace tf_ctc::cpu {

class ScoreOffset {
 public:
  // Adds a frame to the offset. Returns false if the frame's peak is not
  // finite, in which case the beam must skip the frame.
  template <class Real>
  bool Add(const FrameSummary<Real>& frame, Normalize normalize) {
    const double peak = frame.LogPeak();
    const bool as_given = normalize == Normalize::kNone;
    if (!std::isfinite(peak)) {
      log_part_ += as_given && peak < 0
                       ? peak
                       : std::numeric_limits<double>::quiet_NaN();
      return false;
    }
    if (as_given) log_part_ += peak;
    if (frame.kind == InputKind::kLogits) sums_ *= frame.sum;
    if (sums_ > 1e250) log_part_ -= std::log(std::exchange(sums_, 1));
    return true;
  }

  // NaN after a frame with bad values, and -inf after an impossible one.
  double value() const { return log_part_ - std::log(sums_); }

 private:
  double log_part_ = 0;
  // The product of the frames' softmax sums, which saves a logarithm per frame.
  double sums_ = 1;
};

}  // namespace tf_ctc::cpu

#endif  // CC_LABELS_SCORE_OFFSET_H_
