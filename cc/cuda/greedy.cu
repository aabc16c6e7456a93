#include "cc/cuda/decoders.h"
#include "cc/cuda/decoding.cuh"

namespace tf_ctc::cuda {
namespace {

struct Greedy {
  Greedy(const FrameLayout& layout, Arena* arena)
      : emissions(layout, arena),
        peaks(arena->Take<Choice<double>>(layout.batch * layout.frames)),
        out(layout.batch, layout.frames, arena) {}

  DeviceEmissions emissions;
  Choice<double>* peaks;  // [B, T]
  Transcripts out;
  GreedyOptions options;
};

// Finds each frame's best class, with one warp per frame.
template <class Element>
__global__ void FindPeaks(Greedy p) {
  const FramesView& view = p.emissions.values;
  FramePlace at;
  if (!FindFrame(view, &at) || at.frame >= p.emissions.lengths[at.row]) return;
  const Element* values = FrameAt<Element>(view, at);
  const auto best = WarpBest(values, view.classes);
  const double score =
      p.options.normalize == Normalize::kSoftmax
          ? -log(double{WarpSumOfExp(values, view.classes, best.value)})
          : best.value;
  if (LaneIndex() == 0)
    p.peaks[at.row * view.frames + at.frame] = {score, best.index};
}

// Drops blanks and repeats and sums the score, with one warp per row.
__global__ void Collapse(Greedy p) {
  const int64_t row = WarpIndex();
  if (row >= p.out.count) return;
  const Choice<double>* peaks = p.peaks + row * p.out.frames;
  const int32_t frames = p.emissions.lengths[row];
  int32_t count = 0;
  double score = 0;
  bool numbers = true;
  for (int32_t base = 0; base < frames; base += kWarp) {
    const int32_t t = base + LaneIndex();
    const Choice<double> peak =
        t < frames ? peaks[t] : Choice<double>{0, p.emissions.blank};
    const bool keep = peak.index != p.emissions.blank &&
                      !(p.options.merge_repeated && t > 0 &&
                        peaks[t - 1].index == peak.index);
    const int32_t place = PlaceAmongKept(keep, &count);
    if (keep) p.out.labels[row * p.out.frames + place] = peak.index;
    score -= peak.value;
    numbers &= peak.value == peak.value;
  }
  score = WarpSum(score);
  numbers = __ballot_sync(kWholeWarp, numbers) == kWholeWarp;
  if (LaneIndex() > 0) return;
  p.out.scores[row] = score;
  p.out.lengths[row] = numbers ? count : 0;
}

}  // namespace

int64_t GreedyWorkspaceBytes(const FrameLayout& layout) {
  Arena measure;
  Greedy(layout, &measure);
  return measure.needed();
}

Status DecodeGreedy(const Emissions& emissions, const GreedyOptions& options,
                    Workspace workspace, Stream stream,
                    std::vector<Hypothesis>* results) {
  const FrameLayout& layout = emissions.values;
  Arena arena(workspace);
  Greedy p(layout, &arena);
  p.options = options;
  CTC_RETURN_IF_ERROR(p.emissions.Upload(emissions, stream));
  CTC_RETURN_IF_ERROR(WithElement(layout.dtype, [&](auto element) {
    return LaunchWarps(FindPeaks<decltype(element)>,
                       layout.batch * layout.frames, stream, p);
  }));
  CTC_RETURN_IF_ERROR(LaunchWarps(Collapse, layout.batch, stream, p));
  return p.out.Fetch(stream, results);
}

}  // namespace tf_ctc::cuda
