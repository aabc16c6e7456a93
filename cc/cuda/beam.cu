// The exact prefix beam search. RankClasses sorts the best classes of all
// frames in parallel. SearchRows then runs one block per row, with the beam in
// shared memory. A prefix's place is its index in the beam, best first.
//
// Few extensions can survive in a beam of width W. Number the prefixes and the
// classes from 0, best first. Prefix i extended by class r loses to every other
// pair of a prefix up to i and a class up to r, except that one class per
// prefix may repeat its last label and so score lower. That makes at least (i +
// 1) * r - 1 better candidates, so the extension needs scoring only if (i + 1)
// * r <= W. This leaves about W ln(W) of the W * C extensions.

#include <algorithm>

#include "cc/cuda/decoders.h"
#include "cc/cuda/decoding.cuh"

namespace tf_ctc::cuda {
namespace {

constexpr int kMaxThreads = 512;
constexpr double kImpossible = -HUGE_VAL;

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

constexpr int kMaxCandidates =
    CandidateCount(kMaxDeviceBeamWidth + 1, kMaxDeviceBeamWidth);

struct FrameSummary {
  double peak;
  double offset;  // What the frame adds to every score; NaN if it is bad.
  // How many classes Search::ranked lists for the frame.
  int32_t ranked;
};

// The place that a prefix came from in one step, and the label that it gained.
// The results are traced back through these.
struct Origin {
  int32_t source;
  int32_t label;  // Negative if the prefix was not extended.
};

struct Search {
  Search(const FrameLayout& layout, const BeamOptions& options, Arena* arena)
      : emissions(layout, arena),
        width(options.beam_width),
        paths(options.top_paths),
        ranks(std::min<int64_t>(width + 1, layout.classes - 1)),
        candidates(CandidateCount(ranks, width)),
        normalize(options.normalize),
        lowest_score(std::max(-options.token_threshold, +kMaskedBelow)),
        beam_threshold(options.beam_threshold),
        summaries(arena->Take<FrameSummary>(layout.batch * layout.frames)),
        ranked(arena->Take<int32_t>(layout.batch * layout.frames * ranks)),
        origins(arena->Take<Origin>(layout.batch * layout.frames * width)),
        out(layout.batch * paths, layout.frames, arena) {}

  DeviceEmissions emissions;
  int32_t width, paths, ranks, candidates;
  Normalize normalize;
  double lowest_score, beam_threshold;
  FrameSummary* summaries;  // [B, T]
  int32_t* ranked;          // [B, T, ranks] classes other than the blank.
  Origin* origins;          // [B, steps, W]
  Transcripts out;
};

// Lists each frame's best classes in order, with one warp per frame.
template <class Element, class Real = RealOf<Element>>
__global__ void RankClasses(Search p) {
  const FramesView& view = p.emissions.values;
  FramePlace at;
  if (!FindFrame(view, &at) || at.frame >= p.emissions.lengths[at.row]) return;
  const Element* values = FrameAt<Element>(view, at);
  const int64_t index = at.row * view.frames + at.frame;
  const Real peak =
      WarpBest(values, view.classes, [](Choice<Real>) { return true; }).value;
  FrameSummary summary = {peak, peak - peak, 0};
  if (p.normalize == Normalize::kSoftmax) {
    summary.offset = -log(double{WarpSumOfExp(values, view.classes, peak)});
  } else if (p.normalize == Normalize::kNone && peak < INFINITY) {
    summary.offset = peak;
  }
  Choice<Real> last = {INFINITY, -1};
  for (; summary.ranked < p.ranks; ++summary.ranked) {
    last = WarpBest(values, view.classes, [&](Choice<Real> choice) {
      return last.Beats(choice) && choice.index != p.emissions.blank;
    });
    if (!(last.value - summary.peak >= p.lowest_score)) break;
    if (LaneIndex() == 0)
      p.ranked[index * p.ranks + summary.ranked] = last.index;
  }
  if (LaneIndex() == 0) p.summaries[index] = summary;
}

// A prefix is known by a 64-bit hash of its labels.
struct Prefix {
  double total, blank, label;
  uint64_t hash, parent_hash;
  int32_t last, length;
};

CTC_INLINE uint64_t Extended(uint64_t hash, int32_t label) {
  hash = (hash ^ hash >> 31) * 0x2545f4914f6cdd1d + label + 1;
  return (hash ^ hash >> 29) * 0x5851f42d4c957f2d;
}

CTC_INLINE double LogAdd(double a, double b) {
  const double top = a > b ? a : b, other = a > b ? b : a;
  return other == kImpossible ? top : top + log1p(exp(other - top));
}

struct SearchMemory {
  Prefix beams[2][kMaxDeviceBeamWidth];  // Best first; frames use them in turn.
  Prefix carried[kMaxDeviceBeamWidth];
  double scores[kMaxCandidates];
  uint8_t groups[kMaxCandidates];
  uint8_t sources[kMaxCandidates];
};

// One frame of one row, as every thread of its block sees it.
template <class Element>
struct Step {
  CTC_INLINE double Score(int32_t c) const {
    const double score = RealOf<Element>(values[c]) - summary.peak;
    return score >= p.lowest_score ? score : kImpossible;
  }

