// Gives tf_ctc_ops.jax the FFI handlers.

#include <algorithm>

#include "cc/capi/entry_points.h"
#include "cc/capi/platform.h"
#include "cc/ops/lattice.h"
#include "cc/xla/handlers.h"

namespace tf_ctc::capi {
namespace {

// The handlers are compiled with TensorFlow's or some JAX's FFI headers, and
// JAX refuses a version newer than its own. Version 0.4 only adds to 0.3, and
// the handlers use none of its additions.
template <XLA_FFI_Handler* kHandler>
XLA_FFI_Error* ForJax(XLA_FFI_CallFrame* frame) {
  XLA_FFI_Error* error = kHandler(frame);
  auto* extension = frame->extension_start;
  if (!error && extension && extension->type == XLA_FFI_Extension_Metadata) {
    int& minor = reinterpret_cast<XLA_FFI_Metadata_Extension*>(extension)
                     ->metadata->api_version.minor_version;
    minor = std::min(minor, 3);
  }
  return error;
}

}  // namespace

// Returns null for a GPU in a build without CUDA.
CTC_EXPORT XLA_FFI_Handler* TfCtcPrivateHandler(bool is_gradient,
                                                bool is_on_gpu) {
  if (!UsesCuda(is_on_gpu))
    return is_gradient ? ForJax<TfCtcLossGradCpu> : ForJax<TfCtcLossCpu>;
#ifdef CTC_WITH_CUDA
  return is_gradient ? ForJax<TfCtcLossGradCuda> : ForJax<TfCtcLossCuda>;
#else
  return nullptr;
#endif
}

// The workspace that the caller of the loss provides. On a CPU, the loss
// allocates its own. PyTorch uses this too.
CTC_EXPORT int64_t TfCtcPrivateWorkspaceBytes(bool is_on_gpu, bool is_float64,
                                              int64_t batch, int64_t frames,
                                              int64_t classes,
                                              int64_t label_width,
                                              bool for_gradient) {
  if (!UsesCuda(is_on_gpu)) return 0;
  const DType dtype = is_float64 ? DType::kFloat64 : DType::kFloat32;
  return ops::GpuWorkspaceBytes(
      FrameLayout::Of(dtype, batch, frames, classes, false), label_width,
      for_gradient ? Saving::kForGradient : Saving::kNothing);
}

}  // namespace tf_ctc::capi
