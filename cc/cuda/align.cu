// The Viterbi search of cc/lattice/viterbi.inc, with one thread block per
// row. It adds the same float64 numbers in the same order as the CPU, and so
// finds the same path.
//
// cc/core/alignment.h defines positions and choices. In the names below, a
// `block` is a run of frames whose choices are kept at once, not a thread
// block.

#include <algorithm>

#include "cc/cuda/align.h"
#include "cc/cuda/normalizers.cuh"

namespace tf_ctc::cuda {
namespace {

// The choices of one warp's positions in one frame. A bit is set if the best
// path into that state was already there in the frame before.
struct Stays {
  unsigned blank, label;
};

template <class Real>
struct Trellis {
  Trellis(const LossInputs& inputs, AlignLimits limits, Arena* arena)
      : rows(inputs, arena),
        positions(
            DivideUp(std::min<int64_t>(rows.width, rows.logits.frames) + 1,
                     kWarp) *
            kWarp),
        block_frames(
            ChoiceFrames(rows.logits.frames, positions, limits.choice_bytes)),
        blocks(DivideUp(rows.logits.frames, block_frames)),
        choice_warps(
            std::min<int64_t>(positions / kWarp, block_frames / kWarp + 3)),
        in_shared(positions <= limits.shared_positions) {
    const int64_t batch = rows.logits.batch;
    normalizers = arena->Take<Real>(batch * 2 * rows.logits.frames);
    scores = arena->Take<double>(in_shared ? 0 : batch * 3 * positions);
    checkpoints = arena->Take<double>(batch * blocks * 2 * positions);
    choices = arena->Take<Stays>(batch * block_frames * choice_warps);
  }

  Rows rows;
  int32_t positions;
  int32_t block_frames;
  int32_t blocks;
  int32_t choice_warps;
  bool in_shared;
  Real* normalizers;
  // [B, 3, positions], unless `in_shared`: the blanks' scores, and two buffers
  // for the labels' scores, which frames use in turn.
  double* scores;
  // [B, blocks, 2, positions]: blank and label scores on entering each block.
  double* checkpoints;
  Stays* choices;
  AlignmentOutputs out = {};
};

struct SharedTrellis {
  PathCursor cursor;
  double scores[1];
};

__global__ void PackRows(Rows rows) {
  if (WarpIndex() < rows.logits.batch) PackRow(rows, WarpIndex());
}

// Computes the normalizers and clears the path, with one warp per frame.
template <class Element, class Real = RealOf<Element>>
__global__ void NormalizeFrames(Trellis<Real> p) {
  FramePlace at;
  if (!FindFrame(p.rows.logits, &at)) return;
  if (LaneIndex() == 0)
    p.out.path[at.row * p.rows.logits.frames + at.frame] = -1;
  if (at.frame < p.rows.info[at.row].frames) {
    NormalizeFrame<Element, kLoadsInFlight>(
        p.rows, at, p.rows.options.input_kind, p.normalizers);
  }
}

template <class Element, class Real = RealOf<Element>>
struct RowSearch {
  CTC_INLINE double Emission(int32_t t, int32_t c) const {
    const Real x = FrameAt<Element>(p.rows.logits, {index, t})[c];
    if (p.rows.options.input_kind == InputKind::kProbs)
      return Real(log(double{x}));
    return x - peaks[t] >= Real(kMaskedBelow) ? x : -INFINITY;
  }

  // The scores of the labels before frame `t`.
  CTC_INLINE double* LabelsBefore(int32_t t) const {
    return blanks + int64_t{1 + t % 2} * p.positions;
  }

  CTC_INLINE int32_t EndOf(int32_t block) const {
    const int64_t end = int64_t{block + 1} * p.block_frames;
    return end < row.frames ? end : row.frames;
  }

