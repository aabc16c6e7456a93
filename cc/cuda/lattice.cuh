// A batch's lattice in the workspace, and the kernels that run before and after
// its alpha and beta sweeps (sweep.cuh).
//
// Position u is a pair of states: the blank before label u, and label u. A
// segment is a run of consecutive frames. Alpha and beta are stored for one
// segment at a time, and a small lattice is a single segment.
#ifndef CC_CUDA_LATTICE_CUH_
#define CC_CUDA_LATTICE_CUH_

#include <algorithm>

#include "cc/cuda/loss.h"
#include "cc/cuda/normalizers.cuh"
#include "cc/cuda/rows.cuh"
#include "cc/cuda/scaled.cuh"

namespace tf_ctc::cuda {

template <class Real>
struct alignas(16) Cell {
  union {
    Stored<Real> label;
    Real share;  // The label's alpha * beta, which overwrites its alpha.
  };
  Stored<Real> blank;
};

enum class Outcome : int32_t { kSolved, kInfeasible, kBad };

template <class Real>
struct Lattice {
  Lattice(const LossInputs& inputs, Saving saving, SavedState saved,
          Tiers tiers, Arena* arena)
      : rows(inputs, arena),
        // A row with more labels than frames never reaches the sweeps.
        positions(std::min<int64_t>(rows.width, rows.logits.frames) + 1),
        sweeps(saving == Saving::kNothing ? 1 : 2),
        derivative(saving == Saving::kForGradient &&
                   rows.options.input_kind == InputKind::kProbs),
        posteriors(static_cast<Real*>(saved.posteriors)),
        normalizers(static_cast<Real*>(saved.normalizers)) {
    const int64_t batch = rows.logits.batch, frames = rows.logits.frames;
    segment_frames = std::max<int64_t>(frames, 1);
    emissions = arena->Take<Scaled<Real>>(batch * frames * rows.slots);
    edges = arena->Take<Scaled<Real>>(batch * sweeps * 2 * (frames + 1));
    likelihoods = arena->Take<Scaled<Real>>(batch);
    outcomes = arena->Take<Outcome>(batch);
    if (saving == Saving::kNothing) {
      normalizers = arena->Take<Real>(batch * 2 * frames);
      return;
    }
    const int64_t affordable =
        tiers.lattice_bytes / (2 * sizeof(Cell<Real>) * positions);
    const int64_t least_memory = std::sqrt(2.0 * frames) + 1;
    segment_frames =
        std::min<int64_t>(segment_frames, std::max(affordable, least_memory));
    segments = std::max<int64_t>(1, DivideUp(frames, segment_frames));
    checkpoints = arena->Take<Scaled<Real>>(
        segments > 1 ? batch * 2 * segments * 2 * positions : 0);
    cells = arena->Take<Cell<Real>>(batch * segment_frames * 2 * positions);
    first_in_slot = arena->Take<int32_t>(batch * rows.slots);
    next_in_slot = arena->Take<int32_t>(batch * rows.width);
  }

  // Returns a frame's alpha cells, one per position. Its beta cells follow, in
  // the order of the reversed labels.
  CTC_INLINE Cell<Real>* CellsAt(FramePlace at) const {
    return cells +
           ((at.row - segment) * segment_frames + at.frame) * 2 * positions;
  }

