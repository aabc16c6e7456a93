// The CUDA kernels against float64 references. Any argument shortens the run,
// for compute-sanitizer.

#include "tests/native/cuda_checks.h"

int main(int argc, char**) {
  using namespace tf_ctc;
  using namespace tf_ctc::testing;
  CheckEveryKernel();
  CheckBadRowsAreNaN();
  if (argc > 1) return 0;
  unsigned seed = 10;
  for (const DType dtype : kDTypes) {
    for (const int classes : {2, 19, 131}) {
      CheckCudaLoss(Batch(++seed, dtype, 3, 37, 9, classes));
      CheckCudaAlign(Batch(seed, dtype, 3, 37, 9, classes));
      CheckCudaDecoders(Batch(seed, dtype, 3, 20, 0, classes), 1 + seed % 7);
    }
    CheckCudaLoss(Batch(++seed, dtype, 2, 90, 70, 12));
    CheckCudaLoss(Batch(seed, dtype, 2, 9, 3, 600));
    CheckAutomaticKind(dtype, 5);
    CheckAutomaticKind(dtype, 70);
  }
  for (const int labels : {31, 32, 63, 64})
    CheckCudaLoss(Batch(++seed, DType::kFloat32, 1, 80, labels, 50));
  CheckCudaLoss(Batch(++seed, DType::kFloat32, 2, 40, 12, 6, 1e8));
  Batch delayed(++seed, DType::kFloat32, 2, 90, 70, 50);
  delayed.options.delay_penalty = 0.3;
  CHECK(RunCudaLoss(delayed) == RunCudaLoss(delayed, {/*bytes=*/0}));
  const Batch many_labels(++seed, DType::kFloat32, 1, 1200, 1100, 30, 20);
  CheckLossResult(many_labels, RunCudaLoss(many_labels));
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    CheckCudaDecoders(Batch(++seed, dtype, 1, 5, 0, 600, 1),
                      cuda::kMaxDeviceBeamWidth);
  }
  for (const int frames : {15, 16, 17, 32})
    CheckCudaLoss(Batch(++seed, DType::kFloat32, 2, frames, 7, 20));
  std::puts("passed");
}
