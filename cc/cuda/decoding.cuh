// What the greedy and beam decoders share: finding a frame's best class, and
// copying inputs and results between the host and the device.
#ifndef CC_CUDA_DECODING_CUH_
#define CC_CUDA_DECODING_CUH_

#include <vector>

#include "cc/core/arena.h"
#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/cuda/device.cuh"

namespace tf_ctc::cuda {

template <class Real>
struct alignas(2 * sizeof(Real)) Choice {
  // Ties go to the lowest index.
  CTC_INLINE bool Beats(Choice other) const {
    return value > other.value || (value == other.value && index < other.index);
  }

  Real value;
  int32_t index;
};

inline constexpr int32_t kNoClass = INT32_MAX;

// Returns a frame's best class. Its value is NaN if any of the frame's values
// is NaN. The whole warp must call this.
template <class Element, class Real = RealOf<Element>>
CTC_INLINE Choice<Real> WarpBest(const Element* values, int32_t classes) {
  Choice<Real> best = {-INFINITY, kNoClass};
  bool numbers = true;
#pragma unroll 4
  for (int32_t c = LaneIndex(); c < classes; c += kWarp) {
    const Choice<Real> choice = {Real(values[c]), c};
    numbers &= choice.value == choice.value;
    if (choice.Beats(best)) best = choice;
  }
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    const Choice<Real> other = {
        __shfl_xor_sync(kWholeWarp, best.value, distance),
        __shfl_xor_sync(kWholeWarp, best.index, distance)};
    if (other.Beats(best)) best = other;
  }
  if (WarpAny(!numbers)) best.value = NAN;
  return best;
}

// The hypotheses are contiguous in the workspace, so that one copy fetches
// them.
struct Transcripts {
  Transcripts(int64_t hypotheses, int64_t frame_count, Arena* arena)
      : count(hypotheses), frames(frame_count) {
    const int64_t before = arena->used();
    scores = arena->Take<double>(count);
    lengths = arena->Take<int32_t>(count);
    labels = arena->Take<int32_t>(count * frames);
    bytes = arena->used() - before;
  }

  Status Fetch(Stream stream, std::vector<Hypothesis>* results) const {
    std::vector<char> memory(bytes + kCacheLine);
    Arena arena({memory.data(), bytes + kCacheLine});
    const Transcripts host(count, frames, &arena);
    CTC_RETURN_IF_ERROR(CopyAndWait(host.scores, scores, bytes, stream));
    results->resize(count);
    for (int64_t i = 0; i < count; ++i) {
      const int32_t* first = host.labels + i * frames;
      (*results)[i] = {{first, first + host.lengths[i]}, host.scores[i]};
    }
    return {};
  }

  int64_t count, frames, bytes;
  double* scores;
  int32_t* lengths;
  int32_t* labels;
};

// The part of Emissions that kernels read.
struct DeviceEmissions {
  DeviceEmissions(const FrameLayout& layout, Arena* arena)
      : values{layout}, lengths(arena->Take<int32_t>(layout.batch)) {}

  Status Upload(const Emissions& emissions, Stream stream) {
    values = emissions.values;
    blank = emissions.blank;
    return Copy(lengths, emissions.lengths.data(),
                values.batch * sizeof(int32_t), stream);
  }

  // The beam search has no registers to spare for a frame order.
  template <class Element>
  CTC_INLINE const Element* Frame(int64_t row, int64_t frame) const {
    return reinterpret_cast<const Element*>(
        static_cast<const char*>(values.data) + values.PlainOffset(row, frame));
  }

  FramesView values;
  int32_t* lengths;
  int32_t blank = 0;
};

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_DECODING_CUH_
