// Forced alignment on a GPU, on the terms of loss.h.
#ifndef CC_CUDA_ALIGN_H_
#define CC_CUDA_ALIGN_H_

#include <cstdint>

#include "cc/core/alignment.h"
#include "cc/core/loss_problem.h"
#include "cc/cuda/runtime.h"

namespace tf_ctc::cuda {

// The results do not depend on these. Tests lower them.
struct AlignLimits {
  int64_t choice_bytes = kChoiceBytes;
  int threads = 512;
  int shared_positions = 1536;  // Up to this many, scores are in shared memory.
};

// `outputs.width` is at least the length of every row's labels.
int64_t AlignWorkspaceBytes(const LossInputs& inputs, AlignLimits limits = {});
Status Align(const LossInputs& inputs, const AlignmentOutputs& outputs,
             void* workspace, Stream stream, AlignLimits limits = {});

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_ALIGN_H_
