#include "cc/ops/lattice.h"

#include <vector>

#include "cc/cuda/align.h"
#include "cc/cuda/loss.h"
#include "cc/lattice/align.h"
#include "cc/lattice/loss.h"

namespace tf_ctc::ops {
namespace {

LossInputs OnlyShapes(const FrameLayout& layout, int64_t label_width) {
  return {{layout, nullptr}, {{}, layout.batch, label_width, {}}, {}, {}};
}

}  // namespace

Status Lattice::Prepare(const FramesView& logits, const DenseLabels& labels,
                        const std::optional<IndexView>& logit_length,
                        const LossOptions& options) {
  if (device_.labels_on_gpu) {
    on_gpu_ = {logits, labels, *logit_length, options};
    CTC_RETURN_IF_ERROR(CheckLayout(logits, options.blank_index));
    return CheckAxis("labels", labels.width);
  }
  CTC_RETURN_IF_ERROR(
      CheckLoss(logits, labels, logit_length, options, &problem_));
  if (!device_.stream) return {};
  if constexpr (kWithCuda) {
    on_gpu_ = cuda::ShapesOf(problem_);
    return device_.WithWorkspace(
        cuda::UploadBytes(problem_), [&](Workspace memory) {
          return cuda::Upload(problem_, memory.data, *device_.stream, &on_gpu_);
        });
  }
  return {Status::Code::kInternal, "this library was built without CUDA"};
}

Status Lattice::Loss(const std::optional<SavedState>& saved,
                     void* losses) const {
  const Saving saving = saved ? Saving::kForGradient : Saving::kNothing;
  const SavedState state = saved.value_or(SavedState());
  if constexpr (kWithCuda) {
    if (device_.stream) {
      CTC_RETURN_IF_ERROR(ReportShortRows(problem_));
      return device_.WithWorkspace(
          cuda::LossWorkspaceBytes(on_gpu_, saving), [&](Workspace workspace) {
            return cuda::Loss(on_gpu_, saving, state, losses, workspace,
                              *device_.stream);
          });
    }
  }
  const cpu::LossPlan plan(problem_, device_.pool);
  return device_.WithWorkspace(
      plan.workspace_bytes(), [&](Workspace workspace) {
        std::vector<double> wide_losses(problem_.values.batch);
        plan.Run(saving, state, workspace, wide_losses.data());
        return StoreLosses(problem_, wide_losses.data(), losses);
      });
}

Status Lattice::Gradient(ConstSavedState saved, const void* upstream,
                         void* gradient) const {
  if constexpr (kWithCuda) {
    if (device_.stream)
      return cuda::LossGradient(on_gpu_, saved, upstream, gradient,
                                *device_.stream);
  }
  cpu::LossGradient(problem_, saved, upstream, device_.pool, gradient);
  return {};
}

Status Lattice::HessianProduct(ConstSavedState saved, const void* upstream,
                               const void* direction, void* product) const {
  if (device_.stream) {
    return {Status::Code::kInternal, "second derivatives have no GPU kernel"};
  }
  const cpu::LossPlan plan(problem_, device_.pool, {/*for_hessian=*/true});
  return device_.WithWorkspace(
      plan.workspace_bytes_with_state(), [&](Workspace workspace) {
        plan.HessianProduct(saved.normalizers, upstream, direction, workspace,
                            product);
        return Status();
      });
}

Status Lattice::Posteriors(void* posteriors) const {
  if constexpr (kWithCuda) {
    if (device_.stream) {
      return device_.WithWorkspace(
          cuda::PosteriorsWorkspaceBytes(on_gpu_), [&](Workspace workspace) {
            return cuda::Posteriors(on_gpu_, posteriors, workspace,
                                    *device_.stream);
          });
    }
  }
  const cpu::LossPlan plan(problem_, device_.pool);
  return device_.WithWorkspace(plan.workspace_bytes_with_state(),
                               [&](Workspace workspace) {
                                 plan.Posteriors(workspace, posteriors);
                                 return Status();
                               });
}

Status Lattice::Align(const AlignmentOutputs& outputs) const {
  const LossOptions& options =
      device_.labels_on_gpu ? on_gpu_.options : problem_.options;
  if (options.input_kind == InputKind::kAuto)
    return InvalidArgument("alignment has no input_kind \"auto\"");
  if constexpr (kWithCuda) {
    if (device_.stream) {
      return device_.WithWorkspace(
          cuda::AlignWorkspaceBytes(on_gpu_), [&](Workspace workspace) {
            return cuda::Align(on_gpu_, outputs, workspace, *device_.stream);
          });
    }
  }
  const cpu::AlignPlan plan(problem_, device_.pool);
  return device_.WithWorkspace(plan.workspace_bytes(),
                               [&](Workspace workspace) {
                                 plan.Run(workspace, outputs);
                                 return Status();
                               });
}

int64_t GpuWorkspaceBytes(const FrameLayout& layout, int64_t label_width,
                          Saving saving) {
  [[maybe_unused]] const LossInputs shapes = OnlyShapes(layout, label_width);
  if constexpr (kWithCuda) {
    return saving == Saving::kPosteriors
               ? cuda::PosteriorsWorkspaceBytes(shapes)
               : cuda::LossWorkspaceBytes(shapes, saving);
  }
  return 0;
}

int64_t GpuAlignWorkspaceBytes(const FrameLayout& layout, int64_t label_width) {
  [[maybe_unused]] const LossInputs shapes = OnlyShapes(layout, label_width);
  if constexpr (kWithCuda) return cuda::AlignWorkspaceBytes(shapes);
  return 0;
}

}  // namespace tf_ctc::ops
