// The exact prefix beam search. Each row has a block, with the beam in shared
// memory and a thread for each candidate. A prefix's place is its index in the
// beam, best first. Each step counts its scores from the best prefix, which
// keeps them small enough for float32.
//
// Few extensions can survive in a beam of width W. Number the prefixes and the
// classes from 0, best first. Prefix i extended by class r loses to every other
// pair of a prefix up to i and a class up to r, except that one class per
// prefix may repeat its last label and so score lower. That makes at least (i +
// 1) * r - 1 better candidates, so the extension needs scoring only if (i + 1)
// * r <= W. This leaves about W ln(W) of the W * C extensions.

#include "cc/cuda/ranking.cuh"
#include "cc/cuda/selection.cuh"

namespace tf_ctc::cuda {
namespace {

constexpr float kImpossible = -INFINITY;

// Candidates come in groups, and a group covers the best GroupSize prefixes.
// Group 0 leaves them unchanged, and group r + 1 extends them by the class of
// rank r.
CTC_HOST_DEVICE constexpr int GroupSize(int group, int width) {
  return group < 2 ? width : width / (group - 1);
}

constexpr int CandidateCount(int ranks, int width) {
  int count = 0;
  for (int group = 0; group <= ranks; ++group) count += GroupSize(group, width);
  return count;
}

constexpr int kMaxThreads =
    DivideUp(CandidateCount(kMaxDeviceBeamWidth + 1, kMaxDeviceBeamWidth),
             kWarp) *
    kWarp;

// Each prefix that enters the beam gets a node, through which the results are
// traced back.
struct Node {
  int64_t parent;
  int32_t label;
};

template <class Real>
struct Search {
  Search(const FrameLayout& layout, const BeamOptions& options, Arena* arena)
      : frames(layout, options, arena),
        width(options.beam_width),
        paths(options.top_paths),
        candidates(CandidateCount(frames.ranks, width)),
        beam_threshold(options.beam_threshold),
        nodes(arena->Take<Node>(layout.batch * layout.frames * width)),
        out(layout.batch * paths, layout.frames, arena) {
    while (table_slots < 4 * width) table_slots *= 2;
  }

  Ranking<Real> frames;
  int32_t width, paths, candidates;
  int32_t table_slots = 4;
  Real beam_threshold;
  Node* nodes;  // [B, T, W]
  Transcripts out;
};

// A prefix is known by a 64-bit hash of its labels.
template <class Real>
struct alignas(16) Prefix {
  Real total, blank, label;
  int32_t last;
  uint64_t hash, parent_hash;
  int64_t node;
  int32_t length;
};

CTC_INLINE uint64_t Extended(uint64_t hash, int32_t label) {
  hash = (hash ^ hash >> 31) * 0x2545f4914f6cdd1d + label + 1;
  return (hash ^ hash >> 29) * 0x5851f42d4c957f2d;
}

template <class Real>
CTC_INLINE Real LogAdd(Real a, Real b) {
  const Real top = Max(a, b), other = Min(a, b);
  return other == kImpossible ? top : top + Log1p(Exp(other - top));
}

// A beam always has W prefixes, of which the last may be dead. The table is an
// open-addressing hash table of their places.
template <class Real>
struct Beam {
  static constexpr int32_t kFree = -1;

  CTC_INLINE bool IsAlive(const Search<Real>& p, int place) const {
    const Real total = prefixes[place].total;
    return total > kImpossible && total >= prefixes[0].total - p.beam_threshold;
  }

  // Returns the place of a live prefix, or a negative number.
  CTC_INLINE int Find(const Search<Real>& p, uint64_t hash) const {
    for (uint32_t slot = hash >> 40;; ++slot) {
      const int32_t place = table[slot & (p.table_slots - 1)];
      if (place == kFree) return kFree;
      if (prefixes[place].hash == hash)
        return IsAlive(p, place) ? place : kFree;
    }
  }

  CTC_INLINE void Put(const Search<Real>& p, int32_t place,
                      const Prefix<Real>& prefix) {
    prefixes[place] = prefix;
    if (prefix.total == kImpossible) return;
    uint32_t slot = prefix.hash >> 40;
    while (atomicCAS(&table[slot & (p.table_slots - 1)], kFree, place) != kFree)
      ++slot;
  }

