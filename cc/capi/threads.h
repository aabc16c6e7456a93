// The C library's own thread pool, since its callers do not provide one.
#ifndef CC_CAPI_THREADS_H_
#define CC_CAPI_THREADS_H_

#include "cc/cpu/parallel.h"

namespace tf_ctc::capi {

// Returns a pool of `count` threads, at most one per core; 0 means every core.
// The threads start on first use and last as long as the process.
cpu::ThreadPool SharedThreads(unsigned count);

}  // namespace tf_ctc::capi

#endif  // CC_CAPI_THREADS_H_
