// The loss's third kernel, which sums alpha * beta by slot (equation 14 of
// Graves et al., 2006).
//
// Each chunk has a warp, which computes its tiles again from their checkpoints
// and edges. That costs far less than storing every state. All sums have a
// fixed order, so the results are deterministic.
#ifndef CC_CUDA_POSTERIORS_CUH_
#define CC_CUDA_POSTERIORS_CUH_

#include "cc/cuda/recurrence.cuh"

namespace tf_ctc::cuda {

template <class Value, class Real>
struct PosteriorMemory {
  // A cell holds alpha before the frame's emission, until the shares of its two
  // states replace the mantissas. The extra column spreads a position's frames
  // over the banks.
  States<Value> cells[kChunk][kWarp + 1];
  Value edges[2][kChunk];
  Emission<Real> blanks[kChunk];
  // For each frame, the sum of the blanks' shares and that of the labels'.
  Real sums[2][kChunk];
};

template <class Value, class Real>
class ChunkPosteriors {
 public:
  // The first `frames` of the chunk are real, and `saved` holds zeros for them.
  CTC_INLINE ChunkPosteriors(const Lattice<Real>& p, int64_t member,
                             int32_t chunk, int frames, Real* saved)
      : p_(p),
        memory_(Shared<PosteriorMemory<Value, Real>>()),
        member_(member),
        chunk_(chunk),
        frames_(frames),
        saved_(saved),
        top_tile_(p.rows.info[p.first_row + member].labels / kWarp),
        likelihood_(p.verdicts[member].likelihood),
        is_derivative_(p.IsDerivative(p.kinds[member])) {}

  CTC_INLINE void Save() const {
    // The lower half of the warp sums blanks, and the upper half labels.
    const int half = LaneIndex() / kChunk, frame = LaneIndex() % kChunk;
    Real sum = 0;
    const TileRange tiles = TilesThatMatter();
    if (half == 0) {
      memory_.blanks[frame] =
          p_.EmissionsAt(member_, FirstFrame() + frame)[p_.rows.blank_slot()];
    }
    for (int32_t tile = tiles.first; tile <= tiles.last; ++tile) {
      FindShares(tile);
      __syncwarp();
      Real tile_sum = 0;
#pragma unroll 8
      for (int lane = 0; lane < kWarp; ++lane) {
        const States<Value>& cell = memory_.cells[frame][lane];
        tile_sum += (half ? cell.label : cell.blank).mantissa;
      }
      sum += tile_sum;
      AddToSlots(tile);
    }
    memory_.sums[half][frame] = sum;
    __syncwarp();
    Normalize();
  }

 private:
  struct TileRange {
    int32_t first, last;
  };

  CTC_INLINE int64_t FirstFrame() const {
    return (int64_t{p_.alpha_segment} * p_.segment_chunks + chunk_) * kChunk;
  }

  // On a long row, nearly all the probability passes through a few tiles. In
  // the chunk's first frame, the exponents of alpha and beta bound a position's
  // posterior, and a path then climbs by at most one position a frame. The
  // paths through each position that is left out have less than 2^-55 of the
  // likelihood, which float32 cannot show beside the rest.
  CTC_INLINE TileRange TilesThatMatter() const {
    constexpr int kNegligibleExponent = -60;
    if (sizeof(Real) == 8 || IsDerivative() || top_tile_ == 0)
      return {0, top_tile_};
    if (FirstFrame() == 0) return {0, 0};
    const States<Value>* alpha =
        p_.template Checkpoint<Value>(member_, kAlpha, chunk_);
    // Beta leaves this chunk as it enters the one before.
    const States<Value>* beta =
        chunk_ > 0 ? p_.template Checkpoint<Value>(member_, kBeta, chunk_ - 1)
                   : p_.template SegmentStart<Value>(member_, kBeta,
                                                     p_.alpha_segment - 1);
    const auto larger = [](States<Value> states) {
      return Max(states.blank.exponent, states.label.exponent);
    };
    int32_t lowest = INT32_MAX, highest = 0;
#pragma unroll 4
    for (int32_t tile = 0; tile <= top_tile_; ++tile) {
      const int32_t u = tile * kWarp + LaneIndex();
      const int64_t arrivals =
          Max(larger(alpha[u]), alpha[Max(u - 1, 0)].label.exponent);
      const bool matters = arrivals + larger(beta[u]) >
                           likelihood_.exponent + kNegligibleExponent;
      lowest = matters ? Min(lowest, u) : lowest;
      highest = matters ? u : highest;
    }
    return {-WarpMax(-lowest) / kWarp,
            Min((WarpMax(highest) + kChunk - 1) / kWarp, top_tile_)};
  }

