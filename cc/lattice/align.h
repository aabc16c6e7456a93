// Forced alignment on the CPU.
#ifndef CC_LATTICE_ALIGN_H_
#define CC_LATTICE_ALIGN_H_

#include <cstdint>
#include <vector>

#include "cc/core/alignment.h"
#include "cc/core/loss_problem.h"
#include "cc/cpu/parallel.h"
#include "cc/simd/kernels.h"

namespace tf_ctc::cpu {

class AlignPlan {
 public:
  // `problem` and `pool` must outlive the plan. The results do not depend on
  // `choice_bytes`.
  AlignPlan(const LossProblem& problem, const ThreadPool& pool,
            int64_t choice_bytes = kChoiceBytes);

  int64_t workspace_bytes() const {
    return kCacheLine + workers_ * worker_bytes_;
  }

  // Writes every element of the outputs.
  void Run(Workspace workspace, const AlignmentOutputs& outputs) const;

 private:
  AlignTask TaskFor(int64_t row) const;
  bool wide() const { return problem_.values.dtype == DType::kFloat64; }

  const LossProblem& problem_;
  const ThreadPool& pool_;
  const Kernels& kernels_;
  const int64_t choice_bytes_;
  std::vector<int32_t> order_;
  int workers_ = 1;
  int64_t worker_bytes_ = 0;
};

}  // namespace tf_ctc::cpu

#endif  // CC_LATTICE_ALIGN_H_
