// Forced alignment on a GPU. The rules at the top of loss.h apply here too.
#ifndef CC_CUDA_ALIGN_H_
#define CC_CUDA_ALIGN_H_

#include <cstdint>

#include "cc/core/alignment.h"
#include "cc/core/loss_problem.h"
#include "cc/cuda/runtime.h"

namespace tf_ctc::cuda {

// The results do not depend on these limits. Tests lower them so that small
// inputs reach every code path.
struct AlignLimits {
  int64_t choice_bytes = kChoiceBytes;
  int threads = 512;
  // With up to this many positions, a row's scores are in shared memory.
  int shared_positions = 1536;
};

// `outputs.width` is at least the length of every row's labels.
int64_t AlignWorkspaceBytes(const LossInputs& inputs, AlignLimits limits = {});
Status Align(const LossInputs& inputs, const AlignmentOutputs& outputs,
             Workspace workspace, Stream stream, AlignLimits limits = {});

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_ALIGN_H_
