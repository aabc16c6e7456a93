// The layout of a batch's lattice in the workspace.
//
// Position u is a pair of states: the blank before label u, and label u. A tile
// is 32 consecutive positions, one for each lane of a warp. A chunk is 16
// consecutive frames. An edge is the value that one tile needs from its
// neighbour in one frame.
//
// The sweeps store the edges, and each chunk's first states as a checkpoint.
// From those, any tile of any chunk can be computed again on its own.
//
// To bound the workspace, the rows are solved a group at a time. A row that is
// too large even alone is solved a segment, or run of chunks, at a time.
#ifndef CC_CUDA_LATTICE_CUH_
#define CC_CUDA_LATTICE_CUH_

#include <algorithm>

#include "cc/cuda/loss.h"
#include "cc/cuda/rows.cuh"
#include "cc/cuda/scaled.cuh"

namespace tf_ctc::cuda {

inline constexpr int kChunk = 16;

// A row is padded to whole chunks, with at least one frame. Such frames emit
// only the blank, so that all complete paths end in the closing blank.
CTC_HOST_DEVICE constexpr int32_t ChunksOf(int64_t frames) {
  return frames / kChunk + 1;
}

enum Direction { kAlpha, kBeta };

template <class Value>
struct alignas(16) States {
  Value blank, label;
};

enum class Outcome : int32_t { kSolved, kInfeasible, kBad };

// What the alpha sweep found out about a row.
template <class Real>
struct Verdict {
  General<Real> likelihood;
  Outcome outcome;
  bool is_fast;
};

// A mailbox is a 64-bit word that one warp writes once and another waits for.
// It holds this until then.
inline constexpr uint64_t kEmpty = ~uint64_t{0};

template <class Real>
struct Lattice {
  // Stored states and edges have room for the general form.
  using Room = States<General<Real>>;
  static constexpr int kWordsPerEdge = 2;

  Lattice(const LossInputs& inputs, Saving saving, SavedState saved,
          LatticeLimits limits, Arena* arena)
      : rows(inputs, arena),
        chunks(ChunksOf(rows.logits.frames)),
        // A row with more labels than frames never reaches the sweeps.
        tiles(std::min<int64_t>(rows.width, rows.logits.frames) / kWarp + 1),
        sweeps(saving == Saving::kNothing ? 1 : 2),
        for_gradient(saving == Saving::kForGradient),
        may_be_fast(limits.has_fast_form && sizeof(Real) == 4 &&
                    rows.options.merge_repeated &&
                    rows.options.delay_penalty == 0),
        // A frame's sums and mantissas add less than 4 to an exponent.
        fast_emission_range(Fast::kRange / padded_frames() - 4),
        posteriors(static_cast<Real*>(saved.posteriors)),
        normalizers(static_cast<Real*>(saved.normalizers)) {
    const int64_t batch = rows.logits.batch;
    const int64_t kept = saving == Saving::kNothing ? 0 : tiles * kWarp;
    const int64_t chunk_bytes =
        sweeps * (kept * sizeof(Room) +
                  int64_t{tiles} * kChunk * kWordsPerEdge * sizeof(uint64_t));
    segment_chunks = std::min<int64_t>(
        chunks,
        std::max<int64_t>(limits.bytes / chunk_bytes, std::sqrt(chunks) + 1));
    segments = DivideUp(chunks, segment_chunks);
    const int64_t row_emissions = padded_frames() * rows.slots;
    const int64_t row_bytes =
        segment_chunks * chunk_bytes + row_emissions * sizeof(Emission<Real>);
    const int64_t groups =
        DivideUp(batch, std::max<int64_t>(limits.bytes / row_bytes, 1));
    group_rows = groups == 0 ? 0 : DivideUp(batch, groups);

    const int64_t all_sweeps = group_rows * sweeps;
    emissions = arena->Take<Emission<Real>>(group_rows * row_emissions);
    is_extreme = arena->Take<uint8_t>(group_rows * padded_frames());
    kinds = arena->Take<InputKind>(group_rows);
    mailbox_count = 1 + all_sweeps * SweepMailboxes();
    mailboxes = arena->Take<uint64_t>(mailbox_count);
    checkpoints = arena->Take<Room>(all_sweeps * segment_chunks * kept);
    segment_starts = arena->Take<Room>(
        segments > 1 ? all_sweeps * segments * tiles * kWarp : 0);
    position_slots = arena->Take<int32_t>(group_rows * kept);
    verdicts = arena->Take<Verdict<Real>>(group_rows);
    if (saving == Saving::kNothing)
      normalizers = arena->Take<Real>(batch * 2 * rows.logits.frames);
  }

