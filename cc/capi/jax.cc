// Gives tf_ctc_ops.jax the FFI handlers.

#include <array>

#include "cc/capi/entry_points.h"
#include "cc/capi/platform.h"
#include "cc/xla/handlers.h"

namespace tf_ctc::capi {

// `operation` indexes _OPERATIONS in tf_ctc_ops/jax/_handlers.py. Returns null
// for a GPU in a build without CUDA.
CTC_EXPORT XLA_FFI_Handler* TfCtcPrivateHandler(int operation, bool is_on_gpu) {
  if (!UsesCuda(is_on_gpu))
    return std::array{TfCtcLossCpu, TfCtcLossGradCpu,
                      TfCtcCountErrorsCpu}[operation];
#ifdef CTC_WITH_CUDA
  return std::array{TfCtcLossCuda, TfCtcLossGradCuda,
                    TfCtcCountErrorsCuda}[operation];
#else
  return nullptr;
#endif
}

}  // namespace tf_ctc::capi
