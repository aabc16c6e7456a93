// The threads of the C library, whose callers bring no pool.
#ifndef CC_CAPI_THREADS_H_
#define CC_CAPI_THREADS_H_

#include "cc/cpu/parallel.h"

namespace tf_ctc::capi {

// Uses `count` threads, or every core for 0. They start on first use, and stay.
cpu::ThreadPool SharedThreads(unsigned count);

}  // namespace tf_ctc::capi

#endif  // CC_CAPI_THREADS_H_
