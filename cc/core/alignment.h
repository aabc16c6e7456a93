// The results of forced alignment, and the parts of the Viterbi search that the
// CPU and the GPU share.
//
// The lattice's states are grouped in positions: position u holds label u and
// the blank before it. For each state and frame, the search records a one-bit
// choice: whether the best path into the state was already there in the frame
// before.
#ifndef CC_CORE_ALIGNMENT_H_
#define CC_CORE_ALIGNMENT_H_

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "cc/core/views.h"

namespace tf_ctc {

// `confidence` and `log_prob` are in the logits' accumulator type. For a row
// without an alignment, the path, starts and ends are -1 and the confidences 0.
struct AlignmentOutputs {
  int64_t width;     // L
  int32_t* path;     // [B, T]
  int32_t* start;    // [B, L]
  int32_t* end;      // [B, L]
  void* confidence;  // [B, L]
  void* log_prob;    // [B]
};

// A row keeps all of its choices in memory if they fit in this many bytes.
inline constexpr int64_t kChoiceBytes = 16 << 20;

// Returns how many frames' choices are kept at once, at two bits per position
// and frame. The choices of other frames are recomputed from checkpoints, which
// take 16 bytes per position. A path advances at most one position per frame,
// so recomputing n frames needs only about n positions. The cube root minimises
// the memory of choices and checkpoints together.
inline int64_t ChoiceFrames(int64_t frames, int64_t positions, int64_t budget) {
  const double cells = static_cast<double>(frames) * positions;
  if (cells / 4 <= budget) return std::max<int64_t>(frames, 1);
  return std::min<int64_t>(
      frames, std::max(std::cbrt(32 * cells), 4.0 * budget / positions));
}

// Walks the best path from its last frame to its first, following the choices.
// On a tie the cursor stays in its state, so of all best paths it finds the one
// that is furthest along at every frame.
struct PathCursor {
  // Moves to the previous frame. `stays(position, on_label)` returns that
  // state's choice in the frame that the cursor is leaving.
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
  bool on_label;  // If false, the cursor is on the position's blank.
};

}  // namespace tf_ctc

#endif  // CC_CORE_ALIGNMENT_H_
