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

// Which sweep a batch gets. The results do not depend on it; tests lower these
// so that small inputs reach every kernel.
struct Tiers {
  int warp_positions = 64;  // Up to this many, a warp takes a row.
  int block_threads =
      512;  // Beyond two positions for each, a block takes tiles.
  // A row's lattice beyond this is solved in segments, from checkpoints.
  int64_t lattice_bytes = 32 << 20;
};

// Copies a problem's labels and lengths to `memory`, and describes it there.
int64_t UploadBytes(const LossProblem& problem);
Status Upload(const LossProblem& problem, void* memory, Stream stream,
              LossInputs* inputs);

// The workspaces depend only on the inputs' shapes.
LossInputs ShapesOf(const LossProblem& problem);
int64_t LossWorkspaceBytes(const LossInputs& inputs, Saving saving,
                           Tiers tiers = {});
Status Loss(const LossInputs& inputs, Saving saving, SavedState saved,
            void* losses, void* workspace, Stream stream, Tiers tiers = {});

// `upstream` is [B] in the logits' dtype, or null for ones.
int64_t GradientWorkspaceBytes(const LossInputs& inputs);
Status LossGradient(const LossInputs& inputs, ConstSavedState saved,
                    const void* upstream, void* gradient, void* workspace,
                    Stream stream);

int64_t PosteriorsWorkspaceBytes(const LossInputs& inputs);
Status Posteriors(const LossInputs& inputs, void* posteriors, void* workspace,
                  Stream stream);

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_LOSS_H_
