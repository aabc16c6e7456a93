// The CTC loss, its gradient and its posteriors on the CPU.
#ifndef CC_LATTICE_LOSS_H_
#define CC_LATTICE_LOSS_H_

#include <cstdint>
#include <vector>

#include "cc/core/loss_problem.h"
#include "cc/cpu/parallel.h"
#include "cc/simd/kernels.h"

namespace tf_ctc::cpu {

struct PlanOptions {
  bool for_hessian = false;
  int64_t block_bytes = kBlockBytes;  // The results do not depend on it.
};

// Shares a batch's rows out among threads. An especially costly row gets a
// team: several threads that work on it together. Short rows go in groups. The
// constructor reads only the problem's sizes, so the workspace's size is known
// before the values exist.
class LossPlan {
 public:
  // The first two arguments must outlive the plan.
  LossPlan(const LossProblem& problem, const ThreadPool& pool,
           PlanOptions options = {});

  int64_t workspace_bytes() const;

  // Writes one loss per row, which is +inf if the row is infeasible.
  void Run(Saving saving, SavedState saved, Workspace workspace, double* losses,
           const void* direction = nullptr) const;

  // Posteriors and HessianProduct keep their SavedState in the workspace, so
  // they need this larger size. Their outputs have the logits' layout and
  // dtype.
  int64_t workspace_bytes_with_state() const;
  void Posteriors(Workspace workspace, void* posteriors) const;

  // Writes the derivative of LossGradient along `direction`, which has the
  // logits' layout and dtype. It needs a plan with `for_hessian`, and the
  // normalizers that the loss saved.
  void HessianProduct(const void* normalizers, const void* upstream,
                      const void* direction, Workspace workspace,
                      void* product) const;

 private:
  struct PlannedRow {
    RowShape shape;
    // Where the row's workspace starts, if it has a team. Other rows use the
    // workspace of the worker that takes them.
    int64_t own_offset;
  };

  void PlanRow(int64_t row, int team);
  void PlanShortRows(std::vector<int32_t> rows);
  int64_t RowBytes(const RowShape& shape) const;
  // A turn is a place in `order_`. This gives the first one after the row, or
  // the group of short rows, that starts at `turn`.
  int64_t NextTurn(int64_t turn) const;

  const LossProblem& problem_;
  const ThreadPool& pool_;
  const Kernels& kernels_;
  const PlanOptions options_;
  std::vector<PlannedRow> rows_;
  std::vector<int32_t> order_;  // The short rows come last.
  int64_t first_short_turn_ = 0;
  std::vector<int32_t> task_starts_ = {0};  // These are turns.
  int workers_ = 1;
  int64_t team_bytes_ = 0;
  int64_t worker_bytes_ = 0;
};

// Writes every element of `gradient`, which has the logits' layout and dtype.
// It may be the logits themselves. `upstream` is [B] in its LossType, or null
// for ones.
void LossGradient(const LossProblem& problem, ConstSavedState saved,
                  const void* upstream, const ThreadPool& pool, void* gradient);

}  // namespace tf_ctc::cpu

#endif  // CC_LATTICE_LOSS_H_
