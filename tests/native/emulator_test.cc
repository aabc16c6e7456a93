// Checks that the emulator catches the removal of any barrier from the kernels,
// and that a failed launch gives a helpful message.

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
    CheckEveryKernel();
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
    // The __syncwarp() in lattice.cuh only orders memory. A shuffle follows it,
    // and in the emulator a shuffle is a barrier too, so its removal cannot
    // show.
    if (std::strstr(barrier.first, "lattice.cuh")) continue;
    std::printf("without the barrier at %s:%d\n", barrier.first,
                barrier.second);
    CHECK(!PassesWithout(barrier));
  }
}

void TestOldDriver() {
  emulator::controls.launch_error = cudaErrorInsufficientDriver;
  emulator::controls.driver_version = 12040;
  const Batch batch(0, DType::kFloat32, 1, 1, 0, 2);
  const DeviceBuffer workspace(cuda::GreedyWorkspaceBytes(batch.layout));
  std::vector<Hypothesis> results;
  const Status status = cuda::DecodeGreedy(batch.Problem(), {},
                                           workspace.data(), nullptr, &results);
  CHECK(status.message.find(
            "CUDA 13.0, but the NVIDIA driver supports only CUDA 12.4") !=
        std::string::npos);
}

}  // namespace
}  // namespace tf_ctc::testing

int main() {
  tf_ctc::testing::TestRemovedBarriers();
  tf_ctc::testing::TestOldDriver();
}
