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
// it. It reads the frame once, kPerLane values a lane at a time, and scales the
// sum so far whenever the peak rises.
template <class Element, int kPerLane, class Real>
CTC_INLINE Real NormalizeFrame(const Rows& rows, FramePlace at, InputKind kind,
                               Real* normalizers) {
  const Element* values = FrameAt<Element>(rows.logits, at) + LaneIndex();
  const bool probs = kind == InputKind::kProbs;
  Real peak = -INFINITY;
  double total = 0;
  bool good = true;
  for (int32_t left = rows.logits.classes; left > 0;
       left -= kPerLane * kWarp, values += kPerLane * kWarp) {
    Element given[kPerLane];
    const Element absent(probs ? 0 : -INFINITY);
#pragma unroll
    for (int i = 0; i < kPerLane; ++i)
      given[i] = i * kWarp < left - LaneIndex() ? values[i * kWarp] : absent;
    Real top = peak;
#pragma unroll
    for (const Real x : given) {
      top = x > top ? x : top;
      good &= x < INFINITY && !(probs && x < 0);
    }
    top = WarpMax(top);
    if (kind == InputKind::kLogits && top > -INFINITY) {
      Real partial = 0;
#pragma unroll
      for (const Real x : given) partial += Exp(x - top);
      total = total * Exp(peak - top) + partial;
    }
    peak = top;
  }
  if (probs) peak = 0;
  const Real sum = kind == InputKind::kLogits ? WarpSum(Real(total)) : 1;
  // The sum is 0 if all logits are -inf.
  good = !WarpAny(!good) && sum > 0;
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
  const int32_t frames = rows.info[row].frames;
  double logarithm = 0, product = 1;
  for (int64_t first = LaneIndex(); first < frames;
       first += kLoadsInFlight * kWarp) {
    Real own_peaks[kLoadsInFlight], sums[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int64_t t = first + i * kWarp;
      own_peaks[i] = t < frames && peak_sign != 0 ? peaks[t] : 0;
      sums[i] = t < frames ? peaks[rows.logits.frames + t] : 1;
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      logarithm += peak_sign * own_peaks[i];
      product *= sums[i];
    }
    // A sum is below 2^31, so the next round cannot overflow.
    if (product > 1e200) {
      logarithm += log(product);
      product = 1;
    }
  }
  return WarpSum(logarithm + log(product));
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_NORMALIZERS_CUH_
