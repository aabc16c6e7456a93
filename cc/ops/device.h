// What a caller lends to an operation: memory, and threads or a GPU's stream.
#ifndef CC_OPS_DEVICE_H_
#define CC_OPS_DEVICE_H_

#include <cstdint>
#include <functional>
#include <optional>

#include "cc/core/arena.h"
#include "cc/core/status.h"
#include "cc/cpu/parallel.h"
#include "cc/cuda/runtime.h"

namespace tf_ctc::ops {

// Calls into cc/cuda stand under `if constexpr (kWithCuda)`, so that a build
// without nvcc compiles them but does not link them.
#ifdef CTC_WITH_CUDA
inline constexpr bool kWithCuda = true;
#else
inline constexpr bool kWithCuda = false;
#endif

struct Device {
  // Allocates a workspace, and returns what `work(workspace)` returns.
  template <class Work>
  Status WithWorkspace(int64_t bytes, Work work) const {
    Workspace workspace = {nullptr, bytes};
    CTC_RETURN_IF_ERROR(allocate(bytes, &workspace.data));
    return only_measures ? Status() : work(workspace);
  }

  // Gives memory on the device, which must stay valid until the operation's
  // work is done. It must fail rather than give fewer bytes.
  std::function<Status(int64_t bytes, void** memory)> allocate;
  cpu::ThreadPool pool;
  // With a stream, the logits and the results are in a GPU's memory.
  std::optional<cuda::Stream> stream;
  // XLA keeps labels and lengths on the GPU too, where the host cannot check
  // them. A row with a bad one then gets NaN instead of an error.
  bool labels_on_gpu = false;
  // If set, an operation allocates what it would need and computes nothing.
  // That is how the C library tells its caller the size of a workspace.
  bool only_measures = false;
};

}  // namespace tf_ctc::ops

#endif  // CC_OPS_DEVICE_H_
