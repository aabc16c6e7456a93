// Reads the buffers and attributes of a call through XLA's foreign function
// interface (FFI), on any platform.
#ifndef CC_XLA_ARGUMENTS_H_
#define CC_XLA_ARGUMENTS_H_

#include "cc/core/loss_problem.h"
#include "cc/ops/error_counts.h"
#include "xla/ffi/api/ffi.h"

namespace tf_ctc::xla_ffi {

namespace ffi = ::xla::ffi;

// Each method checks the shapes and types of the buffers that it hands out.
struct Call {
  // Reads the options, and the four arguments that every call starts with:
  // logits, labels, label_length and logit_length. With the attribute
  // `has_frame_order`, the last argument is FrameLayout::frame_order.
  Status Read(const ffi::Dictionary& attributes);

  // The loss's results are the losses and then the SavedState.
  Status GetLossResults(void** losses, SavedState* saved) const;

  // A gradient's further arguments are `upstream` and then the SavedState. A
  // Hessian-vector product has its direction after those.
  Status GetGradientInputs(const void** upstream, ConstSavedState* saved) const;
  Status GetDirection(const void** direction) const;

  // A count of errors has two int32 results, with a value for each row.
  Status GetCounts(size_t index, int32_t** counts) const;

  // The first result of every other operation is like the logits.
  Status GetFramesResult(void** frames) const;

  // On a GPU, all but the gradient work in a last result of bytes, whose size
  // ops::GpuWorkspaceBytes or ops::GpuErrorWorkspaceBytes gives.
  Status GetWorkspace(int64_t bytes, void** workspace) const;

  ffi::RemainingArgs arguments;
  ffi::RemainingRets results;
  LossInputs inputs = {};
  ops::ErrorOptions error_options = {};
  bool for_gradient = true;
};

}  // namespace tf_ctc::xla_ffi

#endif  // CC_XLA_ARGUMENTS_H_