  CTC_HOST_DEVICE int64_t padded_frames() const {
    return int64_t{chunks} * kChunk;
  }
  CTC_HOST_DEVICE int64_t SweepMailboxes() const {
    return (tiles - int64_t{1}) * segment_chunks * kChunk * kWordsPerEdge;
  }

  // Whether alpha * beta leaves out the frame's emission, which gives the
  // derivative with respect to that emission in place of a posterior.
  CTC_INLINE bool IsDerivative(InputKind kind) const {
    return for_gradient && kind == InputKind::kProbs;
  }

  // Below, `member` is a row's index in the current group.
  CTC_INLINE Emission<Real>* EmissionsAt(int64_t member, int64_t frame) const {
    return emissions + (member * padded_frames() + frame) * rows.slots;
  }

  // The current segment's edges between a tile and the next one up.
  CTC_INLINE uint64_t* EdgesAbove(int64_t member, Direction direction,
                                  int64_t tile) const {
    return mailboxes + 1 + (member * sweeps + direction) * SweepMailboxes() +
           tile * segment_chunks * kChunk * kWordsPerEdge;
  }

  // Both give the states of all positions as a sweep enters a chunk of the
  // current segment, or a segment.
  template <class Value>
  CTC_INLINE States<Value>* Checkpoint(int64_t member, Direction direction,
                                       int32_t chunk) const {
    return reinterpret_cast<States<Value>*>(
        checkpoints + ((member * sweeps + direction) * segment_chunks + chunk) *
                          tiles * kWarp);
  }
  template <class Value>
  CTC_INLINE States<Value>* SegmentStart(int64_t member, Direction direction,
                                         int32_t entered) const {
    return reinterpret_cast<States<Value>*>(
        segment_starts +
        ((member * sweeps + direction) * segments + entered) * tiles * kWarp);
  }

  Rows rows;
  int32_t chunks;
  int32_t tiles;
  int32_t sweeps;
  bool for_gradient;
  // If so, a row takes the fast form unless one of its frames is extreme: it
  // has an emission whose exponent is beyond this range.
  bool may_be_fast;
  int32_t fast_emission_range;
  int32_t segment_chunks;
  int32_t segments;
  int64_t group_rows;

  // These change from one launch to the next.
  int64_t first_row = 0;
  int32_t alpha_segment = 0;
  int32_t beta_segment = 0;
  // Segments are swept twice, and only the first pass gives the verdicts.
  bool is_first_pass = true;

  Real* posteriors;
  Real* normalizers;
  void* losses = nullptr;
  Emission<Real>* emissions;  // [group, padded frames, slots]
  uint8_t* is_extreme;        // [group, padded frames]
  InputKind* kinds;           // [group]
  // The first word counts the warps that have started. The edges follow.
  uint64_t* mailboxes;
  int64_t mailbox_count;
  Room* checkpoints;
  Room* segment_starts;
  // [group, positions]: the slot to which each label's posterior is added.
  int32_t* position_slots;
  Verdict<Real>* verdicts;
};

// Every thread of a launch must call this.
template <class Real>
CTC_INLINE void EmptyMailboxes(const Lattice<Real>& p) {
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
       i < p.mailbox_count; i += int64_t{gridDim.x} * blockDim.x) {
    p.mailboxes[i] = kEmpty;
  }
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_LATTICE_CUH_
