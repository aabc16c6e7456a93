// Writes the gradient, or the posteriors, in the logits' layout.
#ifndef CC_CUDA_GRADIENT_CUH_
#define CC_CUDA_GRADIENT_CUH_

#include "cc/cuda/rows.cuh"

namespace tf_ctc::cuda {

struct GradientParameters {
  Rows rows;
  ConstSavedState saved;
  const void* upstream;
  bool as_posteriors;
  void* output;
};

// Evaluates equation 16 of Graves et al. (2006), with one warp per frame. It
// reads the labels as they were given, and so needs no workspace.
template <class Element, class Real = RealOf<Element>>
__global__ void WriteGradient(GradientParameters p) {
  const Rows& rows = p.rows;
  FramePlace at;
  if (!FindFrame(rows.logits, &at)) return;
  const int32_t frames = rows.GivenFrames(at.row);
  const int32_t classes = rows.logits.classes;
  const Element* logits = FrameAt<Element>(rows.logits, at);
  Element* output = reinterpret_cast<Element*>(
      static_cast<char*>(p.output) + rows.logits.offset(at.row, at.frame));
  const Real* normalizers =
      static_cast<const Real*>(p.saved.normalizers) + rows.PeakAt(at);
  const Real peak = SoftmaxShift(rows.options, normalizers[0]);
  const Real sum = normalizers[rows.logits.frames];
  if (at.frame >= frames || sum == 0) {
    for (int32_t c = LaneIndex(); c < classes; c += kWarp)
      output[c] = Element(0.0f);
    return;
  }

  const int64_t place = UpstreamIndex(rows.options, at.row);
  Real weight = !p.upstream ? 1
                : rows.options.wide_losses
                    ? static_cast<const Real*>(p.upstream)[place]
                    : Real(static_cast<const Element*>(p.upstream)[place]);
  if (rows.options.norm_by_times) weight /= frames;
  if (rows.options.reduction == Reduction::kMean)
    weight /=
        RowDivisor(rows.options, rows.logits.batch, rows.GivenColumns(at.row));
  if (p.as_posteriors) weight = -1;
  const bool softmax = !p.as_posteriors && MayHaveSoftmax(rows.options);
  const Real softmax_weight =
      softmax ? weight / sum : 0 * sum;  // 0 * sum is NaN in a bad row.
  const auto base = [&](Real logit) {
    return softmax ? softmax_weight * Exp(logit - peak) : softmax_weight;
  };
  const Real* posteriors =
      static_cast<const Real*>(p.saved.posteriors) + rows.SlotsAt(at);
  const bool dense = rows.slots_are_classes();
  for (int32_t first = LaneIndex(); first < classes;
       first += kLoadsInFlight * kWarp) {
    Element given[kLoadsInFlight];
    Real shares[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int32_t c = first + i * kWarp;
      given[i] = softmax && c < classes ? logits[c] : Element(0.0f);
      shares[i] = dense && c < classes ? posteriors[c] : 0;
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int32_t c = first + i * kWarp;
      if (c >= classes) break;
      const Real value = base(given[i]);
      output[c] = Element(dense ? value - shares[i] * weight : value);
    }
  }
  if (dense) return;
  __syncwarp();
  // If several slots have the same class, only the first is nonzero, so no two
  // lanes write the same element. The slots of padding are 0 too.
  const auto subtract = [&](int32_t slot, int64_t c) {
    if (posteriors[slot] != 0 && rows.IsClass(c))
      output[c] = Element(base(logits[c]) - posteriors[slot] * weight);
  };
  if (LaneIndex() == 0) subtract(0, rows.blank);
  const int32_t columns = rows.GivenColumns(at.row);
  for (int32_t first = 0, slots = 1; first < columns; first += kWarp) {
    const int32_t column = first + LaneIndex();
    const bool keep = column < columns && !rows.IsCollapsed(at.row, column);
    const int32_t slot = PlaceAmongKept(keep, &slots);
    if (keep) subtract(slot, rows.GivenLabel(at.row, column));
  }
}

inline Status LaunchGradient(const GradientParameters& p, Stream stream) {
  const FrameLayout& layout = p.rows.logits;
  return WithElement(layout.dtype, [&](auto element) {
    return LaunchWarps(WriteGradient<decltype(element)>,
                       layout.batch * layout.frames, stream, p);
  });
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_GRADIENT_CUH_
