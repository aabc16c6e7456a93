// Calls the C library on a GPU the way frameworks do: on their own stream, with
// the costs in device memory and a gradient buffer that was never zeroed.

#include <ctc.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace {

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

float* Garbage(size_t bytes) {
  void* memory = nullptr;
  Require(cudaMalloc(&memory, bytes) == cudaSuccess &&
              cudaMemset(memory, -1, bytes) == cudaSuccess,
          "allocating");
  return static_cast<float*>(memory);
}

void Copy(void* target, const void* source, size_t bytes, cudaStream_t stream) {
  Require(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream) ==
                  cudaSuccess &&
              cudaStreamSynchronize(stream) == cudaSuccess,
          "copying");
}

}  // namespace

int main() {
  constexpr int kFrames = 2, kBatch = 3, kClasses = 4;
  // The last row has too few frames for its repeated label.
  const int labels[] = {1, 2, 3, 3}, label_lengths[] = {1, 1, 2},
            input_lengths[] = {1, 2, 2};
  float frames[kFrames][kBatch][kClasses] = {}, costs[kBatch];
  ctcOptions options = {};
  options.loc = CTC_GPU;
  Require(cudaStreamCreate(&options.stream) == cudaSuccess, "making a stream");

  size_t bytes = 0;
  Require(get_workspace_size(label_lengths, input_lengths, kClasses, kBatch,
                             options, &bytes) == CTC_STATUS_SUCCESS,
          "get_workspace_size");
  float *logits = Garbage(sizeof(frames)), *gradients = Garbage(sizeof(frames));
  float *device_costs = Garbage(sizeof(costs)), *workspace = Garbage(bytes);
  Copy(logits, frames, sizeof(frames), options.stream);
  const auto compute = [&](float* gradients_out, float* costs_out) {
    const ctcStatus_t status = compute_ctc_loss(
        logits, gradients_out, labels, label_lengths, input_lengths, kClasses,
        kBatch, costs_out, workspace, options);
    Require(status == CTC_STATUS_SUCCESS, ctcGetStatusString(status));
  };
  compute(gradients, device_costs);
  Copy(costs, device_costs, sizeof(costs), options.stream);
  Copy(frames, gradients, sizeof(frames), options.stream);
  Require(std::fabs(costs[0] - std::log(4.0)) < 1e-5 &&
              std::fabs(costs[1] - std::log(16 / 3.0)) < 1e-5 && costs[2] == 0,
          "the costs");
  Require(std::fabs(frames[0][0][1] + 0.75) < 1e-6 && frames[1][0][1] == 0 &&
              frames[0][2][3] == 0,
          "the gradient");

  float host_costs[kBatch] = {};
  compute(nullptr, host_costs);
  Require(host_costs[1] == costs[1], "costs on the host");
  std::printf("costs %.4f %.4f %.4f\n", costs[0], costs[1], costs[2]);
}