  CTC_INLINE int Find(uint64_t hash) const {
    for (int place = 0; place < p.width && Alive(p, beam, place); ++place) {
      if (beam[place].hash == hash) return place;
    }
    return -1;
  }

  // The beam always has W entries; the last ones may have been pruned.
  CTC_INLINE static bool Alive(const Search& p, const Prefix* beam, int place) {
    return beam[place].total > kImpossible &&
           beam[place].total >= beam[0].total - p.beam_threshold;
  }

  CTC_INLINE Prefix Carried(int place) const {
    Prefix prefix = beam[place];
    const double label_score = Score(prefix.last);
    const int parent = prefix.length > 0 && label_score > kImpossible
                           ? Find(prefix.parent_hash)
                           : -1;
    if (parent >= 0) {
      prefix.label = LogAdd(prefix.label, beam[parent].last == prefix.last
                                              ? beam[parent].blank
                                              : beam[parent].total);
    }
    prefix.label += label_score;
    prefix.blank = prefix.total + Score(p.emissions.blank);
    prefix.total = LogAdd(prefix.blank, prefix.label);
    return prefix;
  }

  // An extension that is already in the beam is not a new candidate, because
  // Carried adds its probability to the existing prefix.
  CTC_INLINE double ExtensionScore(int place, int32_t c) const {
    const Prefix& prefix = beam[place];
    if (Find(Extended(prefix.hash, c)) >= 0) return kImpossible;
    return (prefix.last == c ? prefix.blank : prefix.total) + Score(c);
  }

  CTC_INLINE void ScoreCandidates(SearchMemory& memory) const {
    for (int i = threadIdx.x; i < p.candidates; i += blockDim.x) {
      const int group = memory.groups[i], source = memory.sources[i];
      double score = kImpossible;
      if (group <= summary.ranked && Alive(p, beam, source)) {
        score = group == 0 ? (memory.carried[source] = Carried(source)).total
                           : ExtensionScore(source, ranked[group - 1]);
      }
      memory.scores[i] = score;
    }
  }

  // Each candidate finds its place in the next beam by counting the candidates
  // that beat it. Ties go to the earlier candidate, as on the CPU.
  CTC_INLINE void KeepBest(const SearchMemory& memory, Prefix* next,
                           Origin* origins) const {
    for (int i = threadIdx.x;
         i < p.candidates && memory.groups[i] <= summary.ranked;
         i += blockDim.x) {
      const double score = memory.scores[i];
      int place = 0;
      for (int j = 0; j < p.candidates && place < p.width; ++j) {
        place += j < i ? memory.scores[j] >= score : memory.scores[j] > score;
      }
      if (place >= p.width) continue;
      const int group = memory.groups[i], source = memory.sources[i];
      const int32_t c = group == 0 ? -1 : ranked[group - 1];
      const Prefix& old = beam[source];
      origins[place] = {source, c};
      if (score == kImpossible) {
        next[place].total = kImpossible;
      } else if (group == 0) {
        next[place] = memory.carried[source];
      } else {
        next[place] = {
            score,    kImpossible, score,         Extended(old.hash, c),
            old.hash, c,           old.length + 1};
      }
    }
  }

