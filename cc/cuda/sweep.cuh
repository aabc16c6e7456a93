// The forward recurrence (equations 6 and 7 of Graves et al., 2006). With y(c)
// the frame's emission for class c, one frame updates position u as follows:
//
//   to_blank[u] = blank[u] + label[u-1]
//   to_label[u] = label[u] + (can_skip[u] ? to_blank[u] : blank[u])
//   blank[u]    = to_blank[u] * y(blank)
//   label[u]    = to_label[u] * y(labels[u])
//
// can_skip[u] is false where label u repeats label u-1. Without merge_repeated
// it is always true, and to_label loses its label[u] term.
//
// Beta is the alpha of the row's mirror image, in which frames and labels are
// both reversed. One kernel therefore runs both sweeps at once, with one block
// per row and direction.
//
// A sweep is bound by latency. States stay in registers, a thread gets its
// neighbour's by shuffle, and emissions are fetched several frames ahead.
#ifndef CC_CUDA_SWEEP_CUH_
#define CC_CUDA_SWEEP_CUH_

#include "cc/cuda/lattice.cuh"
#include "cc/cuda/loss.h"

namespace tf_ctc::cuda {

// What holds a row's positions: one warp, one block, or one block in several
// passes. Each pass takes a tile, which is a block's worth of consecutive
// positions, across the segment's frames.
enum class Tier { kWarp, kBlock, kTiles };

inline constexpr int kMaxSweepThreads = 512;

// Each warp's last label state, which the next warp reads. Frames alternate
// between the two buffers, so that one barrier per frame is enough.
template <class Real>
struct WarpEdges {
  Scaled<Real> label[2][kMaxSweepThreads / kWarp];
};

// Each thread has kOwn consecutive positions.
template <class Real, int kOwn, Tier kTier>
__global__ void __launch_bounds__(kTier == Tier::kWarp ? kWarp
                                                       : kMaxSweepThreads,
                                  1) Sweep(Lattice<Real> p) {
  using Value = Scaled<Real>;
  constexpr int kAhead = kTier == Tier::kWarp ? 4 : 2;
  const Rows& rows = p.rows;
  const int64_t index = blockIdx.x / p.sweeps;
  const bool mirror = blockIdx.x % p.sweeps;
  const Row row = rows.info[index];
  if (!row.valid || row.labels > row.frames) {
    if (threadIdx.x == 0 && !mirror) p.likelihoods[index] = Value::Zero();
    return;
  }
  const int32_t segment = mirror ? p.mirror_segment : p.segment;
  const int32_t low = segment * p.segment_frames;
  if (low >= row.frames && segment > 0) return;
  const int32_t high =
      row.frames - low > p.segment_frames ? low + p.segment_frames : row.frames;
  const int32_t begin = mirror ? row.frames - high : low;
  // One step past the last frame gathers the likelihood (equation 8).
  const int32_t last = begin + high - low - (begin + high - low < row.frames);
  const auto checkpoint = [&](int32_t entered, int32_t u) {
    return p.checkpoints +
           ((int64_t{blockIdx.x} * p.segments + entered) * p.positions + u) * 2;
  };
  // The delay penalty is applied per frame here, not per label. The sum over
  // labels of (T / 2 - start frame) equals the sum over frames of (labels
  // started so far - L / 2). The second form depends only on the state, so it
  // is the same in the mirror image.
  const bool delayed = rows.options.delay_penalty != 0;
  const auto delay_factor = [&](int32_t started) {
    return Value::FromLog(rows.options.delay_penalty *
                          (started - row.labels / 2.0));
  };
  const int32_t* labels = rows.LabelsOf(index);
  const auto source = [&](int32_t u) {
    return mirror ? row.labels - 1 - u : u;
  };
  const auto place = [&](int32_t t) {
    return FramePlace{index, mirror ? row.frames - 1 - t : t};
  };
  Value* edge_in = p.edges + int64_t{blockIdx.x} * 2 * (rows.logits.frames + 1);
  Value* edge_out = edge_in + rows.logits.frames + 1;
  int half = 0;

  for (int32_t base = 0; base <= row.labels; base += blockDim.x * kOwn) {
    const int32_t first = base + threadIdx.x * kOwn;
    Value blank[kOwn], label[kOwn];
    int32_t slot[kOwn];
    bool can_skip[kOwn];
    Value factor[kOwn + 1];
#pragma unroll
    for (int k = 0; k <= kOwn; ++k) {
      factor[k] =
          !delayed ? Value::Zero()
                   : delay_factor(mirror ? row.labels - first - k : first + k);
    }
#pragma unroll
    for (int k = 0; k < kOwn; ++k) {
      const int32_t u = first + k;
      const bool real = u < row.labels;
      blank[k] = u == 0 ? Value{1, 0} : Value::Zero();
      label[k] = Value::Zero();
      if (begin > 0 && u <= row.labels) {
        blank[k] = checkpoint(segment, u)[0];
        label[k] = checkpoint(segment, u)[1];
      }
      slot[k] = !real                      ? -1
                : rows.slots_are_classes() ? labels[source(u)]
                                           : source(u) + 1;
      can_skip[k] = !(rows.options.merge_repeated && real && u > 0 &&
                      labels[source(u)] == labels[source(u - 1)]);
    }

    struct Fetched {
      Value blank, label[kOwn], below;
    };
    const auto fetch = [&](int32_t t) {
      Fetched fetched;
      const bool real = t < row.frames;
      const int64_t frame = rows.SlotsAt(place(t));
      fetched.blank =
          real ? p.emissions[frame + rows.blank_slot()] : Value::Zero();
#pragma unroll
      for (int k = 0; k < kOwn; ++k) {
        fetched.label[k] =
            real && slot[k] >= 0 ? p.emissions[frame + slot[k]] : Value::Zero();
      }
      const bool follows =
          kTier == Tier::kTiles && base > 0 && threadIdx.x == 0 && t <= last;
      fetched.below = follows ? edge_in[t] : Value::Zero();
      return fetched;
    };
    Fetched ahead[kAhead];
#pragma unroll
    for (int i = 0; i < kAhead; ++i) ahead[i] = fetch(begin + i);

    for (int32_t start = begin; start <= last; start += kAhead) {
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        const int32_t t = start + i;
        if (t > last) break;
        const Fetched now = ahead[i];
        ahead[i] = fetch(t + kAhead);

        Value below = label[kOwn - 1].ShuffledUp();
        if constexpr (kTier != Tier::kWarp) {
          Value* edges = Shared<WarpEdges<Real>>().label[half ^= 1];
          const int warp = threadIdx.x / kWarp;
          if (LaneIndex() == kWarp - 1) edges[warp] = label[kOwn - 1];
          if (kTier == Tier::kTiles && threadIdx.x == blockDim.x - 1)
            edge_out[t] = label[kOwn - 1];
          __syncthreads();
          if (LaneIndex() == 0 && warp > 0) below = edges[warp - 1];
        }
        if (threadIdx.x == 0) below = now.below;

#pragma unroll
        for (int k = 0; k < kOwn; ++k) {
          const Value to_blank = blank[k] + below;
          Value to_label = can_skip[k] ? to_blank : blank[k];
          if (rows.options.merge_repeated) to_label = label[k] + to_label;
          below = label[k];
          Value at_blank = to_blank, at_label = to_label;
          if (delayed) {
            at_blank = to_blank * factor[k];
            at_label = to_label * (mirror ? factor[k] : factor[k + 1]);
          }
          blank[k] = at_blank * now.blank;
          label[k] = at_label * now.label[k];
          if (t == row.frames) {
            if (first + k == row.labels && !mirror)
              p.likelihoods[index] = to_blank * Value{1, 0};
          } else if (p.cells && first + k <= row.labels) {
            Cell<Real> cell;
            cell.label = Stored<Real>::Of(mirror         ? to_label
                                          : p.derivative ? at_label
                                                         : label[k]);
            cell.blank = Stored<Real>::Of(mirror         ? to_blank
                                          : p.derivative ? at_blank
                                                         : blank[k]);
            p.CellsAt(place(t))[int64_t{mirror} * p.positions + first + k] =
                cell;
          }
        }
      }
    }
#pragma unroll
    for (int k = 0; k < kOwn; ++k) {
      if (last == row.frames || first + k > row.labels) break;
      Value* next = checkpoint(mirror ? segment - 1 : segment + 1, first + k);
      next[0] = blank[k];
      next[1] = label[k];
    }
    if constexpr (kTier != Tier::kTiles) break;
    Value* const written = edge_out;
    edge_out = edge_in;
    edge_in = written;
  }
}

template <class Real>
Status LaunchSweeps(const Lattice<Real>& p, Tiers tiers, Stream stream) {
  const int64_t blocks = p.rows.logits.batch * p.sweeps;
  if (p.positions <= std::min(tiers.warp_positions, 2 * kWarp)) {
    return Launch(p.positions <= kWarp ? Sweep<Real, 1, Tier::kWarp>
                                       : Sweep<Real, 2, Tier::kWarp>,
                  blocks, kWarp, 0, stream, p);
  }
  const int64_t needed = DivideUp(p.positions, 2 * kWarp) * kWarp;
  const int limit = std::clamp(tiers.block_threads / kWarp * kWarp, +kWarp,
                               +kMaxSweepThreads);
  return Launch(needed <= limit ? Sweep<Real, 2, Tier::kBlock>
                                : Sweep<Real, 2, Tier::kTiles>,
                blocks, std::min<int64_t>(needed, limit),
                sizeof(WarpEdges<Real>), stream, p);
}

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_SWEEP_CUH_