  Rows rows;
  int32_t positions;
  int32_t sweeps;
  int32_t segment_frames;
  int32_t segments = 1;
  // The segments that a launch works on, for alpha and for beta.
  int32_t segment = 0;
  int32_t mirror_segment = 0;
  // Whether alpha * beta leaves out the frame's emission, which gives the
  // derivative with respect to that emission in place of a posterior.
  bool derivative;
  Real* posteriors;
  Real* normalizers;
  Scaled<Real>* emissions;  // [B, T, slots]
  // For each frame, the last label state of one tile of positions, which the
  // next tile reads; see Tier in sweep.cuh.
  Scaled<Real>* edges;
  Scaled<Real>* likelihoods;
  Outcome* outcomes;
  Cell<Real>* cells = nullptr;  // The current segment's alpha and beta.
  // [B, sweeps, segments, positions, 2]: the states on entering a segment.
  Scaled<Real>* checkpoints = nullptr;
  // A linked list of each slot's positions, ended by -1. Summing in list order
  // makes the posteriors deterministic.
  int32_t* first_in_slot = nullptr;
  int32_t* next_in_slot = nullptr;
  void* losses = nullptr;
};

// Computes each frame's normalizers and its slots' emissions, with one warp per
// frame.
template <class Element, class Real = RealOf<Element>>
__global__ void ReadEmissions(Lattice<Real> p) {
  const Rows& rows = p.rows;
  FramePlace at;
  if (!FindFrame(rows.logits, &at)) return;
  const Row row = rows.info[at.row];
  if (at.frame >= row.frames) return;
  const Element* values = FrameAt<Element>(rows.logits, at);
  const bool probs = rows.options.input_kind == InputKind::kProbs;
  const Real peak = NormalizeFrame<Element>(rows, at, p.normalizers);
  for (int32_t slot = LaneIndex(); slot < rows.SlotsOf(row); slot += kWarp) {
    const Real x = values[rows.ClassIn(at.row, slot)];
    p.emissions[rows.SlotsAt(at) + slot] =
        probs ? Scaled<Real>::FromProbability(x)
              : Scaled<Real>::FromLog(x, peak);
  }
}

// Turns each row's likelihood into its loss and outcome, with one warp per row.
template <class Element, class Real = RealOf<Element>>
__global__ void FinishLosses(Lattice<Real> p) {
  const Rows& rows = p.rows;
  const int64_t index = WarpIndex();
  if (index >= rows.logits.batch) return;
  const Row row = rows.info[index];
  const double normalizer =
      WarpLogNormalizer(rows, index, p.normalizers,
                        -(rows.options.input_kind == InputKind::kLogProbs));
  if (LaneIndex() > 0) return;

  const Scaled<Real> likelihood = p.likelihoods[index];
  const OnInfeasible policy = rows.options.on_infeasible;
  Outcome outcome = Outcome::kSolved;
  double loss = normalizer - likelihood.exponent * kLn2 -
                log(double{likelihood.mantissa});
  // The sweep's delay factors use the exact T / 2, but the penalty is defined
  // with T / 2 rounded down. This corrects for an odd T.
  loss += rows.options.delay_penalty * row.labels * (row.frames % 2) / 2;
  if (IsNeverNegative(rows.options) && loss < 0) loss = 0;
  if (!row.valid || normalizer != normalizer ||
      (likelihood.IsZero() && IsError(policy, row.labels, row.frames))) {
    outcome = Outcome::kBad;
    loss = NAN;
  } else if (likelihood.IsZero()) {
    outcome = Outcome::kInfeasible;
    loss = CostsZero(policy) ? 0 : INFINITY;
  }
  p.outcomes[index] = outcome;
  if (p.losses) static_cast<Element*>(p.losses)[index] = Element(Real(loss));
}

// Builds `first_in_slot` and `next_in_slot`, with one block per row.
template <class Real>
__global__ void ListSlots(Lattice<Real> p) {
  const Rows& rows = p.rows;
  const int64_t index = blockIdx.x;
  const Row row = rows.info[index];
  const int32_t* labels = rows.LabelsOf(index);
  const auto find = [&](int32_t c, int32_t from) {
    while (from < row.labels && labels[from] != c) ++from;
    return from < row.labels ? from : -1;
  };
  for (int32_t u = threadIdx.x; u < row.labels; u += blockDim.x) {
    p.next_in_slot[index * rows.width + u] = find(labels[u], u + 1);
  }
  for (int32_t slot = threadIdx.x; slot < rows.slots; slot += blockDim.x) {
    const int32_t first =
        slot < rows.SlotsOf(row) ? find(rows.ClassIn(index, slot), 0) : -1;
    const bool own = rows.slots_are_classes() || first == slot - 1;
    p.first_in_slot[index * rows.slots + slot] = own ? first : -1;
  }
}

// Sums alpha * beta by slot (equation 14 of Graves et al., 2006), with one warp
// per frame of the current segment.
template <class Real>
__global__ void SavePosteriors(Lattice<Real> p) {
  const Rows& rows = p.rows;
  FrameLayout segment = rows.logits;
  segment.frames = p.segment_frames;
  FramePlace at;
  if (!FindFrame(segment, &at)) return;
  at.frame += p.segment * segment.frames;
  if (at.frame >= rows.logits.frames) return;
  const Row row = rows.info[at.row];
  const Outcome outcome = p.outcomes[at.row];
  Real* saved = p.posteriors + rows.SlotsAt(at);
  if (at.frame >= row.frames || outcome != Outcome::kSolved) {
    for (int32_t slot = LaneIndex(); slot < rows.slots; slot += kWarp)
      saved[slot] = 0;
    if (LaneIndex() > 0) return;
    p.normalizers[rows.PeakAt(at)] = 0;
    p.normalizers[rows.PeakAt(at) + rows.logits.frames] =
        at.frame < row.frames && outcome == Outcome::kBad ? NAN : 0;
    return;
  }

  const Scaled<Real> likelihood = p.likelihoods[at.row];
  Cell<Real>* alpha = p.CellsAt(at);
  const Cell<Real>* beta = alpha + p.positions;
  Real blanks = 0, labels = 0;
  for (int32_t u = LaneIndex(); u <= row.labels; u += kWarp) {
    blanks += (alpha[u].blank.Get() * beta[row.labels - u].blank.Get())
                  .In(likelihood.exponent);
    if (u == row.labels) break;
    const Real share =
        (alpha[u].label.Get() * beta[row.labels - 1 - u].label.Get())
            .In(likelihood.exponent);
    labels += alpha[u].share = share;
  }
  __syncwarp();
  blanks = WarpSum(blanks);
  // Each frame's total equals the likelihood, apart from rounding. Dividing by
  // the total cancels the rounding error that the sweeps have built up.
  const Real total =
      p.derivative ? likelihood.mantissa : blanks + WarpSum(labels);

  const int32_t* next = p.next_in_slot + at.row * rows.width;
  const Real cap = DerivativeCap(rows.logits.dtype);
  for (int32_t slot = LaneIndex(); slot < rows.slots; slot += kWarp) {
    Real sum = slot == rows.blank_slot() ? blanks : 0;
    for (int32_t u = p.first_in_slot[at.row * rows.slots + slot]; u >= 0;
         u = next[u]) {
      sum += alpha[u].share;
    }
    sum /= total;
    saved[slot] =
        sum > cap && p.emissions[rows.SlotsAt(at) + slot].IsZero() ? cap : sum;
  }
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_LATTICE_CUH_
