// The CPU kernels without TensorFlow, on every SIMD target. This is what runs
// under the sanitizers, and for other architectures.

#include <cstring>

#include "cc/labels/greedy.h"
#include "cc/labels/label_search.h"
#include "cc/lattice/align.h"
#include "cc/lattice/loss.h"
#include "tests/native/batch.h"
#include "tests/native/threads.h"

namespace tf_ctc::testing {
namespace {

LossResult RunLoss(const Batch& batch, int threads,
                   int64_t block_bytes = cpu::kBlockBytes) {
  const LossProblem problem = batch.Problem();
  const cpu::ThreadPool pool = Threads(threads);
  const cpu::LossPlan plan(problem, pool, {false, block_bytes});
  const int64_t cell_bytes = batch.layout.batch * batch.layout.frames *
                             SizeOf(AccumulatorOf(batch.layout.dtype));
  HostWorkspace workspace(plan.workspace_bytes());
  std::vector<char> posteriors(cell_bytes * problem.slots, -1),
      normalizers(cell_bytes * 2, -1);
  LossResult result = {std::vector<double>(batch.layout.batch),
                       std::vector<char>(batch.values.size(), -1)};
  plan.Run(Saving::kForGradient, {posteriors.data(), normalizers.data()},
           workspace, result.losses.data());
  cpu::LossGradient(problem, {posteriors.data(), normalizers.data()}, nullptr,
                    pool, result.gradient.data());
  return result;
}

AlignResult RunAlign(const Batch& batch, int threads, int64_t choice_bytes) {
  const LossProblem problem = batch.Problem();
  const cpu::ThreadPool pool = Threads(threads);
  const cpu::AlignPlan plan(problem, pool, choice_bytes);
  const int64_t rows = batch.layout.batch, spans = rows * batch.width;
  HostWorkspace workspace(plan.workspace_bytes());
  std::vector<double> confidence(spans);
  AlignResult result = {std::vector<int32_t>(rows * batch.layout.frames),
                        std::vector<int32_t>(2 * spans),
                        std::vector<char>(8 * rows)};
  plan.Run(workspace, {batch.width, result.path.data(), result.spans.data(),
                       result.spans.data() + spans, confidence.data(),
                       result.log_probs.data()});
  return result;
}

// Compares the Hessian-vector product with central differences of the gradient.
// The direction is the logits themselves.
void TestHessianProduct(const Batch& batch) {
  constexpr double kStep = 1e-6;
  const auto gradient_at = [&](double scale) {
    Batch moved = batch;
    for (size_t i = 0; i < batch.values.size() / 8; ++i) {
      StoreScalar(moved.values.data(), DType::kFloat64, i,
                  scale * LoadScalar(batch.values.data(), DType::kFloat64, i));
    }
    return RunLoss(moved, 1).gradient;
  };
  const std::vector<char> above = gradient_at(1 + kStep),
                          below = gradient_at(1 - kStep);
  const LossProblem problem = batch.Problem();
  const cpu::ThreadPool pool = Threads(3);
  const cpu::LossPlan plan(problem, pool, {true});
  const int64_t frames = batch.layout.batch * batch.layout.frames;
  HostWorkspace workspace(plan.workspace_bytes_with_state());
  std::vector<char> product(above.size(), -1);
  std::vector<double> posteriors(frames * problem.slots),
      normalizers(2 * frames), losses(batch.layout.batch);
  const cpu::LossPlan first(problem, pool);
  first.Run(Saving::kForGradient, {posteriors.data(), normalizers.data()},
            HostWorkspace(first.workspace_bytes()), losses.data());
  plan.HessianProduct(normalizers.data(), nullptr, batch.values.data(),
                      workspace, product.data());
  for (size_t i = 0; i < product.size() / 8; ++i) {
    const auto at = [i](const std::vector<char>& array) {
      return LoadScalar(array.data(), DType::kFloat64, i);
    };
    CHECK_NEAR(at(product), (at(above) - at(below)) / (2 * kStep), 1e-6);
  }
}

// The results must have the same bits for any thread count and any spacing of
// checkpoints.
void TestLoss(const Batch& batch) {
  const LossResult result = RunLoss(batch, 1);
  CheckLossResult(batch, result);
  CHECK(RunLoss(batch, 5) == result);
  CHECK(RunLoss(batch, 1, 0) == result);
  CHECK(RunLoss(batch, 1, int64_t{1} << 40) == result);
  const AlignResult alignment = RunAlign(batch, 1, kChoiceBytes);
  CheckAlignResult(batch, alignment);
  CHECK(RunAlign(batch, 3, 0) == alignment);
  if (batch.layout.dtype == DType::kFloat64) TestHessianProduct(batch);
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

void TestShortWorkspaceIsRefused() {
  const Batch batch(1, DType::kFloat32, 3, 37, 9, 19);
  const LossProblem problem = batch.Problem();
  const cpu::ThreadPool pool;
  const cpu::LossPlan plan(problem, pool);
  std::vector<double> losses(3);
  const Status status = CatchOutOfMemory([&] {
    plan.Run(Saving::kNothing, {},
             HostWorkspace(plan.workspace_bytes() - kCacheLine - 1),
             losses.data());
    return Status();
  });
  CHECK(status.code == Status::Code::kResourceExhausted);
}

// A gradient this large is streamed. Its bits must not depend on that, nor on
// where the output lies in a cache line or a page.
void TestStreamedGradient() {
  const Batch batch(1, DType::kFloat32, 2, 420, 5, 5003);
  const LossProblem problem = batch.Problem();
  const cpu::ThreadPool pool = Threads(2);
  const cpu::LossPlan plan(problem, pool);
  std::vector<float> posteriors(2 * 420 * problem.slots), normalizers(4 * 420);
  std::vector<double> losses(2);
  plan.Run(Saving::kForGradient, {posteriors.data(), normalizers.data()},
           HostWorkspace(plan.workspace_bytes()), losses.data());
  const ConstSavedState saved = {posteriors.data(), normalizers.data()};
  // A gradient that replaces its logits is never streamed.
  Batch in_place = batch;
  cpu::LossGradient(in_place.Problem(), saved, nullptr, pool,
                    in_place.values.data());
  std::vector<char> memory(batch.values.size() + 4096);
  for (const int shift : {68, 3000}) {
    cpu::LossGradient(problem, saved, nullptr, pool, memory.data() + shift);
    CHECK(std::memcmp(in_place.values.data(), memory.data() + shift,
                      batch.values.size()) == 0);
  }
}

void TestAll() {
  TestStreamedGradient();
  TestShortWorkspaceIsRefused();
  unsigned seed = 0;
  for (const DType dtype : kDTypes) {
    for (const int classes : {2, 19, 131}) {
      TestLoss(Batch(++seed, dtype, 3, 37, 9, classes));
      TestLoss(Batch(++seed, dtype, 3, 70, 33, classes));
      TestDecoders(Batch(seed, dtype, 3, 20, 0, classes), 1 + seed % 7);
    }
  }
  // This row is long enough for several blocks, and for a team of threads.
  TestLoss(Batch(++seed, DType::kFloat32, 1, 900, 300, 12, 20));
  TestHessianProduct(Batch(++seed, DType::kFloat64, 1, 900, 300, 12));
  // Logits this large make the float32 solver repeat the row in float64.
  TestLoss(Batch(++seed, DType::kFloat32, 2, 40, 12, 6, 1e6));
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
