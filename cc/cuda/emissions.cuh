// The loss's first kernel, which prepares everything that the sweeps read.
#ifndef CC_CUDA_EMISSIONS_CUH_
#define CC_CUDA_EMISSIONS_CUH_

#include "cc/cuda/lattice.cuh"
#include "cc/cuda/normalizers.cuh"

namespace tf_ctc::cuda {

// Each row has a warp that packs its labels, and one for each padded frame.
template <class Real>
CTC_HOST_DEVICE FrameLayout EmissionWarps(const Lattice<Real>& p) {
  FrameLayout warps = p.rows.logits;
  warps.batch = p.group_rows;
  warps.frames = 1 + p.padded_frames();
  return warps;
}

// Stores each frame's normalizers and emissions. The labels are packed at the
// same time, so the emissions go by the given labels; see Rows::EmissionSlot.
template <class Element, int kPerLane, class Real = RealOf<Element>>
__global__ void ReadEmissions(Lattice<Real> p) {
  EmptyMailboxes(p);
  const Rows& rows = p.rows;
  FramePlace warp;
  if (!FindFrame(EmissionWarps(p), &warp)) return;
  const FramePlace at = {p.first_row + warp.row, warp.frame - 1};
  const InputKind kind = KindOf<Element>(rows, at.row);
  if (at.frame < 0) {
    if (LaneIndex() == 0) p.kinds[warp.row] = kind;
    return PackRow(rows, at.row);
  }
  const int32_t frames = rows.GivenFrames(at.row);
  Emission<Real>* emissions = p.EmissionsAt(warp.row, at.frame);
  uint8_t& flag = p.is_extreme[warp.row * p.padded_frames() + at.frame];
  if (at.frame >= frames) {
    if (at.frame / kChunk >= ChunksOf(frames)) return;
    if (LaneIndex() == 0) flag = false;
    for (int32_t slot = LaneIndex(); slot < rows.slots; slot += kWarp) {
      emissions[slot] = slot == rows.blank_slot() ? Emission<Real>::One()
                                                  : Emission<Real>::Zero();
    }
    return;
  }
  const Element* values = FrameAt<Element>(rows.logits, at);
  const bool probs = kind == InputKind::kProbs;
  const Real peak =
      NormalizeFrame<Element, kPerLane>(rows, at, kind, p.normalizers);
  const int32_t slots =
      rows.slots_are_classes() ? rows.slots : rows.GivenColumns(at.row) + 1;
  // Only the general form computes derivatives.
  bool is_extreme = p.IsDerivative(kind);
  for (int32_t slot = LaneIndex(); slot < slots; slot += kWarp) {
    const int64_t c = rows.slots_are_classes() ? slot
                      : slot == 0 ? rows.blank
                                  : rows.GivenLabel(at.row, slot - 1);
    if (!rows.IsClass(c)) continue;
    const Real x = values[c];
    const General<Real> y =
        probs ? EmissionOfProbability(x) : EmissionOfLog(x, peak);
    is_extreme |=
        !y.IsZero() && Max(y.exponent, -y.exponent) > p.fast_emission_range;
    emissions[slot] = ToEmission(y);
  }
  is_extreme = WarpAny(is_extreme);
  if (LaneIndex() == 0) flag = is_extreme;
}

// Wide frames need many loads in flight to fill the bus. Narrow ones need many
// warps at once, and so few registers.
template <class Element, class Real>
Status LaunchEmissions(const Lattice<Real>& p, Stream stream) {
  constexpr int kFew = 4, kMany = 128 / sizeof(Real);
  const bool is_wide = p.rows.logits.classes > 2 * kFew * kWarp;
  const FrameLayout warps = EmissionWarps(p);
  return LaunchWarps(
      is_wide ? ReadEmissions<Element, kMany> : ReadEmissions<Element, kFew>,
      warps.batch * warps.frames, stream, p);
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_EMISSIONS_CUH_
