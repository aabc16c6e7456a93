// Gives tf_ctc_ops.jax the FFI handlers.

#include "cc/capi/entry_points.h"
#include "cc/capi/platform.h"
#include "cc/xla/handlers.h"

namespace tf_ctc::capi {

// Returns null for a GPU in a build without CUDA.
CTC_EXPORT XLA_FFI_Handler* TfCtcPrivateHandler(bool is_gradient,
                                                bool is_on_gpu) {
  if (!UsesCuda(is_on_gpu))
    return is_gradient ? TfCtcLossGradCpu : TfCtcLossCpu;
#ifdef CTC_WITH_CUDA
  return is_gradient ? TfCtcLossGradCuda : TfCtcLossCuda;
#else
  return nullptr;
#endif
}

}  // namespace tf_ctc::capi
