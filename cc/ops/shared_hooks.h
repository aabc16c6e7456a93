// The hooks that both the op library and the bindings export, since each has
// its own copy of the kernels. One file of each library includes this.
#ifndef CC_OPS_SHARED_HOOKS_H_
#define CC_OPS_SHARED_HOOKS_H_

#include "cc/core/hooks.h"
#include "cc/simd/kernels.h"
#include "cc/cuda/runtime.h"

// Lets tests and benchmarks choose the instruction set.
CTC_HOOK bool TfCtcPrivateUseSimdTarget(const char* name) {
  return tf_ctc::cpu::UseKernels(name);
}

// These say which CUDA kernels the library holds.
#if defined(CTC_WITH_CUDA) && !defined(CTC_CUDA_EMULATED)
CTC_HOOK const char* TfCtcPrivateCudaVersion() {
  return tf_ctc::cuda::BuiltVersion();
}
CTC_HOOK const char* TfCtcPrivateCudaArchitectures() {
  return tf_ctc::cuda::BuiltArchitectures();
}
CTC_HOOK int TfCtcPrivateCudaDriverVersion() {
  return tf_ctc::cuda::DriverVersion();
}
#endif

#endif  // CC_OPS_SHARED_HOOKS_H_
