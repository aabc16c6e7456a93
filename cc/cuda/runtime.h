// What callers of the CUDA kernels need, without CUDA's own headers.
#ifndef CC_CUDA_RUNTIME_H_
#define CC_CUDA_RUNTIME_H_

#include <cstdint>

#include "cc/core/status.h"

struct CUstream_st;

namespace tf_ctc::cuda {

using Stream = CUstream_st*;

// The CUDA version that the kernels were built with, such as "13.0".
const char* BuiltVersion();

// The compute capabilities that have machine code, times 10, such as "75+80".
const char* BuiltArchitectures();

// The newest CUDA version that the driver supports, as in 12040 for 12.4, or 0
// if there is no driver.
int DriverVersion();

// Copies bytes, and waits for the stream. Either pointer may be to host or to
// device memory.
Status CopyAndWait(void* target, const void* source, int64_t bytes,
                   Stream stream);

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_RUNTIME_H_
