// Checks what only the emulator can see: that the kernels need each barrier,
// how they are launched, and that a failed launch gives a helpful message.

#include <sys/wait.h>
#include <unistd.h>

#include "tests/native/cuda_checks.h"

namespace tf_ctc::testing {
namespace {

bool PassesWithout(emulator::Site barrier) {
  std::fflush(stdout);
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    emulator::controls.removed_barrier = barrier;
    // Each attempt has another random schedule.
    for (int attempt = 0; attempt < 10; ++attempt) CheckEveryKernel();
    _exit(0);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  return status == 0;
}

void TestRemovedBarriers() {
  CheckEveryKernel();
  CHECK(emulator::controls.barriers_seen.size() >= 10);
  CHECK(PassesWithout({"no such file", 0}));
  for (const emulator::Site& barrier : emulator::controls.barriers_seen) {
    // In the emulator, the shuffle that follows OrderWarpMemory orders memory
    // by itself, so this removal cannot show.
    if (std::strstr(barrier.first, "device.cuh")) continue;
    std::printf("without the barrier at %s:%d\n", barrier.first,
                barrier.second);
    CHECK(!PassesWithout(barrier));
  }
}

void TestLaunches() {
  const Batch batch(8, DType::kFloat32, 1, 500, 450, 40);
  const emulator::Controls before = emulator::controls;
  CheckLossResult(batch, RunCudaLoss(batch));
  CHECK(emulator::controls.launches - before.launches == 4);
  // The sweeps span more blocks than run at once.
  CHECK(emulator::controls.pauses > before.pauses);
}

void TestWorkspaceOfLargeBatch() {
  const FrameLayout layout = {DType::kFloat32, 256, 1500, 1024, true};
  const LossInputs inputs = {{layout, nullptr}, {{}, 256, 400, {}}, {}, {}};
  Arena saved;
  TakeSavedState(layout, SlotCount(1024, 400), &saved);
  CHECK(saved.needed() +
            cuda::LossWorkspaceBytes(inputs, Saving::kForGradient) <
        2e9);
}

void TestShortWorkspaceIsRefused() {
  const DeviceBatch device(Batch(1, DType::kFloat32, 3, 37, 9, 19));
  const DeviceBuffer half(
      cuda::LossWorkspaceBytes(device.inputs, Saving::kNothing) / 2);
  const Status status = CatchOutOfMemory([&] {
    return cuda::Loss(device.inputs, Saving::kNothing, {}, nullptr,
                      half.whole(), nullptr);
  });
  CHECK(status.code == Status::Code::kResourceExhausted);
}

void TestOldDriver() {
  emulator::controls.launch_error = cudaErrorInsufficientDriver;
  emulator::controls.driver_version = 12040;
  const Batch batch(0, DType::kFloat32, 1, 1, 0, 2);
  const DeviceBuffer workspace(cuda::GreedyWorkspaceBytes(batch.layout));
  std::vector<Hypothesis> results;
  const Status status = cuda::DecodeGreedy(
      batch.Problem(), {}, workspace.whole(), nullptr, &results);
  CHECK(status.message.find(
            "CUDA 13.0, but the NVIDIA driver supports only CUDA 12.4") !=
        std::string::npos);
}

}  // namespace
}  // namespace tf_ctc::testing

int main() {
  tf_ctc::testing::TestRemovedBarriers();
  tf_ctc::testing::TestLaunches();
  tf_ctc::testing::TestWorkspaceOfLargeBatch();
  tf_ctc::testing::TestShortWorkspaceIsRefused();
  tf_ctc::testing::TestOldDriver();
}
