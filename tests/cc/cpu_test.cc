// The CPU kernels without TensorFlow, on every SIMD target. This is what runs
// under the sanitizers, and for other architectures.

#include <thread>

#include "cc/cpu/beam_search.h"
#include "cc/cpu/greedy.h"
#include "cc/cpu/loss.h"
#include "tests/cc/batch.h"

namespace tf_ctc::testing {
namespace {

cpu::ThreadPool Threads(int count) {
  return {count, [](std::function<void()> work) {
            std::thread(std::move(work)).detach();
          }};
}

LossResult RunLoss(const Batch& batch, int threads) {
  const LossProblem problem = batch.Problem();
  const cpu::ThreadPool pool = Threads(threads);
  const cpu::LossPlan plan(problem, pool);
  const int64_t cell_bytes = batch.layout.batch * batch.layout.frames *
                             SizeOf(AccumulatorOf(batch.layout.dtype));
  // All ones is NaN, so whatever is read before it is written shows.
  std::vector<char> workspace(plan.workspace_bytes(), -1);
  std::vector<char> posteriors(cell_bytes * problem.slots, -1),
      normalizers(cell_bytes * 2, -1);
  LossResult result = {std::vector<double>(batch.layout.batch),
                       std::vector<char>(batch.values.size(), -1)};
  plan.Run(Saving::kForGradient, {posteriors.data(), normalizers.data()},
           workspace.data(), result.losses.data());
  cpu::LossGradient(problem, {posteriors.data(), normalizers.data()}, nullptr,
                    pool, result.gradient.data());
  return result;
}

void TestLoss(const Batch& batch) {
  const LossResult result = RunLoss(batch, 1);
  CheckLossResult(batch, result);
  CHECK(RunLoss(batch, 5) == result);
}

void TestDecoders(const Batch& batch, int width) {
  const LossProblem emissions = batch.Problem();
  BeamOptions options;
  options.beam_width = options.top_paths = width;
  const auto beam = cpu::DecodeBeam(emissions, options, Threads(3));
  const auto greedy =
      cpu::DecodeGreedy(emissions, {Normalize::kNone, false}, Threads(3));
  CheckDecoded(batch, options, greedy, beam);
}

void TestAll() {
  unsigned seed = 0;
  for (const DType dtype : kDTypes) {
    for (const int classes : {2, 19, 131}) {
      TestLoss(Batch(++seed, dtype, 3, 37, 9, classes));
      TestLoss(Batch(++seed, dtype, 3, 70, 33, classes));
      TestDecoders(Batch(seed, dtype, 3, 20, 0, classes), 1 + seed % 7);
    }
  }
  TestLoss(Batch(++seed, DType::kFloat32, 1, 900, 300, 12,
                 20));  // Blocks, and a team.
  TestLoss(Batch(++seed, DType::kFloat32, 2, 40, 12, 6,
                 1e6));  // Repeated in float64.
}

}  // namespace
}  // namespace tf_ctc::testing

int main() {
  for (const auto* kernels : tf_ctc::cpu::SupportedKernels()) {
    CHECK(tf_ctc::cpu::UseKernels(kernels->name));
    tf_ctc::testing::TestAll();
    std::printf("%s passed\n", kernels->name);
  }
}
