// What callers of the CUDA kernels need, without CUDA's own headers.
#ifndef CC_CUDA_RUNTIME_H_
#define CC_CUDA_RUNTIME_H_

#include <cstdint>

#include "cc/core/status.h"

struct CUstream_st;

namespace tf_ctc::cuda {

using Stream = CUstream_st*;

// Such as "13.0".
const char* BuiltVersion();

// Such as "750,800": compute capabilities, times 100.
const char* BuiltArchitectures();

// Copies between any two of host and device memory, and waits for the stream.
Status CopyAndWait(void* target, const void* source, int64_t bytes,
                   Stream stream);

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_RUNTIME_H_
