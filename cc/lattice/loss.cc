#include "cc/lattice/loss.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "cc/core/system.h"
#include "cc/cpu/memory.h"

namespace tf_ctc::cpu {
namespace {

// The most workspace that a team may use beyond what one thread would need.
constexpr int64_t kTeamBytes = 128 << 20;

// A rough estimate of a row's cost, used only to share out the work.
double RowCycles(const RowShape& shape) {
  return shape.frames * (60 + 0.7 * shape.classes + 4.0 * shape.labels);
}

template <class Real>
void WriteFramesIn(const GradientTask& task, const ThreadPool& pool) {
  const FrameLayout& layout = task.problem->values;
  const TypedKernels<Real>& kernels = ActiveKernels().in<Real>();
  const auto write =
      task.direction ? kernels.write_hessian_product : kernels.write_gradient;
  Spans(layout).Share(pool, [&](int64_t first, int64_t last) {
    std::vector<Real> scratch((task.direction ? 3 : 2) * layout.classes +
                              kPage / sizeof(Real));
    write(task, first, last, scratch.data());
  });
}

void WriteFrames(const GradientTask& task, const ThreadPool& pool) {
  system::PreferHugePages(task.output, task.problem->values.bytes());
  if (task.problem->values.dtype == DType::kFloat64) {
    WriteFramesIn<double>(task, pool);
  } else {
    WriteFramesIn<float>(task, pool);
  }
}

std::vector<double> RowWeights(const LossProblem& problem,
                               const void* upstream) {
  std::vector<double> weights(problem.values.batch, 1);
  for (size_t row = 0; row < weights.size(); ++row) {
    if (upstream)
      weights[row] =
          LoadScalar(upstream, LossType(problem.values.dtype, problem.options),
                     UpstreamIndex(problem.options, row));
    weights[row] /= RowDivisor(problem.options, problem.values.batch,
                               problem.labels.length(row));
    if (problem.options.norm_by_times) {
      weights[row] /= std::max(1, problem.lengths[row]);
    }
  }
  return weights;
}

}  // namespace

LossPlan::LossPlan(const LossProblem& problem, const ThreadPool& pool,
                   PlanOptions options)
    : problem_(problem),
      pool_(pool),
      kernels_(ActiveKernels()),
      options_(options),
      rows_(problem.values.batch) {
  std::vector<double> costs(rows_.size());
  std::vector<int32_t> short_rows;
  for (size_t i = 0; i < rows_.size(); ++i) {
    rows_[i].shape = RowShape::Of(problem, i);
    rows_[i].shape.block_bytes = options.block_bytes;
    costs[i] = RowCycles(rows_[i].shape);
    (!options.for_hessian && IsShort(problem, i) ? short_rows : order_)
        .push_back(i);
  }
  const double total = std::accumulate(costs.begin(), costs.end(), 0.0);
  const int threads = WorkersFor(pool, total);
  workers_ = std::min<int64_t>(threads, rows_.size());
  std::stable_sort(order_.begin(), order_.end(),
                   [&](int32_t a, int32_t b) { return costs[a] > costs[b]; });
  for (const int32_t row : order_)
    // A team does a quarter more work than one thread, so a row gets a team
    // only if it costs well over one thread's share of the batch.
    PlanRow(row, threads > 1 ? threads * costs[row] / total + 0.4 : 1);
  first_short_turn_ = order_.size();
  PlanShortRows(std::move(short_rows));

  // Each task takes a share of the work that is left. So a thread mostly knows
  // its next row, and the last tasks are small enough to even the threads out.
  double left = total, taken = 0;
  for (int64_t turn = 0, count = order_.size(); turn < count;) {
    for (const int64_t end = NextTurn(turn); turn < end; ++turn)
      taken += costs[order_[turn]];
    if (turn == count || taken + costs[order_[turn]] > left / (4 * threads)) {
      task_starts_.push_back(turn);
      left -= std::exchange(taken, 0);
    }
  }
}

void LossPlan::PlanRow(int64_t row, int team) {
  RowShape& shape = rows_[row].shape;
  if (team > 1) {
    const int64_t alone = RowBytes(shape);
    shape.team = team;
    while (shape.team > 1 && RowBytes(shape) - alone > kTeamBytes) --shape.team;
  }
  if (shape.team > 1) {
    rows_[row].own_offset = team_bytes_;
    team_bytes_ += RowBytes(shape);
  } else {
    worker_bytes_ = std::max(worker_bytes_, RowBytes(shape));
  }
}

// A group takes as long as its longest row, so rows of like lengths go
// together.
void LossPlan::PlanShortRows(std::vector<int32_t> rows) {
  if (rows.empty()) return;
  const auto is_longer = [&](int32_t a, int32_t b) {
    return problem_.lengths[a] > problem_.lengths[b];
  };
  if (!std::is_sorted(rows.begin(), rows.end(), is_longer))
    std::stable_sort(rows.begin(), rows.end(), is_longer);
  RowShape largest = rows_[rows[0]].shape;
  // Any of them may turn out to need a workspace of its own kind.
  int64_t planned_frames[kShortRowLabels + 1] = {};
  for (const int32_t row : rows) {
    const RowShape& shape = rows_[row].shape;
    largest.Cover(shape);
    if (std::exchange(planned_frames[shape.labels], shape.frames) !=
        shape.frames)
      PlanRow(row, 1);
  }
  worker_bytes_ =
      std::max(worker_bytes_, kernels_.short_rows_workspace_bytes(largest));
  order_.insert(order_.end(), rows.begin(), rows.end());
}

int64_t LossPlan::NextTurn(int64_t turn) const {
  const int rows = turn < first_short_turn_ ? 1 : kernels_.short_rows_at_once;
  return std::min<int64_t>(turn + rows, order_.size());
}

// The size includes room to solve the row again in float64. That costs nothing
// unless it is used, since the pages stay untouched.
int64_t LossPlan::RowBytes(const RowShape& shape) const {
  if (shape.frames == 0) return 0;
  if (options_.for_hessian) return kernels_.tangent_workspace_bytes(shape);
  return std::max(kernels_.float32.row_workspace_bytes(shape),
                  kernels_.float64.row_workspace_bytes(shape));
}

int64_t LossPlan::workspace_bytes() const {
  return kCacheLine + team_bytes_ + workers_ * worker_bytes_;
}

void LossPlan::Run(Saving saving, SavedState saved, Workspace workspace,
                   double* losses, const void* direction) const {
  const FrameLayout& layout = problem_.values;
  if (saving != Saving::kNothing) {
    system::PreferHugePages(saved.posteriors,
                            layout.batch * layout.frames * problem_.slots *
                                SizeOf(AccumulatorOf(layout.dtype)));
  }
  char* base = Arena(workspace).Take<char>(workspace_bytes() - kCacheLine);
  const int64_t count = order_.size();
  const auto workspace_of = [&](int worker) {
    return Workspace{base + team_bytes_ + worker * worker_bytes_,
                     worker_bytes_};
  };
  const auto solve = [&](int64_t turn, int worker) {
    const int64_t row = order_[turn];
    const RowShape& shape = rows_[row].shape;
    const Workspace own =
        shape.team > 1
            ? Workspace{base + rows_[row].own_offset, RowBytes(shape)}
            : workspace_of(worker);
    const RowTask task = {&problem_,
                          row,
                          order_[std::min(turn + 1, count - 1)],
                          shape,
                          problem_.KindOf(row),
                          saving,
                          saved,
                          own,
                          &pool_,
                          direction};
    std::optional<double> loss;
    if (options_.for_hessian) {
      loss = kernels_.solve_tangents(task);
    } else if (layout.dtype != DType::kFloat64) {
      loss = kernels_.float32.solve_row(task);
    }
    losses[row] = loss ? *loss : *kernels_.float64.solve_row(task);
  };
  const auto solve_short = [&](int64_t first, int worker) {
    // Only the values show which rows kAuto takes for probabilities.
    int32_t rows[kMostShortRows];
    int64_t turns[kMostShortRows];
    int size = 0;
    for (int64_t turn = first; turn < NextTurn(first); ++turn) {
      if (problem_.KindOf(order_[turn]) == InputKind::kProbs) {
        solve(turn, worker);
      } else {
        rows[size] = order_[turn];
        turns[size++] = turn;
      }
    }
    if (size == 0) return;
    std::optional<double> found[kMostShortRows];
    kernels_.solve_short_rows(
        {&problem_, rows, size, saving, saved, workspace_of(worker), found});
    for (int i = 0; i < size; ++i) {
      if (found[i]) {
        losses[rows[i]] = *found[i];
      } else {
        solve(turns[i], worker);
      }
    }
  };
  ParallelFor(pool_, workers_, task_starts_.size() - 1,
              [&](int64_t task, int worker) {
                for (int64_t turn = task_starts_[task];
                     turn < task_starts_[task + 1]; turn = NextTurn(turn))
                  turn < first_short_turn_ ? solve(turn, worker)
                                           : solve_short(turn, worker);
              });
}

int64_t LossPlan::workspace_bytes_with_state() const {
  Arena measure;
  TakeSavedState(problem_.values, problem_.slots, &measure);
  return measure.needed() + workspace_bytes();
}

void LossPlan::Posteriors(Workspace workspace, void* posteriors) const {
  Arena arena(workspace);
  const SavedState saved =
      TakeSavedState(problem_.values, problem_.slots, &arena);
  std::vector<double> losses(rows_.size());
  Run(Saving::kPosteriors, saved, arena.TakeWorkspace(workspace_bytes()),
      losses.data());
  const std::vector<double> weights(rows_.size(), -1);
  WriteFrames({&problem_,
               {saved.posteriors, saved.normalizers},
               weights.data(),
               /*with_softmax=*/false,
               static_cast<char*>(posteriors)},
              pool_);
}

void LossPlan::HessianProduct(const void* normalizers, const void* upstream,
                              const void* direction, Workspace workspace,
                              void* product) const {
  if (problem_.values.bytes() == 0) return;
  Arena arena(workspace);
  const SavedState tangents =
      TakeSavedState(problem_.values, problem_.slots, &arena);
  std::vector<double> losses(rows_.size());
  Run(Saving::kForGradient, tangents, arena.TakeWorkspace(workspace_bytes()),
      losses.data(), direction);
  const std::vector<double> weights = RowWeights(problem_, upstream);
  WriteFrames({&problem_,
               {tangents.posteriors, normalizers},
               weights.data(),
               MayHaveSoftmax(problem_.options),
               static_cast<char*>(product),
               direction},
              pool_);
}

void LossGradient(const LossProblem& problem, ConstSavedState saved,
                  const void* upstream, const ThreadPool& pool,
                  void* gradient) {
  const std::vector<double> weights = RowWeights(problem, upstream);
  WriteFrames({&problem, saved, weights.data(), MayHaveSoftmax(problem.options),
               static_cast<char*>(gradient)},
              pool);
}

}  // namespace tf_ctc::cpu
