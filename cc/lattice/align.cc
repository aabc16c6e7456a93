#include "cc/lattice/align.h"

#include <algorithm>
#include <numeric>

namespace tf_ctc::cpu {

AlignPlan::AlignPlan(const LossProblem& problem, const ThreadPool& pool,
                     int64_t choice_bytes)
    : problem_(problem),
      pool_(pool),
      kernels_(ActiveKernels()),
      choice_bytes_(choice_bytes) {
  const auto bytes_for = wide() ? kernels_.float64.align_workspace_bytes
                                : kernels_.float32.align_workspace_bytes;
  std::vector<double> costs(problem.values.batch);
  for (size_t row = 0; row < costs.size(); ++row) {
    const AlignTask task = TaskFor(row);
    const RowShape& shape = task.shape;
    costs[row] = shape.frames * (40 + 0.7 * shape.classes + shape.labels);
    if (shape.frames > 0)
      worker_bytes_ = std::max(worker_bytes_, bytes_for(task));
  }
  order_ = CostliestFirst(costs);
  workers_ = std::min<int64_t>(
      WorkersFor(pool, std::accumulate(costs.begin(), costs.end(), 0.0)),
      costs.size());
}

AlignTask AlignPlan::TaskFor(int64_t row) const {
  return {&problem_, row, RowShape::Of(problem_, row), choice_bytes_, {}, {}};
}

void AlignPlan::Run(Workspace workspace,
                    const AlignmentOutputs& outputs) const {
  const auto align =
      wide() ? kernels_.float64.align_row : kernels_.float32.align_row;
  const DType accumulator = AccumulatorOf(problem_.values.dtype);
  const int64_t frames = problem_.values.frames;
  const int64_t width = outputs.width;
  const int64_t confidence_bytes = width * SizeOf(accumulator);
  char* base = Arena(workspace).Take<char>(workers_ * worker_bytes_);
  ParallelFor(pool_, workers_, order_.size(), [&](int64_t turn, int worker) {
    const int64_t row = order_[turn];
    std::fill_n(outputs.path + row * frames, frames, -1);
    std::fill_n(outputs.start + row * width, width, -1);
    std::fill_n(outputs.end + row * width, width, -1);
    std::fill_n(static_cast<char*>(outputs.confidence) + row * confidence_bytes,
                confidence_bytes, 0);
    AlignTask task = TaskFor(row);
    task.outputs = outputs;
    // A row without frames is given no workspace.
    if (task.shape.frames > 0)
      task.workspace = {base + worker * worker_bytes_, worker_bytes_};
    StoreScalar(outputs.log_prob, accumulator, row, align(task));
  });
}

}  // namespace tf_ctc::cpu
