#include "cc/labels/greedy.h"

#include <cmath>
#include <memory>

#include "cc/cpu/memory.h"
#include "cc/simd/kernels.h"

namespace tf_ctc::cpu {
namespace {

template <class Real>
void FindPeaks(const Emissions& emissions, bool softmax, const ThreadPool& pool,
               FramePeak* peaks) {
  const auto find = ActiveKernels().in<Real>().find_peaks;
  Spans(emissions.values).Share(pool, [&](int64_t first, int64_t last) {
    find(emissions, softmax, first, last,
         FrameScratch<Real>(emissions.values).data(), peaks);
  });
}

Hypothesis Collapse(const FramePeak* peaks, int32_t length, int32_t blank,
                    bool merge_repeated) {
  std::vector<int32_t> labels(length);
  int32_t count = 0;
  int32_t previous = blank;
  double score = 0;
  for (int32_t t = 0; t < length; ++t) {
    if (std::isnan(peaks[t].value)) return {{}, peaks[t].value};
    const int32_t best = peaks[t].index;
    score -= peaks[t].value;
    labels[count] = best;
    count += best != blank && !(merge_repeated && best == previous);
    previous = best;
  }
  labels.resize(count);
  return {std::move(labels), score};
}

}  // namespace

std::vector<Hypothesis> DecodeGreedy(const Emissions& emissions,
                                     const GreedyOptions& options,
                                     const ThreadPool& pool) {
  const FrameLayout& layout = emissions.values;
  const std::unique_ptr<FramePeak[]> peaks(
      new FramePeak[layout.batch * layout.frames]);
  const bool softmax = options.normalize == Normalize::kSoftmax;
  if (layout.dtype == DType::kFloat64) {
    FindPeaks<double>(emissions, softmax, pool, peaks.get());
  } else {
    FindPeaks<float>(emissions, softmax, pool, peaks.get());
  }
  std::vector<Hypothesis> rows(layout.batch);
  for (int64_t row = 0; row < layout.batch; ++row) {
    rows[row] =
        Collapse(peaks.get() + row * layout.frames, emissions.lengths[row],
                 emissions.blank, options.merge_repeated);
  }
  return rows;
}

}  // namespace tf_ctc::cpu