  // Advances the positions in [first, last] across a block of frames. With
  // `keep` it stores their choices, and otherwise the next block's checkpoint.
  CTC_INLINE void Cross(int32_t block, int32_t first, int32_t last,
                        bool keep) const {
    const int32_t begin = block * p.block_frames;
    double* checkpoint =
        p.checkpoints + (index * p.blocks + block) * 2 * p.positions;
    const int32_t own = first + threadIdx.x;
    for (int32_t u = own; u <= last; u += blockDim.x) {
      blanks[u] = block > 0 ? checkpoint[u] : u > 0 ? -INFINITY : 0;
      LabelsBefore(begin)[u] =
          block > 0 ? checkpoint[p.positions + u] : -INFINITY;
    }
    // The emissions of a thread's first position are fetched one frame ahead.
    const int32_t own_class = own < row.labels ? labels[own] : p.rows.blank;
    double next_blank = Emission(begin, p.rows.blank);
    double next_label = Emission(begin, own_class);
    const int32_t end = EndOf(block);
    for (int32_t t = begin;; ++t) {
      __syncthreads();
      if (t == end) break;
      const double blank_emission = next_blank, own_emission = next_label;
      if (t + 1 < end) {
        next_blank = Emission(t + 1, p.rows.blank);
        next_label = Emission(t + 1, own_class);
      }
      const double* before = LabelsBefore(t);
      for (int32_t u = own; u - LaneIndex() <= last; u += blockDim.x) {
        bool blank_stays = true, label_stays = true;
        if (u <= last) {
          const bool real = u < row.labels;
          const double blank = blanks[u], label = before[u];
          const double below = u > first ? before[u - 1] : -INFINITY;
          blank_stays = blank >= below;
          const double to_blank = blank_stays ? blank : below;
          const bool repeat = real && u > 0 && labels[u] == labels[u - 1];
          const double entering = repeat ? blank : to_blank;
          label_stays = label >= entering;
          blanks[u] = to_blank + blank_emission;
          LabelsBefore(t + 1)[u] = (label_stays ? label : entering) +
                                   (!real      ? -INFINITY
                                    : u == own ? own_emission
                                               : Emission(t, labels[u]));
        }
        if (!keep) continue;
        const Stays stays = {__ballot_sync(kWholeWarp, blank_stays),
                             __ballot_sync(kWholeWarp, label_stays)};
        if (LaneIndex() == 0) ChoicesAt(t - begin)[(u - first) / kWarp] = stays;
      }
    }
    if (keep) return;
    checkpoint += 2 * int64_t{p.positions};
    for (int32_t u = own; u <= last; u += blockDim.x) {
      checkpoint[u] = blanks[u];
      checkpoint[p.positions + u] = LabelsBefore(end)[u];
    }
  }

  CTC_INLINE Stays* ChoicesAt(int32_t frame_in_block) const {
    return p.choices +
           (index * p.block_frames + frame_in_block) * p.choice_warps;
  }

  // Follows the choices back across a block, and writes that part of the path.
  // Only one thread calls this.
  CTC_INLINE PathCursor TraceBack(int32_t block, int32_t first,
                                  PathCursor cursor) const {
    int32_t* start = p.out.start + index * p.out.width;
    int32_t* end = p.out.end + index * p.out.width;
    const int32_t begin = block * p.block_frames;
    for (int32_t t = EndOf(block); t-- > begin;) {
      const int32_t u = cursor.position;
      p.out.path[index * p.rows.logits.frames + t] =
          cursor.on_label ? labels[u] : p.rows.blank;
      if (cursor.on_label) {
        if (start[u] < 0) end[u] = t + 1;
        start[u] = t;
      }
      const Stays* choices = ChoicesAt(t - begin);
      cursor.StepBack(labels, [choices, first](int32_t position,
                                               bool on_label) {
        const Stays stays = choices[(position - first) / kWarp];
        return (on_label ? stays.label : stays.blank) >> position % kWarp & 1;
      });
    }
    return cursor;
  }

  CTC_INLINE Real Confidence(int32_t u) const {
    const int32_t start = p.out.start[index * p.out.width + u];
    const int32_t end = p.out.end[index * p.out.width + u];
    const InputKind kind = p.rows.options.input_kind;
    double sum = 0;
    for (int32_t t = start; t < end; ++t) {
      const Real x = FrameAt<Element>(p.rows.logits, {index, t})[labels[u]];
      sum += kind == InputKind::kProbs ? x
             : kind == InputKind::kLogProbs
                 ? Exp(x)
                 : Exp(x - peaks[t]) / peaks[p.rows.logits.frames + t];
    }
    return sum / (end - start);
  }

