// The loss's second kernel, which sweeps alpha and beta at the same time and
// computes the losses.
//
// A sweep is bound by latency, so each warp holds just one tile, in registers.
// The warps of a sweep form a chain, in whichever blocks they are: each waits
// for a chunk of edges from the one before it, and then runs that chunk without
// a branch or a barrier. Emissions and edges are fetched a chunk ahead.
#ifndef CC_CUDA_SWEEP_CUH_
#define CC_CUDA_SWEEP_CUH_

#include "cc/cuda/normalizers.cuh"
#include "cc/cuda/recurrence.cuh"

namespace tf_ctc::cuda {

// What all lanes of a warp need for one frame.
template <class Value, class Real>
struct alignas(16) FrameInput {
  Value edge;
  Emission<Real> blank;
};

// Chunks alternate between two buffers, so that each needs one __syncwarp.
template <class Value, class Real>
struct SweepMemory {
  union {
    FrameInput<Value, Real> inputs[2][kChunk];
    FrameInput<General<Real>, Real> room[2][kChunk];
  } warps[kWarpsPerBlock];
};

// One warp's part of a sweep.
struct SweepTask {
  int64_t member;
  int32_t tile;
  Row row;
};

// What the softmax, or the peaks of log-probabilities, add to a row's loss. The
// whole warp must call it.
template <class Real>
CTC_INLINE double LogNormalizer(const Lattice<Real>& p, const SweepTask& task) {
  return WarpLogNormalizer(
      p.rows, p.first_row + task.member, p.normalizers,
      -(p.rows.options.input_kind == InputKind::kLogProbs));
}

// Stores a row's verdict and loss. Only one lane calls it.
template <class Real>
CTC_INLINE void FinishLoss(const Lattice<Real>& p, const SweepTask& task,
                           General<Real> likelihood, double normalizer,
                           bool is_fast) {
  const Rows& rows = p.rows;
  const Row row = task.row;
  const int64_t index = p.first_row + task.member;
  const OnInfeasible policy = rows.options.on_infeasible;
  Outcome outcome = Outcome::kSolved;
  double loss = normalizer - likelihood.exponent * kLn2 -
                log(double{likelihood.mantissa});
  // This takes back the delay factors of the padding frames. The factors also
  // use the exact T / 2, while the penalty is defined with it rounded down.
  const int32_t padding = kChunk - row.frames % kChunk;
  loss +=
      rows.options.delay_penalty * row.labels * (padding + row.frames % 2) / 2;
  if (IsNeverNegative(p.kinds[task.member], rows.options) && loss < 0) loss = 0;
  if (!row.valid || normalizer != normalizer ||
      (likelihood.IsZero() && IsError(policy, row.labels, row.frames))) {
    outcome = Outcome::kBad;
    loss = NAN;
  } else if (likelihood.IsZero()) {
    outcome = Outcome::kInfeasible;
    loss = CostsZero(policy) ? 0 : INFINITY;
  }
  loss /= RowDivisor(rows.options, rows.logits.batch, row.labels);
  p.verdicts[task.member] = {likelihood, outcome, is_fast};
  if (p.losses)
    StoreElement(p.losses, LossType(rows.logits.dtype, rows.options), index,
                 Real(loss));
}

template <class Value, Direction kDirection, class Real>
CTC_INLINE void SweepTile(const Lattice<Real>& p, const SweepTask& task) {
  constexpr bool kUp = kDirection == kAlpha;
  const int64_t member = task.member;
  const int32_t u = task.tile * kWarp + LaneIndex();
  const int32_t segment = kUp ? p.alpha_segment : p.beta_segment;
  const int32_t first = segment * p.segment_chunks;
  const int32_t remaining = ChunksOf(task.row.frames) - first;
  const int32_t count = Min(remaining, p.segment_chunks);
  if (count <= 0) return;
  const bool has_first = segment == 0, has_last = count == remaining;

  const bool is_top = task.tile == task.row.labels / kWarp;
  uint64_t* const below =
      task.tile > 0 ? p.EdgesAbove(member, kDirection, task.tile - 1) : nullptr;
  uint64_t* const above =
      is_top ? nullptr : p.EdgesAbove(member, kDirection, task.tile);
  uint64_t *const inbox = kUp ? below : above, *outbox = kUp ? above : below;
  const bool sends = outbox && LaneIndex() == (kUp ? kWarp - 1 : 0);

  // Before the first frame all paths are at the first blank, and after the last
  // frame at the closing one.
  States<Value> states = {Value::Select(u == (kUp ? 0 : task.row.labels),
                                        Value::One(), Value::Zero()),
                          Value::Zero()};
  if (!(kUp ? has_first : has_last))
    states = p.template SegmentStart<Value>(member, kDirection, segment)[u];

  const Position<Value, Real> position(p, member, u);
  const int own_frame = LaneIndex() % kChunk;
  Emission<Real> next_labels[kChunk], next_blank;
  Edge<Value> next_edge;
  const auto fetch = [&](int32_t chunk) {
    next_edge = Edge<Value>::Read(inbox, int64_t{chunk} * kChunk + own_frame);
    next_blank =
        position.BlankEmission(int64_t{first + chunk} * kChunk + own_frame);
    if (Value::kIsFast)
      position.FetchLabelEmissions(first + chunk, next_labels);
  };
  fetch(kUp ? 0 : count - 1);
  // The top tile has time for this, since it is the last to get its edges.
  const bool finishes = kUp && is_top && has_last && p.is_first_pass;
  const double normalizer = finishes ? LogNormalizer(p, task) : 0;

#pragma unroll 1
  for (int32_t step = 0; step < count; ++step) {
    const int32_t chunk = kUp ? step : count - 1 - step;
    const int64_t start = int64_t{chunk} * kChunk;
    while (WarpAny(next_edge.IsMissing())) {
      Pause();
      next_edge = Edge<Value>::Read(inbox, start + own_frame);
    }
    FrameInput<Value, Real>* inputs = Shared<SweepMemory<Value, Real>>()
                                          .warps[threadIdx.x / kWarp]
                                          .inputs[step % 2];
    if (LaneIndex() < kChunk) inputs[own_frame] = {next_edge.Get(), next_blank};
    Emission<Real> labels[kChunk];
#pragma unroll
    for (int i = 0; Value::kIsFast && i < kChunk; ++i)
      labels[i] = next_labels[i];
    if (p.sweeps == 2)
      p.template Checkpoint<Value>(member, kDirection, chunk)[u] = states;
    __syncwarp();
    fetch(kUp ? Min(chunk + 1, count - 1) : Max(chunk - 1, 0));

    // The general form has no registers to spare for a whole chunk.
#pragma unroll(Value::kIsFast ? kChunk : 4)
    for (int turn = 0; turn < kChunk; ++turn) {
      const int i = kUp ? turn : kChunk - 1 - turn;
      const FrameInput<Value, Real> input = inputs[i];
      Value edge = states.label;
      states = kUp ? position.Arrivals(states, input.edge)
                   : position.Departures(states, input.edge, &edge);
      if (sends) Edge<Value>::Of(edge).Write(outbox, start + i);
      states = position.Emit(
          states, input.blank,
          Value::kIsFast
              ? labels[i]
              : position.LabelEmission(int64_t{first} * kChunk + start + i));
    }
    states = {states.blank.Normalized(), states.label.Normalized()};
  }

  if (!(kUp ? has_last : has_first)) {
    p.template SegmentStart<Value>(member, kDirection,
                                   segment + (kUp ? 1 : -1))[u] = states;
  } else if (finishes && u == task.row.labels) {
    // This is equation 8 of Graves et al. (2006); see ChunksOf.
    const Value likelihood = states.blank;
    FinishLoss(p, task,
               likelihood.IsZero()
                   ? General<Real>::Zero()
                   : General<Real>{likelihood.mantissa, likelihood.exponent},
               normalizer, Value::kIsFast);
  }
}

// A class that recurs in a row adds its posteriors to the slot where it first
// stands. The warp does this while it would be waiting for its first edges.
template <class Real>
CTC_INLINE void FindPositionSlots(const Lattice<Real>& p,
                                  const SweepTask& task) {
  const int32_t u = task.tile * kWarp + LaneIndex();
  const int32_t* labels = p.rows.LabelsOf(p.first_row + task.member);
  int32_t slot = -1;
  if (u < task.row.labels) {
    slot = labels[u];
    if (!p.rows.slots_are_classes()) {
      for (slot = 1; labels[slot - 1] != labels[u];) ++slot;
    }
  }
  p.position_slots[task.member * p.tiles * kWarp + u] = slot;
}

template <class Real>
CTC_INLINE bool IsFast(const Lattice<Real>& p, const SweepTask& task) {
  if (!p.may_be_fast) return false;
  struct alignas(kChunk) ChunkFlags {
    uint64_t halves[kChunk / sizeof(uint64_t)];
  };
  const auto* flags = reinterpret_cast<const ChunkFlags*>(
      p.is_extreme + task.member * p.padded_frames());
  uint64_t any = 0;
#pragma unroll 4
  for (int32_t i = LaneIndex(); i < ChunksOf(task.row.frames); i += kWarp) {
    const ChunkFlags chunk = flags[i];
    any |= chunk.halves[0] | chunk.halves[1];
  }
  return !WarpAny(any);
}

// Warps take their tasks in the order in which they start, and each depends
// only on an earlier task. So no warp waits for one that has yet to be
// scheduled, in whatever order the GPU runs the blocks.
template <class Real>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarp, 3)
    Sweep(Lattice<Real> p) {
  static_assert(sizeof(unsigned long long) == sizeof(uint64_t));
  int64_t ticket = 0;
  if (LaneIndex() == 0) {
    ticket = atomicAdd(reinterpret_cast<unsigned long long*>(p.mailboxes), 1) -
             kEmpty;
  }
  ticket = __shfl_sync(kWholeWarp, ticket, 0);
  const int64_t chains = p.group_rows * p.sweeps;
  const int64_t link = ticket / chains, chain = ticket - link * chains;
  const bool is_beta = chain >= p.group_rows;
  const int64_t member = chain - is_beta * p.group_rows;
  const Row row = p.rows.info[p.first_row + member];
  const int32_t top = row.labels / kWarp;
  const SweepTask task = {member, int32_t(is_beta ? top - link : link), row};
  const bool starts_row = !is_beta && p.is_first_pass && p.alpha_segment == 0;
  if (!row.valid || row.labels > row.frames) {
    if (!starts_row || link > 0) return;
    const double normalizer = LogNormalizer(p, task);
    if (LaneIndex() == 0)
      FinishLoss(p, task, General<Real>::Zero(), normalizer, false);
    return;
  }
  if (link > top) return;
  if (starts_row && p.sweeps == 2) FindPositionSlots(p, task);
  if constexpr (sizeof(Real) == 4) {
    if (IsFast(p, task)) {
      return is_beta ? SweepTile<Fast, kBeta>(p, task)
                     : SweepTile<Fast, kAlpha>(p, task);
    }
  }
  is_beta ? SweepTile<General<Real>, kBeta>(p, task)
          : SweepTile<General<Real>, kAlpha>(p, task);
}

template <class Real>
__global__ void StartSegment(Lattice<Real> p) {
  EmptyMailboxes(p);
}

template <class Real>
Status LaunchSweeps(const Lattice<Real>& p, Stream stream) {
  // ReadEmissions has emptied the mailboxes for a single segment.
  if (p.segments > 1) {
    CTC_RETURN_IF_ERROR(LaunchWarps(
        StartSegment<Real>, DivideUp(p.mailbox_count, 8 * kWarp), stream, p));
  }
  return LaunchWarps(Sweep<Real>, p.group_rows * p.sweeps * p.tiles, stream, p,
                     sizeof(SweepMemory<General<Real>, Real>));
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_SWEEP_CUH_
