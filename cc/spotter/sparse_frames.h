// One row of emissions, reduced to the few likely classes of each frame.
#ifndef CC_SPOTTER_SPARSE_FRAMES_H_
#define CC_SPOTTER_SPARSE_FRAMES_H_

#include <cstdint>
#include <vector>

#include "cc/core/loss_problem.h"
#include "cc/cpu/parallel.h"
#include "cc/spotter/token_forms.h"

namespace tf_ctc::spotter {

// A frame that prefers no class, or that has bad values, counts as a blank. A
// run of frames that have nothing but the blank is kept as one.
struct SparseFrames {
  struct Likely {
    int32_t c;
    float probability;
  };

  struct Frame {
    int32_t time;
    uint32_t first;  // In `likely`. The next frame's is the end.
    // These sum the probabilities of the classes for which the field of
    // TokenForms::Token with this name holds.
    float blank, pause, starts_word_after, ends_word_before;
    // The probability that a word ends before the first token from here on.
    float word_ends;
    // Whether the best class starts a token here, and whether it is the blank.
    bool starts_token, is_silent;
  };

  // `values` has one row.
  SparseFrames(const FramesView& values, InputKind kind,
               const TokenForms& tokens, const cpu::ThreadPool& pool);

  std::vector<Frame>
      frames;  // One more, at which every word ends, closes them.
  std::vector<Likely> likely;  // Only classes with a core are listed.

 private:
  template <class Real>
  void Read(const FramesView& values, InputKind kind, const TokenForms& tokens,
            const cpu::ThreadPool& pool);
};

}  // namespace tf_ctc::spotter

#endif  // CC_SPOTTER_SPARSE_FRAMES_H_
