// XLA FFI handlers for the ops of the same names. They need no TensorFlow.
#ifndef CC_XLA_HANDLERS_H_
#define CC_XLA_HANDLERS_H_

#include "xla/ffi/api/c_api.h"

extern "C" {
XLA_FFI_Handler TfCtcLossCpu, TfCtcLossGradCpu, TfCtcPosteriorsCpu;
XLA_FFI_Handler TfCtcLossHessianProductCpu, TfCtcCountErrorsCpu;
#ifdef CTC_WITH_CUDA
XLA_FFI_Handler TfCtcLossCuda, TfCtcLossGradCuda, TfCtcPosteriorsCuda;
XLA_FFI_Handler TfCtcCountErrorsCuda;
#endif
}

#endif  // CC_XLA_HANDLERS_H_
