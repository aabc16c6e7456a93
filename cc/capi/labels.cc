// Forced alignment and greedy decoding for tf_ctc_ops.numpy, whose rows each
// have an array of their own.

#include <algorithm>
#include <cmath>

#include "cc/capi/entry_points.h"
#include "cc/cpu/page_cache.h"
#include "cc/labels/greedy.h"
#include "cc/lattice/align.h"

namespace tf_ctc::capi {
namespace {

// Calls `run(row, frames)` for each row, on as many threads as pay.
template <class Run>
tf_ctc_status ForEachRow(const tf_ctc_frames* rows, int64_t count, Run run) {
  return Try([&] {
    std::vector<FramesView> frames(count);
    std::vector<double> values(count);
    double total = 0;
    for (int64_t row = 0; row < count; ++row) {
      CTC_RETURN_IF_ERROR(ReadFrames(rows[row], &frames[row]));
      total += values[row] = rows[row].frames * rows[row].classes;
    }
    const cpu::ThreadPool pool = PoolFor(nullptr);
    const std::vector<int32_t> order = cpu::CostliestFirst(values);
    std::vector<Status> statuses(count);
    cpu::ParallelFor(
        pool, cpu::WorkersFor(pool, total), count, [&](int64_t turn, int) {
          statuses[order[turn]] = run(order[turn], frames[order[turn]]);
        });
    for (int64_t row = 0; row < count; ++row)
      CTC_RETURN_IF_ERROR(InRow(row, count, statuses[row]));
    return Status();
  });
}

}  // namespace

// tf_ctc_ops/numpy/_labels.py mirrors this. It is one row's labels, and room
// for the row's AlignmentOutputs.
struct RowToAlign {
  const int64_t* labels;
  int64_t label_count;
  int32_t* path;
  int32_t* start;
  int32_t* end;
  void* confidence;
  void* log_prob;
};

CTC_EXPORT tf_ctc_status TfCtcPrivateAlignRows(const tf_ctc_frames* rows,
                                               const RowToAlign* jobs,
                                               int64_t count,
                                               int64_t blank_index,
                                               const char* input_kind) {
  return ForEachRow(rows, count, [&](int64_t row, const FramesView& frames) {
    const RowToAlign& job = jobs[row];
    LossOptions options;
    options.blank_index = blank_index;
    CTC_RETURN_IF_ERROR(Parse(input_kind, &options.input_kind));
    const DenseLabels labels = {IndexView(job.labels, job.label_count), 1,
                                job.label_count, std::nullopt};
    LossProblem problem;
    CTC_RETURN_IF_ERROR(
        CheckLoss(frames, labels, std::nullopt, options, &problem));
    problem.options.input_kind = problem.KindOf(0);
    const cpu::ThreadPool this_thread;
    const cpu::AlignPlan plan(problem, this_thread);
    const cpu::CachedPages memory(cpu::TakePages(plan.workspace_bytes()));
    if (!memory) return OutOfMemory();
    plan.Run({memory.get(), plan.workspace_bytes()},
             {job.label_count, job.path, job.start, job.end, job.confidence,
              job.log_prob});
    return Status();
  });
}

// `labels[row]` has room for a label in each frame.
CTC_EXPORT tf_ctc_status TfCtcPrivateDecodeGreedily(const tf_ctc_frames* rows,
                                                    int32_t* const* labels,
                                                    int64_t count,
                                                    int64_t blank_index,
                                                    int64_t* label_counts) {
  return ForEachRow(rows, count, [&](int64_t row, const FramesView& frames) {
    Emissions emissions;
    CTC_RETURN_IF_ERROR(CheckEmissions(frames, std::nullopt, "lengths",
                                       blank_index, &emissions));
    const Hypothesis best = cpu::DecodeGreedy(emissions, {}, {})[0];
    if (std::isnan(best.score)) return InvalidArgument("the logits have a NaN");
    std::copy(best.labels.begin(), best.labels.end(), labels[row]);
    label_counts[row] = best.labels.size();
    return Status();
  });
}

}  // namespace tf_ctc::capi
