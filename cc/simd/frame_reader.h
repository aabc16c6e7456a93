// Hands a search the frames of one row, in order.
#ifndef CC_SIMD_FRAME_READER_H_
#define CC_SIMD_FRAME_READER_H_

#include <algorithm>
#include <array>
#include <vector>

#include "cc/core/emissions.h"
#include "cc/cpu/memory.h"
#include "cc/simd/kernels.h"

namespace tf_ctc::cpu {

// Small frames are summarised several at a time, so that the CPU can overlap
// their long dependency chains. The search's branches would prevent that if
// they came between the frames.
template <class Real>
class FrameReader {
 public:
  FrameReader(const Emissions& emissions, int64_t row, InputKind kind)
      : emissions_(emissions),
        row_(row),
        kind_(kind),
        group_(
            std::clamp<int64_t>(2048 / emissions.values.classes, 1, kMaxGroup)),
        scratch_(FrameScratch<Real>(emissions.values, group_)) {}

  // The result is valid until the next call.
  const FrameSummary<Real>& Next() {
    if (used_ == ready_) {
      first_ += ready_;
      ready_ = std::min(group_, emissions_.lengths[row_] - first_);
      used_ = 0;
      ActiveKernels().in<Real>().summarize_frames(
          emissions_, row_, first_, ready_, kind_, scratch_.data(),
          summaries_.data());
    }
    return summaries_[used_++];
  }

 private:
  static constexpr int kMaxGroup = 16;

  const Emissions& emissions_;
  const int64_t row_;
  const InputKind kind_;
  const int32_t group_;
  std::vector<Real> scratch_;
  std::array<FrameSummary<Real>, kMaxGroup> summaries_;
  int32_t first_ = 0;
  int32_t ready_ = 0;
  int32_t used_ = 0;
};

}  // namespace tf_ctc::cpu

#endif  // CC_SIMD_FRAME_READER_H_
