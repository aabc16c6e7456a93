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

// The limits that decide how alpha and beta are swept; see sweep.cuh. The
// results do not depend on them. Tests lower them so that small inputs reach
// every kernel. A row with L labels has L + 1 positions.
struct Tiers {
  // With up to this many positions, a single warp sweeps a row.
  int warp_positions = 64;
  // The most threads in a block. Each holds two positions, and a row with more
  // positions than that allows is swept in several passes.
  int block_threads = 512;
  // If a row's lattice is larger than this, it is solved a segment of frames at
  // a time, from checkpoints.
  int64_t lattice_bytes = 32 << 20;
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