  CTC_INLINE void ClearTable(const Search<Real>& p) {
    for (int i = threadIdx.x; i < p.table_slots; i += blockDim.x)
      table[i] = kFree;
  }

  Prefix<Real> prefixes[kMaxDeviceBeamWidth];
  int32_t table[4 * kMaxDeviceBeamWidth];
};

template <class Real>
struct SearchMemory {
  Beam<Real> beams[2];  // Steps use them in turn.
  Selection<Real, kMaxThreads> selection;
};

// One frame of one row.
template <class Element, class Real = RealOf<Element>>
struct Step {
  // Returns a prefix with its scores counted from the best.
  CTC_INLINE Prefix<Real> Centred(int place) const {
    Prefix<Real> prefix = beam.prefixes[place];
    const Real best = beam.prefixes[0].total;
    prefix.total -= best;
    prefix.blank = after_blank ? prefix.total : prefix.blank - best;
    prefix.label = after_blank ? kImpossible : prefix.label - best;
    return prefix;
  }

  CTC_INLINE static Real Before(const Prefix<Real>& prefix, int32_t label) {
    return prefix.last == label ? prefix.blank : prefix.total;
  }

  CTC_INLINE Prefix<Real> Carried(int place) const {
    Prefix<Real> prefix = Centred(place);
    const Real value = values[prefix.last];
    const int parent =
        prefix.length > 0 ? beam.Find(p, prefix.parent_hash) : -1;
    if (parent >= 0)
      prefix.label = LogAdd(prefix.label, Before(Centred(parent), prefix.last));
    prefix.label += p.frames.Score(value, summary.peak);
    prefix.blank = prefix.total + summary.blank_score;
    prefix.total = LogAdd(prefix.blank, prefix.label);
    return prefix;
  }

  // An extension that is already in the beam is not a new candidate, because
  // Carried adds its probability to the existing prefix. The result still has
  // its parent's node.
  CTC_INLINE Prefix<Real> Extension(int place, Choice<Real> label) const {
    const Prefix<Real> old = Centred(place);
    const uint64_t hash = Extended(old.hash, label.index);
    const Real score = beam.Find(p, hash) >= 0
                           ? kImpossible
                           : Before(old, label.index) + label.value;
    return {score, kImpossible, score,    label.index,
            hash,  old.hash,    old.node, old.length + 1};
  }