  CTC_INLINE void FindShares(int32_t tile) const {
    const int32_t u = tile * kWarp + LaneIndex();
    const Position<Value, Real> position(p_, member_, u);
    Emission<Real> labels[kChunk];
    position.FetchLabelEmissions(FirstFrame() / kChunk, labels);
    const auto direction = static_cast<Direction>(LaneIndex() / kChunk);
    const int frame = LaneIndex() % kChunk;
    const int32_t border = direction == kAlpha ? tile - 1 : tile;
    const uint64_t* edges = border < 0 || border == top_tile_
                                ? nullptr
                                : p_.EdgesAbove(member_, direction, border);
    memory_.edges[direction][frame] =
        Edge<Value>::Read(edges, int64_t{chunk_} * kChunk + frame).Get();
    States<Value> alpha =
        p_.template Checkpoint<Value>(member_, kAlpha, chunk_)[u];
    States<Value> beta =
        p_.template Checkpoint<Value>(member_, kBeta, chunk_)[u];
    OrderWarpMemory();

#pragma unroll
    for (int i = 0; i < kChunk; ++i) {
      alpha = position.Arrivals(alpha, memory_.edges[kAlpha][i]);
      memory_.cells[i][LaneIndex()] = alpha;
      alpha = position.Emit(alpha, memory_.blanks[i], labels[i]);
    }
#pragma unroll
    for (int i = kChunk - 1; i >= 0; --i) {
      Value onward;
      const States<Value> departures =
          position.Departures(beta, memory_.edges[kBeta][i], &onward);
      beta = position.Emit(departures, memory_.blanks[i], labels[i]);
      const States<Value> rest =
          IsDerivative() ? position.Delayed(departures) : beta;
      States<Value>& cell = memory_.cells[i][LaneIndex()];
      cell.blank.mantissa = Share(cell.blank * rest.blank);
      cell.label.mantissa = Share(cell.label * rest.label);
    }
  }

  CTC_INLINE bool IsDerivative() const {
    return !Value::kIsFast && is_derivative_;
  }

  CTC_INLINE Real Share(Value product) const {
    return product.Normalized().In(likelihood_.exponent);
  }

  // The first of the tile's lanes with each slot adds up all of theirs.
  CTC_INLINE void AddToSlots(int32_t tile) const {
    const int32_t slot =
        p_.position_slots[(member_ * p_.tiles + tile) * kWarp + LaneIndex()];
    unsigned lanes = LanesWithSame(slot);
    if (slot < 0 || __ffs(lanes) - 1 != LaneIndex()) return;
    Real sums[kChunk];
    Load(slot, sums);
    for (; lanes; lanes &= lanes - 1) {
#pragma unroll
      for (int i = 0; i < kChunk; ++i)
        sums[i] += memory_.cells[i][__ffs(lanes) - 1].label.mantissa;
    }
    Store(slot, sums);
  }