  const Trellis<Real>& p;
  const int64_t index;
  const Row row;
  const int32_t* const labels;
  const Real* const peaks;
  double* const blanks;
};

template <class Element, class Real = RealOf<Element>>
__global__ void __launch_bounds__(512, 1) AlignRows(Trellis<Real> p) {
  const int64_t index = blockIdx.x;
  const Row row = p.rows.info[index];
  SharedTrellis& shared = Shared<SharedTrellis>();
  const RowSearch<Element> search = {
      p,
      index,
      row,
      p.rows.LabelsOf(index),
      p.normalizers + p.rows.PeakAt({index, 0}),
      p.in_shared ? shared.scores : p.scores + index * 3 * p.positions};
  Real* confidence = static_cast<Real*>(p.out.confidence) + index * p.out.width;
  for (int64_t u = threadIdx.x; u < p.out.width; u += blockDim.x) {
    p.out.start[index * p.out.width + u] = p.out.end[index * p.out.width + u] =
        -1;
    confidence[u] = 0;
  }
  const bool logits = p.rows.options.input_kind == InputKind::kLogits;
  const double normalizer =
      WarpLogNormalizer(p.rows, index, p.normalizers, logits ? 1 : 0);
  Real& log_prob = static_cast<Real*>(p.out.log_prob)[index];
  const bool bad = !row.valid || normalizer != normalizer;
  if (bad || row.labels > row.frames || row.frames == 0) {
    if (threadIdx.x == 0) log_prob = bad ? NAN : row.labels > 0 ? -INFINITY : 0;
    return;
  }

  const int32_t last_block = (row.frames - 1) / p.block_frames;
  for (int32_t block = 0; block < last_block; ++block) {
    search.Cross(block, 0, row.labels, false);
  }
  __syncthreads();
  PathCursor cursor = {row.labels, false};
  for (int32_t block = last_block; block >= 0; --block) {
    const int32_t first_warp = cursor.position / kWarp + 1 - p.choice_warps;
    const int32_t first = first_warp > 0 ? first_warp * kWarp : 0;
    search.Cross(block, first, cursor.position, true);
    if (block == last_block) {
      const double blank = search.blanks[row.labels];
      const double label = row.labels > 0
                               ? search.LabelsBefore(row.frames)[row.labels - 1]
                               : -INFINITY;
      const double best = (label > blank ? label : blank) - normalizer;
      if (threadIdx.x == 0) log_prob = logits && best > 0 ? 0 : best;
      if (best == -INFINITY) return;
      cursor = {row.labels - (label > blank), label > blank};
    }
    if (threadIdx.x == 0)
      shared.cursor = search.TraceBack(block, first, cursor);
    __syncthreads();
    cursor = shared.cursor;
  }
  for (int32_t u = threadIdx.x; u < row.labels; u += blockDim.x) {
    confidence[u] = search.Confidence(u);
  }
}

}  // namespace

int64_t AlignWorkspaceBytes(const LossInputs& inputs, AlignLimits limits) {
  return WithElement(inputs.logits.dtype, [&](auto element) {
    Arena measure;
    Trellis<RealOf<decltype(element)>>(inputs, limits, &measure);
    return measure.needed();
  });
}

Status Align(const LossInputs& inputs, const AlignmentOutputs& outputs,
             Workspace workspace, Stream stream, AlignLimits limits) {
  return WithElement(inputs.logits.dtype, [&](auto element) {
    using Element = decltype(element);
    Arena arena(workspace);
    Trellis<RealOf<Element>> p(inputs, limits, &arena);
    p.out = outputs;
    const int64_t batch = inputs.logits.batch;
    CTC_RETURN_IF_ERROR(LaunchWarps(PackRows, batch, stream, p.rows));
    CTC_RETURN_IF_ERROR(LaunchWarps(NormalizeFrames<Element>,
                                    batch * inputs.logits.frames, stream, p));
    return Launch(AlignRows<Element>, batch,
                  std::min(p.positions, limits.threads),
                  sizeof(SharedTrellis) +
                      (p.in_shared ? 3 * p.positions * sizeof(double) : 0),
                  stream, p);
  });
}

}  // namespace tf_ctc::cuda
