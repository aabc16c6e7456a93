// Scratch buffers for converted frames.
#ifndef CC_CPU_MEMORY_H_
#define CC_CPU_MEMORY_H_

#include <cstdint>
#include <vector>

#include "cc/core/views.h"

namespace tf_ctc::cpu {

// Returns a buffer for converting `frames` frames to `Real`. It is empty if the
// input already has that type.
template <class Real>
std::vector<Real> FrameScratch(const FrameLayout& layout, int frames = 1) {
  return std::vector<Real>(
      layout.dtype == kDTypeOf<Real> ? 0 : frames * layout.classes);
}

}  // namespace tf_ctc::cpu

#endif  // CC_CPU_MEMORY_H_
