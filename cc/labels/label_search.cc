#include "cc/labels/label_search.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "cc/labels/beam.h"
#include "cc/labels/score_offset.h"
#include "cc/simd/frame_reader.h"

namespace tf_ctc::cpu {
namespace {

template <class Real>
void SearchRow(const Emissions& emissions, const BeamOptions& options,
               int64_t row, Beam<Real>* beam, Hypothesis* results) {
  FrameReader<Real> reader(emissions, row,
                           options.normalize == Normalize::kSoftmax
                               ? InputKind::kLogits
                               : InputKind::kLogProbs);
  ScoreOffset offset;
  beam->Begin();
  for (int32_t t = 0; t < emissions.lengths[row]; ++t) {
    const FrameSummary<Real>& frame = reader.Next();
    if (offset.Add(frame, options.normalize)) beam->Step(frame);
  }
  if (!std::isfinite(offset.value())) {
    std::fill_n(results, options.top_paths, Hypothesis{{}, offset.value()});
    return;
  }
  for (int32_t i = 0; i < std::min<int64_t>(beam->size(), options.top_paths);
       ++i) {
    results[i] = (*beam)[i];
    results[i].score += offset.value();
    if (options.merge_repeated) results[i].MergeRepeated();
  }
}

template <class Real>
std::vector<Hypothesis> SearchRows(const Emissions& emissions,
                                   const BeamOptions& options,
                                   const ThreadPool& pool) {
  const int64_t classes = emissions.values.classes;
  const std::vector<double> frames(emissions.lengths.begin(),
                                   emissions.lengths.end());
  const std::vector<int32_t> order = CostliestFirst(frames);
  const int workers =
      WorkersFor(pool, std::accumulate(frames.begin(), frames.end(), 0.0) *
                           (100 + classes + 50 * options.beam_width));
  std::vector<Hypothesis> results(order.size() * options.top_paths);
  std::vector<std::unique_ptr<Beam<Real>>> beams(workers);
  ParallelFor(pool, workers, order.size(), [&](int64_t turn, int worker) {
    const int64_t row = order[turn];
    Hypothesis* row_results = &results[row * options.top_paths];
    if (emissions.lengths[row] == 0) {
      row_results->score = 0;
      return;
    }
    if (!beams[worker]) {
      beams[worker] =
          std::make_unique<Beam<Real>>(options, classes, emissions.blank);
    }
    SearchRow(emissions, options, row, beams[worker].get(), row_results);
  });
  return results;
}

}  // namespace

std::vector<Hypothesis> DecodeBeam(const Emissions& emissions,
                                   const BeamOptions& options,
                                   const ThreadPool& pool) {
  return emissions.values.dtype == DType::kFloat64
             ? SearchRows<double>(emissions, options, pool)
             : SearchRows<float>(emissions, options, pool);
}

}  // namespace tf_ctc::cpu
