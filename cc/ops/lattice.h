// The operations on the CTC lattice, for any caller and any device.
//
// An adapter describes its device, has the arguments checked, allocates the
// results, and then calls one or more operations:
//
//   ops::Lattice lattice(device);
//   CTC_RETURN_IF_ERROR(lattice.Prepare(logits, labels, lengths, options));
//   CTC_RETURN_IF_ERROR(lattice.Loss(saved, losses));
//   CTC_RETURN_IF_ERROR(lattice.Gradient(saved, nullptr, gradient));
#ifndef CC_OPS_LATTICE_H_
#define CC_OPS_LATTICE_H_

#include <optional>

#include "cc/core/alignment.h"
#include "cc/core/loss_problem.h"
#include "cc/ops/device.h"

namespace tf_ctc::ops {

// Every result is in the device's memory, and all of it is written. On a GPU,
// the work is queued on the stream and not awaited.
class Lattice {
 public:
  // The device must outlive the lattice.
  explicit Lattice(const Device& device) : device_(device) {}

  // Checks the arguments, and copies labels and lengths to a GPU that lacks
  // them. `logit_length` may be left out only if it would be on the host.
  Status Prepare(const FramesView& logits, const DenseLabels& labels,
                 const std::optional<IndexView>& logit_length,
                 const LossOptions& options);

  // The checked arguments. It is empty if the labels were on the GPU.
  const LossProblem& problem() const { return problem_; }

  // Writes [B] losses in their LossType. Only a call with `saved` can be
  // followed by a gradient.
  Status Loss(const std::optional<SavedState>& saved, void* losses) const;

  // `upstream` is like the losses, or null for ones. The gradient has
  // the logits' layout and dtype, as do `direction`, `product` and
  // `posteriors`.
  Status Gradient(ConstSavedState saved, const void* upstream,
                  void* gradient) const;

  // The gradient's derivative along `direction`. It runs only on the CPU.
  Status HessianProduct(ConstSavedState saved, const void* upstream,
                        const void* direction, void* product) const;

  Status Posteriors(void* posteriors) const;

  Status Align(const AlignmentOutputs& outputs) const;

 private:
  const Device& device_;
  LossProblem problem_;
  LossInputs on_gpu_;
};

// The workspace that Loss or Posteriors takes on a GPU that holds the labels,
// for callers that must know it when they compile. It is 0 without CUDA.
int64_t GpuWorkspaceBytes(const FrameLayout& layout, int64_t label_width,
                          Saving saving);
// The same for Align.
int64_t GpuAlignWorkspaceBytes(const FrameLayout& layout, int64_t label_width);

}  // namespace tf_ctc::ops

#endif  // CC_OPS_LATTICE_H_
