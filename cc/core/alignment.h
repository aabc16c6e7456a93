// The results of forced alignment, and the part of it that devices share.
#ifndef CC_CORE_ALIGNMENT_H_
#define CC_CORE_ALIGNMENT_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "cc/core/views.h"

namespace tf_ctc {

// The last two are in the logits' accumulator type. A row without an alignment
// is -1 throughout, with confidences of 0.
struct AlignmentOutputs {
  int64_t width;     // L
  int32_t* path;     // [B, T]
  int32_t* start;    // [B, L]
  int32_t* end;      // [B, L]
  void* confidence;  // [B, L]
  void* log_prob;    // [B]
};

// Up to this size, a row keeps every choice of the search.
inline constexpr int64_t kChoiceBytes = 16 << 20;

// How many frames' choices, of two bits for each position, are kept at once.
// The others are made again from checkpoints of 16 bytes for each position. A
// path crosses at most one position in a frame, so only that many are repeated.
inline int64_t ChoiceFrames(int64_t frames, int64_t positions, int64_t budget) {
  const double cells = static_cast<double>(frames) * positions;
  if (cells / 4 <= budget) return std::max<int64_t>(frames, 1);
  return std::min<int64_t>(
      frames, std::max(std::cbrt(32 * cells), 4.0 * budget / positions));
}

// Walks the best path from its last frame to its first. At each state, the
// search has noted whether the path was there in the frame before. It stays on
// ties, which makes it the best path that is furthest along at every frame.
struct PathCursor {
  // `stays(position, on_label)` is about the frame that the cursor is in.
  template <class Stays>
  CTC_HOST_DEVICE void StepBack(const int32_t* labels, Stays stays) {
    if (stays(position, on_label)) return;
    if (on_label) {
      const bool repeat =
          position > 0 && labels[position] == labels[position - 1];
      on_label = !repeat && !stays(position, false);
      position -= on_label;
    } else {
      on_label = true;
      --position;
    }
  }

  int32_t position;
  bool on_label;  // Or on the blank before it.
};

}  // namespace tf_ctc

#endif  // CC_CORE_ALIGNMENT_H_