  const Search& p;
  const Prefix* beam;
  const Element* values;
  const int32_t* ranked;
  FrameSummary summary;
};

// A block for each row.
template <class Element>
__global__ void __launch_bounds__(kMaxThreads, 1) SearchRows(Search p) {
  SearchMemory& memory = Shared<SearchMemory>();
  const int64_t row = blockIdx.x, first_frame = row * p.emissions.values.frames;
  for (int i = threadIdx.x; i < p.candidates; i += blockDim.x) {
    int group = 0, source = i;
    for (; source >= GroupSize(group, p.width); ++group)
      source -= GroupSize(group, p.width);
    memory.groups[i] = group;
    memory.sources[i] = source;
    if (group > 0) continue;
    // The empty prefix has the blank as its last label, since no extension can
    // repeat that.
    const double score = source == 0 ? 0 : kImpossible;
    memory.beams[0][source] = {
        score, score, kImpossible, 1, 0, p.emissions.blank, 0};
  }

  int32_t steps = 0;
  double offset = 0;
  bool after_blank = false;
  for (int32_t t = 0; t < p.emissions.lengths[row]; ++t) {
    const FrameSummary summary = p.summaries[first_frame + t];
    offset += summary.offset;
    // In most frames of speech only the blank passes the threshold. Such a
    // frame changes neither the prefixes nor their order, so it takes no step.
    if (summary.ranked == 0) {
      after_blank = true;
      continue;
    }
    Prefix* beam = memory.beams[steps % 2];
    __syncthreads();
    if (after_blank) {
      for (int place = threadIdx.x; place < p.width; place += blockDim.x) {
        beam[place].blank = beam[place].total;
        beam[place].label = kImpossible;
      }
      after_blank = false;
      __syncthreads();
    }
    const Step<Element> step = {
        p, beam, FrameAt<Element>(p.emissions.values, {row, t}),
        p.ranked + (first_frame + t) * p.ranks, summary};
    step.ScoreCandidates(memory);
    __syncthreads();
    step.KeepBest(memory, memory.beams[1 - steps % 2],
                  p.origins + (first_frame + steps) * p.width);
    ++steps;
  }
  __syncthreads();

  const Prefix* beam = memory.beams[steps % 2];
  for (int path = threadIdx.x; path < p.paths; path += blockDim.x) {
    const int64_t result = row * p.paths + path;
    const bool found =
        offset > kImpossible && Step<Element>::Alive(p, beam, path);
    int32_t length = p.out.lengths[result] = found ? beam[path].length : 0;
    p.out.scores[result] = offset + (found ? beam[path].total : kImpossible);
    for (int32_t step = steps - 1, place = path; length > 0; --step) {
      const Origin origin = p.origins[(first_frame + step) * p.width + place];
      if (origin.label >= 0)
        p.out.labels[result * p.out.frames + --length] = origin.label;
      place = origin.source;
    }
  }
}

}  // namespace

int64_t BeamWorkspaceBytes(const FrameLayout& layout,
                           const BeamOptions& options) {
  Arena measure;
  Search(layout, options, &measure);
  return measure.needed();
}

Status DecodeBeam(const Emissions& emissions, const BeamOptions& options,
                  void* workspace, Stream stream,
                  std::vector<Hypothesis>* results) {
  if (options.beam_width > kMaxDeviceBeamWidth) {
    return InvalidArgument("beams wider than ", kMaxDeviceBeamWidth,
                           " are searched on the CPU");
  }
  const FrameLayout& layout = emissions.values;
  Arena arena(workspace);
  Search p(layout, options, &arena);
  CTC_RETURN_IF_ERROR(p.emissions.Upload(emissions, stream));
  CTC_RETURN_IF_ERROR(WithElement(layout.dtype, [&](auto element) {
    using Element = decltype(element);
    CTC_RETURN_IF_ERROR(LaunchWarps(RankClasses<Element>,
                                    layout.batch * layout.frames, stream, p));
    const int threads =
        std::min<int64_t>(DivideUp(p.candidates, kWarp) * kWarp, +kMaxThreads);
    return Launch(SearchRows<Element>, layout.batch, threads,
                  sizeof(SearchMemory), stream, p);
  }));
  CTC_RETURN_IF_ERROR(p.out.Fetch(stream, results));
  if (options.merge_repeated) {
    for (Hypothesis& result : *results) result.MergeRepeated();
  }
  return {};
}

}  // namespace tf_ctc::cuda
