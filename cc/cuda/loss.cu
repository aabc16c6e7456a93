#include <algorithm>
#include <vector>

#include "cc/cuda/emissions.cuh"
#include "cc/cuda/gradient.cuh"
#include "cc/cuda/loss.h"
#include "cc/cuda/posteriors.cuh"
#include "cc/cuda/sweep.cuh"

namespace tf_ctc::cuda {
namespace {

template <class Element, class Real>
Status SolveGroup(Lattice<Real> p, Stream stream) {
  CTC_RETURN_IF_ERROR(LaunchEmissions<Element>(p, stream));
  for (int32_t segment = 0; segment < p.segments; ++segment) {
    p.alpha_segment = segment;
    p.beta_segment = p.segments - 1 - segment;
    CTC_RETURN_IF_ERROR(LaunchSweeps(p, stream));
  }
  // Only one segment's checkpoints and edges are kept, so several segments have
  // to be swept again, from the starts that the first pass left.
  p.is_first_pass = false;
  for (int32_t segment = 0; p.sweeps == 2 && segment < p.segments; ++segment) {
    p.alpha_segment = p.beta_segment = segment;
    if (p.segments > 1) CTC_RETURN_IF_ERROR(LaunchSweeps(p, stream));
    CTC_RETURN_IF_ERROR(LaunchPosteriors(p, stream));
  }
  return {};
}

template <class Element, class Real>
Status Solve(Lattice<Real> p, Stream stream) {
  for (const int64_t batch = p.rows.logits.batch; p.first_row < batch;
       p.first_row += p.group_rows) {
    p.group_rows = std::min(p.group_rows, batch - p.first_row);
    CTC_RETURN_IF_ERROR(SolveGroup<Element>(p, stream));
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
                           LatticeLimits limits) {
  return WithElement(inputs.logits.dtype, [&](auto element) {
    Arena measure;
    Lattice<RealOf<decltype(element)>>(inputs, saving, {}, limits, &measure);
    return measure.needed();
  });
}

Status Loss(const LossInputs& inputs, Saving saving, SavedState saved,
            void* losses, Workspace workspace, Stream stream,
            LatticeLimits limits) {
  return WithElement(inputs.logits.dtype, [&](auto element) {
    Arena arena(workspace);
    Lattice<RealOf<decltype(element)>> lattice(inputs, saving, saved, limits,
                                               &arena);
    lattice.losses = losses;
    return Solve<decltype(element)>(lattice, stream);
  });
}

Status LossGradient(const LossInputs& inputs, ConstSavedState saved,
                    const void* upstream, void* gradient, Stream stream) {
  Arena no_workspace;
  return LaunchGradient({Rows(inputs, &no_workspace), saved, upstream,
                         /*as_posteriors=*/false, gradient},
                        stream);
}

int64_t PosteriorsWorkspaceBytes(const LossInputs& inputs) {
  Arena measure;
  TakeSavedState(inputs.logits,
                 SlotCount(inputs.logits.classes, inputs.labels.width),
                 &measure);
  return measure.used() + LossWorkspaceBytes(inputs, Saving::kPosteriors);
}

Status Posteriors(const LossInputs& inputs, void* posteriors,
                  Workspace workspace, Stream stream) {
  return WithElement(inputs.logits.dtype, [&](auto element) {
    Arena arena(workspace);
    const SavedState saved = TakeSavedState(
        inputs.logits, SlotCount(inputs.logits.classes, inputs.labels.width),
        &arena);
    const Lattice<RealOf<decltype(element)>> lattice(
        inputs, Saving::kPosteriors, saved, {}, &arena);
    CTC_RETURN_IF_ERROR(Solve<decltype(element)>(lattice, stream));
    return LaunchGradient({lattice.rows,
                           {saved.posteriors, saved.normalizers},
                           nullptr,
                           /*as_posteriors=*/true,
                           posteriors},
                          stream);
  });
}

}  // namespace tf_ctc::cuda