  const Search<Real>& p;
  const Beam<Real>& beam;
  const Element* values;
  FrameSummary<Real> summary;
  // Whether a frame that holds only the blank has passed since the last step.
  bool after_blank;
};

template <class Real>
CTC_INLINE void WriteResults(const Search<Real>& p, const Beam<Real>& beam,
                             double offset) {
  const int path = threadIdx.x;
  if (path >= p.paths) return;
  const int64_t result = int64_t{blockIdx.x} * p.paths + path;
  const Prefix<Real>& prefix = beam.prefixes[path];
  const bool found = offset > kImpossible && beam.IsAlive(p, path);
  int32_t length = p.out.lengths[result] = found ? prefix.length : 0;
  p.out.scores[result] = offset + (found ? prefix.total : kImpossible);
  for (int64_t index = prefix.node; length > 0;) {
    const Node node = p.nodes[index];
    p.out.labels[result * p.out.frames + --length] = node.label;
    index = node.parent;
  }
}

template <class Element, class Real = RealOf<Element>>
__global__ void __launch_bounds__(kMaxThreads, 1) SearchRows(Search<Real> p) {
  SearchMemory<Real>& memory = Shared<SearchMemory<Real>>();
  const DeviceEmissions& emissions = p.frames.emissions;
  const int64_t row = blockIdx.x, first_frame = row * emissions.values.frames;
  const int32_t frames = emissions.lengths[row];
  const int thread = threadIdx.x;
  int group = 0, source = thread;
  for (; group <= p.frames.ranks && source >= GroupSize(group, p.width);
       ++group)
    source -= GroupSize(group, p.width);

  memory.selection.Start();
  for (Beam<Real>& beam : memory.beams) beam.ClearTable(p);
  if (thread < p.width) {
    // The empty prefix has the blank as its last label, since no extension can
    // repeat that. Its hash puts it in the slot that this thread has cleared.
    const Real score = thread == 0 ? 0 : kImpossible;
    memory.beams[0].Put(
        p, thread, {score, score, kImpossible, emissions.blank, 1, 0, -1, 0});
  }

  // A frame's inputs are fetched while the frame before it is searched, except
  // in float64, which has no registers to spare.
  constexpr bool kFetchesAhead = sizeof(Real) == 4;
  FrameSummary<Real> next_summary = {};
  Choice<Real> next_label = {};
  const auto fetch = [&](int32_t t) {
    if (t >= frames) return;
    next_summary = p.frames.summaries[first_frame + t];
    if (group > 0 && group <= p.frames.ranks)
      next_label =
          p.frames.classes[(first_frame + t) * p.frames.ranks + group - 1];
  };
  if (kFetchesAhead) fetch(0);
  int current = 0;
  double offset = 0;
  bool after_blank = false;
  for (int32_t t = 0; t < frames; ++t) {
    if (!kFetchesAhead) fetch(t);
    const FrameSummary<Real> summary = next_summary;
    const Choice<Real> label = next_label;
    if (kFetchesAhead) fetch(t + 1);
    offset += summary.offset;
    // In most frames of speech only the blank passes the threshold. Such a
    // frame changes neither the prefixes nor their order, so it takes no step.
    if (summary.ranked == 0) {
      after_blank = true;
      continue;
    }
    Beam<Real>&beam = memory.beams[current], &next = memory.beams[1 - current];
    const Step<Element> step = {p, beam, emissions.Frame<Element>(row, t),
                                summary, after_blank};
    __syncthreads();
    offset += beam.prefixes[0].total;
    Prefix<Real> candidate = {};
    candidate.total = kImpossible;
    if (group <= summary.ranked && beam.IsAlive(p, source)) {
      candidate =
          group == 0 ? step.Carried(source) : step.Extension(source, label);
      if (t + 1 < frames) {
        Prefetch(emissions.Frame<Element>(row, t + 1) + candidate.last);
      }
    }
    // A score sums at most three terms of 0 or less, so it is below ln 3.
    int ranked;
    const int place =
        memory.selection.Rank(candidate.total, p.candidates, p.width, &ranked);
    beam.ClearTable(p);
    if (thread >= ranked && thread < p.width)
      next.prefixes[thread].total = kImpossible;
    if (place < p.width) {
      if (group > 0) {
        const int64_t node = (first_frame + t) * p.width + place;
        p.nodes[node] = {candidate.node, candidate.last};
        candidate.node = node;
      }
      next.Put(p, place, candidate);
    }
    current = 1 - current;
    after_blank = false;
  }
  __syncthreads();
  WriteResults(p, memory.beams[current], offset);
}

}  // namespace

int64_t BeamWorkspaceBytes(const FrameLayout& layout,
                           const BeamOptions& options) {
  return WithElement(layout.dtype, [&](auto element) {
    Arena measure;
    Search<RealOf<decltype(element)>>(layout, options, &measure);
    return measure.needed();
  });
}

Status DecodeBeam(const Emissions& emissions, const BeamOptions& options,
                  Workspace workspace, Stream stream,
                  std::vector<Hypothesis>* results) {
  if (options.beam_width > kMaxDeviceBeamWidth) {
    return InvalidArgument("beams wider than ", kMaxDeviceBeamWidth,
                           " are searched on the CPU");
  }
  const FrameLayout& layout = emissions.values;
  CTC_RETURN_IF_ERROR(WithElement(layout.dtype, [&](auto element) {
    using Element = decltype(element);
    using Real = RealOf<Element>;
    Arena arena(workspace);
    Search<Real> p(layout, options, &arena);
    CTC_RETURN_IF_ERROR(p.frames.emissions.Upload(emissions, stream));
    CTC_RETURN_IF_ERROR(LaunchRanking<Element>(p.frames, stream));
    CTC_RETURN_IF_ERROR(Launch(SearchRows<Element>, layout.batch,
                               DivideUp(p.candidates, kWarp) * kWarp,
                               sizeof(SearchMemory<Real>), stream, p));
    return p.out.Fetch(stream, results);
  }));
  if (options.merge_repeated) {
    for (Hypothesis& result : *results) result.MergeRepeated();
  }
  return {};
}

}  // namespace tf_ctc::cuda
