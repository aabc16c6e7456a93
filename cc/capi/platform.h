// What the entry points for JAX and PyTorch share.
#ifndef CC_CAPI_PLATFORM_H_
#define CC_CAPI_PLATFORM_H_

namespace tf_ctc::capi {

// A build for the tests' emulator runs the CUDA kernels on the CPU's arrays.
constexpr bool UsesCuda([[maybe_unused]] bool is_on_gpu) {
#ifdef CTC_CUDA_EMULATED
  return true;
#else
  return is_on_gpu;
#endif
}

}  // namespace tf_ctc::capi

#endif  // CC_CAPI_PLATFORM_H_
