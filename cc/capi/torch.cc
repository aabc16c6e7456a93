// Runs the operations of cc/ops on raw pointers, for tf_ctc_ops.torch. That
// module checks the arrays' shapes and types, so nothing here is compiled
// against PyTorch.

#include <vector>

#include "cc/capi/entry_points.h"
#include "cc/capi/platform.h"
#include "cc/cpu/page_cache.h"
#include "cc/cpu/shared_threads.h"
#include "cc/ops/error_counts.h"
#include "cc/ops/lattice.h"

namespace tf_ctc::capi {

// The shapes and options of a call. tf_ctc_ops/torch/_kernels.py mirrors this.
struct Call {
  const char* input_kind;
  const char* on_infeasible;
  int64_t first_axis, second_axis, classes;
  int64_t label_width;
  int64_t blank_index;
  double delay_penalty;
  int32_t dtype;
  int32_t reduction;
  int32_t threads;
  bool time_major;
  bool norm_by_times;
  bool has_pytorchs_gradient;
  bool is_on_gpu;
};

namespace {

// All arrays are contiguous and on one device.
struct Inputs {
  const void* logits;
  const int64_t* labels;
  const int64_t* label_length;  // Null if the labels are padded.
  const int64_t* logit_length;
};

FrameLayout LayoutOf(const Call& call) {
  return FrameLayout::Of(static_cast<DType>(call.dtype), call.first_axis,
                         call.second_axis, call.classes, call.time_major);
}

// Returns `body(device, inputs)`.
template <class Body>
Status OnDevice(const Call& call, const Inputs& inputs, cuda::Stream stream,
                Workspace on_gpu, Body body) {
  LossOptions options;
  options.blank_index = call.blank_index;
  options.norm_by_times = call.norm_by_times;
  options.delay_penalty = call.delay_penalty;
  options.reduction = static_cast<Reduction>(call.reduction);
  options.wide_losses = true;
  options.has_pytorchs_gradient = call.has_pytorchs_gradient;
  CTC_RETURN_IF_ERROR(Parse(call.input_kind, &options.input_kind));
  CTC_RETURN_IF_ERROR(Parse(call.on_infeasible, &options.on_infeasible));
  CTC_RETURN_IF_ERROR(CheckLossOptions(options));

  ops::Device device;
  std::vector<cpu::CachedPages> workspaces;
  device.allocate = [&](int64_t bytes, void** memory) {
    if (device.stream) {
      *memory = bytes <= on_gpu.bytes ? on_gpu.data : nullptr;
    } else {
      *memory = workspaces.emplace_back(cpu::TakePages(bytes)).get();
    }
    return *memory ? Status() : OutOfMemory();
  };
  device.pool = cpu::SharedThreads(call.threads);
  if (UsesCuda(call.is_on_gpu)) {
    if (!ops::kWithCuda)
      return {Status::Code::kInternal, "tf_ctc_ops was built without CUDA"};
    device.stream = stream;
    device.labels_on_gpu = true;
  }

  const FrameLayout layout = LayoutOf(call);
  DenseLabels labels = {
      IndexView(inputs.labels, layout.batch * call.label_width), layout.batch,
      call.label_width, std::nullopt};
  if (inputs.label_length)
    labels.lengths = IndexView(inputs.label_length, layout.batch);
  return body(device, LossInputs{{layout, inputs.logits},
                                 labels,
                                 IndexView(inputs.logit_length, layout.batch),
                                 options});
}

// Returns `body(lattice)`.
template <class Body>
Status OnLattice(const Call& call, const Inputs& inputs, cuda::Stream stream,
                 Workspace on_gpu, Body body) {
  return OnDevice(
      call, inputs, stream, on_gpu,
      [&](const ops::Device& device, const LossInputs& given) {
        ops::Lattice lattice(device);
        CTC_RETURN_IF_ERROR(lattice.Prepare(given.logits, given.labels,
                                            given.logit_length, given.options));
        return body(lattice);
      });
}

}  // namespace

// Losses and `upstream` are in the accumulator type. The saved state is null
// for a loss without a gradient.
CTC_EXPORT tf_ctc_status TfCtcPrivateLoss(
    cuda::Stream stream, const Call* call, const void* logits,
    const int64_t* labels, const int64_t* label_length,
    const int64_t* logit_length, void* posteriors, void* normalizers,
    void* workspace, int64_t workspace_bytes, void* losses) {
  std::optional<SavedState> saved;
  if (normalizers) saved = SavedState{posteriors, normalizers};
  return Try([&] {
    return OnLattice(*call, {logits, labels, label_length, logit_length},
                     stream, {workspace, workspace_bytes},
                     [&](const ops::Lattice& lattice) {
                       return lattice.Loss(saved, losses);
                     });
  });
}

CTC_EXPORT tf_ctc_status TfCtcPrivateGradient(
    cuda::Stream stream, const Call* call, const void* logits,
    const int64_t* labels, const int64_t* label_length,
    const int64_t* logit_length, const void* posteriors,
    const void* normalizers, const void* upstream, void* gradient) {
  return Try([&] {
    return OnLattice(*call, {logits, labels, label_length, logit_length},
                     stream, {}, [&](const ops::Lattice& lattice) {
                       return lattice.Gradient({posteriors, normalizers},
                                               upstream, gradient);
                     });
  });
}

// The workspace is that of TfCtcPrivateAlignWorkspaceBytes.
CTC_EXPORT tf_ctc_status
TfCtcPrivateAlign(cuda::Stream stream, const Call* call, const void* logits,
                  const int64_t* labels, const int64_t* label_length,
                  const int64_t* logit_length, void* workspace,
                  int64_t workspace_bytes, int32_t* path, int32_t* start,
                  int32_t* end, void* confidence, void* log_prob) {
  return Try([&] {
    return OnLattice(*call, {logits, labels, label_length, logit_length},
                     stream, {workspace, workspace_bytes},
                     [&](const ops::Lattice& lattice) {
                       return lattice.Align({call->label_width, path, start,
                                             end, confidence, log_prob});
                     });
  });
}

CTC_EXPORT int64_t TfCtcPrivateAlignWorkspaceBytes(const Call* call) {
  return UsesCuda(call->is_on_gpu)
             ? ops::GpuAlignWorkspaceBytes(LayoutOf(*call), call->label_width)
             : 0;
}

// The workspace is that of TfCtcPrivateErrorWorkspaceBytes.
CTC_EXPORT tf_ctc_status TfCtcPrivateCountErrors(
    cuda::Stream stream, const Call* call, const void* logits,
    const int64_t* labels, const int64_t* label_length,
    const int64_t* logit_length, void* workspace, int64_t workspace_bytes,
    const char* unit, Bytes spellings, int32_t* edits,
    int32_t* reference_lengths) {
  return Try([&] {
    return OnDevice(*call, {logits, labels, label_length, logit_length}, stream,
                    {workspace, workspace_bytes},
                    [&](const ops::Device& device, const LossInputs& inputs) {
                      return ops::CountErrors(device, inputs, {unit, spellings},
                                              edits, reference_lengths);
                    });
  });
}

// JAX uses this too.
CTC_EXPORT int64_t TfCtcPrivateErrorWorkspaceBytes(bool is_on_gpu,
                                                   int64_t batch,
                                                   int64_t frames) {
  return UsesCuda(is_on_gpu) ? ops::GpuErrorWorkspaceBytes(batch, frames) : 0;
}

CTC_EXPORT void* TfCtcPrivateTakePages(size_t bytes) {
  return cpu::TakePages(bytes);
}
CTC_EXPORT void TfCtcPrivateReturnPages(void* memory) {
  cpu::ReturnPages(memory);
}

// The workspace that the caller of the loss provides. On a CPU, the loss
// allocates its own. JAX uses this too.
CTC_EXPORT int64_t TfCtcPrivateWorkspaceBytes(bool is_on_gpu, bool is_float64,
                                              int64_t batch, int64_t frames,
                                              int64_t classes,
                                              int64_t label_width,
                                              bool for_gradient) {
  if (!UsesCuda(is_on_gpu)) return 0;
  const DType dtype = is_float64 ? DType::kFloat64 : DType::kFloat32;
  return ops::GpuWorkspaceBytes(
      FrameLayout::Of(dtype, batch, frames, classes, false), label_width,
      for_gradient ? Saving::kForGradient : Saving::kNothing);
}

}  // namespace tf_ctc::capi
