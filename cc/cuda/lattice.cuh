// A batch's lattice in the workspace, and the frame-parallel kernels before and
// after its sweeps. Position u holds the blank before label u, and label u.
#ifndef CC_CUDA_LATTICE_CUH_
#define CC_CUDA_LATTICE_CUH_

#include <algorithm>

#include "cc/cuda/rows.cuh"
#include "cc/cuda/scaled.cuh"

namespace tf_ctc::cuda {

template <class Real>
struct alignas(16) Cell {
  union {
    Stored<Real> label;
    Real share;  // Takes the place of alpha's label, once that has been used.
  };
  Stored<Real> blank;
};

enum class Outcome : int32_t { kSolved, kInfeasible, kBad };

template <class Real>
struct Lattice {
  Lattice(const LossInputs& inputs, Saving saving, SavedState saved,
          Arena* arena)
      : rows(inputs, arena),
        // A row with more labels than frames never reaches the sweeps.
        positions(std::min<int64_t>(rows.width, rows.logits.frames) + 1),
        sweeps(saving == Saving::kNothing ? 1 : 2),
        derivative(saving == Saving::kForGradient &&
                   rows.options.input_kind == InputKind::kProbs),
        posteriors(static_cast<Real*>(saved.posteriors)),
        normalizers(static_cast<Real*>(saved.normalizers)) {
    const int64_t batch = rows.logits.batch, frames = rows.logits.frames;
    emissions = arena->Take<Scaled<Real>>(batch * frames * rows.slots);
    edges = arena->Take<Scaled<Real>>(batch * sweeps * 2 * (frames + 1));
    likelihoods = arena->Take<Scaled<Real>>(batch);
    outcomes = arena->Take<Outcome>(batch);
    if (saving == Saving::kNothing) {
      normalizers = arena->Take<Real>(batch * 2 * frames);
      return;
    }
    cells = arena->Take<Cell<Real>>(batch * frames * 2 * positions);
    first_in_slot = arena->Take<int32_t>(batch * rows.slots);
    next_in_slot = arena->Take<int32_t>(batch * rows.width);
  }

  // Alpha's cells; beta's follow, in mirror order.
  CTC_INLINE Cell<Real>* CellsAt(FramePlace at) const {
    return cells + (at.row * rows.logits.frames + at.frame) * 2 * positions;
  }

  Rows rows;
  int32_t positions;
  int32_t sweeps;
  bool derivative;  // Whether products leave out the frame's emission.
  Real* posteriors;
  Real* normalizers;
  Scaled<Real>* emissions;  // [B, T, slots]
  Scaled<Real>* edges;      // What one tile of a sweep hands to the next.
  Scaled<Real>* likelihoods;
  Outcome* outcomes;
  Cell<Real>* cells = nullptr;
  // Each slot's positions as a list, which fixes the order of their sum.
  int32_t* first_in_slot = nullptr;
  int32_t* next_in_slot = nullptr;
  void* losses = nullptr;
};

// A warp for each frame.
template <class Element, class Real = RealOf<Element>>
__global__ void ReadEmissions(Lattice<Real> p) {
  const Rows& rows = p.rows;
  FramePlace at;
  if (!FindFrame(rows.logits, &at)) return;
  const Row row = rows.info[at.row];
  if (at.frame >= row.frames) return;
  const Element* values = FrameAt<Element>(rows.logits, at);
  const int32_t classes = rows.logits.classes;
  const bool probs = rows.options.input_kind == InputKind::kProbs;
  Real peak = -INFINITY;
  bool good = true;
#pragma unroll 8
  for (int32_t c = LaneIndex(); c < classes; c += kWarp) {
    const Real x = values[c];
    peak = x > peak ? x : peak;
    good &= x < INFINITY && !(probs && x < 0);
  }
  peak = probs ? 0 : WarpMax(peak);
  const Real sum = rows.options.input_kind == InputKind::kLogits
                       ? WarpSumOfExp(values, classes, peak)
                       : 1;
  good = __ballot_sync(kWholeWarp, good) == kWholeWarp;
  if (LaneIndex() == 0) {
    p.normalizers[rows.PeakAt(at)] = peak;
    p.normalizers[rows.PeakAt(at) + rows.logits.frames] = good ? sum : NAN;
  }
  for (int32_t slot = LaneIndex(); slot < rows.SlotsOf(row); slot += kWarp) {
    const Real x = values[rows.ClassIn(at.row, slot)];
    p.emissions[rows.SlotsAt(at) + slot] =
        probs ? Scaled<Real>::FromProbability(x)
              : Scaled<Real>::FromLog(x, peak);
  }
}

// A warp for each row.
template <class Element, class Real = RealOf<Element>>
__global__ void FinishLosses(Lattice<Real> p) {
  const Rows& rows = p.rows;
  const int64_t index = WarpIndex();
  if (index >= rows.logits.batch) return;
  const Row row = rows.info[index];
  const Real* peaks = p.normalizers + rows.PeakAt({index, 0});
  double logarithm = 0, product = 1;
  for (int32_t t = LaneIndex(); t < row.frames; t += kWarp) {
    if (rows.options.input_kind == InputKind::kLogProbs) logarithm -= peaks[t];
    product *= peaks[rows.logits.frames + t];
    if (product > 1e250) {
      logarithm += log(product);
      product = 1;
    }
  }
  const double normalizer = WarpSum(logarithm + log(product));
  if (LaneIndex() > 0) return;

  const Scaled<Real> likelihood = p.likelihoods[index];
  const OnInfeasible policy = rows.options.on_infeasible;
  Outcome outcome = Outcome::kSolved;
  double loss = normalizer - likelihood.exponent * kLn2 -
                log(double{likelihood.mantissa});
  if (rows.options.input_kind == InputKind::kLogits && loss < 0) loss = 0;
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

// A block for each row.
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

// A warp for each frame: equation 14 of Graves et al. (2006), summed by slot.
template <class Real>
__global__ void SavePosteriors(Lattice<Real> p) {
  const Rows& rows = p.rows;
  FramePlace at;
  if (!FindFrame(rows.logits, &at)) return;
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
  // Dividing by the frame's own total cancels the drift of both sweeps.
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
