#include <algorithm>
#include <vector>

#include "cc/cuda/gradient.cuh"
#include "cc/cuda/lattice.cuh"
#include "cc/cuda/loss.h"
#include "cc/cuda/sweep.cuh"

namespace tf_ctc::cuda {
namespace {

constexpr int kListThreads = 512;

template <class Element, class Real>
Status Solve(const LossInputs& inputs, Lattice<Real> p, Tiers tiers,
             Stream stream) {
  const int64_t batch = inputs.logits.batch,
                frames = batch * inputs.logits.frames;
  CTC_RETURN_IF_ERROR(Pack(inputs, p.rows, stream));
  CTC_RETURN_IF_ERROR(LaunchWarps(ReadEmissions<Element>, frames, stream, p));
  // With several segments, this first pass stores only checkpoints and
  // likelihoods. The loop further down sweeps each segment again for its cells.
  Lattice<Real> pass = p;
  if (p.segments > 1) pass.cells = nullptr;
  for (; pass.segment < p.segments; ++pass.segment) {
    pass.mirror_segment = p.segments - 1 - pass.segment;
    CTC_RETURN_IF_ERROR(LaunchSweeps(pass, tiers, stream));
  }
  CTC_RETURN_IF_ERROR(LaunchWarps(FinishLosses<Element>, batch, stream, p));
  if (!p.cells) return {};
  const int threads =
      std::min<int64_t>(DivideUp(p.positions, kWarp) * kWarp, +kListThreads);
  CTC_RETURN_IF_ERROR(Launch(ListSlots<Real>, batch, threads, 0, stream, p));
  for (; p.segment < p.segments; p.mirror_segment = ++p.segment) {
    if (p.segments > 1) CTC_RETURN_IF_ERROR(LaunchSweeps(p, tiers, stream));
    CTC_RETURN_IF_ERROR(
        LaunchWarps(SavePosteriors<Real>, batch * p.segment_frames, stream, p));
  }
  return {};
}

// The width of the uploaded labels. It fits the longest row, and makes the
// device compute the same number of slots as the problem has.
int64_t UploadWidth(const LossProblem& problem) {
  int64_t width = problem.slots - 1;
  for (int64_t row = 0; row < problem.values.batch; ++row) {
    width = std::max<int64_t>(width, problem.labels.length(row));
  }
  return width;
}

}  // namespace

int64_t UploadBytes(const LossProblem& problem) {
  return problem.values.batch * (UploadWidth(problem) + 2) * sizeof(int32_t);
}

Status Upload(const LossProblem& problem, void* memory, Stream stream,
              LossInputs* inputs) {
  const int64_t batch = problem.values.batch, width = UploadWidth(problem);
  std::vector<int32_t> staged = problem.lengths;
  staged.resize(batch * (width + 2));
  for (int64_t row = 0; row < batch; ++row) {
    staged[batch + row] = problem.labels.length(row);
    std::copy_n(problem.labels.row(row), problem.labels.length(row),
                staged.begin() + 2 * batch + row * width);
  }
  const auto* device = static_cast<const int32_t*>(memory);
  *inputs = {problem.values,
             {IndexView(device + 2 * batch, batch * width), batch, width,
              IndexView(device + batch, batch)},
             IndexView(device, batch),
             problem.options};
  return Copy(memory, staged.data(), UploadBytes(problem), stream);
}

LossInputs ShapesOf(const LossProblem& problem) {
  return {problem.values,
          {{}, problem.values.batch, UploadWidth(problem), {}},
          {},
          problem.options};
}

int64_t LossWorkspaceBytes(const LossInputs& inputs, Saving saving,
                           Tiers tiers) {
  return WithElement(inputs.logits.dtype, [&](auto element) {
    Arena measure;
    Lattice<RealOf<decltype(element)>>(inputs, saving, {}, tiers, &measure);
    return measure.needed();
  });
}

Status Loss(const LossInputs& inputs, Saving saving, SavedState saved,
            void* losses, void* workspace, Stream stream, Tiers tiers) {
  return WithElement(inputs.logits.dtype, [&](auto element) {
    Arena arena(workspace);
    Lattice<RealOf<decltype(element)>> lattice(inputs, saving, saved, tiers,
                                               &arena);
    lattice.losses = losses;
    return Solve<decltype(element)>(inputs, lattice, tiers, stream);
  });
}

int64_t GradientWorkspaceBytes(const LossInputs& inputs) {
  Arena measure;
  Rows(inputs, &measure);
  return measure.needed();
}

Status LossGradient(const LossInputs& inputs, ConstSavedState saved,
                    const void* upstream, void* gradient, void* workspace,
                    Stream stream) {
  Arena arena(workspace);
  const Rows rows(inputs, &arena);
  CTC_RETURN_IF_ERROR(Pack(inputs, rows, stream));
  return LaunchGradient(
      {rows, saved, upstream, /*as_posteriors=*/false, gradient}, stream);
}

int64_t PosteriorsWorkspaceBytes(const LossInputs& inputs) {
  Arena measure;
  TakeSavedState(inputs.logits,
                 SlotCount(inputs.logits.classes, inputs.labels.width),
                 &measure);
  return measure.used() + LossWorkspaceBytes(inputs, Saving::kPosteriors);
}

Status Posteriors(const LossInputs& inputs, void* posteriors, void* workspace,
                  Stream stream) {
  return WithElement(inputs.logits.dtype, [&](auto element) {
    Arena arena(workspace);
    const SavedState saved = TakeSavedState(
        inputs.logits, SlotCount(inputs.logits.classes, inputs.labels.width),
        &arena);
    const Lattice<RealOf<decltype(element)>> lattice(
        inputs, Saving::kPosteriors, saved, {}, &arena);
    CTC_RETURN_IF_ERROR(Solve<decltype(element)>(inputs, lattice, {}, stream));
    return LaunchGradient({lattice.rows,
                           {saved.posteriors, saved.normalizers},
                           nullptr,
                           /*as_posteriors=*/true,
                           posteriors},
                          stream);
  });
}

}  // namespace tf_ctc::cuda
