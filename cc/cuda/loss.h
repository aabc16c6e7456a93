// The CTC loss, its gradient and its posteriors on a GPU.
//
// Every pointer is to device memory. Work goes to the caller's stream, in the
// caller's workspace, and nothing waits for it. A row with a bad label or
// length gets NaN, as does an infeasible one where `on_infeasible` asks for an
// error.
#ifndef CC_CUDA_LOSS_H_
#define CC_CUDA_LOSS_H_

#include <cstdint>

#include "cc/core/loss_problem.h"
#include "cc/cuda/runtime.h"

namespace tf_ctc::cuda {

// The results do not depend on these. Tests change them so that small inputs
// reach all the code.
struct LatticeLimits {
  // The budget for the whole batch; lattice.cuh says how it is kept. A single
  // row may need more, for its emissions and for the starts of its segments.
  int64_t bytes = 1 << 30;
  bool has_fast_form = true;
};

// Upload copies a problem's labels and lengths to `memory`, which has
// UploadBytes of room on the device, and points `inputs` at the copies.
int64_t UploadBytes(const LossProblem& problem);
Status Upload(const LossProblem& problem, void* memory, Stream stream,
              LossInputs* inputs);

// Workspace sizes depend only on the inputs' shapes, so they can be computed
// from ShapesOf before the upload.
LossInputs ShapesOf(const LossProblem& problem);
int64_t LossWorkspaceBytes(const LossInputs& inputs, Saving saving,
                           LatticeLimits limits = {});
Status Loss(const LossInputs& inputs, Saving saving, SavedState saved,
            void* losses, Workspace workspace, Stream stream,
            LatticeLimits limits = {});

// `upstream` is [B] in its LossType, or null for ones.
Status LossGradient(const LossInputs& inputs, ConstSavedState saved,
                    const void* upstream, void* gradient, Stream stream);

int64_t PosteriorsWorkspaceBytes(const LossInputs& inputs);
Status Posteriors(const LossInputs& inputs, void* posteriors,
                  Workspace workspace, Stream stream);

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_LOSS_H_