  CTC_INLINE void Normalize() const {
    const Rows& rows = p_.rows;
    const Real cap = DerivativeCap(rows.logits.dtype);
    for (int32_t slot = LaneIndex(); slot < rows.slots; slot += kWarp) {
      Real sums[kChunk];
      Load(slot, sums);
#pragma unroll
      for (int i = 0; i < kChunk; ++i) {
        const Real blanks = memory_.sums[0][i];
        // Each frame's total equals the likelihood, apart from rounding.
        // Dividing by it cancels the error that the sweeps have built up.
        const Real total =
            IsDerivative() ? likelihood_.mantissa : blanks + memory_.sums[1][i];
        sums[i] = (slot == rows.blank_slot() ? blanks : sums[i]) / total;
        if (IsDerivative() && sums[i] > cap && HasZeroEmission(slot, i))
          sums[i] = cap;
      }
      Store(slot, sums);
    }
  }

  CTC_INLINE bool HasZeroEmission(int32_t slot, int frame) const {
    if (!p_.rows.slots_are_classes() && slot > 0)
      slot = p_.rows.EmissionSlot(p_.first_row + member_, slot - 1);
    return p_.EmissionsAt(member_, FirstFrame() + frame)[slot].IsZero();
  }

  // All of a slot's loads come before its stores, so that they overlap.
  CTC_INLINE void Load(int32_t slot, Real (&values)[kChunk]) const {
#pragma unroll
    for (int i = 0; i < kChunk; ++i)
      values[i] = i < frames_ ? saved_[int64_t{i} * p_.rows.slots + slot] : 0;
  }
  CTC_INLINE void Store(int32_t slot, const Real (&values)[kChunk]) const {
#pragma unroll
    for (int i = 0; i < kChunk; ++i) {
      if (i < frames_) saved_[int64_t{i} * p_.rows.slots + slot] = values[i];
    }
  }

  const Lattice<Real>& p_;
  PosteriorMemory<Value, Real>& memory_;
  const int64_t member_;
  const int32_t chunk_;  // In the current segment.
  const int frames_;
  Real* const saved_;
  const int32_t top_tile_;
  const General<Real> likelihood_;
  const bool is_derivative_;
};

// Each block is one warp.
template <class Real>
__global__ void __launch_bounds__(kWarp, 1) SavePosteriors(Lattice<Real> p) {
  const Rows& rows = p.rows;
  const int64_t member = blockIdx.x / p.segment_chunks;
  const int32_t chunk = blockIdx.x % p.segment_chunks;
  const FramePlace at = {
      p.first_row + member,
      (int64_t{p.alpha_segment} * p.segment_chunks + chunk) * kChunk};
  const int stored = Min<int64_t>(rows.logits.frames - at.frame, kChunk);
  if (stored <= 0) return;
  const int real = Min<int64_t>(rows.info[at.row].frames - at.frame, kChunk);
  const Verdict<Real> verdict = p.verdicts[member];
  const int solved = verdict.outcome == Outcome::kSolved ? real : 0;

  Real* saved = p.posteriors + rows.SlotsAt(at);
  for (int64_t i = LaneIndex(); i < int64_t{stored} * rows.slots; i += kWarp)
    saved[i] = 0;
  if (const int i = LaneIndex(); i >= solved && i < stored) {
    p.normalizers[rows.PeakAt(at) + i] = 0;
    p.normalizers[rows.PeakAt(at) + rows.logits.frames + i] =
        i < real && verdict.outcome == Outcome::kBad ? NAN : 0;
  }
  if (solved <= 0) return;
  if constexpr (sizeof(Real) == 4) {
    if (verdict.is_fast)
      return ChunkPosteriors<Fast, Real>(p, member, chunk, solved, saved)
          .Save();
  }
  ChunkPosteriors<General<Real>, Real>(p, member, chunk, solved, saved).Save();
}

template <class Real>
Status LaunchPosteriors(const Lattice<Real>& p, Stream stream) {
  return Launch(SavePosteriors<Real>, p.group_rows * p.segment_chunks, kWarp,
                sizeof(PosteriorMemory<General<Real>, Real>), stream, p);
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_POSTERIORS_CUH_
