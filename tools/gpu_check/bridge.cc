// Lets the hardware check call the CUDA kernels on PyTorch's tensors.
//
// The logits are time-major float32. Each function returns the size of the
// workspace that it needs, and runs the kernels only if `workspace` is not
// null. On failure it prints the error and returns -1.

#include <cstdio>

#include "cc/cuda/decoders.h"
#include "cc/cuda/loss.h"

namespace tf_ctc {
namespace {

int64_t Answer(const Status& status, int64_t bytes) {
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message.c_str());
  return status.ok() ? bytes : -1;
}

}  // namespace

extern "C" int64_t BridgeLoss(const float* logits, int64_t frames,
                              int64_t batch, int64_t classes,
                              const int32_t* labels, int64_t width,
                              const int32_t* lengths, float* losses,
                              float* gradient, void* workspace,
                              cuda::Stream stream) {
  const FrameLayout layout =
      FrameLayout::Of(DType::kFloat32, frames, batch, classes, true);
  const LossInputs inputs = {
      {layout, logits},
      {IndexView(labels, batch * width), batch, width, {}},
      IndexView(lengths, batch),
      {}};
  Arena arena(workspace);
  const SavedState saved =
      TakeSavedState(layout, SlotCount(classes, width), &arena);
  void* rest =
      arena.Take<char>(cuda::LossWorkspaceBytes(inputs, Saving::kForGradient));
  if (!workspace) return arena.needed();
  Status status =
      cuda::Loss(inputs, Saving::kForGradient, saved, losses, rest, stream);
  if (status.ok()) {
    status = cuda::LossGradient(inputs, {saved.posteriors, saved.normalizers},
                                nullptr, gradient, rest, stream);
  }
  return Answer(status, arena.needed());
}

// A `width` of 0 selects greedy decoding. `lengths`, `labels` ([B, paths, T])
// and `scores` ([B, paths]) are in host memory.
extern "C" int64_t BridgeDecode(const float* inputs, int64_t frames,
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
    return width
               ? cuda::DecodeBeam(emissions, options, workspace, stream,
                                  &results)
               : cuda::DecodeGreedy(emissions, {}, workspace, stream, &results);
  };
  const Status status = decode();
  for (size_t i = 0; i < results.size(); ++i) {
    std::copy(results[i].labels.begin(), results[i].labels.end(),
              labels + i * frames);
    scores[i] = results[i].score;
  }
  return Answer(status, bytes);
}

}  // namespace tf_ctc
