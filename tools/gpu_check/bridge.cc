// What the hardware check needs beyond the bindings for JAX and PyTorch. The
// prefix TfCtc makes the library export these; see cc/engine.exports.

#include <cstdio>

#include "cc/cuda/decoders.h"
#include "cc/ops/lattice.h"

namespace tf_ctc {

// A workspace that serves the loss or the posteriors of one float32 row.
extern "C" int64_t TfCtcBridgeWorkspaceBytes(int64_t frames, int64_t classes,
                                             int64_t label_width) {
  return ops::GpuWorkspaceBytes(
      FrameLayout::Of(DType::kFloat32, frames, 1, classes, true), label_width,
      Saving::kPosteriors);
}

// Decodes time-major float32 inputs, if `workspace` is not null. Returns the
// size of the workspace, or prints an error and returns -1.
//
// A `width` of 0 selects greedy decoding. `lengths`, `labels` ([B, paths, T])
// and `scores` ([B, paths]) are in host memory.
extern "C" int64_t TfCtcBridgeDecode(const float* inputs, int64_t frames,
                                     int64_t batch, int64_t classes,
                                     const int32_t* lengths, int64_t blank,
                                     int64_t width, int64_t paths,
                                     const char* normalize, int32_t* labels,
                                     double* scores, void* workspace,
                                     cuda::Stream stream) {
  const FrameLayout layout =
      FrameLayout::Of(DType::kFloat32, frames, batch, classes, true);
  BeamOptions options = {width, paths};
  const int64_t bytes = width ? cuda::BeamWorkspaceBytes(layout, options)
                              : cuda::GreedyWorkspaceBytes(layout);
  if (!workspace) return bytes;
  std::vector<Hypothesis> results;
  const auto decode = [&] {
    Emissions emissions;
    CTC_RETURN_IF_ERROR(ParseNormalize(normalize, &options.normalize));
    CTC_RETURN_IF_ERROR(CheckEmissions({layout, inputs},
                                       IndexView(lengths, batch), "lengths",
                                       blank, &emissions));
    return width ? cuda::DecodeBeam(emissions, options, {workspace, bytes},
                                    stream, &results)
                 : cuda::DecodeGreedy(emissions, {}, {workspace, bytes}, stream,
                                      &results);
  };
  const Status status = decode();
  for (size_t i = 0; i < results.size(); ++i) {
    std::copy(results[i].labels.begin(), results[i].labels.end(),
              labels + i * frames);
    scores[i] = results[i].score;
  }
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message.c_str());
  return status.ok() ? bytes : -1;
}

}  // namespace tf_ctc
