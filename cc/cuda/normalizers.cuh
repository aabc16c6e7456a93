// Each frame's peak and sum, as in SavedState::normalizers.
#ifndef CC_CUDA_NORMALIZERS_CUH_
#define CC_CUDA_NORMALIZERS_CUH_

#include "cc/cuda/rows.cuh"

namespace tf_ctc::cuda {

// LossProblem::KindOf on the device. The whole warp must call it.
template <class Element>
CTC_INLINE InputKind KindOf(const Rows& rows, int64_t row) {
  if (rows.options.input_kind != InputKind::kAuto)
    return rows.options.input_kind;
  const int32_t frames = rows.GivenFrames(row), classes = rows.logits.classes;
  if (frames == 0) return InputKind::kLogits;
  // One load is nearly always enough to recognise logits.
  const RealOf<Element> probe =
      FrameAt<Element>(rows.logits, {row, 0})[Min(LaneIndex(), classes - 1)];
  if (WarpAny(!(probe >= 0 && probe <= float{1 + kSumTolerance})))
    return InputKind::kLogits;
#pragma unroll 1
  for (int i = 0; i < kSampledFrames; ++i) {
    const Element* values =
        FrameAt<Element>(rows.logits, {row, SampledFrame(i, frames)});
    float sum = 0;
#pragma unroll 8
    for (int32_t c = LaneIndex(); c < classes; c += kWarp) {
      const RealOf<Element> x = values[c];
      sum += x >= 0 ? float(x) : INFINITY;
    }
    if (!(fabsf(WarpSum(sum) - 1) <= float{kSumTolerance}))
      return InputKind::kLogits;
  }
  return InputKind::kProbs;
}

// Stores a frame's peak and sum, and returns the peak. The whole warp must call
// it.
template <class Element, class Real>
CTC_INLINE Real NormalizeFrame(const Rows& rows, FramePlace at, InputKind kind,
                               Real* normalizers) {
  const Element* values = FrameAt<Element>(rows.logits, at);
  const int32_t classes = rows.logits.classes;
  const bool probs = kind == InputKind::kProbs;
  Real peak = -INFINITY;
  bool good = true;
#pragma unroll 8
  for (int32_t c = LaneIndex(); c < classes; c += kWarp) {
    const Real x = values[c];
    peak = x > peak ? x : peak;
    good &= x < INFINITY && !(probs && x < 0);
  }
  peak = probs ? 0 : WarpMax(peak);
  const Real sum =
      kind == InputKind::kLogits ? WarpSumOfExp(values, classes, peak) : 1;
  good = !WarpAny(!good);
  if (LaneIndex() == 0) {
    normalizers[rows.PeakAt(at)] =
        probs && rows.options.input_kind == InputKind::kAuto ? INFINITY : peak;
    normalizers[rows.PeakAt(at) + rows.logits.frames] = good ? sum : NAN;
  }
  return peak;
}

// Returns the sum over a row's frames of log(sum) + `peak_sign` * peak, or NaN
// if the row has bad values. The whole warp must call it.
template <class Real>
CTC_INLINE double WarpLogNormalizer(const Rows& rows, int64_t row,
                                    const Real* normalizers, int peak_sign) {
  const Real* peaks = normalizers + rows.PeakAt({row, 0});
  double logarithm = 0, product = 1;
  for (int32_t t = LaneIndex(); t < rows.info[row].frames; t += kWarp) {
    if (peak_sign != 0) logarithm += peak_sign * peaks[t];
    product *= peaks[rows.logits.frames + t];
    if (product > 1e250) {
      logarithm += log(product);
      product = 1;
    }
  }
  return WarpSum(logarithm + log(product));
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_NORMALIZERS_CUH_
