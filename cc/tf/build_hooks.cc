// Tells Python what the library was built with.

#include <cstddef>

#include "cc/cpu/simd/kernels.h"
#include "cc/cuda/runtime.h"
#include "cc/tf/hooks.h"

// The SIMD targets that this CPU runs, fastest first, and then null.
CTC_HOOK const char* TfCtcPrivateSimdTarget(size_t index) {
  const auto& supported = tf_ctc::cpu::SupportedKernels();
  return index < supported.size() ? supported[index]->name : nullptr;
}

CTC_HOOK bool TfCtcPrivateUseSimdTarget(const char* name) {
  return tf_ctc::cpu::UseKernels(name);
}

#ifdef CTC_WITH_CUDA
CTC_HOOK const char* TfCtcPrivateCudaVersion() {
  return tf_ctc::cuda::BuiltVersion();
}
CTC_HOOK const char* TfCtcPrivateCudaArchitectures() {
  return tf_ctc::cuda::BuiltArchitectures();
}
#endif
