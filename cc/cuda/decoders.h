// Greedy decoding and beam search on a GPU, with the CPU's results.
//
// The emissions' values and the workspace are on the device. Each call waits
// for its stream once, to bring the finished transcripts to the host.
#ifndef CC_CUDA_DECODERS_H_
#define CC_CUDA_DECODERS_H_

#include <cstdint>
#include <vector>

#include "cc/core/arena.h"
#include "cc/core/decoding.h"
#include "cc/core/emissions.h"
#include "cc/cuda/runtime.h"

namespace tf_ctc::cuda {

// The widest beam that fits in a block's shared memory.
inline constexpr int kMaxDeviceBeamWidth = 128;

int64_t GreedyWorkspaceBytes(const FrameLayout& layout);
Status DecodeGreedy(const Emissions& emissions, const GreedyOptions& options,
                    Workspace workspace, Stream stream,
                    std::vector<Hypothesis>* results);

int64_t BeamWorkspaceBytes(const FrameLayout& layout,
                           const BeamOptions& options);
Status DecodeBeam(const Emissions& emissions, const BeamOptions& options,
                  Workspace workspace, Stream stream,
                  std::vector<Hypothesis>* results);

}  // namespace tf_ctc::cuda

#endif  // CC_CUDA_DECODERS_H_
